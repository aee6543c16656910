"""The top of a result as a table for a person to read."""

import sys
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import click
from rich.cells import cell_len, chop_cells

from spark_mining.model.report import Mined
from spark_mining.report import excerpt
from spark_mining.report.glossary import MEASURES
from spark_mining.report.table import Column, tabulate

MOST_CHARACTERS_A_CELL = 400
_GAP = "  "
_COMFORTABLE = 32
_NARROWEST = 12
# The columns that a narrow terminal does without, first to go first.
_SPARE = ("conviction", "leverage", "log10_p_initial", "exact", "support", "answered")
_OBVIOUS = ("rank", "items", "count", "support", "antecedent", "consequent")


@dataclass
class _Laid:
    """A column's heading and cells as text, and the width that they get."""

    column: Column
    cells: list[str]
    width: int

    def lines(self, row: int) -> list[str]:
        """A list breaks between its items where it can. A number always has its full width."""
        lines: list[str] = []
        for piece in self.cells[row].replace(", ", ",\n").split("\n"):
            if lines and cell_len(f"{lines[-1]} {piece}") <= self.width:
                lines[-1] += f" {piece}"
            else:
                lines += chop_cells(piece, self.width) or [""]
        return lines


def render(mined: Mined, max_rows: int, terminal_width: int | None) -> Iterator[str]:
    """Without a terminal, as in a log or a pipe, each row is one line and nothing is explained."""
    if not mined.report.patterns:
        return
    table = tabulate(mined, excerpt.top_rows(mined, max_rows))
    columns = [_laid(column) for column in table.columns]
    hidden = _fit(columns, terminal_width or sys.maxsize)
    yield from (click.style(line, bold=True) for line in _row(columns, 0))
    yield _GAP.join("-" * each.width for each in columns)
    for row in range(1, table.rows + 1):
        yield from _row(columns, row)

    remarks = []
    if table.cut:
        remarks.append(f"{table.cut} For more, use --max-rows N; for all, --format csv or --output FILE.")
    if hidden:
        remarks.append(f"Left out to fit: {', '.join(hidden)}. --format csv has every column.")
    if terminal_width is None:
        yield from remarks
    else:
        yield from _footer(remarks, [each.column for each in columns], terminal_width)


def _laid(column: Column) -> _Laid:
    cells = column.cells(MOST_CHARACTERS_A_CELL)
    return _Laid(column, cells, max(1, *map(cell_len, cells)))


def _fit(columns: list[_Laid], width: int) -> list[str]:
    """Remove spare columns until the lists have room, then narrow the widest. Returns those removed."""

    def needed(most: int) -> int:
        widths = (each.width if each.column.kind == "number" else min(each.width, most) for each in columns)
        return sum(widths) + len(_GAP) * (len(columns) - 1)

    # That a pick is not exact is a warning, so that column stays.
    spare = {
        each.column.name: each for each in columns if each.column.kind == "number" and "no" not in each.cells
    }
    hidden = []
    for name in _SPARE:
        if name in spare and needed(_COMFORTABLE) > width:
            columns.remove(spare[name])
            hidden.append(name)
    most = max(each.width for each in columns)
    while most > _NARROWEST and needed(most) > width:
        most -= 1
    for each in columns:
        if each.column.kind != "number":
            each.width = min(each.width, most)
    return hidden


def _row(columns: Sequence[_Laid], row: int) -> Iterator[str]:
    for texts in zip_longest(*(each.lines(row) for each in columns), fillvalue=""):
        cells = (each.column.padded(text, each.width) for each, text in zip(columns, texts, strict=True))
        yield _GAP.join(cells).rstrip()


def _footer(remarks: list[str], columns: Sequence[Column], width: int) -> Iterator[str]:
    yield ""
    for remark in remarks:
        yield from textwrap.wrap(remark, width, break_on_hyphens=False)
    meanings = {column.name: column.meaning for column in columns if column.name not in _OBVIOUS}
    if "expected_count" in meanings and "log10_p_initial" not in meanings:  # MINI's own text refers to it.
        meanings["log10_p"] = f"{MEASURES['log10_p_initial'].meaning} The picks above are taken as known."
    for name, meaning in meanings.items():
        for line in textwrap.wrap(meaning and f"{name}: {meaning}", width, subsequent_indent="  "):
            yield click.style(line, dim=True)
