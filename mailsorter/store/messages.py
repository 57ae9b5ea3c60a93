"""Each message's state, copies and labels, loaded and saved as a whole."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, delete, func, or_, select, update
from sqlalchemy.dialects.sqlite import insert

from mailsorter.batches import batched
from mailsorter.learning.example import Lesson
from mailsorter.sorting.events import Standing
from mailsorter.store.database import Transaction
from mailsorter.store.tables import copies, labels, messages

T = TypeVar("T")

PARKED = math.inf
"""The `file_at` of a message that was due while filing was not possible."""


@dataclass(slots=True)
class Copy:
    folder_id: int
    uid: int | None
    """None from a change of UIDVALIDITY until it is found again."""
    flags: frozenset[str]


@dataclass(slots=True)
class Tracked:
    id: int
    identity: str
    arrived: float
    """Its INTERNALDATE when first seen."""
    dated: float
    """Its place in time for learning: `arrived`, unless it was imported long after it was written."""
    size: int
    sent: bool = False
    predicted: str | None = None
    predicted_at: float | None = None
    score: float = 0
    confidence: float = 0
    held: str = ""
    """Why it was left in the inbox."""
    verdict: str | None = None
    """Where it belonged, as entered in the record."""
    in_bulk: bool = False
    move_id: int | None = None
    """Our filing of it."""
    waiting: bool = False
    """New mail that has been neither filed nor left for good."""
    file_at: float | None = None
    review_at: float | None = None
    """When its meaning may change through time alone."""
    gone_at: float | None = None
    erased: bool = False
    standing: Standing = field(default_factory=Standing)
    copies: list[Copy] = field(default_factory=list)
    taught: dict[str, float] = field(default_factory=dict)
    """When each label was given."""


_OWN = [item.name for item in fields(Tracked) if item.name in messages.c]
_STANDING = [item.name for item in fields(Standing) if item.name in messages.c]
_SELECT = select(*(messages.c[name] for name in _OWN + _STANDING))
_UPSERT = insert(messages).on_conflict_do_update(
    index_elements=["id"], set_={name: insert(messages).excluded[name] for name in _OWN[2:] + _STANDING}
)


def chunks(items: Iterable[T]) -> Iterator[list[T]]:
    """As many as one statement should name."""
    return batched(items, 500)


def next_id(tx: Transaction) -> int:
    return (tx.scalar(select(func.max(messages.c.id))) or 0) + 1


def by_id(tx: Transaction, ids: Iterable[int]) -> list[Tracked]:
    return [item for chunk in chunks(ids) for item in matching(tx, messages.c.id.in_(chunk))]


def by_identity(tx: Transaction, identities: Iterable[str]) -> list[Tracked]:
    return [item for chunk in chunks(identities) for item in matching(tx, messages.c.identity.in_(chunk))]


def by_uid(tx: Transaction, folder_id: int, uids: Iterable[int]) -> list[Tracked]:
    held = select(copies.c.message_id).where(copies.c.folder_id == folder_id)
    return by_id(
        tx, {id_ for chunk in chunks(uids) for id_ in tx.scalars(held.where(copies.c.uid.in_(chunk)))}
    )


def without_uid(tx: Transaction, folder_id: int) -> list[Tracked]:
    lost = select(copies.c.message_id).where(copies.c.folder_id == folder_id, copies.c.uid.is_(None))
    return matching(tx, messages.c.id.in_(lost))


def due_for_review(tx: Transaction, now: float, limit: int) -> list[Tracked]:
    query = select(messages.c.id).where(messages.c.review_at <= now).order_by(messages.c.review_at)
    return by_id(tx, tx.scalars(query.limit(limit)))


def due_for_filing(tx: Transaction, now: float, limit: int) -> list[Tracked]:
    query = select(messages.c.id).where(messages.c.file_at <= now).order_by(messages.c.file_at)
    return by_id(tx, tx.scalars(query.limit(limit)))


def unsettled_uids(tx: Transaction, folder_id: int) -> list[int]:
    """Those of a folder's messages whose flags decide something: waiting, unopened or copied."""
    unopened = messages.c.filed_to.is_not(None) & messages.c.read_at.is_(None)
    other = copies.alias()
    elsewhere = select(other.c.id).where(
        other.c.message_id == copies.c.message_id, other.c.folder_id != folder_id
    )
    query = (
        select(copies.c.uid)
        .join(messages)
        .where(copies.c.folder_id == folder_id, copies.c.uid.is_not(None))
        .where(or_(messages.c.waiting, unopened, elsewhere.exists()))
        .order_by(copies.c.uid.desc())
        .limit(1000)
    )
    return list(tx.scalars(query))


def unpark(tx: Transaction) -> None:
    tx.execute(update(messages).where(messages.c.file_at == PARKED).values(file_at=0))


def reconsider_waiting(tx: Transaction) -> None:
    tx.execute(update(messages).where(messages.c.waiting).values(file_at=0))


def cancel_waiting(tx: Transaction) -> None:
    tx.execute(update(messages).where(messages.c.waiting).values(waiting=False, file_at=None))


def matching(tx: Transaction, condition: ColumnElement[bool]) -> list[Tracked]:
    found: dict[int, Tracked] = {}
    lessons: dict[int, dict[str, Lesson]] = {}
    for row in tx.execute(_SELECT.where(condition)):
        item = found[row.id] = Tracked(*row[: len(_OWN)])
        item.standing = Standing(lessons.setdefault(item.id, {}), *row[len(_OWN) :])
    for chunk in chunks(found):
        for row in tx.execute(select(copies).where(copies.c.message_id.in_(chunk)).order_by(copies.c.id)):
            found[row.message_id].copies.append(Copy(row.folder_id, row.uid, frozenset(row.flags.split())))
        for row in tx.execute(select(labels).where(labels.c.message_id.in_(chunk))):
            lessons[row.message_id][row.label] = Lesson(row.lesson)
            found[row.message_id].taught[row.label] = row.taught
    return list(found.values())


def save(tx: Transaction, items: Collection[Tracked]) -> None:
    if not items:
        return
    tx.execute(_UPSERT, [_row(item) for item in items])
    for chunk in chunks(item.id for item in items):
        tx.execute(delete(copies).where(copies.c.message_id.in_(chunk)))
        tx.execute(delete(labels).where(labels.c.message_id.in_(chunk)))
    if copy_rows := [
        {
            "message_id": item.id,
            "folder_id": copy.folder_id,
            "uid": copy.uid,
            "flags": " ".join(sorted(copy.flags)),
        }
        for item in items
        for copy in item.copies
    ]:
        tx.execute(insert(copies).prefix_with("OR REPLACE"), copy_rows)
    if label_rows := [
        {"message_id": item.id, "label": label, "lesson": lesson, "taught": item.taught[label]}
        for item in items
        for label, lesson in item.standing.labels.items()
    ]:
        tx.execute(insert(labels), label_rows)


def _row(item: Tracked) -> dict[str, Any]:
    return {name: getattr(item, name) for name in _OWN} | {
        name: getattr(item.standing, name) for name in _STANDING
    }
