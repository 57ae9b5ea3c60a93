"""The journal of our own moves."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum

from sqlalchemy import ColumnElement, delete, func, insert, select, update

from mailsorter.store.database import Transaction
from mailsorter.store.tables import labels, messages, moves


class Kind(StrEnum):
    LEARNED = "learned"  # new mail, filed on the sorter's advice
    RULE = "rule"  # new mail, filed by a rule in the config
    SWEEP = "sweep"
    UNDO = "undo"
    USER = "user"  # made at the user's click, and so a lesson


UNASKED = (Kind.LEARNED, Kind.RULE)
FILINGS = (*UNASKED, Kind.SWEEP)


class State(StrEnum):
    INTENDED = "intended"  # the MOVE or COPY may have been sent
    COPIED = "copied"  # both copies were seen; the original may have been flagged \Deleted
    FLAGGED = "flagged"  # the original is flagged; it may have been expunged
    SURPLUS = "surplus"  # the user took the original while we copied it
    DONE = "done"
    DRY_RUN = "dry run"
    TAGGED = "tagged"


UNFINISHED = (State.INTENDED, State.COPIED, State.FLAGGED, State.SURPLUS)


class Fate(StrEnum):
    CONFIRMED = "confirmed"
    CORRECTED = "corrected"
    UNDONE = "undone"


@dataclass(slots=True)
class Move:
    id: int
    message_id: int
    at: float
    kind: Kind
    state: State
    by_copy: bool
    source_id: int
    source_validity: int
    source_uid: int
    target_id: int
    target_validity: int
    target_uid: int
    """The new copy's UID; until that is known, the lowest that it can be."""
    confidence: float | None = None
    reasons: list[str] = field(default_factory=list)
    batch: int | None = None
    fate: Fate | None = None
    corrected_to: str | None = None


def save(tx: Transaction, move: Move) -> None:
    """Gives a move whose id is 0 its own."""
    row = asdict(move)
    del row["id"]
    if move.id:
        tx.execute(update(moves).where(moves.c.id == move.id), row)
    else:
        move.id = tx.execute(insert(moves), row).lastrowid


def discard(tx: Transaction, move_id: int) -> None:
    """For a move that did not happen."""
    tx.execute(delete(moves).where(moves.c.id == move_id))


def discard_dry_runs(tx: Transaction, message_id: int) -> None:
    tx.execute(delete(moves).where(moves.c.message_id == message_id, moves.c.state == State.DRY_RUN))


def matching(tx: Transaction, *conditions: ColumnElement[bool]) -> list[Move]:
    found = [Move(*row) for row in tx.execute(select(moves).where(*conditions).order_by(moves.c.id))]
    for move in found:
        move.kind, move.state, move.fate = Kind(move.kind), State(move.state), move.fate and Fate(move.fate)
    return found


def by_ids(tx: Transaction, move_ids: list[int]) -> dict[int, Move]:
    return {move.id: move for move in matching(tx, moves.c.id.in_(move_ids))}


def by_id(tx: Transaction, move_id: int) -> Move | None:
    return next(iter(matching(tx, moves.c.id == move_id)), None)


def in_state(tx: Transaction, *states: State) -> list[Move]:
    return matching(tx, moves.c.state.in_(states))


def set_fate(tx: Transaction, move_id: int, fate: Fate, corrected_to: str | None = None) -> None:
    tx.execute(update(moves).where(moves.c.id == move_id).values(fate=fate, corrected_to=corrected_to))


def corrected_among_latest(tx: Transaction, count: int, since: float) -> int:
    latest = (
        select(moves.c.fate)
        .where(moves.c.at > since, moves.c.state == State.DONE)
        .where(moves.c.kind.in_(UNASKED))
        .order_by(moves.c.at.desc(), moves.c.id.desc())
        .limit(count)
    )
    return list(tx.scalars(latest)).count(Fate.CORRECTED)


def arrivals_filed_to(tx: Transaction, folder_id: int, since: float) -> list[float]:
    """When the new mail arrived that went to a folder since some time."""
    query = select(messages.c.arrived).join_from(moves, messages, moves.c.message_id == messages.c.id)
    ours = moves.c.kind.in_(UNASKED)
    return list(tx.scalars(query.where(moves.c.at > since, moves.c.target_id == folder_id, ours)))


def usual_share(tx: Transaction, label: str, before: float, sample: int = 2000) -> float:
    """The share of the mail from before some time that is in this class. Mail that waits is left out."""
    labelled = select(labels).where(labels.c.message_id == messages.c.id, labels.c.label == label).exists()
    unconfirmed = messages.c.filed_to.is_not(None) & (messages.c.arrived >= before)
    recent = (
        select((labelled | messages.c.filed_to.is_not_distinct_from(label)).label("there"))
        .where(~messages.c.sent, ~messages.c.waiting, ~unconfirmed)
        .order_by(messages.c.dated.desc())
        .limit(sample)
        .subquery()
    )
    return tx.scalar(select(func.avg(recent.c.there))) or 0.0
