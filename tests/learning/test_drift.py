"""The user reorganises their folders."""

import random
import subprocess
import sys

import pytest

from mailsorter.learning.drift import DriftWatch, SuddenErrors
from mailsorter.learning.example import JUNK, Lesson, Outcome
from tests.learning.mailbox import FOLDERS, Desk

SENDERS = 30


def letter(desk, topic, number=None):
    number = desk.chance.randrange(SENDERS) if number is None else number
    return desk.mail(topic, sender=f"{topic.lower()}{number}@host{number}.example")


def settled(**settings):
    desk = Desk(3600, **settings)
    for _ in range(300):
        topic = desk.chance.choice(FOLDERS)
        assert live(desk, letter(desk, topic), topic) is None
    return desk


def live(desk, message, label):
    """Predict, then learn and record. Returns what the sorter says of drift."""
    advice = desk.advise(message)
    desk.teach(message, label, Lesson.CORRECTED if advice.sure and advice.best != label else Lesson.MOVED)
    if advice.best is None:
        return None
    return desk.sorter.record(
        Outcome(message.identity, advice.best, advice.score, label, advice.sure, desk.now)
    )


def swap(desk, count):
    pairs = [("Bills", "Travel"), ("Travel", "Bills")] * count
    return [news for topic, label in pairs if (news := live(desk, letter(desk, topic), label))]


def test_folders_that_trade_places_are_followed_and_the_others_kept():
    desk = settled()
    news = swap(desk, 3)
    assert "Bills now count for Travel" in news[0]
    assert desk.sorter.summary()["careful"]
    expected = {"Bills": "Travel", "Travel": "Bills", "Family": "Family", "Code": "Code"}
    for topic, label in expected.items():
        guesses = [desk.advise(letter(desk, topic, number)).best for number in range(SENDERS)]
        assert guesses.count(label) >= 0.8 * SENDERS
    swap(desk, 20)
    assert not desk.sorter.summary()["careful"]
    assert desk.filed_to(letter(desk, "Bills")) == "Travel"


def test_a_full_reset_forgets_the_other_folders_too():
    desk = settled(on_drift="full")
    assert "forgotten" in swap(desk, 5)[0]
    assert "Family" not in dict(desk.advise(letter(desk, "Family")).ranked)


def test_each_full_reset_is_reported():
    desk = settled(on_drift="full")
    first = swap(desk, 40)
    second = [live(desk, letter(desk, topic), topic) for topic in ("Bills", "Travel") * 10]
    assert "forgotten" in first[0]
    assert any("forgotten" in sentence for sentence in second if sentence)


def test_with_no_reset_nothing_is_signalled():
    desk = settled(on_drift="none")
    assert swap(desk, 5) == []
    assert not desk.sorter.summary()["careful"]


def test_one_sender_that_leaves_a_folder_does_not_take_the_others_along():
    desk = settled()
    for _ in range(6):
        message = letter(desk, "Bills", 0)
        desk.teach(message, "New", Lesson.CORRECTED)
        desk.sorter.record(Outcome(message.identity, "Bills", 0.99, "New", True, desk.now))
    assert desk.advise(letter(desk, "Bills", 0)).best == "New"
    assert "New" not in {desk.filed_to(letter(desk, "Bills", number)) for number in range(1, SENDERS)}


def test_a_folder_is_never_redirected_to_junk():
    desk = settled()
    news = [live(desk, letter(desk, "Bills"), JUNK) for _ in range(8)]
    assert not any(sentence and "count for" in sentence for sentence in news)


def test_a_bulk_move_is_one_event():
    desk = settled()
    for number in range(20):
        assert not desk.sorter.record(
            Outcome(f"bulk{number}", "Bills", 0.99, "Code", True, desk.now, number > 0)
        )


@pytest.mark.parametrize(("later_rate", "signalled"), [(0.04, False), (0.9, True)])
def test_a_lasting_rise_in_errors_is_drift_and_a_steady_rate_is_not(later_rate, signalled):
    chance, watch, signals = random.Random(1), DriftWatch(SuddenErrors), []
    for when in range(2520):
        actual = "B" if chance.random() < (0.04 if when < 2500 else later_rate) else "A"
        if watch.update(Outcome(str(when), "A", 0.9, actual, True, when), 0.96, lambda since: ""):
            signals.append(when)
    assert [when > 2500 for when in signals] == [True] * signalled


def test_a_change_dates_from_the_corrections_though_they_are_recorded_a_day_later():
    desk = settled()
    pairs = [(letter(desk, topic), topic) for topic in ("Bills", "Travel") * 3]
    other = {"Bills": "Travel", "Travel": "Bills"}
    for message, topic in pairs:
        desk.teach(message, other[topic], Lesson.CORRECTED)
    later = desk.now + 86400
    news = [
        desk.sorter.record(Outcome(m.identity, topic, 0.99, other[topic], True, later)) for m, topic in pairs
    ]
    assert "Bills now count for Travel" in next(filter(None, news))


@pytest.mark.parametrize(("confidence", "signalled"), [(0.55, False), (0.98, True)])
def test_errors_are_drift_only_if_they_are_a_surprise(confidence, signalled):
    watch, looks = DriftWatch(SuddenErrors), []
    news = [
        watch.update(Outcome(str(when), "A", confidence, actual, True, when), confidence, looks.append)
        for when, actual in enumerate("A" * 30 + "BBABBABBAB" + "A" * 12)
    ]
    assert any(news) == bool(looks) == signalled


def test_a_new_folder_that_takes_over_is_followed_after_three_mails():
    desk = settled()
    news = [live(desk, letter(desk, "Bills", number), "Money") for number in range(3)]
    assert news == [None, None, "the old examples of Bills now count for Money"]


def test_a_move_is_reported_once():
    desk = settled()
    news = [live(desk, letter(desk, "Bills", number), "Money") for number in range(3)]
    news += [live(desk, letter(desk, "Code", number), f"Project {number}") for number in range(3)]
    assert sum("count for Money" in sentence for sentence in news if sentence) == 1


def test_one_conversation_that_goes_elsewhere_does_not_move_its_folder():
    desk = settled()
    desk.pace = 60
    for number in range(8):
        message = desk.mail("Bills", sender=f"bills{number}@host{number}.example", subject="Re: invoice tax")
        assert "count for" not in (live(desk, message, "Tax") or "")


def test_folders_that_were_always_mixed_up_are_not_taken_for_a_move():
    desk = Desk(3600)
    for _ in range(300):
        topic = desk.chance.choice(FOLDERS[:3])
        label = "Tax" if topic == "Bills" and desk.chance.random() < 0.25 else topic
        desk.teach(letter(desk, topic), label)
    since = desk.now + 1
    for number in range(4):
        desk.teach(letter(desk, "Bills", number), "Tax")
        desk.teach(letter(desk, "Travel", number), "Trips")
    assert desk.sorter._learner.forget(since, everything=False) == (
        "the old examples of Travel now count for Trips"
    )


def test_the_default_detector_loads_without_the_rest_of_river():
    """This fails if river moves FHDDM. The daemon would still work, but take a second and 90 MB more."""
    code = (
        "import sys; from mailsorter.sorting.sorter import Sorter; Sorter();"
        "print([name for name in ('river.drift', 'scipy.stats') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
