"""Moving rows between Arrow and Spark DataFrames."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from inspect import signature
from typing import Any

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from spark_mining.backends.spark.failures import own_errors
from spark_mining.data.arrow import is_list
from spark_mining.io.columns import plain_type

_ROWS_A_BATCH = 65_536
_TAKES_ARROW = hasattr(DataFrame, "toArrow")  # From PySpark 4.0 on.
# Older versions always give timestamps in UTC, and newer ones must be told to.
_IN_UTC: dict[str, Any] = {"timezone": "UTC"} if "timezone" in signature(to_arrow_schema).parameters else {}


@contextmanager
def without_pandas_warning() -> Iterator[None]:
    """PySpark warns about pandas 3 on its Arrow paths too, though they hand no rows to pandas."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*pandas.*", category=FutureWarning)
        yield


def quoted(name: str) -> str:
    """A column name as Spark must be given it, so that dots and backticks in it are only text."""
    return "`" + name.replace("`", "``") + "`"


def spark_schema(schema: pa.Schema) -> StructType:
    """Spark's types for Arrow's. Batches handed to Spark must be cast to `portable_schema(schema)`."""
    return from_arrow_schema(portable_schema(schema), prefer_timestamp_ntz=True)


def arrow_schema(frame: DataFrame) -> pa.Schema:
    return portable_schema(to_arrow_schema(frame.schema, **_IN_UTC))


def portable_schema(schema: pa.Schema) -> pa.Schema:
    """The nearest types that every Spark accepts, all nullable."""
    return pa.schema([(field.name, _portable_type(field.type)) for field in schema])


def _portable_type(kind: pa.DataType) -> pa.DataType:
    """`plain_type`, which all input goes through, with what only Spark needs on top."""
    types = pa.types
    if is_list(kind):
        return pa.list_(_portable_type(kind.value_type))
    if types.is_struct(kind):
        return pa.struct([(field.name, _portable_type(field.type)) for field in kind])
    if types.is_dictionary(kind):
        return _portable_type(kind.value_type)
    if types.is_timestamp(kind):
        return pa.timestamp("us", "UTC" if kind.tz else None)
    return kind if types.is_null(kind) else plain_type(kind)


def to_arrow(frame: DataFrame) -> pa.Table:
    """Every row, in order, in this process."""
    schema = arrow_schema(frame)
    with own_errors(), without_pandas_warning():
        if _TAKES_ARROW:
            return frame.toArrow().cast(schema)
        # PySpark 3.5 has only these two private methods, the first under Connect.
        if hasattr(type(frame), "_to_table"):
            return frame._to_table()[0].cast(schema)  # type: ignore[operator]
        batches = frame._collect_as_arrow()  # type: ignore[operator]
    return pa.Table.from_batches(batches).cast(schema) if batches else schema.empty_table()


def from_arrow(session: SparkSession, table: pa.Table) -> DataFrame:
    """A DataFrame of the same rows in the same order."""
    table = table.cast(portable_schema(table.schema))
    if not table.num_rows:  # PySpark fails on a column of no chunks.
        table = table.schema.empty_table()
    schema = spark_schema(table.schema)
    with without_pandas_warning():
        if _TAKES_ARROW:
            return session.createDataFrame(table, schema)
        return _from_arrow_streams(session, table, schema)


def _from_arrow_streams(session: SparkSession, table: pa.Table, schema: StructType) -> DataFrame:
    """PySpark 3.5 takes no Arrow table, and its way through pandas changes nulls and types."""

    def unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for stream in batch.column(0):
                yield from pa.ipc.open_stream(stream.as_buffer())

    streams = [(as_stream(batch),) for batch in table.to_batches(_ROWS_A_BATCH)]
    return session.createDataFrame(streams, "stream binary").mapInArrow(unpack, schema)


def as_stream(rows: pa.RecordBatch | pa.Table, options: pa.ipc.IpcWriteOptions | None = None) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema, options=options) as writer:
        writer.write(rows)
    return sink.getvalue().to_pybytes()


def literal(path: str) -> str:
    """A path that Spark will not take for a glob."""
    return re.sub(r"[\\\[\]{}*?]", r"\\\g<0>", path)


def if_there(read: Callable[[], DataFrame]) -> DataFrame | None:
    """What `read` gives, or None if there are no files for it to read."""
    try:
        frame = read()
        return frame if frame.columns else None  # Connect looks only when it is asked something.
    except AnalysisException as error:
        if "PATH_NOT_FOUND" in str(error) or "UNABLE_TO_INFER_SCHEMA" in str(error):
            return None
        raise


def all_files(spark: SparkSession, path: str, glob: str = "") -> DataFrame | None:
    """The `path` and `content` of each file at or under a path, without hidden ones."""
    reader = spark.read.format("binaryFile").option("recursiveFileLookup", True)
    return if_there(lambda: reader.load(f"{literal(path)}/{glob}"))


def files_under(spark: SparkSession, path: str, glob: str = "") -> list[str]:
    """The URIs of `all_files`. Connect cannot list a folder in any other way."""
    frame = all_files(spark, path, glob)
    return [] if frame is None else frame.inputFiles()
