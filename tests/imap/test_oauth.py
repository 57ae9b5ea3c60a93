"""`mailsorter login` and signing in by token, on Dovecot with a token server on loopback."""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests

from mailsorter.imap.oauth import Tokens
from mailsorter.imap.types import Disconnected, SignInRefused
from tests.support.daemon import write_config
from tests.support.dovecot import Dovecot
from tests.support.folders import listed
from tests.support.tokens import CLIENT_ID, CLIENT_SECRET, TokenServer, allow_access


@pytest.fixture(scope="module")
def servers():
    with TokenServer() as issuer, tempfile.TemporaryDirectory(dir="/tmp") as directory:
        Path(directory).chmod(0o755)
        with Dovecot(extra=issuer.dovecot_config(Path(directory))) as dovecot:
            yield issuer, dovecot


@pytest.fixture
def issuer(servers):
    issuer = servers[0]
    issuer.lifetime, issuer.refreshes, issuer.down = 3600, 0, False
    return issuer


@pytest.fixture
def mailbox(servers, issuer):
    with servers[1].mailbox() as mailbox:
        issuer.username = mailbox.username
        urls = {"authorize_url": f"{issuer.url}/authorize", "token_url": f"{issuer.url}/token"}
        oauth = {"provider": "microsoft", "client_id": CLIENT_ID, **urls}
        mailbox.required = {"password_file": None, "oauth": oauth}
        yield mailbox


def sign_in(mailbox, state_dir):
    Tokens("home", mailbox.account().oauth, state_dir).sign_in(mailbox.username, 1, allow_access)


def start_login(mailbox, directory):
    config = write_config(directory / "config.toml", {"home": mailbox.settings()}, state_dir=".")
    command = [sys.executable, "-m", "mailsorter", "--config", config, "login"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, text=True, **pipes)


@pytest.mark.parametrize(
    ("provider", "browser"),
    [("microsoft", "here"), ("google", "here"), ("google", "elsewhere"), ("microsoft", "of another sign-in")],
)
def test_login(mailbox, issuer, connect, tmp_path, provider, browser):
    if provider == "google":
        secret_file = tmp_path / "client.json"
        downloaded = json.dumps({"installed": {"client_secret": CLIENT_SECRET}})
        secret_file.write_text(downloaded if browser == "here" else CLIENT_SECRET + "\r\n")
        mailbox.required["oauth"] |= {"provider": "google", "client_secret_file": str(secret_file)}
    with start_login(mailbox, tmp_path) as process:
        url = next(line.strip() for line in process.stdout if line.startswith(issuer.url))
        address = allow_access(url)
        if browser == "here":
            process.stdin.close()
            assert requests.get(address).ok
        else:
            pasted = address if browser == "elsewhere" else re.sub(r"state=\w+", "state=other", address)
            print(f"\n {pasted} ", file=process.stdin, flush=True)
        process.wait(60)
        complaint = process.stderr.read()
    if browser == "of another sign-in":
        assert process.returncode == 1
        assert "not the address that this sign-in ended at" in complaint
        assert not (tmp_path / "home.token.json").exists()
    else:
        assert (process.returncode, complaint) == (0, "")
        assert {path.stat().st_mode & 0o777 for path in tmp_path.glob("home.*")} == {0o600}
        assert "INBOX" in listed(connect(mailbox))


def test_a_refusal_in_the_browser_is_told_in_the_providers_words(mailbox, tmp_path):
    mailbox.required["oauth"]["client_id"] = "mistyped"
    with pytest.raises(SignInRefused, match=r"No such app\)\. Check `client_id`"):
        sign_in(mailbox, tmp_path)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_token_that_root_saves_stays_the_services(mailbox, tmp_path):
    os.chown(tmp_path, 1234, 1234)
    sign_in(mailbox, tmp_path)
    assert (tmp_path / "home.token.json").stat().st_uid == 1234


def test_a_token_is_refreshed_only_when_needed_and_each_rotation_is_kept(mailbox, issuer, connect, tmp_path):
    sign_in(mailbox, tmp_path)
    connect(mailbox)
    assert issuer.refreshes == 0
    issuer.access_tokens.clear()
    issuer.lifetime = 10
    connect(mailbox)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(connect, [mailbox] * 4))
    assert issuer.refreshes == 5


def test_a_missing_damaged_or_revoked_token_says_what_to_run(mailbox, issuer, connect, tmp_path):
    def refused():
        return pytest.raises(SignInRefused, match="Run: mailsorter login --account home")

    with refused():
        connect(mailbox)
    (tmp_path / "home.token.json").write_text("[")
    with refused():
        connect(mailbox)
    sign_in(mailbox, tmp_path)
    issuer.access_tokens.clear()
    issuer.refresh_tokens.clear()
    with refused() as refusal:
        connect(mailbox)
    assert "expired or revoked" in str(refusal.value)


def test_a_token_server_that_is_down_is_no_reason_to_sign_in_again(mailbox, issuer, connect, tmp_path):
    issuer.lifetime = 10
    sign_in(mailbox, tmp_path)
    issuer.down = True
    with pytest.raises(Disconnected):
        connect(mailbox)
    issuer.down = False
    assert "INBOX" in listed(connect(mailbox))


def test_tokens_travel_in_the_clear_only_on_loopback(mailbox, tmp_path, monkeypatch):
    monkeypatch.setattr(requests.Session, "send", lambda *_, **__: pytest.fail("a request was sent"))
    mailbox.required["oauth"]["token_url"] = "http://tokens.invalid/token"
    with pytest.raises(SignInRefused, match="https://"):
        sign_in(mailbox, tmp_path)


@pytest.mark.parametrize("mechanism", ["xoauth2", "oauthbearer"])
def test_a_token_command(issuer, dovecots, connect, tmp_path_factory, mechanism):
    server = dovecots(extra=issuer.dovecot_config(tmp_path_factory.mktemp("oauth"), mechanism))
    with server.mailbox() as mailbox:
        issuer.username, token = mailbox.username, issuer.issue()["access_token"]
        assert "INBOX" in listed(connect(mailbox, password_file=None, token_command=["echo", token]))
        with pytest.raises(SignInRefused, match="token_command"):
            connect(mailbox, password_file=None, token_command=["echo", "stale"])
