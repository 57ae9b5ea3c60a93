"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Told the stage, and how much of it is done of how much."""


def no_progress(stage: str, done: int, total: int) -> None:
    pass


def heartbeat(progress: Progress) -> None:
    """Shows the watchdog that work goes on. If the daemon is stopping, this is where the work ends."""
    progress("", 0, 0)
