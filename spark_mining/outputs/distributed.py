"""Outputs at a URI, which Spark's executors write as a folder of parts."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from spark_mining.model.dataset import is_spark
from spark_mining.outputs import folders, guards
from spark_mining.outputs.destination import Destination
from spark_mining.outputs.hadoop import HadoopStore
from spark_mining.outputs.staging import staged
from spark_mining.outputs.text import chunks
from spark_mining.outputs.writer import Writer
from spark_mining.spark.frames import arrow_schema, from_arrow
from spark_mining.spark.paths import if_there, literal
from spark_mining.spark.remote import map_batches
from spark_mining.spark.session import is_connect


def as_frame(spark: SparkSession, rows: Any) -> DataFrame:
    return rows if is_spark(rows) else from_arrow(spark, rows).coalesce(1)


class SparkFiles(Writer):
    """Spark Connect cannot rename files, so it alone writes in place."""

    def __init__(self, destination: Destination, spark: SparkSession) -> None:
        super().__init__(destination)
        self.spark = spark
        self.store = None if is_connect(spark) else HadoopStore(spark)
        self.table = str(destination.output).rstrip("/")
        self.name = destination.folder_in(self.table)
        self.root = self.store.resolve(self.table) if self.store else self.table
        self.target = destination.folder_in(self.root)

    def prepare(self, inputs: Sequence[str]) -> None:
        if self.store is None:
            guards.refuse_overlap("output", self.target, inputs)
            if self._read(self.target, "binaryFile") is not None:
                self.destination.require_unsafe_overwrite(self.name, "Spark Connect cannot stage a new one")
        else:
            folders.make_way(self.store, self.target, "output", inputs)
            folders.check_replaceable(self.store, self.root, self.destination, self.name)
        self._learn_what_is_stored()

    def _learn_what_is_stored(self) -> None:
        file_format, partitioned = self.destination.format, bool(self.destination.partition)
        if file_format == "parquet" and (stored := self._read(self.root, "parquet")) is not None:
            schema = arrow_schema(stored.drop(*self.destination.partition_values))
            self.item_kind = guards.item_kind(schema)
            self.schema = schema if partitioned else None
        elif file_format in ("csv", "jsonl") and partitioned:
            stored = self._read(self.root, "csv" if file_format == "csv" else "json")
            first = None if stored is None else stored.first()
            self.item_kind = guards.record_item_kind(first.asDict() if first else {})

    def _read(self, path: str, source: str) -> DataFrame | None:
        """None if nothing is there."""
        reader = self.spark.read.format(source)
        if source == "csv":
            reader = reader.options(header=True, multiLine=True, escape='"')
        elif source == "json":  # Or else Spark reads every row to infer a schema.
            reader = reader.schema(", ".join(f"{column} string" for column in guards.ITEM_COLUMNS))
        return if_there(lambda: reader.load(literal(path)))

    def _store(self, rows: Any) -> None:
        if self.store is None:
            self._write(rows, self.target, "overwrite" if self.destination.unsafe_overwrite else "error")
            return
        with staged(self.store, self.target) as new:
            self._write(rows, new, "error")

    def _write(self, rows: Any, folder: str, mode: str) -> None:
        file_format = str(self.destination.format)
        if file_format == "parquet":
            as_frame(self.spark, rows).write.mode(mode).parquet(folder)
        elif is_spark(rows):
            _as_text(rows, file_format).write.mode(mode).text(folder)
        else:
            lines = pa.Table.from_batches(_text_batches(rows.to_batches(), rows.schema, file_format), _TEXT)
            as_frame(self.spark, lines).write.mode(mode).text(folder)


_TEXT = pa.schema([("value", pa.string())])


def _as_text(frame: DataFrame, file_format: str) -> DataFrame:
    """Spark's own CSV and JSON writers are not used, so that every runner writes the same text."""
    schema = arrow_schema(frame)
    return map_batches(frame, lambda batches: _text_batches(batches, schema, file_format), _TEXT)


def _text_batches(
    batches: Iterable[pa.RecordBatch], schema: pa.Schema, file_format: str
) -> Iterator[pa.RecordBatch]:
    """Many lines in each row. Spark ends the last of them."""
    for chunk in chunks(batches, schema, file_format):
        yield pa.record_batch([pa.array([chunk[:-1]], pa.string())], _TEXT)
