"""The `mailsorter` command. Each command imports what is heavy itself, so that the others start quickly."""

import atexit
import gc
import os
import sys
from collections.abc import Collection
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from mailsorter.cli import output
from mailsorter.errors import UserError

_PANELS = {
    "Set up": ["init", "login", "service", "doctor", "demo"],
    "Sort": ["run", "status", "history"],
    "Steer": ["web", "add-on", "explain", "undo", "sweep", "pause", "resume", "rules"],
    "Look after": ["forget", "retrain", "reset", "backup", "restore"],
    "Study": ["evaluate", "export"],
}
_MODULES = {"add-on": "web", "resume": "pause", "retrain": "forget", "reset": "forget", "restore": "backup"}
"""The other commands each have a module of their own name."""
COMMANDS = {name: panel for panel, names in _PANELS.items() for name in names}


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _plain_flags(super().get_params(ctx))


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _plain_flags(super().get_params(ctx))


def _plain_flags(parameters: list[Any]) -> list[Any]:
    """typer's help would say `--json <bool>`, as though a flag took a value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


def make_app(names: Collection[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        cls=_Group,
        callback=_options,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
    )
    for name in names:
        command = getattr(import_module(f"mailsorter.cli.{_MODULES.get(name, name)}"), name.replace("-", "_"))
        if isinstance(command, typer.Typer):
            for subcommand in command.registered_commands:
                subcommand.cls = _Command
            app.add_typer(command, name=name, cls=_Group, rich_help_panel=COMMANDS[name])
        else:
            app.command(cls=_Command, rich_help_panel=COMMANDS[name])(command)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        output.say(f"mailsorter {version('mailsorter')}")
        raise typer.Exit


def _options(
    ctx: typer.Context,
    config: Annotated[
        Path | None,
        typer.Option(
            "--config",
            "-c",
            metavar="FILE",
            envvar="MAILSORTER_CONFIG",
            help="The config file. By default ~/.config/mailsorter/config.toml.",
            show_default=False,
        ),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Files new IMAP mail into your own folders, and learns from each move that you make.

    Begin with `mailsorter init`. The exit code is 0 for success, 1 for a failure and 2 for wrong usage.
    """
    ctx.obj = config
    if ctx.invoked_subcommand in ("run", "demo"):
        gc.set_threshold(700)  # Python's own, which `start` raised: these run for long
    atexit.register(gc.freeze)  # spares a last search for garbage


def main() -> None:
    sys.stdin = sys.stdin or Path(os.devnull).open()  # noqa: SIM115 (None where it was closed)
    # Loading only what the command line names saves a tenth of the start-up.
    named = [name for name in COMMANDS if name in sys.argv and "--help" not in sys.argv]
    try:
        make_app(named or COMMANDS)(prog_name="mailsorter")
    except UserError as error:
        output.complain(f"mailsorter: {error}")
        sys.exit(1)
    except OSError as error:
        if error.filename is None:
            raise
        output.complain(f"mailsorter: Cannot use {error.filename}: {error.strerror}.")
        sys.exit(1)
