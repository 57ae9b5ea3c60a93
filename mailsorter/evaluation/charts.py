"""Draws the results of an evaluation. Needs matplotlib, from the `plot` extra."""

from __future__ import annotations

import importlib.util
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mailsorter.errors import UserError
from mailsorter.evaluation.experiment import Result
from mailsorter.learning.example import STAYS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMATS = (".png", ".svg", ".pdf")
WINDOW = 200
_NAME_CHARS = 24


def check_available(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise UserError(f"The name of the chart must end in one of {', '.join(FORMATS)}.")
    if importlib.util.find_spec("matplotlib") is None:
        raise UserError("--plot needs matplotlib. In the checkout, run: pipx install --force '.[plot]'")


def draw(path: Path, results: Sequence[Result]) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    # A folder's name is text, even with dollar signs in it or in a script that the font lacks.
    with matplotlib.rc_context({"text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(12, 8), layout="constrained")
        grid = figure.add_gridspec(2, 1)
        _running_accuracy(figure.add_subfigure(grid[0]).add_subplot(), results)
        left, right = figure.add_subfigure(grid[1]).subplots(1, 2)
        _filed_against_precision(left, results)
        _confusions(right, results[0])
        figure.savefig(path, dpi=110)


def _running_accuracy(axes: Axes, results: Sequence[Result]) -> None:
    for number, result in enumerate(results):
        right = np.array([prediction.right for prediction in result.run.predictions], float)
        window = min(WINDOW, len(right) // 4 + 1)
        running = np.convolve(right, np.full(window, 100 / window), "valid")
        axes.plot(np.arange(window, len(right) + 1), running, color=f"C{number}", label=result.learner)
        for drift in result.run.drifts:
            axes.axvline(drift, color=f"C{number}", linestyle=":")
    axes.set(title=f"Top-1 over the last {window} messages (dotted: drift)", xlabel="Message", ylabel="%")
    axes.legend()


def _filed_against_precision(axes: Axes, results: Sequence[Result]) -> None:
    for number, result in enumerate(results):
        predictions, scores = result.run.predictions, result.report.overall
        movable = [p for p in predictions if p.advice.best not in (None, STAYS)]
        right = np.cumsum([p.right for p in sorted(movable, key=lambda p: -p.advice.confidence)])
        filed = np.arange(1, len(right) + 1)
        settled = len(right) // 50  # The first few points only jump between 0 and 100.
        axes.plot(
            100 * filed[settled:] / len(predictions), (100 * right / filed)[settled:], color=f"C{number}"
        )
        if scores.filed and scores.filed_right is not None:
            axes.plot(100 * scores.filed, 100 * scores.filed_right, "o", color=f"C{number}")
    axes.set(title="At each threshold (dot: what was filed)", xlabel="Filed, %", ylabel="Right of filed, %")


def _confusions(axes: Axes, result: Result) -> None:
    confusions = result.report.confusions[::-1]
    rows = range(len(confusions))
    axes.barh(rows, [c.messages for c in confusions], color="0.75", label="best guess")
    axes.barh(rows, [c.filed for c in confusions], color="C3", label="filed there")
    axes.set_yticks(rows, [f"{_short(c.actual)} → {_short(c.predicted)}" for c in confusions])
    axes.set(title=f"Commonest confusions of {_short(result.learner)}", xlabel="Messages")
    if confusions:
        axes.legend()


def _short(name: str) -> str:
    name = "".join(filter(str.isprintable, name))
    return name if len(name) <= _NAME_CHARS else "…" + name[1 - _NAME_CHARS :]
