"""MINI's first score under the paper's model, and its bounds. docs/methods.md shows why they are sound."""

import math

from spark_mining.kernels.binomial import log_tail
from spark_mining.kernels.bitmaps import intersect, select_at_least
from spark_mining.kernels.compiler import helper, inlined
from spark_mining.kernels.machine import Pointer, Record, at, int64
from spark_mining.kernels.nodes import copy_column, count_extensions, count_length, recount_tail, scratch
from spark_mining.kernels.state import PLANES, ROUNDING, SPARE_ROWS, WEIGHT_LEVELS, State

_LEVELS_PER_ROOT = 32.0
_FIXED_POINT = 1 << 16
_BEST_SINGLE_SCORE = 0.7  # One item has its expected count, the median, so p is at least a half.
_SLACK = 2e-9  # Scores are compared after rounding to nine decimals.


@inlined
def needed_score(state: State, smallest: int, largest: int) -> float:
    """The least score worth having at any of these sizes. The cutoff is concave, so it is least at an end."""
    cutoff = min(state.cutoffs[smallest], state.cutoffs[largest])
    return max(state.settings[0].threshold, cutoff) * (1 - ROUNDING) - _SLACK


@inlined
def rounded_up(weight: float) -> int:
    """The bounds add weights as integers."""
    return int(weight * _FIXED_POINT) + 1


@inlined
def weight_of(state: State, node: Record) -> float:
    """−ln Πf over the itemset. The sum is compensated, so that equal products tie in any order."""
    total = error = 0.0
    for index in range(node.size):
        term = state.surprisal[state.stack[node.itemset + index] >> 1]
        rounded = total + term
        error += (max(total, term) - rounded) + min(total, term)
        total = rounded
    return total + error


