"""Finding stored patterns in baskets, without trying every pattern on every basket."""

from typing import NamedTuple

import numpy as np

from spark_mining.kernels.compiler import helper, kernel
from spark_mining.model.ragged import Ragged

# A binary search costs about as much as testing this many children one by one.
SEARCH_COST = 6


class Forest(NamedTuple):
    """A prefix tree for each group, breadth first. Node g is the root of group g."""

    item: np.ndarray
    children: np.ndarray
    """The children of node v are `children[v]` up to `children[v + 1]`, by ascending item."""
    first: np.ndarray
    stop: np.ndarray
    """The patterns that end at node v are `order[first[v] : stop[v]]`."""
    order: np.ndarray
    """The patterns by group, and then as lists ascending."""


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


@helper
def _child(forest: Forest, node: int, item: int) -> int:
    low, high = forest.children[node], forest.children[node + 1]
    while low < high:
        middle = (low + high) >> 1
        if forest.item[middle] < item:
            low = middle + 1
        else:
            high = middle
    return low if low < forest.children[node + 1] and forest.item[low] == item else -1


@kernel
def find(forest: Forest, groups: np.ndarray, itemsets: Ragged, found: np.ndarray) -> None:
    """Set `found` to each itemset's place in `forest.order`, or to -1 if it is not stored."""
    for row in range(len(groups)):
        node = groups[row]
        for cell in range(itemsets.offsets[row], itemsets.offsets[row + 1]):
            if node >= 0:
                node = _child(forest, node, itemsets.values[cell])
        found[row] = forest.first[node] if node >= 0 and forest.first[node] < forest.stop[node] else -1


@helper
def _visit(forest: Forest, root: int, basket: np.ndarray, place: np.ndarray, queue: np.ndarray) -> int:
    """Fill `queue` with the nodes whose whole path is in the basket, and return how many there are."""
    queue[0] = root
    head, size = 0, 1
    while head < size:
        node = queue[head]
        later = place[forest.item[node]] if head else 0
        head += 1
        if forest.children[node + 1] - forest.children[node] <= SEARCH_COST * (len(basket) - later):
            for child in range(forest.children[node], forest.children[node + 1]):
                queue[size] = child
                size += place[forest.item[child]] > 0
        else:
            for cell in range(later, len(basket)):
                queue[size] = _child(forest, node, basket[cell])
                size += queue[size] >= 0
    return size


@helper
def _mark(basket: np.ndarray, place: np.ndarray) -> None:
    """`place` is 0 for an item outside the basket, and otherwise its position from 1."""
    for cell in range(len(basket)):
        place[basket[cell]] = cell + 1


@helper
def _unmark(basket: np.ndarray, place: np.ndarray) -> None:
    for item in basket:
        place[item] = 0


@kernel
def match(
    forest: Forest,
    groups: np.ndarray,
    baskets: Ragged,
    start: int,
    place: np.ndarray,
    nodes: Ragged,
) -> int:
    """List, in `nodes`, the nodes that end a pattern held by each basket from `start` on.

    It stops once `nodes.values` might not have room for the next basket, and returns that basket.
    """
    size = 0
    for row in range(start, len(groups)):
        if size + len(forest.item) >= len(nodes.values):
            return row
        if groups[row] >= 0:
            basket = baskets.values[baskets.offsets[row] : baskets.offsets[row + 1]]
            queue = nodes.values[size:]
            _mark(basket, place)
            for cell in range(_visit(forest, groups[row], basket, place, queue)):
                node = queue[cell]
                nodes.values[size] = node
                size += forest.first[node] < forest.stop[node]
            _unmark(basket, place)
        nodes.offsets[row - start + 1] = size
    return len(groups)


@helper
def _beats(best: Shortlist, slot: int, score: float, pattern: int) -> bool:
    return score > best.score[slot] or (score == best.score[slot] and pattern < best.pattern[slot])


@helper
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


@helper
def _shortlist(offers: Offers, by_share: bool, lists: np.ndarray, place: np.ndarray, best: Shortlist) -> int:
    """Read each list until its ceiling cannot displace the last of a full shortlist."""
    size, limit = 0, len(best.item)
    for source in lists:
        for entry in range(offers.first[source], offers.stop[source]):
            pattern = offers.order[entry]
            if size == limit and not _beats(best, limit - 1, offers.ceiling[entry], pattern):
                break
            items = offers.items.values[offers.items.offsets[pattern] : offers.items.offsets[pattern + 1]]
            score = offers.weight[pattern]
            if by_share:
                held = 0
                for item in items:
                    held += place[item] > 0
                score *= held / len(items)
            for item in items:
                if place[item] <= 0:
                    size = _offer(best, size, place, item, score, pattern)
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
    for row in range(len(offsets) - 1):
        basket = baskets.values[baskets.offsets[row] : baskets.offsets[row + 1]]
        start, stop = offsets[row], offsets[row] + limit
        best = Shortlist(chosen.item[start:stop], chosen.score[start:stop], chosen.pattern[start:stop])
        _mark(basket, place)
        sources = lists.values[lists.offsets[row] : lists.offsets[row + 1]]
        size = _shortlist(offers, by_share, sources, place, best)
        _unmark(basket, place)
        _unmark(best.item[:size], place)
        offsets[row + 1] = start + size
