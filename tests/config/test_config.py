import re
import tomllib
from datetime import time
from pathlib import Path

import pytest

from mailsorter.config.load import ConfigError, load_config, parse_config
from mailsorter.config.reference import reference, tables
from mailsorter.config.schema import SECRET_KEYS
from mailsorter.config.write import toml_key, toml_value

ROOT = Path(__file__).parents[2]
EXAMPLE = (ROOT / "config.example.toml").read_text(encoding="utf-8")
ACCOUNT = '[accounts.home]\nhost = "imap.example.org"\nusername = "me"\npassword_file = "secret"\n'


def problems(text):
    with pytest.raises(ConfigError) as error:
        parse_config(text, Path("/config.toml"))
    return str(error.value)


def test_the_reference_is_current():
    assert (ROOT / "docs/config.md").read_text(encoding="utf-8") == reference(), "run: make docs"


def test_the_example_has_every_key():
    def keys_in(value):
        items = (
            value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
        )
        return {found for key, inner in items for found in (key, *keys_in(inner))}

    shown = keys_in(tomllib.loads(re.sub(r"(?m)^# (?=\w+ = )", "", EXAMPLE)))
    assert {key for _, table in tables() for key in table.model_fields} - shown == set()


@pytest.mark.parametrize("key", re.findall(r"(?m)^# (\w+) = ", EXAMPLE))
def test_the_example_is_valid_with_each_line_uncommented(key):
    text = EXAMPLE.replace("\npassword_file", "\n#") if key in SECRET_KEYS else EXAMPLE
    changed = parse_config(text.replace(f"\n# {key} = ", f"\n{key} = "), ROOT / "config.toml")
    assert changed != load_config(ROOT / "config.example.toml")


@pytest.mark.parametrize("page", sorted((ROOT / "docs").glob("*.md")), ids=lambda page: page.name)
def test_whole_configs_in_the_docs_are_valid(page):
    for block in re.findall(r"(?s)```toml\n(.*?)```", page.read_text(encoding="utf-8")):
        if "username" in block:
            assert parse_config(block, page).accounts


def test_a_bom_crlf_case_and_stray_spaces_change_nothing(tmp_path):
    clean, messy = tmp_path / "clean.toml", tmp_path / "messy.toml"
    clean.write_text(f'{ACCOUNT}security = "starttls"\nfile_when = "10m"\nexclude = ["Old"]\n')
    text = ACCOUNT.replace('.org"', '.org "') + 'security = " STARTTLS"\nfile_when = "10M"\nexclude = "Old"'
    messy.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_config(messy) == load_config(clean)
    assert load_config(messy).accounts["home"].password_file == tmp_path / "secret"


@pytest.mark.parametrize("typed", ['"7:30"', '" 07:30 "', '"07:30:00"', "07:30:00"])
def test_a_time_of_day_as_people_type_it(typed):
    config = parse_config(f"{ACCOUNT}digest_at = {typed}", Path("/config.toml"))
    assert config.accounts["home"].digest_at == time(7, 30)


def test_a_tilde_in_the_configs_path_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "config.toml").write_text(ACCOUNT)
    assert load_config(Path("~/config.toml")).accounts["home"].password_file == tmp_path / "secret"


def test_written_text_reads_back_the_same():
    text = 'a "b" \\ \t\n\x7f\u202e ë 😀'
    assert tomllib.loads(f"{toml_key(text)} = {toml_value({'k': text})}") == {text: {"k": text}}


def test_all_problems_come_at_once_each_with_its_key():
    text = problems('poll_second = 1\n[accounts.home]\nhost = "a.example"\nport = 0\nsecurity = "none"\n')
    for said in (
        "poll_second: unknown key. Did you mean poll_seconds?",
        "accounts.home.port: should be greater",
        "accounts.home.security: ",
        "accounts.home.username: this key is required",
        "accounts.home: say how to sign in",
    ):
        assert said in text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("file_when = “read”", "curly quotes"),
        ('file_when\u00a0= "read"', "invisible space"),
        ("```", "frame an example"),
        ("file_when = read", "Put text in quotes"),
        ("file_junk = True", "in lower case"),
        ('exclude = "Old\\Mail"', "backslash"),
        ("password = hunter2", "Put text in quotes"),
        ('password = "hunter2"', "never goes in the config"),
        ("poll_seconds = 5", "at the top of the file"),
        ('[web]\nfile_when = "read"', "belongs to an account"),
        ('[web]\nhost = "localhost:80"', "The port has a key of its own"),
        ('password_env = "P"', "keep only one of"),
        ("digest_at = 7", '"07:00"'),
        ('digest_at = "7pm"', '"07:00"'),
        ('digest_at = "25:00"', "hour must be"),
        ("file_when = 10", "text, in quotes"),
        ('ca_file = "a\\u0000"', "no path"),
        ('[accounts.home.rules]\nsender = "a"', "[[accounts.home.rules]]"),
        ('[[accounts.hoem.rules]]\nsender = "a"\nleave = true', "In place of hoem, write one of: home"),
        ("[accounts.me@example.org]", "name in quotes"),
        ("port = " + "9" * 5000, "not valid TOML"),
        ("exclude = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_slip_is_named(line, cause):
    text = problems(f"{ACCOUNT}{line}\n")
    assert cause in text
    assert "hunter2" not in text


@pytest.mark.parametrize(
    ("data", "cause"),
    [(ACCOUNT.encode("utf-16"), "not in UTF-8"), (b"#" * 2**21, "over 1 MB")],
    ids=["utf-16", "large"],
)
def test_a_file_that_cannot_be_a_config_is_refused(tmp_path, data, cause):
    (tmp_path / "config.toml").write_bytes(data)
    with pytest.raises(ConfigError, match=cause):
        load_config(tmp_path / "config.toml")


def test_rules_for_an_account_that_is_not_there_get_one_cure():
    told = problems(ACCOUNT + '[[accounts.work.rules]]\nsender = "ann"\nleave = true\n')
    assert told.splitlines()[1:] == [
        "  accounts.work: there is no such account. In place of work, write one of: home"
    ]
