"""What `mailsorter doctor` looks at. Nothing here changes mail."""

import os
import shlex
import ssl
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from mailsorter.config.load import ConfigError, choose_accounts, load_config
from mailsorter.config.schema import AccountConfig, Config
from mailsorter.errors import UserError
from mailsorter.imap.connection import Connection
from mailsorter.imap.session import Session
from mailsorter.imap.types import Folder
from mailsorter.service import locks
from mailsorter.service.catalog import role_in
from mailsorter.service.status import account_status
from mailsorter.setup import thunderbird, units
from mailsorter.sorting.folders import Role, matches, meant_by
from mailsorter.sorting.timing import DAY
from mailsorter.store.database import Damaged, Database, database_path

CERTIFICATE_DAYS = 14


class Level(StrEnum):
    OK = "ok"
    NOTE = "note"
    FAIL = "fail"


@dataclass(frozen=True, slots=True)
class Finding:
    level: Level
    check: str
    text: str
    """Of a failure, the cause and the cure."""


def examine(path: Path, account: str | None) -> Iterator[tuple[str | None, Finding]]:
    """Each finding, with the account that it is about."""
    try:
        config = load_config(path)
    except ConfigError as error:
        yield None, Finding(Level.FAIL, "config", str(error))
        return
    names = choose_accounts(config, account)
    for finding in (_config_file(path), _state_folder(config.state_dir), _service(path, config)):
        yield None, finding
    for name in names:
        settings = config.accounts[name]
        for findings in (
            _secrets(settings),
            _server(name, config),
            _database(name, config),
            _client(settings),
        ):
            yield from ((name, finding) for finding in findings)


def _config_file(path: Path) -> Finding:
    if path.stat().st_mode & 0o002:
        return Finding(Level.FAIL, "config", f"anyone can change {path}. Run: chmod o-w {_word(path)}")
    return Finding(Level.OK, "config", str(path))


def _state_folder(state_dir: Path) -> Finding:
    nearest = next(path for path in (state_dir, *state_dir.parents) if os.path.lexists(path))
    if not (os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK)):  # noqa: PTH112 (never raises)
        text = f"{nearest} is not a folder that you can write in. Mend that, or change `state_dir`"
        return Finding(Level.FAIL, "state", text)
    if shut := sorted(path for path in state_dir.glob("*") if path.exists() and not os.access(path, os.R_OK)):
        text = f"{', '.join(path.name for path in shut)} cannot be read, as after a command that root ran"
        return Finding(Level.FAIL, "state", f"{text}. Run: sudo chown -R {os.geteuid()} {_word(state_dir)}")
    private = sorted([*state_dir.glob("*.sqlite3"), *state_dir.glob("*token*")])
    if exposed := [path for path in private if path.exists() and path.stat().st_mode & 0o077]:
        text = f"others can read your mail or tokens. Run: chmod 600 {' '.join(map(_word, exposed))}"
        return Finding(Level.FAIL, "state", text)
    return Finding(Level.OK, "state", str(state_dir))


def _service(path: Path, config: Config) -> Finding:
    running, installed = locks.is_running(config.state_dir), units.unit_state(path)
    if installed is None:
        if running:
            return Finding(Level.OK, "service", f"the daemon is running, though not as {units.UNIT}")
        return Finding(Level.NOTE, "service", "not installed. `mailsorter service --install` does that")
    scope, state = installed
    systemctl = units.systemctl_in(scope)
    if state.get("ActiveState") != "active":
        text = f"installed, but {state.get('ActiveState')}. `journalctl {scope} -u mailsorter` says why"
        return Finding(Level.FAIL, "service", f"{text}. Start it with: {systemctl} restart mailsorter")
    if not running:
        text = f"running, but not on {config.state_dir}, so commands do not reach it. Set `state_dir`"
        return Finding(Level.FAIL, "service", f"{text}, then run: {systemctl} restart mailsorter")
    if state.get("UnitFileState") != "enabled":
        text = f"running, but it will not start by itself. Run: {systemctl} enable mailsorter"
        return Finding(Level.NOTE, "service", text)
    return Finding(Level.OK, "service", "running, and it starts by itself")


def _secrets(account: AccountConfig) -> Iterator[Finding]:
    if path := account.oauth.client_secret_file if account.oauth else account.password_file:
        try:
            mode = path.stat().st_mode
        except OSError as error:
            yield Finding(Level.FAIL, "secret", f"cannot read {path}: {error.strerror}. Put the secret there")
            return
        if mode & 0o066:
            level, who = (Level.FAIL, "anyone") if mode & 0o006 else (Level.NOTE, "its group")
            yield Finding(level, "secret", f"{who} can open {path}. Run: chmod 600 {_word(path)}")
        else:
            yield Finding(Level.OK, "secret", f"only its owner can read {path}")


