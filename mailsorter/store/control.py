"""What the commands that steer an account look up and wipe."""

from collections.abc import Iterator

from sqlalchemy import delete, func, or_, select

from mailsorter.store import tables
from mailsorter.store.database import Transaction
from mailsorter.store.tables import contents, copies, labels, messages, moves

_NEWEST_FIRST = (messages.c.arrived.desc(), messages.c.id.desc())


def lying_in(tx: Transaction, folder_ids: list[int]) -> dict[int, float]:
    """The messages in these folders with their dates, the newest first."""
    held = select(copies.c.message_id).where(copies.c.folder_id.in_(folder_ids))
    query = select(messages.c.id, messages.c.dated).where(messages.c.id.in_(held))
    return dict(tx.execute(query.order_by(*_NEWEST_FIRST)).all())


def of_class(tx: Transaction, label: str) -> list[int]:
    """The messages that are an example of this label, or were filed under it."""
    examples = select(labels.c.message_id).where(labels.c.label == label)
    return list(
        tx.scalars(select(messages.c.id).where(messages.c.id.in_(examples) | (messages.c.filed_to == label)))
    )


def from_sender(tx: Transaction, sender: str) -> list[int]:
    """`sender` is an address, or a domain with its @."""
    column = contents.c.sender
    condition = column.endswith(sender, autoescape=True) if sender.startswith("@") else column == sender
    return list(tx.scalars(select(contents.c.message_id).where(condition)))


def with_message_id(tx: Transaction, message_id: str) -> list[int]:
    query = select(contents.c.message_id).where(contents.c.details["message_id"].as_string() == message_id)
    return list(tx.scalars(query))


def headlines(tx: Transaction) -> Iterator[tuple[int, str]]:
    """Each received message's sender and subject, the newest first."""
    line = contents.c.sender_name + " <" + contents.c.sender + "> " + contents.c.subject
    query = select(messages.c.id, line).join(contents).where(~messages.c.sent, ~messages.c.erased)
    return ((id_, text) for id_, text in tx.execute(query.order_by(*_NEWEST_FIRST)))


def has_batch(tx: Transaction, batch: int) -> bool:
    return tx.scalar(select(moves.c.id).where(moves.c.batch == batch).limit(1)) is not None


def next_batch(tx: Transaction) -> int:
    return (tx.scalar(select(func.max(moves.c.batch))) or 0) + 1


def last_digest_seen(tx: Transaction) -> float | None:
    """When the latest digest was written that is known to have reached the server."""
    on_server = select(copies.c.id).where(copies.c.message_id == messages.c.id).exists()
    seen = or_(on_server, messages.c.gone_at.is_not(None))
    found: float | None = tx.scalar(select(func.max(messages.c.arrived)).where(messages.c.ours, seen))
    return found


def wipe(tx: Transaction) -> None:
    for table in reversed(tables.metadata.sorted_tables):
        tx.execute(delete(table))
    tx.exec_driver_sql("INSERT INTO search(search) VALUES ('delete-all')")
