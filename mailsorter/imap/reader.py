"""The half of a session that only reads, with EXAMINE and PEEK.

Each method opens its folder anew, so it sees the current state and checks UIDVALIDITY before it trusts a UID.
"""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from mailsorter.batches import batched
from mailsorter.config.schema import AccountConfig
from mailsorter.imap.budget import Budget
from mailsorter.imap.connection import Connection, Goodbye, Reply, quoted
from mailsorter.imap.lister import Lister
from mailsorter.imap.listing import INBOX, Provider
from mailsorter.imap.replies import (
    Line,
    code_of,
    fetched_of,
    flags_of,
    found_uids,
    has_content,
    messages_in,
    refusal,
    section,
    size_and_validity,
    timestamp,
)
from mailsorter.imap.signin import signed_in
from mailsorter.imap.types import Fetched, Folder, FolderChanged, ImapError, Refused
from mailsorter.mail.message import BODY_BYTES, HEADER_BYTES

UIDS_AT_ONCE = 500
"""Keeps a command under the 8,192 bytes that RFC 7162 section 4 recommends."""
UNREADABLE_IN_A_ROW = 10
"""So many failures are the server's trouble, which may pass, rather than that of each message."""

_CONTENT = b"BODY.PEEK[HEADER]<0.%d> BODY.PEEK[TEXT]<0.%d>" % (HEADER_BYTES, BODY_BYTES)
_UNLABELLED = b'X-GM-RAW "has:nouserlabels -in:inbox -in:sent -in:drafts -in:chats"'
_SEARCH_STOPPED_AT = re.compile(r"\[MESSAGELIMIT \d+ (\d+)\]", re.I)
_UNREADABLE = re.compile(r"FETCH|SERVERBUG|CORRUPTION|internal error", re.I)


def _uid_set(uids: Sequence[int]) -> bytes:
    if uids[-1] - uids[0] == len(uids) - 1 > 0:
        return b"%d:%d" % (uids[0], uids[-1])
    return b",".join(b"%d" % uid for uid in uids)


