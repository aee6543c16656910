"""Sentences for the user, on standard error."""

import re
import sys
from contextlib import suppress

import click

from spark_mining.cli.job import COMMANDS
from spark_mining.model.errors import MiningError

_OPTIONS = {name: option for command in COMMANDS.values() for name, option in command.options.items()}
_KEYWORD = re.compile(r"`(\w+)(?:=([^`]+))?`")
_LABELS = {"error": ("Error: ", "red"), "note": ("Note: ", "yellow")}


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
        return f"{option.flag} {'none' if match[2] == 'None' else match[2]}"

    return _KEYWORD.sub(dashed, text)


def say(text: str, kind: str | None = None) -> None:
    """One line. It may quote the data, whose control characters must not reach a terminal."""
    from spark_mining.report.wording import label

    prefix, colour = _LABELS.get(kind or "", ("", None))
    line = (click.style(prefix, colour, bold=True) if prefix else "") + label(respell(text))
    with suppress(BrokenPipeError):  # A run does not fail because nobody reads its log.
        click.echo(line, sys.stderr)


def explain(error: BaseException) -> str | None:
    """None for a fault of ours, which deserves its traceback."""
    if isinstance(error, MiningError):
        return str(error)
    if isinstance(error, KeyboardInterrupt | click.Abort):
        return "Interrupted."
    if isinstance(error, MemoryError):
        return "Out of memory. Raise `min_count`, lower `max_patterns`, or run on a cluster with `master`."
    if isinstance(error, OSError):
        return f"{error.strerror}: {error.filename}" if error.filename else str(error)
    return None


def exit_code(error: BaseException) -> int:
    return error.exit_code if isinstance(error, MiningError) else 1
