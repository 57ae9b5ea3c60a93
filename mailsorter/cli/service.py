"""`mailsorter service`: the systemd units."""

from pathlib import Path
from typing import Annotated

import typer

from mailsorter.cli import output


def service(
    ctx: typer.Context,
    install: Annotated[
        bool, typer.Option("--install", help="Install the user unit, and start it now and at each login.")
    ] = False,
    system: Annotated[bool, typer.Option("--system", help="Print the system unit instead.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Only check the config, as the units do before a reload.")
    ] = False,
) -> None:
    """Print or install a systemd unit that runs this installation.

    Example: `mailsorter service --install`
    """
    from mailsorter.config.load import config_path, load_config
    from mailsorter.setup import units

    if install and system:
        raise typer.BadParameter("only the user unit installs itself. docs/home-server.md has the steps")
    if check:
        load_config(ctx.obj)
    elif install:
        load_config(ctx.obj)
        install_service(config_path(ctx.obj))
    else:
        path = None if system and ctx.obj is None else config_path(ctx.obj)
        print(units.unit_text("system" if system else "user", path), end="")


def install_service(config_path: Path) -> None:
    from mailsorter.setup import units

    output.say(
        f"Installed {units.install_user_unit(config_path)}. It is running, and starts when you log in."
    )
    output.say("To keep it running while you are logged out: loginctl enable-linger")
