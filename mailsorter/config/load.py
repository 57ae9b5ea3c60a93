"""Reads the config file, and reports all that is wrong with it at once."""

import difflib
import os.path
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from mailsorter.config.schema import SECRET_KEYS, AccountConfig, Config, Table, table_in
from mailsorter.config.write import toml_key
from mailsorter.errors import UserError

MAX_BYTES = 1024 * 1024
_SLIPS = {
    "^```": "Remove the lines of ```, which only frame an example.",
    "[“”„‘’]": 'That line has curly quotes: use straight ones (").',
    "[\u00a0\u200b\u3000\ufeff]": "That line has a special or invisible space: type it again.",
    r"\r(?!$)": "Save it with LF or CRLF line ends.",
    r"\\": "Inside quotes, write a backslash twice, or use / in its place.",
    r"^\s*\[+accounts\.[^\"'\]]*[^\w.\]-]": 'Put such a name in quotes, as in [accounts."me@example.org"].',
    r"=\s*(True|False|TRUE|FALSE|yes|no)\s*$": "Write true or false, in lower case.",
    r"=\s*[^\s\"'\[{]": 'Put text in quotes, as in host = "imap.example.org".',
}


class ConfigError(UserError):
    pass


def config_path(named: Path | None) -> Path:
    """No shell expands the ~ of `--config=~/file`, or of a variable in a unit."""
    default = platformdirs.user_config_path("mailsorter") / "config.toml"
    return Path(os.path.expanduser(named or default)).absolute()  # noqa: PTH111 (never raises)


def load_config(path: Path | None) -> Config:
    path = config_path(path)
    return parse_config(read_text(path), path)


def parse_config(text: str, path: Path, heading: str = "") -> Config:
    """`path` is where the text is, or is going to be."""
    document = _parse_toml(text, path)
    problems = list(_account_problems(document))
    try:
        config = Config.model_validate(document, context={"base": path.parent})
    except ValidationError as error:
        strays = {("accounts", name) for name in _stray_accounts(document)}
        problems[:0] = [_describe(each) for each in error.errors() if each["loc"][:2] not in strays]
    if problems:
        raise ConfigError("\n  ".join([heading or f"{path} needs mending:", *problems]))
    return config


def choose_accounts(config: Config, name: str | None) -> list[str]:
    """The named account, or all of them."""
    if name is None:
        return list(config.accounts)
    if name not in config.accounts:
        raise UserError(f"There is no account {name!r}. The config has: {', '.join(config.accounts)}.")
    return [name]


def choose_account(config: Config, name: str | None) -> str:
    """The named account, or the only one."""
    first, *others = choose_accounts(config, name)
    if others:
        raise UserError(f"Say which account with --account: {', '.join(config.accounts)}.")
    return first


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ConfigError(f"{path} is over 1 MB, which is too large for a config file.")
        return data.decode("utf-8-sig")
    except FileNotFoundError:
        raise ConfigError(f"There is no config at {path}. `mailsorter init` writes one.") from None
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not in UTF-8. Save it again with that encoding.") from None


def _parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}.{_syntax_hint(text, str(error))}") from None
    except RecursionError:
        raise ConfigError(f"{path} is nested too deeply to be a config file.") from None


def _syntax_hint(text: str, error: str) -> str:
    """The line itself is not quoted: someone may have put a password on it."""
    place = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
    return next((f" {hint}" for slip, hint in _SLIPS.items() if re.search(slip, line)), "")


def _stray_accounts(document: dict[str, Any]) -> list[str]:
    """Names with only sub-tables, as when an example for [accounts.home] is pasted beside another account."""
    accounts = document.get("accounts")
    if not isinstance(accounts, dict) or len(accounts) < 2:
        return []
    return [
        name
        for name, account in accounts.items()
        if isinstance(account, dict) and account and set(account) <= {"rules", "folders", "oauth"}
    ]


def _account_problems(document: dict[str, Any]) -> Iterator[str]:
    # Checked here because pydantic skips a model's own checks once any of its fields has failed.
    accounts = document.get("accounts")
    if not isinstance(accounts, dict):
        return
    strays = set(_stray_accounts(document))
    for name, account in accounts.items():
        if isinstance(account, dict):
            given = [key for key in SECRET_KEYS if account.get(key, False) is not False]
            if name in strays:
                others = ", ".join(toml_key(other) for other in accounts if other != name)
                yield f"accounts.{name}: there is no such account. In place of {name}, write one of: {others}"
            elif not given:
                yield f"accounts.{name}: say how to sign in, with one of {', '.join(SECRET_KEYS)}"
            elif len(given) > 1:
                yield f"accounts.{name}: keep only one of {' and '.join(given)}"


def _describe(error: ErrorDetails) -> str:
    parts = [part + 1 if isinstance(part, int) else part for part in error["loc"] if part != "[key]"]
    key = ".".join(map(str, parts))
    if error["type"] == "extra_forbidden":
        return f"{key}: unknown key{_hint(error['loc'])}"
    if key == "accounts" and error["type"] in ("missing", "too_short"):
        return "accounts: there is none. Add a table such as [accounts.home]"
    if error["type"] == "missing":
        return f"{key}: this key is required"
    if error["type"] in ("model_type", "dict_type"):
        return f"{key}: should be a table, such as [{'accounts.home' if parts[0] == 'accounts' else key}]"
    if error["type"] == "tuple_type":
        cure = f"begin each with [[{key}]], in double brackets" if parts[-1] == "rules" else 'use ["a", "b"]'
        return f"{key}: should be a list: {cure}"
    if error["type"] == "string_type":
        return f"{key}: should be text, in quotes"
    return f"{key}: {error['msg'].removeprefix('Value error, ').removeprefix('Input ')}"


def _hint(location: tuple[int | str, ...]) -> str:
    typed = str(location[-1]).lower()
    if typed == "password":
        return ". A password never goes in the config: put it in a file and name that with password_file"
    table: type[Table] = Config
    for part in location[:-1]:
        if field := table.model_fields.get(str(part)):
            table = table_in(field.annotation) or table
    if typed in Config.model_fields and table is not Config:
        return ". It belongs at the top of the file, above the first table"
    if typed in AccountConfig.model_fields and typed not in table.model_fields:
        return ". It belongs to an account: put it right below a line such as [accounts.home]"
    close = difflib.get_close_matches(typed, table.model_fields, n=1)
    return f". Did you mean {close[0]}?" if close else ""
