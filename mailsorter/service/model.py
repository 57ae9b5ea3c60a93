"""Keeps the sorter in memory level with what the database says it has been taught.

Lessons are committed to a log together with the cursor that passes them, and applied from there. So a
snapshot and the log after it always give the same sorter, whichever process wrote them.
"""

import ctypes
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import structlog

from mailsorter.batches import batched
from mailsorter.learning.example import Example, Lesson, Outcome
from mailsorter.mail.message import Message
from mailsorter.service import teaching
from mailsorter.service.progress import Progress, heartbeat
from mailsorter.sorting.advice import SorterSettings
from mailsorter.sorting.timing import DAY
from mailsorter.store import contents, facts, model
from mailsorter.store.database import Database
from mailsorter.store.model import Step, StoredExample

if TYPE_CHECKING:
    from mailsorter.sorting.sorter import Sorter

log = structlog.get_logger()

MOST_EXAMPLES = 10_000
SNAPSHOT_EVERY = 500
STEPS_AT_ONCE = 500

_retraining = threading.Lock()
"""Accounts take turns: side by side they would share one core and all finish last, with more memory."""


class Model:
    def __init__(self, db: Database, settings: SorterSettings, progress: Progress) -> None:
        self._db, self._settings, self._progress = db, settings, progress
        self._lock = threading.RLock()
        self._sorter: Sorter | None = None
        self._snapshot_id: int | None = None
        self._position = self._unsaved = 0
        self._oldest_unsaved = 0.0
        self._rebuild: Iterator[None] | None = None

    @contextmanager
    def current(self) -> Iterator["Sorter"]:
        """The sorter, with every lesson so far. Other threads wait meanwhile."""
        with self._lock:
            with self._db.read() as tx:
                snapshot_id = model.snapshot_id(tx)
            if self._sorter is None or snapshot_id != self._snapshot_id:
                self._load()
            assert self._sorter
            self._catch_up(self._sorter)
            yield self._sorter

    @contextmanager
    def if_ready(self, wait: float) -> Iterator["Sorter | None"]:
        """The sorter as it is, for those who only look. None while it is not loaded, or busy for longer."""
        if not self._lock.acquire(timeout=wait):
            yield None
            return
        try:
            yield self._sorter
        finally:
            self._lock.release()

    def maintain(self) -> None:
        """Saves a snapshot when the log is long, or old enough that its mail may soon be erased."""
        with self.current() as sorter:
            aged = self._unsaved and time.time() - self._oldest_unsaved > DAY
            if (aged or self._unsaved >= SNAPSHOT_EVERY) and self._rebuild is None:
                self._save(sorter, self._position, self._snapshot_id)

    def learn_old_mail(self) -> bool:
        """One step towards a sorter that knows the old mail too. False if there is nothing to do."""
        if self._rebuild is None:
            with self._db.read() as tx:
                account = facts.load(tx)
            if account.old_mail_learned == account.old_mail_batches:
                return False
        steps, self._rebuild = self._rebuild or self._build(), None
        for _ in steps:
            self._rebuild = steps
            break
        return True

    def retrain(self) -> None:
        """Builds the sorter again from the stored examples."""
        self._rebuild = None
        while not _retraining.acquire(timeout=0.5):
            heartbeat(self._progress)
        try:
            for _ in self._build():
                pass
        finally:
            _retraining.release()

    def _load(self) -> None:
        from mailsorter.sorting.sorter import Sorter  # slow to import, and many commands need no sorter

        with self._db.read() as tx:
            snapshot_id, (position, data) = model.snapshot_id(tx), model.snapshot(tx)
        if data is not None:
            try:
                self._adopt(Sorter.load(data, self._settings), snapshot_id, position)
                return
            except ValueError as error:
                log.info("the saved model does not fit: learning again from the examples", reason=str(error))
        self.retrain()

    def _build(self) -> Iterator[None]:
        from mailsorter.sorting.sorter import Sorter

        with self._db.read() as tx:
            started_from, position = model.snapshot_id(tx), model.end_of_log(tx)
            batches = facts.load(tx).old_mail_batches
            examples = model.newest_examples(tx, MOST_EXAMPLES, teaching.LEAST_OF_EACH_FOLDER)
            sent = model.newest_sent(tx, teaching.MOST_SENT)
        sorter = Sorter(self._settings)
        yield from self._replay(sorter, examples, sent)
        with self._lock:
            if self._save(sorter, position, started_from, old_mail_learned=batches):
                log.info("learned the stored mail", examples=len(examples))
            else:
                self._load()
        self._db.release_memory()
        # glibc keeps what was freed unless it is asked. Other C libraries have no such call.
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)

    def _replay(
        self, sorter: "Sorter", examples: list[StoredExample], sent: dict[int, float]
    ) -> Iterator[None]:
        def mail_of(some: Sequence[StoredExample]) -> Iterable[Message]:
            return teaching.mail_of(self._db, (example.message_id for example in some)).values()

        teaching.note_sent(self._db, sorter, sent)
        in_order = sorted(examples, key=teaching.place_in_time)
        plan = sorter.plan(in_order, mail_of, lambda example: not example.deleted_unfiled)
        done = 0
        for chunk in batched(plan, teaching.MAILS_AT_ONCE):
            teaching.teach(self._db, chunk)
            done += len(chunk)
            self._progress("Learning", done, len(plan))
            yield

    def _save(self, sorter: "Sorter", position: int, instead_of: int | None, **learned: int) -> bool:
        """False if another process has saved first: the log that this sorter needs may be gone."""
        data = sorter.dump()
        with self._db.write() as tx:
            if model.snapshot_id(tx) != instead_of:
                return False
            snapshot_id = model.save_snapshot(tx, position, data)
            facts.update(tx, model_summary=sorter.summary(), **learned)
        self._adopt(sorter, snapshot_id, position)
        return True

    def _adopt(self, sorter: "Sorter", snapshot_id: int | None, position: int) -> None:
        self._sorter, self._snapshot_id, self._position, self._unsaved = sorter, snapshot_id, position, 0

    def _catch_up(self, sorter: "Sorter") -> None:
        while True:
            with self._db.read() as tx:
                steps = model.steps_after(tx, self._position, STEPS_AT_ONCE)
                mail = contents.load(tx, {step.message_id for step in steps.values() if step.message_id})
            if not steps:
                return
            drifts = {}
            for position, step in steps.items():
                with teaching.survived(step.message_id):
                    if drift := _apply(sorter, step, mail):
                        drifts[position] = facts.Event(step.at, "drift", drift)
                self._oldest_unsaved = self._oldest_unsaved if self._unsaved else step.at
                self._position, self._unsaved = position, self._unsaved + 1
            with self._db.write() as tx:
                facts.update(tx, model_summary=sorter.summary())
                for position, event in drifts.items():
                    if facts.add_event(tx, event, position):
                        log.warning("drift: your filing has changed", reset=event.text)
            heartbeat(self._progress)


def _apply(sorter: "Sorter", step: Step, mail: dict[int, Message]) -> str | None:
    """Returns what was reset, if this step revealed drift."""
    given = step.arguments
    if step.message_id is None:
        (sorter.rename if step.step == "rename" else sorter.drop)(**given)
        return None
    message = mail[step.message_id]
    match step.step:
        case "learn":
            lesson = Lesson(given["lesson"])
            sorter.learn(Example(message, given["label"], lesson, given["arrived"], given["taught"]))
        case "unlearn":
            sorter.unlearn(message.identity, **given)
        case "note_sent":
            sorter.note_sent(message)
        case "record":
            return sorter.record(Outcome(message.identity, **given))
    return None
