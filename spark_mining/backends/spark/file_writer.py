"""Outputs at a URI, which Spark's executors write as a folder of parts."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.sql import DataFrame, SparkSession

from spark_mining.backends.interface import is_spark
from spark_mining.backends.spark import frames
from spark_mining.backends.spark.executors import Batches, map_batches
from spark_mining.backends.spark.failures import reported_as
from spark_mining.backends.spark.frames import arrow_schema, files_under, from_arrow, if_there, literal
from spark_mining.backends.spark.session import is_connect, jvm_of
from spark_mining.data.errors import MiningError
from spark_mining.io.writers import guards
from spark_mining.io.writers.destination import Destination
from spark_mining.io.writers.stages import staged
from spark_mining.io.writers.text import chunks
from spark_mining.io.writers.writer import RowStream, Writer, arrow_stream

SHARED_PLACE = "Write to a place that the driver and every executor share, such as HDFS or an object store."
_TEXT = pa.schema([("value", pa.string())])
_PACKED = pa.schema([("packed", pa.binary())])


def spark_stream(rows: Any) -> RowStream:
    """The driver holds one partition at a time, compressed, and sees no row as a Python object."""
    if not is_spark(rows):
        return arrow_stream(rows)
    schema = arrow_schema(rows)

    def batches() -> Iterator[pa.RecordBatch]:
        for row in map_batches(rows, _pack, _PACKED).toLocalIterator():
            for batch in pa.ipc.open_stream(pa.py_buffer(row.packed)):
                yield batch.cast(schema)

    return RowStream(batches(), schema)


def _pack(batches: Batches) -> Batches:
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    for batch in batches:
        yield pa.record_batch([[frames.as_stream(batch, options)]], _PACKED)


def as_frame(spark: SparkSession, rows: Any) -> DataFrame:
    return rows if is_spark(rows) else from_arrow(spark, rows).coalesce(1)


def count_of(rows: Any, known: int | None) -> int:
    if known is not None:
        return known
    return rows.count() if is_spark(rows) else rows.num_rows


def read_by_executors(place: str) -> AbstractContextManager[None]:
    """Around a job on files that the driver listed."""
    message = f"An executor cannot find files that the driver sees in {place}. {SHARED_PLACE}"
    return reported_as(MiningError(message), "FileNotFoundException|FILE_NOT_EXIST")


def check_written(stored: DataFrame | None, count: int, place: str) -> None:
    """Executors that lack the driver's disk each write their part to their own, and Spark reports success."""
    found = None if stored is None else stored.count()
    if found != count:
        outcome = "none of the files arrived" if found is None else f"{found:,} can be read back"
        raise MiningError(f"Spark wrote {count:,} rows for {place}, but {outcome}. {SHARED_PLACE}")


def read_parts(spark: SparkSession, folder: str, file_format: str) -> DataFrame | None:
    """A row for each one stored, or None if nothing is there."""
    if file_format == "parquet":
        reader = spark.read.format("parquet")
    elif file_format == "csv":
        reader = spark.read.format("csv").options(header=True, multiLine=True, escape='"', lineSep="\n")
    elif file_format == "jsonl":  # Without a schema, Spark reads every row to infer one.
        reader = spark.read.format("json").schema(", ".join(f"{name} string" for name in guards.ITEM_COLUMNS))
    else:
        reader = spark.read.format("text")
    return if_there(lambda: reader.load(literal(folder)))


class _ConnectListing:
    """A `Listing` of one folder, as far as Spark's readers show it."""

    def __init__(self, spark: SparkSession, root: str, target: str) -> None:
        # Readers pass over a hidden folder, such as a Delta log, unless a glob leads into it.
        files = [*files_under(spark, root), *files_under(spark, target, "[._]*/*")]
        self._names: dict[str, set[str]] = {}
        for path in (_without_host(unquote(file)) for file in files):
            self._names.setdefault(path, set())
            while path != "/":
                path, name = posixpath.split(path)
                self._names.setdefault(path, set()).add(name)

    def exists(self, path: str) -> bool:
        return _without_host(path) in self._names

    def is_folder(self, path: str) -> bool:
        return bool(self._names.get(_without_host(path)))

    def names(self, folder: str) -> list[str]:
        return sorted(self._names.get(_without_host(folder), ()))


def _without_host(uri: str) -> str:
    """Spark fills in a URI's host, and has its own number of slashes."""
    return posixpath.normpath(re.sub(r"^[^:/]+:(//[^/]*)?/*", "/", uri))


