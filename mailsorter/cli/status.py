"""`mailsorter status`: what it knows."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from mailsorter.cli import accounts, output
from mailsorter.cli.options import AccountOption, JsonOption

if TYPE_CHECKING:
    from mailsorter.service.status import AccountStatus


def status(ctx: typer.Context, account: AccountOption = None, as_json: JsonOption = False) -> None:
    """Show each account's state, its folders and their record.

    Example: `mailsorter status --json`
    """
    from mailsorter.config.load import load_config
    from mailsorter.service import locks
    from mailsorter.service.status import account_status

    config = load_config(ctx.obj)
    running = locks.is_running(config.state_dir)
    states = {name: account_status(db) for name, db in accounts.chosen(config, account).items()}
    if as_json:
        output.as_json(
            {"running": running, "accounts": {name: asdict(state) for name, state in states.items()}}
        )
        return
    output.say(
        "The daemon is running." if running else "The daemon is not running. `mailsorter run` starts it."
    )
    for name, state in states.items():
        _show(name, state, running)


def _show(name: str, state: AccountStatus, running: bool) -> None:
    headline = "ready" if state.state == "filing" and not running else state.state
    output.say(f"\n{name}: {headline}" + (f": {output.clean(state.reason)}" if state.reason else ""))
    if not state.folders:
        return
    output.say(
        f"{state.examples:,} examples. Filed {state.filed:,}, of which you confirmed {state.confirmed:,} "
        f"and corrected {state.corrected:,}. {state.waiting:,} waiting."
    )
    if state.old_mail_to_fetch:
        output.say(f"{state.old_mail_to_fetch:,} older messages are still to be read.")
    if state.careful:
        output.say("After drift, it files more carefully until its record recovers.")
    output.say()
    numbers = ["Examples", "Filed", "Confirmed", "Corrected"]
    rows = [(f.name, f.examples, f.filed, f.confirmed, f.corrected, f.note) for f in state.folders]
    output.table(["Folder", *numbers, ""], rows, right=numbers)
    if state.events:
        output.say()
    for event in state.events[:5]:
        output.say(f"{output.when(event.at)}  {event.kind}: {output.clean(event.text)}")
