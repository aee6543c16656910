"""Arrow batches as CSV, JSON Lines or a basket a line, without a Python object for each row."""

import json
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from spark_mining.data.arrow import is_list
from spark_mining.data.errors import OptionError
from spark_mining.io.columns import by_distinct
from spark_mining.io.readers.lines import block_of

# A spreadsheet takes these for the start of a formula. The apostrophe that disarms them is itself
# escaped, so that taking one off every cell that has it gives the text back.
_FORMULA = r"^('|\s*[=+\-@]|[\t\r])"


def chunks(batches: Iterable[pa.RecordBatch], schema: pa.Schema, file_format: str) -> Iterator[bytes]:
    """A whole file in UTF-8, as pieces that each end a line."""
    if file_format == "csv":
        yield _csv([_for_spreadsheet(pa.array([name])) for name in schema.names])
    for batch in batches:
        if batch.num_rows:
            try:
                yield _encoded(batch, file_format)
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                message = f"A column cannot be written as {file_format} ({error}). Give `output` a .parquet."
                raise OptionError(message) from None


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)


def _encoded(batch: pa.RecordBatch, file_format: str) -> bytes:
    if file_format == "csv":
        return _csv([_cells(column) for column in batch.columns])
    if file_format == "jsonl":
        return block_of(_json(batch.to_struct_array()))
    return block_of(pc.binary_join(batch.column(0).cast(pa.list_(pa.string())), " "))


def _csv(columns: list[pa.Array]) -> bytes:
    sink = pa.BufferOutputStream()
    table = pa.table(columns, names=[""] * len(columns))
    pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(include_header=False))
    return sink.getvalue().to_pybytes()


def _cells(column: pa.Array) -> pa.Array:
    """A list is a JSON array, which reads back exactly and starts with a harmless bracket."""
    if pa.types.is_dictionary(column.type):
        return _cells(column.dictionary_decode())
    if pa.types.is_nested(column.type):
        return pc.if_else(column.is_valid(), _json(column), None)
    if is_text(column.type) or pa.types.is_binary(column.type):
        return _for_spreadsheet(column.cast(pa.string()))
    return column


def _for_spreadsheet(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, _FORMULA, r"'\1")


def _json(column: pa.Array) -> pa.Array:
    """Every value as JSON text."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _json(column.dictionary_decode())
    if is_list(kind):
        text = _json_arrays(column)
    elif pa.types.is_struct(kind):
        text = _json_objects(column)
    elif pa.types.is_floating(kind):
        text = _json_floats(column)
    elif pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_decimal(kind):
        text = column.cast(pa.string())
    else:
        text = by_distinct(column.cast(pa.string()), _json_strings)
    return pc.if_else(column.is_valid(), text, "null")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _json_strings(text: pa.Array) -> pa.Array:
    needs_escapes = pc.match_substring_regex(text, r'["\\\x00-\x1f]')
    escaped = pa.array(map(_quoted, text.filter(needs_escapes).to_pylist()), pa.string())
    return pc.replace_with_mask(pc.binary_join_element_wise('"', text, '"', ""), needs_escapes, escaped)


def _json_arrays(column: pa.Array) -> pa.Array:
    first, last = column.offsets[0], column.offsets[-1]
    values = _json(column.values[first.as_py() : last.as_py()])
    lists = pa.ListArray.from_arrays(pc.subtract(column.offsets, first).cast(pa.int32()), values)
    return pc.binary_join_element_wise("[", pc.binary_join(lists, ", "), "]", "")


def _json_objects(column: pa.Array) -> pa.Array:
    pieces: list[str | pa.Array] = []
    for field, values in zip(column.type, column.flatten(), strict=True):
        pieces += [f"{', ' if pieces else '{'}{_quoted(field.name)}: ", _json(values)]
    return pc.binary_join_element_wise(*pieces, "}", "")


def _json_floats(column: pa.Array) -> pa.Array:
    """1 is written 1.0, so that a reader infers one type for the column. JSON has no infinity."""
    text = column.cast(pa.string())
    whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
    text = pc.if_else(whole, pc.binary_join_element_wise(text, ".0", ""), text)
    return pc.if_else(pc.is_finite(column), text, "null")
