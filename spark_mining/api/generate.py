"""Synthetic baskets, in this process or on Spark."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from spark_mining.data import checks
from spark_mining.data.checks import split_keywords
from spark_mining.data.errors import OptionError
from spark_mining.data.launch import check_session
from spark_mining.data.quest import SCHEMA, Quest

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


def generate(
    baskets: int = Quest.baskets,
    *,
    mean_length: float = Quest.mean_length,
    items: int = Quest.items,
    pattern_length: float = Quest.pattern_length,
    patterns: int = Quest.patterns,
    seed: int = Quest.seed,
    spark: "SparkSession | None" = None,
    partitions: int | None = None,
) -> Any:
    """Synthetic baskets in the manner of IBM's Quest generator, as the one list column `items`.

    Each basket is filled from a pool of `patterns` itemsets, which lose some items on the way in. The
    result is an Arrow table or, given `spark`, a lazy DataFrame of the same rows in the same order.
    A smaller `baskets` gives the first rows of a larger one.
    """
    quest = Quest(
        baskets=baskets,
        mean_length=mean_length,
        items=items,
        pattern_length=pattern_length,
        patterns=patterns,
        seed=seed,
    )
    if spark is not None:
        check_session(spark)
        return _on_spark(quest, spark, partitions)
    if partitions is not None:
        raise OptionError("`partitions` divides a Spark DataFrame. Give `spark` too, or leave it out.")
    return pa.Table.from_batches(quest.batches(), SCHEMA)


def generate_batches(baskets: int = Quest.baskets, **options: Any) -> pa.RecordBatchReader:
    """The rows of `generate` as a stream of Arrow batches, for more baskets than memory holds."""
    (quest,) = split_keywords({"baskets": baskets, **options}, Quest)
    return pa.RecordBatchReader.from_batches(SCHEMA, quest.batches())


def _on_spark(quest: Quest, spark: "SparkSession", partitions: int | None) -> "DataFrame":
    from spark_mining.backends.spark.executors import map_batches

    def fill(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield from map(quest.block, batch["id"].to_pylist())

    if partitions is not None:
        partitions = checks.whole_number("partitions", partitions)
    blocks = spark.range(0, quest.blocks, numPartitions=partitions)
    return map_batches(blocks, fill, SCHEMA)
