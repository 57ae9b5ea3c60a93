"""One account's cycle: observe, learn, file."""

import hashlib
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import structlog

from mailsorter.config.schema import Config
from mailsorter.errors import UserError
from mailsorter.imap.session import Session
from mailsorter.imap.types import Disconnected, FolderChanged, OverBudget, Refused, Throttled
from mailsorter.service import catalog, continuity, digest, ledger, locks
from mailsorter.service.catalog import Catalog
from mailsorter.service.filer import Filer
from mailsorter.service.model import Model
from mailsorter.service.mover import Mover
from mailsorter.service.observer import BATCH, Observer
from mailsorter.service.progress import Progress, heartbeat, no_progress
from mailsorter.sorting.timing import MINUTE
from mailsorter.store import facts, folders, journal, messages, search
from mailsorter.store.database import Database, database_path
from mailsorter.store.journal import State

log = structlog.get_logger()

FLAG_LOOK_EVERY = 10 * MINUTE
"""Without CONDSTORE, a change of flags can leave a folder's status as it was."""
ATTEMPTS = 3
_FILING_KEYS = {"file_when", "folders", "rules", "suggest_only"}


class Busy(UserError):
    pass


class Account:
    """The daemon and each command make their own. They take turns, and share state through the database."""

    def __init__(
        self, name: str, config: Config, *, dry_run: bool = False, progress: Progress = no_progress
    ) -> None:
        self.name, self.settings, self.state_dir = name, config.accounts[name], config.state_dir
        self.dry_run, self.progress = dry_run, progress
        self.db = Database(database_path(config.state_dir, name))
        self._session: Session | None = None
        self._turn = threading.RLock()
        self._turns_held = 0
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.model = Model(self.db, self.settings.sorter_settings, self.progress)
        self._filer = Filer(self.db, self.model, self.settings, self.progress, self.dry_run)
        self._observer: Observer | None = None
        self._catalog: Catalog | None = None
        self._next_flag_look = self._next_backfill = 0.0

    @property
    def can_idle(self) -> bool:
        return self._session is not None and self._session.can_idle

    def open_session(self) -> Session:
        return Session.open(self.name, self.settings, self.state_dir, read_only=self.dry_run)

    def poll(self) -> None:
        """Looks at the server, learns what it shows, and files what is due."""
        for attempts_left in reversed(range(ATTEMPTS)):
            try:
                with self.synced() as mover:
                    self.model.maintain()
                    self._review()
                    search.scrub(self.db, time.time())
                    self.model.maintain()
                    self._filer.check_corrections()
                    self._filer.file_what_is_due(mover)
                    if not self.dry_run:
                        digest.deliver_if_due(mover, self.settings)
                    with self.db.read() as tx:
                        if not journal.in_state(tx, State.SURPLUS):
                            return
            except FolderChanged:
                if not attempts_left:
                    raise

    def work(self) -> bool:
        """One short step of what can wait: older mail. False when none is left. Follows a `poll`."""
        time.sleep(0.002)  # locks are not fair: without a gap, a click or a command would never get its turn
        with self.turn():
            if self._observer is None or self._catalog is None:
                return False
            with self.db.read() as tx:
                known = folders.load(tx)
            try:
                if known == self._catalog.known:
                    return self._backfill(self._observer) or self.model.learn_old_mail()
            except FolderChanged:
                pass
            # A command or the user has changed things since the last listing.
            self.poll()
            return True

    def fetch_old_mail(self) -> Catalog:
        """For a command that needs all of it. Files nothing, and lets others in between the batches."""
        while True:
            with self.synced() as mover:
                assert self._observer
                if not self._observer.backfill():
                    return mover.catalog

    def run_once(self) -> None:
        self.poll()
        worked = False
        while self.work():
            worked = True
        if worked:
            self.poll()

    def preview(self) -> None:
        """Fetches the sample that the first start would, without being that start."""
        with self.turn():
            session, listing = self._list_folders()
            with self.db.write() as tx:
                facts.update(tx, previewed=facts.load(tx).first_start is None)
            Observer(self.db, session, listing, self.progress).scan()

    @contextmanager
    def turn(self, patience: float = -1) -> Iterator[None]:
        """Only one thread of one process at a time acts on the server or changes a message's state."""
        if not self._turn.acquire(timeout=patience):
            raise Busy("mailsorter is busy with this account, or waiting for its server. Try again shortly.")
        with ExitStack() as stack:
            stack.callback(self._turn.release)
            self._turns_held += 1
            try:
                if self._turns_held > 1:
                    yield
                else:
                    with locks.turn(self.state_dir, self.name):
                        yield
            except Disconnected:
                self.disconnect()
                raise
            finally:
                self._turns_held -= 1

    @contextmanager
    def synced(self) -> Iterator[Mover]:
        """Takes the turn, and brings the database level with the server before anything is moved."""
        with self.turn():
            session, self._catalog = self._list_folders()
            self._prepare()
            mover = Mover(self.db, session, self._catalog)
            self._observer = Observer(self.db, session, self._catalog, self.progress)
            mover.recover()
            self._observer.scan()
            self._set(sampled=True)
            flags_due = time.monotonic() >= self._next_flag_look
            self._observer.observe(all_flags=flags_due)
            self._set(previewed=False)
            if flags_due:
                self._next_flag_look = time.monotonic() + FLAG_LOOK_EVERY
            try:
                if not self.dry_run:
                    mover.finish()
            except FolderChanged:
                raise
            except Refused as error:
                log.warning("the server will not let a move be finished", reason=str(error))
            yield mover

    def peek(self, message_id: int, limit: int) -> bytes | None:
        """The start of a message, or None if it is gone. Leaves signing in to the poll."""
        with self.turn():
            if self._session is None or self._catalog is None:
                raise Disconnected("mailsorter is not connected to the server")
            with self.db.read() as tx:
                items = messages.by_id(tx, [message_id])
            for item in items:
                for copy in item.copies:
                    if copy.uid and (folder := self._catalog.listed.get(copy.folder_id)):
                        raw = self._session.fetch_start(folder, copy.uid, limit)
                        if raw is not None:
                            return raw
        return None

    def note_problem(self, problem: str) -> None:
        self._set(problem=problem)

    def set_damaged_database_aside(self) -> None:
        with self.turn():
            aside = self.db.set_aside(time.strftime("damaged-%Y%m%d-%H%M%S"))
            self._start_afresh()
            with self.db.write() as tx:
                facts.add_event(
                    tx, facts.Event(time.time(), "reset", f"the damaged database is kept as {aside.name}")
                )
        log.error(
            "the database was damaged: it is set aside, and the account is learned again", kept=str(aside)
        )

    def abort(self) -> None:
        """From another thread: ends whatever is waiting for the server."""
        if session := self._session:
            session.abort()

    def disconnect(self) -> None:
        session, self._session, self._observer = self._session, None, None
        if session:
            session.close()

    def close(self) -> None:
        self.disconnect()
        self.db.close()

    def _list_folders(self) -> tuple[Session, Catalog]:
        if self._session is not None:
            try:
                return self._session, catalog.refresh(self.db, self._session, self.settings)
            except Throttled:
                raise
            except Disconnected as error:
                heartbeat(self.progress)
                log.info("the connection had ended: connecting again", reason=str(error))
                self.disconnect()
        self._session = self.open_session()
        continuity.check_mailbox(self.db, self.settings)
        return self._session, catalog.refresh(self.db, self._session, self.settings)

    def _backfill(self, observer: Observer) -> bool:
        """Old mail can wait for the download budget. New mail must not wait with it."""
        try:
            return time.monotonic() >= self._next_backfill and observer.backfill()
        except OverBudget as error:
            log.info("older mail is read later", reason=str(error))
            self._next_backfill = time.monotonic() + 60 * MINUTE
            return False

    def _prepare(self) -> None:
        digest = hashlib.sha256(self.settings.model_dump_json(include=_FILING_KEYS).encode()).hexdigest()
        with self.db.read() as tx:
            account = facts.load(tx)
        if account.first_start is None or account.filing_settings != digest:
            with self.db.write() as tx:
                facts.update(tx, first_start=account.first_start or time.time(), filing_settings=digest)
                messages.reconsider_waiting(tx)

    def _set(self, **values: object) -> None:
        """Most polls change nothing here, and need not wait for the write lock."""
        with self.db.read() as tx:
            changed = facts.differing(tx, values)
        if changed:
            with self.db.write() as tx:
                facts.update(tx, **changed)

    def _review(self) -> None:
        """What time alone changes: filings confirmed, mail left for a week, outcomes, erasure."""
        while True:
            now = time.time()
            with self.db.read() as tx:
                due = messages.due_for_review(tx, now, BATCH)
            if not due:
                return
            with self.db.write() as tx:
                ledger.revise(tx, folders.load(tx), [ledger.Change(item) for item in due], now)
            heartbeat(self.progress)
