"""The tables of one account's database. A change here needs a migration."""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    func,
    text,
)

metadata = MetaData()


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


facts = Table("facts", metadata, Column("name", Text, primary_key=True), _required("value", JSON))

folders = Table(
    "folders",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("name", Text),
    _required("path", Text),
    _required("role", Text),
    _required("subscribed", Boolean),
    _required("gone", Boolean),
    _required("uidvalidity", Integer),
    _required("oldest_uid", Integer),
    _required("next_uid", Integer),
    _required("messages", Integer),
    _required("unseen", Integer),
    Column("modseq", Text),  # 63 bits in RFC 7162, but 64 in the RFC before it
    _required("unscanned", Integer),
)

messages = Table(
    "messages",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("identity", Text, nullable=False, unique=True),
    _required("arrived", Float),
    _required("dated", Float),
    _required("size", Integer),
    _required("sent", Boolean),
    Column("last_put", Text),
    Column("filed_to", Text),
    Column("filed_at", Float),
    Column("read_at", Float),
    _required("junk_keyword", Boolean),
    _required("unfiled", Boolean),
    _required("put_back", Boolean),
    _required("forgotten", Boolean),
    _required("ours", Boolean),
    Column("predicted", Text),
    Column("predicted_at", Float),
    _required("score", Float),
    _required("confidence", Float),
    _required("held", Text),
    Column("verdict", Text),
    _required("in_bulk", Boolean),
    Column("move_id", Integer),
    _required("waiting", Boolean),
    Column("file_at", Float),
    Column("review_at", Float),
    Column("gone_at", Float),
    _required("erased", Boolean),
    Index("messages_to_file", "file_at", sqlite_where=text("file_at IS NOT NULL")),
    Index("messages_to_review", "review_at", sqlite_where=text("review_at IS NOT NULL")),
    Index("messages_by_date", "dated"),
    Index(
        "messages_considered",
        "arrived",
        "move_id",
        "predicted_at",
        sqlite_where=text("predicted_at IS NOT NULL OR move_id IS NOT NULL"),
    ),
    Index("messages_waiting", "waiting", sqlite_where=text("waiting = 1")),
)

contents = Table(
    "contents",
    metadata,
    Column("message_id", ForeignKey("messages.id"), primary_key=True),
    _required("sender", Text),
    _required("sender_name", Text),
    _required("list_id", Text),
    _required("subject", Text),
    _required("details", JSON),
    _required("text", Text),
    _required("extra_words", Text),  # for the index `search`, which only its migration describes
    Index("contents_by_sender", "sender"),
)

copies = Table(
    "copies",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("message_id", ForeignKey("messages.id")),
    _required("folder_id", ForeignKey("folders.id")),
    Column("uid", Integer),
    _required("flags", Text),
    Index("copies_by_uid", "folder_id", "uid", unique=True),
    Index("copies_by_message", "message_id"),
)

LIVE = func.instr(copies.c.flags, "\\deleted") == 0
"""The copies that count."""

labels = Table(
    "labels",
    metadata,
    Column("message_id", ForeignKey("messages.id"), primary_key=True),
    Column("label", Text, primary_key=True),
    _required("lesson", Text),
    _required("taught", Float),
    Index("labels_by_label", "label", "taught", "lesson"),
    sqlite_with_rowid=False,
)

moves = Table(
    "moves",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("message_id", ForeignKey("messages.id")),
    _required("at", Float),
    _required("kind", Text),
    _required("state", Text),
    _required("by_copy", Boolean),
    _required("source_id", ForeignKey("folders.id")),
    _required("source_validity", Integer),
    _required("source_uid", Integer),
    _required("target_id", ForeignKey("folders.id")),
    _required("target_validity", Integer),
    _required("target_uid", Integer),
    Column("confidence", Float),
    _required("reasons", JSON),
    Column("batch", Integer),
    Column("fate", Text),
    Column("corrected_to", Text),
    Index("moves_by_state", "state", "at"),
    Index("moves_by_target", "state", "target_id", "kind", "fate"),
    Index("moves_by_time", "at"),
    Index("moves_by_message", "message_id"),
    sqlite_autoincrement=True,
)

model_log = Table(
    "model_log",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("at", Float),
    _required("step", Text),
    Column("message_id", ForeignKey("messages.id")),
    _required("arguments", JSON),
    sqlite_autoincrement=True,
)

snapshots = Table(
    "snapshots",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("log_position", Integer),
    Column("data", LargeBinary),
    sqlite_autoincrement=True,
)

events = Table(
    "events",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("at", Float),
    _required("kind", Text),
    _required("text", Text),
    Column("log_position", Integer, unique=True),
)
