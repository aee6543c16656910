"""For each goal: how the walker is set up, and how what it finds is kept."""

import math
from typing import Any

import numpy as np

from spark_mining.engine import quality
from spark_mining.engine.ranking import are_among, rank_order, rounded
from spark_mining.engine.search import UNLIMITED, Search
from spark_mining.engine.summary.profiles import Profiler
from spark_mining.engine.summary.rescoring import rescore
from spark_mining.engine.summary.tiles import TileCover
from spark_mining.kernels import state as walker
from spark_mining.kernels.surprise import significance_cutoffs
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
        "by_length": search.is_ranked and search.margins is None,
        "longest_ordinary": search.longest_ordinary,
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
        objective = walker.MINI if search.margins is None else walker.MARGINS
        settings |= {"objective": objective, "log_significance": log_significance(goal)}
    return settings | threshold_settings(search, search.cutoff)


def threshold_settings(search: Search, cutoff: Patterns | None) -> dict[str, Any]:
    """The settings that make the walker skip whatever ranks after `cutoff`."""
    if isinstance(search.goal, Mini):
        least = search.floor if cutoff is None else cutoff.scores["score"][0]
        return {"threshold": least if search.margins is None else max(least, -log_significance(search.goal))}
    if cutoff is None or not isinstance(search.goal, Dofia):
        return {"threshold": -math.inf}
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
    if search.margins is not None:  # Its scores are already corrected for their size.
        return np.full(len(sizes), -log_significance(search.goal))
    return significance_cutoffs(log_significance(search.goal), search.distinct_items, sizes)


def nothing(search: Search) -> Patterns:
    """No patterns, with the columns that this ranked search gives."""
    none = Patterns(Ragged.of([]), np.empty(0, np.int64), lengths=Ragged.of([], np.int64))
    if isinstance(search.goal, Dofia):
        return none
    return Patterns(none.items, none.counts).scored(score=np.empty(0), picks_seen=none.counts)


def best_of(patterns: Patterns, search: Search) -> Patterns:
    """The top-k merge: the `search.keep` best, in order."""
    if isinstance(search.goal, Dofia):
        return patterns.take(quality.ranked(patterns, search)[0])
    return patterns.take(rank_order(patterns, rounded(patterns.scores["score"]))[: search.keep])


def best_so_far(best: Patterns, search: Search) -> str:
    """For a line of progress."""
    picks = f"{len(search.cover)} picks, " if search.cover else ""
    if not len(best):
        return f"{picks}nothing yet"
    if isinstance(search.goal, Dofia):
        return f"best quality {quality.ranked(best.row(0), search)[2][0]:.3f}"
    return f"{picks}best log10 p {min(0, -best.scores['score'][0]) / math.log(10):,.1f}"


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

    The paper's model needs their true baskets. Without those, they are left for the driver to rescore.
    """
    cover, since = search.cover, np.zeros(len(found), np.int64)
    assert cover is not None
    floors = np.maximum(eligible_scores(search, found.items.sizes), threshold) - SCORE_SLACK
    if isinstance(cover, TileCover):
        (score, work), seen, retired = cover.rescore(found, since, floors), len(cover), cover.retired
    else:
        score, work, seen, retired = found.scores["score"], 0, 0, cover.picks
        if profiler:
            lowest, work = rescore(
                found, cover, since + 1, floors, lambda alive: profiler(found.items.take(alive), cover)
            )
            score, seen = np.minimum(score, lowest), len(cover)
    found = found.scored(score=score, picks_seen=since + seen).keep(score >= floors)
    return found.keep(~are_among(found.items, retired)), work
