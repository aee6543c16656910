"""The top of a result as a table, in plain text and for the templates."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import jinja2
import pyarrow as pa
from markupsafe import Markup, escape
from rich.cells import cell_len

from spark_mining.data.arrow import is_list
from spark_mining.data.dataset import ITEMS
from spark_mining.data.results import Mined
from spark_mining.report import excerpt, glossary, wording

TEXT_ROWS = 10
TEXT_WIDTH = 60
# They would squeeze the items, and confidence and lift say what they would.
RULE_COLUMNS_LEFT_OUT = ("antecedent_count", "consequent_count")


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
            return glossary.MEASURES[self.name].write(value)
        return (
            wording.itemset(value, width)
            if self.kind == "items"
            else wording.shortened(wording.label(value), width)
        )

    def cells(self, width: int) -> list[str]:
        """The heading, and then every value."""
        return [wording.label(self.name), *(self.written(row, width) for row in range(len(self.values)))]

    def padded(self, text: str, width: int) -> str:
        gap = " " * (width - cell_len(text))
        return gap + text if self.kind == "number" else text + gap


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
        values = rows[field.name].to_pylist()
        if field.name in mined.group_by:
            columns.append(Column(field.name, "text", values))
        elif glossary.is_measure(field.name, mined.report):
            columns.append(Column(field.name, "number", values, glossary.meaning(field.name, mined.report)))
        elif is_list(field.type):
            columns.append(Column(field.name, "items", values, glossary.LISTS.get(field.name, "")))
        else:
            columns.append(Column(field.name, "text", values))
    if glossary.keeps_margins(mined.report):
        names = [column.name for column in columns]
        also = columns.pop(names.index("also"))  # It reads on from the items.
        if any(also.values):
            columns.insert(names.index(ITEMS) + 1, also)
    return Table(columns, len(rows), _cut(mined, len(rows)))


def _cut(mined: Mined, shown: int) -> str:
    if shown >= mined.report.patterns:
        return ""
    part = f"{shown:,} of {mined.report.patterns:,}"
    keys = excerpt.leading_columns(mined)
    return f"Showing the top {part}, by {keys[0][0]}." if keys else f"Showing the first {part}."


def as_text(mined: Mined, released: bool = False) -> str:
    if released:  # Showing a row would make Spark mine again.
        return f"{wording.headline(mined.report)} (closed)"
    lines = [wording.headline(mined.report), *wording.remarks(mined)]
    if mined.report.patterns:
        table = tabulate(mined, excerpt.top_rows(mined, TEXT_ROWS))
        padded = [_padded(column) for column in table.columns]
        lines += ["  ".join(cells).rstrip() for cells in zip(*padded, strict=True)]
        lines.append(table.cut)
    return "\n".join(filter(None, lines))


def _padded(column: Column) -> list[str]:
    cells = column.cells(TEXT_WIDTH)
    width = max(map(cell_len, cells))
    return [column.padded(cell, width) for cell in cells]


NOTEBOOK_ROWS = 20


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
    return (
        templates()
        .get_template("notebook.html")
        .render(headline=wording.headline(mined.report), remarks=wording.remarks(mined), table=table)
    )
