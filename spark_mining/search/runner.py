"""What a search needs from a place to run, and the runner that needs no JVM."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Protocol, TypeVar

import pyarrow as pa

from spark_mining.data import encoding
from spark_mining.data.cleaning import ItemCounts, clean, count_items_in
from spark_mining.data.dataset import BasketRecords, Rows
from spark_mining.data.encoding import Vocabulary
from spark_mining.data.patterns import Patterns
from spark_mining.data.query import Query
from spark_mining.kernels.arrays import Baskets, IndexedBaskets
from spark_mining.search.objective import Search
from spark_mining.search.tasks import Outcome, Position, Task
from spark_mining.search.worker import run_task

Value = TypeVar("Value")
Job = TypeVar("Job")


class Runner(Protocol):
    """Holds one data set, and runs the engine's functions where its baskets are."""

    name: str
    slots: int
    """How many tasks run at once."""
    round_cost: int
    """The work that one slot could do in the time it takes to start a round."""
    scans_locally: bool
    """Whether `scan` is cheap enough to call for a few itemsets at a time."""
    holds_rows_in_memory: bool
    """Whether all the rows of an unranked result must fit in this process."""

    def count_items(self, query: Query) -> ItemCounts:
        """Clean the baskets and count their items."""

    def load(self, vocabulary: Vocabulary) -> None:
        """Encode the baskets. It is called once, after `count_items`."""

    def fingerprint(self) -> int:
        """The sum, modulo 2^64, of `encoding.fingerprint` over the loaded baskets."""

    def gather(self, cells: int) -> Baskets:
        """The loaded baskets, merged: all of them, or a sample (`encoding.below`) of over `cells` items."""

    def on_driver(self, baskets: Baskets) -> "Runner":
        """A runner that holds these baskets, from `gather`, in this process."""

    def run(self, search: Search, tasks: Sequence[Task]) -> list[Outcome]:
        """Apply `worker.run_task` to every task. The first tasks are the heaviest.

        For an unranked search the runner keeps `Outcome.found`, for `itemsets`, and need not return it.
        """

    def itemsets(self, search: Search, vocabulary: Vocabulary) -> Rows:
        """All that unranked rounds found, through `Objective.batches`, in order of position."""

    def scan(self, measure: Callable[[IndexedBaskets], Value], add: Callable[[Value, Value], Value]) -> Value:
        """`measure` of each part of the loaded baskets, added up."""


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_on_threads(
    function: Callable[[Job], Value], jobs: Sequence[Job], threads: int, stop: threading.Event
) -> list[Value]:
    """Results in order. The first error, or Ctrl-C, sets `stop` so that the jobs still running end soon."""
    if threads == 1 or len(jobs) <= 1:
        return [function(job) for job in jobs]
    with ThreadPoolExecutor(threads, "spark-mining") as pool:
        try:
            futures = [pool.submit(function, job) for job in jobs]
            for future in as_completed(futures):
                future.result()
        except BaseException:
            stop.set()
            pool.shutdown(cancel_futures=True)
            raise
    return [future.result() for future in futures]


class ThreadRunner:
    name = "threads"
    round_cost = 10_000_000
    scans_locally = holds_rows_in_memory = True

    def __init__(
        self, records: BasketRecords | None, threads: int | None = None, stop: threading.Event | None = None
    ) -> None:
        """Without records, its baskets come from `hold`."""
        self.slots = threads or available_cores()
        self._records = records
        self._stop = stop or threading.Event()
        self._found: list[tuple[Position, Patterns]] = []

    def count_items(self, query: Query) -> ItemCounts:
        assert self._records is not None
        self._cleaned = clean(self._records, query.constraints)
        return count_items_in(self._cleaned)

    def load(self, vocabulary: Vocabulary) -> None:
        baskets = encoding.encode(self._cleaned, vocabulary)
        del self._cleaned
        self.hold(baskets, len(vocabulary.labels))

    def hold(self, baskets: Baskets, item_count: int) -> "ThreadRunner":
        self._baskets, self._item_count, self._data = baskets, item_count, encoding.index(baskets, item_count)
        return self

    def fingerprint(self) -> int:
        return encoding.fingerprint(self._baskets)

    def gather(self, cells: int) -> Baskets:
        return self._baskets

    def on_driver(self, baskets: Baskets) -> "ThreadRunner":
        if baskets is self._baskets:
            return self
        return ThreadRunner(None, self.slots, self._stop).hold(baskets, self._item_count)

    def run(self, search: Search, tasks: Sequence[Task]) -> list[Outcome]:
        outcomes = map_on_threads(
            lambda task: run_task(self._data, search, task, self._stop.is_set), tasks, self.slots, self._stop
        )
        if self._stop.is_set():
            raise InterruptedError("Another thread of this job failed.")
        if not search.goal.is_ranked:
            for outcome in outcomes:
                self._found += outcome.found
                outcome.found = []
        return outcomes

    def itemsets(self, search: Search, vocabulary: Vocabulary) -> pa.Table:
        self._found.sort(key=lambda each: each[0])
        waiting = {index: patterns for index, (_, patterns) in enumerate(self._found)}
        self._found = []

        def decode(index: int) -> list[pa.RecordBatch]:
            # Popped, so that the codes are freed as their labels are made.
            return list(search.objective.batches(waiting.pop(index), vocabulary))

        decoded = map_on_threads(decode, list(waiting), self.slots, self._stop)
        schema = search.objective.schema(vocabulary)
        return pa.Table.from_batches([batch for batches in decoded for batch in batches], schema)

    def scan(self, measure: Callable[[IndexedBaskets], Value], add: Callable[[Value, Value], Value]) -> Value:
        return measure(self._data)
