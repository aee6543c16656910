"""Other tools' files that are read as delimited text: SPMF's FIMI, Orange's tables and workbooks."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.arrow import whole
from spark_mining.data.errors import InputError
from spark_mining.io import items
from spark_mining.io.columns import null_where
from spark_mining.io.feed import listed, loose, quote
from spark_mining.io.items import SPACE
from spark_mining.io.options import InputOptions
from spark_mining.io.readers.locations import File
from spark_mining.io.readers.parsers import HEADER_SEARCH_ROWS, BasketParser, Stretch, TableParser, names_in
from spark_mining.io.readers.records import Records
from spark_mining.io.readers.signs import Row

_COMMENT_MARKS = "#%@"
_NAME_LINE = "@ITEM="
_NUMBERS = re.compile(r"[-0-9 \t]*")
_SEQUENCE = re.compile(r".* -1 +-2\s*")
_UTILITIES = re.compile(r"[0-9 ]+:[0-9.]+:[0-9. ]+")


def is_spmf(sample: bytes) -> bool:
    """Among words, a line that starts with # or @ is a basket of tags, so marks count only among numbers."""
    lines = [line for line in sample.decode().split("\n") if line.strip()]
    data = [line for line in lines if line[0] not in _COMMENT_MARKS]
    if any(line.startswith((_NAME_LINE, "@CONVERTED_FROM_")) for line in lines):
        return True
    if data and (all(map(_SEQUENCE.fullmatch, data)) or all(map(_UTILITIES.fullmatch, data))):
        return True
    return 0 < len(data) < len(lines) and all(map(_NUMBERS.fullmatch, data))


def spmf_parser(
    sample: bytes, name: str, lines_starting: Callable[[str], Iterable[str]], options: InputOptions
) -> BasketParser:
    lines = sample.decode().split("\n")
    other = next((line for line in lines if _SEQUENCE.fullmatch(line) or _UTILITIES.fullmatch(line)), None)
    if other is not None and options.layout is None:
        raise InputError(
            f"{name} has the line {quote(other)}, which is SPMF's format for sequences or utilities and not "
            "for baskets. Write each basket's items alone on a line."
        )
    named = any(line.startswith("@") for line in lines)
    names = _item_names(lines_starting(_NAME_LINE), name) if named else {}
    return BasketParser(SPACE, None, comment_marks=_COMMENT_MARKS, item_names=names)


def _item_names(lines: Iterable[str], file_name: str) -> dict[str, str]:
    pairs = sorted({line.removeprefix(_NAME_LINE).partition("=")[::2] for line in lines})
    labels = items.tidy(pa.array([label for _, label in pairs], pa.string())).to_pylist()
    names: dict[str, str] = {}
    numbers: dict[str, str] = {}
    for (number, _), label in zip(pairs, labels, strict=True):
        number = number.strip()
        if label and (
            names.setdefault(number, label) != label or numbers.setdefault(label, number) != number
        ):
            raise InputError(
                f"The @ITEM lines of {file_name} do not give each number one name of its own, as with "
                f"{number} and {quote(label)}. Correct them, or mine each file alone."
            )
    return names


_TYPES = {"discrete", "continuous", "string", "text", "time", "d", "c", "s", "t"}
_NOT_FEATURES = {"meta", "ignore", "weight", "m", "i", "w"}
_ROLES = {"class", "c", *_NOT_FEATURES}
_OWN_WORDS = {"discrete", "continuous", "class", "meta"}


@dataclass(frozen=True)
class OrangeParser(TableParser):
    def parse(self, block: bytes, columns: Sequence[str], stretch: Stretch) -> pa.Table:
        table = super().parse(block, columns, stretch)
        known = [null_where(pc.equal(cells, "?"), cells) for cells in map(whole, table.columns)]
        return pa.table(known, names=table.column_names)

    def _below_header(self, records: Records, stretch: Stretch) -> Records:
        records = super()._below_header(records, stretch)
        if len(records) < 2 or not _declares(*records.take(slice(2)).lists().to_pylist()):
            raise InputError(f"{stretch.file.name} lacks the first file's rows of types. Mine them apart.")
        stretch.facts.dropped["type_rows"] += 2
        return records.take(slice(2, None))


def orange_parser(
    rows: Sequence[Row], separator: str, file_name: str, named: Collection[str]
) -> OrangeParser | None:
    """From the first three rows. Outside a .tab file, single letters could as well be items."""
    if len(rows) < 3 or not 1 < len(rows[0]) == len(rows[1]) or not _declares(rows[1], rows[2]):
        return None
    first, types, roles = rows
    is_tab = re.search(r"(?i)\.tab(\.\w+)?$", file_name) and len(roles) == len(first)
    if not is_tab and _OWN_WORDS.isdisjoint([*types, *roles]):
        return None
    header = names_in(first)
    wanted = set(map(loose, named))
    apart = {place for place, role in enumerate(roles) if _NOT_FEATURES.intersection((role or "").split())}
    # A column with no name is left out of the items.
    names = ["" if at in apart and loose(name) not in wanted else name for at, name in enumerate(header)]
    return OrangeParser(separator, header, names)


def _declares(types: Row, roles: Row) -> bool:
    """A type may also be a column's values between spaces, and a role may be an annotation such as a=b."""
    words = (word for cell in roles for word in re.findall(r"(?:\\.|\S)+", cell or ""))
    are_types = any(types) and all(cell is None or cell in _TYPES or " " in cell for cell in types)
    return are_types and all(word in _ROLES or "=" in word for word in words)


def sheet_as_csv(file: File, sheet: str | None, columns: Sequence[str]) -> File:
    """So that the rules for CSV hold. By default the only sheet with data, or else with these columns."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(b"".join(file.chunks())))
        names = [name for name in workbook.sheet_names if sheet is None or loose(name) == loose(sheet)]
        sheets = {
            name: _sheet_rows(workbook.get_sheet_by_name(name, load_merged_cells=True)) for name in names
        }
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


def _sheet_rows(sheet: Any) -> list[list[Any]]:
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
