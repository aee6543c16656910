"""Putting each piece of work in a Spark task of its own, which adaptive execution cannot fold."""

import numpy as np
from pyspark.sql import DataFrame, SparkSession

from spark_mining.spark.session import is_connect

_MOST_SLOTS = 1 << 16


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
