"""The progress bar of a long run."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

PROGRESS_AFTER = 1.0  # seconds


def is_wanted(progress: bool | None) -> bool:
    """By default, on a terminal."""
    return bool(sys.stderr and sys.stderr.isatty()) if progress is None else progress


@contextmanager
def progress_bar(total: int) -> Iterator[Callable[[float], None]]:
    """A bar on standard error, which appears only once the run has proved long."""
    started, bar = monotonic(), None

    def show(completed: float) -> None:
        nonlocal bar
        if bar is None and monotonic() - started > PROGRESS_AFTER:
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            bar.add_task("Simulating", total=total)
            bar.start()
        if bar is not None:
            bar.update(bar.task_ids[0], completed=completed)

    try:
        yield show
    finally:
        if bar is not None:
            bar.stop()
