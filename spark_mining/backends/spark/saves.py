"""The folder of `saved`, written and read by Spark's executors on any file system that they reach."""

import dataclasses
import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from spark_mining.backends.spark import file_writer
from spark_mining.backends.spark.failures import reported_as
from spark_mining.backends.spark.file_writer import HadoopStore, check_written, read_by_executors, read_parts
from spark_mining.backends.spark.frames import all_files, files_under, if_there, literal, to_arrow
from spark_mining.backends.spark.jobs import working
from spark_mining.backends.spark.resources import result_resources
from spark_mining.backends.spark.session import is_connect
from spark_mining.data.errors import InputError, MiningError
from spark_mining.io.writers import saved
from spark_mining.io.writers.saved import MANIFEST, ML_METADATA, PATTERNS, ROW, Contents, Manifest

_ANY_PARQUET = f"data-{'[0-9a-f]' * 12}/*/*.parquet"


def write_on_spark(
    spark: SparkSession, contents: Contents, path: str, overwrite: bool, ml_metadata: str | None = None
) -> None:
    """`ml_metadata` is the line by which Spark's Pipeline learns the class of a saved stage."""
    schemas = {name: file_writer.spark_stream(rows).schema for name, rows in contents.tables.items()}
    replacing = _replacing(spark, path, Manifest(contents.facts, schemas), overwrite, ml_metadata is not None)
    with working(spark, "save"), replacing as (path, manifest, mode):
        with read_by_executors("the saved result"):
            for name, rows in contents.tables.items():
                folder = f"{path}/{manifest.folder}/{name}"
                frame = file_writer.as_frame(spark, rows)
                numbered = frame.withColumn(ROW, sql.monotonically_increasing_id())
                numbered.write.option("maxRecordsPerFile", saved.ROWS_A_FILE).parquet(folder)
                known = manifest.facts["report"]["patterns"] if name == PATTERNS else None
                count = file_writer.count_of(rows, known)
                check_written(read_parts(spark, folder, "parquet"), count, "the saved result")
            manifest = dataclasses.replace(manifest, files=_checksums_in(spark, f"{path}/{manifest.folder}"))
            _write_text(spark, manifest.text(), f"{path}/{MANIFEST}", mode)
            if manifest.text() not in _manifest_texts(spark, path):
                lost = "Spark wrote the saved result's manifest, but it did not arrive."
                raise MiningError(f"{lost} {file_writer.SHARED_PLACE}")
        if ml_metadata is not None:
            _write_text(spark, ml_metadata, f"{path}/{ML_METADATA}", "overwrite")


@contextmanager
def _replacing(
    spark: SparkSession, path: str, manifest: Manifest, overwrite: bool, of_ml: bool
) -> Iterator[tuple[str, Manifest, str]]:
    """The folder to write in, the manifest for it, and the mode in which to write that.

    Connect writes in place. The earlier save's data is emptied only once the new manifest is there.
    """
    if not is_connect(spark):
        with saved.replacing(HadoopStore(spark), path, overwrite, of_ml=of_ml) as new:
            yield new, manifest, "append"
        return
    path = path.rstrip("/")
    names = {name for name in (MANIFEST, ML_METADATA, "data") if files_under(spark, path, name)}
    earlier = {saved.DATA_FOLDER.findall(file)[-1] for file in files_under(spark, path, _ANY_PARQUET)}
    if names or earlier:
        saved.check_replaceable(path, names, overwrite, of_ml=of_ml)
    elif files_under(spark, path):
        saved.check_replaceable(path, None, overwrite, of_ml=False)
    mode = "append"
    try:
        if MANIFEST in names:
            manifest = dataclasses.replace(manifest, generation=_manifest(spark, path).generation + 1)
    except InputError:
        mode = "overwrite"  # A manifest that cannot be read would spoil the new save too.
    yield path, manifest, mode
    for name in earlier | (names & {"data"}):
        _write_text(spark, "Replaced by a later save.", f"{path}/{name}", "overwrite")


def _write_text(spark: SparkSession, text: str, folder: str, mode: str) -> None:
    spark.range(1, numPartitions=1).select(sql.lit(text)).write.mode(mode).text(folder, compression="none")


def read_on_spark(spark: SparkSession, path: str) -> tuple[Contents, Callable[[], None] | None]:
    """The patterns stay on Spark, persisted until the callable releases them."""
    with working(spark, "load"):
        manifest = _manifest(spark, path)
        with _damage_reported(path):
            manifest.check_files(lambda: _checksums_in(spark, f"{path}/{manifest.folder}"), path)
        frames = {name: _table(spark, path, manifest, name) for name in manifest.schemas}
        small = {
            name: to_arrow(frames[name]).sort_by(ROW).select(schema.names).cast(schema)
            for name, schema in manifest.schemas.items()
            if name != PATTERNS
        }
        if PATTERNS not in frames:
            return Contents(manifest.facts, small), None
        patterns = frames[PATTERNS].orderBy(ROW).drop(ROW)
        with result_resources(spark) as resources:
            manifest.check_rows(resources.persist(patterns, is_result=True).count(), path)
    return Contents(manifest.facts, {PATTERNS: patterns} | small), resources.release


def _table(spark: SparkSession, path: str, manifest: Manifest, name: str) -> DataFrame:
    frame = if_there(lambda: spark.read.parquet(literal(f"{path}/{manifest.folder}/{name}")))
    if frame is None:
        raise saved.damaged(path, f"its table {name} is missing")
    return frame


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
    """Hadoop keeps checksums of its own, and may notice damage first."""
    damaged = saved.damaged(path, "Spark failed on one of its files")
    with reported_as(damaged, "ChecksumException|EOFException"), read_by_executors(path):
        yield
