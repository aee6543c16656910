"""Filling synthetic baskets from a pool of patterns, after Agrawal and Srikant (VLDB 1994)."""

from typing import NamedTuple

import numpy as np

from spark_mining.kernels.compiler import helper, kernel

# A basket stops short after this many patterns in a row that add nothing, as the pool may lack the items.
MOST_FRUITLESS_DRAWS = 256


class PatternPool(NamedTuple):
    """Pattern i is `items[offsets[i] : offsets[i + 1]]`."""

    offsets: np.ndarray
    items: np.ndarray
    cumulative_weights: np.ndarray
    intactness: np.ndarray
    """The chance that a pattern loses no further item on its way into a basket."""


@helper
def _uniform(state: np.ndarray) -> float:
    """SplitMix64. Its stream is written out here so that no library's release can change it."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@helper
def _choose(cumulative_weights: np.ndarray, state: np.ndarray) -> int:
    target = _uniform(state) * cumulative_weights[-1]
    first, span = 0, len(cumulative_weights)
    while span > 1:
        half = span // 2
        first += half * (cumulative_weights[first + half - 1] <= target)
        span -= half
    return first


@helper
def _draw(pool: PatternPool, state: np.ndarray, drawn: np.ndarray) -> int:
    """Put a pattern, less the items that corruption takes, at the start of `drawn`. Returns its size."""
    pattern = _choose(pool.cumulative_weights, state)
    start = pool.offsets[pattern]
    size = pool.offsets[pattern + 1] - start
    for index in range(size):
        drawn[index] = pool.items[start + index]
    while size > 0 and _uniform(state) >= pool.intactness[pattern]:
        lost = int(_uniform(state) * size)
        size -= 1
        drawn[lost] = drawn[size]
    return size


@helper
def _insert(items: np.ndarray, start: int, stop: int, item: int) -> int:
    """Add an item to the ascending set `items[start:stop]`. Returns the new stop."""
    basket = items[start:]
    size = stop - start
    below, present = 0, 0
    for index in range(size):  # Counting has no branch to mispredict, so it beats a search.
        below += basket[index] < item
        present += basket[index] == item
    if present:
        return stop
    for index in range(size, below, -1):
        basket[index] = basket[index - 1]
    basket[below] = item
    return stop + 1


@kernel
def fill_baskets(
    pool: PatternPool,
    lengths: np.ndarray,
    state: np.ndarray,
    drawn: np.ndarray,
    offsets: np.ndarray,
    items: np.ndarray,
) -> None:
    """Fill basket i to about `lengths[i]`. `items` has room for each to overshoot by one pattern."""
    stop, waiting = 0, 0
    for basket in range(len(lengths)):
        start, fruitless = stop, 0
        while stop - start < lengths[basket] and fruitless < MOST_FRUITLESS_DRAWS:
            size = waiting if waiting else _draw(pool, state, drawn)
            # Half of the patterns that do not fit go in anyway, and the rest open the next basket.
            if stop > start and stop - start + size > lengths[basket] and _uniform(state) < 0.5:
                waiting = size
                break
            before, waiting = stop, 0
            for index in range(size):
                stop = _insert(items, start, stop, drawn[index])
            fruitless = fruitless + 1 if stop == before else 0
        offsets[basket + 1] = stop
