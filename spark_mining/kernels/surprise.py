"""MINI's first p-value, as the score −ln p, and the counts that an itemset needs to reach a threshold."""

import math

import numpy as np

from spark_mining.kernels.binomial import log_tail
from spark_mining.kernels.compiler import helper, inlined, kernel
from spark_mining.kernels.machine import Record, at, int64
from spark_mining.kernels.nodes import count_length
from spark_mining.kernels.state import ROUNDING, State

WEIGHT_LEVELS = 1 << 12
_LEVELS_PER_ROOT = 32.0
_FIXED_POINT = 1 << 16
_BEST_SINGLE_SCORE = 0.7  # One item has its expected count, the median, so p is at least a half.
_SLACK = 2e-9  # Scores are compared after rounding to nine decimals.


@kernel
def _significance_cutoffs(
    log_significance: float, items: int, sizes: np.ndarray, cutoffs: np.ndarray
) -> None:
    for index in range(len(sizes)):
        size = sizes[index]
        choices = math.lgamma(items + 1.0) - math.lgamma(size + 1.0) - math.lgamma(items - size + 1.0)
        cutoffs[index] = size * math.log(2.0) + choices - log_significance


def significance_cutoffs(log_significance: float, distinct_items: int, sizes: np.ndarray) -> np.ndarray:
    """The score that an itemset of each size needs: −ln(significance / (2^size · C(m, size)))."""
    cutoffs = np.empty(len(sizes))
    _significance_cutoffs(log_significance, distinct_items, sizes, cutoffs)
    return cutoffs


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
