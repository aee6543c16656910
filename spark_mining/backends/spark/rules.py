"""Association rules from frequent itemsets, on Spark. A join gives each side of a rule its count."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from spark_mining.backends.spark.apply import joined_for
from spark_mining.backends.spark.executors import Batches, map_batches
from spark_mining.backends.spark.frames import arrow_schema, from_arrow, quoted, to_arrow
from spark_mining.backends.spark.jobs import cancellable, described
from spark_mining.backends.spark.resources import Shipment, SparkResources, computed, ship
from spark_mining.backends.spark.scans import pinned
from spark_mining.data.dataset import ANTECEDENT, CONSEQUENT, ITEMS, SIDES, Dataset
from spark_mining.data.results import Mined
from spark_mining.miners.rules import Rules
from spark_mining.miners.rules.derivation import SHAPE, Derivation, cuts_of
from spark_mining.miners.rules.measures import MEASURES, Counts, measures, passing
from spark_mining.search.matches import Catalog, Matcher

_COUNTS = ("count", "antecedent_count", "consequent_count", "baskets")


@contextmanager
def read_once(dataset: Dataset) -> Iterator[Dataset]:
    """Baskets that are the same when the sides of rules are counted as when their itemsets were."""
    session = dataset.rows.sparkSession
    with SparkResources(session) as resources:
        with cancellable(session), described(session, "rules: read the baskets"):
            rows = pinned(resources, dataset.rows)
        yield replace(dataset, rows=rows)


def derive_rules_on_spark(
    itemsets: Mined, baskets: DataFrame, derivation: Derivation
) -> tuple[DataFrame, int, Callable[[], None]]:
    """The persisted rules in the order of `derive_rules`, their number, and their release."""
    session = baskets.sparkSession
    with cancellable(session), described(session, "rules: count both sides"):
        rules = _ordered_rules(itemsets, baskets, derivation)
        return rules, *computed(rules, derivation.check_size)


def shapes_on_spark(itemsets: Mined) -> pa.Table:
    """As `deriving.shapes_of`."""
    frame: DataFrame = itemsets.rows
    shapes = frame.groupBy(*map(quoted, itemsets.group_by), sql.size(ITEMS), sql.col("count").alias(SHAPE[1]))
    with cancellable(frame.sparkSession), described(frame.sparkSession, "rules: find what fits"):
        return to_arrow(shapes.count().toDF(*itemsets.group_by, *SHAPE))


def _ordered_rules(itemsets: Mined, baskets: DataFrame, derivation: Derivation) -> DataFrame:
    keys = [f"group{position}" for position in range(len(itemsets.group_by))]

    def keyed(frame: DataFrame, *others: str) -> DataFrame:
        """Under names of our own, which need no quoting and clash with nothing."""
        return frame.select(*map(quoted, itemsets.group_by), *others).toDF(*keys, *others)

    known = keyed(itemsets.rows, ITEMS, "count")
    cuts = cut_itemsets(known, derivation.goal, derivation.asked.min_size)
    if derivation.lacks_subsets(itemsets):
        missing = _missing_sides(cuts, known, keys, itemsets.report.complete)
        known = known.union(_counted(missing, keyed(baskets, ITEMS), keys, derivation))
    counted = with_side_counts(cuts, known, derivation.goal)
    if keys:
        groups = itemsets.details["groups"].select([*itemsets.group_by, "baskets"])
        groups = groups.append_column("place", pa.array(np.arange(len(groups))))
        totals = from_arrow(known.sparkSession, groups).toDF(*keys, "baskets", "place")
        counted = _join(counted, sql.broadcast(totals), keys)
    else:
        counted = counted.withColumns({"baskets": sql.lit(itemsets.report.baskets), "place": sql.lit(0)})

    counted = counted.select("place", *keys, *SIDES, *_COUNTS)
    schema = pa.schema([*list(arrow_schema(counted))[: -len(_COUNTS)], *MEASURES])
    rules = map_batches(counted, partial(_measured, goal=derivation.goal), schema)
    rules = rules.orderBy("place", sql.desc("confidence"), sql.desc("count"), *SIDES).drop("place")
    return rules.toDF(*itemsets.group_by, *SIDES, *MEASURES.names)


def cut_itemsets(itemsets: DataFrame, goal: Rules, min_size: int = 2) -> DataFrame:
    """Candidate rules: any group columns, both sides and `count`. It is lazy."""
    *keys, items, count = arrow_schema(itemsets)
    schema = pa.schema([*keys, *(items.with_name(name) for name in SIDES), count])
    cutting = partial(_cut, goal=goal, min_size=min_size, schema=schema)
    return map_batches(itemsets, cutting, schema)


def with_side_counts(cuts: DataFrame, known: DataFrame, goal: Rules) -> DataFrame:
    """The candidates that reach `min_confidence`, with the count of each side. It is lazy."""
    keys = known.columns[:-2]
    # Hashing a list is much cheaper than the comparisons of a sort-merge join.
    antecedents = known.toDF(*keys, ANTECEDENT, "antecedent_count").hint("shuffle_hash")
    confident = _join(cuts, antecedents, keys, ANTECEDENT).where(
        sql.col("count") / sql.col("antecedent_count") >= goal.min_confidence
    )
    if goal.max_consequent_size is not None:
        known = known.where(sql.size(ITEMS) <= goal.max_consequent_size)
    consequents = known.toDF(*keys, CONSEQUENT, "consequent_count")
    few = goal.max_consequent_size == 1 and not keys
    return _join(confident, consequents.hint("broadcast" if few else "shuffle_hash"), keys, CONSEQUENT)


def _join(
    left: DataFrame, right: DataFrame, keys: Sequence[str], *also: str, how: str = "inner"
) -> DataFrame:
    """Join on shared names, keeping one column of each. Null is a group, so it equals null."""
    others = {name: f"other_{name}" for name in (*keys, *also)}
    equal = [sql.col(name).eqNullSafe(sql.col(others[name])) for name in keys]
    equal += [sql.col(name) == sql.col(others[name]) for name in also]
    return left.join(right.withColumnsRenamed(others), equal, how).drop(*others.values())


def _missing_sides(cuts: DataFrame, known: DataFrame, keys: Sequence[str], complete: bool) -> pa.Table:
    sides = cuts.select(*keys, sql.explode(sql.array(*SIDES)).alias(ITEMS))
    if not complete:
        sides = sides.where(sql.size(ITEMS) == 1)
    return to_arrow(_join(sides.distinct(), known, keys, ITEMS, how="left_anti"))


def _counted(sides: pa.Table, baskets: DataFrame, keys: Sequence[str], derivation: Derivation) -> DataFrame:
    """The sides, with the number of baskets that hold each."""
    session = baskets.sparkSession
    shipment = ship(session, Matcher(Catalog.of(sides, keys), with_patterns=False))
    try:
        counting = partial(_count, shipment=shipment, derivation=derivation)
        parts = map_batches(baskets, counting, pa.schema({"side": pa.int64(), "count": pa.int64()}))
        sums = to_arrow(parts.groupBy("side").agg(sql.sum("count").alias("count")))
    finally:
        shipment.release()
    return from_arrow(session, sides.take(sums["side"]).append_column("count", sums["count"]))


def _cut(batches: Batches, goal: Rules, min_size: int, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        catalog = Catalog.of(pa.table(batch), ())
        for cuts in cuts_of(catalog, goal, min_size):
            *keys, count = batch.drop_columns(ITEMS).take(cuts.rows).columns
            sides = map(catalog.codebook.labelled, cuts[1:])
            yield pa.record_batch([*keys, *sides, count], schema=schema)


def _count(batches: Batches, shipment: Shipment[Matcher], derivation: Derivation) -> Iterator[pa.RecordBatch]:
    sides = shipment.value
    counts = sum(derivation.count_in(pa.table(each), sides) for each in joined_for(sides.codebook, batches))
    if len(held := np.flatnonzero(counts)):
        yield pa.record_batch({"side": held, "count": np.take(counts, held)})


def _measured(batches: Batches, goal: Rules) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        counts = Counts(*(batch[name].to_numpy().astype(np.int64) for name in _COUNTS))
        kept = passing(counts, goal)
        rules = batch.drop_columns(_COUNTS).take(kept)
        names = [*rules.schema.names, *MEASURES.names]
        yield pa.record_batch([*rules.columns, *measures(counts.take(kept))], names)
