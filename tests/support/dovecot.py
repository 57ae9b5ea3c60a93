"""A scratch Dovecot 2.3 on loopback, for root or any user, in tests or benchmarks."""

import contextlib
import grp
import itertools
import os
import pwd
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from imapclient import imap_utf7

from mailsorter.demo.server import HOST, free_port, is_listening
from tests.support import programs
from tests.support.mailbox import Mailbox

PASSWORD = "correct-horse"
# In memory where possible: a Maildir is many small files, which some disks are slow to delete.
SCRATCH = "/dev/shm" if Path("/dev/shm").is_dir() and shutil.disk_usage("/dev/shm").free > 2**32 else "/tmp"
CAPABILITIES = (
    "IMAP4rev1 SASL-IR ID ENABLE IDLE UNSELECT CHILDREN NAMESPACE UIDPLUS LIST-EXTENDED CONDSTORE "
    "LIST-STATUS MOVE SPECIAL-USE LITERAL+"
)
BARE = ("MOVE", "UIDPLUS", "CONDSTORE", "IDLE", "LIST-STATUS", "LIST-EXTENDED", "SPECIAL-USE", "UNSELECT")


def wait_until(condition, seconds=30, what="the condition"):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain for {what}"
        time.sleep(0.02)
    return value


def require_dovecot():
    program = programs.require("dovecot")
    version = subprocess.run([program, "--version"], capture_output=True, text=True).stdout.strip()
    if not version.startswith("2.3."):
        programs.cannot_run(f"the tests can configure only Dovecot 2.3, and {program} is {version!r}")
    return program


def make_certificate(directory):
    """A self-signed one for 127.0.0.1, and its key."""
    certificate, key = directory / "certificate.pem", directory / "key.pem"
    command = [programs.require("openssl"), "req", "-x509", "-nodes", "-days", "3650", "-subj", "/CN=test"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
    command += ["-addext", f"subjectAltName=IP:{HOST}", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


class Dovecot:
    """Any user name signs in with PASSWORD, and finds Sent, Drafts, Trash and Junk.

    `hide` names capabilities that it does not announce, though it still obeys their commands.
    """

    def __init__(self, *, hide=(), inbox_namespace=False, security="none", extra="", port=None):
        self.hide, self.inbox_namespace, self.security, self.extra = hide, inbox_namespace, security, extra
        self.host, self.port = HOST, port or free_port()
        self.ca_file = None
        self._users = itertools.count(1)

    def __enter__(self):
        program = require_dovecot()
        # A short path for its sockets, and one that its unprivileged processes can enter.
        self.directory = Path(tempfile.mkdtemp(prefix="dovecot-", dir=SCRATCH))
        self.directory.chmod(0o755)
        (self.directory / "home").mkdir()
        (self.directory / "home").chmod(0o1777)
        config = self.directory / "dovecot.conf"
        config.write_text(self._config(), encoding="utf-8")
        with (self.directory / "start.log").open("wb") as log:
            self._process = subprocess.Popen(
                [program, "-F", "-c", config], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        wait_until(lambda: is_listening(self.port) or self._process.poll() is not None, what="Dovecot")
        assert self._process.poll() is None, (self.directory / "start.log").read_text()
        return self

    def __exit__(self, *_):
        self._process.terminate()
        # It would linger for seconds. Its children end by themselves once it is gone.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(0.3)
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self.directory, ignore_errors=True)

    def mailbox(self, username=None):
        """By default that of a new user. Its Maildir is `home / "Maildir"`."""
        username = username or f"user{next(self._users)}"
        home = self.directory / "home" / username
        return Mailbox(self.host, self.port, username, PASSWORD, self.security, self.ca_file, home)

    def renumber(self, mailbox, path):
        """Gives a folder a new UIDVALIDITY and new UIDs, as a restore from a backup does."""
        user = mailbox.user
        name = user.name_of(path)
        old = user.client.folder_status(name, ["UIDVALIDITY"])[b"UIDVALIDITY"]
        user.client.logout()
        on_disk = "." + imap_utf7.encode(path).decode().replace("/", ".")
        folder = mailbox.home / "Maildir" / ("" if path == "INBOX" else on_disk)
        for index in [
            *folder.glob("dovecot.index*"),
            *(mailbox.home / "Maildir").glob("dovecot.list.index*"),
        ]:
            index.unlink()
        (folder / "dovecot-uidlist").write_text(f"3 V{old + 1000} N1\n")
        user.connect()
        user.uids(path)

    def _config(self):
        if os.getuid() == 0:  # Dovecot runs no mail or login process as root
            mail_user, internal_user, login_user = pwd.getpwnam("nobody"), pwd.getpwnam("dovecot"), "dovenull"
        else:
            mail_user = internal_user = pwd.getpwuid(os.getuid())
            login_user = mail_user.pw_name
        tls = "ssl = no"
        if self.security != "none":
            self.ca_file, key = make_certificate(self.directory)
            tls = f"ssl = yes\nssl_cert = <{self.ca_file}\nssl_key = <{key}"
        shown = " ".join(name for name in CAPABILITIES.split() if name not in self.hide)
        special = "".join(
            f"  mailbox {name} {{\n    special_use = \\{name}\n    auto = subscribe\n  }}\n"
            for name in ("Sent", "Drafts", "Trash", "Junk")
        )
        return f"""
base_dir = {self.directory}/run
state_dir = {self.directory}/state
log_path = {self.directory}/dovecot.log
protocols = imap
listen = {HOST}
{tls}
{f"imap_capability = {shown}" if self.hide else ""}
disable_plaintext_auth = no
auth_mechanisms = plain login
auth_failure_delay = 0
auth_username_chars =
default_internal_user = {internal_user.pw_name}
default_internal_group = {grp.getgrgid(internal_user.pw_gid).gr_name}
default_login_user = {login_user}
default_process_limit = 500
default_client_limit = 2100
first_valid_uid = 1
mail_location = maildir:~/Maildir
mail_fsync = never
mail_max_userip_connections = 100
namespace inbox {{
  inbox = yes
  prefix = {"INBOX." if self.inbox_namespace else ""}
  separator = {"." if self.inbox_namespace else "/"}
{special}}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {0 if self.security == "tls" else self.port}
  }}
  inet_listener imaps {{
    port = {self.port if self.security == "tls" else 0}
  }}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
{self.extra}
passdb {{
  driver = static
  args = password={PASSWORD}
}}
userdb {{
  driver = static
  args = uid={mail_user.pw_uid} gid={mail_user.pw_gid} home={self.directory}/home/%u
}}
"""
