"""The words that set a folder's mail apart from all other mail.

They are counted rather than read from the model, which keeps only hashes of words, and need not be the
default one.
"""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import islice

from mailsorter.mail.english import FUNCTION_WORDS
from mailsorter.mail.features_words import words
from mailsorter.store import trends
from mailsorter.store.database import Transaction

SAMPLE = 150
CHARACTERS = 1000
MOST_FOR, MOST_AGAINST = 40, 15
SIZES = 6
_LEAST_SCORE = 1.0


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    here: float
    """The share of the folder's mail that has it."""
    elsewhere: float
    score: float
    """Above zero it speaks for the folder."""

    @property
    def size(self) -> int:
        return math.ceil(SIZES * math.sqrt(max(self.here, self.elsewhere)))

    @property
    def shade(self) -> int:
        return 1 + (abs(self.score) > 4) + (abs(self.score) > 7)


def telling_words(tx: Transaction, label: str) -> list[Word]:
    """From the strongest for the folder to the strongest against it."""
    ours, others = (
        trends.texts(tx, label, inside=inside, count=SAMPLE, characters=CHARACTERS)
        for inside in (True, False)
    )
    if not ours or not others:
        return []
    here, elsewhere = _mails_with_each_word(ours), _mails_with_each_word(others)
    least = min(2, len(ours))
    candidates = [word for word, count in here.items() if count >= least]
    candidates += [word for word, count in elsewhere.items() if count > 1 and word not in here]
    score = cache(lambda inside, outside: _z_score(inside, len(ours), outside, len(others)))
    ranked = sorted((-score(here[word], elsewhere[word]), word) for word in candidates)

    def strongest(order: Iterable[tuple[float, str]], sign: int, most: int) -> list[Word]:
        return [
            Word(word, here[word] / len(ours), elsewhere[word] / len(others), -against)
            for against, word in islice((pair for pair in order if _is_worth_showing(pair[1])), most)
            if -against * sign > _LEAST_SCORE
        ]

    return strongest(ranked, 1, MOST_FOR) + strongest(reversed(ranked), -1, MOST_AGAINST)[::-1]


def _z_score(inside: int, of_inside: int, outside: int, of_outside: int) -> float:
    """Of the difference between two shares."""
    both = (inside + outside) / (of_inside + of_outside)
    spread = math.sqrt(both * (1 - both) * (1 / of_inside + 1 / of_outside))
    return spread and (inside / of_inside - outside / of_outside) / spread


def _mails_with_each_word(texts: list[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for text in texts:
        counts.update(set(words(text)))
    return counts


def _is_worth_showing(word: str) -> bool:
    shortest = 3 if word.isascii() else 2
    return shortest <= len(word) <= 24 and not word.isdigit() and word not in FUNCTION_WORDS
