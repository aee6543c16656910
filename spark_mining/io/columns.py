"""Arrow operations that several layouts need."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.arrow import is_list, lists_of, sizes_of, to_numpy, whole
from spark_mining.data.errors import InputError
from spark_mining.kernels.arrays import offsets_of

_types = pa.types


def texts(values: Sequence[str | bytes]) -> pa.StringArray:
    return pa.array(values, pa.string())


def take(
    values: pa.Array | pa.ChunkedArray, places: np.ndarray, absent: np.ndarray | None = None
) -> pa.Array:
    return whole(values.take(pa.array(places, mask=absent)))


def bytes_of(text: pa.Array) -> np.ndarray:
    """All of the array's text, and more if it is a slice. A look at it can rule out a slow function."""
    return np.frombuffer(text.buffers()[2] or b"", np.uint8)


def is_empty(text: pa.Array) -> pa.Array:
    return pc.invert(pc.binary_length(text).cast(pa.bool_()))


def as_mask(flags: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """False for null."""
    flags = whole(flags)
    return to_numpy(pc.and_kleene(flags, flags.is_valid()) if flags.null_count else flags)


def map_values(column: pa.Array, function: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """`function` over the items of a list column, or over a column of single items."""
    if not is_list(column.type):
        return function(column)
    return lists_of(sizes_of(column), function(column.flatten()), column.is_null())


def without_nulls(lists: pa.ListArray) -> pa.ListArray:
    values = lists.flatten()
    if not values.null_count:
        return lists
    kept = offsets_of(as_mask(values.is_valid()))[offsets_of(sizes_of(lists))]
    return lists_of(np.diff(kept), values.drop_null(), lists.is_null())


def by_distinct(values: pa.Array, function: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """`function(values)`, paying for each distinct value once."""
    encoded = values.dictionary_encode()
    return function(encoded.dictionary).take(encoded.indices)


def null_where(condition: pa.Array, values: pa.Array) -> pa.Array:
    if not pc.any(condition).as_py():
        return values
    # Given a single null, Arrow 18 garbles text that is a slice of a longer array.
    return pc.if_else(condition, pa.nulls(len(values), values.type), values)


def first_where(condition: pa.Array, values: pa.Array) -> object:
    return values.filter(condition)[0].as_py()


def plain_type(kind: pa.DataType) -> pa.DataType:
    """The nearest type that both Arrow's functions and Spark accept."""
    if _types.is_dictionary(kind) or _types.is_run_end_encoded(kind):
        return plain_type(kind.value_type)
    if is_list(kind):
        return pa.list_(plain_type(kind.value_type))
    if _types.is_unsigned_integer(kind):
        return pa.int64()
    if _types.is_large_string(kind) or _types.is_string_view(kind) or _types.is_null(kind):
        return pa.string()
    if _types.is_large_binary(kind) or _types.is_binary_view(kind) or _types.is_fixed_size_binary(kind):
        return pa.binary()
    return pa.float32() if _types.is_float16(kind) else kind


def plain_schema(schema: pa.Schema) -> pa.Schema:
    return pa.schema([(field.name, plain_type(field.type)) for field in schema])


def plain_table(table: pa.Table) -> pa.Table:
    columns = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        try:
            columns.append(pa.chunked_array(map(_plain, column.chunks), plain_type(column.type)))
        except pa.ArrowInvalid as error:
            raise InputError(f"The column {name!r} cannot be used ({error}). Convert it to text.") from None
    return pa.table(columns, names=table.column_names)


def _plain(values: pa.Array) -> pa.Array:
    kind = plain_type(values.type)
    if values.type == kind:
        return values
    if _types.is_dictionary(values.type):
        return _plain(values.dictionary).take(values.indices)
    if _types.is_run_end_encoded(values.type):
        return _plain(pc.run_end_decode(values))
    return map_values(values, _plain) if is_list(kind) else values.cast(kind)
