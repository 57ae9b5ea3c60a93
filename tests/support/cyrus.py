"""A scratch Cyrus on loopback. `unpack-cyrus`, beside this file, gets the program."""

import itertools
import os
import pwd
import shutil
import socket
import struct
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from mailsorter.demo.server import HOST, free_port, is_listening
from tests.support import programs
from tests.support.dovecot import PASSWORD, wait_until
from tests.support.mailbox import Mailbox

ROOT = Path("/opt/cyrus")
PROGRAMS = ROOT / "usr/lib/cyrus/bin"


class Cyrus:
    """Any user name signs in with PASSWORD."""

    def __enter__(self):
        master = programs.require(str(PROGRAMS / "master"))
        owner = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        self.port, self._users = free_port(), itertools.count(1)
        self.directory = base = Path(tempfile.mkdtemp(prefix="cyrus-", dir="/tmp"))
        for name in ("", "config", "config/db", "config/socket", "mail", "sieve"):
            (base / name).mkdir(exist_ok=True)
            os.chown(base / name, owner.pw_uid, owner.pw_gid)
        (base / "imapd.conf").write_text(
            f"configdirectory: {base}/config\ndefaultpartition: default\npartition-default: {base}/mail\n"
            f"sievedir: {base}/sieve\ncyrus_user: {owner.pw_name}\nservername: localhost\n"
            "allowplaintext: yes\nsasl_mech_list: PLAIN\nsasl_pwcheck_method: saslauthd\n"
            f"sasl_saslauthd_path: {base}/passwords\nautocreate_quota: 0\nimapidlepoll: 1\n"
            "failedloginpause: 0\n"
        )
        (base / "cyrus.conf").write_text(
            f'SERVICES {{\n imap cmd="{PROGRAMS}/imapd -C {base}/imapd.conf" '
            f'listen="{HOST}:{self.port}"\n}}\n'
        )
        self._passwords = socket.create_server(str(base / "passwords"), family=socket.AF_UNIX)
        (base / "passwords").chmod(0o666)
        threading.Thread(target=self._check_passwords, daemon=True).start()
        libraries = next(ROOT.glob("usr/lib/*/libcyrus.so.0")).parent
        self._process = subprocess.Popen(
            [master, "-C", base / "imapd.conf", "-M", base / "cyrus.conf", "-p", base / "pid"],
            env={"LD_LIBRARY_PATH": str(libraries), "CYRUS_SKIPLIST_UNSAFE": "1"},
            stdin=subprocess.DEVNULL,
            start_new_session=True,  # when it stops, it sends SIGTERM to its whole process group
            **({"user": owner.pw_uid, "group": owner.pw_gid} if os.getuid() == 0 else {}),
        )
        wait_until(lambda: is_listening(self.port) or self._process.poll() is not None, what="Cyrus")
        assert self._process.poll() is None
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()
        self._passwords.shutdown(socket.SHUT_RDWR)
        self._passwords.close()
        shutil.rmtree(self.directory, ignore_errors=True)

    def mailbox(self):
        return Mailbox(HOST, self.port, f"user{next(self._users)}", PASSWORD)

    def _check_passwords(self):
        """Plays saslauthd, which is asked with four counted strings and answers with one."""
        with suppress(OSError):
            while True:
                with self._passwords.accept()[0] as asker, asker.makefile("rb") as question:
                    fields = [question.read(struct.unpack("!H", question.read(2))[0]) for _ in range(4)]
                    asker.sendall(b"\0\2OK" if fields[1] == PASSWORD.encode() else b"\0\2NO")
