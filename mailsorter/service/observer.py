"""Asks the server what has changed, and hands that to the ledger together with the cursors."""

import time
from collections import defaultdict
from dataclasses import replace

import structlog

from mailsorter.batches import batched
from mailsorter.imap.session import Session
from mailsorter.imap.types import Status
from mailsorter.mail.parse import parse
from mailsorter.service import ledger
from mailsorter.service.catalog import Catalog
from mailsorter.service.ledger import Arrival, News
from mailsorter.service.progress import Progress, heartbeat
from mailsorter.sorting.folders import Role
from mailsorter.store import facts, folders, messages
from mailsorter.store.database import Database
from mailsorter.store.folders import KnownFolder

log = structlog.get_logger()

BATCH = 1000
"""Messages in one transaction, which bounds memory and the work that a crash repeats."""
SAMPLE = 4000
"""Messages learned before filing begins, shared among the folders."""
RECENT = 200
"""Without CONDSTORE, flags are compared for this many of a folder's newest messages."""


class Observer:
    def __init__(self, db: Database, session: Session, catalog: Catalog, progress: Progress) -> None:
        self._db, self._session, self._catalog, self._progress = db, session, catalog, progress
        self._unfetched: dict[int, list[int]] = {}

    def scan(self) -> None:
        """Fetches the newest mail of each folder that has never been read, and sets its cursor."""
        following = self._catalog.following()
        pending = [folder for folder in following if folder.next_uid == 0]
        for done, folder in enumerate(pending):
            self._progress("Reading folders", done, len(pending))
            listed, status = self._catalog.listed[folder.id], self._status(folder)
            search = self._session.archived_uids if folder.role is Role.ARCHIVE else self._session.listed_uids
            wanted = self._sample_size(folder, following)
            uids = [uid for uid in search(listed) if uid < status.uidnext] if wanted else []
            sample, older = uids[-wanted:], uids[:-wanted]
            news = News(self._fetch(folder, sample), old_mail=True)
            oldest_uid = sample[0] if older else 1 if wanted else status.uidnext
            news.cursors[folder.id] = replace(
                _level(folder, status), oldest_uid=oldest_uid, unscanned=len(older)
            )
            self._commit(news)
        if pending:
            self._progress("Reading folders", len(pending), len(pending))

    def backfill(self) -> bool:
        """Fetches one batch of older mail. False if there is none left."""
        behind = [folder for folder in self._catalog.following() if folder.label and folder.oldest_uid > 1]
        if not behind:
            return False
        news = News(old_mail=True)
        for folder in behind:
            if folder.id not in self._unfetched:
                self._unfetched[folder.id] = self._session.uids(self._catalog.listed[folder.id])
            uids = [uid for uid in self._unfetched[folder.id] if uid < folder.oldest_uid]
            room = BATCH - len(news.arrivals)
            batch, older = uids[-room:], uids[:-room]
            news.arrivals += self._fetch(folder, batch)
            news.cursors[folder.id] = replace(
                folder, oldest_uid=batch[0] if older else 1, unscanned=len(older)
            )
            if len(news.arrivals) >= BATCH:
                break
        self._commit(news)
        labelled = [folder for folder in self._catalog.following() if folder.label]
        total = sum(folder.messages for folder in labelled)
        self._progress("Reading older mail", total - sum(folder.unscanned for folder in labelled), total)
        return True

    def observe(self, *, all_flags: bool) -> None:
        """Brings our picture level with the listing. `all_flags` looks in unchanged folders too."""
        while True:
            news = News()
            changed = [
                folder
                for folder in self._catalog.following()
                if folder != _level(folder, self._status(folder))
            ]
            # Arrivals come first: mail that has left one folder may be on its way to another.
            complete = all(self._note_arrivals(folder, news) for folder in changed)
            if complete:
                for folder in self._catalog.following():
                    if folder.id in news.cursors or (all_flags and folder.modseq is None):
                        self._note_the_rest(news.cursors.get(folder.id, folder), news)
            self._check_other_copies(news)
            self._commit(news)
            if complete:
                return

    def _note_arrivals(self, folder: KnownFolder, news: News) -> bool:
        """False if the batch is full before the folder has been read to its end."""
        status, uids = self._status(folder), []
        if status.uidnext > folder.next_uid:
            listed = self._catalog.listed[folder.id]
            uids = [uid for uid in self._session.uids(listed, folder.next_uid) if uid < status.uidnext]
        room = BATCH - len(news.arrivals)
        batch, later = uids[:room], uids[room:]
        next_uid = later[0] if later else status.uidnext
        with self._db.read() as tx:
            put_by_us = {uid for uid in folders.uids(tx, folder.id, folder.next_uid) if uid < next_uid}
        news.arrivals += self._fetch(folder, [uid for uid in batch if uid not in put_by_us])
        news.flags[folder.id].update(dict.fromkeys(put_by_us.difference(batch)))
        # No folder has -1 unseen, so this one counts as changed until the rest has been noted too.
        news.cursors[folder.id] = replace(
            folder, next_uid=next_uid, messages=folder.messages + len(batch), unseen=-1
        )
        return not later

    def _note_the_rest(self, folder: KnownFolder, news: News) -> None:
        """Departures and flags, for a folder whose arrivals are all known."""
        heartbeat(self._progress)
        listed, status, flags = self._catalog.listed[folder.id], self._status(folder), news.flags[folder.id]
        # The highest mod-sequence can fall, as when its message is expunged (RFC 7162 section 3.1.7).
        if status.modseq is None or folder.modseq is None or status.modseq < int(folder.modseq):
            with self._db.read() as tx:
                uids = {*folders.newest_uids(tx, folder.id, RECENT), *messages.unsettled_uids(tx, folder.id)}
            flags.update(dict.fromkeys(uids) | self._session.flags(listed, sorted(uids)))
        elif str(status.modseq) != folder.modseq:
            flags.update(self._session.flags_since(listed, int(folder.modseq)))
        if folder.messages != status.messages:
            present = self._session.uids(listed, folder.oldest_uid)
            with self._db.read() as tx:
                flags.update(dict.fromkeys(folders.uids(tx, folder.id).difference(present)))
        if folder.id in news.cursors:
            news.cursors[folder.id] = _level(folder, status)
            news.read_to_the_end.add(folder.id)

    def _check_other_copies(self, news: News) -> None:
        """Whether mail that we know was moved or copied depends on the copies that it had."""
        if not news.arrivals:
            return
        with self._db.read() as tx:
            known = messages.by_identity(tx, {arrival.message.identity for arrival in news.arrivals})
        doubtful = defaultdict(list)
        for copy in (copy for item in known for copy in item.copies):
            if (
                copy.uid
                and copy.folder_id in self._catalog.listed
                and copy.uid not in news.flags[copy.folder_id]
            ):
                doubtful[copy.folder_id].append(copy.uid)
        for id_, uids in doubtful.items():
            news.flags[id_].update(dict.fromkeys(uids) | self._session.flags(self._catalog.listed[id_], uids))

    def _fetch(self, folder: KnownFolder, uids: list[int]) -> list[Arrival]:
        arrivals = []
        for chunk in batched(uids, 250):
            heartbeat(self._progress)
            for fetched in self._session.fetch(self._catalog.listed[folder.id], chunk):
                if fetched.raw:
                    message = parse(fetched.raw, fetched.size)
                    arrivals.append(Arrival(folder.id, fetched.uid, fetched.flags, fetched.arrived, message))
                else:
                    log.warning(
                        "the server gives nothing of a message: it stays", folder=folder.path, uid=fetched.uid
                    )
        return arrivals

    def _commit(self, news: News) -> None:
        with self._db.read() as tx:
            for id_, flags in news.flags.items():
                stored = folders.flags_by_uid(tx, id_, min(flags)) if flags else {}
                news.flags[id_] = {uid: now for uid, now in flags.items() if stored.get(uid, now) != now}
        if news.cursors or any(news.flags.values()):
            with self._db.write() as tx:
                ledger.enter(tx, self._catalog.known, news, facts.load(tx), time.time())
            self._catalog.known.update(news.cursors)

    def _sample_size(self, folder: KnownFolder, following: list[KnownFolder]) -> int:
        sizes = [self._status(other).messages for other in following if other.role is folder.role]
        total = {Role.TARGET: SAMPLE, Role.TRASH: 0}.get(folder.role, 500)
        # With nothing left over for later, a small account needs no second model.
        share = total if sum(sizes) <= total else total // len(sizes)
        return total and min(BATCH, max(20, share))

    def _status(self, folder: KnownFolder) -> Status:
        status = self._catalog.listed[folder.id].status
        assert status
        return status


def _level(folder: KnownFolder, status: Status) -> KnownFolder:
    modseq = None if status.modseq is None else str(status.modseq)
    return replace(
        folder, next_uid=status.uidnext, messages=status.messages, unseen=status.unseen, modseq=modseq
    )