def _server(name: str, config: Config) -> Iterator[Finding]:
    account, check = config.accounts[name], "connection"
    try:
        yield _connection(account)
        check = "sign-in"
        if account.password_credential and "CREDENTIALS_DIRECTORY" not in os.environ:
            yield Finding(Level.NOTE, check, "not tried: only the service is given the credential")
            return
        with Session.open(name, account, config.state_dir, read_only=True) as session:
            yield Finding(Level.OK, check, f"as {account.username}")
            yield from _abilities(session, config.poll_seconds)
            check = "folders"
            yield from _folders(account, session.folders(lambda f: role_in(account, f) is not Role.IGNORED))
    except UserError as error:
        yield Finding(Level.FAIL, check, str(error))


def _connection(account: AccountConfig) -> Finding:
    connection, place = Connection(account), f"{account.host}:{account.effective_port}"
    try:
        if account.security == "none":
            return Finding(Level.NOTE, "connection", f"{place} without TLS, which is allowed on loopback")
        channel = connection.client.socket()
        days = int((ssl.cert_time_to_seconds(channel.getpeercert()["notAfter"]) - time.time()) / DAY)
        text = f"{place} with {channel.version()}; its certificate is good for {days} more days"
        return Finding(Level.NOTE if days < CERTIFICATE_DAYS else Level.OK, "connection", text)
    finally:
        connection.log_out()


def _abilities(session: Session, poll_seconds: float) -> Iterator[Finding]:
    lacking = {
        "no MOVE: mail is copied, and the original is then removed": not session.can_move,
        "no UIDPLUS either: the original stays, flagged as deleted, until your mail client compacts the "
        "folder": not (session.can_move or session.can_expunge_one),
        f"no IDLE: new mail waits up to {poll_seconds:g} s": not session.can_idle,
        "no CONDSTORE: it can take minutes to notice that mail was read": not session.has_condstore,
    }
    yield from (Finding(Level.NOTE, "server", text) for text, applies in lacking.items() if applies)
    if not any(lacking.values()):
        yield Finding(Level.OK, "server", "has MOVE, IDLE and CONDSTORE")


def _folders(account: AccountConfig, listing: list[Folder]) -> Iterator[Finding]:
    paths = [folder.path for folder in listing]
    targets = [folder for folder in listing if role_in(account, folder) is Role.TARGET]
    fileable = [folder.path for folder in listing if role_in(account, folder) in (Role.TARGET, Role.JUNK)]
    if targets:
        count = sum(folder.status.messages for folder in targets if folder.status)
        yield Finding(Level.OK, "folders", f"{len(targets):,} to file to, with {count:,} messages")
    else:
        yield Finding(Level.NOTE, "folders", "none to file to yet. Make one, and move a few mails there")
    for typed in account.watch:
        if not meant_by(typed, paths):
            yield Finding(Level.FAIL, "folders", f"there is no folder {typed}. Correct `watch`")
    for typed in dict.fromkeys(rule.folder for rule in account.rules if rule.folder):
        if len(meant_by(typed, fileable)) != 1:
            text = f"a rule files to {typed}, which is not one of the folders to file to. Correct the rule"
            yield Finding(Level.FAIL, "folders", f"{text}, or make the folder")
    for key in ("include", "exclude", "folders"):
        for pattern in getattr(account, key):
            if not any(matches(pattern, path) for path in paths):
                yield Finding(
                    Level.NOTE, "folders", f"{pattern} in `{key}` matches no folder. Is it mistyped?"
                )
    if hidden := [folder.path for folder in targets if not folder.subscribed]:
        text = f"nothing is filed to {', '.join(hidden[:10])} until you subscribe in your mail client"
        yield Finding(Level.NOTE, "folders", text)


def _database(name: str, config: Config) -> Iterator[Finding]:
    path = database_path(config.state_dir, name)
    if not os.path.exists(path):  # noqa: PTH110 (never raises)
        yield Finding(Level.NOTE, "database", "none yet. The first start makes it")
        return
    try:
        with closing(Database(path)) as db:
            db.check()
            status = account_status(db)
    except Damaged as error:
        cure = (
            "Stop the daemon, then restore a backup, or move the file away to have the account learned again"
        )
        yield Finding(Level.FAIL, "database", f"{error} {cure}")
    except UserError as error:
        yield Finding(Level.FAIL, "database", str(error))
    else:
        yield Finding(Level.OK, "database", f"sound, with {status.examples:,} examples")
        if status.reason:
            failing = status.state == "failing" and locks.is_running(config.state_dir)
            yield Finding(Level.FAIL if failing else Level.NOTE, "daemon", f"{status.state}: {status.reason}")


def _client(account: AccountConfig) -> Iterator[Finding]:
    try:
        known = thunderbird.find_accounts()
    except UserError:
        return
    for other in known:
        if (other.host, other.username) == (account.host, account.username) and not other.checks_all_folders:
            yield Finding(Level.NOTE, "Thunderbird", thunderbird.NEW_MAIL_ADVICE)


def _word(path: Path) -> str:
    return shlex.quote(str(path))
