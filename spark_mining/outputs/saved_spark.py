"""The folder of `saved`, written and read by Spark's executors on any file system that they reach."""

import dataclasses
from collections.abc import Callable

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from spark_mining.model.dataset import is_spark
from spark_mining.model.errors import InputError
from spark_mining.outputs import saved
from spark_mining.outputs.distributed import as_frame
from spark_mining.outputs.hadoop import HadoopStore
from spark_mining.outputs.saved import MANIFEST, ML_METADATA, PATTERNS, ROW, Contents, Manifest
from spark_mining.spark.frames import arrow_schema, to_arrow
from spark_mining.spark.jobs import cancellable, described
from spark_mining.spark.paths import if_there, literal
from spark_mining.spark.persisting import computed
from spark_mining.spark.session import is_connect

_ANY_PARQUET = f"data-{'[0-9a-f]' * 12}/*/*.parquet"


def write_on_spark(
    spark: SparkSession, contents: Contents, path: str, overwrite: bool, ml_metadata: str | None = None
) -> None:
    """`ml_metadata` is the line by which Spark's Pipeline learns the class of a saved stage."""
    schemas = {
        name: arrow_schema(rows) if is_spark(rows) else rows.schema for name, rows in contents.tables.items()
    }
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
    names = {name for name in (MANIFEST, ML_METADATA, "data") if _files(spark, path, name)}
    earlier = {saved.DATA_FOLDER.findall(file)[-1] for file in _files(spark, path, _ANY_PARQUET)}
    if names or earlier:
        saved.check_replaceable(path, names, overwrite, of_ml=ml_metadata is not None)
    elif _files(spark, path):
        saved.check_replaceable(path, None, overwrite, of_ml=False)
    if MANIFEST in names:
        manifest = dataclasses.replace(manifest, generation=_manifest(spark, path).generation + 1)
    _write(spark, contents, manifest, path, ml_metadata)
    for name in earlier | (names & {"data"}):
        _write_text(spark, "Replaced by a later save.", f"{path}/{name}", "overwrite")


def _write(
    spark: SparkSession, contents: Contents, manifest: Manifest, path: str, ml_metadata: str | None
) -> None:
    for name, rows in contents.tables.items():
        folder = f"{path}/{manifest.folder}/{name}"
        as_frame(spark, rows).withColumn(ROW, sql.monotonically_increasing_id()).write.parquet(folder)
        if name == PATTERNS:  # Executors that share no disk would each write their part without a word.
            manifest.check_rows(spark.read.parquet(literal(folder)).count(), path)
    _write_text(spark, manifest.text(), f"{path}/{MANIFEST}", "append")
    if ml_metadata is not None:
        _write_text(spark, ml_metadata, f"{path}/{ML_METADATA}", "overwrite")


def _write_text(spark: SparkSession, text: str, folder: str, mode: str) -> None:
    spark.range(1, numPartitions=1).select(sql.lit(text)).write.mode(mode).text(folder, compression="none")


def read_on_spark(spark: SparkSession, path: str) -> tuple[Contents, Callable[[], None] | None]:
    """The patterns stay on Spark, persisted until the callable releases them."""
    with cancellable(spark), described(spark, "load"):
        manifest = _manifest(spark, path)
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
        raise InputError(f"The saved result at {path} has lost its table {name}. Save it again.")
    return frame


def _gathered(frame: DataFrame, schema: pa.Schema) -> pa.Table:
    return to_arrow(frame).sort_by(ROW).select(schema.names).cast(schema)


def _manifest(spark: SparkSession, path: str) -> Manifest:
    frame = if_there(lambda: spark.read.text(literal(f"{path}/{MANIFEST}"), wholetext=True))
    return Manifest.latest([] if frame is None else [row[0] for row in frame.collect()], path)


def _files(spark: SparkSession, path: str, glob: str = "") -> list[str]:
    """The files at or under a path. Connect cannot list a folder in any other way."""
    reader = spark.read.format("binaryFile").option("recursiveFileLookup", True)
    frame = if_there(lambda: reader.load(f"{literal(path)}/{glob}"))
    return [] if frame is None else frame.inputFiles()
