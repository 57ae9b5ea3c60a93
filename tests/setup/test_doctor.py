import json
from contextlib import closing
from pathlib import Path

import pytest

from mailsorter.demo.server import free_port
from mailsorter.service.locks import sole_daemon
from mailsorter.setup import units
from mailsorter.setup.checks import examine
from tests.setup.profiles import on, write_profile
from tests.support.daemon import Rig, fill
from tests.support.dovecot import BARE


def said(rig, level):
    findings = (finding for _, finding in examine(rig.config_path, None) if finding.level == level)
    return "\n".join(f"{finding.check}: {finding.text}" for finding in findings)


def test_no_service_and_no_tls_on_loopback_are_notes(dovecot_rig, home):
    fill(dovecot_rig.user, "Garden", count=3)
    dovecot_rig.poll()
    write_profile(home / ".thunderbird", on(dovecot_rig.mailbox))
    done = dovecot_rig.command("doctor", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"]) == (0, True)
    assert [c["check"] for c in report["checks"] if c["level"] != "ok"] == [
        "service",
        "connection",
        "Thunderbird",
    ]
    assert "1 to file to, with 3 messages" in done.stdout


def test_a_broken_config_is_a_failure_in_json_too(mailsorter):
    done = mailsorter("doctor", "--json")
    assert done.returncode == 1
    assert "`mailsorter init` writes one" in json.loads(done.stdout)["checks"][0]["text"]


@pytest.mark.parametrize(
    ("settings", "cure"),
    [
        ({"password_file": None, "password_command": "echo wrong"}, "sign-in: the server refused"),
        ({"password_file": "nowhere"}, "secret: cannot read"),
        ({"security": "tls"}, "connection: TLS with"),
        ({"watch": ["inbox", "Inbx"]}, "there is no folder Inbx"),
        ({"rules": [{"sender": "a", "folder": "Trash"}]}, "a rule files to Trash"),
        ({"top": {"state_dir": "config.toml/state"}}, "change `state_dir`"),
    ],
)
def test_each_failure_has_its_cure(dovecot_rig, settings, cure):
    dovecot_rig.configure(**settings)
    assert cure in said(dovecot_rig, "fail")


def test_a_server_that_is_down_fails(dovecot_rig):
    dovecot_rig.configure(port=free_port())
    done = dovecot_rig.command("doctor")
    assert done.returncode == 1
    assert "FAIL  connection  cannot connect" in done.stdout


def test_open_files_and_a_damaged_database_fail(dovecot_rig):
    dovecot_rig.poll()
    dovecot_rig.account.close()
    database, password = dovecot_rig.account.db.path, Path(dovecot_rig.mailbox.settings()["password_file"])
    database.write_bytes(b"not a database" * 100)
    for path in (database, password, dovecot_rig.config_path):
        path.chmod(0o666)
    failures = said(dovecot_rig, "fail")
    for cure in (f"chmod 600 {database}", f"chmod 600 {password}", "chmod o-w", "restore a backup"):
        assert cure in failures
    assert database.read_bytes() == b"not a database" * 100


def test_tls_and_what_a_server_lacks_are_reported(dovecots, tmp_path):
    with dovecots(security="tls").mailbox() as mailbox, closing(Rig(mailbox, tmp_path)) as rig:
        assert "its certificate is good for 36" in said(rig, "ok")
        rig.configure(ca_file=None)
        assert "`ca_file`" in said(rig, "fail")
    with dovecots(hide=BARE).mailbox() as mailbox, closing(Rig(mailbox, tmp_path, exclude=["Olde"])) as rig:
        mailbox.user.create("Shown")
        mailbox.user.create("Hidden", subscribe=False)
        notes = said(rig, "note")
    for note in ("no MOVE", "no UIDPLUS", "no IDLE", "Olde in `exclude`", "nothing is filed to Hidden"):
        assert note in notes


def test_only_the_unit_that_runs_this_config_counts(dovecot_rig, home):
    def install(config, state):
        command = f"{{ path=/bin/python ; argv[]=/bin/python -m mailsorter --config {config} run ; pid=0 }}"
        properties = f"LoadState=loaded\nActiveState={state}\nUnitFileState=enabled\nExecStart={command}\n"
        (home / "unit.state").write_text(properties)

    install(dovecot_rig.config_path, "failed")
    assert "systemctl --user restart mailsorter" in said(dovecot_rig, "fail")
    install(dovecot_rig.config_path, "active")
    assert "commands do not reach it" in said(dovecot_rig, "fail")
    with sole_daemon(dovecot_rig.config.state_dir):
        assert "service: running" in said(dovecot_rig, "ok")
    assert units.reload_advice(dovecot_rig.config_path) == "run: systemctl --user reload mailsorter"
    install("/another.toml", "failed")
    assert "service: not installed" in said(dovecot_rig, "note")
    assert "SIGHUP" in units.reload_advice(dovecot_rig.config_path)
