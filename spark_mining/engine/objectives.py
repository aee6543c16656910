"""For each goal: how the walker is set up, and how what it finds is kept."""

import math
from typing import Any

import numpy as np
import pyarrow.compute as pc

from spark_mining.engine import quality
from spark_mining.engine.ranking import rank_order, rounded
from spark_mining.engine.search import UNLIMITED, Search
from spark_mining.engine.summary.profiles import Profiler
from spark_mining.engine.summary.rescoring import rescore
from spark_mining.kernels import state as walker
from spark_mining.kernels.surprise import significance_cutoffs
from spark_mining.model.arrow import as_bytes, to_numpy
from spark_mining.model.patterns import Patterns
from spark_mining.model.query import QUALITIES, Dofia, Mini
from spark_mining.model.ragged import Ragged

# An unranked cube stands for at most 2^16 itemsets, so that expanding one takes bounded memory.
_MAX_OPTIONAL = 16
_TARGETS = {"frequent": walker.ALL, "maximal": walker.MAXIMAL}
SCORE_SLACK = 1e-9


def walker_settings(search: Search) -> dict[str, Any]:
    goal = search.goal
    settings: dict[str, Any] = {
        "target": walker.ALL if search.emits_cubes else _TARGETS.get(goal.name, walker.CLOSED),
        "objective": walker.UNRANKED,
        "min_size": search.min_size,
        "max_size": search.max_size,
        "max_optional": UNLIMITED if search.is_ranked else _MAX_OPTIONAL,
        "baskets": search.baskets,
        "distinct_items": search.distinct_items,
        "longest": min(search.longest, search.max_size),
    }
    if isinstance(goal, Dofia):
        intervals = {"efficient": UNLIMITED, "interval": min(goal.interval_length, UNLIMITED), "none": 0}
        settings |= {
            "objective": walker.DOFIA,
            "arithmetic": goal.occupancy == "arithmetic",
            "quality": QUALITIES.index(goal.quality),
            "interval": intervals.get(goal.bound, 1),
            "peels": goal.bound == "auto",
            "min_occupancy": goal.min_occupancy,
            "occupancy_weight": goal.occupancy_weight,
        }
    elif isinstance(goal, Mini):
        settings |= {"objective": walker.MINI, "log_significance": log_significance(goal)}
    return settings | threshold_settings(search, search.cutoff)


def threshold_settings(search: Search, cutoff: Patterns | None) -> dict[str, Any]:
    """The settings that make the walker skip whatever ranks after `cutoff`."""
    if cutoff is None:
        return {"threshold": -math.inf}
    if not isinstance(search.goal, Dofia):
        return {"threshold": cutoff.scores["score"][0]}
    occupancy, count = quality.exact_occupancy(cutoff, 0, search.goal), cutoff.counts[0]
    fits = occupancy.denominator < UNLIMITED
    return {
        "threshold": quality.quality_of(search.goal, count / search.baskets, float(occupancy)),
        "cutoff_count": count,
        "cutoff_size": len(cutoff.items.values),
        "cutoff_items": cutoff.items.values,
        "cutoff_numerator": occupancy.numerator if fits else 0,
        "cutoff_denominator": occupancy.denominator if fits else 0,
    }


def log_significance(goal: Mini) -> float:
    return math.inf if goal.significance is None else math.log(goal.significance)


def eligible_scores(search: Search, sizes: np.ndarray) -> np.ndarray:
    """The score that an itemset of each size needs to stay eligible for MINI."""
    assert isinstance(search.goal, Mini)
    return significance_cutoffs(log_significance(search.goal), search.distinct_items, sizes)


def nothing(search: Search) -> Patterns:
    """No patterns, with the columns that this ranked search gives."""
    none = Patterns(Ragged.of([]), np.empty(0, np.int64), lengths=Ragged.of([], np.int64))
    if isinstance(search.goal, Dofia):
        return none
    return Patterns(none.items, none.counts).scored(
        score=np.empty(0), initial=np.empty(0), picks_seen=none.counts
    )


def best_of(patterns: Patterns, search: Search) -> Patterns:
    """The top-k merge: the `search.keep` best, in order."""
    if isinstance(search.goal, Dofia):
        return patterns.take(quality.ranked(patterns, search)[0])
    return patterns.take(rank_order(patterns, rounded(patterns.scores["score"]))[: search.keep])


def cutoff_of(best: Patterns, search: Search) -> Patterns | None:
    """The pattern that another must beat to be kept, if there is one yet."""
    if search.keep is None or len(best) < search.keep:
        return search.cutoff
    last = best.row(len(best) - 1)
    return last if search.cutoff is None else best_of(Patterns.concat([last, search.cutoff]), search).row(0)


def as_candidates(
    found: Patterns, search: Search, profiler: Profiler | None, threshold: float
) -> tuple[Patterns, int]:
    """MINI's finds that can still rank after the picks of `search.cover`, and the work of rescoring them.

    Without the true baskets, they are left for the driver to rescore.
    """
    cover, initial, work = search.cover, found.scores["score"], 0
    floors = np.maximum(eligible_scores(search, found.items.sizes), threshold) - SCORE_SLACK
    score, seen = initial, 0
    if cover and profiler:
        since = np.ones(len(found), np.int64)
        score, work = rescore(
            found, cover, since, floors, lambda alive: profiler(found.items.take(alive), cover)
        )
        score, seen = np.minimum(initial, score), len(cover)
    found = found.scored(score=score, initial=initial, picks_seen=np.full(len(found), seen)).keep(
        score >= floors
    )
    if cover and len(found):
        found = found.keep(~to_numpy(pc.is_in(as_bytes(found.items), value_set=as_bytes(cover.picks))))
    return found, work
