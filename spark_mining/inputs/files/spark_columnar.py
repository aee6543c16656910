"""Parquet and ORC files on Spark's executors, held to the rules that apply in process.

Left alone, Spark fills a column that a file lacks with nulls, reads the folders `store=007` and `store=7`
as one value, and skips files that lie outside the partition folders.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession, functions
from pyspark.sql.types import StructType

from spark_mining.inputs.feed import Facts, Step
from spark_mining.inputs.files.columnar import absent_column, common_schema, partition_types, schema_of
from spark_mining.inputs.files.locations import File
from spark_mining.inputs.files.splits import path_key
from spark_mining.inputs.spark_feed import SparkFeed, analysed, filtered, spark_errors
from spark_mining.spark.frames import quoted, spark_schema
from spark_mining.spark.jobs import cancellable, described
from spark_mining.spark.paths import literal

_FILE = "__file_path"


class ColumnarFeed(SparkFeed):
    def __init__(
        self,
        spark: SparkSession,
        paths: list[str],
        listed: Sequence[File],
        chosen: Sequence[File],
        file_format: str,
        condition: str | None,
    ) -> None:
        """`listed` are all the files under `paths`, and `chosen` those that the condition may need."""
        self.spark, self.files, self.file_format = spark, chosen, file_format
        stored = self._stored_in(chosen[0])
        self.unchecked = set(stored.names) if len(chosen) > 1 else set()
        self.with_files = filtered(analysed(self._frame(paths, listed, stored)), condition)
        super().__init__(self.with_files.drop(_FILE))

    def select(self, sources: Mapping[str, str]) -> tuple[DataFrame, Facts]:
        self._require(list(sources.values()))
        return super().select(sources)

    def apply(self, columns: Sequence[str], step: Step) -> tuple[DataFrame, Facts]:
        self._require(columns)
        return super().apply(columns, step)

    def _stored_in(self, file: File) -> StructType:
        return self.spark.read.format(self.file_format).load(literal(file.path)).schema

    def _frame(self, paths: list[str], listed: Sequence[File], stored: StructType) -> DataFrame:
        def read(paths: list[str], schema: StructType, partitioned: bool) -> DataFrame:
            # Spark either finds partitions or looks into plain subfolders, never both.
            reader = self.spark.read.option("recursiveFileLookup", str(not partitioned).lower())
            frame = reader.load(paths, self.file_format, schema)
            return frame.withColumn(_FILE, functions.col("_metadata.file_path"))

        listed = [file for file in listed if file.size]
        folders = spark_schema(pa.schema(partition_types(listed, stored.names)))
        if not folders or (len(paths) == 1 and all(list(file.partition) == folders.names for file in listed)):
            return read(paths, StructType([*stored, *folders]), bool(folders))
        partitions = defaultdict(list)
        for file in self.files:
            partitions[tuple(map(file.partition.get, folders.names))].append(literal(file.path))
        parts = [
            read(files, stored, False).withColumns(
                {
                    field.name: functions.lit(value).cast(field.dataType)
                    for field, value in zip(folders, values, strict=True)
                }
            )
            for values, files in partitions.items()
        ]
        return reduce(lambda one, other: one.union(other), parts)

    def _require(self, columns: Sequence[str]) -> None:
        """Refuse a file that lacks one of the columns, or whose type for one Spark cannot convert."""
        names = [name for name in dict.fromkeys(columns) if name in self.unchecked]
        self.unchecked -= set(names)
        if not names:
            return
        if all(file.name != file.path for file in self.files):  # This process listed them, and can open them.
            stored = [schema_of(replace(file, path=file.name), self.file_format) for file in self.files]
            common_schema(self.files, stored, names)
            if len({tuple(schema.field(name).type for name in names) for schema in stored}) == 1:
                return
        # Asking Spark for a file's columns costs a job, so only files with a column of nulls are asked.
        counts = [functions.count(quoted(name)) for name in names]
        fewest = (functions.least(*counts) if len(counts) > 1 else counts[0]).alias("fewest")
        with cancellable(self.spark), described(self.spark, "check the files"), spark_errors("the input"):
            suspects = self.with_files.groupBy(_FILE).agg(fewest).where("fewest = 0").collect()
            paths = {path_key(unquote(uri)) for uri, _ in suspects}
            for file in (file for file in self.files if file.path in paths):
                if absent := sorted(set(names) - set(self._stored_in(file).names)):
                    raise absent_column(file, absent[0], self.files[0])
