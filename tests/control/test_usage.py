"""What all of the commands have in common."""

import subprocess
import sys

import pytest

from mailsorter.cli.main import COMMANDS


def test_each_has_help_with_an_example(new_desk):
    for command in {*COMMANDS, "rules import"}:
        shown = " ".join(new_desk.run(*command.split(), "--help").stdout.split())
        assert f"Example: mailsorter {command}" in shown
        assert "<bool>" not in shown


def test_login_without_oauth_and_add_on_without_a_folder_name_the_cause(new_desk, tmp_path):
    assert "none needs a login" in new_desk.run("login", code=1).stderr
    assert "There is no folder" in new_desk.run("add-on", str(tmp_path / "Downloads"), code=1).stderr


def test_wrong_usage_is_exit_code_2(new_desk):
    for arguments in (
        "history --since yesterday",
        "history --since 0001-01-01",
        "history --until=",
        "history --sender \udcff",
        "history --batch 99999999999999999999999",
        "undo 99999999999999999999999",
        "undo --sender=",
        "undo --folder=",
        "sweep --older-than=-3d",
        "forget",
        "forget --sender @",
        "forget --sender ann",
        "forget --sender a@b.example --folder Bank",
        "explain",
        "explain word --move 1",
        "restore absent",
        "rules import absent",
    ):
        assert new_desk.run(*arguments.split(), code=2).stdout == ""


def test_a_path_that_cannot_be_used_is_named(new_desk):
    too_long = "x" * 300  # unlike a missing permission, this also stops root
    new_desk.configure(top={"state_dir": too_long})
    for arguments in ("status", "history", "resume", "export", f"add-on {too_long}.xpi"):
        assert too_long in new_desk.run(*arguments.split(), code=1).stderr


def test_before_the_first_start_nothing_is_created(new_desk, tmp_path):
    assert new_desk.json("history") == []
    assert new_desk.json("undo", "--since", "1h", "--yes")["put_back"] == 0
    new_desk.run("resume")
    for arguments in (["explain", "x"], ["retrain"], ["reset", "-y"], ["backup", tmp_path / "copy"]):
        assert "run --once" in new_desk.run(*arguments, code=1).stderr
    assert "no account 'work'" in new_desk.run("pause", "-a", "work", code=1).stderr
    assert not new_desk.config.state_dir.exists()


@pytest.mark.parametrize(
    "arguments", ["history", "pause", "undo --since 1h --yes", "backup .", "reset --yes"]
)
def test_commands_that_do_not_learn_load_no_learner(desk, arguments, tmp_path):
    desk.filed("Garden")
    command = [sys.executable, "-X", "importtime", *desk.argv(*arguments.split())[1:]]
    imports = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path).stderr
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "sqlalchemy" in modules
    assert not modules & {"numpy", "scipy", "river", "alembic"}
