"""GNOME Keyring on a D-Bus session of its own, which starts nothing by itself."""

import os
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support import programs
from tests.support.dovecot import wait_until

_BUS = """<busconfig><type>session</type><listen>unix:path={}/bus</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""


class DesktopKeyring:
    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack
        (folder / "bus.conf").write_text(_BUS.format(folder))
        self._run("dbus-daemon", "--nofork", f"--config-file={folder}/bus.conf")
        wait_until((folder / "bus").exists)

    def start(self):
        """Unlocked, as at a login."""
        daemon = self._run("gnome-keyring-daemon", "--foreground", "--components=secrets", "--unlock")
        daemon.stdin.write(b"login password")
        daemon.stdin.close()
        wait_until(lambda: "/collection/login" in self._call("ReadAlias", "string:default"))

    def lock(self):
        self._call("Lock", "array:objpath:/org/freedesktop/secrets/collection/login")

    def _call(self, method, argument):
        place = ["--dest=org.freedesktop.secrets", "/org/freedesktop/secrets"]
        command = ["dbus-send", "--print-reply", *place, f"org.freedesktop.Secret.Service.{method}", argument]
        return subprocess.run(command, capture_output=True, text=True).stdout

    def _run(self, program, *arguments):
        environment = {name: os.environ[name] for name in ("PATH", "DBUS_SESSION_BUS_ADDRESS")}
        environment |= {"HOME": str(self._folder), "XDG_RUNTIME_DIR": str(self._folder)}
        command = [programs.require(program), *arguments]
        process = self._stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, env=environment))
        self._stack.callback(process.kill)
        return process


@contextmanager
def desktop_keyring(monkeypatch):
    """This process and its children see this keyring only. It is not running yet."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={folder}/bus")
        monkeypatch.setenv("XDG_CONFIG_HOME", str(folder))  # where another backend could be named
        monkeypatch.delenv("PYTHON_KEYRING_BACKEND", raising=False)
        yield DesktopKeyring(folder, stack)
