"""Runs one account for the daemon: each failure is logged once, and retried after a fitting wait."""

import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import structlog

from mailsorter.config.schema import Config
from mailsorter.errors import UserError
from mailsorter.imap.bell import Bell
from mailsorter.imap.types import SignInRefused, Throttled
from mailsorter.service.account import Account
from mailsorter.service.progress import heartbeat
from mailsorter.sorting.timing import HOUR, MINUTE
from mailsorter.store.database import Damaged, StoreError

log = structlog.get_logger()

Display = Callable[[str, str, int, int], None]
"""Told the account, the stage, and how much of that is done of how much."""

STUCK_AFTER = 5 * MINUTE
"""Longer than any time-out of ours, so only a real hang lasts this long."""


class Stopping(BaseException):
    """Unwinds an account's work between two steps."""


class Worker:
    def __init__(
        self,
        name: str,
        config: Config,
        wake_in: Callable[["Worker", float], None],
        display: Display,
        dry_run: bool,
    ) -> None:
        self.account = Account(name, config, dry_run=dry_run, progress=self._progress)
        self.problem = ""
        self.last_success: float | None = None
        self._wake_in, self._display = wake_in, display
        self._wanted, self._stopping, self._busy = threading.Event(), threading.Event(), threading.Lock()
        self._bell: Bell | None = None
        self._failures = 0
        self._not_before = 0.0
        self._last_progress = time.monotonic()

    def is_stuck(self, poll_seconds: float) -> bool:
        allowed = STUCK_AFTER if self._busy.locked() else STUCK_AFTER + poll_seconds
        return time.monotonic() - self._last_progress > allowed

    def wake(self) -> None:
        """Polls. A call that comes during a poll is not lost: it brings on another."""
        self._wanted.set()
        while self._wanted.is_set() and self._busy.acquire(blocking=False):
            try:
                self._wanted.clear()
                self._last_progress = time.monotonic()
                if time.monotonic() >= self._not_before and not self._attempt(self._cycle) and self.problem:
                    self._wake_in(self, self._not_before - time.monotonic() + 0.01)
            finally:
                self._busy.release()

    def run_once(self) -> bool:
        with self._busy:
            return self._attempt(self.account.run_once)

    def reconnect(self) -> None:
        """After a sleep, IDLE may be waiting on a connection that is long dead."""
        bell, self._bell = self._bell, None
        if bell:
            bell.stop()

    def forgive(self) -> None:
        """Ends the wait after a failure, since the user may have mended the cause."""
        self._not_before = 0

    def ask_to_stop(self) -> None:
        self._stopping.set()
        self.reconnect()

    def wait_for_stop(self, deadline: float) -> bool:
        """Lets a command that is under way finish if it is quick. The journal covers it if not."""
        for share in (0.5, 1):
            if self._busy.acquire(timeout=max(0, share * (deadline - time.monotonic()))):
                self.account.abort()
                self.account.close()
                self._busy.release()
                return True
            self.account.abort()
        return False

    def _cycle(self) -> None:
        began = time.time()
        self.account.poll()
        log.debug("polled", began=began, seconds=round(time.time() - began, 3))
        self._succeeded()
        if self.account.can_idle and not (self._bell and self._bell.alive) and not self._stopping.is_set():
            self._bell = Bell(self.account.open_session, lambda: self._wake_in(self, 0))
            self._bell.start()
        # One step is always taken, so that old mail is learned even if polls come back to back.
        while self.account.work() and not self._wanted.is_set():
            pass

    def _attempt(self, task: Callable[[], None]) -> bool:
        with structlog.contextvars.bound_contextvars(account=self.account.name):
            try:
                heartbeat(self._progress)
                try:
                    task()
                except Damaged:
                    self.account.set_damaged_database_aside()
                    task()
                self._succeeded()
                return True
            except Stopping:
                pass
            except Exception as error:
                if not self._stopping.is_set():
                    self._failed(error)
        return False

    def _succeeded(self) -> None:
        if self.problem:
            log.info("working again")
        self.account.note_problem("")
        self.problem, self._failures, self.last_success = "", 0, time.time()

    def _failed(self, error: Exception) -> None:
        expected = isinstance(error, UserError)
        problem = (
            str(error)
            if expected
            else f"an unexpected {type(error).__name__}, which is a fault of mailsorter's"
        )
        self._failures += 1
        wait = _wait_after(error, self._failures)
        self._not_before = time.monotonic() + wait
        if problem != self.problem:
            log.error(
                "the account cannot be sorted", reason=problem, retry_in=round(wait), exc_info=not expected
            )
        self.problem = problem
        if not expected:
            self.account.disconnect()
        if isinstance(error, SignInRefused | Throttled):
            self.reconnect()
        with suppress(StoreError):  # the disk may be what is wrong
            self.account.note_problem(problem)

    def _progress(self, stage: str, done: int, total: int) -> None:
        if self._stopping.is_set():
            raise Stopping
        self._last_progress = time.monotonic()
        if stage:
            self._display(self.account.name, stage, done, total)


def _wait_after(error: Exception, failures: int) -> float:
    doubled = 2.0 ** min(failures - 1, 16)
    if isinstance(error, SignInRefused):
        return min(6 * HOUR, 15 * MINUTE * doubled)
    floor = error.seconds if isinstance(error, Throttled) else 0
    return max(floor, min(5 * MINUTE, doubled) * random.uniform(0.8, 1))
