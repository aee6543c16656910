"""Listing every closed, maximal or frequent itemset."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from spark_mining.data.encoding import Vocabulary
from spark_mining.data.patterns import Patterns
from spark_mining.data.results import Mined
from spark_mining.kernels import cubes, state
from spark_mining.miners.itemsets import Itemsets
from spark_mining.miners.itemsets.costs import at_least_held, cost_of_itemsets, sizes_of_finds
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
        return at_least_held(self.cost_of_rows(found), found)

    def cost_of_rows(self, found: Patterns) -> Cost:
        return cost_of_itemsets(*sizes_of_finds(self.search, found))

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
            yield from super().batches(
                Patterns(items, np.repeat(patterns.counts[first:stop], given)), vocabulary
            )
