"""The model: a snapshot, a log of the steps since, and the examples that it can be rebuilt from."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

from sqlalchemy import delete, func, insert, select

from mailsorter.learning.example import MOST_LEFT, Lesson
from mailsorter.sorting.folders import Role
from mailsorter.store.database import Transaction
from mailsorter.store.tables import LIVE, contents, copies, folders, labels, messages, model_log, snapshots


@dataclass(frozen=True, slots=True)
class Step:
    """One call on the sorter."""

    at: float
    step: Literal["learn", "unlearn", "record", "note_sent", "rename", "drop"]
    message_id: int | None
    arguments: dict[str, Any]


class StoredExample(NamedTuple):
    message_id: int
    identity: str
    label: str
    lesson: Lesson
    arrived: float
    taught: float
    deleted_unfiled: bool


def append(tx: Transaction, steps: Sequence[Step]) -> None:
    if steps:
        tx.execute(insert(model_log), [asdict(step) for step in steps])


def steps_after(tx: Transaction, position: int, limit: int) -> dict[int, Step]:
    query = select(model_log).where(model_log.c.id > position).order_by(model_log.c.id).limit(limit)
    return {id_: Step(*rest) for id_, *rest in tx.execute(query)}


def end_of_log(tx: Transaction) -> int:
    return max(
        tx.scalar(select(func.max(column))) or 0 for column in (model_log.c.id, snapshots.c.log_position)
    )


def snapshot_id(tx: Transaction) -> int | None:
    found: int | None = tx.scalar(select(snapshots.c.id))
    return found


def snapshot(tx: Transaction) -> tuple[int, bytes | None]:
    """The log position that it includes, and its data."""
    row = tx.execute(select(snapshots)).first()
    return (row.log_position, row.data) if row else (0, None)


def save_snapshot(tx: Transaction, position: int, data: bytes | None) -> int:
    tx.execute(delete(snapshots))
    tx.execute(delete(model_log).where(model_log.c.id <= position))
    return tx.execute(insert(snapshots), {"log_position": position, "data": data}).lastrowid


def discard(tx: Transaction) -> None:
    """Whichever process next needs the model builds it from the examples."""
    save_snapshot(tx, end_of_log(tx), None)


def newest_examples(
    tx: Transaction, most: int, least_each: int, most_left: int = MOST_LEFT
) -> list[StoredExample]:
    """The `most` newest examples, and the `least_each` newest of each label however old they are."""
    newest_first = (labels.c.taught.desc(), labels.c.message_id)
    is_left = labels.c.lesson == Lesson.LEFT
    newest_left = select(labels.c.message_id).where(is_left).order_by(*newest_first).limit(most_left)
    ranked = (
        select(
            labels,
            func.row_number().over(order_by=newest_first).label("overall"),
            func.row_number().over(partition_by=labels.c.label, order_by=newest_first).label("in_label"),
        )
        .where(~is_left | labels.c.message_id.in_(newest_left.correlate(None)))
        .subquery()
    )
    kept = (
        select(copies)
        .join(folders)
        .where(copies.c.message_id == messages.c.id, folders.c.role != Role.TRASH, LIVE)
    )
    query = (
        select(
            messages.c.id,
            messages.c.identity,
            ranked.c.label,
            ranked.c.lesson,
            messages.c.dated,
            ranked.c.taught,
            (ranked.c.lesson == Lesson.LEFT) & ~kept.exists(),
        )
        .join_from(ranked, messages, ranked.c.message_id == messages.c.id)
        .where((ranked.c.overall <= most) | (ranked.c.in_label <= least_each))
    )
    return [
        StoredExample(id_, identity, label, Lesson(lesson), *rest)
        for id_, identity, label, lesson, *rest in tx.execute(query)
    ]


def senders_by_label(tx: Transaction) -> list[tuple[str, str, str]]:
    """Each label, sender and list that the user's filing has brought together."""
    query = (
        select(labels.c.label, contents.c.sender, contents.c.list_id)
        .join_from(labels, contents, labels.c.message_id == contents.c.message_id)
        .where(labels.c.lesson.not_in([Lesson.LEFT, Lesson.NOT_JUNK]))
    )
    return [(label, sender, list_id) for label, sender, list_id in tx.execute(query.distinct())]


def newest_sent(tx: Transaction, most: int) -> dict[int, float]:
    """When each of the user's own latest messages was sent."""
    query = select(messages.c.id, messages.c.dated).where(messages.c.sent).order_by(messages.c.dated.desc())
    return {row.id: row.dated for row in tx.execute(query.limit(most))}
