"""Watches the errors for a change in how the user files."""

import importlib.machinery
import importlib.util
import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import river

from mailsorter.learning.example import Outcome

RECOVERY = 10
_CONFIDENT = 0.5
_ALERT = 12
_WORTH_A_LOOK, _BEYOND_CHANCE = 3.0, 8.0
"""In log odds of a change against none."""
_RIGHT_AFTER_CHANGE = 0.55
_SUREST = 0.98
_NOTHING_STALE = "no examples were found stale, but filing is more careful until the record recovers"
_LATE = 7 * 86400.0
_LESSONS = 500
_REMEMBERED = 2000
_LOOK_BACK = 30


class Detector(Protocol):
    """As river's binary drift detectors, which are told True for an error."""

    @property
    def drift_detected(self) -> bool: ...

    def update(self, x: bool) -> None: ...


@cache
def _fhddm() -> Any:
    # `import river.drift` brings in scipy.stats and river's data sets: a second and 90 MB.
    # This detector's own module needs neither, so it is loaded alone.
    folder = Path(river.__file__).parent / "drift" / "binary"
    spec = importlib.machinery.PathFinder.find_spec("river.drift.binary.fhddm", [str(folder)])
    if spec is None or spec.loader is None:  # Another river may keep it elsewhere.
        return importlib.import_module("river.drift.binary").FHDDM
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.FHDDM


class SuddenErrors:
    """river's FHDDM, which signals when the share of ones falls. So it is fed the successes."""

    def __init__(self) -> None:
        self._detector = _fhddm()(sliding_window_size=10, confidence_level=0.08)

    @property
    def drift_detected(self) -> bool:
        return bool(self._detector.drift_detected)

    def update(self, x: bool) -> None:
        self._detector.update(not x)


class DriftWatch:
    """Tells a change from a run of bad luck. The detector knows only right and wrong, so its signal merely
    raises an alert. That is drift if the errors are more than the sorter's own confidence led one to expect,
    and either stale examples are found or the errors are far beyond chance.

    No detector's state can be saved, so the errors that it has seen are kept and told to it again.
    """

    def __init__(self, make_detector: Callable[[], Detector], state: dict[str, Any] | None = None) -> None:
        state = state or {}
        self._make_detector = make_detector
        self._latest: list[float] = state.get("latest", [])
        self._surprises: list[tuple[float, float]] = state.get("surprises", [])
        self._taught: dict[str, float] = state.get("taught", {})
        self._alert_for: int = state.get("alert_for", 0)
        self._new_folder_at: float | None = state.get("new_folder_at")
        self._is_drift: bool = state.get("is_drift", False)
        self._last_reset: str = state.get("last_reset", "")
        self.careful_for: int = state.get("careful_for", 0)
        """How many more confident guesses must be right before filing is as bold as before."""
        self._restart(state.get("errors", []))

    def note_lesson(self, identity: str, taught: float) -> None:
        """A correction is learned at once and recorded a day later. A change dates from the former."""
        self._taught[identity] = taught
        if len(self._taught) > _LESSONS:
            del self._taught[next(iter(self._taught))]

    def update(
        self, outcome: Outcome, confidence: float, reset: Callable[[float], str], *, new_folder: bool = False
    ) -> str | None:
        """`reset` is given the time of a possible change, and says what it reset. On drift, so does this.

        Mail that went to a `new_folder` raises an alert by itself: the ranker follows a folder that takes
        over from another so soon that the errors are few, though the old examples still mislead it.
        """
        if outcome.in_bulk or confidence < _CONFIDENT:
            return None  # Doubtful guesses are often wrong at any time.
        if outcome.when < min(self._latest, default=0) - _LATE:
            return None  # Older mail, learned late, says nothing about the present.
        self._latest = [*self._latest[-_LOOK_BACK:], outcome.when]  # Several, as one date may be wild.
        error = outcome.predicted != outcome.actual
        if self.careful_for:
            self.careful_for = RECOVERY if error else self.careful_for - 1
        taught = min(outcome.when, self._taught.get(outcome.identity, outcome.when))
        self._surprises = [*self._surprises[1 - _LOOK_BACK :], (_surprise(confidence, error), taught)]
        self._tell_detector(error)
        if new_folder and not self._alert_for:
            self._alert_for, self._new_folder_at = _ALERT, taught
        return self._follow_alert(reset) if self._alert_for else None

    def dump(self) -> dict[str, Any]:
        names = (
            "latest",
            "surprises",
            "taught",
            "alert_for",
            "new_folder_at",
            "is_drift",
            "last_reset",
            "errors",
        )
        return {name: getattr(self, f"_{name}") for name in names} | {"careful_for": self.careful_for}

    def _follow_alert(self, reset: Callable[[float], str]) -> str | None:
        odds, began = self._likeliest_change()
        since = began if odds >= _WORTH_A_LOOK else self._new_folder_at
        what = "" if since is None else reset(since)
        if what == self._last_reset:
            what = ""  # What was found stale before is no news.
        self._last_reset = what or self._last_reset
        self._alert_for -= 1
        if what or odds >= _BEYOND_CHANCE:
            self._is_drift, self.careful_for = True, RECOVERY
        if self._alert_for and not what:
            return None  # The next few lessons may yet show which examples are stale.
        is_drift = self._is_drift
        self._alert_for, self._new_folder_at, self._is_drift = 0, None, False
        if not is_drift:
            return None
        self._surprises = []
        return what or _NOTHING_STALE

    def _tell_detector(self, error: bool) -> None:
        self._errors.append(error)
        self._detector.update(error)
        if self._detector.drift_detected:
            self._alert_for = _ALERT
            self._restart([])
        elif len(self._errors) > _REMEMBERED:
            self._restart(self._errors[-_REMEMBERED // 4 :])

    def _likeliest_change(self) -> tuple[float, float]:
        """The log odds of the most surprising stretch up to now, and when its first error was taught."""
        odds, earliest, best = 0.0, math.inf, (0.0, 0.0)
        for surprise, taught in reversed(self._surprises):
            odds += surprise
            if surprise > 0:
                earliest = min(earliest, taught)
                best = max(best, (odds, earliest))
        return best

    def _restart(self, errors: list[bool]) -> None:
        self._errors = errors
        self._detector = self._make_detector()
        for error in errors:
            self._detector.update(error)


def _surprise(confidence: float, error: bool) -> float:
    """How much likelier this outcome is after a change than without one, as a logarithm."""
    right = min(confidence, _SUREST)
    return math.log((1 - _RIGHT_AFTER_CHANGE * right) / (1 - right) if error else _RIGHT_AFTER_CHANGE)
