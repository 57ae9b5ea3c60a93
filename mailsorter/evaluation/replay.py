"""Plays labelled mail through the daemon's own sorter, with a simulated user to teach it."""

import heapq
import itertools
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from mailsorter.errors import UserError
from mailsorter.evaluation.cases import Case, Mailbox, Progress, no_progress
from mailsorter.evaluation.report import Prediction
from mailsorter.learning.example import JUNK, STAYS, Example, Lesson, Outcome
from mailsorter.mail.message import Message
from mailsorter.sorting.advice import Advice
from mailsorter.sorting.events import CONFIRM_AFTER, RECORD_AFTER, STAYS_AFTER
from mailsorter.sorting.sorter import Sorter
from mailsorter.sorting.timing import MINUTE

TRAINING_SHARE, VALIDATION_SHARE = 0.6, 0.2

Copies = list[Case]
"""One message, in each folder that holds it."""


@dataclass(frozen=True, slots=True)
class User:
    """How the simulated user behaves. By default they sort each message before the next arrives."""

    delay: float = 0
    """Seconds until they look at a message. Above zero, the daemon's own waiting times apply as well."""
    unopened: float = 0
    """The share of filed mail that they never open, and so neither confirm nor correct."""

    def opens(self, message: Message) -> bool:
        return zlib.crc32(message.identity.encode()) / 2**32 >= self.unopened


@dataclass(slots=True)
class Run:
    predictions: list[Prediction] = field(default_factory=list)
    """In order of arrival."""
    drifts: list[int] = field(default_factory=list)
    """How many messages had come when drift was signalled."""


def replay(mailbox: Mailbox, sorter: Sorter, user: User, progress: Progress = no_progress) -> Run:
    """Predict each message from what the user had taught by the time that it came."""
    run, order = Run(), itertools.count()
    waiting: list[tuple[float, int, Example | Outcome | Message]] = []
    for when, sent in mailbox.sent:
        heapq.heappush(waiting, (when, next(order), sent))
    for copies in _messages(mailbox.cases):
        now = copies[0].arrived
        while waiting and waiting[0][0] <= now:
            event = heapq.heappop(waiting)[2]
            if isinstance(event, Example):
                sorter.learn(event)
            elif isinstance(event, Message):
                sorter.note_sent(event)
            elif sorter.record(event):
                run.drifts.append(len(run.predictions))
        advice, labels = sorter.advise(copies[0].message, now), _labels(copies)
        run.predictions += [Prediction(case, advice, labels) for case in copies]
        for when, event in _reactions(copies[0], labels, advice, user):
            heapq.heappush(waiting, (when, next(order), event))
        progress(len(copies))
    return run


def _reactions(
    case: Case, labels: tuple[str, ...], advice: Advice, user: User
) -> Iterator[tuple[float, Example | Outcome]]:
    """What the daemon would come to know about a message, and when."""
    message, arrived = case.message, case.arrived
    if case.by_rule:
        yield from (
            (arrived, Example(message, label, Lesson.DELIVERED, arrived, arrived)) for label in labels
        )
        return
    if advice.sure and not user.opens(message):
        return
    looked, right = arrived + user.delay, advice.best in labels
    waits = {Lesson.CONFIRMED: CONFIRM_AFTER, Lesson.LEFT: STAYS_AFTER} if user.delay else {}
    known = {}
    if advice.sure and advice.best == JUNK and labels == (STAYS,):
        known[STAYS] = looked
        yield looked, Example(message, JUNK, Lesson.NOT_JUNK, arrived, looked)
    for label in labels:
        lesson = _lesson(label, advice, right, case.outright)
        when = looked + waits.get(lesson, 0)
        known.setdefault(label, when)
        yield when, Example(message, label, lesson, arrived, arrived if lesson is Lesson.LEFT else when)
    if advice.best is not None:
        actual = advice.best if right else labels[0]
        when = max(known[actual], arrived + RECORD_AFTER) if user.delay else arrived
        yield when, Outcome(message.identity, advice.best, advice.score, actual, advice.sure, when)


