"""Merging the rows of a node that agree on the tail items still to come.

Deep in dense data, many rows differ only in items that are settled. Merging them makes the cost of a
node follow the number of distinct rows rather than of baskets, which is FP-growth's strength. A merged
row keeps the barred items that all its rows hold, which is all that the test of closedness needs.
"""

from spark_mining.kernels.bitmaps import bit_length, fill
from spark_mining.kernels.compiler import helper, inlined
from spark_mining.kernels.machine import Pointer, Record, at, lowest_bit, popcount
from spark_mining.kernels.nodes import column_rows, has_outsized_rows
from spark_mining.kernels.rows import scramble
from spark_mining.kernels.state import ALL, MAXIMAL, State

_WORK_PER_WORD = 400
_LEAST_WORDS = 24
_LEAST_TAIL = 6
_SHIFTS = 64
_SWAP_MASKS = (
    0x5555555555555555,
    0x3333333333333333,
    0x0F0F0F0F0F0F0F0F,
    0x00FF00FF00FF00FF,
    0x0000FFFF0000FFFF,
    0x00000000FFFFFFFF,
)


@inlined
def _first_column(state: State, node: Record) -> int:
    return node.tail + node.next if state.settings[0].target == ALL else node.barred


@inlined
def is_due(state: State, node: Record) -> bool:
    """A subtree's size is hard to foresee, so a node is folded once its children have cost as much."""
    return (
        node.words >= _LEAST_WORDS
        and node.stop - node.next >= _LEAST_TAIL
        and state.progress[0].work - node.unfolded_since > _WORK_PER_WORD * node.words
        and node.end - _first_column(state, node) <= 64
        and node.has_barred_bits != 0
        and not state.settings[0].by_length
        and not has_outsized_rows(state, node)
    )


@helper
def _transpose(block: Pointer) -> None:
    """Swap the rows and columns of 64 × 64 bits, by swapping ever smaller squares."""
    for level in range(6):
        span, mask = 1 << level, _SWAP_MASKS[level]
        for start in range(0, 64, 2 * span):
            low, high = at(block, start), at(block, start + span)
            for index in range(span):
                swapped = (low[index] >> span ^ high[index]) & mask
                low[index] ^= swapped << span
                high[index] ^= swapped


@inlined
def _merge_rows(state: State, node: Record, block: Pointer, table: Pointer, slots: int) -> None:
    """Fill a hash table with pairs: a row's items as bits, one for each column, and its weight."""
    rows, shifts = at(state.stack, node.rows), at(state.stack, node.shifts)
    first = _first_column(state, node)
    tail_bits = -1 << (node.tail + node.next - first)
    # Maximality needs the counts of barred items, so there rows must agree on those too.
    key_bits = -1 if state.settings[0].target == MAXIMAL else tail_bits
    fill(table, 0, 2 * slots)
    for word in range(node.words):
        bits = rows[word]
        if not bits:
            continue
        fill(block, 0, 64)
        for column in range(first, node.end):
            block[column - first] = column_rows(state, column)[word]
        _transpose(block)
        while bits:
            row = block[lowest_bit(bits)]
            bits &= bits - 1
            if row & tail_bits:
                slot = scramble(row & key_bits) & (slots - 1)
                while table[2 * slot] and (table[2 * slot] ^ row) & key_bits:
                    slot = (slot + 1) & (slots - 1)
                table[2 * slot] = table[2 * slot] & row if table[2 * slot] else row
                table[2 * slot + 1] += 1 << shifts[word]


@helper
def fold(state: State, node: Record) -> bool:
    """Give the node a matrix of merged rows, if that is smaller. Returns False if it needs more room."""
    stack, first, rows = state.stack, _first_column(state, node), 0
    for word in range(node.words):
        rows += popcount(stack[node.rows + word])
    if state.settings[0].target != MAXIMAL:
        rows = min(rows, 1 << min(node.end - node.tail - node.next, 40))
    slots = 2 << bit_length(rows)
    # The new matrix is no larger than the old, and goes below the scratch.
    scratch = node.top + (node.end - first + 2) * node.words
    if scratch + 64 * node.words + 2 * slots + 2 * _SHIFTS > state.progress[0].stack_capacity:
        return False
    blocks = at(stack, scratch)
    next_slot = at(blocks, 64 * node.words)
    table = at(next_slot, _SHIFTS)
    _merge_rows(state, node, blocks, table, slots)

    # A weight is spelt in binary: the row goes into one word for each bit of it.
    fill(next_slot, 0, _SHIFTS)
    for slot in range(slots):
        weight = table[2 * slot + 1]
        while weight:
            next_slot[lowest_bit(weight)] += 1
            weight &= weight - 1
    words = 0
    for shift in range(_SHIFTS):
        needed, next_slot[shift] = (next_slot[shift] + 63) >> 6, 64 * words
        fill(at(stack, node.top + words), shift, min(needed, node.words - words))
        words += needed
    progress = state.progress[0]
    progress.work += _WORK_PER_WORD * node.words
    if 4 * words > 3 * node.words:
        node.unfolded_since = progress.work + 8 * _WORK_PER_WORD * node.words
        return True

    fill(blocks, 0, 64 * words)
    for slot in range(slots):
        weight = table[2 * slot + 1]
        while weight:
            blocks[next_slot[lowest_bit(weight)]] = table[2 * slot]
            next_slot[lowest_bit(weight)] += 1
            weight &= weight - 1
    node.shifts, node.rows, node.words, node.slots = node.top, node.top + words, words, -1
    node.top = node.rows + (1 + node.end - first) * words
    node.unfolded_since = progress.work
    _store_columns(state, node, blocks)
    return True


@inlined
def _store_columns(state: State, node: Record, blocks: Pointer) -> None:
    first = _first_column(state, node)
    for column in range(first, node.end):
        state.column_bits[column] = node.rows + (1 + column - first) * node.words
    for word in range(node.words):
        block, present = at(blocks, 64 * word), 0
        _transpose(block)
        for column in range(first, node.end):
            column_rows(state, column)[word] = block[column - first]
            present |= block[column - first]
        state.stack[node.rows + word] = present
