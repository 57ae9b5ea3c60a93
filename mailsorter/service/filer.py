"""Ranks new mail, and files it when the time has come and nothing speaks against it."""

import math
import time
from collections import defaultdict
from dataclasses import dataclass

import structlog

from mailsorter.config.schema import AccountConfig
from mailsorter.imap.types import FolderChanged, Refused
from mailsorter.mail.message import Message
from mailsorter.service import decisions, ledger
from mailsorter.service.decisions import Decision
from mailsorter.service.model import Model
from mailsorter.service.mover import Mover
from mailsorter.service.observer import BATCH
from mailsorter.service.progress import Progress, heartbeat
from mailsorter.sorting import brake, tags
from mailsorter.sorting.events import RECORD_AFTER
from mailsorter.sorting.timing import MINUTE, filing_time
from mailsorter.store import contents, facts, journal, messages
from mailsorter.store.database import Database, Transaction
from mailsorter.store.folders import KnownFolder
from mailsorter.store.journal import Kind, Move, State
from mailsorter.store.messages import PARKED, Tracked

log = structlog.get_logger()

LONGEST_RETRY = 15 * MINUTE


@dataclass(frozen=True, slots=True)
class _Filing:
    item: Tracked
    message: Message
    target: KnownFolder
    kind: Kind


