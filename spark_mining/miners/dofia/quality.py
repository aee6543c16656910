"""DOFIA's measures from the walker's integers. Floats rank the patterns, and fractions settle close calls."""

from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow.compute as pc

from spark_mining.data.arrow import as_bytes, to_numpy
from spark_mining.data.patterns import Patterns, rank_order
from spark_mining.data.query import as_decimal
from spark_mining.kernels import cubes
from spark_mining.kernels.state import ROUNDING
from spark_mining.miners.dofia import Dofia
from spark_mining.search.objective import Search

_EXPANDED_AT_ONCE = 1024


def occupancies(patterns: Patterns, goal: Dofia) -> np.ndarray:
    assert patterns.lengths is not None
    offsets, values = patterns.lengths
    if goal.occupancy == "harmonic" or not len(patterns):
        return patterns.items.sizes * patterns.counts / values
    return (
        patterns.items.sizes
        * np.add.reduceat(values[1::2] / values[::2], offsets[:-1] // 2)
        / patterns.counts
    )


def exact_occupancy(patterns: Patterns, index: int, goal: Dofia) -> Fraction:
    assert patterns.lengths is not None
    size, count = len(patterns.items.row(index)), int(patterns.counts[index])
    values = patterns.lengths.row(index).tolist()
    if goal.occupancy == "harmonic":
        return Fraction(size * count, values[0])
    return sum(map(Fraction, values[1::2], values[::2]), Fraction()) * size / count


def quality_of(goal: Dofia, support: Any, occupancy: Any) -> Any:
    """For arrays of floats, or exactly for fractions."""
    if goal.quality == "sum":
        exact = isinstance(support, Fraction)
        return support + (as_decimal(goal.occupancy_weight) if exact else goal.occupancy_weight) * occupancy
    if goal.quality == "f1":
        return 2 * support * occupancy / (support + occupancy)
    return support * occupancy if goal.quality == "product" else occupancy


def ranked(patterns: Patterns, search: Search) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The indices of the best qualified patterns, in order, then every pattern's occupancy and quality."""
    goal = search.goal
    assert isinstance(goal, Dofia)
    occupancy = occupancies(patterns, goal)
    quality = quality_of(goal, patterns.counts / search.baskets, occupancy).copy()

    dominant = occupancy >= goal.min_occupancy
    close = np.flatnonzero(np.abs(occupancy - goal.min_occupancy) <= ROUNDING * occupancy)
    if len(close):
        exact, which = _exact_measures(patterns, close, search)
        dominant[close] = np.array([each >= as_decimal(goal.min_occupancy) for each, _ in exact])[which]
        occupancy[close] = np.array([float(each) for each, _ in exact])[which]

    # Runs of nearly equal quality share a level. Within one, exact qualities decide.
    order = np.argsort(quality)
    apart = np.diff(quality[order], prepend=-1.0) > 4 * ROUNDING * quality[order]
    level = np.empty(len(order), np.int64)
    level[order] = np.cumsum(apart)
    close = _contested(patterns, order, apart, level)
    if len(close):
        exact, which = _exact_measures(patterns, close, search)
        place = {value: index for index, value in enumerate(sorted({each for _, each in exact}))}
        level *= len(place)
        level[close] += np.array([place[each] for _, each in exact])[which]
        quality[close] = np.array([float(each) for _, each in exact])[which]
    order = rank_order(patterns, level)
    return order[dominant[order]][: search.keep], occupancy, quality


def _signatures(patterns: Patterns) -> np.ndarray:
    """Three integers for each pattern that fix its quality."""
    assert patterns.lengths is not None
    lengths = patterns.lengths.values
    if len(lengths) > len(patterns):
        lengths = to_numpy(pc.dictionary_encode(as_bytes(patterns.lengths)).indices)
    return np.column_stack([patterns.items.sizes, patterns.counts, lengths])


def _contested(patterns: Patterns, order: np.ndarray, apart: np.ndarray, level: np.ndarray) -> np.ndarray:
    """The patterns on levels whose members were not all scored from the same integers."""
    if apart.all():
        return order[:0]
    signatures = _signatures(patterns)[order]
    differs = (signatures[1:] != signatures[:-1]).any(axis=1) & ~apart[1:]
    is_contested = np.zeros(len(order) + 1, bool)
    is_contested[level[order[1:][differs]]] = True
    return np.flatnonzero(is_contested[level])


def _exact_measures(
    patterns: Patterns, indices: np.ndarray, search: Search
) -> tuple[list[tuple[Fraction, Fraction]], np.ndarray]:
    """Each distinct (occupancy, quality) among these patterns, and which one each pattern has."""
    goal = search.goal
    assert isinstance(goal, Dofia)
    _, firsts, which = np.unique(
        _signatures(patterns)[indices], axis=0, return_index=True, return_inverse=True
    )
    measures = []
    for index in indices[firsts]:
        occupancy = exact_occupancy(patterns, index, goal)
        support = Fraction(int(patterns.counts[index]), search.baskets)
        measures.append((occupancy, quality_of(goal, support, occupancy)))
    return measures, which.ravel()


def least_sizes(found: Patterns, search: Search) -> np.ndarray:
    """For each cube, a size below which its itemsets cannot qualify."""
    assert isinstance(search.goal, Dofia)
    needed = search.goal.min_occupancy * found.items.sizes / occupancies(found, search.goal)
    return np.maximum(np.ceil(needed * (1 - 4 * ROUNDING)).astype(np.int64), search.min_size)


def expanded(found: Patterns, search: Search, limit: int) -> tuple[Patterns, np.ndarray]:
    """The best `limit` itemsets of each cube, and how many each gave."""
    assert found.lengths is not None
    items, given = cubes.expand(found.items, least_sizes(found, search), search.max_size, limit)
    origins = np.repeat(np.arange(len(found)), given)
    return Patterns(items, found.counts[origins], lengths=found.lengths.take(origins)), given


def best_of_cubes(found: Patterns, best: Patterns, search: Search) -> Patterns:
    """The top of `best` and the cubes' itemsets. A cube is expanded further only while all it gave ranks."""
    assert search.keep is not None
    limit = min(search.keep, max(1, _EXPANDED_AT_ONCE // len(found)))
    while True:
        members, given = expanded(found, search, limit)
        everything = Patterns.concat([members, best])
        order = ranked(everything, search)[0]
        ranks = np.zeros(len(everything) + 1, bool)
        ranks[order] = True
        deeper = (given == limit) & ranks[np.cumsum(given) - 1]
        if limit >= search.keep or not deeper.any():
            return everything.take(order)
        comes_again = np.append(np.repeat(deeper, given), np.zeros(len(best), bool))
        best, found, limit = everything.take(order[~comes_again[order]]), found.keep(deeper), 4 * limit
