"""Makes a learner of any classifier that has river's `learn_one` and `predict_proba_one`."""

import heapq
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from mailsorter.learning.example import Example, Lesson
from mailsorter.learning.learner import Ranking, forgotten
from mailsorter.learning.reorganisation import BY_CHANCE, chance_in_a_row
from mailsorter.learning.vectors import Array
from mailsorter.learning.views import Counts
from mailsorter.mail.features import Features

MOST_EXAMPLES = 10_000
STALE_SHARE = 0.02
"""River cannot unlearn. The classifier is trained again once this share of its examples was taken back."""


@dataclass(frozen=True, slots=True)
class _Taught:
    x: dict[str, Any]
    when: float
    source: str


class RiverLearner:
    def __init__(self, new_classifier: Callable[[], Any], view: Counts) -> None:
        self._new_classifier, self._view = new_classifier, view
        self._classifier = new_classifier()
        # The classifier knows numbers, so that a folder can be renamed.
        self._numbers: dict[str, int] = {}
        self._unused_numbers = itertools.count()
        self._examples: dict[tuple[str, int], _Taught] = {}
        self._sizes: Counter[int] = Counter()
        self._stale = 0
        self._last_viewed: tuple[Features, dict[str, Any]] | None = None

    def rank(self, features: Features, now: float) -> Ranking:
        labels = {number: label for label, number in self._numbers.items() if self._sizes[number]}
        if not labels:
            return Ranking()
        x = self._viewed(features)
        try:
            chances = self._classifier.predict_proba_one(x)
        except NotImplementedError:
            chances = {self._classifier.predict_one(x): 1.0}
        known = [(labels[n], float(p)) for n, p in chances.items() if n in labels and 0 < p < math.inf]
        total = max(sum(chance for _, chance in known), 1.0)
        best = heapq.nlargest(4, known, key=lambda pair: pair[1])
        # With one folder any classifier is certain, of any mail.
        return Ranking(tuple((label, chance / total) for label, chance in best), familiar=len(labels) > 1)

    def learn(self, features: Features, example: Example) -> None:
        if example.lesson is Lesson.NOT_JUNK:
            return  # A classifier takes examples for a label only.
        if example.label not in self._numbers:
            self._numbers[example.label] = next(self._unused_numbers)
        number = self._numbers[example.label]
        if (example.message.identity, number) in self._examples:
            return
        x = self._viewed(features)
        self._view.note(features)
        self._classifier.learn_one(x, number)
        self._examples[example.message.identity, number] = _Taught(x, example.taught, features.keys.source)
        self._sizes[number] += 1
        if len(self._examples) > MOST_EXAMPLES:
            del self._examples[next(iter(self._examples))]

    def unlearn(self, identity: str, label: str) -> None:
        number = self._numbers.get(label, -1)
        if self._examples.pop((identity, number), None):
            self._sizes[number] -= 1
            self._stale += 1
            if self._stale >= STALE_SHARE * len(self._examples):
                self._retrain(self._examples)

    def rename(self, old: str, new: str) -> None:
        if old == new or old not in self._numbers:
            return
        source = self._numbers.pop(old)
        target = self._numbers.setdefault(new, source)
        if target != source:
            self._retrain(
                {(i, target if n == source else n): kept for (i, n), kept in self._examples.items()}
            )

    def drop(self, label: str) -> None:
        if (number := self._numbers.pop(label, None)) is not None:
            self._retrain({key: kept for key, kept in self._examples.items() if key[1] != number})

    def forget(self, since: float, *, everything: bool) -> str:
        """Unless it is everything, only where a sender's or list's mail no longer goes."""
        ended = self._ended_habits(since)
        fresh = {
            key: kept
            for key, kept in self._examples.items()
            if kept.when >= since or not (everything or (kept.source, key[1]) in ended)
        }
        stale = len(self._examples) - len(fresh)
        if not everything and stale <= STALE_SHARE * len(self._examples):
            return ""
        self._retrain(fresh)
        return forgotten(stale)

    def reasons(self, features: Features, now: float, label: str) -> list[str]:
        chance = dict(self.rank(features, now).ranked).get(label)
        return (
            [f"{type(self._classifier).__name__} gave it {chance:.0%}, and cannot say why"] if chance else []
        )

    def word_weights(self, features: Features, label: str) -> dict[str, float]:
        return {}

    def dump(self) -> dict[str, Array] | None:
        """River saves a model only by pickle, so it is trained again at each start."""
        return None

    def restore(self, arrays: Mapping[str, Array]) -> None:
        raise ValueError("this learner is never saved")

    def _ended_habits(self, since: float) -> set[tuple[str, int]]:
        """The sources and labels where none of the source's mail has gone since, and hardly by chance."""
        before: defaultdict[str, Counter[int]] = defaultdict(Counter)
        lately: defaultdict[str, Counter[int]] = defaultdict(Counter)
        for (_, number), kept in self._examples.items():
            (lately if kept.when >= since else before)[kept.source][number] += 1
        return {
            (source, number)
            for source, now in lately.items()
            for number, count in before[source].items()
            if number not in now
            and chance_in_a_row(now.total(), before[source].total() - count, before[source].total())
            <= BY_CHANCE
        }

    def _viewed(self, features: Features) -> dict[str, Any]:
        """A message is usually learned straight after it is ranked."""
        if self._last_viewed is None or self._last_viewed[0] is not features:
            self._last_viewed = features, self._view(features)
        return self._last_viewed[1]

    def _retrain(self, examples: dict[tuple[str, int], _Taught]) -> None:
        self._classifier, self._examples, self._stale = self._new_classifier(), examples, 0
        self._sizes = Counter(number for _, number in examples)
        for (_, number), kept in examples.items():
            self._classifier.learn_one(kept.x, number)
