"""Single values about an account, and the notable events in its life."""

from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy import select
from sqlalchemy.dialects.sqlite import insert

from mailsorter.store import tables
from mailsorter.store.database import Transaction


@dataclass(slots=True)
class Facts:
    first_start: float | None = None
    previewed: bool = False
    """`init` has read the folders, and the daemon has yet to catch up with what came since."""
    sampled: bool = False
    """The newest mail of every folder has been fetched."""
    old_mail_batches: int = 0
    """Old mail must be learned in order of time, so it reaches the model only by a rebuild."""
    old_mail_learned: int = 0
    model_summary: dict[str, Any] = field(default_factory=dict)
    paused: bool = False
    brake: str = ""
    """Why the brake stopped filing."""
    released_at: float = 0
    filing_settings: str = ""
    """A digest of the settings under which the waiting mail was last considered."""
    problem: str = ""
    """Why the last poll failed."""
    last_digest: float = 0
    mailbox: str = ""
    """Whose database this is."""
    unscrubbed: bool = False
    """The search index's pages may still hold words of erased mail."""
    scrubbed_at: float = 0
    rename_suspected: float = 0
    """Since when a folder has been missing beside a new one that has no status."""


@dataclass(frozen=True, slots=True)
class Event:
    at: float
    kind: str
    text: str


_ALL_FACTS = select(tables.facts)


def load(tx: Transaction) -> Facts:
    return Facts(**{row.name: row.value for row in tx.execute(_ALL_FACTS)})


def update(tx: Transaction, **values: Any) -> None:
    """Writes only what differs, so that a quiet poll leaves the disk alone."""
    if changed := differing(tx, values):
        rows = [{"name": name, "value": value} for name, value in changed.items()]
        tx.execute(insert(tables.facts).prefix_with("OR REPLACE"), rows)


def differing(tx: Transaction, values: dict[str, Any]) -> dict[str, Any]:
    current = load(tx)
    return {name: value for name, value in values.items() if getattr(current, name) != value}


def add_event(tx: Transaction, event: Event, log_position: int | None = None) -> bool:
    """False if replaying the model's log has only come upon the same event again."""
    row = {**asdict(event), "log_position": log_position}
    return tx.execute(insert(tables.events).on_conflict_do_nothing(), row).rowcount > 0


def latest_events(tx: Transaction, limit: int) -> list[Event]:
    table = tables.events
    query = select(table.c.at, table.c.kind, table.c.text).order_by(table.c.id.desc()).limit(limit)
    return [Event(*row) for row in tx.execute(query)]
