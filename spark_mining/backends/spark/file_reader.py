"""Reading files for a Spark session: small ones on the driver, and all others on the executors."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from os.path import abspath, basename, isfile
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession, functions
from pyspark.sql.types import StructType

from spark_mining.backends.interface import is_spark
from spark_mining.backends.spark.frame_feed import SparkFeed, analysed, filtered, spark_errors
from spark_mining.backends.spark.frames import from_arrow, literal, quoted, spark_schema
from spark_mining.backends.spark.jobs import working
from spark_mining.backends.spark.text_splits import SplitFeed, head_of, lines_frame, lines_starting, path_key
from spark_mining.data.errors import InputError, OptionError
from spark_mining.io.feed import Facts, Feed, Step
from spark_mining.io.options import InputOptions
from spark_mining.io.readers import lines, locations
from spark_mining.io.readers.columnar import absent_column, common_schema, partition_types, schema_of
from spark_mining.io.readers.locations import File
from spark_mining.io.readers.sources import (
    LOCAL_FORMATS,
    TEXT_FORMATS,
    Source,
    empty_feed,
    local_feed,
    text_format,
)

# Up to this size, the driver has read local files sooner than Spark could start the jobs to do so.
DRIVER_BYTES = 4 << 20
# Workbooks, ARFF and UTF-16 cannot be split, so the driver reads them whatever their size, up to this.
UNSPLITTABLE_BYTES = 512 << 20
_PLACE, _FILE = "__file_number", "__file_path"


def spark_file_feed(source: Source, options: InputOptions, keep: Sequence[str]) -> Feed:
    spark, name = source.spark, ", ".join(source.paths)
    roots = source.local_roots()
    paths = list(source.paths) if roots is None else [literal(f"file://{abspath(root)}") for root in roots]
    if options.input_format not in (None, *LOCAL_FORMATS):
        with spark_errors(name):
            frame = spark.read.format(options.input_format).load(paths[0] if len(paths) == 1 else paths)
            return SparkFeed(filtered(analysed(frame), options.where))

    local = source.local_files()
    if local is not None and _suits_driver(local, source, options):
        return _on_driver(spark, locations.with_content(local, options.input_format), options, keep)
    _refuse_hidden(roots or [])
    with spark_errors(name):
        listed = _listed(spark, paths, local)
        files, condition = _chosen(spark, listed, options.where)
        files = locations.with_content(files, options.input_format)
        file_format = options.input_format or locations.format_of(files)
        if not files:
            return empty_feed(options, keep)
        if _is_unsplittable(file_format, options):
            return _on_driver(spark, _fetched(spark, files), replace(options, where=condition), keep)
        if file_format in TEXT_FORMATS:
            return _text_feed(spark, files, file_format, replace(options, where=condition), keep)
        return ColumnarFeed(spark, paths, listed, files, file_format, options.where)


def _suits_driver(files: Sequence[File], source: Source, options: InputOptions) -> bool:
    files = [file for file in files if file.size]
    file_format = options.input_format or locations.format_of(files)
    if source.pipe is not None or not files:
        return True
    is_columnar = file_format in ("parquet", "orc")
    if options.where is not None and (locations.partition_columns(files) or is_columnar):
        return False
    small = sum(file.size for file in files) <= DRIVER_BYTES
    return file_format in LOCAL_FORMATS and (small or _is_unsplittable(file_format, options))


def _is_unsplittable(file_format: str, options: InputOptions) -> bool:
    return file_format in ("xlsx", "arff") or (
        file_format in TEXT_FORMATS and lines.is_wide_encoding(options.encoding)
    )


def _on_driver(
    spark: SparkSession, files: Sequence[File], options: InputOptions, keep: Sequence[str]
) -> Feed:
    feed = local_feed(files, options.input_format or locations.format_of(files), options, keep)
    return _where(spark, feed, options.where)


def _where(spark: SparkSession, feed: Feed, condition: str | None) -> Feed:
    """A condition may use any column, so all are read."""
    if condition is None:
        return feed
    rows, facts = feed.select({name: name for name in feed.names if name})
    if not is_spark(rows) and not rows.num_rows:  # Empty input has no columns to judge the condition by.
        return feed
    frame: Any = rows if is_spark(rows) else from_arrow(spark, rows)
    return SparkFeed(filtered(frame, condition), feed, facts)


def _refuse_hidden(roots: Sequence[str]) -> None:
    for root in roots:
        if isfile(root) and locations.is_hidden(basename(root)):
            raise InputError(
                f"Spark skips files whose names start with _ or a dot, as {root} does. Rename it."
            )


def _listed(spark: SparkSession, paths: list[str], local: Sequence[File] | None) -> list[File]:
    if local is not None:
        return [replace(file, path="file:" + abspath(file.path)) for file in local]
    listing = _listing(spark, paths)
    # Files with no bytes give no row, so only the list of inputs shows them.
    sizes = {path_key(unquote(uri)): 0 for uri in listing.inputFiles()}
    sizes |= {path_key(path): size for path, size in listing.select("path", "length").collect()}
    files = [_remote_file(path, size, paths) for path, size in sorted(sizes.items())]
    locations.refuse_tables(files, lambda parents: _remote_logs(spark, parents))
    return files


def _listing(spark: SparkSession, paths: list[str]) -> Any:
    return spark.read.format("binaryFile").option("recursiveFileLookup", "true").load(paths)


def _remote_logs(spark: SparkSession, parents: Collection[str]) -> Iterator[tuple[str, str]]:
    """One glob for each depth, as the user may have no right to list the upper folders."""
    levels = defaultdict(set)
    for parent in parents:
        host, *names = re.split(r"(?<![:/])/(?!/)|(?<=:)/(?!/)", parent)
        for depth in range(len(names) + 1):
            if not depth or "=" not in names[depth - 1]:
                levels[depth, host].add("".join(f"{name}/" for name in names[:depth]))
    for (_, host), folders in sorted(levels.items(), reverse=True):
        # Hadoop loses escapes within braces, so ? stands for any character that would need one.
        globs = (re.sub(r"[\\\[\]{}*,:]", "?", folder) for folder in folders)
        logs = (glob + log for glob in globs for log in locations.TABLE_LOGS)
        pattern, found = f"{host}/{{{','.join(logs)}}}", []
        with suppress(InputError), spark_errors(pattern):
            # Given a single glob, Spark logs a stack trace as it looks for a stream's metadata.
            found = [path_key(unquote(uri)) for uri in _listing(spark, [pattern, pattern]).inputFiles()]
        for folder in sorted(folders):
            for log, table_format in locations.TABLE_LOGS.items():
                if any(path.startswith(f"{host}/{folder}{log.partition('/')[0]}/") for path in found):
                    yield f"{host}/{folder}", table_format


def _chosen(spark: SparkSession, files: list[File], condition: str | None) -> tuple[list[File], str | None]:
    """The files to read, and the condition still to apply. One on partitions alone picks whole files."""
    columns = locations.partition_columns(files)
    if condition is None or not columns:
        return files, condition
    values = {name: pa.array([file.partition.get(name) for file in files], pa.string()) for name in columns}
    partitions = pa.table(values).append_column(_PLACE, [range(len(files))])
    try:
        chosen = filtered(from_arrow(spark, partitions), condition)
    except OptionError:
        return files, condition
    return [files[place] for (place,) in sorted(chosen.select(_PLACE).collect())], None


def _remote_file(path: str, size: int, roots: Sequence[str]) -> File:
    """Folders that the user's own path names are not partitions, as Spark too has it."""
    named = {folder for root in roots for folder in root.split("/")}
    folders = [folder for folder in path.split("/")[:-1] if folder not in named]
    globbed = any(re.search(r"=[^/]*[*?{\[]", root) for root in roots)
    return File(path, size, {} if globbed else locations.partition_of(folders), path)


