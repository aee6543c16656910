"""Searching for DOFIA's patterns: the walker's settings, the exact top-k merge, and the rows."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from spark_mining.data.encoding import Vocabulary
from spark_mining.data.patterns import Patterns
from spark_mining.data.results import Mined
from spark_mining.kernels import cubes, state
from spark_mining.kernels.arrays import Ragged
from spark_mining.miners.dofia import QUALITIES, Dofia, quality
from spark_mining.search.job import Run
from spark_mining.search.objective import UNLIMITED
from spark_mining.search.tasks import Cost
from spark_mining.search.top_k import TopK, best_patterns


class DofiaObjective(TopK[Dofia]):
    kernel = state.DOFIA
    merge_work = 600
    patience = 3_000
    """Its lowest count is the paper's support, which is worth a longer try than a count of 2."""

    def mine(self, run: Run) -> Mined:
        search = self.search
        if (search.keep or 0) > search.max_patterns:  # Either all fit, or counting fails sooner than ranking.
            return replace(search, keep=None).objective.mine(run)
        return super().mine(run)

    def search_best(self, run: Run) -> Patterns:
        search = self.search
        if search.keep is None:
            every = best_patterns(run.rounds, search, None)
            run.report.stop_reason = "exhausted" if every.is_finished else "time_limit"
            return quality.expanded(every.answer, search, UNLIMITED)[0] if self.emits_cubes else every.answer
        if not run.query.chooses_count or self.goal.bound == "auto":
            return super().search_best(run)
        # The bound must not change the result, so the count is always chosen with the same one.
        best = self.solve(best_patterns, run, replace(search, goal=replace(self.goal, bound="auto")))
        again = best_patterns(run.rounds, replace(search, min_count=run.report.min_count), None)
        return again.answer if again.is_finished else best

    def decode(self, best: Patterns, vocabulary: Vocabulary) -> pa.Table:
        order, occupancy, score = quality.ranked(best, self.search)
        return self.table(best.take(order), vocabulary, occupancy=occupancy[order], quality=score[order])

    @property
    def target(self) -> int:
        return state.CLOSED if self.goal.closed_only else state.ALL

    def settings(self) -> dict[str, Any]:
        goal = self.goal
        intervals = {"efficient": UNLIMITED, "interval": min(goal.interval_length, UNLIMITED), "none": 0}
        return super().settings() | {
            "by_length": True,
            "arithmetic": goal.occupancy == "arithmetic",
            "quality": QUALITIES.index(goal.quality),
            "interval": intervals.get(goal.bound, 1),
            "peels": goal.bound == "auto",
            "min_occupancy": goal.min_occupancy,
            "occupancy_weight": goal.occupancy_weight,
        }

    def threshold(self, cutoff: Patterns | None) -> dict[str, Any]:
        if cutoff is None:
            return {"threshold": -math.inf}
        occupancy, count = quality.exact_occupancy(cutoff, 0, self.goal), cutoff.counts[0]
        fits = occupancy.denominator < UNLIMITED
        return {
            "threshold": quality.quality_of(self.goal, count / self.search.baskets, float(occupancy)),
            "cutoff_count": count,
            "cutoff_size": len(cutoff.items.values),
            "cutoff_items": cutoff.items.values,
            "cutoff_numerator": occupancy.numerator if fits else 0,
            "cutoff_denominator": occupancy.denominator if fits else 0,
        }

    def cost_of(self, found: Patterns) -> Cost:
        """Past `max_patterns` the number may fall short."""
        if not self.emits_cubes:
            return super().cost_of(found)
        search = self.search
        sizes, limit = quality.least_sizes(found, search), min(search.max_patterns + 1, UNLIMITED)
        return Cost(patterns=cubes.measure(found.items, sizes, search.max_size, limit)[0].sum())

    def nothing(self) -> Patterns:
        return Patterns(Ragged.of([]), np.empty(0, np.int64), lengths=Ragged.of([], np.int64))

    def best_of(self, patterns: Patterns) -> Patterns:
        return patterns.take(quality.ranked(patterns, self.search)[0])

    def merge(self, best: Patterns, found: Patterns) -> Patterns:
        return (
            quality.best_of_cubes(found, best, self.search)
            if self.emits_cubes
            else super().merge(best, found)
        )

    def describe(self, best: Patterns) -> str:
        return f"best quality {quality.ranked(best.row(0), self.search)[2][0]:.3f}"
