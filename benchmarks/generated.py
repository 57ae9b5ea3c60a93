"""Made-up mail in bulk: notes, long HTML newsletters, large attachments, and several scripts."""

import base64
import itertools
import os
import random
import time
from email.header import Header
from email.utils import formatdate
from pathlib import Path

from tests.support.mailbox import Mailbox

ALPHABETS = (
    *["abcdefghijklmnopqrstuvwxyz"] * 7,
    "абвгдежзиклмнопрстуфхцчшыэюя",
    "αβγδεζηθικλμνξοπρστυφχψω",
    "".join(map(chr, range(0x4E00, 0x5200))),
)
_ATTACHMENT = base64.encodebytes(random.Random(0).randbytes(200_000)).decode()


class Mailroom:
    """Each folder has senders and words of its own. Common words and folder sizes follow Zipf's law."""

    def __init__(self, folders: int, seed: int = 1):
        self.chance = random.Random(seed)
        self.folders = [f"Topic {number:03}" for number in range(folders)]
        self._sizes = _zipf(folders)
        self._common = {alphabet: self._words(alphabet, 20_000) for alphabet in dict.fromkeys(ALPHABETS)}
        self._frequencies = _zipf(20_000)
        self._own = [self._words(ALPHABETS[number % len(ALPHABETS)], 60) for number in range(folders)]
        self._serial = itertools.count()
        self._seed = seed

    def any_folder(self) -> int:
        return self.chance.choices(range(len(self.folders)), cum_weights=self._sizes)[0]

    def mail(self, folder: int, at: float) -> bytes:
        chance, alphabet = self.chance, ALPHABETS[folder % len(ALPHABETS)]
        space = "" if len(alphabet) > 100 else " "

        def words(count: int) -> str:
            drawn = chance.choices(self._common[alphabet], cum_weights=self._frequencies, k=count)
            drawn[::6] = chance.choices(self._own[folder], k=len(drawn[::6]))
            return space.join(drawn)

        subject = Header(words(6), "utf-8" if not alphabet.isascii() else None).encode()
        head = (
            f"From: writer{chance.randrange(5)}@topic{folder}.example\n"
            f"To: me@example.org\nSubject: {subject}\n"
            f"Date: {formatdate(at)}\nMessage-ID: <{self._seed}.{next(self._serial)}@topic{folder}.example>\n"
            "MIME-Version: 1.0\n"
        )
        kind = chance.random()
        if kind < 0.25:
            row = '<tr><td style="padding:8px;color:#333"><a href="https://t.example/{}">{}</a></td></tr>\n'
            rows = "".join(row.format(chance.getrandbits(128), words(12)) for _ in range(40)) * 3
            head += f"List-Id: <topic{folder}.example>\nContent-Type: text/html; charset=utf-8\n"
            return f"{head}\n<html><body><table>{rows}</table></body></html>\n".encode()
        text = "Content-Type: text/plain; charset=utf-8\n\n" + "".join(f"{words(12)}\n" for _ in range(15))
        if kind < 0.27:
            file = 'Content-Type: application/pdf; name="scan.pdf"\nContent-Transfer-Encoding: base64\n'
            text = (
                f"Content-Type: multipart/mixed; boundary=x\n\n--x\n{text}--x\n{file}\n{_ATTACHMENT}--x--\n"
            )
        return (head + text).encode()

    def fill(self, mailbox: Mailbox, count: int) -> None:
        """Three years of read mail, written straight into Dovecot's Maildir, and then indexed by it."""
        mailbox.user.create(*self.folders)
        start, step = time.time() - 1100 * 86400, 1095 * 86400 / count
        for number in range(count):
            folder, at = self.any_folder(), start + number * step
            self.drop(mailbox, self.folders[folder], self.mail(folder, at), at)
        for folder in self.folders:
            mailbox.user.uids(folder)

    def drop(self, mailbox: Mailbox, folder: str, raw: bytes, at: float, *, read: bool = True) -> None:
        sizes = f"S={len(raw)},W={len(raw) + raw.count(0x0A)}"
        name = f"{int(at)}.M{next(self._serial)}.x,{sizes}:2,{'S' * read}"
        path = Path(mailbox.home, "Maildir", f".{folder}", "cur", name)
        path.write_bytes(raw)
        os.utime(path, (at, at))

    def _words(self, alphabet: str, count: int) -> list[str]:
        longest = 3 if len(alphabet) > 100 else 9
        return [
            "".join(self.chance.choices(alphabet, k=self.chance.randint(2, longest))) for _ in range(count)
        ]


def _zipf(count: int) -> list[float]:
    return list(itertools.accumulate(1 / rank for rank in range(1, count + 1)))
