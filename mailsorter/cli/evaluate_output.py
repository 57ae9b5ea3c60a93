"""Shows the results of `mailsorter evaluate` on a terminal."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mailsorter.cli import output
from mailsorter.evaluation.cases import Mailbox, Progress
from mailsorter.evaluation.experiment import Method, Result
from mailsorter.evaluation.report import Difference, JunkScores, Scores

_COLUMNS = ("Messages", "Top-1", "Top-3", "Filed", "Right of filed")


@contextmanager
def progress_bar(title: str, total: int | None = None) -> Iterator[Progress]:
    done = 0
    with output.progress_bars() as show_progress:

        def advance(steps: int) -> None:
            nonlocal done
            done += steps
            show_progress(title, done, total or done + 1)

        yield advance


def show(results: Sequence[Result], mailbox: Mailbox, method: Method) -> None:
    first, report = results[0], results[0].report
    output.say(f"{report.overall.messages:,} messages in {len(report.folders):,} folders, {method}.")
    for note in mailbox.notes:
        output.say(note)
    _table(("Folder", *_COLUMNS), [(name, *_cells(scores)) for name, scores in report.folders.items()])
    if report.confusions:
        rows = [(c.actual, c.predicted, f"{c.messages:,}", f"{c.filed:,}") for c in report.confusions]
        _table(("Belonged in", "Best guess", "Messages", "Filed there"), rows, names=2)
    totals = [("All mail", *_cells(report.overall))]
    if report.without_junk_and_rules.messages != report.overall.messages:
        totals.append(("Without junk and rules", *_cells(report.without_junk_and_rules)))
    _table((f"Learner: {first.learner}", *_COLUMNS), totals)
    output.say("")
    if report.junk:
        _show_junk(report.junk)
    output.say(f"Confidence is off by {100 * (report.calibration_error or 0):.1f} points on average.")
    if first.run.drifts:
        output.say(f"Drift was signalled after message {', '.join(map(str, first.run.drifts))}.")
    if len(results) > 1:
        _table(
            ("Learner", *_COLUMNS[1:], "Seconds", "Top-1 against the first (95% interval)"),
            [
                (r.learner, *_cells(r.report.overall)[1:], f"{r.seconds:.1f}", _points(r.against_first))
                for r in results
            ],
        )


def _show_junk(junk: JunkScores) -> None:
    output.say(
        f"Of {junk.wanted:,} wanted mails, {junk.false_positives:,} were taken for junk (false positives) "
        f"and {junk.wanted_filed:,} filed there."
    )
    output.say(
        f"Of {junk.junk:,} junk mails, it missed {junk.false_negatives:,} and filed {junk.junk_filed:,}. "
        f"ROC area: {junk.roc_area:.4f}."
    )


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]], names: int = 1) -> None:
    """The first `names` columns are text, and the rest are numbers."""
    output.say("")
    output.table(headings, rows, right=headings[names:])


def _cells(scores: Scores) -> tuple[str, ...]:
    shares = (scores.top1, scores.top3, scores.filed, scores.filed_right)
    return f"{scores.messages:,}", *("-" if share is None else f"{share:.1%}" for share in shares)


def _points(gain: Difference | None) -> str:
    return f"{100 * gain.mean:+.1f} ({100 * gain.low:+.1f} to {100 * gain.high:+.1f})" if gain else ""
