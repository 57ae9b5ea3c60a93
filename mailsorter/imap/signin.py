"""Signs in, and tells a wrong password from a server that is only unwell."""

import contextlib
import re
from pathlib import Path
from typing import Any

from mailsorter.config import secrets
from mailsorter.config.schema import AccountConfig
from mailsorter.errors import UserError
from mailsorter.imap.connection import Connection, quoted
from mailsorter.imap.replies import PAUSE_SECONDS, code_of, refusal
from mailsorter.imap.types import Disconnected, ImapError, SignInRefused, Throttled

ASK_AGAIN_SECONDS = 60
"""The least wait after a keyring or a command gave no secret, since each try may bring up a prompt."""
_CURES = {  # RFC 9051 section 7.1
    "EXPIRED": "Set a new password with your provider",
    "CONTACTADMIN": "Ask the server's administrator",
    "PRIVACYREQUIRED": 'Set `security = "tls"` or `"starttls"`',
}


def signed_in(name: str, account: AccountConfig, state_dir: Path) -> Connection:
    try:
        if account.oauth:
            from mailsorter.imap.oauth import Tokens  # slow to import

            tokens = Tokens(name, account.oauth, state_dir)
            token = tokens.access_token()
            if not tokens.refreshed:
                # The server can end a token early, or our clock can be wrong.
                with contextlib.suppress(SignInRefused):
                    return _with_secret(account, token, tokens.cure)
                token = tokens.access_token(fresh=True)
            return _with_secret(account, token, tokens.cure)
        if account.token_command:
            token = secrets.from_command(account.token_command).strip()
            return _with_secret(account, token, "Check `token_command`")
        password = secrets.password(account)
        if password != password.strip():
            return _with_secret(account, password, "The password starts or ends with a space: is that meant?")
        cure = "Check the user name and the password; many providers want an app password"
        return _with_secret(account, password, cure)
    except ImapError:
        raise
    except secrets.NotNow as error:  # the server saw nothing, so trying again cannot lock the account
        raise Throttled(str(error), ASK_AGAIN_SECONDS) from error
    except UserError as error:
        raise SignInRefused(str(error)) from error


def _with_secret(account: AccountConfig, secret: str, cure: str) -> Connection:
    def meaning(action: str, words: str) -> ImapError:
        code = code_of(words)
        words = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "…", words)
        if code in ("LIMIT", "INUSE"):
            return Throttled(f"the server takes no sign-in for now: {words}", PAUSE_SECONDS)
        if isinstance(passing := refusal(action, words), Disconnected):
            return passing
        if code == "SERVERBUG":
            return Disconnected(f"the server takes no sign-in for now: {words}")
        # A token that has expired is replaced, so there only its own cure helps.
        advice = cure if by_token and code == "EXPIRED" else _CURES.get(code, cure)
        return SignInRefused(
            f"the server refused to sign in {account.username}: {words.rstrip('.')}. {advice}"
        )

    by_token = bool(account.oauth or account.token_command)
    connection = Connection(account)
    try:
        if not connection.signed_in:
            with connection.doing("sign in", meaning) as client:
                if by_token:
                    _present_token(client, account, secret)
                else:
                    _present_password(client, account.username, secret)
        _introduce(connection)
    except BaseException:
        connection.shut()
        raise
    return connection


def _introduce(connection: Connection) -> None:
    with connection.doing("list its capabilities") as client:  # some appear only after sign-in
        connection.capabilities = frozenset(word.decode() for word in client.capabilities())
    commands = []
    if "ID" in connection.capabilities:  # NetEase opens no folder for a client that gives no name
        commands.append(b'ID ("name" "mailsorter")')
    if {"ENABLE", "CONDSTORE"} <= connection.capabilities:
        commands.append(b"ENABLE CONDSTORE")
    with connection.doing("be introduced"):
        connection.ask(*commands)


def _present_token(client: Any, account: AccountConfig, token: str) -> None:
    """XOAUTH2 is what Google and Microsoft document, and OAUTHBEARER is the standard (RFC 7628)."""
    if client.has_capability("AUTH=OAUTHBEARER") and not client.has_capability("AUTH=XOAUTH2"):
        name = account.username.replace("=", "=3D").replace(",", "=2C")
        who = f"n,a={name},\1host={account.host}\1port={account.effective_port}"
        mechanism, giving_up = "OAUTHBEARER", b"\1"
    else:
        mechanism, giving_up, who = "XOAUTH2", b"", f"user={account.username}"
    # A refusal comes as a second challenge, which must be answered.
    answers = iter([f"{who}\1auth=Bearer {token}\1\1".encode()])
    client.sasl_login(mechanism, lambda _challenge: next(answers, giving_up))


def _present_password(client: Any, username: str, password: str) -> None:
    if client.has_capability("AUTH=PLAIN"):
        client.plain_login(username, password)
    elif client.has_capability("LOGINDISABLED"):
        raise SignInRefused('the server takes no password here: it wants `security = "tls"`, or `oauth`')
    elif all(text.isascii() and text.isprintable() for text in (username, password)):
        client.login(quoted(username.encode()), password)
    else:
        raise SignInRefused("this server takes only user names and passwords in ASCII")
