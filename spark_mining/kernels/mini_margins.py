"""Bounds on MINI's score under the margins model. docs/methods.md shows why they are sound.

A weighting gives every item a weight, such that the sum over an itemset is at least −ln(expected / n).
Any one weighting can rule out a subtree, so the lightest counts. The walker only bounds scores: what it
reports is scored exactly by `covering.score_itemsets`.
"""

import math

from spark_mining.kernels.bitmaps import count_both
from spark_mining.kernels.compiler import helper, inlined
from spark_mining.kernels.machine import Pointer, Record, at, int64, lowest_bit
from spark_mining.kernels.nodes import column_rows, copy_column, count_extensions, has_outsized_rows, scratch
from spark_mining.kernels.state import PLANES, SPARE_ROWS, WEIGHT_LEVELS, State

WEIGHT_STEP = 2.0**-20
"""Weights are multiples of this, so that their sums are exact in any order."""
FILLED_SHARE = 0.75
"""An outsized basket vouches for an itemset only if that is this much of it."""
_SHORT_TAIL = 8


@inlined
def _may_reach(state: State, size: int, count: int, weight: float) -> bool:
    """Whether this count and weight may score enough, after the correction for an itemset of this size.

    The binomial tail is at least its first term, and Stirling's formula bounds that from below.
    """
    settings = state.settings[0]
    baskets, expected = settings.baskets, settings.baskets * math.exp(-weight)
    score = 0.5 * math.log(2 * math.pi * count) + 0.2
    if count > expected:
        score += count * (math.log(count / baskets) + weight)
        if count < baskets:
            score += (baskets - count) * math.log((baskets - count) / (baskets - expected))
    return score * (1 + 1e-9) - state.cutoffs[min(size, settings.longest)] >= settings.threshold


@inlined
def _add_item(state: State, sums: Pointer, weightings: int, item: int, discount: float) -> None:
    weights = at(state.weights.values, state.weights.starts[item])
    for weighting in range(weightings):
        gain = weights[weighting] - discount
        sums[weighting] += gain if gain > 0 else 0.0


@inlined
def _discount(state: State, column: int, price: float) -> float:
    """A tail item also raises the correction, by `price` at least. Its baskets share that cost."""
    return int(price / WEIGHT_STEP / state.column_counts[column]) * WEIGHT_STEP


@inlined
def _add_column(state: State, sums: Pointer, weightings: int, column: int, price: float) -> None:
    _add_item(state, sums, weightings, state.column_items[column], _discount(state, column, price))


@inlined
def _lightest(sums: Pointer, weightings: int) -> float:
    least = sums[0]
    for weighting in range(1, weightings):
        least = min(least, sums[weighting])
    return least


