"""The folder of `saved`, written and read by Spark's executors on any file system that they reach."""

import dataclasses
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from spark_mining.backends.spark.failures import is_from_spark
from spark_mining.backends.spark.file_writer import (
    SHARED_PLACE,
    HadoopStore,
    as_frame,
    check_written,
    count_of,
    read_by_executors,
    read_parts,
    spark_stream,
)
from spark_mining.backends.spark.frames import all_files, files_under, if_there, literal, to_arrow
from spark_mining.backends.spark.jobs import cancellable, described
from spark_mining.backends.spark.resources import computed
from spark_mining.backends.spark.session import is_connect
from spark_mining.data.errors import InputError, MiningError
from spark_mining.io.writers import saved
from spark_mining.io.writers.saved import (
    MANIFEST,
    ML_METADATA,
    PATTERNS,
    ROW,
    ROWS_A_FILE,
    Contents,
    Manifest,
)

_ANY_PARQUET = f"data-{'[0-9a-f]' * 12}/*/*.parquet"
# Hadoop keeps checksums of its own, and may notice damage first.
_DAMAGE = re.compile("ChecksumException|EOFException")


def write_on_spark(
    spark: SparkSession, contents: Contents, path: str, overwrite: bool, ml_metadata: str | None = None
) -> None:
    """`ml_metadata` is the line by which Spark's Pipeline learns the class of a saved stage."""
    schemas = {name: spark_stream(rows).schema for name, rows in contents.tables.items()}
    manifest = Manifest(contents.facts, schemas)
    with cancellable(spark), described(spark, "save"):
        if is_connect(spark):
            _write_in_place(spark, contents, manifest, path.rstrip("/"), overwrite, ml_metadata)
            return
        with saved.replacing(HadoopStore(spark), path, overwrite, of_ml=ml_metadata is not None) as new:
            _write(spark, contents, manifest, new, ml_metadata)


def _write_in_place(
    spark: SparkSession,
    contents: Contents,
    manifest: Manifest,
    path: str,
    overwrite: bool,
    ml_metadata: str | None,
) -> None:
    """The earlier save stays whole until the new manifest is there. Only then is its data emptied."""
    names = {name for name in (MANIFEST, ML_METADATA, "data") if files_under(spark, path, name)}
    earlier = {saved.DATA_FOLDER.findall(file)[-1] for file in files_under(spark, path, _ANY_PARQUET)}
    if names or earlier:
        saved.check_replaceable(path, names, overwrite, of_ml=ml_metadata is not None)
    elif files_under(spark, path):
        saved.check_replaceable(path, None, overwrite, of_ml=False)
    mode = "append"
    try:
        if MANIFEST in names:
            manifest = dataclasses.replace(manifest, generation=_manifest(spark, path).generation + 1)
    except InputError:
        mode = "overwrite"  # A manifest that cannot be read would spoil the new save too.
    _write(spark, contents, manifest, path, ml_metadata, mode)
    for name in earlier | (names & {"data"}):
        _write_text(spark, "Replaced by a later save.", f"{path}/{name}", "overwrite")


def _write(
    spark: SparkSession,
    contents: Contents,
    manifest: Manifest,
    path: str,
    ml_metadata: str | None,
    manifest_mode: str = "append",
) -> None:
    with read_by_executors("the saved result"):
        for name, rows in contents.tables.items():
            folder = f"{path}/{manifest.folder}/{name}"
            numbered = as_frame(spark, rows).withColumn(ROW, sql.monotonically_increasing_id())
            numbered.write.option("maxRecordsPerFile", ROWS_A_FILE).parquet(folder)
            count = count_of(rows, manifest.facts["report"]["patterns"] if name == PATTERNS else None)
            check_written(read_parts(spark, folder, "parquet"), count, "the saved result")
        manifest = dataclasses.replace(manifest, files=_checksums_in(spark, f"{path}/{manifest.folder}"))
        _write_text(spark, manifest.text(), f"{path}/{MANIFEST}", manifest_mode)
        if manifest.text() not in _manifest_texts(spark, path):
            raise MiningError(
                f"Spark wrote the saved result's manifest, but it did not arrive. {SHARED_PLACE}"
            )
    if ml_metadata is not None:
        _write_text(spark, ml_metadata, f"{path}/{ML_METADATA}", "overwrite")


def _write_text(spark: SparkSession, text: str, folder: str, mode: str) -> None:
    spark.range(1, numPartitions=1).select(sql.lit(text)).write.mode(mode).text(folder, compression="none")


def read_on_spark(spark: SparkSession, path: str) -> tuple[Contents, Callable[[], None] | None]:
    """The patterns stay on Spark, persisted until the callable releases them."""
    with cancellable(spark), described(spark, "load"):
        manifest = _manifest(spark, path)
        with _damage_reported(path):
            manifest.check_files(lambda: _checksums_in(spark, f"{path}/{manifest.folder}"), path)
        frames = {name: _table(spark, path, manifest, name) for name in manifest.schemas}
        small = {name: _gathered(frames[name], manifest.schemas[name]) for name in frames if name != PATTERNS}
        if PATTERNS not in frames:
            return Contents(manifest.facts, small), None
        patterns = frames[PATTERNS].orderBy(ROW).drop(ROW)
        _, release = computed(patterns, lambda found: manifest.check_rows(found, path))
    return Contents(manifest.facts, {PATTERNS: patterns} | small), release


def _table(spark: SparkSession, path: str, manifest: Manifest, name: str) -> DataFrame:
    frame = if_there(lambda: spark.read.parquet(literal(f"{path}/{manifest.folder}/{name}")))
    if frame is None:
        raise saved.damaged(path, f"its table {name} is missing")
    return frame


def _gathered(frame: DataFrame, schema: pa.Schema) -> pa.Table:
    return to_arrow(frame).sort_by(ROW).select(schema.names).cast(schema)


def _manifest(spark: SparkSession, path: str) -> Manifest:
    with _damage_reported(path):
        return Manifest.latest(_manifest_texts(spark, path), path)


def _manifest_texts(spark: SparkSession, path: str) -> list[str]:
    frame = if_there(lambda: spark.read.text(literal(f"{path}/{MANIFEST}"), wholetext=True))
    return [] if frame is None else [row[0].strip() for row in frame.collect()]


def _checksums_in(spark: SparkSession, folder: str) -> dict[str, str]:
    frame = all_files(spark, folder)
    rows = [] if frame is None else frame.select("path", sql.sha2("content", 256)).collect()
    return {file.rpartition(f"/{posixpath.basename(folder)}/")[2]: checksum for file, checksum in rows}


@contextmanager
def _damage_reported(path: str) -> Iterator[None]:
    try:
        with read_by_executors(path):
            yield
    except Exception as error:
        if is_from_spark(error) and _DAMAGE.search(str(error)):
            raise saved.damaged(path, "Spark failed on one of its files") from error
        raise
