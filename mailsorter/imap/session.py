"""What mailsorter changes in one account's mail, and nothing that could harm it.

CLOSE and a bare EXPUNGE, which would destroy whatever the user has flagged `\\Deleted`, are never sent.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from mailsorter.config.schema import AccountConfig
from mailsorter.imap.listing import Provider
from mailsorter.imap.reader import Reader
from mailsorter.imap.replies import copied_uids
from mailsorter.imap.types import DELETED, Disconnected, Folder, Refused, Throttled

SLOW_COPY_SECONDS = 120.0
"""A COPY or MOVE that timed out may still be under way. Looking for it too soon would end in a second one."""

_KEYWORD = re.compile(r"[^\x00-\x20\x7f-\U0010ffff(){%*\"\\\]]+")


class Session(Reader):
    def __init__(self, name: str, account: AccountConfig, state_dir: Path, read_only: bool) -> None:
        super().__init__(name, account, state_dir)
        self._read_only = read_only
        self.can_move = "MOVE" in self.capabilities
        self.can_expunge_one = "UIDPLUS" in self.capabilities
        self.last_copied: dict[int, int] = {}
        """New UIDs by old, as the server reported them for the last MOVE or COPY, even a refused one."""

    @classmethod
    def open(cls, name: str, account: AccountConfig, state_dir: Path, *, read_only: bool = False) -> Self:
        return cls(name, account, state_dir, read_only)

    def move(self, folder: Folder, uid: int, target: Folder) -> int | None:
        """The new UID, if that is certain. Moving a message that is gone does nothing."""
        return self.move_many(folder, [uid], target).get(uid)

    def move_many(self, folder: Folder, uids: Sequence[int], target: Folder) -> dict[int, int]:
        """One MOVE of up to UIDS_AT_ONCE messages. Gives the new UID of each where that is certain."""
        self.last_copied = {}
        if not self.can_move:
            raise Refused("the server has no MOVE")
        if not uids:
            return {}
        before = self._fingerprints(folder, uids) if len(uids) > 1 else None
        self._select_to_change(folder)
        with self._copying(f"move mail to {target.path}", folder, uids, target) as client:
            client.move(sorted(uids), self._spelling(target))
        moved = self.last_copied
        if len(self._connection.reported("EXPUNGE")) < len(moved):
            return {}  # a server may leave a message in both folders (RFC 6851 section 3.3)
        if before is None or not moved:
            return moved
        # Yahoo pairs old and new UIDs wrongly when several messages move at once.
        after = self._fingerprints(target, list(moved.values()))
        return {old: new for old, new in moved.items() if new in after and after[new] == before.get(old)}

    def copy(self, folder: Folder, uid: int, target: Folder) -> int | None:
        self.last_copied = {}
        # Nothing is copied out of a folder that it cannot be removed from.
        self._select_to_delete(folder)
        with self._copying(f"copy mail to {target.path}", folder, [uid], target) as client:
            client.copy([uid], self._spelling(target))
        return self.last_copied.get(uid)

    def mark_deleted(self, folder: Folder, uid: int) -> bool:
        """False if the message was no longer there."""
        self._select_to_delete(folder)
        with self._connection.doing(f"remove mail from {folder.path}") as client:
            client.add_flags([uid], [b"\\Deleted"], silent=True)
        # A server also says OK to a STORE on a message that is gone (RFC 9051 section 6.4.9).
        return DELETED in self.flags(folder, [uid]).get(uid, ())

    def expunge(self, folder: Folder, uid: int) -> None:
        """Without UIDPLUS the message stays, flagged `\\Deleted`, until the user's client expunges."""
        self._select_to_change(folder)
        if self.can_expunge_one:
            with self._connection.doing(f"remove mail from {folder.path}") as client:
                client.uid_expunge([uid])

    def add_keyword(self, folder: Folder, uid: int, keyword: str) -> bool:
        """False where the server keeps no keywords."""
        if not _KEYWORD.fullmatch(keyword):
            raise Refused(f"{keyword!r} cannot be an IMAP keyword")
        return self.add_flags(folder, uid, frozenset({keyword}))

    def add_flags(self, folder: Folder, uid: int, flags: frozenset[str]) -> bool:
        """Adds those that the folder keeps. False if it keeps none of them."""
        state = self._select_to_change(folder)
        if kept := sorted(flag for flag in flags if self._keeps(state, flag)):
            with self._connection.doing("flag mail") as client:
                client.add_flags([uid], kept, silent=True)
        return bool(kept)

    def append(self, folder: Folder, raw: bytes) -> None:
        self._must_be_writable()
        with self._connection.doing(f"add mail to {folder.path}") as client:
            client.append(self._spelling(folder), raw)

    def _must_be_writable(self) -> None:
        if self._read_only:
            raise Refused("this connection only reads")

    def _select_to_change(self, folder: Folder) -> dict[bytes, Any]:
        self._must_be_writable()
        self._selected = True
        with self._connection.doing(
            f"open {folder.path}", lambda _, words: self._failure_to_open(folder, words)
        ) as client:
            state: dict[bytes, Any] = client.select_folder(self._spelling(folder))
        self._check_validity(folder, state.get(b"UIDVALIDITY"))
        return state

    def _select_to_delete(self, folder: Folder) -> None:
        if not self._keeps(self._select_to_change(folder), DELETED):
            raise Refused(f"the server lets no mail be removed from {folder.path}")

    def _keeps(self, state: dict[bytes, Any], flag: str) -> bool:
        """A server that names no permanent flags keeps all (RFC 9051 section 6.3.2)."""
        is_keyword = not flag.startswith("\\")
        if is_keyword and (self._provider is Provider.EXCHANGE or not _KEYWORD.fullmatch(flag)):
            return False
        if b"PERMANENTFLAGS" not in state:
            return True
        permanent = {name.lower() for name in state[b"PERMANENTFLAGS"]}
        return flag.lower().encode() in permanent or (is_keyword and b"\\*" in permanent)

    @contextlib.contextmanager
    def _copying(self, action: str, folder: Folder, uids: Sequence[int], target: Folder) -> Iterator[Any]:
        try:
            with self._connection.doing(action) as client:
                yield client
        except Disconnected as error:
            if isinstance(error.__cause__, TimeoutError):
                raise Throttled(str(error), SLOW_COPY_SECONDS) from error
            raise
        finally:
            # Mail rightly stays in All Mail, and deleting it there could take every label with it.
            if not self._lister.layout.is_all_mail(folder.name):
                validity = target.status.uidvalidity if target.status else None
                self.last_copied = copied_uids(self._connection.reported("COPYUID"), uids, validity)
