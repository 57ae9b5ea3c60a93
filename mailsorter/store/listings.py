"""Lists of messages for people to look through. Each costs about the same however large the mailbox is."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Select, func, select

from mailsorter.learning.example import Lesson
from mailsorter.store.database import Transaction
from mailsorter.store.tables import LIVE, contents, copies, folders, labels, messages


@dataclass(frozen=True, slots=True)
class Place:
    id: int
    name: str
    role: str


@dataclass
class Listed:
    id: int
    at: float
    sender: str
    sender_name: str
    subject: str
    unread: bool
    held: str
    """Why it was left in the inbox."""
    erased: bool
    folders: list[Place]


def describe(tx: Transaction, ids: Sequence[int]) -> list[Listed]:
    """In the order of `ids`, less those that are unknown."""
    places = defaultdict(list)
    held_in = select(copies.c.message_id, *folders.c["id", "path", "role"]).join_from(copies, folders)
    for id_, *folder in tx.execute(held_in.where(copies.c.message_id.in_(ids), LIVE).distinct()):
        places[id_].append(Place(*folder))
    query = select(
        *messages.c["id", "dated"],
        *contents.c["sender", "sender_name", "subject"],
        messages.c.read_at.is_(None),
        *messages.c["held", "erased"],
    ).join_from(messages, contents)
    rows: dict[int, tuple[Any, ...]] = {
        row.id: (*row, places[row.id]) for row in tx.execute(query.where(messages.c.id.in_(ids)))
    }
    return [Listed(*rows[id_]) for id_ in ids if id_ in rows]


def newest(tx: Transaction, conditions: Sequence[ColumnElement[bool]], skip: int, limit: int) -> list[int]:
    query = select(messages.c.id).where(*conditions).order_by(messages.c.dated.desc(), messages.c.id.desc())
    return list(tx.scalars(query.offset(skip).limit(limit)))


def in_folder(folder_id: int) -> ColumnElement[bool]:
    return (messages.c.id + 0).in_(select(copies.c.message_id).where(copies.c.folder_id == folder_id, LIVE))


def from_sender(address: str) -> ColumnElement[bool]:
    return (messages.c.id + 0).in_(select(contents.c.message_id).where(contents.c.sender == address))


def unfiled(tx: Transaction, inbox_ids: Sequence[int], skip: int, limit: int) -> list[int]:
    """The inbox's mail that the user has said nothing of. In each watched folder the newest comes first."""
    query = _unfiled(inbox_ids).order_by(copies.c.folder_id.desc(), copies.c.uid.desc())
    return list(dict.fromkeys(tx.scalars(query.offset(skip).limit(limit))))


def count_unfiled(tx: Transaction, inbox_ids: Sequence[int], at_most: int) -> int:
    return tx.scalar(select(func.count()).select_from(_unfiled(inbox_ids).limit(at_most).subquery())) or 0


def _unfiled(inbox_ids: Sequence[int]) -> Select[Any]:
    decided = select(labels.c.label).where(
        labels.c.message_id == messages.c.id, labels.c.lesson.not_in((Lesson.LEFT, Lesson.NOT_JUNK))
    )
    return (
        select(copies.c.message_id)
        .join(messages)
        .where(copies.c.folder_id.in_(inbox_ids), LIVE, ~decided.exists())
        .where(messages.c.unfiled, ~messages.c.ours, messages.c.filed_to.is_(None))
    )
