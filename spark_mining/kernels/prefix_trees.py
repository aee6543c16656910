"""Finding stored patterns in baskets, without trying every pattern on every basket."""

from typing import NamedTuple

import numpy as np

from spark_mining.kernels.arrays import Ragged
from spark_mining.kernels.compiler import inlined, kernel
from spark_mining.kernels.machine import int64, lowest_bit, pointers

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


class Scratch(NamedTuple):
    """What `match` works in. All but `queue` are zero between baskets."""

    place: np.ndarray
    queue: np.ndarray
    flags: np.ndarray
    """A bit for each pattern."""
    flagged_words: np.ndarray
    """A bit for each word of `flags`."""


@inlined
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


@inlined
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


@inlined
def mark(basket: np.ndarray, place: np.ndarray) -> None:
    """`place` is 0 for an item outside the basket, and otherwise its position from 1."""
    for cell in range(len(basket)):
        place[basket[cell]] = cell + 1


@inlined
def unmark(basket: np.ndarray, place: np.ndarray) -> None:
    for item in basket:
        place[item] = 0


@inlined
def _flag(forest: Forest, nodes: np.ndarray, scratch: Scratch) -> None:
    for node in nodes:
        for entry in range(forest.first[node], forest.stop[node]):
            pattern = int64(forest.order[entry])
            scratch.flags[pattern >> 6] |= 1 << (pattern & 63)
            scratch.flagged_words[pattern >> 12] |= 1 << (pattern >> 6 & 63)


@inlined
def _drain(scratch: Scratch, spans: int, patterns: np.ndarray, size: int) -> int:
    """Append the flagged patterns, which come out ascending with no sort, and clear their flags."""
    for span in range(spans):
        words = scratch.flagged_words[span]
        scratch.flagged_words[span] = 0
        while words:
            word = 64 * span + lowest_bit(words)
            words &= words - 1
            bits = scratch.flags[word]
            scratch.flags[word] = 0
            while bits:
                patterns[size] = 64 * word + lowest_bit(bits)
                size += 1
                bits &= bits - 1
    return size


@kernel
def match(
    forest: Forest, groups: np.ndarray, baskets: Ragged, start: int, scratch: Scratch, held: Ragged
) -> int:
    """List, in `held`, the patterns of each basket from `start` on, ascending.

    It stops once `held.values` might not have room for the next basket, and returns that basket.
    """
    tree, work, patterns = pointers(forest), pointers(scratch), pointers(held.values)
    size = 0
    for row in range(start, len(groups)):
        if size + len(forest.order) >= len(held.values):
            return row
        if groups[row] >= 0:
            basket = baskets.values[baskets.offsets[row] : baskets.offsets[row + 1]]
            mark(basket, work.place)
            _flag(tree, scratch.queue[: _visit(tree, groups[row], basket, work.place, work.queue)], work)
            unmark(basket, work.place)
            size = _drain(work, len(scratch.flagged_words), patterns, size)
        held.offsets[row - start + 1] = size
    return len(groups)
