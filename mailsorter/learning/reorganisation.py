"""After drift: finds the folders whose mail now goes elsewhere, and lets their old examples say so."""

import math
from collections import Counter

import numpy as np

from mailsorter.learning.example import JUNK, STAYS
from mailsorter.learning.folders import Folders
from mailsorter.learning.index import SLOTS
from mailsorter.learning.memory import NOWHERE, Memory
from mailsorter.learning.vectors import Array, Hashed
from mailsorter.mail.features import Keys

WATCHED = 400
"""For this many lessons after the change, each one may show a folder to have moved."""
_LEAST_MOVES = 3
_SAME_CHANGE, _SAME_CHANGE_WITH_MOVES = 30, 100
_LEAST_SHARE = 0.6
_NEIGHBOURS = 12
_LEAST_LIKENESS = 0.15
_NEWNESS = 1 / (1 + np.arange(SLOTS)[::-1] / 600)
"""The newer of the old examples know best what the habit was."""
BY_CHANCE = 0.002
"""What is likelier than this to happen anyway shows no change."""
_PAST_GUESSES = 100
_DAY = 86400
_SOURCE, _SUBJECT = Keys._fields.index("source"), Keys._fields.index("subject")


def is_under_way(memory: Memory) -> bool:
    return memory.changed_at > -np.inf and memory.count - _old(memory) < WATCHED


def has_moves(memory: Memory) -> bool:
    return bool((memory["vote"] != memory["former_vote"]).any())


def begin(memory: Memory, folders: Folders, since: float) -> str:
    """Says in a clause what was reset, if anything."""
    lessons_between = memory["taught"].searchsorted(since) - _old(memory)
    is_new_change = lessons_between > (_SAME_CHANGE_WITH_MOVES if has_moves(memory) else _SAME_CHANGE)
    if is_new_change or not is_under_way(memory):
        memory.changed_at = since
        memory["former_vote"][:], memory["former_rival"][:] = memory["vote"], memory["rival"]
        memory["former_guess"][:] = NOWHERE
        for position in range(_old(memory), memory.count)[-WATCHED:]:
            ids = memory.terms(position)[0]
            vector = memory.search(Hashed(ids, np.ones(len(ids), np.intp), ()))
            memory["former_guess"][position] = former_guess(memory, memory.similarities(vector))
    moves = [
        f"{folders.labels[old]} now count for {folders.labels[new]}"
        for old, new in review(memory, folders).items()
    ]
    return "the old examples of " + ", and those of ".join(moves) if moves else ""


def former_guess(memory: Memory, similarity: Array) -> int:
    """Where the examples from before the change would clearly have put a mail, or NOWHERE."""
    similarity = similarity[: _old(memory)]
    if not len(similarity):
        return NOWHERE
    weighted = similarity * _NEWNESS[-len(similarity) :]
    near = (weighted >= weighted[weighted.argmax()] / 4).nonzero()[0]  # The rest would hardly count.
    near = near[weighted[near].argsort()[-_NEIGHBOURS:]]
    votes = np.bincount(memory["former_vote"][near], weighted[near] ** 3).tolist()
    is_clear = max(similarity[near].tolist()) > _LEAST_LIKENESS and max(votes) > 0.6 * sum(votes)
    return int(votes.index(max(votes))) if is_clear else NOWHERE


def review(memory: Memory, folders: Folders) -> dict[int, int]:
    """Redirect the old examples of each folder that has moved, and no others. Returns the moves."""
    old = _old(memory)
    guesses, labels = memory["former_guess"][old:], memory["label"][old:]
    sources = memory["keys"][_SOURCE]
    # A wrong guess about the inbox or Junk would cost too much.
    fixed = {NOWHERE, folders.column(STAYS), folders.column(JUNK)}
    moves = {}
    pairs = Counter(zip(guesses.tolist(), labels.tolist(), strict=True))
    for (column, target), count in sorted(pairs.items()):
        if count < _LEAST_MOVES + 4 * pairs[column, column] or column in fixed or target in fixed:
            continue
        alike = guesses == column
        if count < _LEAST_SHARE * alike.sum():
            continue
        if _chance_of_strays(memory, column, target, alike) > BY_CHANCE:
            continue
        # One sender that leaves a folder does not take the others along.
        movers = np.unique(sources[old:][alike & (labels == target)])
        usual = sources[:old][memory["former_vote"][:old] == column][-40:]
        if len(movers) > 1 or (len(usual) and np.isin(usual, movers).mean() > 0.5):
            moves[column] = target
    if moves or has_moves(memory):
        mapping = np.arange(len(folders))
        mapping[list(moves)] = list(moves.values())
        memory.redirect(mapping[memory["former_vote"][:old]], mapping[memory["former_rival"][:old]])
    return moves


def _chance_of_strays(memory: Memory, column: int, target: int, alike: Array) -> float:
    """How likely so much mail like the column's was to go to the target, had nothing changed.

    Folders that were always mixed up, either way, or of which little is known, need more mail to show a move.
    """
    old = _old(memory)
    guesses, labels = memory["guess"][:old], memory["label"][:old]
    mistaken_for_target = (guesses == target) & (labels == column)
    past = ((guesses == column) | mistaken_for_target).nonzero()[0][-_PAST_GUESSES:]
    mixed_up = int((mistaken_for_target[past] | (labels[past] == target)).sum())
    strayed = memory["label"][old:] == target
    # One day's mail with one subject is a single decision of the user's.
    occasions = np.stack([memory["keys"][_SUBJECT, old:], memory["taught"][old:] // _DAY], axis=1)
    strays, others = (len(set(map(tuple, occasions[alike & part].tolist()))) for part in (strayed, ~strayed))
    in_a_row = chance_in_a_row(strays, mixed_up, len(past))
    return math.comb(strays + others, strays) * in_a_row


def chance_in_a_row(count: int, before: int, out_of: int) -> float:
    """That what happened `before` times `out_of` so many now happens `count` times running (Pólya's urn)."""
    return math.prod((before + 0.3 + more) / (out_of + 1 + more) for more in range(count))


def _old(memory: Memory) -> int:
    """How many examples are from before the change."""
    return int(memory["taught"].searchsorted(memory.changed_at))
