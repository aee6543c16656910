"""Orange's tables, whose names are followed by a row of types and a row of roles."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.inputs.arrays import null_where, whole
from spark_mining.inputs.columns import loose
from spark_mining.inputs.files.parsers import Stretch, TableParser, names_in
from spark_mining.inputs.files.records import Records
from spark_mining.inputs.files.signs import Row
from spark_mining.model.errors import InputError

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
    names = [
        "" if place in apart and loose(name) not in wanted else name for place, name in enumerate(header)
    ]
    return OrangeParser(separator, header, names)


def _declares(types: Row, roles: Row) -> bool:
    """A type may also be a column's values between spaces, and a role may be an annotation such as a=b."""
    return (
        any(types)
        and all(cell is None or cell in _TYPES or " " in cell for cell in types)
        and all(
            word in _ROLES or "=" in word for cell in roles for word in re.findall(r"(?:\\.|\S)+", cell or "")
        )
    )
