"""Counts of clean baskets and their items, for `describe`, on either runner."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from spark_mining.engine.cleaning import census_of, clean
from spark_mining.engine.mining import commonest
from spark_mining.inputs.arrays import plain_table
from spark_mining.model.dataset import ITEMS, Dataset
from spark_mining.model.query import Constraints

TOP_ITEMS = 10


@dataclass(frozen=True)
class Tally:
    item_type: pa.DataType
    basket_lengths: dict[int, int]
    items_by_count: dict[int, int]
    """How many items are in exactly so many baskets."""
    top_items: list[tuple[Any, int]]
    dropped: dict[str, int]
    groups: int | None


def tally(dataset: Dataset, constraints: Constraints) -> Tally:
    if not isinstance(dataset.rows, pa.Table):
        return _tally_on_spark(dataset, constraints)
    census = census_of(clean(dataset.rows[ITEMS], constraints))
    counts, items = np.unique(census.counts, return_counts=True)
    return Tally(
        census.labels.type,
        census.basket_lengths,
        dict(zip(counts.tolist(), items.tolist(), strict=True)),
        commonest(census, TOP_ITEMS),
        census.dropped,
        dataset.rows.group_by(list(dataset.group_by)).aggregate([]).num_rows if dataset.group_by else None,
    )


def _tally_on_spark(dataset: Dataset, constraints: Constraints) -> Tally:
    """Only sums reach the driver, however many items there are."""
    from pyspark.sql import functions

    from spark_mining.spark import frames
    from spark_mining.spark.jobs import cancellable, described
    from spark_mining.spark.remote import map_batches

    rows: Any = dataset.rows
    baskets = rows.select(ITEMS)
    kind = frames.arrow_schema(baskets).types[0].value_type
    kind = pa.string() if pa.types.is_null(kind) else kind
    schema = pa.schema({"item": kind, "length": pa.int64(), "cause": pa.string(), "count": pa.int64()})
    parts = map_batches(baskets, lambda batches: _counts(batches, constraints, schema), schema)
    sums = parts.groupBy("item", "length", "cause").agg(functions.sum("count").alias("count")).persist()
    try:
        with cancellable(rows.sparkSession), described(rows.sparkSession, "describe: count the items"):
            others = sums.where("item is null").collect()
            items = sums.where("item is not null").select("item", "count")
            by_count = items.groupBy("count").agg(functions.count("item")).collect()
            top = frames.to_arrow(items.orderBy(functions.desc("count"), "item").limit(TOP_ITEMS))
            keys = [frames.quoted(name) for name in dataset.group_by]
            groups = rows.select(keys).distinct().count() if keys else None
    finally:
        sums.unpersist()
    return Tally(
        kind,
        dict(sorted((length, count) for _, length, _, count in others if length is not None)),
        dict(sorted(map(tuple, by_count))),
        list(zip(*top.to_pydict().values(), strict=True)),
        {cause: count for _, _, cause, count in others if cause is not None},
        groups,
    )


def _counts(
    batches: Iterable[pa.RecordBatch], constraints: Constraints, schema: pa.Schema
) -> Iterator[pa.RecordBatch]:
    """Rows that each count one item, one basket length or one cause of dropping."""
    lengths: Counter[int] = Counter()
    dropped: Counter[str] = Counter()

    def rows(name: str, keys: Any, counts: Any) -> pa.RecordBatch:
        columns = {each: pa.nulls(len(keys)) for each in schema.names} | {name: keys, "count": counts}
        return pa.record_batch(columns).cast(schema)

    for batch in batches:
        census = census_of(clean(plain_table(pa.Table.from_batches([batch]))[ITEMS], constraints))
        lengths.update(census.basket_lengths)
        dropped.update(census.dropped)
        yield rows("item", census.labels, census.counts)
    yield rows("length", list(lengths), list(lengths.values()))
    yield rows("cause", list(dropped), list(dropped.values()))
