"""Mining each group of a DataFrame as a data set of its own.

Neighbouring small groups are packed into tasks, all of one job, and mined there as they would be in
process. A giant group gets the whole cluster instead.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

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
from spark_mining.backends.spark.scans import Block, TableSource, digest_of, hashes_of, scan, tables_of
from spark_mining.backends.spark.shuffle import BLOCK_CELLS
from spark_mining.backends.spark.task_output import REPORTS, Piece, RowsOnCluster, report_rows
from spark_mining.data.cleaning import clean
from spark_mining.data.dataset import ITEMS, Dataset
from spark_mining.data.execution import Execution
from spark_mining.data.group_keys import split_groups, with_keys
from spark_mining.data.query import Constraints, Query
from spark_mining.data.results import Mined
from spark_mining.search.groups import check_total, join, naming_group
from spark_mining.search.job import deadline_of, mine, require_baskets
from spark_mining.search.runner import ThreadRunner

# What starting on a group costs, in cells mined: inside a task, and as Spark jobs of its own.
_SMALL_GROUP_COST, _GIANT_GROUP_COST = 2_000, 500_000
_PACKS_PER_SLOT = 4
_LARGEST_PACK = 4 * BLOCK_CELLS


@dataclass(frozen=True)
class Packs:
    keys: pa.Table
    """The groups in order. A group's number is its row here."""
    frame: DataFrame
    """Tables of input rows. `key` is a pack's, for `route`, or else -1 less a giant group's number."""
    firsts: dict[int, int]
    """The first group of each pack, by key."""
    giants: list[int]
    slots: int

    def rows_of(self, giant: int) -> DataFrame:
        return self.frame.where(f"key = {-1 - giant}").select("blob")


def mine_groups_on_spark(
    dataset: Dataset, query: Query, execution: Execution, resources: SparkResources
) -> Mined:
    deadline, found, name = deadline_of(execution), RowsOnCluster(resources), query.goal.name
    frame = dataset.rows.select(*map(quoted, dataset.group_by), ITEMS)
    schema = arrow_schema(frame)
    with described(resources.session, f"{name}: read the groups"):
        packs = sort_into_packs(resources, frame, query.constraints, execution)

    alone = replace(execution, allow_empty=True, progress=None, checkpoint=None)
    with described(resources.session, f"{name}: mine {len(packs.keys) - len(packs.giants):,} small groups"):
        parts = _mine_small_groups(packs, _PackJob(query, alone, deadline), found)
    for number in packs.giants:
        check_total(sum(part.report.patterns for part in parts.values()), execution)
        if execution.progress:
            execution.progress("groups", len(parts) / len(packs.keys))
        source = TableSource(packs.rows_of(number), pa.schema([schema.field(ITEMS)]), _item_tables)
        runner = SparkRunner(
            source, execution, resources, found, GiantGroup(number, packs.keys.slice(number, 1))
        )
        folder = execution.checkpoint and Path(execution.checkpoint, f"group-{number}")
        with naming_group(packs.keys, number):
            parts[number] = mine(runner, query, replace(alone, checkpoint=folder), deadline)
        parts[number].report.counters |= runner.counters

    # With no groups, one empty data set still gives the columns.
    ordered = [parts[number] for number in range(len(packs.keys))]
    mined = join(
        packs.keys, ordered or [mine(ThreadRunner(schema.empty_table()[ITEMS], 1), query, execution)]
    )
    report = mined.report
    check_total(report.patterns, execution)
    require_baskets(report.baskets, execution)
    report.runner, report.counters["giant_groups"] = SparkRunner.name, len(packs.giants)
    if packs.giants:
        largest = "largest_projection_cells"
        report.counters[largest] = max(parts[number].report.counters[largest] for number in packs.giants)
    if execution.checkpoint and len(packs.giants) < len(packs.keys):
        report.notes.insert(
            0, "On Spark only giant groups write to `checkpoint`. The others are mined again."
        )
    if not query.goal.is_ranked:
        return replace(mined, rows=found.rows(mined.rows.schema, packs.slots))
    return mined


def _item_tables(batches: Batches) -> Iterator[pa.Table]:
    return (table.select([ITEMS]) for table in blobs.values_in(batches))


@dataclass(frozen=True)
class _PackJob:
    query: Query
    execution: Execution
    deadline: float

    def mine_pack(self, table: pa.Table, first: int) -> Iterator[pa.RecordBatch]:
        """Mine groups that are numbered from `first`. Unranked rows leave their results as pieces."""
        keys, groups = split_groups(table, table.column_names[:-1])
        parts: dict[int, Mined] = {}

        def pieces() -> Iterator[Piece]:
            patterns = 0
            for index, group in enumerate(groups):
                with naming_group(keys, index):
                    mined = mine(ThreadRunner(group[ITEMS], 1), self.query, self.execution, self.deadline)
                patterns += mined.report.patterns
                check_total(patterns, self.execution)
                if not self.query.goal.is_ranked:
                    found: pa.Table = mined.rows
                    for batch in found.to_batches():
                        rows = with_keys(keys.slice(index, 1), [pa.table(batch)])
                        yield Piece(first + index, (), len(rows), rows)
                    mined = replace(mined, rows=found.schema.empty_table())
                parts[first + index] = mined

        return report_rows(parts, pieces())


def _mine_small_groups(packs: Packs, job: _PackJob, found: RowsOnCluster) -> dict[int, Mined]:
    if not packs.firsts:
        return {}
    firsts = packs.firsts

    def work(batches: Batches) -> Batches:
        for delivery in blobs.delivered(batches):
            yield from job.mine_pack(pa.concat_tables(delivery), firsts[delivery.key])

    frame = map_batches(route(packs.frame.where("key >= 0"), len(firsts)), work, REPORTS)
    if not job.query.goal.is_ranked:
        reports = found.keep(frame, is_repeatable=job.deadline == math.inf)
    else:
        reports = [report for report, _ in blobs.collect(frame, "report")]
    return {number: mined for report in reports for number, mined in report.items()}


