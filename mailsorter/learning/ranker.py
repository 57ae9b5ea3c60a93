"""The default learner: it remembers examples, asks the experts, and ranks the folders."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from river import base

from mailsorter.learning import explanation, habits, reorganisation
from mailsorter.learning.evidence import Look, gather, look_at, look_back
from mailsorter.learning.example import STAYS, Example, Lesson
from mailsorter.learning.folders import Folders
from mailsorter.learning.learner import Ranking, forgotten
from mailsorter.learning.margins import MAX_COLUMNS, cells_of
from mailsorter.learning.memory import (
    FOLDER_COLUMNS,
    LESSONS,
    NOWHERE,
    Memory,
    identity_number,
    worth_keeping,
)
from mailsorter.learning.network import Adapter, Network, shipped_network
from mailsorter.learning.vectors import Array, hashed
from mailsorter.mail.features import Features
from mailsorter.mail.message import Message

STRENGTH = {Lesson.CORRECTED: 2.0, Lesson.CONFIRMED: 0.6, Lesson.LEFT: 0.6}
"""Every other lesson has a strength of one."""
_NOT_JUNK = LESSONS.index(Lesson.NOT_JUNK)
_RUSH, _RUSH_SECONDS = 5, 30.0
_MOST_HIDDEN = 300


class FolderRanker(base.Classifier):
    """A river classifier whose labels are folders.

    >>> ranker = FolderRanker()
    >>> ranker.learn_one({"invoice": 1, "due": 1}, "Bills")
    >>> ranker.learn_one({"flight": 1, "gate": 1}, "Travel")
    >>> ranker.predict_one({"flight": 1, "delayed": 1})
    'Travel'
    """

    def __init__(self, network: Network | None = None) -> None:
        self.network = network
        self._adapter = Adapter(network or shipped_network())
        self._memory = Memory()
        self._folders = Folders()
        self._last_look: tuple[Features, Look] | None = None
        self._last_evidence: tuple[Look, float, tuple[Array, Array]] | None = None

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        """Without times, examples count as a minute apart."""
        when = self._latest() + 60
        self.learn(Features.from_dict(x), Example(Message(str(when)), str(y), Lesson.FOUND, when, when))

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        columns, evidence = self._gather(Features.from_dict(x), self._latest())
        probabilities = np.full(len(self._folders), 1e-9)
        probabilities[columns] += self._adapter.network.probabilities(evidence, len(columns))
        known = np.unique(self._memory["vote"][self._memory["vote"] != NOWHERE])
        shares = probabilities[known] / probabilities[known].sum()
        return dict(zip(self._labels(known), shares.tolist(), strict=True))

    def evidence(self, features: Features, now: float) -> tuple[list[str], Array]:
        """The likely labels, and what the experts say of each."""
        columns, evidence = self._gather(features, now)
        return self._labels(columns), evidence

    def rank(self, features: Features, now: float) -> Ranking:
        memory, look = self._memory, self._look(features)
        columns, evidence = self._gather(features, now)
        if not len(columns):
            return Ranking()
        probabilities = self._adapter.network.probabilities(evidence, len(columns)).tolist()
        chances = dict(zip(columns.tolist(), probabilities, strict=True))
        same_source = habits.sharing("source", look, memory)
        usual = habits.habit(look, memory, same_source, automated=features.automated)
        if usual != NOWHERE and chances.get(usual, 0) < habits.HABIT_PROBABILITY:
            scale = (1 - habits.HABIT_PROBABILITY) / (1 - chances.get(usual, 0))
            chances = {column: chance * scale for column, chance in chances.items()}
            chances[usual] = habits.HABIT_PROBABILITY
        best = sorted(chances, key=chances.__getitem__, reverse=True)[:4]
        return Ranking(
            tuple((self._folders.labels[column], chances[column]) for column in best),
            familiar=habits.is_familiar(look, memory, same_source, best[0]),
            habit=usual != NOWHERE,
            disputed=habits.is_disputed(look, memory, same_source, best[0], self._folders.column(STAYS)),
        )

    def learn(self, features: Features, example: Example, *, adapt: bool = True) -> None:
        """Without `adapt` the network learns nothing from the example, which halves the time."""
        memory, identity = self._memory, identity_number(example.message.identity)
        copies = memory.find(identity)
        if self._folders.column(example.label) is None and len(self._folders) >= MAX_COLUMNS:
            return
        if len(copies):
            self.unlearn(example.message.identity, example.label)
            copies = memory.find(identity)
        elif adapt and example.lesson is not Lesson.NOT_JUNK:
            self._adapt(features, example)
        look, column = self._look(features), self._folders.add(example.label)
        if example.lesson is Lesson.NOT_JUNK:
            column, rival = NOWHERE, column
        else:
            rival = look.rival_of([column, *memory["vote"][copies].tolist()])
        strength, step = STRENGTH.get(example.lesson, 1.0), 0.0
        cells = cells_of(look.places, column, rival)
        if (loss := 1 + look.margin(rival) - look.margin(column)) > 0:
            step = memory.margins.step_size(cells, look.vector.weights, loss * min(strength, 1))
        watched = reorganisation.is_under_way(memory) and example.taught >= memory.changed_at
        former_guess = reorganisation.former_guess(memory, look.similarity) if watched else NOWHERE
        self._discard_caches()
        memory.add(
            look.vector,
            cells,
            identity=identity,
            label=column,
            lesson=LESSONS.index(example.lesson),
            strength=strength,
            taught=example.taught,
            keys=look.terms.keys,
            rival=rival,
            step=step,
            fit=look.nearest[column] if column < len(look.nearest) else 0,
            guess=look.guess,
            former_guess=former_guess,
        )
        if former_guess != NOWHERE and (former_guess != column or reorganisation.has_moves(memory)):
            reorganisation.review(memory, self._folders)

    def has_room_for(
        self, lessons: Sequence[tuple[str, Lesson]], needed: set[int], sample: Iterable[Features]
    ) -> list[bool]:
        """Which of these lessons, oldest first, would stay in an empty memory. The `needed` ones do."""
        lengths = [len(hashed(features).ids) for features in sample]
        labels = np.unique([label for label, _ in lessons], return_inverse=True)[1]
        strengths = np.array([STRENGTH.get(lesson, 1.0) for _, lesson in lessons])
        strengths[list(needed)] = np.inf
        terms = np.full(len(lessons), sum(lengths) / max(len(lengths), 1))
        wanted: list[bool] = worth_keeping(labels, strengths, terms).tolist()
        return wanted

    def unlearn(self, identity: str, label: str) -> None:
        memory, column = self._memory, self._folders.column(label)
        for position in memory.find(identity_number(identity))[::-1].tolist():
            # An example against a folder has that folder as its rival.
            if (memory["label"][position] or memory["rival"][position]) == column:
                self._discard_caches()
                memory.remove(position)
                if reorganisation.is_under_way(memory):
                    reorganisation.review(memory, self._folders)

    def rename(self, old: str, new: str) -> None:
        source, target = self._folders.column(old), self._folders.column(new)
        if source is None or old == new:
            return
        self._discard_caches()
        if target is None:
            self._folders.name(source, new)
        else:
            self._replace_column(source, target)

    def drop(self, label: str) -> None:
        memory, column = self._memory, self._folders.column(label)
        if column is not None:
            self._discard_caches()
            redirected = memory["vote"] == column
            memory["vote"][redirected] = memory["label"][redirected]
            redirected = memory["former_vote"] == column
            memory["former_vote"][redirected] = memory["label"][redirected]
            self._replace_column(column, NOWHERE)

    def forget(self, since: float, *, everything: bool) -> str:
        self._discard_caches()
        if everything:
            older = self._memory["taught"] < since
            self._memory.keep(~older)
            return forgotten(int(older.sum()))
        return reorganisation.begin(self._memory, self._folders, since)

    def reasons(self, features: Features, now: float, label: str) -> list[str]:
        memory, look, column = self._memory, self._look(features), self._folders.column(label)
        columns, evidence = self._gather(features, now)
        if column is None:
            return []
        support = explanation.support(self._adapter.network, evidence, columns.tolist(), column)
        same_source = habits.sharing("source", look, memory)
        if habits.habit(look, memory, same_source, automated=features.automated) == column:
            support["source"] = np.inf
        return explanation.sentences(support, features, look, memory, column)

    def word_weights(self, features: Features, label: str) -> dict[str, float]:
        look, column = self._look(features), self._folders.column(label)
        if column is None or not look.sizes[column]:
            return {}
        return explanation.word_weights(features, look, self._memory, column)

    def dump(self) -> dict[str, Array]:
        labels = np.frombuffer(json.dumps(self._folders.labels).encode(), np.uint8)
        return self._memory.dump() | self._adapter.dump() | {"labels": labels}

    def restore(self, arrays: Mapping[str, Array]) -> None:
        self._folders = Folders(json.loads(arrays["labels"].tobytes()))
        self._memory.restore(arrays)
        self._adapter.restore(arrays)

    def _adapt(self, features: Features, example: Example) -> None:
        """Fit the network to what it would have seen when this mail arrived."""
        memory = self._memory
        earlier = int(memory["taught"].searchsorted(example.arrived, "right"))
        if not earlier or memory.count - earlier > _MOST_HIDDEN:
            return
        # Mail that was copied in folder by folder would teach it that the last folder is always right.
        if example.arrived - memory["taught"][max(earlier - _RUSH, 0)] < _RUSH_SECONDS:
            return
        if earlier == memory.count:
            columns, evidence = self._gather(features, example.arrived)
        else:
            memory = memory.first(earlier)
            look = look_back(self._look(features), memory)
            columns, evidence = gather(look, memory, self._folders, example.arrived)
        if labels := self._labels(columns):
            answer = labels.index(example.label) if example.label in labels else -1
            self._adapter.learn(evidence, len(labels), answer)

    def _labels(self, columns: Array) -> list[str]:
        return [self._folders.labels[column] for column in columns.tolist()]

    def _latest(self) -> float:
        return float(self._memory["taught"][-1]) if self._memory.count else 0.0

    def _look(self, features: Features) -> Look:
        """Learning a message straight after ranking it needs no second search."""
        if self._last_look is None or self._last_look[0] is not features:
            self._last_look = features, look_at(hashed(features), self._memory, len(self._folders))
        return self._last_look[1]

    def _gather(self, features: Features, now: float) -> tuple[Array, Array]:
        look = self._look(features)
        if self._last_evidence is None or self._last_evidence[0] is not look or self._last_evidence[1] != now:
            self._last_evidence = look, now, gather(look, self._memory, self._folders, now)
        return self._last_evidence[2]

    def _discard_caches(self) -> None:
        self._last_look = self._last_evidence = None

    def _replace_column(self, source: int, target: int) -> None:
        memory = self._memory
        for name in FOLDER_COLUMNS:
            memory[name][memory[name] == source] = target
        self._folders.name(source, "")
        against_a_folder = (memory["lesson"] == _NOT_JUNK) & (memory["rival"] != NOWHERE)
        memory.keep((memory["label"] != NOWHERE) | against_a_folder)
