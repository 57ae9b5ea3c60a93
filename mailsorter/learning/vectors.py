"""Features as numbers. Terms are hashed, so the model needs no vocabulary and holds no words."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from mailsorter.mail.features import Features

Array = NDArray[Any]

PEOPLE, SUBJECT, BODY, OTHER = range(4)
FIELDS = 4
FIELD_SHIFT = 30
"""A term's id has its field in the two highest bits, so sorted ids are grouped by field."""
MAX_TERMS_IN_FIELD = 400
_FIELD_BY_NAME = {"people": PEOPLE, "subject": SUBJECT, "body": BODY}


@dataclass(frozen=True, slots=True)
class Hashed:
    ids: Array
    """Sorted and distinct."""
    counts: Array
    keys: tuple[int, ...]
    """Zero where the key is empty."""


def term_ids(terms: Sequence[str], field: int) -> Array:
    return _with_field(np.array([crc32(_encoded(term)) for term in terms], np.uint32), np.uint32(field))


def hashed(features: Features) -> Hashed:
    checksums, fields = array("I"), bytearray()
    for name, terms in features.terms.items():
        if terms:
            field = _FIELD_BY_NAME.get(name, OTHER)
            encoded = _encoded("\0".join(terms[:MAX_TERMS_IN_FIELD])).split(b"\0")
            seeds = [repeat(crc32(name.encode()))] if field == OTHER else []
            checksums.extend(map(crc32, encoded, *seeds))
            fields += bytes([field]) * len(encoded)
    ids = _with_field(np.frombuffer(checksums, np.uint32), np.frombuffer(fields, np.uint8).astype(np.uint32))
    ids.sort()
    is_edge = np.empty(len(ids) + 1, bool)
    is_edge[0] = is_edge[-1] = True
    np.not_equal(ids[1:], ids[:-1], out=is_edge[1:-1])
    edges = is_edge.nonzero()[0]
    starts = edges[:-1]
    return Hashed(ids[starts], edges[1:] - starts, tuple([crc32(_encoded(key)) for key in features.keys]))


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _with_field(checksums: Array, fields: Array | np.uint32) -> Array:
    ids: Array = (checksums >> 2) | (fields << FIELD_SHIFT)
    return ids
