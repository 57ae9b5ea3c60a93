"""Finds Thunderbird's profiles and the IMAP accounts in them. Reads only, and never its saved passwords."""

import configparser
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from mailsorter.errors import UserError

NEW_MAIL_SETTING = "mail.server.default.check_all_folders_for_new"
NEW_MAIL_ADVICE = (
    "Thunderbird looks for new mail in the inbox only, so filed mail can seem lost. In Settings > General > "
    f"Config Editor, set {NEW_MAIL_SETTING} to true."
)

_ROOTS = (
    ".thunderbird",
    "snap/thunderbird/common/.thunderbird",
    ".var/app/*.[Tt]hunderbird*/.thunderbird",
    ".var/app/*.[Tt]hunderbird*/config/thunderbird",
)
_PREFERENCE = re.compile(
    r'^[ \t]*user_pref\(\s*"([^"\n]+)"\s*,\s*("(?:[^"\\\n]|\\.)*"|[-\w]+)\s*\)', re.MULTILINE
)
_SECURITY = {"0": "none", "1": "starttls", "2": "starttls", "3": "tls"}
_OAUTH2 = "10"


@dataclass(frozen=True, slots=True)
class ThunderbirdAccount:
    address: str
    host: str
    port: int
    security: str
    username: str
    uses_oauth: bool
    checks_all_folders: bool
    directory: Path
    """Holds its msgFilterRules.dat."""


def find_profiles() -> list[Path]:
    """Of a native, Snap or Flatpak install. Those that Thunderbird opens by default come first."""
    roots = [root for pattern in _ROOTS for root in sorted(Path.home().glob(pattern))]
    roots.append(platformdirs.user_config_path("thunderbird"))
    listed = sorted((entry for root in roots for entry in _listed_in(root)), key=lambda entry: entry[0])
    return list(dict.fromkeys(path.resolve() for _, path in listed if (path / "prefs.js").is_file()))


def find_accounts(profile: Path | None = None) -> list[ThunderbirdAccount]:
    """Those of one profile, or of all. An account that is in several counts once."""
    found: dict[tuple[str, str], ThunderbirdAccount] = {}
    for path in [profile] if profile else find_profiles():
        for account in _accounts_in(path):
            found.setdefault((account.host.lower(), account.username), account)
    return list(found.values())


def _listed_in(root: Path) -> list[tuple[int, Path]]:
    """Each profile with its rank. An install's own default outranks the older `Default=1`."""
    index = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    # Unindented, since configparser would take an indented line as part of the one before.
    with suppress(OSError, configparser.Error):
        index.read_file(line.strip() for line in _text(root / "profiles.ini").splitlines())
    found = []
    for name, section in index.items():
        if name.lower().startswith("install") and section.get("default"):
            found.append((0, root / section["default"]))
        elif section.get("path"):
            found.append((1 if section.get("default") == "1" else 2, root / section["path"]))
    return found


def _accounts_in(profile: Path) -> list[ThunderbirdAccount]:
    preferences = _preferences(profile)

    def of(kind: str, key: str, name: str, default: str = "") -> str:
        return preferences.get(
            f"mail.{kind}.{key}.{name}", preferences.get(f"mail.{kind}.default.{name}", default)
        )

    found = []
    for key in map(str.strip, preferences.get("mail.accountmanager.accounts", "").split(",")):
        server = of("account", key, "server")
        # Before version 102, a changed host or user name was kept beside the first one.
        host = of("server", server, "realhostname") or of("server", server, "hostname")
        username = of("server", server, "realuserName") or of("server", server, "userName")
        if of("server", server, "type") != "imap" or not (host and username):
            continue
        identity = of("account", key, "identities").partition(",")[0].strip()
        security = _SECURITY.get(of("server", server, "socketType", "0"), "tls")
        port = of("server", server, "port")
        relative = of("server", server, "directory-rel").removeprefix("[ProfD]")
        found.append(
            ThunderbirdAccount(
                address=of("identity", identity, "useremail") or username,
                host=host,
                port=int(port)
                if re.fullmatch("[1-9][0-9]{0,4}", port)
                else 993
                if security == "tls"
                else 143,
                security=security,
                username=username,
                uses_oauth=of("server", server, "authMethod") == _OAUTH2,
                checks_all_folders=of("server", server, "check_all_folders_for_new") == "true",
                directory=profile / (relative or of("server", server, "directory") or f"ImapMail/{host}"),
            )
        )
    return found


def _preferences(profile: Path) -> dict[str, str]:
    try:
        text = _text(profile / "prefs.js")
    except OSError as error:
        raise UserError(
            f"Cannot read {profile / 'prefs.js'}: {error.strerror}. Thunderbird shows its profile's folder "
            "under Help > Troubleshooting Information."
        ) from None
    with suppress(OSError):
        text += "\n" + _text(profile / "user.js")
    found = {}
    for name, value in _PREFERENCE.findall(text):
        with suppress(ValueError):
            found[name] = json.loads(value, strict=False).strip() if value.startswith('"') else value
    return found


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")
