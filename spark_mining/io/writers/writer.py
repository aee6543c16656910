"""The steps that every stored output goes through."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from spark_mining.data.arrow import is_list
from spark_mining.io.writers import guards
from spark_mining.io.writers.destination import Destination

ROWS_A_BATCH = 65_536


class RowStream(NamedTuple):
    """Rows in order, in this process. Nothing is computed until the first batch is asked for."""

    batches: Iterable[pa.RecordBatch]
    schema: pa.Schema


def arrow_stream(rows: pa.Table | pa.RecordBatchReader) -> RowStream:
    return RowStream(rows.to_batches(ROWS_A_BATCH) if hasattr(rows, "to_batches") else rows, rows.schema)


class Writer(ABC):
    """One place that holds a table of results. Make it and `prepare` it before any heavy work."""

    table: str
    """The whole table, as messages name it."""
    name: str
    """The part of it that this run replaces."""

    def __init__(self, destination: Destination, stream: Callable[[Any], RowStream] = arrow_stream) -> None:
        self.destination, self.stream = destination, stream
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
        schema = self.stream(rows).schema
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
            guards.refuse_other_columns(self.table, *map(guards.typed_names, (self.schema, schema)))

    def _as_stored(self, schema: pa.Schema) -> pa.Schema:
        if self.schema is not None and sorted(self.schema.names) == sorted(schema.names):
            return self.schema
        stored = {"text": pa.string(), "integer": pa.int64()}.get(self.item_kind or "")
        if stored is None or guards.item_kind(schema) == self.item_kind:
            return schema
        return pa.schema(each.with_type(pa.list_(stored)) if is_list(each.type) else each for each in schema)
