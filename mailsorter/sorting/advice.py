"""What the sorter is told to aim for, and what it answers. Light to import."""

from dataclasses import dataclass
from typing import Literal

DriftResponse = Literal["selective", "full", "none"]


@dataclass(frozen=True, slots=True)
class SorterSettings:
    precision: float = 0.95
    on_drift: DriftResponse = "selective"
    learner: str = "default"
    detector: str = "default"
    extractors: tuple[str, ...] = ("default",)


@dataclass(frozen=True, slots=True)
class Advice:
    ranked: tuple[tuple[str, float], ...]
    """The three best labels at most, best first, each with its probability."""
    score: float
    """The best label's raw score, which goes back into the record in an `Outcome`."""
    confidence: float
    """The calibrated chance that the best label is right."""
    sure: bool
    """Whether to file it. Never true where the best label is STAYS."""
    held: str = ""
    """Why it is not filed, in plain words."""
    folders: tuple[tuple[str, float], ...] = ()
    """The three best labels other than STAYS."""
    habit: bool = False
    """The user's latest moves of such mail all went to the best label."""

    @property
    def best(self) -> str | None:
        return self.ranked[0][0] if self.ranked else None
