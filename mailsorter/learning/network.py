"""Turns the evidence into probabilities, with one small network that all folders share.

So a folder with one example competes at once. The network starts from the weights that
`benchmarks/fit_weights.py` found on other mailboxes, and adapts to this one.
"""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import numpy as np

from mailsorter.learning.evidence import NAMES, SHORTLIST
from mailsorter.learning.vectors import Array

HIDDEN = 32
_INPUTS = len(NAMES)
_EDGES = np.cumsum([_INPUTS * HIDDEN, _INPUTS * HIDDEN, HIDDEN, HIDDEN, _INPUTS])
PARAMETERS = int(_EDGES[-1])
_PLACES = np.arange(SHORTLIST)

BATCH = 4
RATE = 0.07
_LEAST_SQUARES = 20.0
_FADING = 0.9995


class Network:
    """A folder's score comes from its own evidence, and from the greatest of each kind among its rivals.

    Scores are log odds against "none of these folders". Evidence is (..., SHORTLIST, len(NAMES)).
    """

    def __init__(self, weights: Array, centre: Array) -> None:
        self.weights, self.centre = weights.astype(np.float32), centre.astype(np.float32)
        own, rivals, self._bias, self._output, self._direct, _ = np.split(self.weights, _EDGES)
        self._own, self._rivals = own.reshape(_INPUTS, HIDDEN), rivals.reshape(_INPUTS, HIDDEN)

    def scores(self, evidence: Array) -> Array:
        return self._forward(evidence)[-1]

    def probabilities(self, evidence: Array, folders: int) -> Array:
        """For one message. What they lack of one is the chance that it belongs in none of the folders."""
        odds: Array = np.exp(np.minimum(self.scores(evidence)[:folders], 200), dtype=np.float64)
        odds /= sum(odds.tolist()) + 1
        return odds

    def gradient(self, evidence: Array, folders: Array, answers: Array, importance: Array | float) -> Array:
        """Of the summed log loss of several messages. An answer is a place on the shortlist, or -1."""
        inputs, greatest, hidden, scores = self._forward(evidence)
        odds = np.exp(scores.clip(-40, 60)) * (folders[:, None] > _PLACES)
        errors = (odds / (odds.sum(1, keepdims=True) + 1) - (answers[:, None] == _PLACES)) * importance
        back = (hidden > 0) * errors[:, :, None] * self._output
        by_message, inputs, errors = back.sum(1), inputs.reshape(-1, _INPUTS), errors.ravel()
        own, rivals = inputs.T @ back.reshape(-1, HIDDEN), greatest.T @ by_message
        rest = by_message.sum(0), errors @ hidden.reshape(-1, HIDDEN), errors @ inputs
        return np.concatenate([own.ravel(), rivals.ravel(), *rest])

    def to_json(self) -> str:
        parts = {"centre": self.centre, "weights": self.weights}
        rounded = {name: part.astype(float).round(4).tolist() for name, part in parts.items()}
        return json.dumps({"evidence": NAMES} | rounded, separators=(",", ":")) + "\n"

    def _forward(self, evidence: Array) -> tuple[Array, Array, Array, Array]:
        inputs = np.subtract(evidence, self.centre, order="C")
        greatest = inputs.max(-2)
        hidden = inputs @ self._own
        hidden += (greatest @ self._rivals + self._bias)[..., None, :]
        np.maximum(hidden, 0, out=hidden)
        return inputs, greatest, hidden, hidden @ self._output + inputs @ self._direct


@cache
def shipped_network() -> Network:
    parts = json.loads((files("mailsorter.learning") / "weights.json").read_text())
    if tuple(parts["evidence"]) != NAMES:
        raise ValueError("The shipped weights were fitted on other evidence. Run benchmarks/fit_weights.py.")
    return Network(np.array(parts["weights"]), np.array(parts["centre"]))


class Adapter:
    """Fits a copy of a network to one mailbox, with AdaGrad in small batches."""

    def __init__(self, start: Network) -> None:
        self.network = Network(start.weights, start.centre)
        self._squares = np.zeros(PARAMETERS, np.float32)
        self._evidence = np.zeros((BATCH, SHORTLIST, _INPUTS), np.float32)
        self._waiting: list[tuple[int, int]] = []

    def learn(self, evidence: Array, folders: int, answer: int) -> None:
        self._evidence[len(self._waiting)] = evidence
        self._waiting.append((folders, answer))
        if len(self._waiting) == BATCH:
            counts, answers = np.array(self._waiting).T
            gradient = self.network.gradient(self._evidence, counts, answers, 1.0)
            self._squares *= _FADING
            self._squares += gradient * gradient
            self.network.weights -= RATE * gradient / np.sqrt(self._squares + _LEAST_SQUARES)
            self._waiting.clear()

    def dump(self) -> dict[str, Array]:
        return {
            "network": self.network.weights,
            "centre": self.network.centre,
            "squares": self._squares,
            "waiting_evidence": self._evidence,
            "waiting": np.array(self._waiting),
        }

    def restore(self, arrays: Mapping[str, Array]) -> None:
        self.network = Network(arrays["network"], arrays["centre"])
        self._squares[:], self._evidence[:] = arrays["squares"], arrays["waiting_evidence"]
        self._waiting = [(folders, answer) for folders, answer in arrays["waiting"].tolist()]
