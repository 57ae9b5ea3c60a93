"""What must hold whatever the network says."""

import numpy as np

from mailsorter.learning.evidence import Look
from mailsorter.learning.example import Lesson
from mailsorter.learning.memory import LEFT, LESSONS, NOWHERE, Memory
from mailsorter.learning.vectors import Array
from mailsorter.mail.features import Keys

HABIT_FILINGS = 3
HABIT_PROBABILITY = 0.97
_MOVED, _CORRECTED = LESSONS.index(Lesson.MOVED), LESSONS.index(Lesson.CORRECTED)
_DELIBERATE = np.isin(np.arange(len(LESSONS)), [_MOVED, _CORRECTED, LESSONS.index(Lesson.DELIVERED)])
_SAME_MOMENT = 60.0  # The server's clock dates LEFT examples, and ours dates moves.


def sharing(key: str, look: Look, memory: Memory) -> Array:
    """The positions of the examples that have this key in common with the mail."""
    row = Keys._fields.index(key)
    value = look.terms.keys[row]
    return (memory["keys"][row] == value).nonzero()[0] if value else np.zeros(0, np.intp)


def habit(look: Look, memory: Memory, same_source: Array, *, automated: bool) -> int:
    """The column where the user's last few filings of this list or sender all went, or NOWHERE.

    Mail that was only left in the inbox before those filings has no say.
    """
    if not len(same_source):
        return NOWHERE
    if automated and (column := _corrected_twin(look, memory, same_source)) != NOWHERE:
        return column
    lessons = memory["lesson"][same_source]
    deliberate = same_source[_DELIBERATE[lessons]]
    votes, taught = memory["vote"], memory["taught"]
    latest = votes[deliberate[-HABIT_FILINGS:]].tolist()
    if len(latest) < HABIT_FILINGS or len(set(latest)) > 1:
        return NOWHERE
    column = int(latest[0])
    outdated = (lessons == LEFT) & (taught[same_source] <= taught[deliberate[-1]] + _SAME_MOMENT)
    against = same_source[(votes[same_source] != column) & ~outdated]
    run = deliberate[deliberate > against[-1]] if len(against) else deliberate
    if len(run) < HABIT_FILINGS:
        return NOWHERE
    # A sender whose mail is split by topic has such runs by chance.
    if len(against) and (votes[same_source[same_source < against[-1]]] == column).any():
        return NOWHERE
    # A person's mail in an established folder is better judged by the network.
    is_news = outdated.any() or _CORRECTED in memory["lesson"][run] or look.sizes[column] <= 2 * len(run)
    if not (automated or is_news):
        return NOWHERE
    likeness = look.similarity[run].max()
    if likeness < (0.1 if automated else 0.3):
        return NOWHERE
    return column if likeness > (0.4 if automated else 0.6) * look.similarity.max() else NOWHERE


def _corrected_twin(look: Look, memory: Memory, same_source: Array) -> int:
    """Programs write from templates, so one correction speaks for the next mail from the same template."""
    if memory["lesson"][same_source[-1]] != _CORRECTED:
        return NOWHERE
    column, likeness = int(memory["vote"][same_source[-1]]), look.similarity[same_source[-1]]
    rival = np.delete(look.nearest, column).max(initial=0)
    return column if likeness > max(0.6, 1.5 * rival) else NOWHERE


def is_disputed(look: Look, memory: Memory, same_source: Array, column: int, inbox: int | None) -> bool:
    """Whether the user's latest word on such mail was that we had filed it wrongly."""
    latest = same_source[:-6:-1]
    lessons, votes = memory["lesson"][latest].tolist(), memory["vote"][latest].tolist()
    for position, lesson, vote in zip(latest.tolist(), lessons, votes, strict=True):
        if vote == column:
            if _DELIBERATE[lesson]:
                return False
        elif lesson == _CORRECTED or (lesson == _MOVED and vote == inbox):
            return bool(look.similarity[position] > 0.6 * look.nearest[column])
    return False


def is_familiar(look: Look, memory: Memory, same_source: Array, column: int) -> bool:
    """Whether the mail is as like this folder's examples as the folder's own odder mail was."""
    nearest, votes = look.nearest[column], memory["vote"]
    if nearest > 0.6 or column in votes[same_source] or column in votes[sharing("thread", look, memory)]:
        return True
    fits = memory["fit"][votes == column]
    fits = np.sort(fits[fits > 0][-100:])
    usual = fits[len(fits) // 10] if len(fits) else 1.0
    return bool(nearest > max(0.06, 0.5 * usual, 1 / (len(fits) + 2)))
