"""The `Runner` on Spark. It chooses by size how the baskets reach the workers."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from spark_mining.backends.spark import blobs
from spark_mining.backends.spark.child_counts import Extent
from spark_mining.backends.spark.executors import Batches, count_slots, numbered_tasks
from spark_mining.backends.spark.jobs import described
from spark_mining.backends.spark.resources import SparkResources
from spark_mining.backends.spark.scans import SCANNED, CleanBlocks, TableSource, Totals
from spark_mining.backends.spark.shuffle import merged_blocks, merged_whole
from spark_mining.backends.spark.shuffled import ShuffledBaskets
from spark_mining.backends.spark.task_output import Round, RowsOnCluster
from spark_mining.data import encoding
from spark_mining.data.cleaning import Cleaned, ItemCounts, clean, count_items_in
from spark_mining.data.dataset import BasketRecords, Rows
from spark_mining.data.encoding import Vocabulary
from spark_mining.data.execution import Execution
from spark_mining.data.group_keys import with_keys
from spark_mining.data.patterns import Patterns
from spark_mining.data.query import Query
from spark_mining.kernels.arrays import Baskets, IndexedBaskets
from spark_mining.search.objective import Search
from spark_mining.search.runner import ThreadRunner, Value
from spark_mining.search.tasks import Outcome, Task
from spark_mining.search.worker import run_task

WHOLE_CELLS = 16_000_000
"""The most items, summed over baskets, that the driver gathers unless it is told to."""


def whole_limit(execution: Execution) -> float:
    """The cells up to which one process may hold a whole data set."""
    chosen = {"whole": float("inf"), "shuffled": 0}
    return chosen.get(execution.shipping, min(WHOLE_CELLS, execution.max_projection_cells))


@dataclass(frozen=True)
class GiantGroup:
    number: int
    key: pa.Table
    """One row."""


class _SerializedBaskets:
    """Baskets that travel small, and that each process indexes when it first needs them."""

    def __init__(self, baskets: Baskets, item_count: int) -> None:
        self._blob, self._item_count = blobs.pack(baskets), item_count

    def unpack(self) -> Baskets:
        return pickle.loads(self._blob)

    @cached_property
    def indexed(self) -> IndexedBaskets:
        return encoding.index(self.unpack(), self._item_count)


def round_cost(slots: int) -> int:
    """`Runner.round_cost`. The more slots can idle behind a long task, the sooner a new round is worth it."""
    return max(5_000_000, 400_000_000 // max(slots, 2))


class WholeBaskets:
    """Small data: every executor gets all the baskets, in one broadcast."""

    scans_locally = True

    def __init__(self, resources: SparkResources, baskets: Baskets, item_count: int, slots: int) -> None:
        self.round_cost = round_cost(slots)
        self.counters = {"shuffled_bytes": 0, "largest_projection_cells": len(baskets.items)}
        self._own = _SerializedBaskets(baskets, item_count)
        self._shipment = resources.ship(self._own)

    @property
    def fingerprint(self) -> int:
        return encoding.fingerprint(self._own.unpack())

    def gather(self, cells: int) -> Baskets:
        return self._own.unpack()

    def run(self, tasks: Sequence[Task], this_round: Round) -> list[Outcome]:
        baskets, plan = self._shipment, this_round.resources.ship((this_round.search, tasks))

        def work(batches: Batches) -> Iterator[tuple[Search, Outcome, None]]:
            search, tasks = plan.value
            for batch in batches:
                for number in batch.column("id").to_pylist():
                    yield search, run_task(baskets.value.indexed, search, tasks[number]), None

        numbered = numbered_tasks(this_round.resources.session, len(tasks))
        return [outcome for outcome, _ in this_round.run(numbered, work)]

    def scan(self, measure: Callable[[IndexedBaskets], Value], add: Callable[[Value, Value], Value]) -> Value:
        return measure(self._own.indexed)


class SparkRunner:
    name = "spark"
    holds_rows_in_memory = False
    slots: int
    round_cost: int
    scans_locally: bool
    _baskets: WholeBaskets | ShuffledBaskets

    def __init__(
        self,
        source: TableSource | pa.Table,
        execution: Execution,
        found: RowsOnCluster,
        group: GiantGroup | None = None,
    ) -> None:
        """A table is cleaned and encoded here on the driver, so it must be small enough to broadcast."""
        self._source, self._execution, self._group = source, execution, group
        self._resources, self._found = found.resources, found
        self._gathered: Cleaned | None = None
        self._rounds = 0

    @property
    def counters(self) -> dict[str, int]:
        return {"input_cells": self._totals.cells, **self._baskets.counters}

    def count_items(self, query: Query) -> ItemCounts:
        self._title = query.goal.name + (f", group {self._group.number + 1}" if self._group else "")
        if not isinstance(self._source, TableSource):
            self._gathered = clean(BasketRecords.of(self._source), query.constraints)
            self._totals = Totals.of(self._gathered)
            return count_items_in(self._gathered)
        with self._step("read the baskets"):
            blocks = CleanBlocks(self._resources, self._source, query.constraints)
        self._scanned, self._totals, cells = blocks.scanned, blocks.totals, blocks.totals.cells
        with self._step("count the items"):
            if cells and max(cells, blocks.totals.rows) > whole_limit(self._execution):
                return blocks.count_items(query.min_count(blocks.totals.lengths.total()))
            self._gathered = blocks.gather()
            return count_items_in(self._gathered)

    def load(self, vocabulary: Vocabulary) -> None:
        self._item_count = len(vocabulary.labels)
        with self._step("encode the baskets"):
            # Counted no earlier, as executors may have joined while the baskets were read.
            self.slots = count_slots(self._resources.session)
            if self._gathered is None:
                self._baskets = self._encode_on_cluster(vocabulary)
            else:
                baskets, self._gathered = encoding.encode(self._gathered, vocabulary), None
                self._baskets = WholeBaskets(self._resources, baskets, self._item_count, self.slots)
        if isinstance(self._source, TableSource):
            self._resources.discard(self._scanned.frame)
        self.round_cost, self.scans_locally = self._baskets.round_cost, self._baskets.scans_locally

    def _encode_on_cluster(self, vocabulary: Vocabulary) -> WholeBaskets | ShuffledBaskets:
        shipment = self._resources.ship(vocabulary)

        def encode(cleaned: Iterator[Cleaned]) -> Batches:
            for block in merged_blocks(encoding.encode(each, shipment.value) for each in cleaned):
                summary = (len(block.items), encoding.fingerprint(block))
                yield blobs.row(SCANNED, blob=blobs.pack(block), summary=blobs.pack(summary))

        blocks = self._resources.persist(self._scanned.map(encode, SCANNED))
        sizes, fingerprints = zip(*blobs.collect(blocks, "summary"), strict=True)
        if sum(sizes) <= whole_limit(self._execution):  # Rare items and copies were most of it.
            baskets = merged_whole(blobs.collect(blocks))
            return WholeBaskets(self._resources, baskets, self._item_count, self.slots)
        lengths = np.array(sorted(self._totals.lengths))
        extent = Extent(sum(sizes), lengths, self._execution.max_projection_cells)
        fingerprint, partitions = sum(fingerprints) % (1 << 64), self._scanned.partitions
        return ShuffledBaskets(blocks, partitions, extent, fingerprint, self._item_count, self.slots)

    def fingerprint(self) -> int:
        return self._baskets.fingerprint

    def gather(self, cells: int) -> Baskets:
        with self._step("sample the baskets"):
            return self._baskets.gather(cells)

    def on_driver(self, baskets: Baskets) -> ThreadRunner:
        return ThreadRunner(None, self._execution.threads).hold(baskets, self._item_count)

    def run(self, search: Search, tasks: Sequence[Task]) -> list[Outcome]:
        self._rounds += 1
        # What an unranked round ships must stay, in case its rows have to be computed again.
        lasting = self._resources
        scope = SparkResources(lasting.session) if search.goal.is_ranked else nullcontext(lasting)
        with scope as resources, self._step(f"search, round {self._rounds} at count {search.min_count:,}"):
            number = self._group.number if self._group else 0
            return self._baskets.run(tasks, Round(search, resources, self._found, number))

    def itemsets(self, search: Search, vocabulary: Vocabulary) -> Rows:
        """A group gives only the columns here. Its rows join the other groups' in `RowsOnCluster.rows`."""
        schema = search.objective.schema(vocabulary)
        if group := self._group:
            self._found.decoders[group.number] = partial(_keyed_batches, group.key, search, vocabulary)
            return schema.empty_table()
        self._found.decoders[0] = partial(search.objective.batches, vocabulary=vocabulary)
        return self._found.rows(schema, self.slots)

    def scan(self, measure: Callable[[IndexedBaskets], Value], add: Callable[[Value, Value], Value]) -> Value:
        with nullcontext() if self.scans_locally else self._step("count the baskets of a pick"):
            return self._baskets.scan(measure, add)

    def _step(self, what: str) -> AbstractContextManager[None]:
        return described(self._resources.session, f"{self._title}: {what}")


def _keyed_batches(
    key: pa.Table, search: Search, vocabulary: Vocabulary, patterns: Patterns
) -> Iterator[pa.RecordBatch]:
    for batch in search.objective.batches(patterns, vocabulary):
        yield from with_keys(key, [pa.table(batch)]).to_batches()
