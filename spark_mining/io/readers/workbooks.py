"""A sheet of a workbook as CSV, so that the rules for CSV hold for it too."""

import csv
import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from spark_mining.data.errors import InputError
from spark_mining.io.feed import listed, loose
from spark_mining.io.readers.locations import File
from spark_mining.io.readers.parsers import HEADER_SEARCH_ROWS


def as_csv(file: File, sheet: str | None, columns: Sequence[str]) -> File:
    """Without `sheet`, the only one that has data, or else the only one that has these columns."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(b"".join(file.chunks())))
        names = [name for name in workbook.sheet_names if sheet is None or loose(name) == loose(sheet)]
        sheets = {name: _rows(workbook.get_sheet_by_name(name, load_merged_cells=True)) for name in names}
    except CalamineError as error:
        raise InputError(
            f"{file.name} cannot be read as a workbook ({error}). Save it again, or name its format with "
            "`input_format`."
        ) from None
    if not names:
        raise InputError(
            f"{file.name} has no `sheet` {sheet!r}. Its sheets are {listed(workbook.sheet_names)}."
        )
    sheets = {name: rows for name, rows in sheets.items() if rows}
    sheets = {name: rows for name, rows in sheets.items() if _has_columns(rows, columns)} or sheets
    if len(sheets) > 1:
        raise InputError(f"{file.name} has data on the sheets {listed(list(sheets))}. Name one with `sheet`.")
    text = io.StringIO()
    for rows in sheets.values():
        csv.writer(text).writerows(map(_as_shown, row) for row in rows)
    # The path must no longer say that the bytes are compressed.
    return replace(file, path="", content=text.getvalue().encode())


def _has_columns(rows: list[list[Any]], columns: Sequence[str]) -> bool:
    wanted = set(map(loose, columns))
    return any(wanted <= {loose(str(cell)) for cell in row} for row in rows[:HEADER_SEARCH_ROWS])


def _rows(sheet: Any) -> list[list[Any]]:
    """A cell merged over several rows, as an order's number often is, belongs to each of them."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows


def _as_shown(cell: Any) -> Any:
    """A workbook stores every number as a float, and shows whole ones without a point."""
    return int(cell) if type(cell) is float and cell.is_integer() else cell
