"""MINI's bounds on the first p-value below a node. docs/methods.md shows why they are sound.

A score is the lesser of those under the two null models, so each model can rule out a subtree alone.
Every bound raises the node's least count, which shortens its tail, which tightens the next bound.
"""

from spark_mining.kernels.compiler import helper, inlined
from spark_mining.kernels.machine import Record, at, int64
from spark_mining.kernels.nodes import copy_column
from spark_mining.kernels.state import State
from spark_mining.kernels.surprise import count_for_size, count_for_weight, discounted, rounded_up, weight_of

_SIZE_BITS = 20


@inlined
def _column_weight(state: State, column: int) -> int:
    return rounded_up(state.surprisal[state.column_items[column]])


@inlined
def _count_for(state: State, weight: int, size: int) -> int:
    return max(count_for_weight(state, weight), count_for_size(state, size))


@helper
def narrow(state: State, node: Record) -> None:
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
        narrow(state, node)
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
