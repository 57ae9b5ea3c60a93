"""`mailsorter evaluate`, as a user runs it."""

import json
import os
import pty
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from mailsorter.cli.main import make_app
from mailsorter.errors import UserError
from tests.support.daemon import about, fill
from tests.support.user import DELETED, SEEN

HOME = {"Inbox": "Choir", "Money/Bank": "Bank", "Spam": "Travel"}


def evaluate(*arguments):
    return CliRunner().invoke(make_app(), ["evaluate", *map(str, arguments)], catch_exceptions=False).stdout


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_the_report_agrees_with_the_predictions(tree, command, tmp_path):
    root = tree(HOME)
    done = command("evaluate", root, "--json", "--predictions", tmp_path / "out")
    assert (done.returncode, done.stderr) == (0, "")
    report, rows = json.loads(done.stdout), lines(tmp_path / "out")
    assert rows[0] == {
        "source": "Inbox/0000.eml",
        "label": "Inbox",
        "ranked": [],
        "confidence": 0,
        "filed": False,
    }
    assert len(rows) == report["messages"] == 60
    assert report["top1"] == sum(row["ranked"][:1] == [row["label"]] for row in rows) / 60 > 0.85
    assert report["filed"] == sum(row["filed"] for row in rows) / 60
    assert {row["ranked"][0] for row in rows if row["filed"]} == {"Money/Bank"}
    assert set(report["folders"]) == set(HOME)
    assert report["without_junk_and_rules"]["messages"] == 40


def test_a_delay_longer_than_the_mailbox_leaves_nothing_to_go_on(tree):
    assert json.loads(evaluate(tree(HOME), "--json", "--delay", 100))["top1"] == 0


def test_spam_task(tree, tmp_path):
    report = json.loads(
        evaluate(tree(HOME), "--task=spam", "--folds=3", "--json", "--predictions", tmp_path / "out")
    )
    assert {row["label"] for row in lines(tmp_path / "out")} == {"spam", "ham"}
    assert (report["top1"], report["junk"]["false_positives"], report["junk"]["roc_area"]) == (1, 0, 1)


def test_author_task(tree):
    report = json.loads(
        evaluate(tree({"ann": "Bank", "bo": "Chess"}), "--task=author", "--folds=2", "--json")
    )
    assert (report["top1"], set(report["folders"])) == (1, {"ann", "bo"})


def test_the_test_part_is_shown_only_when_asked(tree, tmp_path):
    root = tree(HOME)
    for options, first, last in (([], "0036", "0047"), (["--show-test"], "0048", "0059")):
        evaluate(root, "--split", *options, "--predictions", tmp_path / "out")
        rows = lines(tmp_path / "out")
        assert (rows[0]["source"][-8:-4], rows[-1]["source"][-8:-4]) == (first, last)


def test_learners_are_compared_and_drawn(tree, tmp_path):
    root = tree({"$\\broken{$ 請求書": "Bank", "[red]\x1b[2J": "Chess", "Garden": "Garden"})
    text = evaluate(root, "--learner", "default", "--learner", "majority", "--plot", tmp_path / "chart.png")
    assert "[red]" in text
    assert "\x1b" not in text
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
    [majority] = json.loads(evaluate(root, "--learner", "default,majority", "--json"))["compared"]
    gain = majority["top1_difference"]
    assert gain["low"] < gain["mean"] < gain["high"] < -0.3


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--account", "home"], "either a path"),
        (["--folds", "2", "--split"], "either --folds or --split"),
        (["--folds", "2", "--delay", "1"], "do not go with"),
        (["--folds", "50"], "there are 2"),
        (["--split"], "too few"),
        (["--delay", "inf"], "take a number"),
        (["--precision", "95"], "such as 0.95"),
        (["--task", "spam"], "there is no spam"),
        (["--learner", "default,nope"], "no learner named 'nope'. Choose from: default, svm"),
        (["--extractor", "nope"], "no extractor named"),
        (["--detector", "nope"], "no drift detector named"),
        (["--plot", "chart.doc"], "must end in"),
        (["--predictions", "/no/such/folder/file"], "Cannot write"),
    ],
)
def test_mistakes_are_explained(tree, options, words):
    with pytest.raises(UserError, match=words):
        evaluate(tree({"Bank": "Bank"}, count=2), *options)


def test_paths_that_hold_no_mail_are_explained(tree, tmp_path):
    with pytest.raises(UserError, match="There is no mail in"):
        evaluate(tmp_path)
    with pytest.raises(UserError, match="No such file"):
        evaluate(tmp_path / "missing")
    with pytest.raises(UserError, match=r"no mail here to learn from.*Sent"):
        evaluate(tree({"Sent": "Bank"}, count=1))


def test_mail_is_never_overwritten_by_results(tree):
    root = tree({"Bank": "Bank"}, count=1)
    with pytest.raises(UserError, match="part of the mailbox"):
        evaluate(root, "--predictions", root / "Bank/0000.eml")
    for _ in range(2):
        evaluate(root, "--predictions", root / "results.jsonl")


def test_a_terminal_gets_a_progress_bar_that_stays_out_of_the_json(tree):
    ours, theirs = pty.openpty()
    argv = [sys.executable, "-m", "mailsorter", "evaluate", tree(HOME, count=2), "--json"]
    done = subprocess.run(
        argv, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=True
    )
    shown = os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert b"Reading" in shown
    assert json.loads(done.stdout)["messages"] == 6


def test_an_account_is_read_and_not_changed(dovecot_rig):
    rig, user = dovecot_rig, dovecot_rig.user
    rig.configure(rules=[{"sender": "bank.example", "folder": "Bank"}], exclude=["Choir"])
    fill(user, "Bank", "Chess", "Choir", count=5)
    user.deliver(about("Chess"), "Chess")
    user.deliver(about("Chess"), "Chess", flags=[DELETED])
    user.deliver(about("Garden"), flags=[SEEN])
    user.deliver(about("Garden"))
    before = user.snapshot()
    done = rig.command("evaluate", "--account", "home", "--json")
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert {name: row["messages"] for name, row in report["folders"].items()} == {
        "Chess": 6,
        "Bank": 5,
        "INBOX": 1,
    }
    assert report["without_junk_and_rules"]["messages"] == 7
    assert user.snapshot() == before
    assert not rig.account.db.path.exists()