class Filer:
    def __init__(
        self, db: Database, model: Model, account: AccountConfig, progress: Progress, dry_run: bool
    ) -> None:
        self._db, self._model, self._account, self._progress = db, model, account, progress
        self._dry_run = dry_run
        self._retry_at: float | None = None if dry_run else 0
        self._retry_delay = 0.0
        self._refusals: set[str] = set()

    def file_what_is_due(self, mover: Mover) -> None:
        if self._retry_at is not None and time.monotonic() >= self._retry_at:
            with self._db.write() as tx:
                messages.unpark(tx)
            self._retry_at = None
        handled: set[int] = set()
        while True:
            now = time.time()
            with self._db.read() as tx:
                due = [item for item in messages.due_for_filing(tx, now, BATCH) if item.id not in handled]
                mail = contents.load(tx, [item.id for item in due])
            if not due:
                return
            handled.update(mail)
            filings = [filing for item in due if (filing := self._consider(item, mail[item.id], mover, now))]
            with self._db.write() as tx:
                if filings and (why := self._stopped(tx, filings, now)):
                    for filing in filings:
                        filing.item.file_at, filing.item.held = PARKED, why
                    filings = []
                messages.save(tx, due)
            self._carry_out(filings, mover)

    def _consider(self, item: Tracked, message: Message, mover: Mover, now: float) -> _Filing | None:
        """Notes on the message what is to become of it, and returns a filing if that is due now."""
        heartbeat(self._progress)
        advice, rule = None, decisions.rule_for(self._account, message)
        if rule:
            decision = decisions.by_rule(rule, mover.catalog)
            if rule.folder and not decision.target:
                log.warning("a rule cannot be followed", reason=decision.held)
        else:
            with self._model.current() as sorter:
                try:
                    advice = sorter.advise(message, now)
                    if not math.isfinite(advice.score + advice.confidence):
                        raise ArithmeticError("the score is not a number")
                    decision = decisions.by_advice(advice, message, self._account, mover.catalog)
                except Exception:
                    log.exception("a message could not be ranked: it stays", message=item.id)
                    advice, decision = None, Decision(None, "it could not be ranked")

        likely = decision.target.path if decision.target else advice.best if advice else None
        file_when = "arrival" if self._account.suggest_only else decisions.file_when(self._account, likely)
        # A server whose clock runs ahead must not put off a delay.
        arrived = min(item.arrived, item.predicted_at or now)
        at = filing_time(
            file_when, automated=message.automated, arrived=arrived, read_at=item.standing.read_at
        )
        ripe = at is not None and at <= now
        if advice and (ripe or item.predicted_at is None):
            item.predicted, item.score, item.confidence = advice.best, advice.score, advice.confidence
            item.predicted_at = now
            item.review_at = min(filter(None, [item.review_at, now + RECORD_AFTER]))
        if not ripe:
            item.file_at = at
            item.held = decision.held or (
                "it waits until you have read it" if at is None else "its time has not come"
            )
            return None
        item.held = decisions.obstacle(item, mover.catalog) or decision.held
        if decision.target is None or item.held:
            item.waiting, item.file_at = False, None
            log.debug("left in the inbox", message=item.id)
            return None
        return _Filing(item, message, decision.target, Kind.RULE if rule else Kind.LEARNED)

    def _stopped(self, tx: Transaction, filings: list[_Filing], now: float) -> str | None:
        account = facts.load(tx)
        if self._dry_run:
            return None
        if account.paused:
            return "filing is paused"
        if not (account.brake or self._account.suggest_only):
            account.brake = _flood(tx, filings, account.released_at, now) or ""
            if account.brake:
                _pull_brake(tx, account.brake)
        return f"filing has stopped: {account.brake}" if account.brake else None

    def check_corrections(self) -> None:
        with self._db.read() as tx:
            account = facts.load(tx)
            corrected = journal.corrected_among_latest(tx, brake.RECENT_FILINGS, account.released_at)
        if not account.brake and (why := brake.too_many_corrections(corrected)):
            with self._db.write() as tx:
                _pull_brake(tx, why)

    def _carry_out(self, filings: list[_Filing], mover: Mover) -> None:
        refused: dict[int, str] = {}
        for filing in filings:
            heartbeat(self._progress)
            with self._db.read() as tx:
                if facts.load(tx).paused and not self._dry_run:
                    return  # the rest is still due, and the next poll parks it
            if filing.target.id not in refused:
                try:
                    self._file(filing, mover)
                    continue
                except FolderChanged:
                    raise
                except Refused as error:
                    self._note_refusal(filing.target, str(error))
                    refused[filing.target.id] = f"the server refused the move: {error}"
            self._hold(filing.item, refused[filing.target.id], PARKED)
        if filings and not refused:
            self._refusals.clear()
            self._retry_delay = 0

    def _file(self, filing: _Filing, mover: Mover) -> None:
        item, target = filing.item, filing.target
        label = target.label or target.path
        confidence, reasons = None, [decisions.BY_RULE]
        if filing.kind is Kind.LEARNED:
            with self._model.current() as sorter:
                confidence, reasons = item.confidence, sorter.reasons(filing.message, time.time(), label)
        (copy,) = ledger.placed_copies(item, mover.catalog.known)
        move = mover.plan(item, copy, target, filing.kind, confidence=confidence, reasons=reasons)
        facts_logged = {"folder": target.path, "confidence": confidence and round(confidence, 3)}
        if self._dry_run:
            self._note_instead(move, State.DRY_RUN)
            self._hold(item, "this is a dry run", PARKED)
            log.info("would file", **facts_logged)
        elif self._account.suggest_only:
            source = mover.catalog.listed[move.source_id]
            if not mover.session.add_keyword(source, move.source_uid, tags.keyword_for(label)):
                self._warn_once("this server keeps no keywords, so suggestions cannot be shown as tags")
            self._note_instead(move, State.TAGGED)
            self._hold(item, "only suggestions are made", None)
            log.info("suggested", **facts_logged)
        elif mover.carry_out(move):
            log.info("filed", **facts_logged, move=move.id)
        else:
            self._hold(item, "you got to it first", None)

    def _note_instead(self, move: Move, state: State) -> None:
        move.state = state
        with self._db.write() as tx:
            journal.discard_dry_runs(tx, move.message_id)
            journal.save(tx, move)

    def _hold(self, item: Tracked, why: str, file_at: float | None) -> None:
        with self._db.write() as tx:
            (item,) = messages.by_id(tx, [item.id])
            if item.waiting:
                item.held, item.file_at, item.waiting = why, file_at, file_at is not None
                messages.save(tx, [item])

    def _note_refusal(self, target: KnownFolder, reason: str) -> None:
        self._warn_once(
            "the server refused a move: the mail stays, and is tried again", folder=target.path, reason=reason
        )
        self._retry_delay = min(LONGEST_RETRY, 2 * self._retry_delay or 1)
        self._retry_at = time.monotonic() + self._retry_delay - 1

    def _warn_once(self, text: str, **details: str) -> None:
        if (key := text + details.get("folder", "")) not in self._refusals:
            self._refusals.add(key)
            log.warning(text, **details)


def _flood(tx: Transaction, filings: list[_Filing], released_at: float, now: float) -> str | None:
    by_target = defaultdict(list)
    for filing in filings:
        by_target[filing.target.id].append(filing)
    for target_id, group in by_target.items():
        coming = [filing.item.arrived for filing in group if filing.item.arrived > released_at]
        if not coming:
            continue
        filed = journal.arrivals_filed_to(
            tx, target_id, max(released_at, min(*coming, now) - brake.FLOOD_WINDOW)
        )
        start = brake.flood_start(
            coming + [at for at in filed if at > max(released_at, min(coming) - brake.FLOOD_WINDOW)]
        )
        target = group[0].target
        if start is not None:
            share = journal.usual_share(tx, target.label or target.path, start)
            if why := brake.unusual_flood(target.path, share):
                return why
    return None


def _pull_brake(tx: Transaction, why: str) -> None:
    facts.update(tx, brake=why)
    facts.add_event(tx, facts.Event(time.time(), "brake", why))
    log.warning("filing has stopped until you run `mailsorter resume`", reason=why)
