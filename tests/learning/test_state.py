"""Taking lessons back, renaming, saving, and staying small."""

import json
from dataclasses import replace

import pytest

from mailsorter.learning import memory
from mailsorter.learning.example import JUNK, STAYS, Example, Lesson, Outcome
from mailsorter.mail.message import Message
from mailsorter.sorting.advice import SorterSettings
from mailsorter.sorting.sorter import Sorter
from tests.learning.mailbox import FOLDERS, START, TOPICS, Desk


@pytest.fixture
def desk():
    desk = Desk(600)
    desk.scan(dict.fromkeys(FOLDERS, 50) | {("Chat", STAYS): 30}, mixed=True)
    return desk


def opinions(sorter, probes):
    return [sorter.advise(probe, START + 1e6) for probe in probes]


def test_unlearning_takes_a_lesson_back_exactly(desk, monkeypatch):
    # The network knows no folder, and keeps the small step that it took.
    monkeypatch.setattr("mailsorter.learning.network.RATE", 0.0)
    probes = [desk.mail(topic) for topic in TOPICS]
    before, wrong = opinions(desk.sorter, probes), desk.mail("Bills")
    desk.teach(wrong, "Travel", Lesson.CORRECTED)
    assert opinions(desk.sorter, probes) != before
    desk.sorter.unlearn(wrong.identity, "Travel")
    desk.sorter.unlearn("never seen", "Travel")
    desk.sorter.unlearn(wrong.identity, "No such folder")
    assert opinions(desk.sorter, probes) == before


def test_a_message_can_have_two_labels(desk):
    message = desk.mail("Chess")
    for label in ("One", "Two"):
        desk.teach(message, label)
    assert {label for label, _ in desk.advise(message).ranked[:2]} == {"One", "Two"}
    desk.sorter.unlearn(message.identity, "One")
    assert "One" not in dict(desk.advise(message).ranked)
    assert desk.advise(message).best == "Two"


def test_advice_and_reasons_change_nothing(desk):
    saved, message = desk.sorter.dump(), desk.mail("Bills")
    desk.sorter.reasons(message, desk.now, desk.advise(message).best)
    assert desk.sorter.dump() == saved


def test_renamed_merged_and_dropped_folders(desk):
    desk.sorter.rename("Bills", "Money/Paid")
    desk.sorter.rename("Choir", "Family")
    desk.sorter.drop("Travel")
    assert desk.filed_to(desk.mail("Bills")) == "Money/Paid"
    assert desk.filed_to(desk.mail("Choir")) == "Family"
    assert desk.filed_to(desk.mail("Travel")) is None
    assert set(desk.sorter.summary()["labels"]) == {"Money/Paid", "Family", "Code", STAYS}
    desk.scan({"Chess": 8})
    assert desk.filed_to(desk.mail("Chess")) == "Chess"


def test_a_loaded_sorter_predicts_and_learns_as_the_saved_one(desk):
    older = desk.mail("Birds")
    desk.sorter.learn(Example(older, "Birds", Lesson.FOUND, START - 5, START - 5))
    desk.sorter.unlearn("mail-7", desk.advise(desk.mail("Code")).best)
    twin = Sorter.load(desk.sorter.dump(), SorterSettings())
    for number in range(150):
        topic = desk.chance.choice(FOLDERS)
        message = desk.mail(topic)
        assert twin.advise(message, desk.now) == desk.advise(message)
        label = topic if number < 60 else FOLDERS[FOLDERS.index(topic) - 1]
        for sorter in (twin, desk.sorter):
            sorter.replay(Example(message, label, Lesson.MOVED, desk.now, desk.now))
    assert json.dumps(twin.summary()) == json.dumps(desk.sorter.summary())


def test_an_empty_sorter_can_be_saved():
    twin = Sorter.load(Sorter().dump(), SorterSettings())
    assert twin.advise(Desk().mail("Bills"), START).ranked == ()


