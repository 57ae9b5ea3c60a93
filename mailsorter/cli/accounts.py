"""Opens accounts for the commands that work beside the daemon, and asks before they change anything."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from mailsorter.cli import output
from mailsorter.errors import UserError
from mailsorter.sorting.timing import seconds_in

if TYPE_CHECKING:
    from mailsorter.config.schema import Config
    from mailsorter.service.account import Account
    from mailsorter.store.database import Database

LARGEST_NUMBER = 2**62
"""SQLite takes no larger."""


def moment(text: str) -> float:
    """A span back from now, or a local date and time."""
    try:
        return time.time() - seconds_in(text)
    except ValueError:
        try:
            return datetime.fromisoformat(text.strip()).timestamp()
        except (ValueError, OverflowError):
            raise typer.BadParameter(
                "use a span such as 30m, 2h or 3d, or a date such as 2026-05-31"
            ) from None


def typed_text(text: str) -> str:
    if not text.strip() or text.encode(errors="replace").decode() != text:
        raise typer.BadParameter("it is empty, or not in this terminal's encoding")
    return text.strip()


def _when(text: str) -> object:
    return typer.Option(
        parser=moment, metavar="WHEN", help=f"{text} 2h, 3d, 2026-05-31 or '2026-05-31 14:00'."
    )


SinceOption = Annotated[float | None, _when("Only moves since then:")]
UntilOption = Annotated[float | None, _when("Only moves before then:")]
FolderOption = Annotated[
    str | None, typer.Option(parser=typed_text, metavar="NAME", help="Only mail for this folder.")
]
SenderOption = Annotated[
    str | None, typer.Option(parser=typed_text, metavar="TEXT", help="Only senders whose address has this.")
]
BatchOption = Annotated[
    int | None,
    typer.Option(min=1, max=LARGEST_NUMBER, metavar="NUMBER", help="Only the moves of this sweep."),
]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Show what would be done, and stop.")]


def chosen(config: Config, account: str | None) -> dict[str, Database]:
    """The database of each chosen account. It may not exist yet."""
    from mailsorter.config.load import choose_accounts
    from mailsorter.store.database import Database, database_path

    paths = {name: database_path(config.state_dir, name) for name in choose_accounts(config, account)}
    for path in paths.values():
        # From Python 3.14, `exists` takes a folder that we may not read for an empty one.
        with suppress(FileNotFoundError):
            path.stat()
    return {name: Database(path) for name, path in paths.items()}


def databases(config: Config, account: str | None) -> dict[str, Database]:
    """Of the chosen accounts, those that have one."""
    return {name: db for name, db in chosen(config, account).items() if db.path.exists()}


def started(config: Config, account: str | None) -> dict[str, Database]:
    """Like `databases`, for a command that has nothing to do without one."""
    if found := databases(config, account):
        return found
    raise UserError("Nothing has been learned yet. Run `mailsorter run --once` first.")


@contextmanager
def opened(config: Config, name: str) -> Iterator[Account]:
    from mailsorter.service import logs
    from mailsorter.service.account import Account

    logs.configure("console", "debug" if config.log_level == "debug" else "warning")
    with output.progress_bars() as show, closing(Account(name, config, progress=show)) as account:
        yield account


def confirm(question: str, yes: bool) -> None:
    """Returns only if the user agrees."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise UserError("Nothing was changed, since there is no terminal to ask on. Add --yes to go ahead.")
    if not typer.confirm(output.clean(question), err=True):
        raise UserError("Nothing was changed.")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
