"""The examples in use, in the order in which they were taught. All else is derived from them."""

import copy
import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from mailsorter.learning.example import MOST_LEFT, Lesson
from mailsorter.learning.index import LOOKED_AT, SCALE, SLOTS, Index, Vector
from mailsorter.learning.margins import Margins, cells_of
from mailsorter.learning.vectors import Array, Hashed
from mailsorter.mail.features import Keys

NOWHERE = 0
"""The column of an example that speaks against a folder and for none."""
LESSONS = tuple(Lesson)
LEFT = LESSONS.index(Lesson.LEFT)
MAX_TERMS = 1_000_000
_KEPT_SHARE = 0.85
_TERM_BYTES = 6  # 32 bits of id, and 16 of weight.
FOLDER_COLUMNS = ("label", "vote", "rival", "guess", "former_vote", "former_rival", "former_guess")

_COLUMNS: dict[str, type] = {
    "identity": np.int64,
    "label": np.int16,
    "vote": np.intp,  # The label, unless drift showed that such mail now goes elsewhere.
    "lesson": np.int8,
    "strength": np.float64,
    "taught": np.float64,
    "slot": np.intp,
    "stamp": np.int64,  # The example's place in the index's lists.
    "rival": np.int16,  # With `step`: what the example did to the linear model.
    "step": np.float64,
    "fit": np.float64,  # Its similarity to the nearest earlier example of its folder.
    "guess": np.int16,  # Where the earlier examples would have put it.
    "former_vote": np.int16,  # These three are as of the last drift.
    "former_rival": np.int16,
    "former_guess": np.int16,
}


def identity_number(identity: str) -> int:
    return int.from_bytes(hashlib.blake2b(identity.encode(), digest_size=8).digest(), signed=True)


def worth_keeping(labels: Array, strengths: Array, terms: Array) -> Array:
    """Marks as many examples as leave some room. The oldest and weakest of the largest folders go first."""
    by_folder = np.argsort(labels, kind="stable")
    newer_in_folder = np.empty(len(labels))
    newer_in_folder[by_folder] = np.bincount(labels).cumsum()[labels[by_folder]] - np.arange(len(labels))
    best_first = np.argsort(newer_in_folder / strengths, kind="stable")[: int(SLOTS * _KEPT_SHARE)]
    wanted = np.zeros(len(labels), bool)
    wanted[best_first[terms[best_first].cumsum() <= MAX_TERMS * _KEPT_SHARE]] = True
    return wanted


