"""Matches the server's folders to the ones that we know: new, renamed, renumbered or gone."""

import time
from dataclasses import dataclass, replace
from functools import partial

import structlog

from mailsorter.config.schema import AccountConfig
from mailsorter.imap.session import Session
from mailsorter.imap.types import Folder
from mailsorter.service import renames
from mailsorter.sorting.folders import Role, matches, meant_by
from mailsorter.sorting.timing import MINUTE
from mailsorter.store import facts, folders, model
from mailsorter.store.database import Database, Transaction
from mailsorter.store.folders import KnownFolder

log = structlog.get_logger()

RENAME_PATIENCE = 15 * MINUTE


@dataclass(slots=True)
class Catalog:
    """The folders at one poll, by our id."""

    known: dict[int, KnownFolder]
    listed: dict[int, Folder]
    """Those that we follow and that the server gave a status for."""

    def following(self) -> list[KnownFolder]:
        """The watched folders come first."""
        return sorted(
            (self.known[id_] for id_ in self.listed), key=lambda folder: folder.role is not Role.INBOX
        )

    def folder_for(self, label: str) -> KnownFolder | None:
        candidates = [folder for folder in self.following() if folder.label == label]
        return max(candidates, key=lambda folder: (folder.path == label, folder.subscribed), default=None)


def role_in(account: AccountConfig, folder: Folder) -> Role:
    """A folder's role, once the config has had its say."""
    if any(meant_by(typed, [folder.path]) for typed in account.watch):
        return Role.INBOX
    excluded = any(matches(pattern, folder.path) for pattern in account.exclude)
    left_out = folder.role is Role.TARGET and not any(
        matches(pattern, folder.path) for pattern in account.include
    )
    return Role.IGNORED if excluded or left_out or folder.role is Role.INBOX else folder.role


def refresh(db: Database, session: Session, account: AccountConfig) -> Catalog:
    role_of = partial(role_in, account)
    listing = [
        folder if (role := role_of(folder)) is folder.role else replace(folder, role=role)
        for folder in session.folders(lambda folder: role_of(folder) is not Role.IGNORED)
    ]
    with db.read() as tx:
        known, noted = folders.load(tx), facts.load(tx)
    rows = [row for row in known.values() if not row.gone]
    former, vanished = renames.match(db, session, listing, rows)
    uncounted = [f for f in listing if not (f.status or f.name in former or f.role is Role.IGNORED)]
    # It may be a rename, which cannot be told until the new name has a status (RFC 5819 section 2).
    since = (noted.rename_suspected or time.time()) if vanished and uncounted else 0
    if since != noted.rename_suspected:
        with db.write() as tx:
            facts.update(tx, rename_suspected=since)
    if time.time() - since < RENAME_PATIENCE:
        listing, vanished = [folder for folder in listing if folder not in uncounted], []
    pairs = [
        (folder, before := former.get(folder.name), _updated(before, folder, noted.sampled))
        for folder in listing
    ]

    changed = [(before, after) for _, before, after in pairs if before != after]
    changed += [(row, replace(row, gone=True, role=Role.IGNORED)) for row in vanished]
    if changed:
        lasting = {after.label for _, before, after in pairs if before and before.label == after.label}
        with db.write() as tx:
            for before, after in changed:
                folders.save(tx, after)
                known[after.id] = after
                if before:
                    _carry_over(tx, before, after)
            _relabel(
                tx,
                [
                    (old, new)
                    for old, new in changed
                    if old and old.role is Role.TARGET and old.label not in lasting
                ],
            )
    listed = {
        after.id: folder for folder, _, after in pairs if folder.status and folder.role is not Role.IGNORED
    }
    return Catalog(known, listed)


def _updated(before: KnownFolder | None, folder: Folder, sampled: bool) -> KnownFolder:
    validity = folder.status.uidvalidity if folder.status else before.uidvalidity if before else 0
    unread = KnownFolder(before.id if before else 0, folder.name, folder.path, folder.role, folder.subscribed)
    if folder.role is Role.IGNORED:
        return unread
    unread.uidvalidity = validity
    from_the_start = replace(unread, oldest_uid=1, next_uid=1)
    if before is None:
        # All that is in a folder made since the first scan was put there since.
        return from_the_start if sampled else unread
    if before.next_uid == 0:
        return unread
    if before.uidvalidity != validity:
        return from_the_start if unread.label else unread
    return replace(before, name=folder.name, path=folder.path, role=folder.role, subscribed=folder.subscribed)


def _relabel(tx: Transaction, changed: list[tuple[KnownFolder, KnownFolder]]) -> None:
    """A renamed folder keeps its class. It goes by way of a spare name, since two may have swapped theirs."""
    away: list[tuple[str, str | None]] = []
    back = []
    for before, after in changed:
        if after.role is Role.TARGET:
            away.append((before.path, f"/{after.id}"))
            back.append((f"/{after.id}", after.path))
            log.info("folder renamed", folder=before.path, to=after.path)
        else:
            away.append((before.path, None))
            log.info("folder is gone or excluded: nothing more is filed there", folder=before.path)
    for old, new in (*away, *back):
        folders.relabel(tx, old, new)
        arguments = {"old": old, "new": new} if new else {"label": old}
        model.append(tx, [model.Step(time.time(), "rename" if new else "drop", None, arguments)])


def _carry_over(tx: Transaction, before: KnownFolder, after: KnownFolder) -> None:
    if before.role is not after.role:
        folders.review_contents(tx, after.id)
    if after.next_uid == 0:
        folders.drop_copies(tx, after.id)
    elif before.uidvalidity != after.uidvalidity:
        folders.lose_uids(tx, after.id)
        log.info("the server renumbered a folder: finding its mail again", folder=after.path)
