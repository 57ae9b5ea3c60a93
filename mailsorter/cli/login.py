"""`mailsorter login`: OAuth2 sign-in, also on a machine that has no browser."""

import os
import queue
import select
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from mailsorter.cli import output
from mailsorter.cli.options import AccountOption
from mailsorter.errors import UserError

WAIT_SECONDS = 15 * 60


def login(ctx: typer.Context, account: AccountOption = None) -> None:
    """Sign in to Google or Microsoft with OAuth2. The browser may be on another machine.

    Example: `mailsorter login --account work`
    """
    from mailsorter.config.load import choose_account, config_path, load_config
    from mailsorter.imap.oauth import Tokens
    from mailsorter.imap.session import Session
    from mailsorter.service.locks import is_running
    from mailsorter.setup.units import reload_advice

    config = load_config(ctx.obj)
    with_oauth = [name for name, settings in config.accounts.items() if settings.oauth]
    if not with_oauth:
        raise UserError("No account in the config has an `oauth` table, so none needs a login.")
    name = with_oauth[0] if account is None and len(with_oauth) == 1 else choose_account(config, account)
    settings = config.accounts[name]
    if settings.oauth is None:
        raise UserError(f"The account {name} has no [accounts.{name}.oauth] table, so it needs no login.")

    tokens = Tokens(name, settings.oauth, config.state_dir)
    with _listening() as (port, addresses):
        tokens.sign_in(settings.username, port, lambda url: _visit(url, addresses))
    Session.open(name, settings, config.state_dir, read_only=True).close()
    output.say(f"Signed in as {settings.username}.")
    if is_running(config.state_dir):
        output.say(f"To have the daemon try again now, {reload_advice(config_path(ctx.obj))}")


@contextmanager
def _listening() -> Iterator[tuple[int, queue.SimpleQueue[str]]]:
    """A port on loopback for the browser to come back to, and the queue of what it brings."""
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    addresses: queue.SimpleQueue[str] = queue.SimpleQueue()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(b"You can close this page and go back to mailsorter.\n")
            if "state=" in self.path:
                addresses.put(self.path)

        def log_message(self, format: str, *args: object) -> None:
            """The address holds the code."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port, addresses
        finally:
            server.shutdown()


def _visit(url: str, addresses: queue.SimpleQueue[str]) -> str:
    output.say(f"Open this address in a browser, and allow access:\n\n{url}\n")
    output.say("A browser on another machine ends at a page that does not load. Paste its address here:")
    deadline = time.monotonic() + WAIT_SECONDS
    # No thread reads the keyboard: it would go on to take the answer to `init`'s next question.
    with os.fdopen(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keyboard:
        watched = [keyboard]
        while addresses.empty():
            if time.monotonic() > deadline:
                raise UserError("Nobody signed in for 15 minutes. Run `mailsorter login` again.")
            if select.select(watched, [], [], 0.1)[0]:
                if not (pasted := keyboard.readline()):
                    watched.clear()
                elif pasted.strip():
                    return pasted.decode(errors="replace")
    return addresses.get()