class SparkFiles(Writer):
    """Spark Connect cannot rename files, so it alone writes in place."""

    def __init__(self, destination: Destination, spark: SparkSession) -> None:
        super().__init__(destination, spark_stream)
        self.spark = spark
        self.store = None if is_connect(spark) else HadoopStore(spark)
        self.table = str(destination.output).rstrip("/")
        self.name = destination.folder_in(self.table)
        self.root = self.store.resolve(self.table) if self.store else self.table
        self.target = destination.folder_in(self.root)

    def prepare(self, inputs: Sequence[str]) -> None:
        with read_by_executors(self.table):
            if self.store is None:
                self._prepare_in_place(inputs)
            else:
                guards.make_way(self.store, self.target, "output", inputs)
                guards.check_replaceable(self.store, self.root, self.destination, self.name)
                if self.store.exists(self.target):
                    self.destination.require_overwrite(self.name)
            self._learn_what_is_stored()

    def _prepare_in_place(self, inputs: Sequence[str]) -> None:
        guards.refuse_overlap("output", self.target, inputs)
        listing = _ConnectListing(self.spark, self.root, self.target)
        guards.check_replaceable(listing, self.root, self.destination, self.name)
        if (earlier := if_there(lambda: self.spark.read.text(literal(self.target)))) is not None:
            self.destination.require_unsafe_overwrite(self.name, "Spark Connect cannot stage a new one")
            # Executors that cannot open the earlier files could not replace them either.
            earlier.count()

    def _learn_what_is_stored(self) -> None:
        file_format, partitioned = str(self.destination.format), bool(self.destination.partition)
        if file_format == "parquet" and (stored := read_parts(self.spark, self.root, "parquet")) is not None:
            schema = arrow_schema(stored.drop(*self.destination.partition_values))
            self.item_kind = guards.item_kind(schema)
            self.schema = schema if partitioned else None
        elif file_format in ("csv", "jsonl") and partitioned:
            stored = read_parts(self.spark, self.root, file_format)
            first = None if stored is None else stored.first()
            self.item_kind = guards.record_item_kind(first.asDict() if first else {})

    def _store(self, rows: Any, count: int | None) -> None:
        file_format = str(self.destination.format)
        mode = "overwrite" if self.destination.unsafe_overwrite else "error"
        with nullcontext(self.target) if self.store is None else staged(self.store, self.target) as folder:
            if file_format == "parquet":
                as_frame(self.spark, rows).write.mode(mode).parquet(folder)
            else:
                as_frame(self.spark, _as_text(rows, file_format)).write.mode(mode).text(folder)
            with read_by_executors(self.name):
                check_written(read_parts(self.spark, folder, file_format), count_of(rows, count), self.name)


def _as_text(rows: Any, file_format: str) -> Any:
    """Spark's own CSV and JSON writers are not used, so that every runner writes the same text."""
    schema = spark_stream(rows).schema

    def lines(batches: Batches) -> Batches:
        """Many lines in each row. Spark ends the last of them."""
        for chunk in chunks(batches, schema, file_format):
            yield pa.record_batch([pa.array([chunk[:-1]], pa.string())], _TEXT)

    if is_spark(rows):
        return map_batches(rows, lines, _TEXT)
    return pa.Table.from_batches(lines(rows.to_batches()), _TEXT)


class HadoopStore:
    """A `Store` on any file system that Spark reaches. PySpark has no public way to one."""

    def __init__(self, spark: SparkSession) -> None:
        jvm, state = jvm_of(spark)
        self._path = jvm.org.apache.hadoop.fs.Path
        # The session's own settings, which may hold credentials that the context lacks.
        self._settings = state.newHadoopConf()

    def _call(self, method: str, path: str, *arguments: Any) -> Any:
        place = self._path(path)
        try:
            return getattr(place.getFileSystem(self._settings), method)(place, *arguments)
        except Py4JJavaError as error:
            cause = str(error.java_exception.getMessage()).partition("\n")[0].rstrip(".")
            raise MiningError(f"Spark cannot use {path}: {cause}. Check the URI and your access.") from error

    def resolve(self, path: str) -> str:
        return self._call("makeQualified", path).toString()

    def exists(self, path: str) -> bool:
        return self._call("exists", path)

    def is_folder(self, path: str) -> bool:
        return self._call("isDirectory", path)

    def names(self, folder: str) -> list[str]:
        entries = self._call("listStatus", folder) if self.is_folder(folder) else []
        return sorted(entry.getPath().getName() for entry in entries)

    def touch(self, path: str) -> None:
        self._call("create", path).close()

    def settle(self, new: str, target: str) -> None:
        if self.is_folder(target):
            self._call("setPermission", new, self._call("getFileStatus", target).getPermission())

    def rename(self, source: str, target: str) -> None:
        # Hadoop would move the source into a folder that exists, and reports failure by its result.
        if self.exists(target) or not self._call("rename", source, self._path(target)):
            raise MiningError(f"{source} could not be renamed to {target}. Is another run writing there?")

    def delete(self, folder: str) -> None:
        self._call("delete", folder, True)
