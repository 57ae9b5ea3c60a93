"""The simulated user, watched through a sorter that only notes what it is told."""

from collections import Counter

import pytest

from mailsorter.errors import UserError
from mailsorter.evaluation.cases import Case, Mailbox
from mailsorter.evaluation.replay import User, assign_folds, cross_validate, hold_out, replay
from mailsorter.evaluation.tasks import as_spam_task
from mailsorter.learning.example import JUNK, STAYS, Lesson
from mailsorter.mail.message import Message
from mailsorter.sorting.advice import Advice
from mailsorter.sorting.timing import DAY, HOUR, WEEK


class Spy:
    def __init__(self, guess="A", sure=True):
        self.advice = Advice(((guess, 0.9),), 0.9, 0.9, sure)
        self.examples, self.outcomes, self.sent, self.known_when_asked = [], [], [], {}
        self.learn = self.examples.append
        self.record, self.note_sent = self.outcomes.append, self.sent.append

    def plan(self, examples, mail_of):
        return [(example, self.learn) for example in examples]

    def advise(self, message, now):
        self.known_when_asked[message.identity] = [example.message.identity for example in self.examples]
        return self.advice


def cases(labels, gap=HOUR):
    return [Case(Message(str(number)), label, number * gap) for number, label in enumerate(labels)]


def test_each_message_is_predicted_before_it_is_learned_even_at_the_same_time():
    spy = Spy()
    replay(Mailbox(cases("ABC", gap=0)), spy, User())
    assert spy.known_when_asked == {"0": [], "1": ["0"], "2": ["0", "1"]}


def test_a_late_label_is_unknown_until_its_time():
    spy = Spy(sure=False)
    replay(Mailbox(cases("BBBB")), spy, User(delay=2 * HOUR))
    assert spy.known_when_asked == {"0": [], "1": [], "2": ["0"], "3": ["0", "1"]}


@pytest.mark.parametrize(
    ("guess", "sure", "label", "lessons", "recorded"),
    [
        ("A", True, "A", [("A", Lesson.CONFIRMED, HOUR + DAY)], HOUR + DAY),
        ("A", True, "B", [("B", Lesson.CORRECTED, HOUR)], DAY),
        ("A", False, "A", [("A", Lesson.MOVED, HOUR)], DAY),
        ("A", True, STAYS, [(STAYS, Lesson.MOVED, HOUR)], DAY),
        ("A", False, STAYS, [(STAYS, Lesson.LEFT, 0)], HOUR + WEEK),
        (JUNK, True, STAYS, [(JUNK, Lesson.NOT_JUNK, HOUR), (STAYS, Lesson.LEFT, 0)], DAY),
    ],
)
def test_lessons_and_outcomes_follow_the_daemons_rules(guess, sure, label, lessons, recorded):
    spy = Spy(guess, sure)
    replay(Mailbox(cases([label, "last"], gap=2 * WEEK)), spy, User(delay=HOUR))
    assert [(example.label, example.lesson, example.taught) for example in spy.examples] == lessons
    assert [(outcome.actual, outcome.filed, outcome.when) for outcome in spy.outcomes] == [
        (label, sure, recorded)
    ]


def test_filed_mail_that_is_never_opened_teaches_nothing_but_is_scored():
    filing, holding = Spy(), Spy(sure=False)
    run = replay(Mailbox(cases("ABAB")), filing, User(unopened=1))
    replay(Mailbox(cases("ABAB")), holding, User(unopened=1))
    assert (filing.examples, filing.outcomes, len(holding.examples)) == ([], [], 3)
    assert [prediction.right for prediction in run.predictions] == [True, False, True, False]


def test_copies_are_one_prediction_and_any_of_their_folders_is_right():
    spy, message = Spy(), Message("copied")
    copies = [Case(message, label, number) for number, label in enumerate([STAYS, "B", "A"])]
    run = replay(Mailbox([*copies, Case(Message("last"), "A", 9)]), spy, User())
    assert all(prediction.right for prediction in run.predictions)
    assert spy.known_when_asked["copied"] == []
    assert ([example.label for example in spy.examples], len(spy.outcomes)) == (["A", "B"], 1)


def test_rule_filed_mail_teaches_but_is_no_part_of_the_record():
    spy = Spy()
    replay(
        Mailbox([Case(Message("ruled"), "B", 0, by_rule=True), Case(Message("last"), "A", 1)]), spy, User()
    )
    assert ([example.lesson for example in spy.examples], spy.outcomes) == ([Lesson.DELIVERED], [])


def test_sent_mail_is_known_only_once_it_is_sent():
    spy = Spy()
    replay(Mailbox(cases("AA"), sent=[(1, Message("early")), (DAY, Message("late"))]), spy, User())
    assert spy.sent == [Message("early")]


def test_ham_is_taught_as_firmly_as_spam():
    task, scanning, replaying = as_spam_task(Mailbox(cases(["A", JUNK] * 3))), Spy(), Spy(sure=False)
    cross_validate(task, lambda: scanning, 2)
    replay(task, replaying, User())
    assert {example.lesson for example in scanning.examples} == {Lesson.FOUND}
    assert {example.lesson for example in replaying.examples} == {Lesson.MOVED}


def test_folds_are_even_and_never_trained_on():
    mailbox, spies = Mailbox(cases("AAB" * 10)), [Spy() for _ in range(5)]
    run = cross_validate(mailbox, iter(spies).__next__, 5)
    assert [prediction.case for prediction in run.predictions] == mailbox.cases
    for spy in spies:
        assert Counter(example.label for example in spy.examples) == {"A": 16, "B": 8}
        assert all(asked not in known for asked, known in spy.known_when_asked.items())
    with pytest.raises(UserError, match="there are 2"):
        assign_folds(cases("AB"), 3)


@pytest.mark.parametrize(("test", "first"), [(False, 6), (True, 8)])
def test_a_split_scores_one_part_from_what_came_before(test, first):
    spy = Spy()
    hold_out(Mailbox(cases("AB" * 5)), spy, test=test)
    assert spy.known_when_asked == {str(n): [str(k) for k in range(first)] for n in (first, first + 1)}
