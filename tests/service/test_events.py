"""Each row of the table in docs/what-a-move-teaches.md, with another client on a real server."""

import time

import pytest

from mailsorter.learning.example import Lesson
from mailsorter.store import contents
from tests.support.daemon import DAY, about, fill
from tests.support.user import ANSWERED, DELETED, FLAGGED, SEEN, mail


def started(rig):
    fill(rig.user, "Garden", "Bank", "Chess")
    rig.user.create(*{"Trash", "Junk", "Sent", "Drafts", "Archive"}.difference(rig.user.folders()))
    rig.poll()
    return rig


@pytest.fixture
def sorted_(rig):
    return started(rig)


@pytest.fixture
def on_dovecot(dovecot_rig):
    return started(dovecot_rig)


def filed(rig, topic="Garden"):
    raw = rig.deliver(about(topic))
    assert rig.user.where(raw) == [topic]
    return raw


def examples(rig):
    return {folder.name: folder.examples for folder in rig.status().folders if folder.examples}


def test_the_first_scan_learns_the_folders_and_leaves_the_inbox_alone(rig):
    fill(rig.user, "Garden", "Bank")
    rig.user.deliver(about("Garden"))
    before = rig.user.snapshot()
    rig.poll()
    assert examples(rig) == {"Garden": 12, "Bank": 12}
    assert rig.user.snapshot() == before


def test_filing_keeps_bytes_flags_and_date_and_teaches_nothing(sorted_):
    arrived = int(time.time()) - 60
    raw = sorted_.deliver(about("Bank"), arrived=arrived, flags=["\\Draft"])
    [(folder, stored)] = sorted_.user.find(raw)
    assert (folder, stored.flags, stored.arrived) == ("Bank", {"\\Draft"}, arrived)
    sorted_.wait(20 * DAY)
    assert sorted_.labels(raw) == {}
    assert sorted_.tracked(raw).verdict is None


@pytest.mark.parametrize("by", ["move", "copy", "append"])
def test_each_move_replaces_the_label(sorted_, by):
    raw = sorted_.user.messages("Garden")[0].raw
    for target in ("Bank", "Chess", "Garden"):
        sorted_.move(raw, target, by=by)
        sorted_.restart()
        sorted_.poll()
        assert sorted_.labels(raw) == {target: Lesson.MOVED}


def test_a_copy_and_a_later_delete_are_a_move(sorted_):
    stored = sorted_.user.messages("Garden")[0]
    sorted_.user.copy("Garden", stored.uid, "Bank")
    sorted_.poll()
    assert set(sorted_.labels(stored.raw)) == {"Garden", "Bank"}
    sorted_.user.flag("Garden", stored.uid, DELETED)
    sorted_.restart()
    sorted_.poll()
    assert set(sorted_.labels(stored.raw)) == {"Bank"}


def test_a_correction_trains_at_once_and_enters_the_record_after_a_day(sorted_):
    raw = filed(sorted_)
    sorted_.move(raw, "Bank")
    sorted_.poll()
    assert sorted_.labels(raw) == {"Bank": Lesson.CORRECTED}
    assert [(entry.fate, entry.corrected_to) for entry in sorted_.history()] == [("corrected", "Bank")]
    assert sorted_.tracked(raw).verdict is None
    sorted_.wait(DAY)
    assert sorted_.tracked(raw).verdict == "Bank"


@pytest.mark.parametrize("by", ["move", "append"])
def test_mail_moved_back_is_a_lesson_to_leave_it(sorted_, by):
    raw = filed(sorted_)
    sorted_.move(raw, "INBOX", by=by)
    sorted_.poll()
    sorted_.wait(DAY)
    assert sorted_.user.where(raw) == ["INBOX"]
    assert sorted_.labels(raw) == {"INBOX": Lesson.CORRECTED}


def test_mail_rescued_from_junk_is_only_not_junk(sorted_):
    raw = sorted_.deliver(about("Garden"), "Junk")
    sorted_.move(raw, "INBOX")
    sorted_.poll()
    assert sorted_.labels(raw) == {"Junk": Lesson.NOT_JUNK}
    assert sorted_.user.where(raw) == ["INBOX"]


