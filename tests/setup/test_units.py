import os
import re
import shlex
import subprocess

import pytest

from mailsorter.errors import UserError
from mailsorter.setup import units
from tests.support import programs


def analyze(tmp_path, text, *arguments):
    path = tmp_path / units.UNIT
    path.write_text(text, encoding="utf-8")
    (tmp_path / "run").mkdir(exist_ok=True)
    environment = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path / "run")}
    command = [programs.require("systemd-analyze"), *arguments, path]
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=60)


@pytest.mark.parametrize("scope", ["user", "system"])
def test_systemd_accepts_the_units(tmp_path, scope):
    text = units.unit_text(scope, tmp_path / 'a "b" 50% $HOME\\ü.toml').replace("#Load", "Load")
    assert r'a \x22b\x22 50%% $$HOME\x5cü.toml" run' in text
    done = analyze(tmp_path, text, f"--{scope}", "verify")
    assert (done.returncode, units.UNIT in done.stderr) == (0, False), done.stderr


def test_the_system_unit_is_locked_down(tmp_path, mailsorter):
    text = mailsorter("service", "--system").stdout
    assert " -m mailsorter --config /etc/%N/config.toml run\n" in text
    done = analyze(tmp_path, text, "security", "--offline=true")
    assert float(re.search(r"Overall exposure level.*: ([\d.]+)", done.stdout)[1]) <= 2.0


def test_the_user_unit_finds_what_the_shell_finds(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "/opt/my tools:.:/usr/bin:/usr/bin")
    monkeypatch.setenv("XDG_STATE_HOME", "/srv/100%")
    assert re.findall("^Environment=(.*)", units.unit_text("user", tmp_path), re.MULTILINE) == [
        '"PATH=/opt/my tools:/usr/bin"',
        '"XDG_STATE_HOME=/srv/100%%"',
    ]


@pytest.mark.parametrize("scope", ["user", "system"])
def test_a_reload_fails_for_a_broken_config(tmp_path, scope):
    config = tmp_path / "config.toml"
    check = shlex.split(re.search("^ExecReload=(.*)", units.unit_text(scope, config), re.MULTILINE)[1])
    config.write_text('[accounts.home]\nhost = "mail.example"\nusername = "me"\n')
    assert subprocess.run(check, capture_output=True).returncode == 1
    config.write_text(config.read_text() + 'password_file = "password"\n')
    assert subprocess.run(check, capture_output=True).returncode == 0


def test_installing_keeps_the_users_edits_and_other_setups(home):
    path = units.install_user_unit(home / "one.toml")
    path.write_text(edited := path.read_text().replace("Nice=5", "Nice=10"))
    units.install_user_unit(home / "one.toml")
    with pytest.raises(UserError, match="left as it is"):
        units.install_user_unit(home / "two.toml")
    assert path.read_text() == edited


def test_without_systemd_nothing_is_installed(home):
    (home / "no-systemd").touch()
    with pytest.raises(UserError, match="mailsorter run"):
        units.install_user_unit(home / "config.toml")
    assert not units.user_unit_path().exists()
