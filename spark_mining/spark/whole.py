"""Small data: every executor gets all the encoded baskets, once."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from spark_mining.engine import encoding
from spark_mining.engine.runner import Value
from spark_mining.engine.search import Search
from spark_mining.engine.worker import run_task
from spark_mining.model.baskets import Baskets, IndexedBaskets
from spark_mining.model.tasks import Outcome, Task
from spark_mining.spark import blobs
from spark_mining.spark.holdings import Holdings
from spark_mining.spark.placement import numbered_tasks
from spark_mining.spark.remote import Batches
from spark_mining.spark.searching import Round


class _Packed:
    """Baskets that travel small, and that each process indexes when it first needs them."""

    def __init__(self, baskets: Baskets, item_count: int) -> None:
        self._blob, self._item_count = blobs.pack(baskets), item_count

    def unpack(self) -> Baskets:
        return pickle.loads(self._blob)

    @cached_property
    def indexed(self) -> IndexedBaskets:
        return encoding.index(self.unpack(), self._item_count)


def round_cost(slots: int) -> int:
    """Budgets follow this. The more slots can idle behind a long task, the sooner a new round repays."""
    return max(5_000_000, 400_000_000 // max(slots, 2))


class WholeBaskets:
    scans_locally = True

    def __init__(self, holdings: Holdings, baskets: Baskets, item_count: int, slots: int) -> None:
        self.round_cost = round_cost(slots)
        self.counters = {"shuffled_bytes": 0, "largest_projection_cells": len(baskets.items)}
        self._own = _Packed(baskets, item_count)
        self._shipment = holdings.ship(self._own)

    @property
    def fingerprint(self) -> int:
        return encoding.fingerprint(self._own.unpack())

    def gather(self, cells: int) -> Baskets:
        return self._own.unpack()

    def run(self, tasks: Sequence[Task], this_round: Round) -> list[Outcome]:
        baskets, plan = self._shipment, this_round.holdings.ship((this_round.search, tasks))

        def work(batches: Batches) -> Iterator[tuple[Search, Outcome, None]]:
            search, tasks = plan.value
            for batch in batches:
                for number in batch.column("id").to_pylist():
                    yield search, run_task(baskets.value.indexed, search, tasks[number]), None

        numbered = numbered_tasks(this_round.holdings.session, len(tasks))
        return [outcome for outcome, _ in this_round.run(numbered, work)]

    def scan(self, measure: Callable[[IndexedBaskets], Value], add: Callable[[Value, Value], Value]) -> Value:
        return measure(self._own.indexed)
