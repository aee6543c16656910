"""Progress on standard error: a bar on a terminal, and plain lines for a log."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from spark_mining.cli import messages
from spark_mining.data.execution import Phase, Progress

SECONDS_BETWEEN_LINES = 10
_STARTED = time.monotonic()


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        messages.say(record.getMessage(), "note")


@contextmanager
def watching() -> Iterator[Progress]:
    """Shows the progress that is reported to it, and the package's warnings. Print results after it."""
    logger = logging.getLogger("spark_mining")
    handler = _Notes(logging.WARNING)
    logger.addHandler(handler)
    try:
        if messages.terminal_width(sys.stderr):
            yield from _bar()
        else:
            yield _advising(_Lines())
    finally:
        logger.removeHandler(handler)


class _Lines:
    """A line when a phase first starts, and then one now and again."""

    def __init__(self) -> None:
        self.last = time.monotonic()
        self.seen: set[str] = set()

    def __call__(self, phase: str, done: float | None) -> None:
        now = time.monotonic()
        if phase not in self.seen or now - self.last >= SECONDS_BETWEEN_LINES:
            self.seen.add(phase)
            self.last = now
            messages.say(
                f"[{now - _STARTED:6.1f}s] {_described(phase)}" + (f", {done:.0%} done" if done else "")
            )


def _described(phase: str) -> str:
    return f"{phase} {phase.detail}" if isinstance(phase, Phase) else phase


def _advising(show: Progress) -> Progress:
    """Also gives a phase's advice, once, when the run has gone on for long."""
    started, given = time.monotonic(), {""}

    def advise(phase: str, done: float | None) -> None:
        show(phase, done)
        if (
            isinstance(phase, Phase)
            and phase.advice not in given
            and time.monotonic() - started >= SECONDS_BETWEEN_LINES
        ):
            given.add(phase.advice)
            messages.say(phase.advice, "note")

    return advise


def _bar() -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    display = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )

    def show(phase: str, done: float | None) -> None:
        total = None if done is None else 1
        # A task cannot go back to having no total, so each phase has its own.
        if [(task.fields["phase"], task.total) for task in display.tasks] != [(phase, total)]:
            for task in display.task_ids:
                display.remove_task(task)
            display.add_task(phase, total=total, phase=phase)
        display.update(display.task_ids[0], completed=done, description=_described(phase))

    with display:
        yield _advising(show)
