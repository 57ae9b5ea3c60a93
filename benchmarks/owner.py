"""A scripted owner of a mailbox, who uses a mail client of their own and knows where each mail belongs."""

import hashlib
import random
import re
from collections import Counter
from dataclasses import dataclass, field

from tests.support.user import DELETED, SEEN, User

INBOX = "INBOX"


@dataclass(frozen=True)
class Habits:
    """Each is a chance for one message."""

    misses_mistakes: float = 0
    never_opens: float = 0
    deletes: float = 0
    archives: float = 0


@dataclass
class Letter:
    raw: bytes
    at: int
    belongs: str
    folder: str = INBOX
    uid: int = 0
    read: bool = False
    digest: str = ""
    filed_to: str | None = None
    right: bool = False


@dataclass
class Owner:
    user: User
    habits: Habits
    chance: random.Random = field(default_factory=lambda: random.Random(1))
    letters: list[Letter] = field(default_factory=list)
    unhandled: list[Letter] = field(default_factory=list)

    def __post_init__(self):
        self.folders = set(self.user.folders())

    def receive(self, letter: Letter, *, already_filed: bool = False) -> None:
        letter.folder, letter.read = (letter.belongs, True) if already_filed else (INBOX, False)
        self._create(letter.folder)
        letter.uid = self.user.deliver(
            letter.raw, letter.folder, flags=[SEEN] * letter.read, arrived=letter.at
        )
        letter.digest = _digest(re.sub(rb"\r\n|\r|\n", b"\r\n", letter.raw))  # as imaplib sends it
        self.letters.append(letter)
        if not already_filed:
            self.unhandled.append(letter)

    def notice_filing(self, folder: str, count: int) -> None:
        """The newest messages in this folder were put there by the daemon."""
        for stored in self.user.messages(folder, self.user.uids(folder)[-count:]):
            digest = _digest(stored.raw)
            letter = next(it for it in reversed(self.letters) if it.digest == digest and it.folder == INBOX)
            letter.folder, letter.uid = folder, stored.uid
            letter.filed_to, letter.right = folder, folder == letter.belongs

    def go_through_the_mail(self) -> None:
        for letter in self.unhandled:
            unnoticed = self.habits.never_opens if letter.right else self.habits.misses_mistakes
            if letter.filed_to and self._happens(unnoticed):
                continue
            self.user.flag(letter.folder, letter.uid, SEEN)
            letter.read = True
            self.move(letter, letter.belongs)
            if self._happens(self.habits.deletes):
                self.move(letter, "Trash")
            elif letter.folder == INBOX and self._happens(self.habits.archives):
                self.move(letter, "Archive")
        self.unhandled = []

    def move(self, letter: Letter, folder: str) -> None:
        if letter.folder != folder:
            self._create(folder)
            letter.uid, letter.folder = self.user.move(letter.folder, letter.uid, folder), folder

    def rename(self, old: str, new: str, coming: list[Letter]) -> None:
        self.user.rename(old, new)
        self.folders = set(self.user.folders())
        for letter in self.letters + coming:
            letter.belongs = new if letter.belongs == old else letter.belongs
            letter.folder = new if letter.folder == old else letter.folder

    def split(self, old: str, new: str, leaving, coming: list[Letter]) -> None:
        for letter in self.letters + coming:
            if letter.belongs == old and leaving(letter):
                letter.belongs = new
                if letter.folder == old:
                    self.move(letter, new)

    def discrepancies(self) -> int:
        """Messages that are lost, doubled, changed, redated, misplaced or marked differently."""
        expected = Counter((it.folder, it.digest, it.at, it.read) for it in self.letters)
        found = Counter(
            (folder, _digest(stored.raw), stored.arrived, SEEN in stored.flags)
            for folder, held in self.user.snapshot().items()
            for stored in held
            if DELETED not in stored.flags
        )
        return (expected - found).total() + (found - expected).total()

    def _create(self, folder: str) -> None:
        if folder not in self.folders:
            self.user.create(folder)
            self.folders.add(folder)

    def _happens(self, chance: float) -> bool:
        return self.chance.random() < chance


def _digest(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()
