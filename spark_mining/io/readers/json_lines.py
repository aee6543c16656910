"""JSON Lines, in which each line is an object, or an array of items."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from spark_mining.data.arrow import whole
from spark_mining.data.dataset import ITEMS
from spark_mining.data.errors import InputError
from spark_mining.io.columns import plain_type
from spark_mining.io.feed import Facts, loose, quote
from spark_mining.io.layouts.wide import refuse_matrix
from spark_mining.io.readers.lines import SAMPLE_LINES, block_of
from spark_mining.io.readers.locations import File
from spark_mining.io.readers.parsers import Stretch, filled_lines


@dataclass(frozen=True)
class JsonParser:
    fields: list[tuple[str, pa.DataType]]

    def parse(self, block: bytes, columns: Sequence[str], stretch: Stretch) -> pa.Table:
        schema = pa.schema([(name, dict(self.fields)[name]) for name in columns])
        if not (text := block_of(_objects(filled_lines(block, stretch.facts)))):
            return schema.empty_table()
        try:
            return pyarrow.json.read_json(
                pa.BufferReader(text),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(text)),
                pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
            )
        except pa.ArrowException as error:
            # Arrow's row number counts from the start of the block, which means nothing to the user.
            cause = str(error).partition(" in row ")[0].rstrip(".")
            raise InputError(
                f"{stretch.file.name} cannot be read as JSON Lines ({cause}). Each line must be one whole "
                "JSON value, and each field must keep one type."
            ) from None


def _objects(lines: pa.Array) -> pa.Array:
    bare = pc.or_(pc.starts_with(lines, "["), pc.equal(lines, "null"))
    return pc.if_else(bare, pc.binary_join_element_wise(f'{{"{ITEMS}":', lines, "}", ""), lines)


def json_parser(sample: bytes, name: str, item_field: str, lines: Iterator[bytes]) -> JsonParser:
    """Arrow's own inference would turn text into dates, and fail on a field that nobody asked for.

    `lines` are all of the input's. They are read only if the sample shows no item to take a type from.
    """
    values = _values_in(sample, name)
    for key, column in values.items():
        if (loose(key) == loose(item_field) or len(values) == 1) and _shows_no_type(column):
            values[key] = column + _first_with_type(key, lines)
    return JsonParser([(key, _type_of(column)) for key, column in values.items()])


def refuse_bare_matrix(sample: bytes, parser: JsonParser, file_name: str) -> None:
    if pc.all(pc.starts_with(filled_lines(sample, Facts()), "[")).as_py():
        rows = parser.parse(sample, [ITEMS], Stretch(File("", 0, {}, file_name), Facts()))
        refuse_matrix(whole(rows[ITEMS]))


def _shows_no_type(values: list[Any]) -> bool:
    return all(each is None for value in values for each in (value if isinstance(value, list) else [value]))


def _first_with_type(key: str, lines: Iterator[bytes]) -> list[Any]:
    with suppress(InputError):  # The parser refuses the same line, and knows which file it is in.
        while block := b"".join(islice(lines, SAMPLE_LINES)):
            if not _shows_no_type(values := _values_in(block, "").get(key, [])):
                return values
    return []


def _values_in(sample: bytes, name: str) -> dict[str, list[Any]]:
    values = defaultdict(list)
    lines = filled_lines(sample, Facts())
    for line, shown in zip(_objects(lines).to_pylist(), lines.to_pylist(), strict=True):
        try:
            for key, value in json.loads(line).items():
                values[key].append(value)
        except (ValueError, AttributeError, RecursionError):
            raise InputError(
                f"{name} is not JSON Lines, as its line {quote(shown)} is not a whole object or array. "
                "Write one on each line."
            ) from None
    return values


def _type_of(values: list[Any]) -> pa.DataType:
    """Values of mixed types are called text, so that they are refused only if their field is read."""
    try:
        return plain_type(pa.array(values).type)
    except (pa.ArrowException, OverflowError, UnicodeError):
        return pa.list_(pa.string()) if any(isinstance(value, list) for value in values) else pa.string()
