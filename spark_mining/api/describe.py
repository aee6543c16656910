"""What was understood of the data, before any mining."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from spark_mining.backends import backend_for
from spark_mining.data.checks import split_keywords
from spark_mining.data.cleaning import clean, count_items_in
from spark_mining.data.dataset import ITEMS, Dataset
from spark_mining.data.execution import Execution
from spark_mining.data.query import LOWEST_DEFAULT_COUNT, Constraints, count_for_support
from spark_mining.io.columns import plain_table
from spark_mining.io.inputs import examine, require_rows, respelled
from spark_mining.io.options import InputOptions
from spark_mining.report import wording
from spark_mining.search.job import require_baskets

SUPPORTS = (0.5, 0.1, 0.05, 0.01, 0.005, 0.001, 0.0001)


@dataclass(frozen=True)
class Threshold:
    min_support: float
    min_count: int
    items: int
    """How many items are in at least `min_count` baskets."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Description:
    """The data as a miner would see it. With `group_by`, the figures are for all groups together."""

    read_as: dict[str, Any]
    """The layout, and for files their format, separator and whether they have a header."""
    baskets: int
    items: int
    item_type: str
    groups: int | None
    lengths: dict[str, float]
    """The min, median, mean, p99 and max of the distinct items in a basket."""
    basket_lengths: dict[int, int]
    """How many baskets have each length."""
    top_items: list[tuple[Any, int]]
    thresholds: list[Threshold]
    dropped: dict[str, int]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        overview = {
            "Read as": ", ".join(f"{key} {_shown(value)}" for key, value in self.read_as.items()),
            "Baskets": f"{self.baskets:,}",
            "Groups": "" if self.groups is None else f"{self.groups:,}",
            "Items": f"{self.items:,} ({self.item_type})",
            "Lengths": ", ".join(f"{key} {round(value, 2):,g}" for key, value in self.lengths.items()),
            "Dropped": wording.dropped(self.dropped) or "nothing",
        }
        top = [(f"{count:,}", f"{count / self.baskets:.1%}", _shown(item)) for item, count in self.top_items]
        kept = [
            (f"{each.min_support:.2g}", f"{each.min_count:,}", f"{each.items:,}") for each in self.thresholds
        ]
        sections = [
            "\n".join(f"{name:<9}{value}" for name, value in overview.items() if value),
            _aligned(("Baskets", "Share", "Item"), top),
            _aligned(("Support", "Count", "Items kept"), kept),
            "\n".join(self.notes),
        ]
        return "\n\n".join(filter(None, sections))


def describe(
    data: Any,
    *,
    exclude: Any = (),
    max_basket_size: int | None = None,
    allow_empty: bool = False,
    **options: Any,
) -> Description:
    """Baskets, items, lengths, top items, what was dropped, and how many items a few thresholds keep.

    It takes the data and the reading options that a miner takes, and runs where the miner would.
    """
    [reading] = split_keywords(options, InputOptions)
    constraints = Constraints(exclude=exclude, max_basket_size=max_basket_size)
    execution = Execution(allow_empty=allow_empty)
    dataset, read_as = examine(data, reading, storage=backend_for(data))
    require_rows(dataset, execution)
    counts = tally(dataset, respelled(constraints, dataset))
    baskets = sum(counts.basket_lengths.values())
    require_baskets(baskets, execution)
    return Description(
        read_as=read_as,
        baskets=baskets,
        items=sum(counts.items_by_count.values()),
        item_type=_type_name(counts.item_type),
        groups=counts.groups,
        lengths=_length_summary(counts.basket_lengths) if baskets else {},
        basket_lengths=counts.basket_lengths,
        top_items=counts.top_items,
        thresholds=_thresholds(counts, baskets) if baskets else [],
        dropped=dict(sorted((dataset.dropped | counts.dropped).items())),
        notes=list(dataset.notes),
    )


def _type_name(kind: pa.DataType) -> str:
    return "text" if pa.types.is_string(kind) else "integer" if pa.types.is_integer(kind) else str(kind)


def _length_summary(histogram: dict[int, int]) -> dict[str, float]:
    reached = dict(zip(histogram, accumulate(histogram.values()), strict=True))
    baskets = max(reached.values())

    def percentile(percent: int) -> int:
        return next(length for length, count in reached.items() if 100 * count >= percent * baskets)

    mean = sum(length * count for length, count in histogram.items()) / baskets
    return {
        "min": min(histogram),
        "median": percentile(50),
        "mean": mean,
        "p99": percentile(99),
        "max": max(histogram),
    }


@dataclass(frozen=True)
class Tally:
    item_type: pa.DataType
    basket_lengths: dict[int, int]
    items_by_count: dict[int, int]
    """How many items are in exactly so many baskets."""
    top_items: list[tuple[Any, int]]
    dropped: dict[str, int]
    groups: int | None


def _thresholds(counts: Tally, baskets: int) -> list[Threshold]:
    """Down to the lowest count at which an itemset says anything."""
    ladder: dict[int, float] = {}
    for support in SUPPORTS:
        ladder.setdefault(count_for_support(support, baskets), support)
    ladder.setdefault(LOWEST_DEFAULT_COUNT, LOWEST_DEFAULT_COUNT / baskets)
    return [
        Threshold(
            support, least, sum(items for count, items in counts.items_by_count.items() if count >= least)
        )
        for least, support in sorted(ladder.items(), reverse=True)
        if LOWEST_DEFAULT_COUNT <= least <= baskets
    ]


def _shown(value: Any) -> str:
    """Text that holds control characters is escaped, or it could rewrite the user's terminal."""
    text = str(value)
    return text if text.isprintable() and any(map(str.isalnum, text)) else repr(text)


def _aligned(headings: tuple[str, str, str], rows: list[tuple[str, str, str]]) -> str:
    if not rows:
        return ""
    first, second = (max(len(row[place]) for row in (headings, *rows)) for place in (0, 1))
    return "\n".join(f"{row[0]:>{first}}  {row[1]:>{second}}  {row[2]}" for row in (headings, *rows))


TOP_ITEMS = 10


def tally(dataset: Dataset, constraints: Constraints) -> Tally:
    if not isinstance(dataset.rows, pa.Table):
        return _tally_on_spark(dataset, constraints)
    census = count_items_in(clean(dataset.rows[ITEMS], constraints))
    counts, items = np.unique(census.counts, return_counts=True)
    return Tally(
        census.labels.type,
        census.basket_lengths,
        dict(zip(counts.tolist(), items.tolist(), strict=True)),
        census.commonest(TOP_ITEMS),
        census.dropped,
        dataset.rows.group_by(list(dataset.group_by)).aggregate([]).num_rows if dataset.group_by else None,
    )


def _tally_on_spark(dataset: Dataset, constraints: Constraints) -> Tally:
    """Only sums reach the driver, however many items there are."""
    from pyspark.sql import functions

    from spark_mining.backends.spark import frames
    from spark_mining.backends.spark.executors import map_batches
    from spark_mining.backends.spark.jobs import cancellable, described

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
        census = count_items_in(clean(plain_table(pa.Table.from_batches([batch]))[ITEMS], constraints))
        lengths.update(census.basket_lengths)
        dropped.update(census.dropped)
        yield rows("item", census.labels, census.counts)
    yield rows("length", list(lengths), list(lengths.values()))
    yield rows("cause", list(dropped), list(dropped.values()))
