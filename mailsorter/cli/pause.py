"""`mailsorter pause` and `resume`."""

from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING

import typer

from mailsorter.cli import accounts, output
from mailsorter.cli.options import AccountOption, JsonOption

if TYPE_CHECKING:
    from mailsorter.store.database import Database


def pause(ctx: typer.Context, account: AccountOption = None, as_json: JsonOption = False) -> None:
    """Stop filing until `resume`, also across restarts. Learning goes on.

    Example: `mailsorter pause --account work`
    """
    from mailsorter.service import steering

    changed = {name: steering.pause(db) for name, db in _chosen(ctx, account)}
    _report(changed, as_json, "paused. `mailsorter resume` ends the pause", "already paused")


def resume(ctx: typer.Context, account: AccountOption = None, as_json: JsonOption = False) -> None:
    """End a pause, or release the brake. The mail that waited is then filed.

    Example: `mailsorter resume`
    """
    from mailsorter.service import steering

    changed = {name: db.path.exists() and steering.resume(db) for name, db in _chosen(ctx, account)}
    _report(changed, as_json, "filing goes on at the next poll", "was not stopped")


def _chosen(ctx: typer.Context, account: str | None) -> Iterator[tuple[str, "Database"]]:
    from mailsorter.config.load import load_config

    for name, db in accounts.chosen(load_config(ctx.obj), account).items():
        with closing(db):
            yield name, db


def _report(changed: dict[str, bool], as_json: bool, if_changed: str, otherwise: str) -> None:
    if as_json:
        output.as_json({name: {"changed": was_changed} for name, was_changed in changed.items()})
    else:
        for name, was_changed in changed.items():
            output.say(f"{name}: {if_changed if was_changed else otherwise}.")
