"""The labels as columns, and the words of their names."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from mailsorter.learning.example import JUNK, STAYS
from mailsorter.learning.index import Vector
from mailsorter.learning.margins import MAX_COLUMNS
from mailsorter.learning.vectors import BODY, PEOPLE, SUBJECT, Array, term_ids
from mailsorter.mail.features import SENDER_PREFIX
from mailsorter.mail.features_words import words

_PARTS = {
    "people": ("", PEOPLE),
    "subject": ("", SUBJECT),
    "body": ("", BODY),
    "sender": (SENDER_PREFIX, PEOPLE),
}
MENTIONS = tuple(f"{how} in {part}" for how in ("stressed", "named") for part in _PARTS)


class Folders:
    """Column 0 is no folder. An empty name marks a free column."""

    def __init__(self, labels: Sequence[str] = ("",)) -> None:
        self.labels = list(labels)
        self._columns = {label: column for column, label in enumerate(labels) if label}
        self._names: tuple[Array, Array, Array] | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def column(self, label: str) -> int | None:
        return self._columns.get(label)

    def add(self, label: str) -> int:
        if label not in self._columns:
            if "" not in self.labels[1:]:
                self.labels.append("")
            self.name(self.labels.index("", 1), label)
        return self._columns[label]

    def name(self, column: int, label: str) -> None:
        self._columns.pop(self.labels[column], None)
        self.labels[column], self._names = label, None
        if label:
            self._columns[label] = column

    def mentions(self, vector: Vector) -> Array:
        """How much the mail mentions each folder's name, as (len(MENTIONS), columns)."""
        if not len(vector.ids):
            return np.zeros((len(MENTIONS), len(self)))
        ids, shares, cells = self._names = self._names or self._index_names()
        places = vector.ids.searchsorted(ids)
        named = (vector.ids.take(places, mode="clip") == ids).nonzero()[0]
        amounts = shares.take(named, axis=1)
        amounts[0] *= vector.weights[places[named]]
        sums = np.bincount(cells.take(named, axis=1).ravel(), amounts.ravel(), len(MENTIONS) * len(self))
        return np.sqrt(sums).reshape(len(MENTIONS), -1)

    def _index_names(self) -> tuple[Array, Array, Array]:
        """The id of each name's words in each part, and their shares and cells when stressed and named."""
        names = [_name_ids(label) for label in self.labels]
        lengths = np.array([name.shape[1] for name in names])
        owners = np.arange(len(names)).repeat(lengths)
        ids = np.concatenate(names, axis=1).ravel()
        shares = np.outer([6, 1], np.tile(1 / lengths[owners], len(_PARTS)))
        cells = (owners + len(names) * np.arange(len(MENTIONS))[:, None]).reshape(2, -1)
        order = ids.argsort(kind="stable")  # Sorted ids are found sooner.
        return ids[order], shares[:, order].copy(), cells[:, order].copy()


@lru_cache(MAX_COLUMNS)
def _name_ids(label: str) -> Array:
    """As (parts, words)."""
    name = [] if label in (STAYS, JUNK) else words(label.rpartition("/")[2])
    return np.stack([term_ids([prefix + word for word in name], field) for prefix, field in _PARTS.values()])
