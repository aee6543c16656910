"""Large data: the baskets stay spread over the cluster, and each task is sent only the rows it needs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
from pyspark.sql import DataFrame

from spark_mining.backends.spark import blobs
from spark_mining.backends.spark.child_counts import ChildCounter, ChildCounts, Extent
from spark_mining.backends.spark.executors import Batches, map_batches, partition_keys, route
from spark_mining.backends.spark.resources import SparkResources
from spark_mining.backends.spark.shuffle import Projection, merged_whole
from spark_mining.backends.spark.task_output import Round
from spark_mining.data import encoding
from spark_mining.data.encoding import below
from spark_mining.data.errors import LimitError
from spark_mining.kernels.arrays import Baskets, IndexedBaskets
from spark_mining.search.objective import Search
from spark_mining.search.runner import Value
from spark_mining.search.tasks import Branch, Outcome, Task
from spark_mining.search.worker import run_task

MAX_SPLITS = 20_000
"""Each node that is too large for a worker costs the driver a millisecond or more, and prunes nothing."""
# In units of work: the jobs of a round, and its two passes over each cell.
_ROUND_COST, _CELL_COST = 500_000_000, 200
_SPARE = 1.05


class ShuffledBaskets:
    scans_locally = False

    def __init__(
        self,
        blocks: DataFrame,
        partitions: int,
        extent: Extent,
        fingerprint: int,
        item_count: int,
        slots: int,
    ) -> None:
        self.fingerprint, self._item_count = fingerprint, item_count
        self.round_cost = _ROUND_COST + _CELL_COST * extent.cells // slots
        measures = ("shuffled_bytes", "largest_projection_cells", "shuffle_partitions", "split_nodes")
        self.counters = dict.fromkeys(measures, 0) | {"encoded_cells": extent.cells}
        self._blocks, self._partitions, self._extent = blocks, partitions, extent

    def gather(self, cells: int) -> Baskets:
        """Copies in different blocks merge away, so the first guess at a share may prove too small."""
        share = _SPARE * cells / self._extent.cells
        while True:
            sample = self._fold(partial(_sample, share), lambda one, other: encoding.merge([one, other]))
            if share >= 1 or len(sample.items) > cells:
                return sample
            share *= max(2, _SPARE * cells / max(1, len(sample.items)))

    def run(self, tasks: Sequence[Task], this_round: Round) -> list[Outcome]:
        counter, extent = ChildCounter(tasks, this_round.search, self._extent), self._extent
        splits = counter.count(lambda counting: self._fold(counting, ChildCounts.add))
        outcomes = self._split(splits, this_round)
        assigned, partition_of = assign_partitions(tasks, counter.cells, extent.limit, extent.cells)
        if assigned:
            destinations = counter.destinations(partition_of)
            projection = Projection(counter.families, destinations, len(assigned), extent.lengths)
            outcomes += self._shuffle(assigned, projection, this_round)
        return outcomes

    def scan(self, measure: Callable[[IndexedBaskets], Value], add: Callable[[Value, Value], Value]) -> Value:
        return self._fold(partial(_measures, measure, self._item_count), add)

    def _fold(
        self,
        summarise: Callable[[Iterable[Baskets]], Iterable[Value]],
        combine: Callable[[Value, Value], Value],
    ) -> Value:
        with SparkResources(self._blocks.sparkSession) as resources:
            shipment = resources.ship(summarise)
            return blobs.fold(self._blocks, self._partitions, lambda blocks: shipment.value(blocks), combine)

    def _split(self, splits: Iterable[tuple[Task, Baskets]], this_round: Round) -> list[Outcome]:
        """Open on the driver each node that is too large to ship. Its children come back in a later round."""
        search, outcomes = this_round.search, []
        for task, stand_ins in splits:
            self.counters["split_nodes"] += 1
            if self.counters["split_nodes"] > MAX_SPLITS:
                raise LimitError(
                    f"More than {MAX_SPLITS:,} itemsets each have more baskets than one worker may hold "
                    f"({self._extent.limit:,} items in all), so splitting does not help. Raise "
                    "`max_projection_cells` and the workers' memory, or mine a sample."
                )
            outcomes.append(run_task(encoding.index(stand_ins, len(search.item_counts)), search, task))
        return this_round.keep(outcomes)

    def _shuffle(self, tasks: list[Task], projection: Projection, this_round: Round) -> list[Outcome]:
        keys = partition_keys(len(tasks)).tolist()
        sending = this_round.resources.ship((projection, keys))
        receiving = this_round.resources.ship((this_round.search, dict(zip(keys, tasks, strict=True))))

        def send(batches: Batches) -> Batches:
            projection, keys = sending.value
            for partition, baskets in projection(blobs.values_in(batches)):
                yield blobs.row(blobs.KEYED, key=keys[partition], blob=blobs.pack(baskets))

        def work(batches: Batches) -> Iterator[tuple[Search, Outcome, tuple[int, int]]]:
            search, task_of = receiving.value
            for partition in blobs.routed(batches):
                baskets = merged_whole(partition)
                data, cells = encoding.index(baskets, len(search.item_counts)), len(baskets.items)
                del baskets
                yield search, run_task(data, search, task_of[partition.key]), (partition.size, cells)

        sent = map_batches(self._blocks.select("blob"), send, blobs.KEYED)
        reports = this_round.run(route(sent, len(keys)), work)
        counters = self.counters
        counters["shuffle_partitions"] += len(tasks)
        for _, (size, cells) in reports:
            counters["shuffled_bytes"] += size
            counters["largest_projection_cells"] = max(counters["largest_projection_cells"], cells)
        return [outcome for outcome, _ in reports]


def _measures(
    measure: Callable[[IndexedBaskets], Value], item_count: int, blocks: Iterable[Baskets]
) -> Iterator[Value]:
    return (measure(encoding.index(block, item_count)) for block in blocks)


def _sample(share: float, blocks: Iterable[Baskets]) -> Iterator[Baskets]:
    if kept := [below(block, share) for block in blocks]:
        yield encoding.merge(kept)


def assign_partitions(
    tasks: Sequence[Task], cells: np.ndarray, limit: int, all_cells: int
) -> tuple[list[Task], np.ndarray]:
    """The task of each partition, and the partition of every child: -1 if it has over `limit` cells.

    Neighbours stay together, and a task is cut only where it must be: a row travels once to each
    partition that needs it, so the fewer the partitions the less is shuffled.
    """
    partitions: list[Task] = []
    partition_of, start = np.full(len(cells), -1), 0
    for task in tasks:
        stop = start + sum(branch.stop - branch.first for branch in task.branches)
        fitting = start + np.flatnonzero(cells[start:stop] <= limit)
        partition_of[fitting] = len(partitions) + (0 if all_cells <= limit else _fill(cells[fitting], limit))
        pieces: dict[int, list[Branch]] = {}
        for partition, branch in _runs(task.branches, partition_of[start:stop]):
            if partition >= 0:
                pieces.setdefault(partition, []).append(branch)
        partitions += [replace(task, branches=tuple(branches)) for branches in pieces.values()]
        start = stop
    return partitions, partition_of


def _fill(cells: np.ndarray, limit: int) -> np.ndarray:
    """Number runs of neighbours, each as long as the limit allows."""
    ends, numbers = np.cumsum(cells), np.empty(len(cells), np.int64)
    start = number = 0
    while start < len(cells):
        stop = int(np.searchsorted(ends, ends[start] - cells[start] + limit, side="right"))
        numbers[start:stop] = number
        start, number = stop, number + 1
    return numbers


def _runs(branches: Sequence[Branch], partition_of: np.ndarray) -> Iterator[tuple[int, Branch]]:
    start = 0
    for branch in branches:
        own = partition_of[start : start + branch.stop - branch.first]
        start += len(own)
        cuts = [*np.flatnonzero(np.diff(own, prepend=-2)).tolist(), len(own)]
        for first, stop in pairwise(cuts):
            yield int(own[first]), replace(branch, first=branch.first + first, stop=branch.first + stop)