def test_a_filing_is_confirmed_when_read_for_a_day_or_answered(on_dovecot):
    read, answered = filed(on_dovecot), filed(on_dovecot)
    on_dovecot.flag(read, SEEN)
    on_dovecot.flag(answered, SEEN, ANSWERED)
    on_dovecot.poll()
    assert on_dovecot.labels(read) == {}
    assert on_dovecot.labels(answered) == {"Garden": Lesson.CONFIRMED}
    assert on_dovecot.tracked(answered).verdict is None
    on_dovecot.wait(DAY)
    assert on_dovecot.labels(read) == {"Garden": Lesson.CONFIRMED}
    assert [on_dovecot.tracked(raw).verdict for raw in (read, answered)] == ["Garden", "Garden"]
    assert on_dovecot.status().confirmed == 2


def test_mail_read_and_left_for_a_week_stays(sorted_):
    read, unread = sorted_.deliver(mail("Lunch?")), sorted_.deliver(mail("Dinner?"))
    sorted_.flag(read, SEEN)
    sorted_.poll()
    sorted_.wait(6 * DAY)
    assert sorted_.labels(read) == {}
    sorted_.wait(DAY)
    assert (sorted_.labels(read), sorted_.labels(unread)) == ({"INBOX": Lesson.LEFT}, {})
    sorted_.move(read, "Bank")
    sorted_.poll()
    assert sorted_.labels(read) == {"Bank": Lesson.MOVED}


@pytest.mark.parametrize("folder", ["Archive", "Trash"])
def test_mail_read_and_put_away_unfiled_stays(sorted_, folder):
    read, unread = sorted_.deliver(mail("Lunch?")), sorted_.deliver(mail("Dinner?"))
    sorted_.flag(read, SEEN)
    for raw in (read, unread):
        sorted_.move(raw, folder)
    sorted_.poll()
    assert (sorted_.labels(read), sorted_.labels(unread)) == ({"INBOX": Lesson.LEFT}, {})


def test_only_unfiled_mail_that_is_kept_counts_against_a_prediction(on_dovecot):
    archived, deleted = (on_dovecot.deliver(about("Garden"), flags=[SEEN, FLAGGED]) for _ in range(2))
    on_dovecot.move(archived, "Archive")
    on_dovecot.move(deleted, "Trash")
    on_dovecot.wait(DAY)
    assert [on_dovecot.tracked(raw).verdict for raw in (archived, deleted)] == ["INBOX", None]
    outcomes = []
    for _ in range(2):
        with on_dovecot.account.model.current() as sorter:
            outcomes.append(sorter.summary()["outcomes"])
        on_dovecot.account.model.retrain()
    assert outcomes[0] == outcomes[1]


def test_the_first_scan_samples_the_archive_tree(rig):
    rig.user.create("Archives/2020")
    rig.user.deliver(raw := mail(), "Archives/2020", flags=[SEEN])
    rig.poll()
    assert rig.labels(raw) == {"INBOX": Lesson.LEFT}


def test_any_of_several_folders_counts_as_right(sorted_):
    raw = filed(sorted_)
    sorted_.flag(raw, SEEN)
    sorted_.user.copy(*sorted_.locate(raw), "Bank")
    sorted_.poll()
    sorted_.wait(DAY)
    assert set(sorted_.labels(raw)) == {"Garden", "Bank"}
    assert sorted_.tracked(raw).verdict == "Garden"


def test_mail_in_the_inbox_and_a_folder_is_already_filed(sorted_):
    raw = about("Garden")
    sorted_.user.copy("INBOX", sorted_.user.deliver(raw, flags=[SEEN]), "Bank")
    sorted_.poll()
    sorted_.wait(8 * DAY)
    assert sorted_.user.where(raw) == ["Bank", "INBOX"]
    assert set(sorted_.labels(raw)) == {"Bank"}


def test_mail_that_a_server_rule_filed_is_an_example_outside_the_record(sorted_):
    raw = sorted_.deliver(about("Bank"), "Chess")
    sorted_.wait(2 * DAY)
    assert sorted_.labels(raw) == {"Chess": Lesson.DELIVERED}
    assert sorted_.tracked(raw).verdict is None


