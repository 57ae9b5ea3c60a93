"""`sweep`."""

import contextlib
import os
import pty
import re
import subprocess
import threading
import time

import pytest

from mailsorter.learning.example import Lesson
from mailsorter.service import actions, locks, sweep
from mailsorter.service.backlog import _spread
from mailsorter.sorting.advice import Advice
from mailsorter.sorting.filing import why_not_swept
from mailsorter.store import model
from tests.support.daemon import DAY, about, fill
from tests.support.dovecot import BARE, wait_until
from tests.support.proxy import cut
from tests.support.user import FLAGGED, SEEN, mail


def backlog(desk, topic, count=1, flags=(SEEN,), days=9, **headers):
    mails = [about(topic, **headers) for _ in range(count)]
    for number, raw in enumerate(mails):
        desk.user.deliver(raw, flags=flags, arrived=time.time() - days * DAY + 600 * number)
    return mails


def contents(desk):
    return {
        path: sorted(
            (copy.raw, copy.arrived, sorted(copy.flags)) for copy in held if "\\Deleted" not in copy.flags
        )
        for path, held in desk.user.snapshot().items()
    }


@pytest.mark.parametrize("hide", [(), BARE], ids=["full", "bare"])
def test_a_sweep_is_previewed_filed_and_undone_as_one(desks, dovecots, hide):
    with dovecots(**{"hide": hide} if hide else {}).mailbox() as mailbox:
        desk = desks(mailbox)
        # The backlog is newer and larger than the folder, so the daemon's own model says that it stays.
        garden, bank, strangers = (
            backlog(desk, "Garden", 40),
            backlog(desk, "Bank", 3),
            backlog(desk, "Choir", 5),
        )
        backlog(desk, "Garden", flags=[SEEN, FLAGGED])
        desk.start()
        before = contents(desk)
        preview = desk.json("sweep", "--dry-run")
        assert preview["staying"] == {
            "it is flagged": 1,
            "no folder has mail from its sender or list": len(strangers),
        }
        assert "news@seeds.example" in desk.run("sweep", code=1).stdout
        assert contents(desk) == before

        assert "undo --batch 1" in desk.run("sweep", "--yes").stdout
        assert [copy.raw for copy in desk.user.messages("Garden")][12:] == garden
        assert [copy.raw for copy in desk.user.messages("Bank")][12:] == bank
        assert desk.json("sweep", "--yes")["batch"] is None
        assert len(desk.json("history", "--batch", 1)) == 43

        assert desk.json("undo", "--batch", 1, "--yes")["put_back"] == 43
        desk.poll()
        assert contents(desk) == before


def test_a_persons_old_mail_is_judged_by_the_filing_of_its_time(new_desk):
    def from_ann(folder, days):
        raw = mail("Minutes", "ann@work.example", f"agenda budget review of the week, number {days}")
        new_desk.user.deliver(raw, folder, flags=[SEEN], arrived=time.time() - days * DAY)
        return raw

    fill(new_desk.user, "Garden", "Bank")
    new_desk.user.create("Old project", "New project")
    for days in range(40):
        from_ann("Old project", 400 + days), from_ann("New project", 10 + days)
    older, of_the_old, of_the_new = (from_ann("INBOX", days) for days in (800.5, 402.5, 11.5))
    new_desk.poll()
    new_desk.run("sweep", "--yes")
    places = [new_desk.user.where(raw) for raw in (older, of_the_old, of_the_new)]
    assert places == [["INBOX"], ["INBOX"], ["New project"]]


def test_three_moves_to_a_new_folder_let_a_sweep_file_the_older_mail(new_desk):
    mails = [mail("Supper", "ann@home.example", f"shall we cook lentils tonight {n}") for n in range(5)]
    for number, raw in enumerate(mails):
        new_desk.user.deliver(raw, flags=[SEEN], arrived=time.time() - (90 - number) * DAY)
    desk = new_desk.start()
    desk.user.create("Ann")
    for raw in mails[2:]:
        desk.move(raw, "Ann")
    desk.run("sweep", "--yes")
    assert [desk.user.where(raw) for raw in mails[:2]] == [["Ann"], ["Ann"]]


