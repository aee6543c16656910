"""The top of a result as a table for a person to read."""

import sys
from collections.abc import Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from spark_mining.model.report import Mined
from spark_mining.report import excerpt
from spark_mining.report.table import Column, tabulate

MOST_CHARACTERS_A_CELL = 400
_NARROWEST_LIST = 24
_GAP = 2


def render(mined: Mined, max_rows: int) -> list[str]:
    if not mined.report.patterns:
        return []
    shown = tabulate(mined, excerpt.top_rows(mined, max_rows))
    # A log or a pipe has no width, and its reader wants a line a row.
    console = Console(highlight=False, width=None if sys.stdout.isatty() else 10_000)
    cells = [
        [column.written(row, MOST_CHARACTERS_A_CELL) for row in range(shown.rows)] for column in shown.columns
    ]
    with console.capture() as captured:
        console.print(_table(shown.columns, cells, console.width), crop=False)
    lines = captured.get().splitlines()
    if shown.cut:
        lines.append(f"{shown.cut} For more, use --max-rows N; for all, --format csv or --output FILE.")
    return lines


def _table(columns: Sequence[Column], cells: list[list[str]], width: int) -> Table:
    """Only lists and text wrap. Headings break at underscores first, and no number is ever cut."""
    from spark_mining.report.wording import label

    headings = [label(column.name) for column in columns]
    if sum(_widths(headings, cells)) + _GAP * len(columns) > width:
        headings = [heading.replace("_", "_\n").replace("log10_\n", "log10_") for heading in headings]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, _GAP - 1))
    for column, heading, needed in zip(columns, headings, _widths(headings, cells), strict=True):
        number = column.kind == "number"
        least = needed if number else min(needed, _NARROWEST_LIST)
        table.add_column(
            Text(heading),
            justify="right" if number else "left",
            no_wrap=needed == least,
            min_width=least,
            overflow="fold",
            style="cyan" if column.kind == "items" else None,
        )
    for row in zip(*cells, strict=True):
        table.add_row(*map(Text, row))  # As Text, a name in [brackets] is not markup.
    return table


def _widths(headings: list[str], cells: list[list[str]]) -> list[int]:
    return [
        max(map(cell_len, [*heading.split("\n"), *column]))
        for heading, column in zip(headings, cells, strict=True)
    ]
