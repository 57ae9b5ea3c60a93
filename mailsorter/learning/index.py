"""An inverted index: which remembered examples have each term."""

from dataclasses import dataclass
from itertools import repeat
from math import log
from operator import add, iadd

import numpy as np

from mailsorter.learning.vectors import FIELD_SHIFT, FIELDS, Array, Hashed

SLOTS = 8192
"""The most examples in use."""
LOOKED_AT = 128
"""Only a term's latest examples are looked at, which keeps the time flat as mail piles up."""
SCALE = 65535
_ENTRY_BYTES = 4  # 16 bits of slot, and 16 of weight.
_FIELD_LENGTHS = np.sqrt([0.27, 0.19, 0.45, 0.09])
# Every mail has a few near-universal envelope terms, which must not be scaled up to a full field.
_PADDING = np.array([1e-9, 1e-9, 1e-9, 20])
_LATEST = slice(-LOOKED_AT * _ENTRY_BYTES, None)
_LOG_OF_NEXT = np.log(np.arange(1, SLOTS + 2))
_FREQUENCY_WEIGHT = np.concatenate([[0], 1 + _LOG_OF_NEXT])


@dataclass(frozen=True, slots=True)
class Vector:
    """A message's tf-idf weights. Each field has a fixed length, and the whole at most one."""

    ids: Array
    fields: Array
    weights: Array
    id_list: list[int]
    postings: list[bytes | bytearray]
    found: Array
    """For each term, how many examples were looked at."""
    slots: Array
    """Those examples, term after term."""
    products: Array
    """What each of them adds to its cosine with the message."""


class Index:
    def __init__(self) -> None:
        self._postings: dict[int, bytes | bytearray] = {}

    def search(self, terms: Hashed, examples: int) -> Vector:
        id_list = terms.ids.tolist()
        postings = list(map(self._postings.get, id_list, repeat(b"")))
        seen = np.fromiter(map(len, postings), np.intp, len(postings))
        seen //= _ENTRY_BYTES
        # A term that all examples have keeps a little weight, for mailboxes with one kind of mail.
        weights = log(1.4 * examples + 4) - _LOG_OF_NEXT.take(seen, mode="clip")
        weights *= _FREQUENCY_WEIGHT.take(terms.counts, mode="clip")
        fields = (terms.ids >> FIELD_SHIFT).astype(np.intp)
        lengths = np.sqrt(np.bincount(fields, weights * weights, FIELDS) + _PADDING)
        weights *= (_FIELD_LENGTHS / lengths)[fields]
        found = np.minimum(seen, LOOKED_AT)
        latest = postings.copy()
        for term in (seen > LOOKED_AT).nonzero()[0].tolist():
            latest[term] = latest[term][_LATEST]
        entries = np.frombuffer(b"".join(latest), np.uint16)
        products = entries[1::2].astype(np.float64)
        products *= (weights / SCALE).repeat(found)
        slots = entries[::2].astype(np.intp)
        return Vector(terms.ids, fields, weights, id_list, postings, found, slots, products)

    def add(self, vector: Vector, weights: Array, slot: int, *, old: bool) -> None:
        """An `old` example goes to the far end, so that it crowds out no newer one."""
        entries = _entries(weights, slot).tolist()
        joined = list(map(add, entries, vector.postings) if old else map(iadd, vector.postings, entries))
        if slot % 32 == 0:  # A long list is worth growing in place.
            for term in (vector.found == LOOKED_AT).nonzero()[0].tolist():
                joined[term] = bytearray(joined[term])
        self._postings.update(zip(vector.id_list, joined, strict=True))

    def remove(self, ids: Array, weights: Array, slot: int) -> None:
        for term, entry in zip(ids.tolist(), _entries(weights, slot).tolist(), strict=True):
            posting = self._postings.pop(term)
            start = posting.find(entry)
            while start % _ENTRY_BYTES:
                start = posting.index(entry, start + 1)
            if len(posting) > _ENTRY_BYTES:
                self._postings[term] = posting[:start] + posting[start + _ENTRY_BYTES :]

    def rebuild(self, ids: Array, weights: Array, slots: Array) -> None:
        """Start afresh from all the examples' terms, the oldest example's first."""
        self._postings = {}
        order = np.argsort(ids, kind="stable")
        packed = _entries(weights, slots)[order].tobytes()
        ids = ids[order]
        starts = np.flatnonzero(np.concatenate([ids[:1] >= 0, ids[1:] != ids[:-1]]))
        edges = [*(starts * _ENTRY_BYTES).tolist(), len(packed)]
        pieces = map(packed.__getitem__, map(slice, edges, edges[1:]))
        self._postings = dict(zip(ids[starts].tolist(), pieces, strict=True))


def _entries(weights: Array, slots: Array | int) -> Array:
    entries = np.empty((len(weights), 2), np.uint16)
    entries[:, 0], entries[:, 1] = slots, weights
    return entries.view("V4").ravel()
