"""Mining each group of a DataFrame as a data set of its own.

Neighbouring small groups share a shuffle partition, whose task mines them as they would be mined in
process. A giant group, one that would hold up the job or overfill a worker, gets the whole cluster.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from spark_mining.backends.spark import blobs
from spark_mining.backends.spark.executors import Batches, count_slots, map_batches, partition_keys, route
from spark_mining.backends.spark.frames import arrow_schema, quoted
from spark_mining.backends.spark.jobs import described
from spark_mining.backends.spark.resources import SparkResources
from spark_mining.backends.spark.runner import GiantGroup, SparkRunner, whole_limit
from spark_mining.backends.spark.scans import Block, TableSource, digest_of, scan
from spark_mining.backends.spark.shuffle import BLOCK_CELLS
from spark_mining.backends.spark.task_output import REPORTS, Piece, RowsOnCluster, report_rows
from spark_mining.data.arrow import sums_by
from spark_mining.data.cleaning import clean
from spark_mining.data.dataset import ITEMS, BasketRecords, record_columns
from spark_mining.data.execution import Execution
from spark_mining.data.group_keys import number_groups, split_groups, with_keys
from spark_mining.data.query import Query
from spark_mining.data.results import Mined
from spark_mining.search.groups import GroupedJob
from spark_mining.search.job import deadline_of
from spark_mining.search.runner import ThreadRunner

# What starting on a group costs, in cells mined: inside a task, and as Spark jobs of its own.
_SMALL_GROUP_COST, _GIANT_GROUP_COST = 2_000, 500_000
_PARTITIONS_PER_SLOT = 4
_LARGEST_PARTITION = 4 * BLOCK_CELLS


@dataclass(frozen=True)
class PartitionedGroups:
    keys: pa.Table
    """The groups in order. A group's number is its row here."""
    frame: DataFrame
    """The input rows, as Arrow tables in the column `blob`, each with a `key` that says where it goes.

    A table of small groups has a key of 0 or more, by which `route` sends it to their partition.
    A table of a giant group has a negative key: -1 for group number 0, -2 for number 1, and so on.
    """
    first_groups: dict[int, int]
    """For the key of each partition of small groups, the number of its first group."""
    giants: list[int]
    slots: int


def mine_groups_on_spark(
    frame: DataFrame, group_by: Sequence[str], query: Query, execution: Execution, resources: SparkResources
) -> Mined:
    deadline, found, name = deadline_of(execution), RowsOnCluster(resources), query.goal.name
    frame = frame.select(*map(quoted, group_by), *record_columns(frame.columns))
    schema = arrow_schema(frame)
    with described(resources.session, f"{name}: read the groups"):
        groups = partition_groups(resources, frame, group_by, query, execution)
    job, small = GroupedJob(groups.keys, query, execution, deadline), len(groups.keys) - len(groups.giants)
    if small:
        with described(resources.session, f"{name}: mine {small:,} small groups"):
            job.add(_mine_small_groups(groups, query, execution, deadline, found))
    for number in groups.giants:
        rows = groups.frame.where(f"key = {-1 - number}").select("blob")
        source = TableSource(rows, schema, blobs.values_in)
        runner = SparkRunner(source, execution, found, GiantGroup(number, groups.keys.slice(number, 1)))
        job.mine(number, runner).report.counters |= runner.counters

    mined = job.result(schema)
    report, largest = mined.report, "largest_projection_cells"
    report.runner, report.counters["giant_groups"] = SparkRunner.name, len(groups.giants)
    if groups.giants:
        report.counters[largest] = max(job.parts[number].report.counters[largest] for number in groups.giants)
    if execution.checkpoint and small:
        note = "On Spark only giant groups write to `checkpoint`. The others are mined again."
        report.notes.insert(0, note)
    return mined if query.goal.is_ranked else replace(mined, rows=found.rows(mined.rows.schema, groups.slots))


def _mine_small_groups(
    groups: PartitionedGroups, query: Query, execution: Execution, deadline: float, found: RowsOnCluster
) -> dict[int, Mined]:
    """One Spark job for them all. Unranked rows stay on the cluster, and those results come back empty."""
    first_groups, group_by = groups.first_groups, groups.keys.column_names
    in_task = replace(execution, progress=None, checkpoint=None)

    def mine_partition(table: pa.Table, first: int, parts: dict[int, Mined]) -> Iterator[Piece]:
        keys, tables = split_groups(table, group_by)
        job = GroupedJob(keys, query, in_task, deadline)
        for index, group in enumerate(tables):
            job.mine(index, ThreadRunner(BasketRecords.of(group), 1))
            mined = job.parts.pop(index)
            if not query.goal.is_ranked:
                itemsets: pa.Table = mined.rows
                for batch in itemsets.to_batches():
                    rows = with_keys(keys.slice(index, 1), [pa.table(batch)])
                    yield Piece(first + index, (), len(rows), rows)
                mined = replace(mined, rows=itemsets.schema.empty_table())
            parts[first + index] = mined

    def work(batches: Batches) -> Batches:
        for partition in blobs.routed(batches):
            parts: dict[int, Mined] = {}
            pieces = mine_partition(pa.concat_tables(partition), first_groups[partition.key], parts)
            yield from report_rows(parts, pieces)

    frame = map_batches(route(groups.frame.where("key >= 0"), len(first_groups)), work, REPORTS)
    reports = found.collect(frame, query.goal.is_ranked, deadline)
    return {number: mined for report in reports for number, mined in report.items()}


