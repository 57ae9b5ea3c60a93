"""An installed mailsorter, used through its command alone, in a home of its own and in simulated time."""

import json
import mmap
import os
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pexpect

from tests.support import programs
from tests.support.mailbox import Mailbox
from tests.support.namespaces import unshared
from tests.support.thunderbird import Thunderbird

PATIENCE = 600


class Installed:
    def __init__(self, program: Path, home: Path):
        self._program, self._home = program, home
        (shift := home / "clock").write_bytes(bytes(8))
        with shift.open("r+b") as file:
            self._shift = memoryview(mmap.mmap(file.fileno(), 0)).cast("d")
        self._plain = {"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        self._shifted = self._plain | {
            "CLOCK_SHIFT": str(shift),
            "PYTHONPATH": str(Path(__file__).with_name("clock")),
        }
        (home / "log").touch()
        self._log = (home / "log").open()
        self._daemon: subprocess.Popen | None = None
        self.complaints = Counter()

    def now(self) -> float:
        return time.time() + self._shift[0]

    def set_clock(self, to: float) -> None:
        self._shift[0] = to - time.time()

    def set_up(self, mailbox: Mailbox, *, file_junk: bool) -> None:
        """Thunderbird gets the account first, and `init` finds it there."""
        profile = self._home / ".thunderbird/mine"
        create = [programs.require("thunderbird"), "--headless", "--CreateProfile", f"mine {profile}"]
        profile.parent.mkdir()
        subprocess.run(
            [*unshared("--net", ["true"]), *create], env=self._plain, check=True, capture_output=True
        )
        with Thunderbird(mailbox) as thunderbird:
            thunderbird.run(
                'await folderAt("INBOX");'
                'Services.prefs.savePrefFile(Services.dirsvc.get("PrefF", Ci.nsIFile));'
            )
            shutil.copy(thunderbird.profile / "prefs.js", profile)
        answers = {
            "Type a number": "",
            "Password:": mailbox.password,
            "Your choice": "arrival",
            "dashboard": "n",
        }
        with pexpect.spawn(str(self._program), ["init"], env=self._shifted, timeout=PATIENCE) as terminal:
            for question, answer in answers.items():
                terminal.expect_exact(question)
                terminal.sendline(answer)
            said = terminal.read()
        assert terminal.exitstatus == 0, said
        config = self._home / ".config/mailsorter/config.toml"
        logging = 'log_format = "json"\nlog_level = "debug"\n'
        config.write_text(f"{logging}{config.read_text()}file_junk = {json.dumps(file_junk)}\n")

    def ask(self, *arguments: str):
        command = [self._program, *arguments, "--json"]
        return json.loads(
            subprocess.run(command, env=self._shifted, check=True, stdout=subprocess.PIPE).stdout
        )

    def restart(self) -> None:
        self.stop()
        with (self._home / "log").open("a") as log:
            self._daemon = subprocess.Popen([self._program, "run"], env=self._shifted, stderr=log)
        self._unread = self._read_log_until(lambda line: line["event"] == "started")

    def stop(self) -> None:
        if self._daemon:
            self._daemon.terminate()
            assert self._daemon.wait(10) == 0

    def poll(self) -> list[dict]:
        """Waits for a poll that begins from now on. Returns the log since the last call."""
        asked = self.now()
        self._daemon.send_signal(signal.SIGHUP)
        lines = self._read_log_until(lambda line: line["event"] == "polled" and line["began"] >= asked)
        lines, self._unread = self._unread + lines, []
        return lines

    def _read_log_until(self, is_last) -> list[dict]:
        lines, text, deadline = [], "", time.monotonic() + PATIENCE
        while not (lines and is_last(lines[-1])):
            while not (text := text + self._log.readline()).endswith("\n"):
                assert self._daemon.poll() is None and time.monotonic() < deadline, lines[-5:]
                time.sleep(0.002)
            lines.append(json.loads(text))
            text = ""
        self.complaints.update(line["event"] for line in lines if line["level"] in ("warning", "error"))
        return lines