def _lesson(label: str, advice: Advice, right: bool, outright: bool) -> Lesson:
    if label == STAYS:
        return Lesson.MOVED if outright or (advice.sure and advice.best != JUNK) else Lesson.LEFT
    if advice.sure and label == advice.best:
        return Lesson.CONFIRMED
    return Lesson.CORRECTED if advice.sure and not right else Lesson.MOVED


def assign_folds(cases: Sequence[Case], folds: int) -> dict[str, int]:
    """Each identity's fold. Each label is dealt out evenly, in an order that owes nothing to time."""
    dealt = sorted(_messages(cases), key=lambda copies: (copies[0].label, copies[0].message.identity))
    if folds > len(dealt):
        raise UserError(f"{folds} folds need at least as many messages, and there are {len(dealt)}.")
    return {copies[0].message.identity: number % folds for number, copies in enumerate(dealt)}


def cross_validate(
    mailbox: Mailbox, new_sorter: Callable[[], Sorter], folds: int, progress: Progress = no_progress
) -> Run:
    """Predict each fold from all the others. Order and time are hidden, as the peers' methods have none."""
    fold_of = assign_folds(mailbox.cases, folds)
    shuffled = sorted(_messages(mailbox.cases), key=lambda copies: copies[0].message.identity)
    predicted = {}
    for fold in range(folds):
        sorter, start = new_sorter(), mailbox.cases[0].arrived
        others = [copies for copies in shuffled if fold_of[copies[0].message.identity] != fold]
        _train(sorter, [(start + MINUTE * n, copies) for n, copies in enumerate(others, 1)], progress)
        now = start + MINUTE * len(others)
        for copies in shuffled:
            if fold_of[copies[0].message.identity] == fold:
                predicted[copies[0].message.identity] = sorter.advise(copies[0].message, now), _labels(copies)
                progress(len(copies))
    return Run([Prediction(case, *predicted[case.message.identity]) for case in mailbox.cases])


def hold_out(mailbox: Mailbox, sorter: Sorter, *, test: bool, progress: Progress = no_progress) -> Run:
    """Predict the validation part, or the test part, from what came before it, learning nothing more."""
    messages = _messages(mailbox.cases)
    validation_start = int(len(messages) * TRAINING_SHARE)
    test_start = int(len(messages) * (TRAINING_SHARE + VALIDATION_SHARE))
    if not 0 < validation_start < test_start:
        raise UserError(f"{len(messages)} messages are too few to split in three.")
    start, end = (test_start, len(messages)) if test else (validation_start, test_start)
    for when, sent in mailbox.sent:
        if when <= messages[start][0].arrived:
            sorter.note_sent(sent)
    _train(sorter, [(copies[0].arrived, copies) for copies in messages[:start]], progress)
    run = Run()
    for copies in messages[start:end]:
        advice = sorter.advise(copies[0].message, copies[0].arrived)
        run.predictions += [Prediction(case, advice, _labels(copies)) for case in copies]
        progress(len(copies))
    return run


def _train(sorter: Sorter, timed: list[tuple[float, Copies]], progress: Progress) -> None:
    """As the daemon's first scan does."""
    examples = []
    for when, copies in timed:
        for label in _labels(copies):
            lesson = Lesson.LEFT if label == STAYS and not copies[0].outright else Lesson.FOUND
            examples.append(Example(copies[0].message, label, lesson, when, when))
    plan = sorter.plan(examples, lambda sample: [example.message for example in sample])
    for example, teach in plan:
        teach(example)
        progress(1)
    progress(sum(len(copies) for _, copies in timed) - len(plan))


def _messages(cases: Iterable[Case]) -> list[Copies]:
    """Copies go together, so that none is predicted from another."""
    copies = defaultdict(list)
    for case in cases:
        copies[case.message.identity].append(case)
    return list(copies.values())


def _labels(copies: Copies) -> tuple[str, ...]:
    """A message that is in a folder as well as in the inbox is filed."""
    return tuple(sorted({case.label for case in copies} - {STAYS})) or (STAYS,)
