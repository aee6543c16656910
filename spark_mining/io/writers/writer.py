"""The steps that every stored output goes through."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from spark_mining.data.arrow import is_list
from spark_mining.data.dataset import is_spark
from spark_mining.io.writers import guards
from spark_mining.io.writers.destination import Destination


class Writer(ABC):
    """One place that holds a table of results. Make it and `prepare` it before any heavy work."""

    table: str
    """The whole table, as messages name it."""
    name: str
    """The part of it that this run replaces."""

    def __init__(self, destination: Destination) -> None:
        self.destination = destination
        self.item_kind: str | None = None
        """The kind of item that is stored already."""
        self.schema: pa.Schema | None = None
        """The columns that the rows must have, if other rows or a catalog have fixed them."""

    @abstractmethod
    def prepare(self, inputs: Sequence[str]) -> None:
        """Recover from a killed run, refuse what may not be replaced, and learn what is stored."""

    @abstractmethod
    def _store(self, rows: Any, count: int | None) -> None: ...

    def write(self, rows: Any, count: int | None = None) -> None:
        """Store an Arrow table, a stream of batches or a DataFrame, whole or not at all.

        `count` is the number of rows, where it is known. It spares Spark a pass to check what it wrote.
        """
        schema = schema_of(rows)
        guards.refuse_shared_columns(self.destination.partition_values, schema.names)
        if count == 0:
            # An input with no baskets cannot say what type its items would have had.
            schema = self._as_stored(schema)
            rows = schema.empty_table()
        self._check_fit(schema)
        self._store(rows, count)

    def _check_fit(self, schema: pa.Schema) -> None:
        guards.refuse_other_items(self.table, self.item_kind, guards.item_kind(schema))
        if self.schema is not None:
            guards.refuse_other_columns(
                self.table, guards.typed_names(self.schema), guards.typed_names(schema)
            )

    def _as_stored(self, schema: pa.Schema) -> pa.Schema:
        if self.schema is not None and sorted(self.schema.names) == sorted(schema.names):
            return self.schema
        stored = {"text": pa.string(), "integer": pa.int64()}.get(self.item_kind or "")
        if stored is None or guards.item_kind(schema) == self.item_kind:
            return schema
        return pa.schema(
            field.with_type(pa.list_(stored)) if is_list(field.type) else field for field in schema
        )


ROWS_A_BATCH = 65_536
_PACKED = pa.schema([("packed", pa.binary())])


def schema_of(rows: Any) -> pa.Schema:
    if is_spark(rows):
        from spark_mining.backends.spark.frames import arrow_schema

        return arrow_schema(rows)
    return rows.schema


def batches_of(rows: Any) -> Iterable[pa.RecordBatch]:
    """The rows of an Arrow table, a stream of batches or a DataFrame, in order."""
    if is_spark(rows):
        return _from_spark(rows)
    return rows.to_batches(ROWS_A_BATCH) if isinstance(rows, pa.Table) else rows


def _from_spark(frame: Any) -> Iterator[pa.RecordBatch]:
    """The driver holds one partition at a time, compressed, and sees no row as a Python object."""
    from spark_mining.backends.spark.executors import map_batches

    schema = schema_of(frame)
    for row in map_batches(frame, _pack, _PACKED).toLocalIterator():
        for batch in pa.ipc.open_stream(pa.py_buffer(row.packed)):
            yield batch.cast(schema)


def _pack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    for batch in batches:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema, options=options) as writer:
            writer.write_batch(batch)
        yield pa.record_batch([[sink.getvalue().to_pybytes()]], _PACKED)
