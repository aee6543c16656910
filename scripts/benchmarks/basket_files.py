"""The same baskets in each format and layout. Each function writes a file and returns how to read it."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from scripts.benchmarks.growth import SEED, as_long

Reading = tuple[Path, dict[str, Any]]
_LONG = {"basket": "order", "item": "item"}


def _lines(path: Path, lines: list[str]) -> Path:
    path.write_text("\n".join(lines))
    return path


def _csv(path: Path, table: pa.Table) -> Path:
    pyarrow.csv.write_csv(table, path)
    return path


def _joined(baskets: pa.Table, separator: str) -> list[str]:
    return pc.binary_join(baskets["items"], separator).to_pylist()


def _cells(path: Path, cells: list[str]) -> Path:
    return _csv(path, pa.table({"id": np.arange(len(cells)), "cell": cells}))


def _flags(path: Path, rows: int) -> Path:
    flags = np.random.default_rng(SEED).random((30, rows)) < 0.2
    return _csv(path, pa.table({f"c{index}": column for index, column in enumerate(flags)}))


def spaced(baskets: pa.Table, folder: Path) -> Reading:
    return _lines(folder / "lines.txt", _joined(baskets, " ")), {"separator": "space"}


def ragged(baskets: pa.Table, folder: Path) -> Reading:
    return _lines(folder / "ragged.csv", _joined(baskets, ",")), {}


def long(baskets: pa.Table, folder: Path) -> Reading:
    return _csv(folder / "long.csv", as_long(baskets)), _LONG


def list_cells(baskets: pa.Table, folder: Path) -> Reading:
    return _cells(folder / "cells.csv", _joined(baskets, " ")), {"item_list": "cell", "item_separator": " "}


def bracketed(baskets: pa.Table, folder: Path) -> Reading:
    return _cells(folder / "bracketed.csv", list(map(str, baskets["items"].to_pylist()))), {
        "item_list": "cell"
    }


def text(baskets: pa.Table, folder: Path) -> Reading:
    return _cells(folder / "text.csv", _joined(baskets, " ")), {"text": "cell"}


def one_hot(baskets: pa.Table, folder: Path) -> Reading:
    return _flags(folder / "onehot.csv", len(baskets)), {"layout": "onehot"}


def categorical(baskets: pa.Table, folder: Path) -> Reading:
    return _flags(folder / "table.csv", len(baskets)), {"layout": "table"}


def json_lines(baskets: pa.Table, folder: Path) -> Reading:
    return _lines(folder / "rows.jsonl", list(map(json.dumps, baskets.to_pylist()))), {}


def parquet(baskets: pa.Table, folder: Path) -> Reading:
    pyarrow.parquet.write_table(baskets, folder / "rows.parquet")
    return folder / "rows.parquet", {}


def workbook(baskets: pa.Table, folder: Path) -> Reading:
    """A row for each basket that was asked for, as a sheet could not hold all of their items."""
    book, table = openpyxl.Workbook(write_only=True), as_long(baskets)[: len(baskets)]
    sheet = book.create_sheet()
    for row in [table.column_names, *zip(*table.to_pydict().values(), strict=True)]:
        sheet.append(row)
    book.save(folder / "long.xlsx")
    return folder / "long.xlsx", _LONG


FILES = {
    "space-separated lines": spaced,
    "ragged CSV": ragged,
    "long CSV": long,
    "lists in CSV cells": list_cells,
    "`['a', 'b']` in CSV cells": bracketed,
    "a text column": text,
    "one-hot CSV": one_hot,
    "categorical CSV": categorical,
    "JSON Lines": json_lines,
    "Parquet": parquet,
    "a long workbook of as many rows": workbook,
}
