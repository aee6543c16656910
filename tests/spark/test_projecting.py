"""The shuffled path's arithmetic, run without Spark over many random trees and limits."""

from functools import reduce

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_mining.backends.spark import blobs, shuffled
from spark_mining.backends.spark.child_counts import ChildCounter, ChildCounts, Extent, stand_in
from spark_mining.backends.spark.shuffle import Projection, merged_whole
from spark_mining.data import encoding
from spark_mining.data.checks import split_keywords
from spark_mining.data.dataset import BasketRecords
from spark_mining.data.execution import Execution
from spark_mining.data.query import Constraints, Query
from spark_mining.kernels.arrays import Baskets, Ragged
from spark_mining.miners.dofia import Dofia
from spark_mining.miners.itemsets import Closed, Frequent, Maximal
from spark_mining.miners.mini import Mini
from spark_mining.search.job import mine
from spark_mining.search.runner import ThreadRunner
from spark_mining.search.worker import run_task
from tests.strategies import MINERS, cases, seeded


class ProjectingRunner(ThreadRunner):
    """Gives each task only what the shuffle would."""

    def __init__(self, column, limit):
        super().__init__(BasketRecords(column), threads=1)
        self.limit = limit

    def run(self, search, tasks):
        whole = self._baskets
        rows = Ragged(whole.offsets, whole.items)
        halves = np.array_split(np.arange(rows.rows), 2)
        blocks = [Baskets(*rows.take(half), whole.weights[half], whole.lengths[half]) for half in halves]
        extent = Extent(len(whole.items), np.unique(whole.lengths), self.limit)
        counter = ChildCounter(tasks, search, extent)
        work = list(
            counter.count(lambda count: reduce(ChildCounts.add, [next(count([each])) for each in blocks]))
        )
        assigned, partition_of = shuffled.assign_partitions(tasks, counter.cells, self.limit, extent.cells)
        projection = Projection(
            counter.families, counter.destinations(partition_of), len(assigned), extent.lengths
        )
        sent = [copy for block in blocks for copy in projection([block])]
        for partition in {partition for partition, _ in sent}:
            baskets = merged_whole(each for to, each in sent if to == partition)
            assert len(baskets.items) <= self.limit
            work.append((assigned[partition], baskets))
        items = len(search.item_counts)
        outcomes = [run_task(encoding.index(baskets, items), search, task) for task, baskets in work]
        if not search.goal.is_ranked:
            self._found += [run for outcome in outcomes for run in outcome.found]
        return outcomes


def query_of(miner, options):
    if miner in ("dofia", "mini"):
        return Query(*split_keywords(options, Dofia if miner == "dofia" else Mini, Constraints))
    return Query(
        {"closed": Closed, "maximal": Maximal, "frequent": Frequent}[miner](), Constraints(**options)
    )


@pytest.mark.parametrize("miner", MINERS)
@seeded(40)
@given(data=st.data(), limit=st.sampled_from([1, 12, 40, 10**6]), budget=st.sampled_from([1, 2000, None]))
def test_projections_give_the_rows_that_the_whole_data_gives(miner, data, limit, budget):
    case = data.draw(cases(miner))
    column, query = pa.array(case.baskets), query_of(miner, case.options)
    expected = mine(ThreadRunner(BasketRecords(column), 1), query, Execution(allow_empty=True))
    mined = mine(
        ProjectingRunner(column, limit), query, Execution(allow_empty=True, tasks=2, task_budget=budget)
    )
    assert mined.rows.to_pylist() == expected.rows.to_pylist()


def test_a_stand_in_has_the_counts_asked_for_past_32_bits():
    item_counts, length_counts = np.array([0, 5, 3, 5, 1]) << 32, np.array([2, 0, 3]) << 32
    baskets = stand_in(item_counts, length_counts, lengths=np.array([4, 5, 9]))
    weights = np.repeat(baskets.weights, np.diff(baskets.offsets))
    assert np.bincount(baskets.items, weights).tolist() == item_counts.tolist()
    assert np.bincount(baskets.lengths, baskets.weights)[[4, 5, 9]].tolist() == length_counts.tolist()


@pytest.mark.parametrize("largest", [255, 256, 2**31, 2**32, 2**62, -1])
def test_packing_loses_no_bit(largest):
    values = np.append(np.arange(200).repeat(2), largest)
    (unpacked,) = blobs.unpack(pa.array([blobs.pack(values)]))
    assert (unpacked.dtype, unpacked.flags.writeable) == (np.int64, True)
    assert unpacked.tolist() == values.tolist()


def test_children_that_each_merge_to_little_do_not_overfill_a_partition_together():
    generator = np.random.default_rng(0)
    column = pa.array([generator.choice(60, 3, replace=False) for _ in range(3000)])
    query = Query(Closed(), Constraints(min_count=100))  # Every item reaches it, and no pair.
    assert mine(ProjectingRunner(column, 2000), query, Execution(tasks=1)).report.patterns == 60
