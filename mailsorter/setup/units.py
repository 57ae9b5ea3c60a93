"""Fills in, installs and asks about the systemd units."""

import os
import re
import subprocess
import sys
from pathlib import Path

import platformdirs

from mailsorter.config.load import config_path
from mailsorter.errors import UserError

UNIT = "mailsorter.service"
SYSTEMCTL_SECONDS = 100
"""A little longer than systemd itself waits for a start."""


def unit_text(scope: str, config: Path | None) -> str:
    """The "user" or "system" unit, for this installation. Without a path it keeps the unit's own config."""
    here = Path(__file__).parent
    # A wheel has the units inside the package, and a checkout has them at its top.
    folder = next(path for path in (here / "systemd", here.parents[1] / "systemd") if path.is_dir())
    text = (folder / scope / UNIT).read_text(encoding="utf-8")
    # -P keeps Python from importing whatever lies in the working directory, which is the user's home.
    program = f"{_quoted(sys.executable)} -P -m mailsorter"
    option = f" --config {_quoted(str(config).replace('$', '$$'))}" if config else None
    text = re.sub(
        r"^(Exec\w+)=\S+/mailsorter( --config \S+)?",
        lambda line: f"{line[1]}={program}{option or line[2] or ''}",
        text,
        flags=re.MULTILINE,
    )
    return text.replace("#Environment=\n", _environment())


def _environment() -> str:
    """A user service lacks what the shell's profile sets: it would miss commands, and keep other state."""
    folders = [folder for folder in os.get_exec_path() if Path(folder).is_absolute()]
    values = {
        "PATH": os.pathsep.join(dict.fromkeys(folders)),
        "XDG_STATE_HOME": platformdirs.user_state_dir(),
    }
    return "".join(f"Environment={_quoted(f'{name}={value}')}\n" for name, value in values.items())


def user_unit_path() -> Path:
    return platformdirs.user_config_path("systemd") / "user" / UNIT


def has_user_manager() -> bool:
    return _systemctl("--user", "show", "--property=Version").returncode == 0


def install_user_unit(config: Path) -> Path:
    """Also starts it, now and at each login. If it is running, it reads the config again."""
    path, text = user_unit_path(), unit_text("user", config)
    if not has_user_manager():
        raise UserError("systemd runs no user services here. Start the daemon with `mailsorter run`.")
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        elif _start_line(path.read_text(encoding="utf-8", errors="replace")) != _start_line(text):
            raise UserError(
                f"{path} runs another installation or config, and is left as it is. To replace it, stop the "
                "service, delete that file and run `mailsorter service --install`."
            )
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None
    # By its path, since systemd may not share this shell's XDG_CONFIG_HOME.
    for step in (["enable", str(path)], ["reload-or-restart", UNIT]):
        if (done := _systemctl("--user", *step)).returncode:
            raise UserError(
                f"`systemctl --user {' '.join(step)}` failed: {done.stderr.strip()}\n"
                "`journalctl --user -u mailsorter` has the daemon's own words."
            )
    return path


def unit_state(config: Path) -> tuple[str, dict[str, str]] | None:
    """The scope ("--user" or "--system") and the properties of the installed unit that runs this config."""
    for scope in ("--user", "--system"):
        done = _systemctl(scope, "show", "--property=LoadState,ActiveState,UnitFileState,ExecStart", UNIT)
        state = dict(line.partition("=")[::2] for line in done.stdout.splitlines())
        named = re.search(r" --config (.+?) run\b", state.get("ExecStart", ""))
        runs = Path(named[1]) if named else config_path(None)
        if state.get("LoadState") == "loaded" and runs.resolve() == config.resolve():
            return scope, state
    return None


def systemctl_in(scope: str) -> str:
    return "systemctl --user" if scope == "--user" else "sudo systemctl"


def reload_advice(config: Path) -> str:
    """How to have the daemon that runs this config read it again."""
    scope, state = unit_state(config) or ("", {})
    active = state.get("ActiveState") == "active"
    return f"run: {systemctl_in(scope)} reload mailsorter" if active else "send it SIGHUP."


def _start_line(text: str) -> list[str]:
    return re.findall(r"^ExecStart=.*", text, re.MULTILINE)


def _quoted(word: str) -> str:
    """As systemd.syntax(7) and systemd.unit(5) want it."""
    escaped = re.sub(r'["\\\x00-\x1f]', lambda found: f"\\x{ord(found[0]):02x}", word).replace("%", "%%")
    return escaped if re.fullmatch(r"[\w/.@+=:-]+", escaped) else f'"{escaped}"'


def _systemctl(*arguments: str) -> subprocess.CompletedProcess[str]:
    command = ["systemctl", *arguments]
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=SYSTEMCTL_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 1, "", str(error))