def partition_groups(
    resources: SparkResources, frame: DataFrame, group_by: Sequence[str], query: Query, execution: Execution
) -> PartitionedGroups:
    schema = arrow_schema(frame)

    def block_of(table: pa.Table) -> Block:
        # A basket without items still takes room, and one that is dropped still makes its group exist.
        cells = pc.max_element_wise(pc.list_value_length(table[ITEMS]), 1)
        digest = digest_of(table, clean(BasketRecords.of(table), query.constraints))
        return table, digest, _sizes(table.select(list(group_by)).append_column(ITEMS, cells))

    scanned = scan(resources, TableSource(frame, schema), block_of, _sizes)
    sizes = _sizes(block_of(schema.empty_table())[2], *scanned.summaries)
    keys, cells, slots = sizes.drop_columns(ITEMS), sizes[ITEMS].to_numpy(), count_slots(resources.session)
    giants = choose_giants(cells, slots, whole_limit(execution))
    firsts, costs = cut_into_partitions(cells, giants, execution.tasks or _PARTITIONS_PER_SLOT * slots)

    is_small, route_keys = ~np.isin(firsts, giants), -1 - firsts
    if is_small.any():  # Spark starts partitions in order, so the costliest come first.
        small = np.flatnonzero(is_small)
        route_keys[small[np.argsort(-costs[small], kind="stable")]] = partition_keys(len(small))
    shipment = resources.ship((keys.take(firsts), route_keys))

    def split(tables: Iterator[pa.Table]) -> Batches:
        for table in tables:
            yield from _by_partition(table, *shipment.value)

    keyed = scanned.map(split, blobs.KEYED)
    keyed = resources.persist(keyed) if len(giants) else keyed
    first_groups = dict(zip(route_keys[is_small].tolist(), firsts[is_small].tolist(), strict=True))
    return PartitionedGroups(keys, keyed, first_groups, giants.tolist(), slots)


def choose_giants(cells: np.ndarray, slots: int, limit: float) -> np.ndarray:
    """The largest groups: all above `limit`, and as many more as would end the job soonest."""
    order = np.argsort(-cells, kind="stable")
    costs = cells[order] + _SMALL_GROUP_COST
    # Entry k is the time that it takes if the k largest get the whole cluster, one after another.
    done = np.concatenate([[0], np.cumsum(costs)])
    others = np.maximum(np.append(costs, 0), (done[-1] - done) / slots)
    times = done / slots + np.arange(len(done)) * _GIANT_GROUP_COST + others
    least = int(np.count_nonzero(cells > limit))
    return order[: least + int(times[least:].argmin())]


def cut_into_partitions(cells: np.ndarray, giants: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each partition's first group and its cost. A giant shares its partition with no other group."""
    costs = cells + _SMALL_GROUP_COST
    costs[giants] = 0
    share = min(max(costs.sum() / count, 1), _LARGEST_PARTITION)
    starts = np.diff((np.cumsum(costs) - costs / 2) // share, prepend=-1) != 0
    starts[giants] = starts[giants[giants + 1 < len(cells)] + 1] = True
    firsts = np.flatnonzero(starts)
    return firsts, np.add.reduceat(costs, firsts)


def _sizes(*tables: pa.Table) -> pa.Table:
    """Add up by group some tables that hold the group columns and, as `items`, a number of cells."""
    table = pa.concat_tables(tables)
    keys, numbers = number_groups(table.drop_columns(ITEMS))
    return keys.append_column(ITEMS, [sums_by(numbers, table[ITEMS].to_numpy().astype(np.int64), len(keys))])


def _by_partition(table: pa.Table, first_keys: pa.Table, route_keys: np.ndarray) -> Batches:
    """A row belongs to the last partition whose first group does not sort after the row's own."""
    _, numbers = number_groups(pa.concat_tables([first_keys, table.select(first_keys.column_names)]))
    partitions = np.searchsorted(numbers[: len(first_keys)], numbers[len(first_keys) :], side="right") - 1
    order = np.argsort(partitions, kind="stable")
    present, starts = np.unique(partitions[order], return_index=True)
    for partition, rows in zip(present, np.split(order, starts[1:]), strict=False):
        yield blobs.row(blobs.KEYED, key=int(route_keys[partition]), blob=blobs.pack(table.take(rows)))
