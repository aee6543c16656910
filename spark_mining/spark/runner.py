"""The engine's `Runner` on Spark. It chooses by size how the baskets reach the workers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from spark_mining.engine import encoding
from spark_mining.engine.cleaning import Cleaned, census_of, clean
from spark_mining.engine.decoding import itemset_batches, result_schema
from spark_mining.engine.groups import with_keys
from spark_mining.engine.runner import Value
from spark_mining.engine.search import Search
from spark_mining.engine.threads import ThreadRunner
from spark_mining.model.baskets import Baskets, Census, IndexedBaskets, Vocabulary
from spark_mining.model.dataset import ITEMS, Rows
from spark_mining.model.execution import Execution
from spark_mining.model.patterns import Patterns
from spark_mining.model.query import Query
from spark_mining.model.tasks import Outcome, Task
from spark_mining.spark import blobs
from spark_mining.spark.census import Source, count_items, gather, scan_baskets
from spark_mining.spark.found import Found
from spark_mining.spark.holdings import Holdings
from spark_mining.spark.jobs import described
from spark_mining.spark.placement import count_slots
from spark_mining.spark.projections import merged_blocks, merged_whole
from spark_mining.spark.remote import Batches, map_batches
from spark_mining.spark.scanning import SCANNED
from spark_mining.spark.searching import Round
from spark_mining.spark.shuffled import ShuffledBaskets
from spark_mining.spark.surveying import Extent
from spark_mining.spark.whole import WholeBaskets

WHOLE_CELLS = 16_000_000
"""The most items, summed over baskets, that the driver gathers unless it is told to."""


def whole_limit(execution: Execution) -> float:
    """The cells up to which one process may hold a whole data set."""
    chosen = {"whole": float("inf"), "shuffled": 0}
    return chosen.get(execution.shipping, min(WHOLE_CELLS, execution.max_projection_cells))


@dataclass(frozen=True)
class Group:
    number: int
    key: pa.Table
    """One row."""


class SparkRunner:
    name = "spark"
    slots: int
    round_cost: int
    scans_locally: bool
    _baskets: WholeBaskets | ShuffledBaskets

    def __init__(
        self,
        source: Source,
        execution: Execution,
        holdings: Holdings,
        found: Found,
        group: Group | None = None,
    ) -> None:
        self._source, self._execution, self._group = source, execution, group
        self._holdings, self._found = holdings, found
        self._gathered: Cleaned | None = None
        self._rounds = 0

    @property
    def counters(self) -> dict[str, int]:
        return {"input_cells": self._totals.cells, **self._baskets.counters}

    def census(self, query: Query) -> Census:
        self._title = query.goal.name + (f", group {self._group.number + 1}" if self._group else "")
        with self._step("read the baskets"):
            self._scanned, self._totals = scan_baskets(self._holdings, self._source, query.constraints)
        with self._step("count the items"):
            # Only now, as executors may have joined during the scan.
            self.slots = count_slots(self._holdings.session)
            empty = clean(self._source.schema.empty_table()[ITEMS], query.constraints)
            baskets, cells = self._totals.lengths.total(), self._totals.cells
            if not cells or max(cells, baskets) <= whole_limit(self._execution):
                self._gathered = gather(self._scanned, empty, self._totals)
                return census_of(self._gathered)
            return count_items(self._scanned, empty.labels.type, self._totals, query.min_count(baskets))

    def load(self, vocabulary: Vocabulary) -> None:
        self._item_count = len(vocabulary.labels)
        with self._step("encode the baskets"):
            if self._gathered is None:
                self._baskets = self._encode_on_cluster(vocabulary)
            else:
                baskets, self._gathered = encoding.encode(self._gathered, vocabulary), None
                self._baskets = WholeBaskets(self._holdings, baskets, self._item_count, self.slots)
        self._holdings.discard(self._scanned.frame)
        self.round_cost, self.scans_locally = self._baskets.round_cost, self._baskets.scans_locally

    def _encode_on_cluster(self, vocabulary: Vocabulary) -> WholeBaskets | ShuffledBaskets:
        shipment, read = self._holdings.ship(vocabulary), self._scanned.reader()

        def encode(batches: Batches) -> Batches:
            encoded = (encoding.encode(each, shipment.value) for each in read(blobs.values_in(batches)))
            for block in merged_blocks(encoded):
                summary = (len(block.items), encoding.fingerprint(block))
                yield blobs.row(SCANNED, blob=blobs.pack(block), summary=blobs.pack(summary))

        blocks = self._holdings.persist(map_batches(self._scanned.frame.select("blob"), encode, SCANNED))
        sizes, fingerprints = zip(*blobs.collect(blocks, "summary"), strict=True)
        if sum(sizes) <= whole_limit(self._execution):  # Rare items and copies were most of it.
            baskets = merged_whole(blobs.collect(blocks))
            return WholeBaskets(self._holdings, baskets, self._item_count, self.slots)
        extent = Extent(
            sum(sizes), np.array(sorted(self._totals.lengths)), self._execution.max_projection_cells
        )
        return ShuffledBaskets(
            blocks,
            self._scanned.partitions,
            extent,
            sum(fingerprints) % (1 << 64),
            self._item_count,
            self.slots,
        )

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
        scope = Holdings(self._holdings.session) if search.is_ranked else nullcontext(self._holdings)
        with scope as holdings, self._step(f"search, round {self._rounds} at count {search.min_count:,}"):
            number = self._group.number if self._group else 0
            return self._baskets.run(tasks, Round(search, holdings, self._found, number))

    def itemsets(self, search: Search, vocabulary: Vocabulary) -> Rows:
        """A group gives only the columns here. Its rows join the other groups' in `Found.rows`."""
        schema = result_schema(search.goal.name, vocabulary.labels.type)
        if self._group:
            self._found.decoders[self._group.number] = partial(
                _keyed_batches, self._group.key, search, vocabulary
            )
            return schema.empty_table()
        self._found.decoders[0] = partial(itemset_batches, search=search, vocabulary=vocabulary)
        return self._found.rows(schema, self.slots)

    def scan(self, measure: Callable[[IndexedBaskets], Value], add: Callable[[Value, Value], Value]) -> Value:
        with nullcontext() if self.scans_locally else self._step("count the baskets of a pick"):
            return self._baskets.scan(measure, add)

    def _step(self, what: str) -> AbstractContextManager[None]:
        return described(self._holdings.session, f"{self._title}: {what}")


def _keyed_batches(
    key: pa.Table, search: Search, vocabulary: Vocabulary, patterns: Patterns
) -> Iterator[pa.RecordBatch]:
    for batch in itemset_batches(patterns, search, vocabulary):
        yield from with_keys(key, [pa.table(batch)]).to_batches()