def test_a_label_outlives_deleting_and_archiving(sorted_):
    junk = sorted_.deliver(mail("Cheap pills"), "Junk", flags=[SEEN])
    first, second, third, fourth, *_ = sorted_.user.messages("Garden")
    sorted_.user.delete("Garden", first.uid)
    sorted_.user.flag("Garden", second.uid, DELETED)
    for raw, folder in ((third.raw, "Trash"), (fourth.raw, "Archive"), (junk, "Trash")):
        sorted_.move(raw, folder)
    sorted_.poll()
    sorted_.wait(8 * DAY)
    assert examples(sorted_) == {"Garden": 12, "Bank": 12, "Chess": 12, "Junk": 1}


def test_text_is_erased_thirty_days_after_its_message_leaves(sorted_):
    stored = sorted_.user.messages("Garden")[0]
    sorted_.user.delete("Garden", stored.uid)
    sorted_.poll()

    def kept():
        with sorted_.account.db.read() as tx:
            [message] = contents.load(tx, [sorted_.tracked(stored.raw).id]).values()
        return message

    sorted_.wait(29 * DAY)
    assert kept().text
    sorted_.wait(DAY)
    assert (kept().text, kept().subject, kept().sender) == ("", "", "news@seeds.example")
    assert set(sorted_.labels(stored.raw)) == {"Garden"}


@pytest.mark.parametrize("keyword", ["Junk", "$Junk"])
def test_the_junk_keyword_is_a_junk_example_and_nonjunk_is_nothing(on_dovecot, keyword):
    marked, unjudged = on_dovecot.deliver(mail("Pills")), on_dovecot.deliver(mail("Hello"))
    on_dovecot.flag(marked, "NonJunk", keyword)
    on_dovecot.flag(unjudged, "NonJunk")
    on_dovecot.poll()
    assert (set(on_dovecot.labels(marked)), on_dovecot.labels(unjudged)) == ({"Junk"}, {})
    on_dovecot.user.unflag(*on_dovecot.locate(marked), keyword)
    on_dovecot.poll()
    assert on_dovecot.labels(marked) == {"Junk": Lesson.NOT_JUNK}


def test_the_users_own_mail_is_never_an_example(sorted_):
    before = examples(sorted_)
    sorted_.deliver(mail("A draft"), "Drafts")
    sent = sorted_.deliver(mail("My reply", "me@example.org"), "Sent")
    sorted_.user.copy(*sorted_.locate(sent), "Bank")
    sorted_.poll()
    assert examples(sorted_) == before
    assert sorted_.tracked(sent).sent


def test_a_renamed_folder_is_the_same_class(sorted_):
    earlier = filed(sorted_)
    sorted_.user.rename("Garden", "Allotment")
    raw = sorted_.deliver(about("Garden"))
    assert sorted_.user.where(raw) == ["Allotment"]
    assert examples(sorted_) == {"Allotment": 12, "Bank": 12, "Chess": 12}
    assert (sorted_.labels(earlier), sorted_.status().corrected) == ({}, 0)


@pytest.mark.parametrize("through_trash", [False, True])
def test_a_deleted_folder_takes_its_class_along(sorted_, through_trash):
    filed(sorted_)
    if through_trash:
        sorted_.user.rename("Garden", "Trash/Garden")
    else:
        sorted_.user.delete_folder("Garden")
    raw = sorted_.deliver(about("Garden"))
    assert sorted_.user.where(raw) == ["INBOX"]
    assert "Garden" not in sorted_.user.folders()
    assert examples(sorted_) == {"Bank": 12, "Chess": 12}


def test_a_new_uidvalidity_teaches_nothing(sorted_):
    ours = filed(sorted_)
    held = sorted_.user.messages("Garden")
    sorted_.user.delete_folder("Garden")
    time.sleep(1)  # some servers take UIDVALIDITY from the clock
    sorted_.user.create("Garden")
    for stored in reversed(held):
        sorted_.user.deliver(stored.raw, "Garden", flags=sorted(stored.flags), arrived=stored.arrived)
    sorted_.poll()
    assert (sorted_.labels(ours), sorted_.labels(held[0].raw)) == ({}, {"Garden": Lesson.FOUND})
    sorted_.move(held[0].raw, "Bank")
    sorted_.poll()
    assert sorted_.labels(held[0].raw) == {"Bank": Lesson.MOVED}


