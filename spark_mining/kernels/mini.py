"""MINI's first p-value, as the score −ln p, and a bound on it. docs/methods.md shows why it is sound.

A score is the lesser of those under the two null models, so each model can rule out a subtree alone.
"""

import math

import numpy as np

from spark_mining.kernels.binomial import log_tail
from spark_mining.kernels.bitmaps import fill, intersect, select_at_least
from spark_mining.kernels.compiler import helper, inlined, kernel
from spark_mining.kernels.machine import Pointer, Record, at, lowest_bit
from spark_mining.kernels.nodes import column_rows, count_extensions, count_length, recount_tail
from spark_mining.kernels.state import ROUNDING, State

WEIGHT_LEVELS = 1 << 14
_LEVELS_PER_ROOT = 128.0
_FIXED_POINT = 1 << 20
_BUCKETS = 1024
_SLACK = 2e-9  # Scores are compared after rounding to nine decimals.


@helper
def significance_cutoff(log_significance: float, distinct_items: int, size: int) -> float:
    """The score that an itemset needs: −ln(significance / (2^size · C(m, size)))."""
    choices = (
        math.lgamma(distinct_items + 1.0) - math.lgamma(size + 1.0) - math.lgamma(distinct_items - size + 1.0)
    )
    return size * math.log(2.0) + choices - log_significance


@kernel
def _significance_cutoffs(
    log_significance: float, distinct_items: int, sizes: np.ndarray, cutoffs: np.ndarray
) -> None:
    for index in range(len(sizes)):
        cutoffs[index] = significance_cutoff(log_significance, distinct_items, sizes[index])


def significance_cutoffs(log_significance: float, distinct_items: int, sizes: np.ndarray) -> np.ndarray:
    cutoffs = np.empty(len(sizes))
    _significance_cutoffs(log_significance, distinct_items, sizes, cutoffs)
    return cutoffs


@helper
def _needed(settings: Record, smallest: int, largest: int) -> float:
    """The least score worth having at any of these sizes. The cutoff is concave, so it is least at an end."""
    level, items = settings.log_significance, settings.distinct_items
    cutoff = min(significance_cutoff(level, items, smallest), significance_cutoff(level, items, largest))
    return max(settings.threshold, cutoff) * (1 - ROUNDING) - _SLACK


@inlined
def _weight(state: State, node: Record) -> float:
    """−ln Πf over the itemset. The sum is compensated, so that equal products tie in any order."""
    total = error = 0.0
    for index in range(node.size):
        term = state.surprisal[state.stack[node.itemset + index] >> 1]
        rounded = total + term
        error += (max(total, term) - rounded) + min(total, term)
        total = rounded
    return total + error


@helper
def _solve_least_count(settings: Record, level: int) -> int:
    """Itemsets of one item are not covered, as no descendant is one."""
    weight = (level / _LEVELS_PER_ROOT) ** 2
    needed = _needed(settings, 2, settings.longest)
    low, high = 0, settings.baskets + 1
    while high - low > 1:
        middle = (low + high) // 2
        if -log_tail(middle, settings.baskets, -weight) >= needed:
            high = middle
        else:
            low = middle
    return high


@inlined
def _least_count(state: State, weight: int) -> int:
    """The fewest baskets in which an itemset of at most this weight can reach the threshold."""
    level = int(_LEVELS_PER_ROOT * math.sqrt(weight / _FIXED_POINT)) + 1
    if level >= WEIGHT_LEVELS:
        return 1
    if not state.least_counts[level]:
        state.least_counts[level] = _solve_least_count(state.settings[0], level)
    return state.least_counts[level]


@helper
def evaluate(state: State, node: Record) -> bool:
    """Whether the node's own itemset may rank, by Equations 2 to 4. If so, its score goes to the output."""
    settings = state.settings[0]
    weight = _weight(state, node)
    if node.size > 1 and node.count < _least_count(state, int(weight * _FIXED_POINT) + 1):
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
    return score >= _needed(settings, node.size, node.size)


@inlined
def _weigh_rows(state: State, node: Record, weights: Pointer) -> None:
    """For each row, the weight of the itemset with all the tail items that the row holds, rounded up."""
    rows, base, cells = at(state.stack, node.rows), int(_weight(state, node) * _FIXED_POINT) + 1, 0
    for word in range(node.words):
        bits = rows[word]
        while bits:
            weights[64 * word + lowest_bit(bits)] = base
            bits &= bits - 1
    for column in range(node.tail, node.end):
        held = column_rows(state, column)
        weight = int(state.surprisal[state.column_items[column]] * _FIXED_POINT) + 1
        for word in range(node.words):
            bits = rows[word] & held[word]
            while bits:
                weights[64 * word + lowest_bit(bits)] += weight
                bits &= bits - 1
                cells += 1
    state.progress[0].work += 50 + 2 * cells + 3 * (node.end - node.tail) * node.words


@helper
def _narrow_by_items(state: State, node: Record) -> bool:
    """The items' model: a row can support only descendants with the count that its weight needs."""
    rows, shifts, words = at(state.stack, node.rows), at(state.stack, node.shifts), node.words
    needs = at(state.stack, node.top)
    histogram = at(needs, 64 * words)
    _weigh_rows(state, node, needs)
    floor, span = node.min_count, node.count - node.min_count
    width = 0
    while span >> width >= _BUCKETS:
        width += 1
    buckets = (span >> width) + 1
    fill(histogram, 0, buckets + 1)
    for word in range(words):
        bits = rows[word]
        while bits:
            slot = 64 * word + lowest_bit(bits)
            needs[slot] = min(max(_least_count(state, needs[slot]) - floor, 0) >> width, buckets)
            histogram[needs[slot]] += 1 << shifts[word]
            bits &= bits - 1
            state.progress[0].work += 10

    # A count is possible only if that many rows need no more.
    first, last, content = -1, -1, 0
    for bucket in range(buckets):
        content += histogram[bucket]
        if content >= floor + (bucket << width):
            first, last = bucket if first < 0 else first, bucket
    if first < 0:
        return False
    node.min_count = floor + (first << width)
    for word in range(words):
        bits = rows[word]
        while bits:
            if needs[64 * word + lowest_bit(bits)] > last:
                rows[word] ^= bits & -bits
            bits &= bits - 1
    return True


@helper
def _least_count_by_baskets(state: State, node: Record, rows: Pointer, smallest: int, largest: int) -> int:
    """The fewest of these rows, shortest first, that make an itemset of such a size surprising, or 0."""
    settings, lengths = state.settings[0], at(state.stack, node.lengths)
    items, needed = settings.distinct_items, _needed(settings, smallest, largest)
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
    last_v = min(node.end - node.tail, settings.max_size - node.size)
    if v == 1 and _least_count_by_baskets(state, node, rows, node.size + 1, node.size + 1) == node.min_count:
        return True
    planes = at(state.stack, node.top)
    long_enough = at(planes, 40 * words)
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
    while node.tail < node.end:
        if not _narrow_by_items(state, node) or not _narrow_by_baskets(state, node):
            return False
        if not recount_tail(state, node):
            break
    return node.tail < node.end
