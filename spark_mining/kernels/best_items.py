"""Choosing the best items to add to each basket, without scoring every pattern."""

from typing import NamedTuple

import numpy as np

from spark_mining.kernels.arrays import Ragged
from spark_mining.kernels.compiler import inlined, kernel
from spark_mining.kernels.machine import pointers
from spark_mining.kernels.prefix_trees import mark, unmark


class Offers(NamedTuple):
    """Patterns as sources of suggestions, in lists that a basket can read from the best down."""

    items: Ragged
    """What each pattern has to offer."""
    weight: np.ndarray
    first: np.ndarray
    stop: np.ndarray
    order: np.ndarray
    """List v is `order[first[v] : stop[v]]`, by falling ceiling and then ascending pattern."""
    ceiling: np.ndarray
    """For each of `order`, the most that the pattern can score and not be found in another list."""


class Shortlist(NamedTuple):
    """Suggestions, basket after basket, each basket's best first."""

    item: np.ndarray
    score: np.ndarray
    pattern: np.ndarray


@inlined
def _beats(best: Shortlist, slot: int, score: float, pattern: int) -> bool:
    return score > best.score[slot] or (score == best.score[slot] and pattern < best.pattern[slot])


@inlined
def _offer(best: Shortlist, size: int, place: np.ndarray, item: int, score: float, pattern: int) -> int:
    """Put an item in its place on one basket's shortlist, and return the new size.

    For an item on the shortlist, `place` holds -1 minus its slot.
    """
    slot = -1 - place[item] if place[item] < 0 else min(size, len(best.item) - 1)
    if slot == size:
        size += 1
    elif _beats(best, slot, score, pattern):
        place[best.item[slot]] = 0
    else:
        return size
    while slot > 0 and _beats(best, slot - 1, score, pattern):
        best.item[slot] = best.item[slot - 1]
        best.score[slot] = best.score[slot - 1]
        best.pattern[slot] = best.pattern[slot - 1]
        place[best.item[slot]] = -1 - slot
        slot -= 1
    best.item[slot], best.score[slot], best.pattern[slot] = item, score, pattern
    place[item] = -1 - slot
    return size


@inlined
def _shortlist(offers: Offers, by_share: bool, lists: np.ndarray, place: np.ndarray, best: Shortlist) -> int:
    """Read each list until its ceiling cannot displace the last of a full shortlist."""
    size, limit = 0, len(best.item)
    for source in lists:
        for entry in range(offers.first[source], offers.stop[source]):
            pattern = offers.order[entry]
            if size == limit and not _beats(best, limit - 1, offers.ceiling[entry], pattern):
                break
            first, stop = offers.items.offsets[pattern], offers.items.offsets[pattern + 1]
            score = offers.weight[pattern]
            if by_share:
                held = 0
                for cell in range(first, stop):
                    held += place[offers.items.values[cell]] > 0
                if held == stop - first:
                    continue
                score *= held / (stop - first)
            if size < limit or _beats(best, limit - 1, score, pattern):
                for cell in range(first, stop):
                    if place[offers.items.values[cell]] <= 0:
                        size = _offer(best, size, place, offers.items.values[cell], score, pattern)
    return size


@kernel
def suggest(
    offers: Offers,
    by_share: bool,
    lists: Ragged,
    baskets: Ragged,
    limit: int,
    place: np.ndarray,
    chosen: Shortlist,
    offsets: np.ndarray,
) -> None:
    """Choose up to `limit` items that each basket lacks, from its `lists` of offers.

    A pattern scores its weight, times the share of its items that the basket holds if `by_share`.
    """
    bare = pointers(offers)
    for row in range(len(offsets) - 1):
        basket = baskets.values[baskets.offsets[row] : baskets.offsets[row + 1]]
        start, stop = offsets[row], offsets[row] + limit
        best = Shortlist(chosen.item[start:stop], chosen.score[start:stop], chosen.pattern[start:stop])
        mark(basket, place)
        sources = lists.values[lists.offsets[row] : lists.offsets[row + 1]]
        size = _shortlist(bare, by_share, sources, pointers(place), best)
        unmark(basket, place)
        unmark(best.item[:size], place)
        offsets[row + 1] = start + size