def test_a_bulk_move_teaches_each_message_but_is_one_event_for_drift(on_dovecot):
    ours = [filed(on_dovecot) for _ in range(12)]
    old = on_dovecot.user.messages("Garden")[0]
    on_dovecot.user.delete("Garden", old.uid)
    for raw in ours:
        on_dovecot.move(raw, "Bank")
    on_dovecot.poll()
    assert all(on_dovecot.labels(raw) == {"Bank": Lesson.CORRECTED} for raw in ours)
    assert set(on_dovecot.labels(old.raw)) == {"Garden"}
    assert sum(not on_dovecot.tracked(raw).in_bulk for raw in ours) == 1


def test_splitting_a_folder_does_not_turn_confirmed_filings_into_errors(on_dovecot):
    ours = [filed(on_dovecot) for _ in range(20)]
    for raw in ours:
        on_dovecot.flag(raw, SEEN)
    on_dovecot.poll()
    on_dovecot.wait(DAY + 60)
    on_dovecot.user.create("Seeds")
    for raw in ours:
        on_dovecot.move(raw, "Seeds")
    on_dovecot.poll()
    status = on_dovecot.status()
    assert (status.confirmed, status.corrected, status.state) == (19, 1, "filing")
    assert all(set(on_dovecot.labels(raw)) == {"Seeds"} for raw in ours)


def test_only_new_mail_is_filed_and_flagged_mail_stays(sorted_):
    imported = sorted_.deliver(about("Garden"), arrived=time.time() - DAY)
    flagged = sorted_.deliver(about("Garden"), flags=[FLAGGED])
    backdated = sorted_.deliver(about("Garden", Date="Mon, 1 Jan 2001 10:00:00 +0000"))
    assert [sorted_.user.where(raw) for raw in (imported, flagged, backdated)] == [
        ["INBOX"],
        ["INBOX"],
        ["Garden"],
    ]


def test_arriving_mail_changes_no_label_whatever_it_claims(sorted_):
    original = about("Garden", Message_ID="<same@seeds.example>")
    sorted_.deliver(original, "Garden", arrived=time.time() - DAY)
    sorted_.move(original, "Archive")
    sorted_.poll()
    before = examples(sorted_)
    sorted_.deliver(mail("Other words", Message_ID="<same@seeds.example>"))
    sorted_.deliver(original)
    assert examples(sorted_) == before
    assert set(sorted_.labels(original)) == {"Garden"}


def test_a_renamed_folders_name_can_be_used_again(on_dovecot):
    filed(on_dovecot)
    on_dovecot.user.rename("Garden", "Garden 2026")
    on_dovecot.user.create("Garden")
    on_dovecot.poll()
    assert examples(on_dovecot) == {"Garden 2026": 12, "Bank": 12, "Chess": 12}
    assert on_dovecot.status().corrected == 0


def test_two_folders_can_swap_names(on_dovecot):
    for old, new in (("Garden", "Spare"), ("Bank", "Garden"), ("Spare", "Bank")):
        on_dovecot.user.rename(old, new)
    assert on_dovecot.user.where(on_dovecot.deliver(about("Garden"))) == ["Bank"]
    assert on_dovecot.labels(on_dovecot.user.messages("Garden")[0].raw) == {"Garden": Lesson.FOUND}


def test_a_folder_that_takes_a_deleted_ones_name_does_not_inherit_its_mail(on_dovecot):
    on_dovecot.user.delete_folder("Garden")
    on_dovecot.user.rename("Bank", "Garden")
    assert on_dovecot.user.where(on_dovecot.deliver(about("Garden"))) == ["INBOX"]
    assert examples(on_dovecot) == {"Garden": 12, "Chess": 12}


def test_one_message_saved_from_a_deleted_folder_is_no_rename(on_dovecot):
    on_dovecot.user.create("Keepsakes")
    on_dovecot.user.move("Garden", on_dovecot.user.uids("Garden")[-1], "Keepsakes")
    on_dovecot.user.delete_folder("Garden")
    on_dovecot.poll()
    assert examples(on_dovecot) == {"Keepsakes": 1, "Bank": 12, "Chess": 12}


def test_an_emptied_folder_keeps_its_class_when_renamed(on_dovecot):
    for uid in on_dovecot.user.uids("Garden"):
        on_dovecot.user.delete("Garden", uid)
    on_dovecot.poll()
    on_dovecot.user.rename("Garden", "Allotment")
    assert on_dovecot.user.where(on_dovecot.deliver(about("Garden"))) == ["Allotment"]
