"""What the ranker's weights are fitted on: real mailboxes, variations of them, and made-up ones."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from mailsorter.evaluation.cases import Case, Mailbox
from mailsorter.evaluation.replay import User, replay
from mailsorter.learning.evidence import NAMES, ROW
from mailsorter.learning.example import STAYS, Example, Lesson
from mailsorter.learning.learner import Ranking
from mailsorter.learning.network import PARAMETERS, Network
from mailsorter.learning.ranker import FolderRanker
from mailsorter.mail.features import Features
from mailsorter.mail.message import Message
from mailsorter.sorting.sorter import Sorter
from mailsorter.sorting.timing import DAY

MADE_UP_MAILBOXES = 250


@dataclass
class Questions:
    """For each message: the evidence, how many folders it is about, and the right one's place or -1."""

    evidence: list[np.ndarray] = field(default_factory=list)
    folders: list[int] = field(default_factory=list)
    answers: list[int] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)

    def add(self, seen: tuple[list[str], np.ndarray], label: str, weight: float) -> None:
        labels, evidence = seen
        if labels:
            self.evidence.append(evidence.copy())
            self.folders.append(len(labels))
            self.answers.append(labels.index(label) if label in labels else -1)
            self.weights.append(weight)


class _Witness(FolderRanker):
    """Notes the evidence for each message. It ranks by a rule of thumb, so no earlier fit leaks in."""

    def __init__(self) -> None:
        weights = np.zeros(PARAMETERS)
        for name, weight in {"margin": 1.5, "nearest lately": 2, "last same guess": 2}.items():
            weights[ROW[name] - len(NAMES)] = weight
        super().__init__(Network(weights, np.zeros(len(NAMES))))
        self.seen: list[tuple[list[str], np.ndarray]] = []

    def rank(self, features: Features, now: float) -> Ranking:
        self.seen.append(self.evidence(features, now))
        return super().rank(features, now)

    def _adapt(self, features: Features, example: Example) -> None:
        pass


def from_mailbox(mailbox: Mailbox) -> Questions:
    questions = Questions()
    for cases, user, weight in _variations(mailbox.cases):
        witness = _Witness()
        predictions = replay(Mailbox(cases), Sorter(learner=witness), user).predictions
        labels = {prediction.case.message.identity: prediction.case.label for prediction in predictions}
        for seen, label in zip(witness.seen, labels.values(), strict=True):
            questions.add(seen, label, weight)
    return questions


def _variations(cases: list[Case]) -> Iterator[tuple[list[Case], User, float]]:
    chance = random.Random(len(cases))
    labels = sorted({case.label for case in cases})
    yield cases, User(), 1.0
    yield cases, User(delay=DAY), 0.4
    yield _reorganised(cases, chance), User(), 0.3
    # Time says nothing, as after an import.
    shuffled = chance.sample(cases, len(cases) // 2)
    yield [replace(case, arrived=60.0 * number) for number, case in enumerate(shuffled)], User(), 0.3
    # The same mail, backwards, is a mailbox as plausible as the real one.
    yield [replace(case, arrived=2e9 - case.arrived) for case in reversed(cases)], User(), 0.7
    # Someone with fewer folders, who leaves the rest in the inbox.
    left = set(chance.sample(labels, len(labels) // 2))
    fewer = [replace(case, label=STAYS) if case.label in left else case for case in cases[len(cases) // 2 :]]
    yield fewer, User(delay=3600), 0.3


def _reorganised(cases: list[Case], chance: random.Random, every: int = 450) -> list[Case]:
    changed: list[Case] = []
    moved: dict[str, str] = {}
    for start in range(0, len(cases), every):
        part = cases[start : start + every]
        busiest = [label for label, _ in Counter(case.label for case in part).most_common(5)]
        places = [moved.get(label, label) for label in busiest]
        if start and chance.random() < 0.5:
            moved[busiest[0]] = f"#{start}"
        elif start:
            moved |= zip(busiest, places[1:] + places[:1], strict=True)
        changed += [replace(case, label=moved.get(case.label, case.label)) for case in part]
    return changed


class _Source:
    """Writes formulaic mail on one topic, as shops, lists and programs do."""

    def __init__(self, chance: random.Random, common: list[str], boilerplate: str, domain: str) -> None:
        self.chance, self.common, self.boilerplate = chance, common, boilerplate
        self.words = _words(chance, chance.choice([6, 12, 30, 60]))
        domain = domain or f"{self.words[0]}.example"
        self.senders = [f"{name}@{domain}" for name in _words(chance, chance.choice([1, 1, 1, 2, 4, 30]))]
        self.list_id = f"{self.words[1]}.{domain}" if chance.random() < 0.3 else ""
        self.subject = " ".join(self.words[: chance.choice([0, 0, 2, 3])])
        self.fixed = " ".join(chance.choices(self.words + common[:10], k=chance.choice([0, 0, 8, 25])))
        self.topical, self.filler = chance.choice([4, 10, 30]), chance.choice([0, 0, 5, 25])

    def write(self) -> Message:
        pick, number = self.chance.choices, self.chance.randrange(1000)
        text = pick(self.words, k=self.topical) + pick(self.common, k=self.filler)
        return Message(
            identity=str(self.chance.random()),
            sender=self.chance.choice(self.senders),
            recipients=("me@home.example",),
            subject=f"{self.subject or ' '.join(pick(self.words, k=3))} {number}",
            list_id=self.list_id,
            text=f"{self.fixed} {' '.join(text)} {number} {self.boilerplate}",
            automated=bool(self.list_id),
        )


def _words(chance: random.Random, count: int) -> list[str]:
    return ["".join(chance.choices("abcdefghijklmnop", k=6)) for _ in range(count)]


def made_up() -> Questions:
    """Small, tidy mailboxes and strangers' mail, which the real mailboxes have too little of."""
    questions, chance = Questions(), random.Random(0)
    for _ in range(MADE_UP_MAILBOXES):
        _made_up_mailbox(questions, chance)
    return questions


def _made_up_mailbox(questions: Questions, chance: random.Random) -> None:
    common = _words(chance, chance.choice([20, 200]))
    style = common, " ".join(common[: chance.choice([0, 0, 4, 12])]), chance.choice(["", "", "mail.example"])
    labels = [f"#{number}" for number in range(chance.choice([1, 2, 3, 3, 4, 6]))] + [
        STAYS
    ] * chance.randrange(2)
    sources = [
        (_Source(chance, *style), label) for label in labels for _ in range(chance.choice([1, 1, 1, 3]))
    ]
    past = [entry for entry in sources for _ in range(chance.choice([3, 5, 5, 10, 20, 40]))]
    if chance.random() < 0.5:
        chance.shuffle(past)
    witness, now, pace = _Witness(), 0.0, chance.choice([0.01, 0.01, 60, 3600, DAY])
    sorter = Sorter(learner=witness)
    for source, label in past:
        now += pace
        sorter.learn(
            Example(source.write(), label, Lesson.LEFT if label == STAYS else Lesson.FOUND, now, now)
        )
    now += chance.choice([1, 1, DAY, 30 * DAY, 400 * DAY])
    for _ in range(16):
        now += pace
        source, label = chance.choice(sources) if chance.random() < 0.8 else (_Source(chance, *style), "")
        message = source.write()
        sorter.advise(message, now)
        questions.add(witness.seen[-1], label, 0.5)
        if label and chance.random() < 0.3:
            sorter.learn(Example(message, label, Lesson.LEFT if label == STAYS else Lesson.MOVED, now, now))
