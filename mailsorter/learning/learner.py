"""What the sorter needs of a learner."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from mailsorter.learning.example import Example
from mailsorter.learning.vectors import Array
from mailsorter.mail.features import Features


@dataclass(frozen=True, slots=True)
class Ranking:
    ranked: tuple[tuple[str, float], ...] = ()
    """The best labels, best first, each with its probability. Four are enough."""
    familiar: bool = True
    """Whether the mail is like the best label's examples at all. If not, it is never filed."""
    habit: bool = False
    """Whether the user has just shown, several times over, that this very mail goes there."""
    disputed: bool = False
    """Whether the user has just taken such mail away from there."""


def forgotten(count: int) -> str:
    """What `Learner.forget` says if it dropped that many examples."""
    return f"{count:,} examples from before the change are forgotten" if count else ""


class Learner(Protocol):
    def rank(self, features: Features, now: float) -> Ranking:
        """Changes no state."""

    def learn(self, features: Features, example: Example) -> None: ...

    def unlearn(self, identity: str, label: str) -> None: ...

    def rename(self, old: str, new: str) -> None: ...

    def drop(self, label: str) -> None: ...

    def forget(self, since: float, *, everything: bool) -> str:
        """Mail has been filed differently since then. Says in a clause what was reset, if anything."""

    def reasons(self, features: Features, now: float, label: str) -> list[str]: ...

    def word_weights(self, features: Features, label: str) -> dict[str, float]: ...

    def dump(self) -> dict[str, Array] | None:
        """None if it cannot be saved."""

    def restore(self, arrays: Mapping[str, Array]) -> None:
        """Called on a new learner, with what `dump` gave."""
