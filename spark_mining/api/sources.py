"""Data that is in no file: the tables of a catalog, and synthetic baskets."""

from typing import Any

import pyarrow as pa

from spark_mining.backends import backend_for
from spark_mining.data import checks
from spark_mining.data.launch import check_session
from spark_mining.data.quest import SCHEMA, Quest
from spark_mining.io.options import InputOptions
from spark_mining.io.readers.sources import Source


def read_table(name: str, spark: Any, **options: Any) -> Source:
    """A table or view of the session's catalog, as data for any miner."""
    [reading] = checks.split_keywords(options, InputOptions)
    check_session(spark)
    return Source((name,), reading, spark, backend_for(spark).open_table(name))


def generate(
    baskets: int = Quest.baskets,
    *,
    mean_length: float = Quest.mean_length,
    items: int = Quest.items,
    pattern_length: float = Quest.pattern_length,
    patterns: int = Quest.patterns,
    seed: int = Quest.seed,
    spark: Any = None,
    partitions: int | None = None,
) -> Any:
    """Synthetic baskets in the manner of IBM's Quest generator, as the one list column `items`.

    Each basket is filled from a pool of `patterns` itemsets, which lose some items on the way in. The
    result is an Arrow table or, given a SparkSession as `spark`, a lazy DataFrame of the same rows in the
    same order. A smaller `baskets` gives the first rows of a larger one.
    """
    quest = Quest(baskets, mean_length, items, pattern_length, patterns, seed)
    check_session(spark)
    partitions = checks.optional(checks.whole_number, "partitions", partitions)
    return backend_for(spark).from_blocks(quest.block, quest.blocks, SCHEMA, partitions)


def generate_batches(baskets: int = Quest.baskets, **options: Any) -> pa.RecordBatchReader:
    """The rows of `generate` as a stream of Arrow batches, for more baskets than memory holds."""
    (quest,) = checks.split_keywords({"baskets": baskets, **options}, Quest)
    return pa.RecordBatchReader.from_batches(SCHEMA, map(quest.block, range(quest.blocks)))
