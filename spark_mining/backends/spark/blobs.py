"""Python values as Spark binary cells, and the passes over DataFrames of them.

Spark moves one large binary cell far faster than the many rows that it stands for.
"""

import io
import math
import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from spark_mining.backends.spark.executors import Batches, map_batches
from spark_mining.backends.spark.frames import as_stream, to_arrow
from spark_mining.search.runner import Value

BLOBS = pa.schema({"blob": pa.binary()})
KEYED = pa.schema({"key": pa.int32(), "blob": pa.binary()})
_NARROWED_FROM = 256
_FAN_IN = 16


class _Pickler(pickle.Pickler):
    """Stores counts, codes and offsets in the fewest bytes that hold them."""

    def reducer_override(self, value: Any) -> Any:
        if type(value) is np.ndarray and value.dtype.kind == "i" and value.size >= _NARROWED_FROM:
            bits = np.bitwise_or.reduce(value, axis=None)
            if bits >= 0 and (narrow := np.min_scalar_type(bits)).itemsize < value.itemsize:
                return np.asarray, (value.astype(narrow), value.dtype)
        if isinstance(value, pa.Table):  # Arrow's own pickle of a slice holds all that it was cut from.
            return _read_table, (as_stream(value),)
        return NotImplemented


def _read_table(stream: bytes) -> pa.Table:
    return pa.ipc.open_stream(stream).read_all()


def pack(value: Any) -> bytes:
    stream = io.BytesIO()
    _Pickler(stream, pickle.HIGHEST_PROTOCOL).dump(value)
    return stream.getvalue()


def unpack(column: pa.Array | pa.ChunkedArray) -> Iterator[Any]:
    """The values of a column's cells that are not null."""
    return (pickle.loads(cell.as_buffer()) for cell in column if cell.is_valid)


def values_in(batches: Batches) -> Iterator[Any]:
    for batch in batches:
        yield from unpack(batch.column("blob"))


class RoutedPartition:
    """The values that a shuffle brought to one key, which can be read once."""

    def __init__(self, key: int, batches: Batches) -> None:
        self.key, self._batches = key, batches
        self.size = 0
        """The bytes read so far."""

    def __iter__(self) -> Iterator[Any]:
        for batch in self._batches:
            self.size += batch.column("blob").nbytes
            yield from unpack(batch.column("blob"))


def routed(batches: Batches) -> Iterator[RoutedPartition]:
    """The partition that `executors.route` brought to this task, or nothing if it got no rows."""
    batches = iter(batches)
    for first in batches:
        yield RoutedPartition(first.column("key")[0].as_py(), chain([first], batches))


def row(schema: pa.Schema, **cells: Any) -> pa.RecordBatch:
    """A batch of one row, null where no cell is given."""
    return pa.record_batch([pa.array([cells.get(field.name)], field.type) for field in schema], schema=schema)


def map_values(frame: DataFrame, function: Callable[[Iterator[Any]], Iterable[Any]]) -> DataFrame:
    """Apply a function to each partition's stream of values."""

    def apply(batches: Batches) -> Batches:
        return (row(BLOBS, blob=pack(value)) for value in function(values_in(batches)))

    return map_batches(frame.select("blob"), apply, BLOBS)


def collect(frame: DataFrame, column: str = "blob") -> Iterator[Any]:
    return unpack(to_arrow(frame.select(column).where(f"{column} is not null")).column(0))


def fold(
    frame: DataFrame,
    partitions: int,
    summarise: Callable[[Iterator[Any]], Iterable[Value]],
    combine: Callable[[Value, Value], Value],
) -> Value:
    """Combine the summaries of all partitions in a tree, so that the driver receives only a few."""

    def combined(values: Iterable[Value]) -> Iterator[Value]:
        values = iter(values)
        for first in values:
            yield reduce(combine, values, first)

    frame = map_values(frame, lambda values: combined(summarise(values)))
    while partitions > _FAN_IN:
        partitions = math.ceil(partitions / _FAN_IN)
        keyed = frame.selectExpr("blob", "spark_partition_id() as key")
        frame = map_values(keyed.repartition(partitions, "key"), combined)
    return reduce(combine, collect(frame))
