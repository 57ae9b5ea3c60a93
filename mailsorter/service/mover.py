"""Moves one message, through the journal, so that a crash at any point neither loses nor doubles it.

The intent is committed, the command is sent with no transaction open, and the outcome is committed.
Nothing is ever sent again on trust: after a cut, the folders are looked at first. Without MOVE, a copy
is flagged \\Deleted only straight after another live copy has been seen on the server.
"""

import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TypeGuard

import structlog

from mailsorter.batches import batched
from mailsorter.imap.session import Session
from mailsorter.imap.types import DELETED, FLAGGED, OWN, Folder, Refused
from mailsorter.learning.example import STAYS
from mailsorter.mail.parse import parse
from mailsorter.service import ledger
from mailsorter.service.catalog import Catalog
from mailsorter.service.ledger import Change
from mailsorter.sorting import events
from mailsorter.sorting.folders import Role
from mailsorter.store import folders, journal, messages
from mailsorter.store.database import Database, Transaction
from mailsorter.store.folders import KnownFolder
from mailsorter.store.journal import FILINGS, Fate, Kind, Move, State
from mailsorter.store.messages import Copy, Tracked

log = structlog.get_logger()


class Mover:
    def __init__(self, db: Database, session: Session, catalog: Catalog) -> None:
        self.db, self.session, self.catalog = db, session, catalog
        self._identities: dict[tuple[int, int], str] = {}

    def plan(
        self,
        item: Tracked,
        copy: Copy,
        target: KnownFolder,
        kind: Kind,
        *,
        confidence: float | None = None,
        reasons: Sequence[str] = (),
        batch: int | None = None,
    ) -> Move:
        return Move(
            id=0,
            message_id=item.id,
            at=time.time(),
            kind=kind,
            state=State.INTENDED,
            by_copy=not self.session.can_move,
            source_id=copy.folder_id,
            source_validity=self.catalog.known[copy.folder_id].uidvalidity,
            source_uid=copy.uid or ledger.LOST,
            target_id=target.id,
            target_validity=target.uidvalidity,
            target_uid=target.next_uid,
            confidence=confidence,
            reasons=list(reasons),
            batch=batch,
        )

    def carry_out(self, move: Move) -> bool:
        """False if the user got there first. Raises Refused if the server will not have it."""
        self._refuse_if_unfinished()
        flags = self._flags(move.source_id, move.source_uid)
        if flags is None or not _may_go(move, flags):
            return False
        self._save(move)
        send = self.session.copy if move.by_copy else self.session.move
        try:
            uid = send(
                self.catalog.listed[move.source_id], move.source_uid, self.catalog.listed[move.target_id]
            )
        except Refused:
            if not self._look_in_both_folders(move, self.session.last_copied):
                raise
        else:
            if uid is not None:
                self._note_arrivals([(move, uid, flags)])
            elif not self._look_in_both_folders(move, self.session.last_copied):
                return False
        if move.state is State.COPIED:
            self._retire_original(move)
        return move.state is not State.SURPLUS

    def carry_out_together(self, moves: list[Move]) -> None:
        """Moves between the same two folders, in one MOVE. Those that were made end as DONE."""
        self._refuse_if_unfinished()
        source, target = self.catalog.listed[moves[0].source_id], self.catalog.listed[moves[0].target_id]
        flags = self.session.flags(source, [move.source_uid for move in moves])
        going = {move.source_uid: move for move in moves if _may_go(move, flags.get(move.source_uid))}
        with self.db.write() as tx:
            for move in going.values():
                journal.save(tx, move)
        try:
            uids = self.session.move_many(source, list(going), target)
        except Refused:
            self._settle(list(going.values()))  # a server may move some before it gives up
            raise
        self._note_arrivals([(move, uids[uid], flags[uid]) for uid, move in going.items() if uid in uids])
        self._settle([move for uid, move in going.items() if uid not in uids])

    def recover(self) -> None:
        """Runs before observing, so that our move whose outcome was lost is not taken for the user's."""
        with self.db.read() as tx:
            unknown = journal.in_state(tx, State.INTENDED)
        for move in unknown:
            if self._copy_has_been_taken(move):
                self._save(move, State.COPIED)
                continue
            happened = self._look_in_both_folders(move)
            log.info("an interrupted move was " + ("made" if happened else "not made"), move=move.id)

    def finish(self) -> None:
        """Runs after observing, when it is known where the user has put each copy meanwhile."""
        with self.db.read() as tx:
            unfinished = journal.in_state(tx, State.COPIED, State.FLAGGED, State.SURPLUS)
        for move in unfinished:
            if move.state is not State.SURPLUS:
                self._retire_original(move)
            if move.state is State.SURPLUS:
                self._retire_surplus(move)

    def _refuse_if_unfinished(self) -> None:
        with self.db.read() as tx:
            if journal.in_state(tx, State.INTENDED, State.COPIED):
                raise Refused("an earlier move is unfinished, and no other starts until it is")

    def _settle(self, moves: list[Move]) -> None:
        """For moves just sent together, whose outcome is in doubt."""
        for move in moves:
            self._look_in_both_folders(move, self.session.last_copied)
        for move in moves:
            if move.state is State.COPIED:
                self._retire_original(move)

    def _look_in_both_folders(self, move: Move, copied: Collection[int] = ()) -> bool:
        """Whether the move's copy is in the target. If not, the move is struck from the journal.

        A MOVE may leave the original too (RFC 6851 section 3.3). If the server said that it `copied` that
        UID, the move goes on like a COPY. Otherwise the other may be the user's or a mere view: both stay.
        """
        found = self._find_in_target(move)
        if not found:
            with self.db.write() as tx:
                journal.discard(tx, move.id)
            return False
        left_behind = not move.by_copy and _is_live(self._original_flags(move))
        move.by_copy |= left_behind and move.source_uid in copied
        self._note_arrivals([(move, *found)], left_behind=left_behind)
        if left_behind and not move.by_copy:
            log.warning("after a failed move the message is in both folders, and stays so", move=move.id)
        return True

    def _copy_has_been_taken(self, move: Move) -> bool:
        """Whether the target has given out a UID that is gone again: the user may have moved our copy on."""
        listed = self.catalog.listed.get(move.target_id)
        if not (move.by_copy and move.kind in FILINGS and listed and listed.status):
            return False
        given_out = range(move.target_uid, listed.status.uidnext)
        if listed.status.uidvalidity != move.target_validity or self._find_in_target(move):
            return False
        present = self.session.flags(listed, self.session.uids(listed, move.target_uid))
        return sum(uid in given_out and _is_live(present[uid]) for uid in present) < len(given_out)

    def _find_in_target(self, move: Move) -> tuple[int, frozenset[str]] | None:
        target, listed = self.catalog.known[move.target_id], self._listed(move.target_id)
        if listed is None:
            return None
        start = move.target_uid if target.uidvalidity == move.target_validity else 1
        with self.db.read() as tx:
            (item,), accounted_for = messages.by_id(tx, [move.message_id]), folders.uids(tx, target.id, start)
        candidates = [uid for uid in self.session.uids(listed, start) if uid not in accounted_for]
        for chunk in batched(reversed(candidates), 100):
            # Moves that were cut together would each fetch the same mail.
            possible = [
                uid for uid in chunk if self._identities.get((target.id, uid)) in (None, item.identity)
            ]
            arrivals = self.session.fetch(listed, possible)
            self._identities |= {(target.id, new.uid): parse(new.raw).identity for new in arrivals if new.raw}
            for fetched in arrivals:
                if not fetched.raw and fetched.arrived == item.arrived:
                    raise _unreadable(target)
                if DELETED not in fetched.flags and parse(fetched.raw).identity == item.identity:
                    return fetched.uid, fetched.flags
        return None

    def _note_arrivals(
        self, arrivals: list[tuple[Move, int, frozenset[str]]], *, left_behind: bool = False
    ) -> None:
        for move, uid, flags in arrivals:
            move.state = State.DONE
            if move.by_copy:
                move.state = (
                    State.COPIED if _is_live(self._original_flags(move, unknown=flags)) else State.SURPLUS
                )
            move.target_validity, move.target_uid = self.catalog.known[move.target_id].uidvalidity, uid
        with self.db.write() as tx:
            items = {item.id: item for item in messages.by_id(tx, [move.message_id for move, *_ in arrivals])}
            changes = []
            for move, uid, flags in arrivals:
                item, target = items[move.message_id], self.catalog.known[move.target_id]
                item.copies.append(Copy(target.id, uid, flags))
                if not (move.by_copy or left_behind):
                    self._drop_copy(tx, item, self._original(item, move))
                journal.save(tx, move)
                journal.discard_dry_runs(tx, item.id)
                changes.append(_meaning(tx, item, move, target, doubled=left_behind and not move.by_copy))
            ledger.revise(tx, self.catalog.known, changes, time.time())

    def _retire_original(self, move: Move) -> None:
        item = self._load(move)
        original = self._original(item, move)
        flags = self._flags(move.source_id, original.uid) if original else None
        copy_unseen = move.state is State.COPIED and move.kind in FILINGS and item.move_id != move.id
        if copy_unseen and (flags is None or len(ledger.placed_copies(item, self.catalog.known)) < 2):
            with self.db.write() as tx:
                journal.discard(tx, move.id)
            return
        if original is None or flags is None:
            # We expunge only once FLAGGED, so before that it was the user who took it.
            self._save(move, State.SURPLUS if move.state is State.COPIED else State.DONE)
            return
        source, uid = self.catalog.listed[move.source_id], original.uid or ledger.LOST
        # A copy in Trash is no replacement: the user may have thrown away what looked like a duplicate.
        replaced = self._has_another_copy(item, original, but_not_in={Role.TRASH})
        if move.state is State.COPIED and replaced:
            self._pass_on_flags(item, move, flags)
            if DELETED not in flags and not self.session.mark_deleted(source, uid):
                self._save(move, State.SURPLUS)
                return
            flags |= {DELETED}
            self._save(move, State.FLAGGED)
        original.flags = flags
        expunged = replaced and DELETED in flags and self.session.can_expunge_one
        if expunged:
            self.session.expunge(source, uid)
        with self.db.write() as tx:
            self._drop_copy(tx, item, original if expunged else None)
            move.state = State.DONE
            journal.save(tx, move)
            # While it was in both folders, a message on its way back looked like an example of the old one.
            undone = move.kind is Kind.UNDO and item.standing.last_put == STAYS
            change = Change(item, standing=events.after_undo(item.standing) if undone else None)
            ledger.revise(tx, self.catalog.known, [change], time.time())

    def _pass_on_flags(self, item: Tracked, move: Move, flags: frozenset[str]) -> None:
        """The user may have read or tagged the original since it was copied."""
        ours = self._copy_at(item, move.target_id, move.target_validity, move.target_uid)
        gained = flags - ours.flags - {DELETED, OWN} if ours else None
        if ours and ours.uid and gained and (target := self._listed(move.target_id)):
            self.session.add_flags(target, ours.uid, gained)

    def _retire_surplus(self, move: Move) -> None:
        """The user wins: our copy goes, provided that theirs is still to be seen."""
        item = self._load(move)
        ours = self._copy_at(item, move.target_id, move.target_validity, move.target_uid)
        if not (ours and ours.uid and self._flags(ours.folder_id, ours.uid) is not None):
            self._save(move, State.DONE)
            return
        if not self._has_another_copy(item, ours, but_not_in=()):
            self._save(move, State.DONE)
            return
        target = self.catalog.listed[move.target_id]
        self.session.mark_deleted(target, ours.uid)
        self.session.expunge(target, ours.uid)
        with self.db.write() as tx:
            item.copies.remove(ours)
            item.move_id = None
            journal.discard(tx, move.id)
            change = Change(item, standing=replace(item.standing, filed_to=None))
            ledger.revise(tx, self.catalog.known, [change], time.time())

    def _has_another_copy(self, item: Tracked, beside: Copy, *, but_not_in: Collection[Role]) -> bool:
        return any(
            _is_live(self._flags(copy.folder_id, copy.uid))
            for copy in sorted(item.copies, key=lambda copy: copy.folder_id not in self.catalog.listed)
            if copy is not beside and self.catalog.known[copy.folder_id].role not in but_not_in
        )

    def _drop_copy(self, tx: Transaction, item: Tracked, copy: Copy | None) -> None:
        if copy is not None:
            item.copies.remove(copy)
            folder = self.catalog.known[copy.folder_id]
            if copy.uid and copy.uid < folder.next_uid:
                folder.messages -= 1  # spares the next poll a search for what has left
                folders.save(tx, folder)

    def _original(self, item: Tracked, move: Move) -> Copy | None:
        return self._copy_at(item, move.source_id, move.source_validity, move.source_uid)

    def _copy_at(self, item: Tracked, folder_id: int, validity: int, uid: int) -> Copy | None:
        renumbered = self.catalog.known[folder_id].uidvalidity != validity
        found = [
            copy for copy in item.copies if copy.folder_id == folder_id and (renumbered or copy.uid == uid)
        ]
        return found[0] if len(found) == 1 else None

    def _original_flags(self, move: Move, unknown: frozenset[str] | None = None) -> frozenset[str] | None:
        if self.catalog.known[move.source_id].uidvalidity != move.source_validity:
            return unknown
        return self._flags(move.source_id, move.source_uid)

    def _flags(self, folder_id: int, uid: int | None) -> frozenset[str] | None:
        """As they are on the server now. None if it is not there."""
        listed = self._listed(folder_id)
        return self.session.flags(listed, [uid]).get(uid) if listed and uid else None

    def _listed(self, folder_id: int) -> Folder | None:
        """None if it is gone or excluded. One that merely gave no status must not pass for empty."""
        folder = self.catalog.known[folder_id]
        if folder_id not in self.catalog.listed and folder.role is not Role.IGNORED:
            raise _unreadable(folder)
        return self.catalog.listed.get(folder_id)

    def _load(self, move: Move) -> Tracked:
        with self.db.read() as tx:
            return messages.by_id(tx, [move.message_id])[0]

    def _save(self, move: Move, state: State = State.INTENDED) -> None:
        move.state = state
        with self.db.write() as tx:
            journal.save(tx, move)