def test_a_second_sweep_heeds_the_corrections_of_the_first(new_desk):
    swept = backlog(new_desk, "Garden", 3, days=19)
    backlog(new_desk, "Garden", 5, days=2)
    desk = new_desk.start()
    assert desk.json("sweep", "--older-than", "10d", "--yes")["filed"] == 3
    desk.user.create("Seeds")
    for raw in swept:
        desk.move(raw, "Seeds")
    assert "Garden" not in [move["folder"] for move in desk.json("sweep", "--dry-run")["moves"]]


def test_a_large_mailbox_is_sampled_but_keeps_each_rescue_from_junk():
    lessons = [Lesson.NOT_JUNK if number % 100 == 0 else Lesson.FOUND for number in range(20_000)]
    examples = [
        model.StoredExample(n, str(n), "Junk", it, n * DAY, n * DAY, False) for n, it in enumerate(lessons)
    ]
    kept = [example.lesson for example in _spread(examples, since=0)]
    assert kept.count(Lesson.NOT_JUNK) == 200
    assert len(kept) < 5300


def test_a_correction_keeps_its_time_and_other_examples_count_from_arrival():
    examples = [
        model.StoredExample(number, str(number), "Garden", lesson, DAY, 9 * DAY, False)
        for number, lesson in enumerate([Lesson.CORRECTED, Lesson.MOVED])
    ]
    assert [(it.lesson, it.taught) for it in _spread(examples, since=0)] == [
        (Lesson.MOVED, DAY),
        (Lesson.CORRECTED, 9 * DAY),
    ]


def test_a_sender_counts_as_known_though_the_sample_leaves_their_mail_out(new_desk, monkeypatch):
    def order(shop, folder, days):
        raw = mail(f"Your order {shop}", f"orders@shop{shop}.example", "order receipt total shipped parcel")
        new_desk.user.deliver(raw, folder, flags=[SEEN], arrived=time.time() - days * DAY)

    monkeypatch.setattr("mailsorter.service.backlog.MOST_EXAMPLES", 40)
    new_desk.user.create("Shops")
    for shop in range(60):
        order(shop, "Shops", 300 - shop)
    for shop in (*range(10), 99):
        order(shop, "INBOX", 200)
    staying = sweep.plan(new_desk.start().account, sweep.Scope()).staying
    assert staying["no folder has mail from its sender or list"] == 1


@pytest.mark.parametrize("known", [True, False])
def test_certainty_does_not_sweep_mail_to_a_folder_that_lacks_its_sender(known):
    sure = Advice((("Garden", 1.0),), 1.0, 1.0, sure=True)
    assert bool(why_not_swept(sure, sure, 0.95, automated=True, known_source=known)) is not known


@pytest.mark.parametrize("command", [("forget", "--sender", "news@seeds.example"), ("reset",)])
def test_mail_that_is_forgotten_while_a_sweep_learns_stays(new_desk, command):
    forgotten = backlog(new_desk, "Garden", 3, days=5)
    backlog(new_desk, "Bank", 250)
    desk, pending = new_desk.start(), [command]

    def interrupt(stage, *_):
        if stage == "Learning" and pending:
            desk.run(*pending.pop(), "--yes")

    desk.account.progress = interrupt
    sweep.carry_out(desk.account, sweep.plan(desk.account, sweep.Scope()).proposals)
    assert not pending
    assert [desk.user.where(raw) for raw in forgotten] == [["INBOX"]] * 3


def test_swept_mail_teaches_only_when_the_user_moves_it(new_desk):
    mails = backlog(new_desk, "Garden", 30)
    desk = new_desk.start()
    desk.run("sweep", "--yes")
    desk.move(mails[0], "Bank")
    desk.wait(30 * DAY)
    assert desk.examples() == {"Garden": 12, "Bank": 13, "Chess": 12}
    assert desk.labels(mails[0]) == {"Bank": Lesson.CORRECTED}


def test_after_a_sweep_new_mail_of_the_kind_is_filed(new_desk):
    backlog(new_desk, "Garden", 60)
    new_desk.start().run("sweep", "--yes")
    new_desk.poll()
    new_desk.filed("Garden")


def test_a_backlog_does_not_crowd_the_folders_out_of_a_rebuild(new_desk):
    backlog(new_desk, "Choir", 30)
    with new_desk.start().account.db.read() as tx:
        labels = [example.label for example in model.newest_examples(tx, 41, 1, most_left=5)]
    assert (len(labels), labels.count("INBOX")) == (41, 5)