@helper
def _weigh_itemset(state: State, node: Record, sums: Pointer, weightings: int) -> None:
    for weighting in range(weightings):
        sums[weighting] = state.weights.bases[weighting]
    for index in range(node.size):
        _add_item(state, sums, weightings, state.stack[node.itemset + index] >> 1, 0.0)
    state.progress[0].work += 50 + node.size * (3 + weightings // 4)


@inlined
def _price_of_an_item(state: State, node: Record) -> float:
    """The correction is concave in the size, so it rises no slower than its chord over the whole tail."""
    largest = min(node.size + node.end - node.tail, state.settings[0].longest)
    if largest <= node.size:
        return 0.0
    return (state.cutoffs[largest] - state.cutoffs[node.size]) / (largest - node.size)


@helper
def _least_count(state: State, node: Record, weight: float, fewest: int, most: int) -> int:
    """The least count in this range at which a descendant of this weight may rank, or 0."""
    state.progress[0].work += 50
    if most < fewest or not _may_reach(state, node.size, most, weight):
        return 0
    middle = fewest  # Most often the least count is already enough.
    while fewest < most:
        if _may_reach(state, node.size, middle, weight):
            most = middle
        else:
            fewest = middle + 1
        middle = (fewest + most) // 2
        state.progress[0].work += 50
    return most


@helper
def _require_count(state: State, node: Record, least: int) -> bool:
    """Drop the tail items that lack this count, 0 meaning all. Returns whether there were any.

    Items that all the baskets hold are kept, as they belong to the node itself.
    """
    node.min_count = least = least if least else node.count
    kept, end = node.tail, node.end
    for column in range(node.tail, end):
        copy_column(state, kept, column)
        kept += state.column_counts[column] >= least
    node.end = kept
    return kept < end


@helper
def _narrow_by_weight(state: State, node: Record, weightings: int) -> None:
    """A descendant weighs no more than the whole tail, which takes a least count, which shortens the tail."""
    while node.tail < node.end and node.min_count < node.count:
        _weigh_itemset(state, node, state.sums, weightings)
        price, highest = _price_of_an_item(state, node), 0
        for column in range(node.tail, node.end):
            _add_column(state, state.sums, weightings, column, price)
            highest = max(highest, state.column_counts[column])
        state.progress[0].work += 50 + (node.end - node.tail) * (8 + weightings // 4)
        least = _least_count(state, node, _lightest(state.sums, weightings), node.min_count, highest)
        if least == node.min_count or not _require_count(state, node, least):
            return


@helper
def _least_count_by_rows(state: State, node: Record, rows: int, distinct: int) -> int:
    """A descendant in u baskets weighs no more than the u-th heaviest of the gathered rows."""
    data, gains, by_weight = state.data, state.tally, state.counts_by_weight
    for index in range(distinct):
        gains[state.touched[index]] = 0
    for index in range(node.size):
        gains[state.stack[node.itemset + index] >> 1] = 0
    price = _price_of_an_item(state, node)
    for column in range(node.tail, node.end):
        state.sums[0] = 0.0
        _add_column(state, state.sums, 1, column, price)
        gains[state.column_items[column]] = int(min(state.sums[0], WEIGHT_LEVELS) / WEIGHT_STEP)
    heaviest = 0
    for index in range(rows):
        row, total = state.gathered[index], 0
        for cell in range(data.offsets[row], data.offsets[row + 1]):
            total += gains[data.items[cell]]
        level = min(int(total * WEIGHT_STEP) + 1, WEIGHT_LEVELS - 1)
        by_weight[level] += 1 << int64(data.shifts[row])
        heaviest = max(heaviest, level)
    state.progress[0].work += rows * (5 + node.row_size) + heaviest

    _weigh_itemset(state, node, state.sums, 1)
    least = count = 0
    for level in range(heaviest, 0, -1):
        if by_weight[level] and not least:
            weight = state.sums[0] + level if level < WEIGHT_LEVELS - 1 else math.inf
            least = _least_count(
                state, node, weight, max(count + 1, node.min_count), count + by_weight[level]
            )
        count += by_weight[level]
        by_weight[level] = 0
    return least


@helper
def screen(state: State, node: Record, rows: int, distinct: int) -> None:
    """Narrow a node that is being opened from its gathered rows, before they cost a matrix."""
    _narrow_by_weight(state, node, 1)
    while node.end - node.tail > _SHORT_TAIL and node.min_count < node.count:
        before = node.end - node.tail
        if _require_count(state, node, _least_count_by_rows(state, node, rows, distinct)):
            _narrow_by_weight(state, node, 1)
        if 2 * (node.end - node.tail) > before:
            return


@helper
def _find_vouching_rows(state: State, node: Record, vouching: Pointer, planes: Pointer, depth: int) -> None:
    """The ordinary rows, and the outsized ones that the itemset nearly fills with the row's tail items.

    `planes` holds each row's number of tail items, in `depth` bits. With no bits, that number is 0.
    """
    rows, slots, words = at(state.stack, node.rows), at(state.stack, node.slots), node.words
    ordinary = state.settings[0].longest_ordinary
    may_fill = node.size + (node.end - node.tail if depth else 0) > FILLED_SHARE * ordinary
    for word in range(words):
        is_ordinary = state.stack[node.lengths + word] <= ordinary
        vouching[word] = rows[word] if is_ordinary else 0
        unread = rows[word] if may_fill and not is_ordinary else 0
        while unread:
            bit, size = lowest_bit(unread), node.size
            unread &= ~(int64(1) << bit)
            for plane in range(depth):
                size += (planes[plane * words + word] >> bit & 1) << plane
            if size >= FILLED_SHARE * state.data.lengths[slots[64 * word + bit]]:
                vouching[word] |= int64(1) << bit
            state.progress[0].work += 5 + depth


@helper
def _drop_unvouched_items(state: State, node: Record) -> bool:
    """Half of a candidate's baskets must vouch for it. Returns whether that cost the tail an item."""
    words, vouching, shifts = node.words, scratch(state, node, SPARE_ROWS), at(state.stack, node.shifts)
    planes, depth = scratch(state, node, PLANES), 0
    if node.size + node.end - node.tail > FILLED_SHARE * state.settings[0].longest_ordinary:
        depth = count_extensions(state, node, planes)
    _find_vouching_rows(state, node, vouching, planes, depth)
    kept, end = node.tail, node.end
    for column in range(node.tail, end):
        is_kept = 2 * count_both(vouching, column_rows(state, column), shifts, words) >= node.min_count
        copy_column(state, kept, column)
        kept += is_kept
    node.end = kept
    state.progress[0].work += (end - node.tail) * (words // 2 + 6)
    return kept < end


@helper
def narrow(state: State, node: Record) -> bool:
    """Whether any descendant can reach the threshold, dropping the tail items that none can use."""
    needs_vouching = has_outsized_rows(state, node)
    if needs_vouching:
        _drop_unvouched_items(state, node)
    _narrow_by_weight(state, node, 1)  # The first weighting is cheap, and removes most of a long tail.
    while node.tail < node.end:
        _narrow_by_weight(state, node, state.settings[0].weightings)
        if not needs_vouching or not _drop_unvouched_items(state, node):
            break
    return node.tail < node.end


@helper
def hopeful_children(state: State, node: Record) -> int:
    """How many children of a sorted tail are worth opening. The last have few items left to add."""
    sums, weightings, price = state.sums, state.settings[0].weightings, _price_of_an_item(state, node)
    _weigh_itemset(state, node, sums, weightings)
    for column in range(node.end - 1, node.tail - 1, -1):
        _add_column(state, sums, weightings, column, price)
        state.progress[0].work += 50 + weightings
        if _may_reach(state, node.size, state.column_counts[column], _lightest(sums, weightings)):
            return column - node.tail + 1
    return 0


@helper
def evaluate(state: State, node: Record) -> bool:
    """Whether the node's own itemset may rank."""
    for weightings in (1, state.settings[0].weightings):
        _weigh_itemset(state, node, state.sums, weightings)
        if not _may_reach(state, node.size, node.count, _lightest(state.sums, weightings)):
            return False
    if not has_outsized_rows(state, node):
        return True
    vouching = scratch(state, node, SPARE_ROWS)
    _find_vouching_rows(state, node, vouching, vouching, 0)
    return 2 * count_both(vouching, vouching, at(state.stack, node.shifts), node.words) >= node.count