def sort_into_packs(
    resources: SparkResources, frame: DataFrame, constraints: Constraints, execution: Execution
) -> Packs:
    """`frame` has the group columns and then `items`."""
    schema = arrow_schema(frame)

    def blocks_of(batches: Batches) -> Iterator[Block]:
        return (_block(table, constraints) for table in tables_of(batches, schema))

    scanned = scan(resources, frame, blocks_of, lambda one, other: _sizes(pa.concat_tables([one, other])))
    sizes = _sizes(pa.concat_tables([_block(schema.empty_table(), constraints)[2], *scanned.summaries]))
    keys, cells, slots = sizes.drop_columns(ITEMS), sizes[ITEMS].to_numpy(), count_slots(resources.session)
    giants = choose_giants(cells, slots, whole_limit(execution))
    firsts, costs = cut_into_packs(cells, giants, execution.tasks or _PACKS_PER_SLOT * slots)

    is_small, pack_keys = ~np.isin(firsts, giants), -1 - firsts
    if is_small.any():  # The costliest packs get the first partitions, and so start first.
        small = np.flatnonzero(is_small)
        pack_keys[small[np.argsort(-costs[small], kind="stable")]] = partition_keys(len(small))
    shipment, read = resources.ship((keys.take(firsts), pack_keys)), scanned.reader()

    def deal(batches: Batches) -> Batches:
        for table in read(blobs.values_in(batches)):
            yield from _dealt(table, *shipment.value)

    dealt = map_batches(scanned.frame.select("blob"), deal, blobs.KEYED)
    first_of = dict(zip(pack_keys[is_small].tolist(), firsts[is_small].tolist(), strict=True))
    return Packs(keys, resources.persist(dealt) if len(giants) else dealt, first_of, giants.tolist(), slots)


def choose_giants(cells: np.ndarray, slots: int, limit: float) -> np.ndarray:
    """The largest groups: all above `limit`, and as many more as would end the job soonest."""
    order = np.argsort(-cells, kind="stable")
    costs = cells[order] + _SMALL_GROUP_COST
    # Entry k is the time that it takes if the k largest get the whole cluster, one after another.
    done = np.concatenate([[0], np.cumsum(costs)])
    packed = np.maximum(np.append(costs, 0), (done[-1] - done) / slots)
    times = done / slots + np.arange(len(done)) * _GIANT_GROUP_COST + packed
    least = int(np.count_nonzero(cells > limit))
    return order[: least + int(times[least:].argmin())]


def cut_into_packs(cells: np.ndarray, giants: np.ndarray, packs: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pack's first group and its cost. A giant is a pack by itself."""
    costs = cells + _SMALL_GROUP_COST
    costs[giants] = 0
    share = min(max(costs.sum() / packs, 1), _LARGEST_PACK)
    starts = np.diff((np.cumsum(costs) - costs / 2) // share, prepend=-1) != 0
    starts[giants] = starts[giants[giants + 1 < len(cells)] + 1] = True
    firsts = np.flatnonzero(starts)
    return firsts, np.add.reduceat(costs, firsts)


def _numbered(keys: pa.Table) -> tuple[pa.Table, np.ndarray]:
    """The distinct keys in the engine's order, and the number of each row's."""
    distinct, groups = split_groups(keys.append_column(ITEMS, [np.arange(len(keys))]), keys.column_names)
    numbers = np.empty(len(keys), np.int64)
    if groups:
        rows = pa.concat_tables(groups)[ITEMS].to_numpy()
        numbers[rows] = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    return distinct, numbers


def _sizes(table: pa.Table) -> pa.Table:
    """Add up by group a table whose `items` are numbers of cells."""
    keys, numbers = _numbered(table.drop_columns(ITEMS))
    cells = np.zeros(len(keys), np.int64)
    np.add.at(cells, numbers, table[ITEMS].to_numpy())
    return keys.append_column(ITEMS, [cells])


def _block(table: pa.Table, constraints: Constraints) -> Block:
    keys, cleaned = table.drop_columns(ITEMS), clean(table[ITEMS], constraints)
    salts = np.zeros(len(table), np.uint64)
    for column in keys.columns:
        values = pc.dictionary_encode(column.combine_chunks(), null_encoding="encode")
        salts = salts * np.uint64(3) + hashes_of(values.dictionary)[values.indices.to_numpy()]
    # A basket without items still takes room, and one that is dropped still makes its group exist.
    cells = pc.max_element_wise(pc.list_value_length(table[ITEMS]), 1)
    digest = digest_of(cleaned, salts[cleaned.kept]) + int(salts.sum())
    return table, digest, _sizes(keys.append_column(ITEMS, cells))


def _dealt(table: pa.Table, first_keys: pa.Table, pack_keys: np.ndarray) -> Batches:
    _, numbers = _numbered(pa.concat_tables([first_keys, table.drop_columns(ITEMS)]))
    packs = np.searchsorted(numbers[: len(first_keys)], numbers[len(first_keys) :], side="right") - 1
    order = np.argsort(packs, kind="stable")
    present, starts = np.unique(packs[order], return_index=True)
    for pack, rows in zip(present, np.split(order, starts[1:]), strict=False):
        yield blobs.row(blobs.KEYED, key=int(pack_keys[pack]), blob=blobs.pack(table.take(rows)))
