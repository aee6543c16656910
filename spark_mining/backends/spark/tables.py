"""Work on tables that stay on Spark, so that showing, selecting or applying a result never gathers them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from itertools import accumulate
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import StructField

from spark_mining.backends.interface import is_spark
from spark_mining.backends.sides import RulePlan, SideCounts
from spark_mining.backends.spark.apply import added_fields, answered, as_vectors, with_copies
from spark_mining.backends.spark.executors import Batches, map_as, map_batches, numbered_tasks, this_partition
from spark_mining.backends.spark.failures import is_from_spark
from spark_mining.backends.spark.frames import arrow_schema, from_arrow, quoted, to_arrow
from spark_mining.backends.spark.jobs import working
from spark_mining.backends.spark.resources import SparkResources, result_resources
from spark_mining.backends.spark.scans import pinned, tables_of
from spark_mining.backends.spark.sides import JoinedSideCounts
from spark_mining.backends.tables import Choice, Naming, RangeWork, SortKeys, Tables, Target, distinct_items
from spark_mining.data.dataset import ITEMS, Dataset, Rows
from spark_mining.data.errors import LimitError, MiningError
from spark_mining.data.execution import Execution
from spark_mining.data.results import Mined
from spark_mining.search.matches import Applier, Matcher
from spark_mining.search.runner import Value

_POSITION = "_spark_mining_position"
_SIZES = pa.schema({"partition": pa.int64(), "rows": pa.int64()})
# A task that scores recommendations makes its own shortlist, which many baskets must share to repay.
_RANGE_A_TASK = 4096
_MOST_TASKS = 1024


class SparkTables(Tables):
    name = "spark"

    def __init__(self, session: SparkSession) -> None:
        self.session = session

    def as_frame(self, rows: Rows) -> DataFrame:
        return from_arrow(self.session, rows) if isinstance(rows, pa.Table) else rows

    def to_arrow(self, rows: Rows) -> pa.Table:
        return rows if isinstance(rows, pa.Table) else to_arrow(rows)

    def gather_history(self, rows: DataFrame, lists: Sequence[str], execution: Execution) -> pa.Table:
        sizes = [sql.sum(sql.greatest(sql.size(quoted(name)), sql.lit(1))) for name in lists]
        with self.working("gather the history"):
            cells = sum(size or 0 for size in rows.agg(*sizes).collect()[0])
            if cells > (limit := execution.max_projection_cells):
                raise LimitError(
                    f"The history has {cells:,} items in its baskets, and every worker needs them all. Use a "
                    f"sample or fewer groups at a time, or raise `max_projection_cells` from {limit:,}."
                )
            return to_arrow(rows)

    def shared_with(self, other: Tables) -> Self:
        return self

    def count(self, rows: DataFrame) -> int:
        return rows.count()

    def first_rows(self, rows: DataFrame, keys: SortKeys, limit: int) -> tuple[pa.Table, np.ndarray]:
        order = [sql.asc(name) if direction == "ascending" else sql.desc(name) for name, direction in keys]
        numbered = rows.withColumn(_POSITION, sql.monotonically_increasing_id())
        first = to_arrow(numbered.orderBy(*order, _POSITION).limit(limit))
        return first.drop_columns([_POSITION]), first[_POSITION].to_numpy()

    def matching(self, rows: DataFrame, key: pa.Table, drop_key: bool = False) -> DataFrame:
        """The key goes as a row, since a literal would lose the type of a timestamp or a decimal."""
        wanted = sql.broadcast(self.as_frame(key))
        same = [rows[quoted(name)].eqNullSafe(wanted[quoted(name)]) for name in key.column_names]
        rows = rows.join(wanted, same, "left_semi")
        return rows.drop(*key.column_names) if drop_key else rows

    def filtered(self, rows: DataFrame, mask: Any) -> DataFrame:
        return rows.where(mask) if self.is_condition(mask) else _masked(rows, mask)

    def is_condition(self, mask: Any) -> bool:
        """By name, as Spark Connect 3.5 has a Column class of its own."""
        return type(mask).__name__ == "Column" and type(mask).__module__.startswith("pyspark")

    def count_by_size(self, rows: DataFrame, by: Sequence[str] = ()) -> pa.Table:
        keys = [*(sql.col(quoted(name)) for name in by), sql.size(ITEMS)]
        with self.working("count the itemsets by size"):
            return to_arrow(rows.groupBy(*(key.alias(f"key{at}") for at, key in enumerate(keys))).count())

    def pick_items(self, rows: DataFrame, choice: Choice) -> pa.Array:
        schema = arrow_schema(baskets := rows.select(ITEMS))

        def in_part(batches: Batches) -> Batches:
            for table in tables_of(batches, schema):
                chosen = choice(distinct_items(table))
                yield pa.record_batch([pa.ListArray.from_arrays([0, len(chosen)], chosen)], schema=schema)

        with self.working("look for the items that options name"):
            return choice(distinct_items(to_arrow(map_batches(baskets, in_part, schema))))

    def whole_rows(self, data: Any, read: Callable[..., Dataset], list_name: str) -> Target | None:
        if not is_spark(data):
            return None
        frame, shown = with_copies(data)
        return Target(read(frame, keep=[copy for copy, _ in shown]), shown)

    def answer_frame(self, applier: Applier, target: Target, names: Naming, threads: int | None) -> DataFrame:
        return answered(applier, target, added_fields(applier, names(applier.schema.names)))

    def features(self, matcher: Matcher, target: Target, names: Naming, threads: int | None) -> DataFrame:
        """The vectors are a column of Spark ML's, after the target's own."""
        from pyspark.ml.linalg import VectorUDT

        (name,) = names(["features"])
        added = StructField(name, VectorUDT(), metadata={"ml_attr": {"num_attrs": matcher.patterns}})
        return answered(matcher, target, [added], finish=as_vectors)

    def answer_rows(self, applier: Applier, target: Target, names: Sequence[str], held: Any) -> Rows:
        return answered(applier, target, added_fields(applier, names), held)

    def working(self, description: str) -> AbstractContextManager[None]:
        return working(self.session, description)

    def is_own_failure(self, error: Exception) -> bool:
        return is_from_spark(error)

    def task_threads(self, execution: Execution) -> int:
        return 1

    @contextmanager
    def steady(self, dataset: Dataset) -> Iterator[Dataset]:
        with SparkResources(self.session) as resources:
            with self.working("read the baskets"):
                rows = pinned(resources, dataset.rows)
            yield replace(dataset, rows=rows)

    def keep(self, rows: DataFrame, held: Any, tallies: Sequence[str] = ()) -> tuple[Rows, list[int]]:
        rows = held.persist(rows, is_result=True)
        totals = rows.agg(sql.count("*"), *map(sql.sum, tallies)).collect()[0]
        return rows.drop(*tallies) if tallies else rows, [total or 0 for total in totals]

    def result_resources(self) -> AbstractContextManager[SparkResources]:
        return result_resources(self.session)

    def from_blocks(
        self, block: Callable[[int], pa.RecordBatch], count: int, schema: pa.Schema, partitions: int | None
    ) -> DataFrame:
        return _numbered_blocks(self.session.range(0, count, numPartitions=partitions), block, schema)

    def map_ranges(
        self, work: RangeWork[Value], value: Value, count: int, schema: pa.Schema, execution: Execution
    ) -> pa.Table:
        tasks = execution.tasks or min(_MOST_TASKS, 2 + count // _RANGE_A_TASK)
        with SparkResources(self.session) as resources:
            shipment = resources.ship(value)

            def block(task: int) -> pa.RecordBatch:
                return work(shipment.value, count * task // tasks, count * (task + 1) // tasks, 1)

            return to_arrow(_numbered_blocks(numbered_tasks(self.session, tasks), block, schema))

    def side_counts(self, itemsets: Mined, plan: RulePlan) -> SideCounts:
        return JoinedSideCounts(replace(itemsets, rows=self.as_frame(itemsets.rows)), plan)


def _numbered_blocks(numbers: DataFrame, block: Callable[[int], pa.RecordBatch], schema: pa.Schema) -> Rows:
    def fill(batches: Batches) -> Batches:
        return (block(number) for batch in batches for number in batch["id"].to_pylist())

    return map_batches(numbers, fill, schema)


def _masked(frame: DataFrame, mask: np.ndarray) -> DataFrame:
    """The rows at whose positions `mask` is true, in order. One pass finds where each partition starts."""

    def measure(batches: Batches) -> Batches:
        yield pa.record_batch([[this_partition()], [sum(map(len, batches))]], schema=_SIZES)

    measured = to_arrow(map_batches(frame, measure, _SIZES)).sort_by("partition").to_pydict()
    ends = list(accumulate(measured["rows"]))
    spans = dict(zip(measured["partition"], zip([0, *ends], ends, strict=False), strict=True))
    bits = np.packbits(mask)

    def keep(batches: Batches) -> Batches:
        start, end = spans.get(this_partition(), (0, 0))
        wanted, seen = np.unpackbits(bits, count=end)[start:].view(bool), 0
        for batch in batches:
            seen += len(batch)
            if seen <= len(wanted):
                yield batch.filter(wanted[seen - len(batch) : seen])
        if seen != len(wanted):
            raise MiningError("Spark has divided the result's rows anew since `select`. Select them again.")

    return map_as(frame, keep, frame.schema)
