"""The sorter's own record on this mailbox, and the confidence and threshold that follow from it."""

import math
from collections import Counter
from typing import Any

import numpy as np

from mailsorter.learning.example import STAYS, Outcome
from mailsorter.learning.vectors import Array

WINDOW = 1000
"""Older outcomes leave the record."""
_REVIEW_EVERY = 25
_PRIOR_WEIGHT = 8.0
_LEAST_CHECKED, _CHECKED_FADING = 0.1, 0.03


def log_odds(probability: float) -> float:
    probability = min(max(probability, 1e-6), 1 - 1e-6)
    return math.log(probability / (1 - probability))


class Record:
    def __init__(self, precision: float, state: dict[str, Any] | None = None) -> None:
        self.precision = precision
        # Even on an easy mailbox, the sure cases may not pay for doubtful ones.
        self.floor = max(0.5, 1 - 6 * (1 - precision))
        self._first_threshold = max(self.floor, 1 - 3 * (1 - precision))
        state = state or {}
        self._outcomes: dict[str, tuple[str, float, bool, float]] = {
            identity: tuple(outcome) for identity, outcome in state.get("outcomes", {}).items()
        }
        self.threshold: float = state.get("threshold", self._first_threshold)
        self._slope: float = state.get("slope", 1.0)
        self._shift: float = state.get("shift", 0.0)
        self._unreviewed: int = state.get("unreviewed", 0)
        self._checked: float = state.get("checked", 3 * _LEAST_CHECKED)
        """The share of the latest outcomes that were confident enough to file."""
        self.poor_labels: list[str] = state.get("poor_labels", [])
        if state.get("precision", precision) != precision:
            self._review()

    def __len__(self) -> int:
        return len(self._outcomes)

    def __contains__(self, identity: str) -> bool:
        return identity in self._outcomes

    def confidence(self, score: float) -> float:
        return 1 / (1 + math.exp(-self._slope * log_odds(score) - self._shift))

    def add(self, outcome: Outcome) -> None:
        right = outcome.predicted == outcome.actual
        self._outcomes[outcome.identity] = outcome.predicted, log_odds(outcome.score), right, outcome.when
        if outcome.predicted != STAYS:
            passed = self.confidence(outcome.score) >= self.threshold
            self._checked += _CHECKED_FADING * (passed - self._checked)
        self._unreviewed += 1 if right or outcome.score < self.floor else _REVIEW_EVERY // 3
        if self._unreviewed >= min(_REVIEW_EVERY, len(self._outcomes) // 8):
            self._review()

    def rename(self, old: str, new: str) -> None:
        self._outcomes = {
            identity: (new, *outcome[1:]) if outcome[0] == old else outcome
            for identity, outcome in self._outcomes.items()
        }
        self._review()

    def drop(self, label: str) -> None:
        self._outcomes = {key: outcome for key, outcome in self._outcomes.items() if outcome[0] != label}
        self._review()

    def has_guessed(self, label: str) -> bool:
        return any(outcome[0] == label for outcome in self._outcomes.values())

    def by_label(self) -> dict[str, tuple[int, int]]:
        """How often each label was the best guess, and how often that was right."""
        predicted = Counter(label for label, *_ in self._outcomes.values())
        right = Counter(label for label, _, is_right, _ in self._outcomes.values() if is_right)
        return {label: (count, right[label]) for label, count in predicted.items()}

    def dump(self) -> dict[str, Any]:
        return {
            "precision": self.precision,
            "outcomes": self._outcomes,
            "threshold": self.threshold,
            "slope": self._slope,
            "shift": self._shift,
            "unreviewed": self._unreviewed,
            "checked": self._checked,
            "poor_labels": self.poor_labels,
        }

    def _review(self) -> None:
        self._unreviewed = 0
        if len(self._outcomes) > WINDOW + 100:
            by_time = sorted(self._outcomes.items(), key=lambda item: item[1][3])
            self._outcomes = dict(by_time[-WINDOW:])
        if not self._outcomes:
            self.poor_labels = []
            return
        labels, *columns, _ = zip(*self._outcomes.values(), strict=True)
        odds, right = (np.array(column, float) for column in columns)
        self._calibrate(odds, right)
        confidence = 1 / (1 + np.exp(-self._slope * odds - self._shift))
        fileable = np.fromiter(map(STAYS.__ne__, labels), bool, len(labels))
        self.threshold = self._lowest_safe(confidence[fileable], right[fileable])
        if self._checked < _LEAST_CHECKED:
            # Filed mail that nobody opens gives no outcome, so the record cannot show that sure cases pay for
            # doubtful ones. Each must meet the precision, with room for mistakes that are never corrected.
            self.threshold = max(self.threshold, 1 - 0.8 * (1 - self.precision))
        self._find_poor(labels, fileable & (confidence >= self.threshold), right)

    def _calibrate(self, odds: Array, right: Array) -> None:
        """One Newton step of Platt scaling, which is drawn towards leaving the score as it is."""
        chance = 1 / (1 + np.exp(-self._slope * odds - self._shift))
        inputs = np.stack([odds, np.ones_like(odds)])
        prior = np.array([_PRIOR_WEIGHT * 4, _PRIOR_WEIGHT])
        gradient = inputs @ (chance - right) + prior * (self._slope - 1, self._shift)
        curvature = (inputs * (chance * (1 - chance))) @ inputs.T + np.diag(prior)
        slope_step, shift_step = np.linalg.solve(curvature, gradient).clip(-0.3, 0.3).tolist()
        self._slope, self._shift = max(self._slope - slope_step, 0.1), self._shift - shift_step

    def _lowest_safe(self, confidence: Array, right: Array) -> float:
        """The lowest threshold at which the record meets the precision, with a margin for chance."""
        order = np.argsort(-confidence, kind="stable")
        confidence, counts = confidence[order], np.arange(1, len(order) + 1)
        # The calibrated chances are steadier than the outcomes, and the outcomes are the truth.
        errors = (1 - 0.55 * confidence - 0.45 * right[order]).cumsum() / counts
        allowed = 1 - self.precision
        safe = (errors <= allowed * (0.93 - 0.8 / np.sqrt(counts + 10))).nonzero()[0]
        lowest = 1 - allowed / 2
        if len(safe):
            lowest = self.floor if safe[-1] == len(order) - 1 else min(lowest, float(confidence[safe[-1]]))
        trust = len(order) / (len(order) + 20)
        return max(self.floor, trust * lowest + (1 - trust) * self._first_threshold)

    def _find_poor(self, labels: tuple[str, ...], confident: Array, right: Array) -> None:
        """The labels whose latest confident guesses were wrong far more often than is allowed."""
        self.poor_labels = []
        wrong = Counter(labels[place] for place in (confident & (right == 0)).nonzero()[0].tolist())
        suspects = [label for label, count in wrong.items() if count >= 3]
        names = np.array(labels, object) if suspects else np.zeros(0)
        for label in suspects:
            latest = right[confident & (names == label)][-20:]
            errors = len(latest) - latest.sum()
            if errors >= 3 and errors > len(latest) * 5 * (1 - self.precision):
                self.poor_labels.append(label)
