"""Parquet and ORC files in this process."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

from spark_mining.data.arrow import is_list, to_numpy
from spark_mining.data.errors import InputError
from spark_mining.io import items
from spark_mining.io.columns import plain_schema, plain_table
from spark_mining.io.feed import Facts, LocalFeed
from spark_mining.io.readers.locations import File, partition_columns, readable
from spark_mining.io.readers.parsers import with_partition


def columnar_feed(files: Sequence[File], file_format: str) -> LocalFeed:
    stored = [schema_of(file, file_format) for file in files]
    folders = partition_types(files, stored[0].names)

    def schema(columns: Sequence[str]) -> pa.Schema:
        own = common_schema(files, stored, [name for name in columns if name not in folders])
        kinds = {field.name: field.type for field in own} | folders
        return pa.schema([(name, kinds[name]) for name in columns])

    def pieces(columns: Sequence[str], _: Facts) -> Iterator[pa.Table]:
        wanted = schema(columns)
        own = [name for name in columns if name not in folders]
        added = pa.schema([field for field in wanted if field.name in folders])
        for file in files:
            with readable(file.name):
                for batch in _batches(_open(file, file_format), own):
                    table = with_partition(plain_table(pa.Table.from_batches([batch])), file, added)
                    yield table.select(columns).cast(wanted)

    return LocalFeed([*stored[0].names, *folders], schema, pieces, read_as={"format": file_format})


def _open(file: File, file_format: str) -> Any:
    if file_format == "orc":
        from pyarrow.orc import ORCFile

        return ORCFile(file.path)
    from pyarrow.parquet import ParquetFile

    # Spark's timestamps reach the year 9999, which overflows in the default of nanoseconds.
    return ParquetFile(file.path, coerce_int96_timestamp_unit="us")


def _batches(reader: Any, columns: list[str]) -> Iterator[pa.RecordBatch]:
    if hasattr(reader, "nstripes"):
        return (_in_range(reader.read_stripe(stripe, columns)) for stripe in range(reader.nstripes))
    # Fewer rows at a time of a wide table, most of whose cells will turn out to be false.
    return reader.iter_batches(max(1024, (1 << 20) // max(4, len(columns))), columns=columns)


def _in_range(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Older Arrow wraps ORC's far dates around, which always leaves them between two microseconds."""
    for column in batch.columns:
        times = column.flatten() if is_list(column.type) else column
        if pa.types.is_timestamp(times.type) and (to_numpy(times.drop_null().cast(pa.int64())) % 1000).any():
            raise pa.ArrowInvalid("ORC timestamps must be whole microseconds in the years 1678 to 2261")
    return batch


def schema_of(file: File, file_format: str) -> pa.Schema:
    with readable(file.name):
        reader = _open(file, file_format)
        return reader.schema if file_format == "orc" else reader.schema_arrow


def common_schema(files: Sequence[File], stored: Sequence[pa.Schema], columns: list[str]) -> pa.Schema:
    schemas = []
    for file, schema in zip(files, stored, strict=True):
        if absent := [name for name in columns if schema.get_field_index(name) < 0]:
            raise absent_column(file, absent[0], files[0])
        schemas.append(plain_schema(pa.schema([schema.field(name) for name in columns])))
    try:
        return pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(
            f"The input's files give a column different types ({error}). Mine them apart."
        ) from None


def absent_column(file: File, name: str, first: File) -> InputError:
    return InputError(f"{file.name} has no column {name!r}, as {first.name} has. Mine them apart.")


def partition_types(files: Sequence[File], stored: Sequence[str]) -> dict[str, pa.DataType]:
    """Of the columns that only the folders give."""
    return {name: _partition_type(files, name) for name in partition_columns(files) if name not in stored}


def _partition_type(files: Sequence[File], name: str) -> pa.DataType:
    """Integers or dates only if every value reads back the same, so that 007 stays apart from 7."""
    values = pa.array([file.partition.get(name) for file in files], pa.string())
    for kind in (pa.int32(), pa.int64()) if items.first_non_integer(values) is None else (pa.date32(),):
        with suppress(pa.ArrowInvalid):
            return values.cast(kind).type
    return pa.string()