@helper
def discounted(state: State, node: Record, end: int, weight: int) -> int:
    """The least that any one pick leaves of `weight`, which is that of the itemset and its tail up to `end`.

    The baskets of a pick hold its items for certain, and they alone give p_items a lower bound.
    """
    picks, discounts, sums = state.settings[0].weightings, state.weights, state.sums
    if not picks:
        return weight
    for pick in range(picks):
        sums[pick] = discounts.bases[pick]
    for index in range(-node.size, end - node.tail):
        item = (
            state.stack[node.itemset - index - 1] >> 1 if index < 0 else state.column_items[node.tail + index]
        )
        if discounts.starts[item] >= 0:
            changes = at(discounts.values, discounts.starts[item])
            for pick in range(picks):
                sums[pick] += changes[pick]
    state.progress[0].work += (node.size + end - node.tail) * (2 + picks // 4)
    least = 0.0
    for pick in range(picks):
        least = min(least, sums[pick])
    return weight + rounded_up(least)


@helper
def _solve_count(state: State, weight: float, size: int, enough: int) -> int:
    """The least count, up to `enough`, that reaches the threshold at a weight or, if that is 0, a size.

    No descendant has one item. No basket is shorter than its itemsets, or than the first row.
    """
    settings = state.settings[0]
    needed = needed_score(state, 2, settings.longest) if weight else needed_score(state, size, size)
    low, high = 0, enough
    while high - low > 1:
        middle = (low + high) // 2
        if weight:
            log_p = log_tail(middle, settings.baskets, -weight)
        else:
            rate = max(size, int64(state.data.lengths[0])) / settings.distinct_items
            log_p = log_tail(size, settings.distinct_items, middle * math.log(rate))
        low, high = (low, middle) if -log_p >= needed else (middle, high)
    return high


@inlined
def count_for_weight(state: State, weight: int) -> int:
    """The fewest baskets in which an itemset of at most this weight can reach the threshold."""
    level = int(_LEVELS_PER_ROOT * math.sqrt(weight / _FIXED_POINT)) + 1
    if level >= WEIGHT_LEVELS:
        return 1
    if not state.counts_by_weight[level]:
        ceiling, never = (level / _LEVELS_PER_ROOT) ** 2, state.settings[0].baskets + 1
        state.counts_by_weight[level] = _solve_count(state, ceiling, 0, never)
    return state.counts_by_weight[level]


@inlined
def count_for_size(state: State, size: int) -> int:
    """The fewest baskets in which an itemset of at most this size can reach the threshold."""
    counts, settings = state.counts_by_size, state.settings[0]
    known = size = min(size, settings.longest)
    if size < 2:
        return settings.baskets + 1
    while known > 1 and not counts[known]:
        known -= 1
    for larger in range(known + 1, size + 1):
        enough = counts[larger - 1] if larger > 2 else settings.baskets + 1
        counts[larger] = _solve_count(state, 0.0, larger, enough)
    return counts[size]


@helper
def evaluate(state: State, node: Record) -> bool:
    """Whether the node's own itemset may rank, by Equations 2 to 4. If so, its score goes to the output."""
    settings = state.settings[0]
    weight = weight_of(state, node)
    if node.size == 1 and needed_score(state, 1, 1) > _BEST_SINGLE_SCORE:
        return False
    lightest = discounted(state, node, node.tail, rounded_up(weight))
    if node.size > 1 and node.count < count_for_weight(state, lightest):
        return False
    state.progress[0].work += 300
    by_items = -log_tail(node.count, settings.baskets, -weight)
    if by_items < settings.threshold * (1 - ROUNDING) - _SLACK:
        return False
    rows, lengths = at(state.stack, node.rows), at(state.stack, node.lengths)
    log_p, word = 0.0, 0
    while word < node.words:
        length = lengths[word]
        baskets, word = count_length(state, node, rows, rows, word)
        if baskets:
            log_p += baskets * math.log(length / settings.distinct_items)
    score = min(by_items, -log_tail(node.size, settings.distinct_items, log_p))
    state.output.scores[state.progress[0].emitted] = score
    return score >= needed_score(state, node.size, node.size)


# The bounds. A score is the lesser of those of the two tests, so each test can rule out a subtree alone.
# Every bound raises the node's least count, which shortens its tail, which tightens the next bound.

_LONG_TAIL = 8
_SIZE_BITS = 20


@inlined
def _column_weight(state: State, column: int) -> int:
    return rounded_up(state.surprisal[state.column_items[column]])


@inlined
def _count_for(state: State, weight: int, size: int) -> int:
    return max(count_for_weight(state, weight), count_for_size(state, size))


@helper
def _narrow_by_counts(state: State, node: Record) -> None:
    """A descendant adds at most the tail items that have its count. A dropped item's tally is cleared.

    Items that all the baskets hold are kept, as they belong to the node itself.
    """
    base = rounded_up(weight_of(state, node))
    while True:
        weight, kept = base, node.tail
        for column in range(node.tail, node.end):
            if state.column_counts[column] >= node.min_count:
                weight += _column_weight(state, column)
                copy_column(state, kept, column)
                kept += 1
            else:
                state.tally[state.column_items[column]] = 0
        state.progress[0].work += 20 + 3 * (node.end - node.tail)
        node.end = kept
        weight = discounted(state, node, kept, weight)
        least = min(_count_for(state, weight, node.size + kept - node.tail), node.count)
        if least <= node.min_count:
            return
        node.min_count = least


@helper
def screen(state: State, node: Record, rows: int, distinct: int) -> None:
    """Narrow a node that is being opened from its gathered rows, before they cost a matrix.

    Counts are tried from the lowest. A count takes that many rows whose own tail items would do, so only
    the longest rows are read for a low one. A row is weighed again only if its last need still passes.
    """
    data, tally, needs = state.data, state.tally, at(state.stack, node.top)
    for index in range(distinct):
        tally[state.touched[index]] = 0
    for index in range(node.size):
        tally[state.stack[node.itemset + index] >> 1] = 0
    for column in range(node.tail, node.end):  # One sum then gives a row's weight and its size.
        tally[state.column_items[column]] = (_column_weight(state, column) << _SIZE_BITS) + 1
    base = (rounded_up(weight_of(state, node)) << _SIZE_BITS) + node.size
    unread = rows
    while True:
        _narrow_by_counts(state, node)
        if node.tail == node.end or node.min_count == node.count:
            return
        top = min(node.min_count + node.min_count // 4, node.count - 1)
        while unread and count_for_size(state, int64(data.lengths[state.gathered[unread - 1]])) <= top:
            unread -= 1
            needs[unread] = 0
        found = 0
        for index in range(rows - 1, unread - 1, -1):
            if needs[index] <= top:
                row, total = state.gathered[index], base
                for cell in range(data.offsets[row], data.offsets[row + 1]):
                    total += tally[data.items[cell]]
                state.progress[0].work += 15 + data.offsets[row + 1] - data.offsets[row]
                needs[index] = _count_for(state, total >> _SIZE_BITS, total & ((1 << _SIZE_BITS) - 1))
                found += int64(needs[index] <= top) << int64(data.shifts[row])
                if found >= node.min_count:
                    return
        state.progress[0].work += 2 * (rows - unread)
        node.min_count = top + 1


@helper
def _least_count_by_baskets(state: State, node: Record, rows: Pointer, smallest: int, largest: int) -> int:
    """The fewest of these rows, shortest first, that make an itemset of such a size surprising, or 0."""
    settings, lengths = state.settings[0], at(state.stack, node.lengths)
    items, needed = settings.distinct_items, needed_score(state, smallest, largest)
    count, log_p, word = 0, 0.0, 0
    while word < node.words:
        length = lengths[word]
        baskets, word = count_length(state, node, rows, rows, word)
        if not baskets:
            continue
        term = math.log(length / items)
        low, high = max(count + 1, node.min_count), count + baskets
        state.progress[0].work += 20 if low > high else 200
        if low <= high and -log_tail(largest, items, log_p + baskets * term) >= needed:
            middle = low  # Most often the least count is already enough.
            while low < high:
                if -log_tail(largest, items, log_p + (middle - count) * term) >= needed:
                    high = middle
                else:
                    low = middle + 1
                middle = (low + high) // 2
            return low
        count += baskets
        log_p += baskets * term
    return 0


@helper
def _narrow_by_baskets(state: State, node: Record) -> bool:
    """The baskets' model: adding v items takes rows with v tail items. v is tried in widening intervals."""
    settings, words, rows = state.settings[0], node.words, at(state.stack, node.rows)
    v = max(1, settings.min_size - node.size)
    last_v = min(node.end - node.tail, settings.longest - node.size)
    if v == 1 and _least_count_by_baskets(state, node, rows, node.size + 1, node.size + 1) == node.min_count:
        return True
    planes, long_enough = scratch(state, node, PLANES), scratch(state, node, SPARE_ROWS)
    depth = count_extensions(state, node, planes)
    least = 0
    while v <= last_v and least != node.min_count:
        top = min(v + v // 6, last_v)
        select_at_least(long_enough, rows, planes, depth, v, words)
        count = _least_count_by_baskets(state, node, long_enough, node.size + v, node.size + top)
        state.progress[0].work += 100 + words * (2 + depth // 3)
        if count and not least:
            intersect(rows, rows, long_enough, words)
        if count and (not least or count < least):
            least = count
        v = top + 1
    node.min_count = max(node.min_count, least)
    return least > 0


@helper
def narrow(state: State, node: Record) -> bool:
    """Whether any descendant can reach the threshold, dropping the rows and items that none can use."""
    while True:
        _narrow_by_counts(state, node)
        # The lengths of the baskets repay their cost only where few of them share many items.
        if node.end - node.tail <= max(node.count, _LONG_TAIL):
            return node.tail < node.end
        if not _narrow_by_baskets(state, node):
            return False
        if not recount_tail(state, node):
            return True
