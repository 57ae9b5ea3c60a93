"""`mailsorter web` and `mailsorter add-on`: the ways to the dashboard and into Thunderbird."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from mailsorter.cli import output
from mailsorter.errors import UserError


def web(
    ctx: typer.Context,
    url: Annotated[
        bool, typer.Option("--url", help="Only print its address, which is also the add-on's pairing line.")
    ] = False,
    new_token: Annotated[
        bool, typer.Option("--new-token", help="Replace the token. Old links and pairings stop working.")
    ] = False,
) -> None:
    """Open the dashboard, which the daemon serves when the config has a [web] table.

    Example: `mailsorter web --url`
    """
    from mailsorter.config.load import load_config
    from mailsorter.service import locks
    from mailsorter.web import access

    config = load_config(ctx.obj)
    if config.web is None:
        raise UserError(
            "The dashboard is off. Add a line that says [web] to the end of the config file, "
            "and restart the daemon."
        )
    token, origin = access.token(config.state_dir, renew=new_token), access.origin(config.web)
    if not (url or new_token):
        if not locks.is_running(config.state_dir):
            raise UserError(
                "The daemon serves the dashboard, and is not running. `mailsorter run` starts it."
            )
        if not access.is_served(config.web):
            raise UserError(
                f"Nothing answers at {origin}. Restart the daemon: it reads [web] only when it starts."
            )
        if _open_browser(f"{origin}/enter?ticket={access.ticket(token)}"):
            output.say("The dashboard is opening in your browser. `mailsorter web --url` prints its address.")
            return
        output.complain("No browser could be started here. Open this address in one:")
    output.say(f"{origin}/?token={token}")


def add_on(
    file: Annotated[Path, typer.Argument(help="The .xpi file to write, or a folder for it.")] = Path(),
) -> None:
    """Write the Thunderbird add-on to a file.

    Example: `mailsorter add-on ~/Downloads`
    """
    from mailsorter.web.add_on import write_xpi

    if file.is_dir():
        file /= "mailsorter.xpi"
    elif file.suffix.lower() != ".xpi":
        raise UserError(f"There is no folder {file}. Name one, or a file that ends in .xpi.")
    write_xpi(file)
    output.say(
        f"Wrote {output.clean(file.absolute())}\n"
        "1. In Thunderbird, open Add-ons and Themes, then the gear, then Install Add-on From File.\n"
        "2. Paste the line that `mailsorter web --url` prints into the page that opens."
    )


def _open_browser(address: str) -> bool:
    import webbrowser

    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys()
    return bool(has_screen) and webbrowser.open(address)
