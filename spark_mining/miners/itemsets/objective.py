"""Listing every closed, maximal or frequent itemset, and what the rows cost before any is made."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from spark_mining.data.encoding import Vocabulary
from spark_mining.data.patterns import Patterns
from spark_mining.data.results import Mined
from spark_mining.kernels import cubes, state
from spark_mining.miners.itemsets import Itemsets
from spark_mining.miners.itemsets.limits import Wording, within_limits
from spark_mining.search.job import Run
from spark_mining.search.objective import UNLIMITED, Objective, bounded_runs
from spark_mining.search.tasks import Cost

_MAX_OPTIONAL = 16
"""A cube stands for at most 2^16 itemsets, so that expanding one takes bounded memory."""
_TARGETS = {"closed": state.CLOSED, "maximal": state.MAXIMAL, "frequent": state.ALL}
_SHORTER_LISTS = {
    "frequent": ", or mine closed or maximal itemsets, or the top k with dofia or mini",
    "closed": ", or mine maximal itemsets, or the top k with dofia or mini",
    "maximal": ", or take the top k with dofia or mini",
}
# Work is in the walker's units. A cell is one item of one row, and its label's bytes add to both its costs.
_ROW_WORK, CELL_WORK, _COPY_WORK, _ROW_BYTES = 20, 12, 3, 28
_SAMPLED_CELLS = 1000


class ItemsetsObjective(Objective[Itemsets]):
    def mine(self, run: Run) -> Mined:
        with within_limits(run.rounds, self.search, run.query, run.vocabulary, self.wording) as rounds:
            with run.phase("search"):
                standing = rounds.explore(self.search)
            with run.phase("decode"):
                rows = rounds.runner.itemsets(self.search, run.vocabulary)
        run.report.patterns = standing.patterns
        if standing.pending:
            run.report.stop_reason = "time_limit"
        return Mined(rows, run.report)

    @property
    def target(self) -> int:
        return _TARGETS[self.goal.name]

    @property
    def wording(self) -> Wording:
        return Wording(other_ways=_SHORTER_LISTS[self.goal.name])

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"max_optional": _MAX_OPTIONAL}

    def cost_of(self, found: Patterns) -> Cost:
        """Under a `max_size`, a cube can be far longer than the few rows that it stands for."""
        cost, held = self.cost_of_rows(found), found.items.values
        memory, work = max(cost.memory, held.nbytes), max(cost.work, _COPY_WORK * len(held))
        return replace(cost, memory=memory, work=work)

    def cost_of_rows(self, found: Patterns) -> Cost:
        return cost_of_itemsets(*self.sizes_of(found))

    def sizes_of(self, found: Patterns) -> tuple[np.ndarray, float]:
        """How many rows of each size these finds stand for, and the bytes of an average label."""
        search = self.search
        codes = found.items.values[:: len(found.items.values) // _SAMPLED_CELLS + 1]
        if self.emits_cubes:
            by_size, codes = cubes.count_by_size(found.items), codes >> 1
        else:
            by_size = np.bincount(found.items.sizes)
        by_size[: search.min_size] = by_size[search.max_size + 1 :] = 0
        return by_size, float(search.label_bytes[codes].mean()) if len(search.label_bytes) else 0.0

    def batches(
        self, patterns: Patterns, vocabulary: Vocabulary, **measures: Any
    ) -> Iterator[pa.RecordBatch]:
        if not self.emits_cubes:
            yield from super().batches(patterns, vocabulary)
            return
        limits = (self.search.min_size, self.search.max_size, UNLIMITED)
        _, cells = cubes.measure(patterns.items, *limits)
        for first, stop in bounded_runs(np.cumsum(cells)):
            items, given = cubes.expand(patterns.items.slice(first, stop), *limits)
            counts = np.repeat(patterns.counts[first:stop], given)
            yield from super().batches(Patterns(items, counts), vocabulary)


def cost_of_itemsets(by_size: np.ndarray, label_bytes: float) -> Cost:
    """`by_size` is how many itemsets have each size."""
    rows, cells = float(by_size.sum()), float(by_size @ np.arange(len(by_size)))
    return Cost(
        patterns=rows,
        memory=rows * _ROW_BYTES + cells * label_bytes,
        work=rows * _ROW_WORK + cells * (CELL_WORK + label_bytes),
    )
