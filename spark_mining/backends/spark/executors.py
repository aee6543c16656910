"""Running our functions on executors, each piece of work in a Spark task of its own."""

import gc
import pickle
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark import TaskContext, cloudpickle
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import BinaryType, StructType

from spark_mining.backends.spark.failures import INSTALL_ADVICE
from spark_mining.backends.spark.frames import portable_schema, quoted, spark_schema, without_pandas_warning
from spark_mining.backends.spark.session import is_connect
from spark_mining.data import __version__, errors

Batches = Iterable[pa.RecordBatch]

BLOB_BYTES_A_BATCH = 32 << 20
_IS_ROW = "_spark_mining_is_row"
_MOST_SLOTS = 1 << 16
_SECONDS_BETWEEN_COLLECTIONS, _FULL_COLLECTION, _FEW_OBJECTS = 5, 2, 1000
_last_collection = 0.0


def map_batches(frame: DataFrame, function: Callable[[Batches], Batches], schema: pa.Schema) -> DataFrame:
    """`map_as`, with the output cast to the nearest types that Spark takes."""
    schema = portable_schema(schema)

    def cast(batches: Batches) -> Batches:
        return (batch if batch.schema == schema else batch.cast(schema) for batch in function(batches))

    return map_as(frame, cast, spark_schema(schema))


def map_as(frame: DataFrame, function: Callable[[Batches], Batches], schema: StructType) -> DataFrame:
    """`mapInArrow`, with the version check.

    `function` must not hold a kernel itself, which would lose its cache. Functions that call one are fine.
    """
    names = frame.columns
    if any("." in name or "`" in name for name in names):  # `mapInArrow` would parse such a name.
        frame = frame.toDF(*(f"column_{index}" for index in range(len(names))))
        function = partial(_with_names, function, names)
    has_blobs = frame.columns.count("blob") == 1 and frame.schema["blob"].dataType == BinaryType()
    if has_blobs and frame.sparkSession.version.startswith("3."):  # Under Connect, the server's version.
        function = partial(_without_padding, function, frame.columns)
        frame = _padded(frame)
    with without_pandas_warning():
        return frame.mapInArrow(_checked(cloudpickle.dumps(partial(_as_task, function))), schema)


def this_partition() -> int:
    """The partition that a mapped function is running on."""
    context = TaskContext.get()
    assert context is not None
    return context.partitionId()


def _padded(frame: DataFrame) -> DataFrame:
    """Follow each blob with empty rows in proportion to its size, as Spark 3 cuts batches by rows alone.

    Lowering Spark's number of rows would change the user's session, for as long as a lazy result lives.
    """
    rows_a_batch = int(str(frame.sparkSession.conf.get("spark.sql.execution.arrow.maxRecordsPerBatch")))
    padding = f"int(coalesce(length(blob), 0) * {max(rows_a_batch, 0)}L div {BLOB_BYTES_A_BATCH})"
    # The blob goes inside the array, since a column beside it could be copied for every empty row.
    cells = f"concat(array(struct(blob, true as {_IS_ROW})), array_repeat(null, {padding}))"
    return frame.selectExpr(*(quoted(name) for name in frame.columns if name != "blob"), f"inline({cells})")


def _without_padding(function: Callable[[Batches], Batches], names: list[str], batches: Batches) -> Batches:
    kept = (batch.select(names).filter(batch.column(_IS_ROW)) for batch in batches)
    return function(batch for batch in kept if batch.num_rows)


def _with_names(function: Callable[[Batches], Batches], names: list[str], batches: Batches) -> Batches:
    return function(batch.rename_columns(names) for batch in batches)


def _as_task(function: Callable[[Batches], Batches], batches: Batches) -> Batches:
    """Spark collects all garbage after every task. Let that do its full work only every few seconds.

    Inspecting the objects of Numba and pandas takes longer than a short task. So they are hidden from the
    next collection and put back as it ends, and the worker's next task finds the interpreter as it was.
    """
    global _last_collection

    def restore(phase: str, details: dict[str, int]) -> None:
        if phase == "stop" and details["generation"] == _FULL_COLLECTION:
            gc.unfreeze()
            gc.callbacks.remove(restore)

    yield from function(batches)
    if time.monotonic() - _last_collection > _SECONDS_BETWEEN_COLLECTIONS:
        _last_collection = time.monotonic()
    elif gc.get_freeze_count() < _FEW_OBJECTS:  # More were frozen by the user, and must stay so.
        gc.collect(_FULL_COLLECTION - 1)
        gc.callbacks.append(restore)
        gc.freeze()


def _checked(pickled: bytes) -> Callable[[Batches], Iterator[pa.RecordBatch]]:
    """A function that refers to nothing of ours, so that it loads on an executor without the package."""
    version, advice, errors_module = __version__, INSTALL_ADVICE, errors.__name__
    # Spark takes equal plans for one, so without this, closing a result could unpersist its twin.
    token = uuid.uuid4()

    def spark_mining_task(batches: Batches) -> Iterator[pa.RecordBatch]:
        import spark_mining

        if (found := getattr(spark_mining, "__version__", "of no known version")) != version:
            error = type("MiningError", (Exception,), {"__module__": errors_module})
            raise error(f"An executor has spark-mining {found}, but the driver has {version}. {advice}")
        yield from pickle.loads(pickled)(batches)

    spark_mining_task.token = token  # type: ignore[attr-defined]
    return spark_mining_task


def count_slots(session: SparkSession) -> int:
    """How many tasks the cluster runs at once."""
    if not is_connect(session):
        return session.sparkContext.defaultParallelism
    # Connect does not say, but it cuts a range into that many partitions.
    last = session.range(_MOST_SLOTS).where(f"id = {_MOST_SLOTS - 1}")
    return last.selectExpr("spark_partition_id()").collect()[0][0] + 1


def numbered_tasks(session: SparkSession, count: int) -> DataFrame:
    """Partition i holds one row, whose `id` is i."""
    return session.range(count, numPartitions=count)


def partition_keys(count: int) -> np.ndarray:
    """The int32 keys that `route` sends to partitions 0, 1 and so on."""
    tried = count * 16
    while True:
        partitions, keys = np.unique(_murmur3(np.arange(tried)) % count, return_index=True)
        if len(partitions) == count:
            return keys.astype(np.int32)
        tried *= 2


def route(frame: DataFrame, count: int) -> DataFrame:
    """Shuffle rows by their `key`, one of `partition_keys(count)`. Spark keeps a count that it is given."""
    return frame.repartition(count, "key")


def _murmur3(keys: np.ndarray) -> np.ndarray:
    """Spark's `hash` of an int: 32-bit MurmurHash3 with seed 42."""

    def rotated(word: np.ndarray, bits: int) -> np.ndarray:
        return (word << bits) | (word >> (32 - bits))

    block = rotated(keys.astype(np.uint32) * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593)
    state = (rotated(block ^ np.uint32(42), 13) * np.uint32(5) + np.uint32(0xE6546B64)) ^ np.uint32(4)
    state = (state ^ (state >> 16)) * np.uint32(0x85EBCA6B)
    state = (state ^ (state >> 13)) * np.uint32(0xC2B2AE35)
    return (state ^ (state >> 16)).view(np.int32).astype(np.int64)