def test_damaged_or_foreign_models_are_refused(desk, monkeypatch):
    saved = desk.sorter.dump()
    flipped = bytearray(saved)
    flipped[len(saved) // 2] ^= 0xFF
    for data in (b"", b"rubbish", saved[:-50], saved[100:], bytes(flipped)):
        with pytest.raises(ValueError, match="cannot be used"):
            Sorter.load(data, SorterSettings())
    monkeypatch.setattr("mailsorter.sorting.sorter.MODEL_VERSION", -1)
    with pytest.raises(ValueError, match="another version"):
        Sorter.load(saved, SorterSettings())


def test_a_second_outcome_replaces_the_first():
    sorter, outcome = Sorter(), Outcome("one", "Bills", 0.9, "Bills", True, START)
    sorter.record(outcome)
    sorter.record(replace(outcome, actual="Travel"))
    assert sorter.summary()["labels"] == {"Bills": {"predicted": 1, "right": 0, "suggestions_only": False}}


def test_the_model_stops_growing_and_a_quiet_folder_keeps_its_examples(monkeypatch):
    monkeypatch.setattr(memory, "SLOTS", 200)
    desk = Desk(600)
    desk.scan({"Chess": 6})
    for _ in range(900):
        topic = desk.chance.choice(FOLDERS)
        desk.teach(desk.mail(topic), topic)
    assert len(desk.sorter._learner.dump()["label"]) <= 200
    assert desk.filed_to(desk.mail("Chess")) == "Chess"


def test_a_plan_replays_the_latest_and_skips_what_there_is_no_room_for(monkeypatch):
    monkeypatch.setattr(memory, "SLOTS", 200)
    monkeypatch.setattr("mailsorter.sorting.sorter.WINDOW", 50)
    desk = Desk(600)
    lessons = [("Pills", JUNK, Lesson.NOT_JUNK), *[("Chess", "Chess", Lesson.FOUND)] * 6]
    lessons += [("Pills", JUNK, Lesson.FOUND), *[(topic, topic, Lesson.FOUND) for topic in FOLDERS]] * 150
    lessons += [("Code", "Code", Lesson.DELIVERED)] * 10
    examples = [Example(desk.mail(topic), *lesson, desk.now, desk.now) for topic, *lesson in lessons]
    plan = desk.sorter.plan(examples, lambda sample: [example.message for example in sample])
    for example, teach in plan:
        teach(example)
    taught = [example for example, _ in plan]
    assert taught[:7] == examples[:7]
    assert taught[-60:] == examples[-60:]
    assert len(taught) == len(desk.sorter._learner.dump()["label"]) == 170
    assert desk.sorter.summary()["outcomes"] == 50
    assert [desk.filed_to(desk.mail(topic)) for topic in ("Chess", "Code")] == ["Chess", "Code"]


def test_mail_left_in_the_inbox_has_a_capped_weight(monkeypatch):
    monkeypatch.setattr(memory, "MOST_LEFT", 20)
    desk = Desk(600)
    desk.scan({("Chat", STAYS): 60, "Bills": 5})
    assert len(desk.sorter._learner.dump()["label"]) == 25


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
def test_any_mix_of_lessons_in_any_order_of_time_gives_sound_advice_and_can_be_saved(seed):
    desk, taught = Desk(600, seed), []
    chance, labels = desk.chance, [*FOLDERS[:3], STAYS, JUNK]
    for number in range(200):
        message = desk.mail(chance.choice(FOLDERS)) if number % 9 else Message(str(number))
        label = chance.choice(labels)
        special = {STAYS: [Lesson.LEFT], JUNK: [Lesson.NOT_JUNK]}.get(label, [])
        lesson = chance.choice([Lesson.FOUND, Lesson.CORRECTED, Lesson.CONFIRMED, *special])
        arrived = chance.uniform(START, desk.now)
        desk.sorter.learn(Example(message, label, lesson, arrived, chance.choice([arrived, desk.now])))
        desk.sorter.record(
            Outcome(message.identity, chance.choice([label, "Bills"]), 0.9, label, True, desk.now)
        )
        taught.append((message.identity, label))
        if number % 7 == 0:
            desk.sorter.unlearn(*chance.choice(taught))
        if number % 45 == 0:
            desk.sorter.drop(chance.choice(labels))
        if number % 55 == 0:
            desk.sorter.rename(*chance.sample(FOLDERS, 2))
        advice = desk.advise(message)
        assert 0 <= advice.confidence <= 1
        assert all(label and 0 <= chance <= 1 for label, chance in advice.ranked)
        desk.sorter.reasons(message, desk.now, label)
    probes = [desk.mail(topic) for topic in TOPICS]
    assert opinions(Sorter.load(desk.sorter.dump()), probes) == opinions(desk.sorter, probes)