def test_what_a_sweep_covers(new_desk):
    desk = new_desk
    fill(desk.user, "Garden", "Bank", "Chess")
    backlog(desk, "Garden", days=90), backlog(desk, "Bank"), backlog(desk, "Bank", Subject="keep this")
    desk.configure(file_when="auto", rules=[{"subject": "keep", "leave": True}])

    def folders(*options):
        return sorted(move["folder"] for move in desk.json("sweep", "--dry-run", *options)["moves"])

    assert folders() == ["Bank", "Garden"]
    assert folders("--older-than", "30d") == ["Garden"]
    assert folders("--folder", "BANK") == ["Bank"]
    desk.user.deliver(mail("Supper?"), arrived=time.time() - DAY)
    desk.configure(file_when="auto", rules=[{"sender": "ann@", "folder": "Chess"}])
    assert "Chess" not in folders()
    assert "Chess" in folders("--unread")


def test_the_user_wins_between_preview_and_filing(new_desk):
    moved, flagged, deleted, untouched = backlog(new_desk, "Garden", 4)
    desk = new_desk.start()
    plan = sweep.plan(desk.account, sweep.Scope())
    desk.move(moved, "Bank")
    desk.flag(flagged, FLAGGED)
    desk.user.delete(*desk.locate(deleted))
    _, results = sweep.carry_out(desk.account, plan.proposals)
    assert [bool(result.skipped) for result in results] == [True, True, True, False]
    places = [desk.user.where(raw) for raw in (moved, flagged, deleted, untouched)]
    assert places == [["Bank"], ["INBOX"], [], ["Garden"]]


def test_a_preview_from_before_a_reset_moves_no_other_mail(new_desk):
    (previewed,) = backlog(new_desk, "Garden")
    desk = new_desk.start()
    plan = sweep.plan(desk.account, sweep.Scope())
    desk.user.delete(*desk.locate(previewed))
    backlog(desk, "Choir")
    desk.run("reset", "--yes")
    assert sweep.carry_out(desk.account, plan.proposals)[0] is None
    assert len(desk.user.uids()) == 1


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_cut_sweep_loses_nothing_and_can_be_undone(desks, proxy, when):
    desk = desks(proxy.mailbox)
    backlog(desk, "Garden", 6), backlog(desk, "Bank", 6)
    before = contents(desk.start())
    proxy.on("UID MOVE", skip=1, **{when: cut})
    assert "undo --batch" in desk.run("sweep", "--yes", code=1).stderr
    desk.poll()
    assert len(desk.json("history", "--batch", 1)) == 12 - len(desk.user.uids()) > 0
    assert desk.examples()["Garden"] == desk.examples()["Bank"] == 12
    desk.run("undo", "--batch", 1, "--yes")
    assert contents(desk) == before


def test_whoever_waits_gets_the_next_turn(new_desk, monkeypatch):
    backlog(new_desk, "Garden", 6)
    desk, order = new_desk.start(), []
    plan, state_dir = sweep.plan(desk.account, sweep.Scope()), desk.config.state_dir
    monkeypatch.setattr(actions, "MOVES_AT_ONCE", 2)
    monkeypatch.setattr(actions, "TURN_SECONDS", 0)

    def daemon():
        with locks.turn(state_dir, "home"):
            order.append("daemon")

    def is_queueing():
        inode = (state_dir / "home.queue").stat().st_ino
        with open("/proc/locks") as held:  # noqa: PTH123
            return f":{inode} " in held.read()

    def progress(stage, done, total):
        if stage == "Filing":
            order.append(done)
            if not done:
                threading.Thread(target=daemon).start()
                wait_until(is_queueing)

    desk.account.progress = progress
    sweep.carry_out(desk.account, plan.proposals)
    assert order == [0, "daemon", 2, 4, 6]


def test_on_a_terminal_it_shows_progress_and_asks(desks, embedded_mailbox):
    desk = desks(embedded_mailbox)
    fill(desk.user, "Garden", "Bank")
    backlog(desk, "Garden", 3)
    ours, theirs = pty.openpty()
    os.write(ours, b"y\n")
    terminal = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "env": os.environ | {"TERM": "xterm"}}
    shown = b""
    with subprocess.Popen(desk.argv("sweep"), **terminal) as command, contextlib.suppress(OSError):
        os.close(theirs)
        while data := os.read(ours, 4096):
            shown += data
    os.close(ours)
    assert command.returncode == 0
    assert re.search(rb"Ranking.*news@seeds.example.*File 3 messages\?.*Filing.*Filed 3", shown, re.DOTALL)
    assert desk.user.uids() == []
