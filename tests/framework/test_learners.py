"""The checks that every learner must pass."""

import random

import pytest

from mailsorter.errors import UserError
from mailsorter.learning.example import JUNK, Example, Lesson
from mailsorter.learning.registry import make_detector, make_learner
from mailsorter.learning.river_models import DETECTORS, LEARNERS
from mailsorter.learning.svm import LinearSVM
from mailsorter.mail.features import Features, default_terms, keys_of
from mailsorter.mail.message import Message
from mailsorter.sorting.advice import SorterSettings
from mailsorter.sorting.sorter import Sorter
from tests.support.daemon import TOPICS

BY_PATH = [
    "river.linear_model.SoftmaxRegression",
    "river.linear_model.LogisticRegression",
    "river.tree.HoeffdingAdaptiveTreeClassifier",
]
every_learner = pytest.mark.parametrize("name", ["default", *LEARNERS, *BY_PATH])
FOLDERS = ("Bank", "Chess", "Garden")
NOW = 1000


def message(topic, number):
    sender, words = TOPICS[topic]
    text = " ".join(random.Random(number).choices(words.split(), k=30))
    return Message(f"{topic} {number}", sender=sender, subject=text[:15], text=text)


def features(mail):
    return Features(default_terms(mail), keys_of(mail))


def teach(learner, topic, number, label=None):
    mail = message(topic, number)
    learner.learn(features(mail), Example(mail, label or topic, Lesson.MOVED, number, number))


def trained(name):
    learner = make_learner(name)
    for number in range(12):
        for topic in FOLDERS:
            teach(learner, topic, number)
    return learner


def ranked(learner, topic):
    return dict(learner.rank(features(message(topic, 999)), NOW).ranked)


@every_learner
def test_says_nothing_before_it_has_learned(name):
    assert ranked(make_learner(name), "Bank") == {}


@every_learner
def test_ranks_with_probabilities_and_gives_a_reason(name):
    learner = trained(name)
    for topic in FOLDERS:
        chances = ranked(learner, topic)
        assert list(chances.values()) == sorted(chances.values(), reverse=True)
        assert 0 < sum(chances.values()) <= 1 + 1e-6
        assert next(iter(chances)) == topic or name == "majority"
        assert learner.reasons(features(message(topic, 999)), NOW, topic)


@every_learner
def test_is_repeatable_and_ranking_changes_nothing(name):
    asked, left_alone = trained(name), trained(name)
    ranked(asked, "Choir")
    for learner in (asked, left_alone):
        teach(learner, "Bank", 20)
    assert ranked(asked, "Chess") == ranked(left_alone, "Chess")


@every_learner
def test_copes_with_an_empty_message_and_a_lesson_against_junk(name):
    learner, empty = trained(name), Message("empty")
    learner.learn(features(empty), Example(empty, JUNK, Lesson.NOT_JUNK, NOW, NOW))
    learner.learn(features(empty), Example(empty, "Bank", Lesson.MOVED, NOW, NOW))
    assert set(dict(learner.rank(features(empty), NOW).ranked)) <= set(FOLDERS)


@every_learner
def test_takes_lessons_back(name):
    learner = trained(name)
    for number in range(12):
        learner.unlearn(message("Bank", number).identity, "Bank")
        teach(learner, "Bank", number, "Chess")
    assert next(iter(ranked(learner, "Bank"))) == "Chess"
    assert "Bank" not in ranked(learner, "Bank")


@every_learner
def test_follows_renamed_merged_and_deleted_folders(name):
    learner = trained(name)
    learner.rename("Bank", "Money")
    assert "Money" in ranked(learner, "Bank")
    learner.rename("Money", "Chess")
    learner.drop("Garden")
    assert set(ranked(learner, "Bank")) | set(ranked(learner, "Garden")) == {"Chess"}


@every_learner
def test_a_full_reset_keeps_only_what_came_since(name):
    learner = trained(name)
    for number in range(100, 110):
        teach(learner, "Bank", number, "Money")
    assert learner.forget(100, everything=True)
    assert set(ranked(learner, "Bank")) == {"Money"}


def test_a_selective_reset_of_a_river_learner_forgets_only_what_is_contradicted():
    learner = trained("bayes")
    teach(learner, "Chess", 100)
    teach(learner, "Bank", 101, "Money")
    assert learner.forget(100, everything=False) == ""  # One stray mail shows no change.
    for number in (102, 103):
        teach(learner, "Bank", number, "Money")
    assert learner.forget(100, everything=False).startswith("12 examples")
    assert set(ranked(learner, "Bank")) == {"Money", "Chess", "Garden"}


@every_learner
def test_is_saved_exactly_or_not_at_all(name):
    settings = SorterSettings(learner=name)
    sorter = Sorter(settings, trained(name))
    if (data := sorter.dump()) is None:
        with pytest.raises(ValueError, match="cannot be used"):
            Sorter.load(Sorter().dump(), settings)
    else:
        mail = message("Bank", 999)
        assert Sorter.load(data, settings).advise(mail, NOW) == sorter.advise(mail, NOW)


def test_the_svm_separates_what_overlaps():
    model = LinearSVM()
    examples = [
        ({"a": 1, "b": 1}, 1),
        ({"a": 1, "b": 1, "not": 1}, 2),
        ({"a": 1}, 1),
        ({"b": 1, "not": 1}, 2),
    ]
    for x, y in examples * 3:
        model.learn_one(x, y)
    assert [model.predict_one(x) for x, _ in examples] == [1, 2, 1, 2]


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("river.nope.Model", "Cannot import"),
        ("river.linear_model.LinearRegression", "not a river classifier"),
        ("river.ensemble.BaggingClassifier", "needs arguments"),
    ],
)
def test_a_wrong_import_path_is_explained(path, words):
    with pytest.raises(UserError, match=words):
        make_learner(path)


def signals(name, errors):
    detector, found = make_detector(name), []
    for number, error in enumerate(errors):
        detector.update(error)
        found += [number] * detector.drift_detected
    return found


@pytest.mark.parametrize("name", ["default", *DETECTORS])
def test_each_detector_signals_a_rise_in_errors_and_not_a_fall(name):
    rare, common = ([True] + [False] * 19) * 40, [True, True, False] * 100
    found = signals(name.upper(), rare + common)
    assert any(number >= len(rare) for number in found)
    assert found[0] >= len(rare) or name == "eddm"  # EDDM is known for false alarms.
    assert all(number < len(common) + 20 for number in signals(name, common + rare))


def test_gnusmail_goes_with_ddm():
    assert type(make_detector("default", "gnusmail")) is DETECTORS["ddm"]
