"""A result's rows as Arrow batches in this process, a few at a time wherever they are held."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from spark_mining.model.dataset import is_spark

ROWS_A_BATCH = 65_536
_PACKED = pa.schema([("packed", pa.binary())])


def schema_of(rows: Any) -> pa.Schema:
    if is_spark(rows):
        from spark_mining.spark.frames import arrow_schema

        return arrow_schema(rows)
    return rows.schema


def batches_of(rows: Any) -> Iterable[pa.RecordBatch]:
    """The rows of an Arrow table, a stream of batches or a DataFrame, in order."""
    if is_spark(rows):
        return _from_spark(rows)
    return rows.to_batches(ROWS_A_BATCH) if isinstance(rows, pa.Table) else rows


def _from_spark(frame: Any) -> Iterator[pa.RecordBatch]:
    """The driver holds one partition at a time, compressed, and sees no row as a Python object."""
    from spark_mining.spark.remote import map_batches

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
