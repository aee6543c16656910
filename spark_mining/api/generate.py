"""Synthetic baskets, in this process or on Spark."""

from typing import Any

import pyarrow as pa

from spark_mining.backends import backend_for
from spark_mining.data import checks
from spark_mining.data.checks import split_keywords
from spark_mining.data.launch import check_session
from spark_mining.data.quest import SCHEMA, Quest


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
    if partitions is not None:
        partitions = checks.whole_number("partitions", partitions)
    return backend_for(spark).from_blocks(quest.block, quest.blocks, SCHEMA, partitions)


def generate_batches(baskets: int = Quest.baskets, **options: Any) -> pa.RecordBatchReader:
    """The rows of `generate` as a stream of Arrow batches, for more baskets than memory holds."""
    (quest,) = split_keywords({"baskets": baskets, **options}, Quest)
    return pa.RecordBatchReader.from_batches(SCHEMA, quest.batches())
