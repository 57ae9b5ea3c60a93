"""An IMAP server that keeps its mail in memory, for the demo and the tests."""

import contextlib
import importlib.util
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mailsorter.errors import UserError

HOST = "127.0.0.1"
START_SECONDS = 60

# Its input is a pipe from the process that started it, so it ends with that one even after kill -9.
# pymap holds no reference to a connection's task, which the garbage collector would therefore end.
_PROGRAM = """
import asyncio, os, threading
from pymap.main import main

def create_kept_task(*args, create=asyncio.create_task, kept=set(), **options):
    task = create(*args, **options)
    kept.add(task)
    task.add_done_callback(kept.discard)
    return task

asyncio.create_task = create_kept_task
threading.Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start()
main()
"""


@dataclass(frozen=True, slots=True)
class Server:
    host: str
    port: int
    username: str
    password: str


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def usual_or_free_port(usual: int) -> int:
    return free_port() if is_listening(usual) else usual


@contextlib.contextmanager
def embedded_server(port: int = 0, username: str = "demo", password: str = "demo") -> Iterator[Server]:
    """pymap on loopback without TLS, with one user whose mailbox is empty. Port 0 takes a free one."""
    if importlib.util.find_spec("pymap") is None:
        raise UserError(
            "the demo needs an extra. In the checkout, run `make demo`, "
            "or install it: pipx install --force '.[demo]'"
        )
    if port and is_listening(port):
        raise UserError(f"port {port} is in use: choose another")
    port = port or free_port()
    with tempfile.TemporaryDirectory(prefix="mailsorter-demo-") as directory:
        errors = Path(directory, "errors")
        command = [sys.executable, "-c", _PROGRAM, "--pid-file", str(Path(directory, "pid"))]
        command += ["--host", HOST, "--port", str(port), "--no-tls"]
        command += [f"--no-service={service}" for service in ("managesieve", "admin", "swim")]
        command += ["dict", f"--demo-user={username}", f"--demo-password={password}"]
        with (
            errors.open("wb") as log,
            subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=log, stderr=log, cwd=directory, start_new_session=True
            ) as process,
        ):
            try:
                deadline = time.monotonic() + START_SECONDS
                while not is_listening(port):
                    if process.poll() is not None or time.monotonic() > deadline:
                        last_words = errors.read_text().strip().rpartition("\n")[2]
                        raise UserError(f"the demo's IMAP server did not start: {last_words}")
                    time.sleep(0.02)
                yield Server(HOST, port, username, password)
            finally:
                process.kill()
