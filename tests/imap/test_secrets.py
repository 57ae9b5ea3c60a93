import shlex
import subprocess

import pytest

from mailsorter.config import secrets
from mailsorter.config.schema import AccountConfig
from mailsorter.errors import UserError
from tests.support.desktop_keyring import desktop_keyring


def password(**source):
    return secrets.password(AccountConfig(host="mail.example", username="me", **source))


@pytest.mark.parametrize("saved", ["pä ss", "pä ss\n", "\ufeffpä ss\r\n", "pä ss\nlogin: me\n"])
def test_each_source_gives_the_first_line(saved, tmp_path, monkeypatch):
    (tmp_path / "secret").write_bytes(saved.encode())
    monkeypatch.setenv("SECRET", saved)
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert {
        password(password_file=tmp_path / "secret"),
        password(password_command=["cat", str(tmp_path / "secret")]),
        password(password_env="SECRET"),
        password(password_credential="secret"),
    } == {"pä ss"}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ({"password_file": "missing"}, "No such file"),
        ({"password_file": "empty"}, "is empty"),
        ({"password_file": "wide"}, "UTF-8"),
        ({"password_command": "no-such-program"}, "cannot run"),
        ({"password_command": "sh -c 'echo hunter2; echo hunter2 >&2; exit 3'"}, "status 3"),
        ({"password_command": "sleep 5"}, "no secret within"),
        ({"password_env": "NO_SUCH_VARIABLE"}, "not set"),
        ({"password_credential": "imap"}, "LoadCredential"),
    ],
)
def test_a_failure_names_its_cause_and_never_the_secret(source, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CREDENTIALS_DIRECTORY", raising=False)
    monkeypatch.setattr(secrets, "COMMAND_SECONDS", 0.2 if "within" in cause else 30)
    (tmp_path / "empty").write_text("\n")
    (tmp_path / "wide").write_text("hunter2", encoding="utf-16")
    with pytest.raises(UserError, match=cause) as error:
        password(**source)
    assert "hunter2" not in str(error.value)


def test_a_keyring_that_starts_late_is_empty_and_is_locked(monkeypatch):
    with desktop_keyring(monkeypatch) as desktop:
        with pytest.raises(secrets.NotNow, match="not running"):
            password(password_keyring=True)
        desktop.start()
        with pytest.raises(UserError, match="no password for me@mail") as error:
            password(password_keyring=True)
        cure = shlex.split(str(error.value).partition("Run: ")[2])
        subprocess.run(cure, input="pä ss \n".encode(), check=True)
        assert password(password_keyring=True) == "pä ss "
        desktop.lock()
        with pytest.raises(secrets.NotNow, match="locked"):
            password(password_keyring=True)
