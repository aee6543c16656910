"""What the user is told on standard error: sentences, and progress as a bar or as plain lines."""

import ast
import logging
import os
import re
import shlex
import sys
import textwrap
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

import click

from spark_mining.cli.job import commands
from spark_mining.data.errors import MiningError
from spark_mining.data.execution import Phase, Progress
from spark_mining.report.wording import label

_OPTIONS = {name: option for command in commands().values() for name, option in command.options.items()}
_KEYWORD = re.compile(r"`(\w+)(?:=([^`]+))?`")
_LABELS = {"error": ("Error: ", "red"), "note": ("Note: ", "yellow")}
SECONDS_BETWEEN_LINES = 10
_STARTED = time.monotonic()


def respell(text: str) -> str:
    """Python's `min_count` becomes --min-count, and `significance=None` becomes --significance none."""

    def dashed(match: re.Match[str]) -> str:
        if match[1] == "spark":
            return "--master"
        if (option := _OPTIONS.get(match[1])) is None:
            return match[0]
        if match[2] in (None, "True"):
            return option.flag
        if match[2] == "False":
            return option.flag.replace("--", "--no-")
        values = [match[2]]
        if match[2].startswith("{"):
            with suppress(ValueError, SyntaxError, AttributeError, TypeError):  # It may be the user's text.
                values = [f"{key}={value}" for key, value in ast.literal_eval(match[2]).items()]
        values = [re.sub(r"(^|=)None$", r"\1none", each) for each in values]
        return " ".join(f"{option.flag} {shlex.quote(each)}" for each in values)

    return _KEYWORD.sub(dashed, text)


def terminal_width(stream: TextIO) -> int | None:
    """None for a file, a pipe or a terminal that shows only plain lines."""
    if not stream.isatty() or os.environ.get("TERM") == "dumb":
        return None
    return os.get_terminal_size(stream.fileno()).columns or 80


def say(text: str, kind: str | None = None) -> None:
    """It may quote the data, whose control characters must not reach a terminal."""
    prefix, colour = _LABELS.get(kind or "", ("", None))
    line = prefix + label(respell(text))
    if width := terminal_width(sys.stderr):
        line = textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False)
        if prefix and not os.environ.get("NO_COLOR"):
            line = click.style(prefix, colour, bold=True) + line.removeprefix(prefix)
    with suppress(BrokenPipeError):  # A run does not fail because nobody reads its log.
        click.echo(line, sys.stderr)


def explain(error: BaseException) -> str | None:
    """None for a fault of ours, which deserves its traceback."""
    if isinstance(error, MiningError):
        return str(error)
    if _follows_interrupt(error):
        return "Interrupted."
    if isinstance(error, MemoryError):
        return "Out of memory. Raise `min_count`, lower `max_patterns`, or run on a cluster with `master`."
    if isinstance(error, OSError):
        return f"{error.strerror}: {error.filename}" if error.filename else str(error)
    return None


def _follows_interrupt(error: BaseException | None) -> bool:
    """PySpark and click both raise errors of their own while an interrupt unwinds."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def exit_code(error: BaseException) -> int:
    return error.exit_code if isinstance(error, MiningError) else 1


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), "note")


@contextmanager
def watching() -> Iterator[Progress]:
    """Shows the progress that is reported to it, and the package's warnings. Print results after it."""
    logger = logging.getLogger("spark_mining")
    handler = _Notes(logging.WARNING)
    logger.addHandler(handler)
    try:
        if terminal_width(sys.stderr):
            yield from _bar()
        else:
            yield _advising(_lines())
    finally:
        logger.removeHandler(handler)


def _lines() -> Progress:
    """A line when a phase first starts, and then one now and again."""
    said_at: dict[str, float] = {}

    def show(phase: str, done: float | None) -> None:
        now = time.monotonic()
        if phase not in said_at or now - max(said_at.values()) >= SECONDS_BETWEEN_LINES:
            said_at[phase] = now
            say(f"[{now - _STARTED:6.1f}s] {_described(phase)}" + (f", {done:.0%} done" if done else ""))

    return show


def _described(phase: str) -> str:
    return f"{phase} {phase.detail}" if isinstance(phase, Phase) else phase


def _advising(show: Progress) -> Progress:
    """Also gives a phase's advice, once, when that phase has gone on for long."""
    started: dict[str, float] = {}
    given = {""}

    def advise(phase: str, done: float | None) -> None:
        show(phase, done)
        is_long = time.monotonic() - started.setdefault(phase, time.monotonic()) >= SECONDS_BETWEEN_LINES
        if is_long and isinstance(phase, Phase) and phase.advice not in given:
            given.add(phase.advice)
            say(phase.advice, "note")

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
