"""Ranks a message, decides whether to file it, and learns. The daemon and `evaluate` both use this."""

import io
import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np

from mailsorter.learning.drift import DriftWatch
from mailsorter.learning.example import JUNK, STAYS, Example, Lesson, Outcome
from mailsorter.learning.learner import Learner
from mailsorter.learning.ranker import FolderRanker
from mailsorter.learning.record import WINDOW, Record
from mailsorter.learning.registry import make_detector, make_learner
from mailsorter.mail.extractors import make_extractor
from mailsorter.mail.features import Features, keys_of
from mailsorter.mail.message import Message
from mailsorter.sorting import filing
from mailsorter.sorting.advice import Advice, SorterSettings
from mailsorter.sorting.trust import Trust

MODEL_VERSION = 5
"""Raise this when features or saved state change: the daemon then learns its examples again."""
_NEVER_PREDICTED = (Lesson.DELIVERED, Lesson.NOT_JUNK)
_SAMPLE = 100
_DEFAULT_SETTINGS = SorterSettings()


class Labelled(Protocol):
    """An example whose mail need not have been loaded."""

    @property
    def label(self) -> str: ...

    @property
    def lesson(self) -> Lesson: ...


Stored = TypeVar("Stored", bound=Labelled)


class Sorter:
    def __init__(self, settings: SorterSettings = _DEFAULT_SETTINGS, learner: Learner | None = None) -> None:
        """A `learner` takes the place of the one that the settings name."""
        self.settings = settings
        self._extract = make_extractor(settings.extractors)
        self._learner = learner or make_learner(settings.learner)
        self._record = Record(settings.precision)
        self._make_detector = partial(make_detector, settings.detector, settings.learner)
        self._watch = DriftWatch(self._make_detector)
        self._trust = Trust()
        self._last_features: tuple[Message, Features] | None = None

    def advise(self, message: Message, now: float) -> Advice:
        """Changes no state."""
        ranking = self._learner.rank(self._features(message), now)
        best, score = ranking.ranked[0] if ranking.ranked else (None, 0.0)
        confidence = self._record.confidence(score) if ranking.ranked else 0.0
        if ranking.habit:
            confidence = max(confidence, score)
        held = filing.why_held(ranking, confidence, self._record, careful=self._watch.careful_for > 0)
        if best == JUNK and not held:
            held = filing.why_not_junked(confidence, self.settings.precision, self._trust.facts(message))
        folders = tuple([entry for entry in ranking.ranked if entry[0] != STAYS][:3])
        return Advice(ranking.ranked[:3], score, confidence, not held, held, folders, ranking.habit)

    def reasons(self, message: Message, now: float, label: str) -> list[str]:
        """What speaks for the label, in plain words, the weightiest first."""
        return self._learner.reasons(self._features(message), now, label)

    def word_weights(self, message: Message, label: str) -> dict[str, float]:
        """The words of the subject and body that speak for (+) or against (-) the label."""
        return self._learner.word_weights(self._features(message), label)

    def learn(self, example: Example) -> None:
        self._learner.learn(self._features(example.message), example)
        self._trust.learn(example)
        if example.lesson in (Lesson.MOVED, Lesson.CORRECTED):
            self._watch.note_lesson(example.message.identity, example.taught)

    def unlearn(self, identity: str, label: str) -> None:
        self._learner.unlearn(identity, label)
        self._trust.unlearn(identity, label)

    def record(self, outcome: Outcome) -> str | None:
        """Note how a prediction turned out. On drift, says what was reset."""
        is_news, confidence = outcome.identity not in self._record, self._record.confidence(outcome.score)
        self._record.add(outcome)
        if not is_news or self.settings.on_drift == "none":
            return None
        everything = self.settings.on_drift == "full"
        is_error = outcome.predicted != outcome.actual
        return self._watch.update(
            outcome,
            confidence,
            partial(self._learner.forget, everything=everything),
            new_folder=is_error and not everything and not self._record.has_guessed(outcome.actual),
        )

    def replay(self, example: Example) -> None:
        """Predict, record and learn one example, as if it had just arrived."""
        identity, when = example.message.identity, example.taught
        # A copy in a second folder is not a second prediction.
        counts = example.lesson not in _NEVER_PREDICTED and identity not in self._record
        advice = self.advise(example.message, when) if counts else None
        self.learn(example)
        if advice and advice.best is not None:
            self.record(Outcome(identity, advice.best, advice.score, example.label, advice.sure, when))

    def plan(
        self,
        examples: Sequence[Stored],
        mail_of: Callable[[Sequence[Stored]], Iterable[Message]],
        is_fair_test: Callable[[Stored], bool] = lambda _: True,
    ) -> list[tuple[Stored, Callable[[Example], None]]]:
        """Which of these examples a new sorter should be taught, each with the method to call. Oldest first.

        The latest are replayed, enough to fill the record. The others are only remembered, or left out if
        the learner would have no room for them. It tells that from the mail of a few.
        """
        tests = [n for n, e in enumerate(examples) if e.lesson not in _NEVER_PREDICTED and is_fair_test(e)]
        replayed = set(tests[-WINDOW:])
        wanted = [True] * len(examples)
        if isinstance(self._learner, FolderRanker) and len(examples) > len(replayed):
            # Mail that was taken out of Junk also protects its sender.
            needed = replayed | {n for n, e in enumerate(examples) if e.lesson is Lesson.NOT_JUNK}
            lessons = [(example.label, example.lesson) for example in examples]
            sample = []
            for message in mail_of(examples[:: len(examples) // _SAMPLE + 1]):
                with suppress(Exception):  # Mail that an extractor chokes on is reported when it is taught.
                    sample.append(self._features(message))
            wanted = self._learner.has_room_for(lessons, needed, sample)
        return [
            (example, self.replay if number in replayed else self._remember)
            for number, example in enumerate(examples)
            if wanted[number]
        ]

    def note_sent(self, message: Message) -> None:
        """The user's own mail shows whom they write to and in which threads."""
        self._trust.note_sent(message)

    def rename(self, old: str, new: str) -> None:
        self._learner.rename(old, new)
        self._record.rename(old, new)
        self._trust.relabel(old, new)

    def drop(self, label: str) -> None:
        self._learner.drop(label)
        self._record.drop(label)
        self._trust.relabel(label, None)

    def summary(self) -> dict[str, Any]:
        record, careful = self._record, self._watch.careful_for > 0
        return {
            "threshold": filing.threshold(record, careful=careful),
            "careful": careful,
            "outcomes": len(record),
            "labels": {
                label: {
                    "predicted": predicted,
                    "right": right,
                    "suggestions_only": label in record.poor_labels,
                }
                for label, (predicted, right) in sorted(record.by_label().items())
            },
        }

    def dump(self) -> bytes | None:
        """None if the learner cannot be saved."""
        arrays: dict[str, Any] | None = self._learner.dump()
        if arrays is None:
            return None
        state = {
            "made_by": _made_by(self.settings),
            "record": self._record.dump(),
            "watch": self._watch.dump(),
            "trust": self._trust.dump(),
        }
        data = io.BytesIO()
        np.savez(data, sorter=np.frombuffer(json.dumps(state).encode(), np.uint8), **arrays)
        return data.getvalue()

    @classmethod
    def load(cls, data: bytes, settings: SorterSettings = _DEFAULT_SETTINGS) -> "Sorter":
        """Raises ValueError if the data is damaged, or from another version, learner or extractors."""
        sorter = cls(settings)
        try:
            with np.load(io.BytesIO(data), allow_pickle=False) as archive:
                arrays = dict(archive)
            state = json.loads(arrays.pop("sorter").tobytes())
            if state["made_by"] != _made_by(settings):
                raise ValueError("it was made by another version, learner or extractors")
            sorter._learner.restore(arrays)
            sorter._record = Record(settings.precision, state["record"])
            sorter._watch = DriftWatch(sorter._make_detector, state["watch"])
            sorter._trust = Trust(state["trust"])
        except Exception as error:  # Damage to an archive shows as any of a dozen kinds.
            raise ValueError(f"The saved model cannot be used: {error}") from error
        return sorter

    def _remember(self, example: Example) -> None:
        if isinstance(self._learner, FolderRanker):
            self._learner.learn(self._features(example.message), example, adapt=False)
            self._trust.learn(example)
        else:
            self.learn(example)

    def _features(self, message: Message) -> Features:
        if self._last_features is None or self._last_features[0] is not message:
            features = Features(self._extract(message), keys_of(message), message.automated)
            self._last_features = message, features
        return self._last_features[1]


def _made_by(settings: SorterSettings) -> list[object]:
    return [MODEL_VERSION, settings.learner, *settings.extractors]
