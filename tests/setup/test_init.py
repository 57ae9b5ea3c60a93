import json
import subprocess
import sys
import time
from contextlib import closing

import pexpect
import pytest
import requests

from mailsorter.config import secrets
from mailsorter.config.load import load_config
from mailsorter.imap.session import Session
from mailsorter.service.account import Account
from mailsorter.setup.providers import provider_for
from tests.setup.profiles import on, write_profile
from tests.support.daemon import about, fill
from tests.support.desktop_keyring import desktop_keyring
from tests.support.tokens import CLIENT_ID, TokenServer


def options_for(mailbox):
    return [
        mailbox.username,
        "--host",
        mailbox.host,
        "--port",
        str(mailbox.port),
        "--security",
        mailbox.security,
    ]


@pytest.fixture
def init(mailsorter, dovecot_mailbox):
    def run(*more, mailbox=dovecot_mailbox, password=f"{dovecot_mailbox.password}\n"):
        return mailsorter("init", *options_for(mailbox), "--password-stdin", *more, stdin=password)

    return run


def files_in(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


def test_at_a_terminal_from_thunderbird_to_a_running_service(dovecot_mailbox, home):
    fill(dovecot_mailbox.user, "Garden", "Bank", count=20)
    write_profile(
        home / ".thunderbird",
        {"hostname": "other.example", "address": "o@other.example"},
        on(dovecot_mailbox),
    )
    with pexpect.spawn(
        sys.executable, ["-m", "mailsorter", "init"], encoding="utf-8", timeout=90
    ) as terminal:
        shown = ""
        for question, answer in [
            ("Type a number", "7"),
            ("Type a number", "2"),
            ("Password:", "mistyped"),
            ("Password:", dovecot_mailbox.password),
            ("Your choice", "soon"),
            ("Your choice", " Read"),
            ("dashboard", ""),
            ("Start mailsorter now", "y"),
        ]:
            terminal.expect_exact(question)
            shown += terminal.before
            terminal.sendline(answer)
        shown += terminal.read()
    assert terminal.exitstatus == 0, shown
    assert dovecot_mailbox.password not in shown
    for said in (
        "refused to sign in",
        "Would have filed",
        "Garden",
        "check_all_folders_for_new",
        "o@other.example too",
    ):
        assert said in shown
    config = load_config(None)
    assert config.web and config.accounts["me@example.org"].file_when == "read"
    assert (home / ".config/systemd/user/mailsorter.service").exists()
    assert (home / "systemctl.calls").read_text().splitlines()[-2:] == [
        f"--user enable {home}/.config/systemd/user/mailsorter.service",
        "--user reload-or-restart mailsorter.service",
    ]


def test_the_preview_changes_nothing_and_the_first_start_builds_on_it(init, dovecot_mailbox, monkeypatch):
    user = dovecot_mailbox.user
    fill(user, "Garden", "Bank", count=30)
    user.deliver(before := about("Garden"))
    untouched = user.snapshot()
    report = json.loads(init("--json", "--file-when", "arrival").stdout)
    assert user.snapshot() == untouched
    garden = report["preview"]["Garden"]
    assert (garden["messages"], garden["filed_right"], report["service"]) == (30, 1, False)
    assert 0.3 < garden["filed"] < 1  # the first of them had nothing to go by

    user.deliver(between := about("Bank"), arrived=time.time())
    fetched, fetch = [], Session.fetch
    monkeypatch.setattr(Session, "fetch", lambda *args: fetched.extend(args[2]) or fetch(*args))
    with closing(Account(report["account"], load_config(None))) as account:
        account.run_once()
        assert len(fetched) == 1
        user.deliver(after := about("Bank"))
        account.run_once()
    assert [user.where(raw) for raw in (before, between, after)] == [["INBOX"], ["INBOX"], ["Bank"]]


def test_the_password_is_only_in_a_private_file(init, mailsorter, dovecot_mailbox, home):
    done = init(password=f"\ufeff{dovecot_mailbox.password}\r\n")
    assert "No folder holds mail yet" in done.stdout
    [path] = [path for path, data in files_in(home).items() if dovecot_mailbox.password.encode() in data]
    assert (path.suffix, path.stat().st_mode & 0o777) == (".password", 0o600)
    assert not (home / "systemctl.calls").exists()
    assert mailsorter("doctor").returncode == 0


@pytest.mark.parametrize(
    ("more", "password", "said"),
    [
        ([], "wrong\n", "refused to sign in"),
        ([], "", "is empty"),
        (["--file-when", "soon"], None, "a delay such as"),
        ([], "w\0i\0d\0e\0\n", "not UTF-8"),
        (["--security", "ssl"], None, "'starttls'"),
        (["--port", "0"], None, "nothing was written"),
        (["--name", "../up"], None, "also a file name"),
        (["--keyring"], None, "--no-keyring"),
        (["--add"], None, "There is no config"),
    ],
)
def test_a_failure_leaves_nothing_behind(init, dovecot_mailbox, home, more, password, said):
    before = files_in(home)
    done = init(*more, password=dovecot_mailbox.password if password is None else password)
    assert done.returncode and said in " ".join(done.stderr.replace("│", "").split())
    assert files_in(home) == before


def test_a_config_is_never_overwritten_but_can_be_added_to(init, dovecot, home):
    init("--no-preview", "--web")
    before, path = files_in(home), home / ".config/mailsorter/config.toml"
    assert "exists already" in init().stderr
    assert "has this account already" in init("--add").stderr
    assert files_in(home) == before
    assert init("--add", "--no-preview", mailbox=dovecot.mailbox("Zoë@example.org")).returncode == 0
    assert path.read_bytes().startswith(before[path])
    assert list(load_config(path).accounts)[1:] == ["zoë@example.org"]


def test_without_a_terminal_no_server_is_guessed(mailsorter, home):
    assert "Give the address" in mailsorter("init").stderr
    assert "Give --host" in mailsorter("init", "me@example.org", "--password-stdin", stdin="x").stderr
    write_profile(
        home / ".thunderbird", *({"hostname": f"{n}.example", "address": f"me@{n}.example"} for n in "ab")
    )
    assert "Name one of them: me@a.example, me@b.example" in mailsorter("init").stderr


def test_a_closed_standard_input_is_no_terminal():
    command = ["sh", "-c", '"$0" -m mailsorter init <&-', sys.executable]
    assert "Give the address" in subprocess.run(command, capture_output=True, text=True).stderr


def test_a_private_certificate_is_refused_until_it_is_named(init, dovecots):
    mailbox = dovecots(security="tls").mailbox()
    assert "is not trusted" in init(mailbox=mailbox).stderr
    assert init("--ca-file", mailbox.ca_file, "--no-preview", mailbox=mailbox).returncode == 0


def test_the_keyring_can_hold_the_password(init, dovecot_mailbox, home, monkeypatch):
    monkeypatch.setenv("MAILSORTER_CONFIG", str(path := home / "config.toml"))
    with desktop_keyring(monkeypatch) as desktop:
        desktop.start()
        assert "in your keyring" in init("--keyring", "--no-preview").stdout
        assert secrets.password(*load_config(path).accounts.values()) == dovecot_mailbox.password
    assert not any(dovecot_mailbox.password.encode() in data for data in files_in(home).values())


_AT_A_LOCAL_MICROSOFT = """
from dataclasses import replace
from mailsorter.cli.main import main
from mailsorter.imap.oauth import ISSUERS
from mailsorter.setup import providers

local = dict(host="{server.host}", port={server.port}, security="none", domains="provider.example")
providers.PROVIDERS = [replace(providers.provider_for("me@outlook.com", None), **local)]
ISSUERS["microsoft"] = replace(ISSUERS["microsoft"], authorize_url="{url}/authorize", token_url="{url}/token")
main()
"""


def test_a_provider_without_passwords_signs_in_by_browser_and_init_goes_on(dovecots, tmp_path_factory, home):
    with TokenServer() as tokens:
        server = dovecots(extra=tokens.dovecot_config(tmp_path_factory.mktemp("oauth")))
        tokens.username = "me@provider.example"
        script = _AT_A_LOCAL_MICROSOFT.format(server=server, url=tokens.url)
        arguments = ["-c", script, "init", tokens.username, "--no-preview", "--no-web", "--file-when=auto"]
        with pexpect.spawn(sys.executable, arguments, encoding="utf-8", timeout=30) as terminal:
            terminal.expect_exact("Client ID")
            terminal.sendline(CLIENT_ID)
            terminal.expect(rf"({tokens.url}\S+)\s")
            assert requests.get(terminal.match[1]).ok
            terminal.expect_exact("Start mailsorter now")
            assert f"Signed in as {tokens.username}" in terminal.before
            terminal.sendline("n")
            terminal.expect_exact("What next")
    assert not (home / ".config/systemd").exists()


def test_providers_are_known_by_domain_or_by_host():
    assert provider_for("Me@GMail.com", None).host == "imap.gmail.com"
    assert provider_for("me@company.example", "outlook.office365.com").oauth == "microsoft"
    assert provider_for("me@hotmail.com", "IMAP-mail.outlook.com").oauth == "microsoft"
    assert provider_for("me@company.example", "imap.googlemail.com").oauth == "google"
    icloud = provider_for("me@icloud.com", None)
    assert [icloud.username_for(address) for address in ("me@iCloud.com", "me@own.example")] == [
        "me",
        "me@own.example",
    ]
    assert provider_for("me@gmail.com", "mirror.example") is None
    assert provider_for("me@example.org", "127.0.0.1") is None
