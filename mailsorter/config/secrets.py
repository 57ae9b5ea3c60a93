"""Reads passwords and tokens from where the config says they are."""

import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from mailsorter.config.schema import AccountConfig
from mailsorter.errors import UserError

KEYRING_SERVICE = "mailsorter"
COMMAND_SECONDS = 60
SECRET_BYTES = 64 * 1024
_ASK_KEYRING = (
    "import keyring, sys; sys.stdout.buffer.write((keyring.get_password(*sys.argv[1:]) or '').encode())"
)


class NotNow(UserError):
    """A keyring or a command gave no secret. It may later, once it is unlocked or the network is up."""


def keyring_key(account: AccountConfig) -> str:
    return f"{account.username}@{account.host}"


def password(account: AccountConfig) -> str:
    if account.password_file:
        return from_file(account.password_file)
    if account.password_command:
        return from_command(account.password_command)
    if account.password_env:
        return _from_environment(account.password_env)
    if account.password_credential:
        return _from_credential(account.password_credential)
    if account.password_keyring:
        return _from_keyring(keyring_key(account))
    raise UserError("the account has no password: add `password_file` or another source to its table")


def from_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return first_line(file.read(SECRET_BYTES), f"the file {path}")
    except OSError as error:
        raise UserError(f"cannot read the secret in {path}: {error.strerror}") from error


def from_command(command: Sequence[str]) -> str:
    name = f"`{command[0]}`"
    words = [os.path.expanduser(word) for word in command]  # noqa: PTH111 (Path would tidy the word)
    return first_line(_output_of(words, name, "Run it by hand to see why"), f"the output of {name}")


def _output_of(command: Sequence[str], name: str, cure: str) -> bytes:
    """Neither its arguments nor its output are quoted in errors: they may hold the secret."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=COMMAND_SECONDS,
        )
    except OSError as error:
        raise UserError(f"cannot run {name}: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise NotNow(f"{name} gave no secret within {COMMAND_SECONDS} s. Is it asking for one?") from None
    if done.returncode:
        raise NotNow(f"{name} gave no secret (exit status {done.returncode}). {cure}")
    return done.stdout


def _from_environment(variable: str) -> str:
    if variable not in os.environ:
        raise UserError(f"the environment variable {variable}, which should hold the password, is not set")
    return first_line(os.fsencode(os.environ[variable]), f"the environment variable {variable}")


def _from_credential(name: str) -> str:
    directory = os.environ.get("CREDENTIALS_DIRECTORY")
    if not directory:
        raise UserError(
            f"the credential {name} exists only inside the systemd service, and only if its unit has "
            f"`LoadCredential={name}:FILE`"
        )
    return from_file(Path(directory, name))


def _from_keyring(key: str) -> str:
    # In a process of its own: the library looks for a keyring only once, though a service can start
    # before the desktop's does, and it waits without end for an unlock prompt to be answered.
    command = [sys.executable, "-P", "-c", _ASK_KEYRING, KEYRING_SERVICE, key]
    secret = _output_of(
        command, "the keyring", "It is locked or not running. Unlock it, or use `password_file`"
    )
    if not secret:
        # pipx puts no dependency's commands on the PATH.
        cure = shlex.join([sys.executable, "-m", "keyring", "set", KEYRING_SERVICE, key])
        raise UserError(f"the keyring has no password for {key}. Run: {cure}")
    return secret.decode()


def first_line(data: bytes, source: str) -> str:
    """Spaces are kept, since a password may end in one."""
    try:
        line = data.partition(b"\n")[0].decode("utf-8-sig").rstrip("\r")
    except UnicodeDecodeError:
        line = None
    if line is None or "\0" in line:  # UTF-16 without a BOM decodes, with a NUL after each letter
        raise UserError(f"{source} is not UTF-8 text. Save it as UTF-8")
    if not line.strip():
        raise UserError(f"the first line of {source} is empty: it should hold the secret")
    return line