def _fetched(spark: SparkSession, files: Sequence[File]) -> list[File]:
    if sum(file.size for file in files) > UNSPLITTABLE_BYTES:
        raise InputError(
            f"Workbooks, ARFF and UTF-16 are read whole, up to {UNSPLITTABLE_BYTES >> 20} MiB, and this "
            "input is larger. Convert it to Parquet or to CSV in UTF-8."
        )
    reader = spark.read.format("binaryFile")
    return [
        replace(file, content=bytes(reader.load(literal(file.path)).select("content").collect()[0][0]))
        for file in files
    ]


def _text_feed(
    spark: SparkSession, files: Sequence[File], file_format: str, options: InputOptions, keep: Sequence[str]
) -> Feed:
    frame = lines_frame(spark, files)
    text = text_format(
        files,
        file_format,
        options,
        keep,
        lambda file: head_of(spark, file, options.skip_lines or 0),
        lambda prefix: lines_starting(frame, prefix, options.encoding, files[0].name),
    )
    if text is None:
        return empty_feed(options, keep)
    return _where(spark, SplitFeed(frame, files, text), options.where)


class ColumnarFeed(SparkFeed):
    """Parquet and ORC files on Spark's executors, held to the rules that apply in process.

    Left alone, Spark fills a column that a file lacks with nulls, reads the folders `store=007` and
    `store=7` as one value, and skips files that lie outside the partition folders.
    """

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
        parts = []
        for values, files in partitions.items():
            pairs = zip(folders, values, strict=True)
            columns = {field.name: functions.lit(value).cast(field.dataType) for field, value in pairs}
            parts.append(read(files, stored, False).withColumns(columns))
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
        with working(self.spark, "check the files"), spark_errors("the input"):
            suspects = self.with_files.groupBy(_FILE).agg(fewest).where("fewest = 0").collect()
            paths = {path_key(unquote(uri)) for uri, _ in suspects}
            for file in (file for file in self.files if file.path in paths):
                if absent := sorted(set(names) - set(self._stored_in(file).names)):
                    raise absent_column(file, absent[0], self.files[0])
