"""Queries for people: what is known, and what was done."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, func, select

from mailsorter.learning.example import Lesson
from mailsorter.store.database import Transaction
from mailsorter.store.journal import FILINGS, Fate, State
from mailsorter.store.tables import contents, folders, labels, messages, moves


@dataclass(frozen=True, slots=True)
class HistoryEntry:
    id: int
    at: float
    kind: str
    state: str
    source: str
    folder: str
    message_id: int
    sender: str
    subject: str
    unread: bool
    confidence: float | None
    reasons: list[str]
    batch: int | None
    fate: str | None
    corrected_to: str | None

    @property
    def stands(self) -> bool:
        """The move was made, and has been neither corrected nor undone."""
        return self.state == State.DONE and self.fate in (None, Fate.CONFIRMED)


@dataclass(frozen=True, slots=True)
class HistoryFilter:
    since: float | None = None
    until: float | None = None
    folder_id: int | None = None
    sender: str | None = None
    fate: Fate | None = None
    batch: int | None = None
    message_id: int | None = None
    before_id: int | None = None


@dataclass(frozen=True, slots=True)
class Filings:
    filed: int = 0
    confirmed: int = 0
    corrected: int = 0


def history(tx: Transaction, wanted: HistoryFilter, limit: int | None) -> list[HistoryEntry]:
    """The newest first."""
    source, target = folders.alias(), folders.alias()
    query = (
        select(
            *moves.c["id", "at", "kind", "state"],
            source.c.path,
            target.c.path,
            moves.c.message_id,
            *contents.c["sender", "subject"],
            messages.c.read_at.is_(None),
            *moves.c["confidence", "reasons", "batch", "fate", "corrected_to"],
        )
        .join_from(moves, source, moves.c.source_id == source.c.id)
        .join(target, moves.c.target_id == target.c.id)
        .join(messages, moves.c.message_id == messages.c.id)
        .join(contents, contents.c.message_id == moves.c.message_id)
        .where(*conditions(wanted))
        .order_by(moves.c.id.desc())
        .limit(limit)
    )
    return [HistoryEntry(*list(row)) for row in tx.execute(query)]


def conditions(wanted: HistoryFilter) -> list[ColumnElement[bool]]:
    equal = {
        "target_id": wanted.folder_id,
        "fate": wanted.fate,
        "batch": wanted.batch,
        "message_id": wanted.message_id,
    }
    found = [moves.c[name] == value for name, value in equal.items() if value is not None]
    if wanted.since is not None:
        found.append(moves.c.at >= wanted.since)
    if wanted.until is not None:
        found.append(moves.c.at < wanted.until)
    if wanted.before_id is not None:
        found.append(moves.c.id < wanted.before_id)
    if wanted.sender:
        found.append(contents.c.sender.contains(wanted.sender.strip().lower(), autoescape=True))
    return found


def examples_by_label(tx: Transaction, only: str | None = None) -> dict[str, int]:
    query = (
        select(labels.c.label, func.count())
        .where(labels.c.lesson != Lesson.NOT_JUNK)
        .group_by(labels.c.label)
    )
    if only is not None:
        query = query.where(labels.c.label == only)
    return dict(tx.execute(query).all())


def filings_by_folder(tx: Transaction, since: float = 0, only: int | None = None) -> dict[int, Filings]:
    counts = (
        func.count(),
        *(func.count().filter(moves.c.fate == fate) for fate in (Fate.CONFIRMED, Fate.CORRECTED)),
    )
    query = (
        select(moves.c.target_id, *counts)
        .where(moves.c.state == State.DONE, moves.c.kind.in_(FILINGS))
        .group_by(moves.c.target_id)
    )
    if since:
        query = query.where(moves.c.at >= since)
    if only is not None:
        query = query.where(moves.c.target_id == only)
    return {id_: Filings(*rest) for id_, *rest in tx.execute(query)}


def count_waiting(tx: Transaction) -> int:
    return tx.scalar(select(func.count()).where(messages.c.waiting)) or 0
