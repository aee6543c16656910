"""Results on standard output: all their rows, or their top as a table for a person to read."""

import json
import os
import re
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from spark_mining.cli.messages import respell, terminal_width
from spark_mining.data.results import Mined
from spark_mining.io.writers.text import chunks
from spark_mining.io.writers.writer import RowStream
from spark_mining.report import excerpt
from spark_mining.report.table import TextGrid, tabulate
from spark_mining.report.wording import MEANINGS, label

MOST_CHARACTERS_A_CELL = 400
_OBVIOUS = ("rank", "items", "count", "support", "antecedent", "consequent")


def render(mined: Mined, max_rows: int, width: int | None) -> Iterator[str]:
    """Without a terminal, as in a log or a pipe, each row is one line and nothing is explained."""
    if not mined.report.patterns:
        return
    table = tabulate(mined, excerpt.top_rows(mined, max_rows))
    grid = TextGrid(table, MOST_CHARACTERS_A_CELL)
    hidden = grid.fit(width or sys.maxsize)
    yield from (click.style(line, bold=True) for line in grid.lines([0]))
    yield grid.rule()
    yield from grid.lines(range(1, table.rows + 1))

    remarks = []
    if table.cut:
        remarks.append(f"{table.cut} For more, use --max-rows N; for all, --format csv or --output FILE.")
    if hidden:
        remarks.append(f"Left out to fit: {', '.join(hidden)}. --format csv has every column.")
    if width is None:
        yield from remarks
        return
    yield ""
    for remark in remarks:
        yield from textwrap.wrap(remark, width, break_on_hyphens=False)
    meanings = {column.name: column.meaning for column in grid.columns if column.name not in _OBVIOUS}
    if "expected_count" in meanings and "log10_p_initial" not in meanings:  # MINI's own text refers to it.
        meanings["log10_p"] = f"{MEANINGS['log10_p_initial']} The picks above are taken as known."
    for name, meaning in meanings.items():
        for line in textwrap.wrap(meaning and f"{name}: {meaning}", width, subsequent_indent="  "):
            yield click.style(line, dim=True)


@contextmanager
def until_the_reader_leaves() -> Iterator[None]:
    """A closed pipe, as after `| head`, only means that enough was read."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_rows(rows: RowStream, file_format: str) -> None:
    pieces = chunks(*rows, file_format)
    with until_the_reader_leaves():
        sys.stdout.buffer.writelines(map(_for_terminal, pieces) if sys.stdout.isatty() else pieces)


def _for_terminal(lines: bytes) -> bytes:
    """A terminal would obey the data's control characters. They get JSON's escapes, so JSON stays valid."""

    def shown(match: re.Match[str]) -> str:
        return match[0] if label(match[0]) == match[0] else f"\\u{ord(match[0]):04x}"

    return re.sub(r"[^\n -~]", shown, lines.decode()).encode()


def print_table(mined: Mined, max_rows: int) -> None:
    _print("\n".join(render(mined, max_rows, terminal_width(sys.stdout))))


def print_description(description: Any, file_format: str) -> None:
    is_table = file_format == "table"
    _print(respell(repr(description)) if is_table else json.dumps(description.to_dict(), default=str))


def _print(text: str) -> None:
    """For a person, in the terminal's own encoding. CSV and JSON Lines are always UTF-8."""
    if text:
        is_coloured = terminal_width(sys.stdout) and not os.environ.get("NO_COLOR")
        styled = text if is_coloured else click.unstyle(text)
        with until_the_reader_leaves():
            sys.stdout.buffer.write(f"{styled}\n".encode(sys.stdout.encoding, "backslashreplace"))
