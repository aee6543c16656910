"""The top of a result as a table, in plain text and for the templates."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from typing import Any

import jinja2
import pyarrow as pa
from markupsafe import Markup, escape
from rich.cells import cell_len, chop_cells

from spark_mining.data.arrow import is_list
from spark_mining.data.dataset import ITEMS
from spark_mining.data.results import Mined
from spark_mining.miners import spec_of
from spark_mining.report import excerpt, wording

NOTEBOOK_ROWS = 20
TEXT_ROWS = 10
TEXT_WIDTH = 60
# They would squeeze the items, and confidence and lift say what they would.
RULE_COLUMNS_LEFT_OUT = ("antecedent_count", "consequent_count")
_GAP = "  "
_COMFORTABLE_WIDTH, _LEAST_WIDTH = 32, 12
# The columns that a narrow terminal does without, first to go first.
_SPARE = ("conviction", "leverage", "log10_p_initial", "exact", "support", "answered")


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    """text, items or number."""
    values: list[Any]
    meaning: str = ""

    def written(self, row: int, width: int = 200) -> str:
        value = self.values[row]
        if value is None and self.kind != "text":
            return "–"
        if self.kind == "number":
            return wording.written(self.name, value)
        if self.kind == "items":
            return wording.itemset(value, width)
        return wording.shortened(wording.label(value), width)


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    rows: int
    cut: str
    """Which rows these are, if they are not all."""


def tabulate(mined: Mined, rows: pa.Table) -> Table:
    columns = []
    for field in rows.schema:
        if mined.report.miner == "rules" and field.name in RULE_COLUMNS_LEFT_OUT:
            continue
        kind, meaning = "text", ""
        if field.name not in mined.group_by and wording.is_measure(field.name, mined.report):
            kind, meaning = "number", wording.meaning(field.name, mined.report)
        elif field.name not in mined.group_by and is_list(field.type):
            kind, meaning = "items", wording.LISTS.get(field.name, "")
        columns.append(Column(field.name, kind, rows[field.name].to_pylist(), meaning))
    if wording.keeps_margins(mined.report):
        names = [column.name for column in columns]
        also = columns.pop(names.index("also"))  # It reads on from the items.
        if any(also.values):
            columns.insert(names.index(ITEMS) + 1, also)
    return Table(columns, len(rows), _cut(mined, len(rows)))


def _cut(mined: Mined, shown: int) -> str:
    if shown >= mined.report.patterns:
        return ""
    part = f"{shown:,} of {mined.report.patterns:,}"
    keys = spec_of(mined.report.miner).leading_columns
    return f"Showing the top {part}, by {keys[0][0]}." if keys else f"Showing the first {part}."


class TextGrid:
    """A table in plain text, with its headings as row 0.

    `rich.Table` would add 60 ms to a small command, and cannot break a list between its items.
    """

    def __init__(self, table: Table, longest_cell: int) -> None:
        self.columns = list(table.columns)
        self.cells = {
            each.name: [wording.label(each.name), *(each.written(n, longest_cell) for n in range(table.rows))]
            for each in self.columns
        }
        self.widths = {name: max(1, *map(cell_len, cells)) for name, cells in self.cells.items()}

    def fit(self, room: int) -> list[str]:
        """Remove spare columns until the lists have room, then narrow the widest. Returns those removed."""
        numbers = {each.name for each in self.columns if each.kind == "number"}

        def narrowed(most: int) -> dict[str, int]:
            return {name: full if name in numbers else min(full, most) for name, full in self.widths.items()}

        def too_wide(most: int) -> bool:
            return sum(narrowed(most).values()) + len(_GAP) * (len(self.widths) - 1) > room

        hidden = []
        for name in _SPARE:
            # That a pick is not exact is a warning, so a column with a "no" in it stays.
            if name in numbers and "no" not in self.cells[name] and too_wide(_COMFORTABLE_WIDTH):
                del self.widths[name]
                hidden.append(name)
        most = max(self.widths.values())
        while most > _LEAST_WIDTH and too_wide(most):
            most -= 1
        self.widths = narrowed(most)
        self.columns = [each for each in self.columns if each.name not in hidden]
        return hidden

    def rule(self) -> str:
        return _GAP.join("-" * width for width in self.widths.values())

    def lines(self, rows: Iterable[int]) -> Iterator[str]:
        for row in rows:
            cells = (_wrapped(self.cells[name][row], width) for name, width in self.widths.items())
            for texts in zip_longest(*cells, fillvalue=""):
                yield _GAP.join(map(self._padded, self.columns, texts)).rstrip()

    def _padded(self, column: Column, text: str) -> str:
        gap = " " * (self.widths[column.name] - cell_len(text))
        return gap + text if column.kind == "number" else text + gap


def _wrapped(cell: str, width: int) -> list[str]:
    """A list breaks between its items where it can."""
    lines: list[str] = []
    for piece in cell.replace(", ", ",\n").split("\n"):
        if lines and cell_len(f"{lines[-1]} {piece}") <= width:
            lines[-1] += f" {piece}"
        else:
            lines += chop_cells(piece, width) or [""]
    return lines


def as_text(mined: Mined, released: bool = False) -> str:
    if released:  # Showing a row would make Spark mine again.
        return f"{wording.headline(mined.report)} (closed)"
    lines = [wording.headline(mined.report), *wording.remarks(mined)]
    if mined.report.patterns:
        table = tabulate(mined, excerpt.top_rows(mined, TEXT_ROWS))
        lines += TextGrid(table, TEXT_WIDTH).lines(range(table.rows + 1))
        lines.append(table.cut)
    return "\n".join(filter(None, lines))


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("spark_mining.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"label": wording.label, "prose": _with_code}
    return environment


def _with_code(sentence: str) -> Markup:
    """Messages name options in backticks."""
    return Markup(re.sub(r"`(\w+)`", r"<code>\1</code>", str(escape(sentence))))


def for_notebook(mined: Mined) -> str:
    table = tabulate(mined, excerpt.top_rows(mined, NOTEBOOK_ROWS)) if mined.report.patterns else None
    page = templates().get_template("notebook.html")
    return page.render(headline=wording.headline(mined.report), remarks=wording.remarks(mined), table=table)
