"""Operations on one node's itemset and columns."""

from spark_mining.kernels.bitmaps import add_to_counters, bit_length, count_both, fill
from spark_mining.kernels.compiler import helper, inlined
from spark_mining.kernels.machine import Pointer, Record, at, popcount
from spark_mining.kernels.state import State


@inlined
def set_column(state: State, column: int, item: int, bits: int, count: int) -> None:
    state.column_items[column] = item
    state.column_bits[column] = bits
    state.column_counts[column] = count


@inlined
def copy_column(state: State, target: int, source: int) -> None:
    set_column(
        state, target, state.column_items[source], state.column_bits[source], state.column_counts[source]
    )


@inlined
def scratch(state: State, node: Record, region: int) -> Pointer:
    """One of the regions that `state.PLANES` and its neighbours name."""
    return at(state.stack, node.top + region * node.words)


@inlined
def column_rows(state: State, column: int) -> Pointer:
    return at(state.stack, state.column_bits[column])


@inlined
def bar_column(state: State, node: Record, column: int) -> None:
    """Move a column from the tail to the barred items. The tail's first column takes its place."""
    item, bits, count = state.column_items[column], state.column_bits[column], state.column_counts[column]
    copy_column(state, column, node.tail)
    set_column(state, node.tail, item, bits, count)
    node.tail += 1


@inlined
def add_item(state: State, node: Record, item: int, optional: int) -> None:
    itemset = at(state.stack, node.itemset)
    entry = 2 * item + optional
    position = node.size
    while position > 0 and itemset[position - 1] > entry:
        itemset[position] = itemset[position - 1]
        position -= 1
    itemset[position] = entry
    node.size += 1
    node.optional += optional


@inlined
def append_item(state: State, node: Record, item: int, optional: int) -> None:
    """As `add_item`, for many items in a row. `sort_itemset` must follow."""
    state.stack[node.itemset + node.size] = 2 * item + optional
    node.size += 1
    node.optional += optional


@inlined
def sort_itemset(state: State, node: Record, in_order: int) -> None:
    """Sort an itemset whose first `in_order` items are sorted. Inserting many one by one is quadratic."""
    itemset, gap = at(state.stack, node.itemset), 1
    while gap * 9 < node.size - in_order:
        gap = 3 * gap + 1
    first = in_order if gap == 1 else 0
    while gap:
        for position in range(max(first, gap), node.size):
            entry, hole = itemset[position], position
            while hole >= gap and itemset[hole - gap] > entry:
                itemset[hole] = itemset[hole - gap]
                hole -= gap
            itemset[hole] = entry
        gap //= 3


@helper
def sort_tail(state: State, node: Record) -> None:
    """Rarest first, then by code: a total order, so that every runner walks the same tree."""
    items, counts = state.column_items, state.column_counts
    first, end = node.tail, node.end
    gap = 1
    while gap * 9 < end - first:
        gap = 3 * gap + 1
    while gap:
        for column in range(first + gap, end):
            item, bits, count = items[column], state.column_bits[column], counts[column]
            hole = column
            while hole - gap >= first and (
                counts[hole - gap] > count or (counts[hole - gap] == count and items[hole - gap] > item)
            ):
                copy_column(state, hole, hole - gap)
                hole -= gap
            set_column(state, hole, item, bits, count)
        gap //= 3


@inlined
def has_outsized_rows(state: State, node: Record) -> bool:
    """Such rows have the last words of a matrix to themselves, and their matrix is never folded."""
    longest = state.stack[node.lengths + node.words - 1] if node.slots >= 0 else 0
    return longest > state.settings[0].longest_ordinary


@inlined
def count_length(state: State, node: Record, rows: Pointer, within: Pointer, word: int) -> tuple[int, int]:
    """The baskets in both sets that are as long as those of `word`, and the first word of longer ones."""
    shifts, lengths = at(state.stack, node.shifts), at(state.stack, node.lengths)
    length, baskets = lengths[word], 0
    while word < node.words and lengths[word] == length:
        baskets += popcount(rows[word] & within[word]) << shifts[word]
        word += 1
    return baskets, word


@helper
def count_extensions(state: State, node: Record, planes: Pointer) -> int:
    """DOFIA's vector EL, each row's number of tail items, as bit planes. Returns how many planes."""
    size, words = node.end - node.tail, node.words
    depth = bit_length(size)
    fill(planes, 0, depth * words)
    for index in range(size):
        rows = column_rows(state, node.tail + index)
        add_to_counters(planes, bit_length(index + 1), rows, at(planes, depth * words), words)
    state.progress[0].work += size * (words * depth // 4 + 12)
    return depth


@helper
def recount_tail(state: State, node: Record) -> bool:
    """Count again after rows were dropped or `min_count` rose. Returns whether the tail lost an item."""
    rows, shifts = at(state.stack, node.rows), at(state.stack, node.shifts)
    node.count = count_both(rows, rows, shifts, node.words)
    kept, end = node.tail, node.end
    for column in range(node.tail, end):
        count = count_both(rows, column_rows(state, column), shifts, node.words)
        if count >= node.min_count:
            set_column(state, kept, state.column_items[column], state.column_bits[column], count)
            kept += 1
    node.end = kept
    state.progress[0].work += (end - node.tail) * (node.words // 2 + 6)
    return kept < end
