"""The experts. Each gives one number for each likely folder, from the remembered examples alone."""

from dataclasses import dataclass
from math import log

import numpy as np

from mailsorter.learning.folders import MENTIONS, Folders
from mailsorter.learning.index import LOOKED_AT, Vector
from mailsorter.learning.memory import NOWHERE, Memory
from mailsorter.learning.vectors import FIELDS, Array, Hashed
from mailsorter.mail.features import Keys

SHORTLIST = 10
"""A rule of thumb picks this many folders, and only those are looked at closely."""
_PLACES = SHORTLIST + 1  # The last place stands for all other folders.
_SHORTLISTED = np.arange(SHORTLIST)
_TERM_PRIORS = np.array([1, 0.3], np.float32)[:, None, None]
_MENTION_PROMISE = np.repeat([0.8, 0.3], len(MENTIONS) // 2)
_DAY = 86400.0
_RECENT = 128
_RECENCY = 0.97 ** np.arange(_RECENT)[::-1]
_KEYS = (*Keys._fields, "guess")
_KEY_DEPTH = 32
_KEY_TAIL = np.arange(-_KEY_DEPTH, 0)
_KEY_FADING = np.stack([0.6 ** (-1.0 - _KEY_TAIL), np.ones(_KEY_DEPTH), np.full(_KEY_DEPTH, 4)])[:, None]
_EVERY_DEPTH = np.ones((_KEY_DEPTH, 1))
_KEY_PRIORS = np.array([0.5, 1, 0.3])[:, None, None]
_KEY_CELLS = _PLACES * np.arange(3 * len(_KEYS)).reshape(3, -1, 1)
_TERM_GROUPS = [
    when + field for field in ("people", "subject", "body", "envelope") for when in ("", "recent ")
]
_IS_FIELD = np.eye(FIELDS, dtype=np.float32)
_FIELD_EDGES = np.arange(FIELDS + 1)
_EVERY_PLACE = np.ones((1, _PLACES), np.float32)
_ONE_EXAMPLE = 8.0 * LOOKED_AT  # More than the strengths of all examples with a term.

KINDS = {
    "words": (
        "margin",
        *(f"{what} of {terms}" for what in ("share", "purest") for terms in _TERM_GROUPS),
        "term odds",
        "recent term odds",
    ),
    "likeness": ("nearest", "company", "nearest lately", "neighbours lately", "centroid lately"),
    "keys": tuple(f"{which} same {key}" for which in ("last", "all", "fresh") for key in _KEYS),
    "name": MENTIONS,
    "use": ("used lately", "used just now", "days idle", "messages idle"),
    "folder": ("size", "smallness", "usual fit", "guessed right"),
    "mailbox": (
        "accuracy",
        "folders",
        "examples",
        "length",
        "unseen people",
        "unseen subject",
        "unseen body",
    ),
}
NAMES = tuple(name for names in KINDS.values() for name in names)
ROW = {name: row for row, name in enumerate(NAMES)}
_ROWS = {kind: slice(ROW[names[0]], ROW[names[-1]] + 1) for kind, names in KINDS.items()}
_SCALE_BY_NAME = {
    **{f"share of {terms}": 8 for terms in _TERM_GROUPS},
    **{f"purest of {terms}": 2 for terms in _TERM_GROUPS},
    "margin": 2, "nearest": 3, "company": 1 / 4, "nearest lately": 3, "neighbours lately": 1 / 2,
    "centroid lately": 5, "used lately": 1 / 2, "days idle": 1 / 3, "messages idle": 1 / 3, "size": 1 / 2,
    "usual fit": 3, "accuracy": 2, "folders": 1 / 3, "examples": 1 / 4, "length": 1 / 2,
    "unseen people": 4, "unseen subject": 4, "unseen body": 4,
}  # fmt: skip
_SCALES = np.array([_SCALE_BY_NAME.get(name, 1) for name in NAMES])
"""These give each kind of evidence a spread of about one."""


@dataclass(frozen=True, slots=True)
class Look:
    """What the examples say of a message's content: all that learning it needs."""

    terms: Hashed
    vector: Vector
    places: Array
    """Of its terms in the linear model."""
    similarity: Array
    """The cosine with each example."""
    margins: Array
    """This and the rest are by column."""
    sizes: Array
    nearest: Array
    guess: int

    def margin(self, column: int) -> float:
        """A folder that is new since the look has none yet."""
        return float(self.margins[column]) if column < len(self.margins) else 0.0

    def rival_of(self, columns: list[int]) -> int:
        """The best other folder in the linear model, or NOWHERE."""
        others = np.where(self.sizes, self.margins, -np.inf)
        for column in columns:
            others[column : column + 1] = -np.inf
        return int(others.argmax())


def look_at(terms: Hashed, memory: Memory, columns: int) -> Look:
    vector = memory.search(terms)
    places = memory.margins.places(vector.ids)
    margins = (vector.weights.astype(np.float32) @ memory.margins.weights(places, columns)).astype(np.float64)
    margins[NOWHERE] = 0
    return _look(terms, vector, places, memory.similarities(vector), margins, memory["vote"])


def look_back(look: Look, earlier: Memory) -> Look:
    """The same look at only the first examples. The linear model and the terms' weights stay as they are."""
    similarity = look.similarity[: earlier.count]
    return _look(look.terms, look.vector, look.places, similarity, look.margins, earlier["vote"])


def _look(
    terms: Hashed, vector: Vector, places: Array, similarity: Array, margins: Array, votes: Array
) -> Look:
    sizes = np.bincount(votes, None, len(margins))
    sizes[NOWHERE] = 0
    nearest = np.zeros(len(margins))
    np.maximum.at(nearest, votes, similarity)
    rough = np.where(sizes, margins + 1.5 * nearest, -np.inf)
    return Look(terms, vector, places, similarity, margins, sizes, nearest, int(rough.argmax()))


def gather(look: Look, memory: Memory, folders: Folders, now: float) -> tuple[Array, Array]:
    """The likely folders' columns, and their evidence as (SHORTLIST, len(NAMES)).

    Where there are fewer folders than that, the first one's evidence fills the rest.
    """
    known = int(np.count_nonzero(look.sizes))
    if not known:
        return np.zeros(0, np.intp), np.zeros((SHORTLIST, len(NAMES)), np.float32)
    votes, mentions = memory["vote"], folders.mentions(look.vector)
    days = np.abs(memory["taught"] - now)
    days *= 1 / _DAY
    fresh = memory["strength"] / (1 + days * (1 / 12))
    lately = look.similarity * fresh
    company = np.log(np.bincount(votes, lately * look.similarity, len(folders)) + 1e-4)
    promise = np.where(look.sizes, company + 0.7 * look.margins + _MENTION_PROMISE @ mentions, -np.inf)
    columns = (-promise).argsort(kind="stable")[: min(known, SHORTLIST)]
    place_of = np.full(len(folders), SHORTLIST)
    place_of[columns] = _SHORTLISTED[:known]
    places = place_of.take(votes)

    # Each expert answers for all places, and the last is cut off at the end.
    at_place = columns.take(np.arange(_PLACES), mode="clip")
    sizes = look.sizes[at_place].astype(np.float64)
    out = np.empty((len(NAMES), _PLACES))
    out[ROW["margin"]] = look.margins[at_place]
    _terms(out[ROW["share of people"] : _ROWS["words"].stop], look.vector, memory, places, fresh, sizes)
    out[ROW["nearest"]] = look.nearest[at_place]
    out[ROW["company"]] = company[at_place]
    _likeness(out[ROW["nearest lately"] : _ROWS["likeness"].stop], look, places, fresh, lately)
    _same_keys(out[_ROWS["keys"]], look, memory, places, days)
    out[_ROWS["name"]] = mentions.take(at_place, axis=1)
    _use(out[_ROWS["use"]], places, days)
    accuracy = _folder(out[_ROWS["folder"]], memory, places, place_of, sizes)
    vector = look.vector
    unseen = np.bincount(vector.fields, np.where(vector.found, 0.0, vector.weights * vector.weights), FIELDS)
    mailbox = accuracy, log(known), log(memory.count), log(len(vector.ids) + 1), *unseen[:3].tolist()
    out.T[:, _ROWS["mailbox"]] = mailbox
    if known < SHORTLIST:
        out[:, known:] = out[:, :1]
    return columns, (out.T[:SHORTLIST] * _SCALES).astype(np.float32, order="C")


def _totals(places: Array, amounts: Array) -> Array:
    return np.bincount(places, amounts, _PLACES)


def _terms(out: Array, vector: Vector, memory: Memory, places: Array, fresh: Array, sizes: Array) -> None:
    """Where the examples with each of the message's terms went: all of them, and faded by age."""
    terms = len(vector.ids)
    cells = memory.by_slot((places - SHORTLIST) * terms).take(vector.slots)
    cells += np.arange(SHORTLIST * terms, _PLACES * terms).repeat(vector.found)
    # One pass adds up both: the count as whole `_ONE_EXAMPLE`s, and the faded count as what is left over.
    both = np.bincount(cells, (memory.by_slot(fresh) + _ONE_EXAMPLE).take(vector.slots), _PLACES * terms)
    whole = np.floor(both * (1 / _ONE_EXAMPLE))
    counts = np.concatenate([whole, both - whole * _ONE_EXAMPLE], dtype=np.float32).reshape(2, _PLACES, terms)
    totals = _EVERY_PLACE @ counts + _TERM_PRIORS
    shares = counts / totals
    squares = (vector.weights * vector.weights).astype(np.float32)
    by_field = _IS_FIELD.take(vector.fields, axis=1) * squares
    out[: 2 * FIELDS] = (by_field @ shares.reshape(2 * _PLACES, terms).T).reshape(-1, _PLACES)

    purity = (shares * counts / (counts + _TERM_PRIORS)).reshape(2 * _PLACES, terms)
    edges = vector.fields.searchsorted(_FIELD_EDGES)
    present = (edges[:-1] < edges[1:]).nonzero()[0]
    purest = out[2 * FIELDS : 4 * FIELDS].reshape(FIELDS, 2 * _PLACES)
    purest[:] = 0
    purest[present] = np.maximum.reduceat(purity, edges[present], axis=1).T

    counts *= (memory.count / sizes).astype(np.float32)[:, None]
    counts += _TERM_PRIORS
    counts /= totals
    out[4 * FIELDS :] = np.log(counts, out=counts) @ squares


def _likeness(out: Array, look: Look, places: Array, fresh: Array, lately: Array) -> None:
    """How like the message each folder's recent mail is."""
    nearest = out[0]
    nearest[:] = 0
    np.maximum.at(nearest, places, lately)
    votes = _totals(places, lately * lately * look.similarity)
    out[1] = np.log(votes / (sum(votes.tolist()) + 1e-4) + 0.01)
    out[2] = _totals(places, lately * fresh) / (_totals(places, fresh * fresh) + 0.3)


def _same_keys(out: Array, look: Look, memory: Memory, places: Array, days: Array) -> None:
    """Where the latest mail with the same sender, subject and so on went.

    The last key is the rough guess: where mail that looked like folder A really went of late.
    """
    count = memory.count
    matches = np.empty((len(_KEYS), count), bool)
    # An empty key is 0 in the memory, so looking for 1 instead finds nothing.
    np.equal(memory["keys"], np.array([[key or 1] for key in look.terms.keys], np.uint32), out=matches[:-1])
    np.equal(memory["guess"], look.guess, out=matches[-1])
    found = matches.ravel().nonzero()[0]
    if not len(found):
        out[:] = 0
        return
    starts = np.arange(0, (len(_KEYS) + 1) * count, count)
    edges = found.searchsorted(starts)
    latest = edges[1:, None] + _KEY_TAIL
    positions = found.take(latest, mode="clip") % count
    strengths = np.where(latest >= edges[:-1, None], memory["strength"].take(positions), 0.0)
    shares = strengths * _KEY_FADING
    shares[2] /= np.square(2 + days.take(positions))
    shares /= shares @ _EVERY_DEPTH + _KEY_PRIORS
    cells = places.take(positions) + _KEY_CELLS
    out[:] = np.bincount(cells.ravel(), shares.ravel(), out.size).reshape(out.shape)


def _use(out: Array, places: Array, days: Array) -> None:
    """How much and how lately each folder was used."""
    count, recent = len(places), places[-_RECENT:]
    out[0] = np.log(_totals(recent, _RECENCY[-count:]) + 0.1)
    just_now = _totals(recent, 1 / np.square(1 + 24 * days[-_RECENT:]))
    out[1] = just_now / (sum(just_now.tolist()) + 0.3)
    last = np.zeros(_PLACES, np.intp)
    np.maximum.at(last, places, np.arange(count))
    out[2] = np.log1p(np.minimum(days[last], 999))
    out[3] = np.log(count - last)


def _folder(out: Array, memory: Memory, places: Array, place_of: Array, sizes: Array) -> float:
    """Each folder's size, and how easy it is. Returns how often the rough guess was right of late."""
    recency, guesses = _RECENCY[-memory.count :], memory["guess"][-_RECENT:]
    guessed = place_of.take(guesses)
    tries, hits = (
        _totals(guessed, recency),
        _totals(guessed, recency * (guesses == memory["vote"][-_RECENT:])),
    )
    out[0] = np.log(sizes)
    out[1] = 1 / sizes
    out[2] = _totals(places, memory["fit"]) / np.maximum(sizes - 1, 1)
    out[3] = (2 * hits + 1) / (tries + 1)
    return float((sum(hits.tolist()) + 3) / (sum(tries.tolist()) + 4))