def _unreadable(folder: KnownFolder) -> Refused:
    return Refused(f"cannot tell how a move stands, since {folder.path} cannot be read")


def _is_live(flags: frozenset[str] | None) -> TypeGuard[frozenset[str]]:
    return flags is not None and DELETED not in flags


def _may_go(move: Move, flags: frozenset[str] | None) -> bool:
    if not _is_live(flags):
        return False
    return move.kind not in FILINGS or not (FLAGGED in flags or ledger.is_junk_marked(flags))


def _meaning(tx: Transaction, item: Tracked, move: Move, target: KnownFolder, *, doubled: bool) -> Change:
    label = target.label or target.path
    if move.kind is Kind.USER:
        return Change(item, entered={label})
    if move.kind is Kind.UNDO:
        if item.move_id:
            journal.set_fate(tx, item.move_id, Fate.UNDONE)
        item.predicted = None
        return Change(item, standing=events.after_undo(item.standing))
    item.move_id = move.id
    standing = events.after_filing(item.standing, label, time.time())
    # With no time it is never confirmed. Nobody looks through a sweep, and its thousands of guesses would
    # crowd the user's own examples out of the model. Nor is it a verdict to read mail still in the inbox.
    unjudged = move.kind is Kind.SWEEP or doubled
    return Change(item, standing=replace(standing, filed_at=None) if unjudged else standing)
