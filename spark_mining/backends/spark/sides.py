"""The counts of both sides of candidate rules, on Spark. Joins look them up, so no rule is gathered."""

from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from spark_mining.backends.sides import Counts, RulePlan, SideCounts
from spark_mining.backends.spark.apply import joined_for
from spark_mining.backends.spark.executors import Batches, map_batches
from spark_mining.backends.spark.frames import arrow_schema, from_arrow, quoted, to_arrow
from spark_mining.backends.spark.resources import Shipment, SparkResources
from spark_mining.data.dataset import ANTECEDENT, CONSEQUENT, ITEMS, SIDES
from spark_mining.data.results import Mined
from spark_mining.search.matches import Catalog, Matcher

_COUNTS = ("count", "antecedent_count", "consequent_count", "baskets")


class JoinedSideCounts(SideCounts):
    def __init__(self, itemsets: Mined, plan: RulePlan) -> None:
        self._itemsets, self._plan = itemsets, plan
        self._keys = [f"group{position}" for position in range(len(itemsets.group_by))]
        self._known = self._keyed(itemsets.rows, ITEMS, "count")
        self._session = self._known.sparkSession
        *keys, items, count = arrow_schema(self._known)
        schema = pa.schema([*keys, *(items.with_name(name) for name in SIDES), count])
        self._cuts = map_batches(self._known, partial(_cut, plan=plan, schema=schema), schema)

    def _keyed(self, frame: DataFrame, *others: str) -> DataFrame:
        """With the group columns under names of our own, which need no quoting and clash with nothing."""
        return frame.select(*map(quoted, self._itemsets.group_by), *others).toDF(*self._keys, *others)

    def count_missing(self, baskets: DataFrame, single_items_only: bool) -> None:
        sides = self._cuts.select(*self._keys, sql.explode(sql.array(*SIDES)).alias(ITEMS))
        if single_items_only:
            sides = sides.where(sql.size(ITEMS) == 1)
        missing = to_arrow(self._join(sides.distinct(), self._known, ITEMS, how="left_anti"))
        with SparkResources(self._session) as resources:
            shipment = resources.ship(Matcher(Catalog.of(missing, self._keys), with_patterns=False))
            counting = partial(_count, shipment=shipment, plan=self._plan)
            schema = pa.schema({"side": pa.int64(), "count": pa.int64()})
            parts = map_batches(self._keyed(baskets, ITEMS), counting, schema)
            sums = to_arrow(parts.groupBy("side").agg(sql.sum("count").alias("count")))
        counted = missing.take(sums["side"]).append_column("count", sums["count"])
        self._known = self._known.union(from_arrow(self._session, counted))

    def candidates(self) -> DataFrame:
        """Those within the plan's bounds, with `count`, `antecedent_count` and `consequent_count`. Lazy."""
        keys, known, (min_confidence, widest) = self._keys, self._known, self._plan.bounds
        # Hashing a list is much cheaper than the comparisons of a sort-merge join.
        antecedents = known.toDF(*keys, ANTECEDENT, "antecedent_count").hint("shuffle_hash")
        confident = self._join(self._cuts, antecedents, ANTECEDENT).where(
            sql.col("count") / sql.col("antecedent_count") >= min_confidence
        )
        if widest is not None:
            known = known.where(sql.size(ITEMS) <= widest)
        consequents = known.toDF(*keys, CONSEQUENT, "consequent_count")
        are_few = widest == 1 and not keys
        return self._join(confident, consequents.hint("broadcast" if are_few else "shuffle_hash"), CONSEQUENT)

    def rules(self) -> DataFrame:
        itemsets, keys, plan = self._itemsets, self._keys, self._plan
        if keys:
            groups = itemsets.details["groups"].select([*itemsets.group_by, "baskets"])
            groups = groups.append_column("place", pa.array(np.arange(len(groups))))
            totals = from_arrow(self._session, groups).toDF(*keys, "baskets", "place")
            counted = self._join(self.candidates(), sql.broadcast(totals))
        else:
            whole = {"baskets": sql.lit(itemsets.report.baskets), "place": sql.lit(0)}
            counted = self.candidates().withColumns(whole)
        counted = counted.select("place", *keys, *SIDES, *_COUNTS)
        schema = pa.schema([*list(arrow_schema(counted))[: -len(_COUNTS)], *plan.schema])
        rules = map_batches(counted, partial(_measured, plan=plan), schema)
        rules = rules.orderBy("place", *map(sql.desc, plan.ranking), *SIDES).drop("place")
        return rules.toDF(*itemsets.group_by, *SIDES, *plan.schema.names)

    def _join(self, left: DataFrame, right: DataFrame, *also: str, how: str = "inner") -> DataFrame:
        """Join within groups, keeping one of each shared column. Null is a group, so it equals null."""
        others = {name: f"other_{name}" for name in (*self._keys, *also)}
        equal = [sql.col(name).eqNullSafe(sql.col(others[name])) for name in self._keys]
        equal += [sql.col(name) == sql.col(others[name]) for name in also]
        return left.join(right.withColumnsRenamed(others), equal, how).drop(*others.values())


def _cut(batches: Batches, plan: RulePlan, schema: pa.Schema) -> Batches:
    for batch in batches:
        catalog = Catalog.of(pa.table(batch), ())
        for cuts in plan.cuts(catalog):
            *keys, count = batch.drop_columns(ITEMS).take(cuts.rows).columns
            sides = map(catalog.codebook.labelled, cuts[1:])
            yield pa.record_batch([*keys, *sides, count], schema=schema)


def _count(batches: Batches, shipment: Shipment[Matcher], plan: RulePlan) -> Batches:
    sides = shipment.value
    counts = sum(plan.count_in(pa.table(each), sides) for each in joined_for(sides.codebook, batches))
    if len(held := np.flatnonzero(counts)):
        yield pa.record_batch({"side": held, "count": np.take(counts, held)})


def _measured(batches: Batches, plan: RulePlan) -> Batches:
    for batch in batches:
        counts = Counts(*(batch[name].to_numpy().astype(np.int64) for name in _COUNTS))
        kept = plan.passing(counts)
        rules, counts = batch.drop_columns(_COUNTS).take(kept), counts.take(kept)
        measures = [plan.measure(name, counts) for name in plan.schema.names]
        yield pa.record_batch([*rules.columns, *measures], [*rules.schema.names, *plan.schema.names])