class Reader:
    """For one thread at a time, but for `abort`. Raises only the errors of `types`."""

    def __init__(self, name: str, account: AccountConfig, state_dir: Path) -> None:
        self._name, self._account, self._state_dir = name, account, state_dir
        self._aborted = self._selected = False
        self._connect()
        self.capabilities: frozenset[str] = self._connection.capabilities
        self.can_idle = "IDLE" in self.capabilities
        self.has_condstore = bool({"CONDSTORE", "QRESYNC"} & self.capabilities)
        self._provider = Provider.of(self._connection.greeting, self.capabilities)
        gmail = self._provider is Provider.GMAIL
        self._flag_items = b"UID FLAGS X-GM-LABELS" if gmail else b"UID FLAGS"
        self._budget = Budget(state_dir / f"{name}.downloads.json") if gmail else None
        self._lister = Lister(self.capabilities, self._provider, self.has_condstore)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.log_out()

    def abort(self) -> None:
        """From another thread: makes a blocked call raise Disconnected at once."""
        self._aborted = True
        self._connection.abort()

    def folders(self, wanted: Callable[[Folder], bool]) -> list[Folder]:
        """All selectable folders, with a status at least for those that are wanted."""
        selected, self._selected = self._selected, False
        return self._lister.folders(self._connection, wanted, selected=selected)

    def uids(self, folder: Folder, start: int = 1) -> list[int]:
        """Ascending, from `start` on."""
        return self._search(folder, start, b"")

    def listed_uids(self, folder: Folder) -> list[int]:
        """Ascending, without mail that has come since the listing. Some may have gone since."""
        assert folder.status
        end = folder.status.uidnext
        if 0 < folder.status.messages == end - 1:  # there is no room for a gap
            return list(range(1, end))
        return [uid for uid in self.uids(folder) if uid < end]

    def archived_uids(self, folder: Folder) -> list[int]:
        """In Gmail's All Mail, only received mail that has no label. Elsewhere all."""
        return self._search(
            folder, 1, b" " + _UNLABELLED if self._lister.layout.is_all_mail(folder.name) else b""
        )

    def flags(self, folder: Folder, uids: Iterable[int]) -> dict[int, frozenset[str]]:
        """UIDs that are gone are absent."""
        found: dict[int, frozenset[str]] = {}
        for chunk in batched(sorted(set(uids)), UIDS_AT_ONCE):
            flags = self._fetch_flags(folder, _uid_set(chunk))
            found |= {uid: flags[uid] for uid in chunk if uid in flags}
        return found

    def flags_since(self, folder: Folder, modseq: int) -> dict[int, frozenset[str]]:
        """The flags of at least all messages that changed after this mod-sequence."""
        if self.has_condstore and modseq > 0:
            try:
                return self._fetch_flags(folder, b"1:*", b" (CHANGEDSINCE %d)" % modseq)
            except FolderChanged:
                raise
            except Refused:
                pass  # as in a folder that opens with NOMODSEQ (RFC 7162 section 3.1.2.2)
        return self._fetch_flags(folder, b"1:*")

    def fetch(self, folder: Folder, uids: Iterable[int]) -> list[Fetched]:
        """Ascending. UIDs that are gone are absent, and `raw` is empty where the server cannot read it."""
        asked = sorted(set(uids))
        fetched: dict[int, Fetched] = {}
        for chunk in batched(asked, UIDS_AT_ONCE):
            with self._spending(len(asked), len(chunk) * (HEADER_BYTES + BODY_BYTES)):
                self._download_all(folder, chunk, fetched)
        return [fetched[uid] for uid in asked if uid in fetched]

    def fetch_start(self, folder: Folder, uid: int, limit: int) -> bytes | None:
        """The first bytes of one message, for showing it. None if it is gone."""
        with self._spending(1, limit):
            found = self._fetch_items(folder, b"%d" % uid, b"(UID BODY.PEEK[]<0.%d>)" % limit)
        start = section(found.get(uid, {}), b"")
        return start[:limit] if start else None

    def watch_inbox(self, ring: Callable[[], None], renew_seconds: float) -> None:
        """IDLEs until that fails. Rings once it listens, for what came before, and then at each change."""
        with self._connection.doing("open the inbox") as client:
            client.select_folder(INBOX, readonly=True)
        began = ring
        while True:
            with self._connection.doing("wait for mail"):
                self._connection.idle(renew_seconds, began, ring)
            began = _nothing

    def _connect(self) -> None:
        self._connection: Connection = signed_in(self._name, self._account, self._state_dir)
        self._selected = False
        self._counted = 0
        if self._aborted:
            self._connection.shut()

    def _read(self, folder: Folder, command: bytes, into: list[Line] | None = None) -> Reply:
        """Opens the folder and sends a command that changes nothing. For use inside `doing`."""

        def holds_mail(opened: Reply) -> bool:
            if not opened.ok:
                raise self._failure_to_open(folder, opened.words)
            size, validity = size_and_validity(opened.lines)
            self._check_validity(folder, validity)
            return size != 0

        self._selected = True
        opening, lines = b"EXAMINE " + quoted(self._spelling(folder)), [] if into is None else into
        # Some servers take `*` in an empty folder for an error. Exchange is sent one command at a time.
        if folder.status and folder.status.messages and self._provider is not Provider.EXCHANGE:
            reply = self._connection.ask_after(opening, holds_mail, command, lines)
        elif holds_mail(*self._connection.ask(opening)):
            [reply] = self._connection.ask(command, into=lines)
        else:
            reply = None
        return reply or Reply([], True, "")

    def _failure_to_open(self, folder: Folder, words: str) -> ImapError:
        error = refusal(f"open {folder.path}", words)
        if not isinstance(error, Refused):
            return error
        # Many servers give no code for a folder that is gone: the next listing will tell.
        self._lister.resting.note_failure(folder, error)
        return FolderChanged(str(error))

    def _check_validity(self, folder: Folder, validity: int | None) -> None:
        if folder.status and validity != folder.status.uidvalidity:
            # Some folders are renumbered each time that they are opened (RFC 4315 section 3, UIDNOTSTICKY).
            error = FolderChanged(f"the server has renumbered {folder.path}")
            self._lister.resting.note_failure(folder, error)
            raise error

    def _spelling(self, folder: Folder) -> bytes:
        return self._lister.layout.spelling(folder.name)

    def _search(self, folder: Folder, start: int, criteria: bytes) -> list[int]:
        action, start = f"search {folder.path}", max(start, 1)
        found: set[int] = set()
        end: int | None = None
        with self._connection.doing(action):
            while end is None or end >= start:
                last = b"*" if end is None else b"%d" % end
                reply = self._read(folder, b"UID SEARCH UID %d:%s%s" % (start, last, criteria))
                found |= found_uids(reply.checked(action))
                stopped = _SEARCH_STOPPED_AT.match(reply.words)  # RFC 9738
                if stopped and end is not None and int(stopped[1]) > end:
                    raise Refused(f"the server cannot {action} to its end")
                end = int(stopped[1]) - 1 if stopped else 0
        # `999:*` includes the highest UID even when that is lower (RFC 9051 section 6.4.9).
        return sorted(uid for uid in found if uid >= start)

    def _fetch_flags(
        self, folder: Folder, uid_set: bytes, modifier: bytes = b""
    ) -> dict[int, frozenset[str]]:
        found = self._fetch_items(folder, uid_set, b"(%s)%s" % (self._flag_items, modifier))
        return {uid: flags_of(items) for uid, items in found.items() if b"FLAGS" in items}

    def _fingerprints(self, folder: Folder, uids: Sequence[int]) -> dict[int, tuple[bytes, float]]:
        found = self._fetch_items(folder, _uid_set(sorted(set(uids))), b"(UID RFC822.SIZE INTERNALDATE)")
        return {
            uid: (items[b"RFC822.SIZE"], timestamp(items.get(b"INTERNALDATE")))
            for uid, items in found.items()
            if b"RFC822.SIZE" in items
        }

    def _fetch_items(self, folder: Folder, uid_set: bytes, items: bytes) -> dict[int, dict[bytes, Any]]:
        action = f"read mail in {folder.path}"
        with self._connection.doing(action):
            reply = self._read(folder, b"UID FETCH %s %s" % (uid_set, items))
            return messages_in(
                reply.lines if code_of(reply.words) == "EXPUNGEISSUED" else reply.checked(action)
            )

    def _download_all(self, folder: Folder, waiting: list[int], fetched: dict[int, Fetched]) -> None:
        failures = 0
        while waiting and not self._download(folder, waiting, fetched):
            # The first that did not come is the suspect. It gets one more chance, alone.
            missing = [uid for uid in waiting if uid not in fetched]
            failures = failures + 1 if missing[:1] == waiting[:1] else 1
            suspect, waiting = missing[:1], missing[1:]
            if not suspect or self._download(folder, suspect, fetched):
                failures = 0
            elif failures < UNREADABLE_IN_A_ROW or not self._lister.resting.could_help(folder):
                self._download(folder, suspect, fetched, content=False)
            else:
                error = FolderChanged(f"the server cannot read the mail in {folder.path}")
                self._lister.resting.note_failure(folder, error)
                raise error

    def _download(
        self, folder: Folder, uids: list[int], fetched: dict[int, Fetched], *, content: bool = True
    ) -> bool:
        """False if the server failed on some message. Those that did come are in `fetched`."""
        action = f"read mail in {folder.path}"
        items = b"%s INTERNALDATE" % self._flag_items + (b" RFC822.SIZE " + _CONTENT) * content
        lines: list[Line] = []

        def keep(cut_short: bool) -> bool:
            whole = True
            for uid, found in messages_in(lines).items():
                if b"INTERNALDATE" not in found:  # news of a flag, not an answer
                    continue
                if content and not has_content(found, cut_short=cut_short):
                    whole = False
                else:
                    fetched[uid] = fetched_of(uid, found)
            return whole

        try:
            with self._connection.doing(action):
                ended_well = False
                try:
                    reply = self._read(folder, b"UID FETCH %s (%s)" % (_uid_set(uids), items), into=lines)
                    ended_well = reply.ok
                finally:
                    whole = keep(cut_short=not ended_well)
                if reply.ok or code_of(reply.words) == "EXPUNGEISSUED":
                    return whole
                error = refusal(action, reply.words)
                if not (content and isinstance(error, Refused)):
                    raise error
        except Goodbye as goodbye:
            # Dovecot hangs up on a message that it cannot read.
            if not content or not _UNREADABLE.search(str(goodbye)):
                raise
            self._connect()
        return False

    @contextlib.contextmanager
    def _spending(self, messages: int, at_most: int) -> Iterator[None]:
        if self._budget is None:
            yield
            return
        self._budget.check(messages, at_most)
        try:
            yield
        finally:
            self._budget.spend(self._connection.received - self._counted)
            self._counted = self._connection.received


def _nothing() -> None:
    pass