class Memory:
    def __init__(self) -> None:
        self.count = 0
        self.changed_at = -np.inf
        """When the last drift began."""
        self.index = Index()
        self.margins = Margins(18)
        self._columns: dict[str, Array] = {name: np.zeros(0, kind) for name, kind in _COLUMNS.items()}
        self._columns["keys"] = np.zeros((0, len(Keys._fields)), np.uint32)
        self._terms: list[bytes] = []  # By slot: the ids, then their weights.
        self._term_count = 0
        self._stamp = 0
        self._views: dict[str, Array] = {}
        self._set_count(0)

    def __getitem__(self, name: str) -> Array:
        """One value for each example. For "keys", one row of them for each key."""
        return self._views[name]

    @property
    def slots(self) -> int:
        return len(self._terms)

    def first(self, count: int) -> "Memory":
        """A view for reading that hides the later examples, except from the index and the linear model."""
        view = copy.copy(self)
        view._set_count(count)
        return view

    def search(self, terms: Hashed) -> Vector:
        return self.index.search(terms, self.count)

    def similarities(self, vector: Vector) -> Array:
        return np.bincount(vector.slots, vector.products, self.slots).take(self["slot"])

    def by_slot(self, values: Array) -> Array:
        """From one value for each example. Slots that are hidden or free get zero."""
        spread = np.zeros(self.slots, values.dtype)
        spread[self["slot"]] = values
        return spread

    def find(self, identity: int) -> Array:
        found: Array = (self["identity"] == identity).nonzero()[0]
        return found

    def terms(self, position: int) -> tuple[Array, Array]:
        packed = self._terms[self["slot"][position]]
        count = len(packed) // _TERM_BYTES
        return np.frombuffer(packed, np.uint32, count), np.frombuffer(packed, np.uint16, count, count * 4)

    def add(self, vector: Vector, cells: Array, **row: Any) -> None:
        """`cells` are those of its terms in the linear model, for its label and its rival."""
        position = int(self["taught"].searchsorted(row["taught"], "right"))
        old = position < self.count - LOOKED_AT
        self._stamp += 1
        row.update(slot=self.slots, stamp=-self._stamp if old else self._stamp)
        row.update(vote=row["label"], former_vote=row["label"], former_rival=row["rival"])
        if self.count == len(self._columns["label"]):
            self._adopt(self._views)
        for name, column in self._columns.items():
            if position < self.count:
                column[position + 1 : self.count + 1] = column[position : self.count]
            column[position] = row[name]
        self._set_count(self.count + 1)
        weights = (vector.weights * SCALE).astype(np.uint16)
        self.index.add(vector, weights, self.slots, old=old)
        self._terms.append(vector.ids.tobytes() + weights.tobytes())
        self._term_count += len(weights)
        if row["step"]:
            self.margins.apply(cells, weights / SCALE, row["step"], 1)
        if self.slots == SLOTS or self._term_count > MAX_TERMS:
            lengths = np.array(list(map(len, self._terms)))[self["slot"]] // _TERM_BYTES
            self.keep(worth_keeping(self["label"], self["strength"], lengths))
        elif self._term_count > 1 << self.margins.bits and self.margins.bits < 20:
            self._rebuild_margins(self.margins.bits + 1)
        if row["lesson"] == LEFT and len(left := (self["lesson"] == LEFT).nonzero()[0]) > MOST_LEFT:
            self.remove(int(left[0]))

    def remove(self, position: int) -> None:
        ids, weights = self.terms(position)
        slot = int(self["slot"][position])
        if self["step"][position]:
            cells = cells_of(self.margins.places(ids), self["vote"][position], self["rival"][position])
            self.margins.apply(cells, weights / SCALE, self["step"][position], -1)
        self.index.remove(ids, weights, slot)
        self._terms[slot] = b""
        self._term_count -= len(ids)
        for column in self._columns.values():
            column[position : self.count - 1] = column[position + 1 : self.count]
        self._set_count(self.count - 1)

    def keep(self, wanted: Array) -> None:
        """Forget every example that is not marked."""
        self._adopt({name: view[..., wanted] for name, view in self._views.items()})
        self._terms = [self._terms[slot] for slot in self["slot"].tolist()]
        self["slot"][:] = np.arange(self.count)
        self._rebuild(self.margins.bits)

    def redirect(self, votes: Array, rivals: Array) -> None:
        """Let the first examples speak for and against these columns."""
        count = len(votes)
        if (self["vote"][:count] != votes).any() or (self["rival"][:count] != rivals).any():
            self["vote"][:count], self["rival"][:count] = votes, rivals
            self._rebuild_margins(self.margins.bits)

    def dump(self) -> dict[str, Array]:
        return self._views | {
            "terms": np.frombuffer(b"".join(self._terms), np.uint8),
            "term_bytes": np.array(list(map(len, self._terms)), np.int64),
            "counters": np.array([self._stamp, self.margins.bits]),
            "changed_at": np.array(self.changed_at),
        }

    def restore(self, arrays: Mapping[str, Array]) -> None:
        self._adopt(arrays)
        packed, edges = arrays["terms"].tobytes(), [0, *arrays["term_bytes"].cumsum().tolist()]
        self._terms = list(map(packed.__getitem__, map(slice, edges, edges[1:])))
        self._stamp, bits = arrays["counters"].tolist()
        self.changed_at = float(arrays["changed_at"])
        self._rebuild(bits)

    def _set_count(self, count: int) -> None:
        self.count = count
        self._views = {name: column[:count] for name, column in self._columns.items()}
        self._views["keys"] = self._views["keys"].T

    def _adopt(self, views: Mapping[str, Array]) -> None:
        """Copy these in, with room to grow. In Fortran order, all values of one key lie together."""
        count = len(views["label"])
        for name, old in self._columns.items():
            self._columns[name] = np.zeros((64 + count * 5 // 4, *old.shape[1:]), old.dtype, order="F")
            self._columns[name][:count] = views[name].T
        self._set_count(count)

    def _joined_terms(self, positions: Array) -> tuple[Array, Array, Array]:
        """These examples' ids and weights end to end, and the position that each belongs to."""
        terms = [self.terms(position) for position in positions.tolist()]
        return (
            np.concatenate([np.zeros(0, np.uint32), *(ids for ids, _ in terms)]),
            np.concatenate([np.zeros(0, np.uint16), *(weights for _, weights in terms)]),
            positions.astype(np.uint16).repeat([len(ids) for ids, _ in terms]),
        )

    def _rebuild(self, bits: int) -> None:
        ids, weights, owners = self._joined_terms(np.argsort(self["stamp"]))
        self._term_count = len(ids)
        self.index.rebuild(ids, weights, self["slot"].astype(np.uint16)[owners])
        self._rebuild_margins(bits)

    def _rebuild_margins(self, bits: int) -> None:
        self.margins = Margins(bits)
        for positions in np.array_split(self["step"].nonzero()[0], 1 + self.count // 500):
            ids, weights, owners = self._joined_terms(positions)
            cells = cells_of(self.margins.places(ids), self["vote"][owners], self["rival"][owners])
            self.margins.apply(cells, weights / SCALE, self["step"][owners], 1)
