"""Mining each group of a DataFrame as a data set of its own.

Neighbouring small groups are packed into tasks, all of one job, and mined there as they would be in
process. A giant group gets the whole cluster instead.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from spark_mining.engine.groups import check_total, join, naming_group, split_groups, with_keys
from spark_mining.engine.mining import deadline_of, mine, require_baskets
from spark_mining.engine.threads import ThreadRunner
from spark_mining.model.dataset import ITEMS, Dataset
from spark_mining.model.execution import Execution
from spark_mining.model.query import Itemsets, Query
from spark_mining.model.report import Mined
from spark_mining.spark import blobs
from spark_mining.spark.census import Source
from spark_mining.spark.found import REPORTS, Found, Piece, report_rows
from spark_mining.spark.frames import arrow_schema, quoted
from spark_mining.spark.holdings import Holdings
from spark_mining.spark.jobs import described
from spark_mining.spark.packs import Packs, sort_into_packs
from spark_mining.spark.placement import route
from spark_mining.spark.remote import Batches, map_batches
from spark_mining.spark.runner import Group, SparkRunner


def mine_groups_on_spark(dataset: Dataset, query: Query, execution: Execution, holdings: Holdings) -> Mined:
    deadline, found, name = deadline_of(execution), Found(holdings), query.goal.name
    frame = dataset.rows.select(*map(quoted, dataset.group_by), ITEMS)
    schema = arrow_schema(frame)
    with described(holdings.session, f"{name}: read the groups"):
        packs = sort_into_packs(holdings, frame, query.constraints, execution)

    alone = replace(execution, allow_empty=True, progress=None, checkpoint=None)
    with described(holdings.session, f"{name}: mine {len(packs.keys) - len(packs.giants):,} small groups"):
        parts = _mine_small_groups(packs, _Job(query, alone, deadline), found)
    for number in packs.giants:
        check_total(sum(part.report.patterns for part in parts.values()), execution)
        if execution.progress:
            execution.progress("groups", len(parts) / len(packs.keys))
        source = Source(packs.rows_of(number), pa.schema([schema.field(ITEMS)]), _item_tables)
        runner = SparkRunner(source, execution, holdings, found, Group(number, packs.keys.slice(number, 1)))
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
    if isinstance(query.goal, Itemsets):
        return replace(mined, rows=found.rows(mined.rows.schema, packs.slots))
    return mined


def _item_tables(batches: Batches) -> Iterator[pa.Table]:
    return (table.select([ITEMS]) for table in blobs.values_in(batches))


@dataclass(frozen=True)
class _Job:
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
                if isinstance(self.query.goal, Itemsets):
                    found: pa.Table = mined.rows
                    for batch in found.to_batches():
                        rows = with_keys(keys.slice(index, 1), [pa.table(batch)])
                        yield Piece(first + index, (), len(rows), rows)
                    mined = replace(mined, rows=found.schema.empty_table())
                parts[first + index] = mined

        return report_rows(parts, pieces())


def _mine_small_groups(packs: Packs, job: _Job, found: Found) -> dict[int, Mined]:
    if not packs.firsts:
        return {}
    firsts = packs.firsts

    def work(batches: Batches) -> Batches:
        for delivery in blobs.delivered(batches):
            yield from job.mine_pack(pa.concat_tables(delivery), firsts[delivery.key])

    frame = map_batches(route(packs.frame.where("key >= 0"), len(firsts)), work, REPORTS)
    if isinstance(job.query.goal, Itemsets):
        reports = found.keep(frame, is_repeatable=job.deadline == math.inf)
    else:
        reports = [report for report, _ in blobs.collect(frame, "report")]
    return {number: mined for report in reports for number, mined in report.items()}
