"""The two ways to find a child's baskets and count the items in them.

Intersecting the parent's bitmaps wins on dense data. Reading the child's rows wins on sparse data, and
also yields a smaller matrix for everything below.
"""

from spark_mining.kernels import mini_margins, mini_paper
from spark_mining.kernels.bitmaps import count_both, fill, intersect, is_subset
from spark_mining.kernels.compiler import helper, inlined
from spark_mining.kernels.machine import Record, at, int64, lowest_bit
from spark_mining.kernels.nodes import column_rows, copy_column, set_column
from spark_mining.kernels.state import (
    ALL,
    MAXIMAL,
    MINI_MARGINS,
    MINI_PAPER,
    NO_ROOM,
    OPENED,
    REJECTED,
    SCRATCH_BITMAPS,
    State,
)

_IN_ITEMSET = -(1 << 60)
_SHIFTS = 64
_LONG_ROW = 256


@inlined
def has_room(state: State, top: int, words: int, columns_end: int, tail_size: int) -> bool:
    """Whether a node fits, together with the most scratch that a bound may use above it."""
    progress = state.progress[0]
    scratch = (tail_size + SCRATCH_BITMAPS) * words
    return top + scratch <= progress.stack_capacity and columns_end <= progress.column_capacity


@inlined
def repeats_a_sibling(state: State, parent: Record, column: int, is_root: bool) -> bool:
    """Whether an elder sibling has the same baskets, so that the child holds nothing closed.

    Opening the child shows that too, but reads its rows, which is quadratic over a long basket's items.
    """
    if parent.end - parent.tail < _LONG_ROW or state.settings[0].target == ALL:
        return False
    return _repeats_by_rows(state, column) if is_root else _repeats_by_bitmaps(state, parent, column)


@helper
def _repeats_by_rows(state: State, column: int) -> bool:
    """It looks back no further than a row is long, so it never costs more than it might save."""
    data, item = state.data, state.column_items[column]
    rows = data.holder_offsets[item + 1] - data.holder_offsets[item]
    mine = at(data.holders, data.holder_offsets[item])
    length = data.offsets[mine[rows - 1] + 1] - data.offsets[mine[rows - 1]] if rows else 0
    for elder in range(column - 1, max(-1, column - length), -1):
        item = state.column_items[elder]
        if data.holder_offsets[item + 1] - data.holder_offsets[item] == rows:
            theirs, same = at(data.holders, data.holder_offsets[item]), 0
            while same < rows and mine[same] == theirs[same]:
                same += 1
            if same == rows:
                state.progress[0].work += rows + 4 * (column - elder)
                return True
    return False


@helper
def _repeats_by_bitmaps(state: State, parent: Record, column: int) -> bool:
    if parent.row_size < _LONG_ROW:
        return False
    rows, mine = at(state.stack, parent.rows), column_rows(state, column)
    for elder in range(column - 1, max(parent.tail - 1, column - parent.row_size), -1):
        if state.column_counts[elder] != state.column_counts[column]:
            break
        theirs, word = column_rows(state, elder), 0
        while word < parent.words and not rows[word] & mine[word] & ~theirs[word]:
            word += 1
        if word == parent.words:
            state.progress[0].work += parent.words + 4 * (column - elder)
            return True
    return False


@inlined
def is_sparse(state: State, parent: Record, column: int) -> bool:
    """Whether the child is better opened from its rows."""
    if not parent.has_barred_bits:
        return True
    count, words = state.column_counts[column], parent.words
    if words < 3 or parent.slots < 0 or count > 24 * words:
        return False
    later = parent.end - column - 1
    intersections = later * min(later, 6) + (column - parent.barred) // 2
    if state.settings[0].by_length:
        cell_cost = (
            32 if state.settings[0].objective == MINI_PAPER else 4
        )  # DOFIA's bound gains from fewer words.
        return intersections * (words - min(count, 30)) > cell_cost * count * parent.row_size + 300
    return intersections * (words + 8) > 6 * count * parent.row_size + 300


@inlined
def open_by_bitmaps(state: State, parent: Record, column: int, child: Record) -> int:
    words, target = parent.words, state.settings[0].target
    child.rows = child.top
    child.top += words
    if not has_room(state, child.top, words, 2 * parent.end - parent.barred, parent.end - column):
        return NO_ROOM
    rows, shifts = at(state.stack, child.rows), at(state.stack, parent.shifts)
    intersect(rows, at(state.stack, parent.rows), column_rows(state, column), words)
    state.progress[0].work += 40 + (parent.end - column) * (words // 2 + 4) + 2 * (column - parent.barred)
    if target != ALL:
        for barred in range(column - 1, parent.barred - 1, -1):
            if is_subset(rows, column_rows(state, barred), words):
                return REJECTED

    child.count = state.column_counts[column]
    child.words, child.shifts, child.lengths = words, parent.shifts, parent.lengths
    child.slots, child.row_size, child.has_barred_bits = parent.slots, parent.row_size, True
    end = parent.end + column - parent.barred
    child.barred = child.tail = end
    min_count = child.min_count
    for later in range(column + 1, parent.end):
        count = count_both(rows, column_rows(state, later), shifts, words)
        set_column(state, end, state.column_items[later], state.column_bits[later], count)
        end += count >= min_count
    child.end = end
    return OPENED


@inlined
def inherit_barred(state: State, parent: Record, column: int, child: Record) -> None:
    """Bar the parent's barred items and the child's elder siblings, less those too rare to matter."""
    rows, shifts, words = at(state.stack, child.rows), at(state.stack, child.shifts), child.words
    tail_size, maximal = child.end - child.tail, state.settings[0].target == MAXIMAL
    # A subset test stops at the first word that differs, so counting pays only above a large subtree.
    counts = maximal or tail_size * 4 > words + 4 or tail_size > 6
    first = child.tail
    for barred in range(column - 1, parent.barred - 1, -1):
        if not counts or count_both(rows, column_rows(state, barred), shifts, words) >= child.min_count:
            first -= 1
            copy_column(state, first, barred)
            if tail_size == 0:  # One frequent superset settles that a leaf is not maximal.
                break
    child.barred = first
    state.progress[0].work += (column - parent.barred) * (words // 2 + 4 if counts else 1)


@helper
def open_by_rows(state: State, parent: Record, column: int, child: Record, is_root: bool) -> int:
    item = state.column_items[column]
    rows = _gather_holders(state, item) if is_root else _gather_bits(state, parent, column)
    itemset = at(state.stack, child.itemset)
    for index in range(child.size):
        state.tally[itemset[index] >> 1] = _IN_ITEMSET
    distinct = _tally_items(state, rows, child)

    status = REJECTED
    if child.count >= child.min_count:
        if not is_root:
            _place_tail(state, parent)
        status = _choose_columns(state, parent.end, item, distinct, child, is_root)
    if status == OPENED and child.top + rows + _SHIFTS > state.progress[0].stack_capacity:
        status = NO_ROOM
    if status == OPENED:
        if state.settings[0].objective == MINI_PAPER and not state.settings[0].shallow:
            mini_paper.screen(state, child, rows, distinct)
            _drop_rare_barred(state, child)
        elif state.settings[0].objective == MINI_MARGINS and not state.settings[0].shallow:
            mini_margins.screen(state, child, rows, distinct)
            _drop_rare_barred(state, child)
        status = _build_matrix(state, rows, distinct, child)

    for index in range(child.size):
        state.tally[itemset[index] >> 1] = 0
    for index in range(distinct):
        state.tally[state.touched[index]] = 0
    return status


@inlined
def _gather_holders(state: State, item: int) -> int:
    data, rows = state.data, 0
    for index in range(data.holder_offsets[item], data.holder_offsets[item + 1]):
        state.gathered[rows] = data.holders[index]
        rows += int64(state.in_branch[data.holders[index]])
    return rows


@inlined
def _gather_bits(state: State, parent: Record, column: int) -> int:
    mine, held = at(state.stack, parent.rows), column_rows(state, column)
    slots, rows = at(state.stack, parent.slots), 0
    for word in range(parent.words):
        bits = mine[word] & held[word]
        while bits:
            state.gathered[rows] = slots[64 * word + lowest_bit(bits)]
            rows += 1
            bits &= bits - 1
    return rows


@inlined
def _tally_items(state: State, rows: int, child: Record) -> int:
    """Count every item of the gathered rows into `tally`, and list them in `touched`."""
    data, tally, touched = state.data, state.tally, state.touched
    distinct = total = cells = 0
    for index in range(rows):
        row = state.gathered[index]
        weight = 1 << int64(data.shifts[row])
        total += weight
        cells += data.offsets[row + 1] - data.offsets[row]
        for cell in range(data.offsets[row], data.offsets[row + 1]):
            item = data.items[cell]
            before = tally[item]
            tally[item] = before + weight
            touched[distinct] = item
            distinct += before == 0
    child.count = total
    child.row_size = cells // max(rows, 1)
    state.progress[0].work += 150 + 3 * cells + 10 * rows
    return distinct


@inlined
def _place_tail(state: State, parent: Record) -> None:
    """Number the parent's tail above all earlier numberings, so that none needs clearing."""
    progress = state.progress[0]
    if parent.stamp != progress.stamped:
        parent.stamp = progress.stamped = progress.stamps + 1
        progress.stamps += parent.end - parent.tail
        for column in range(parent.tail, parent.end):
            state.place[state.column_items[column]] = parent.stamp + column - parent.tail


@inlined
def _choose_columns(state: State, first: int, added: int, distinct: int, child: Record, is_root: bool) -> int:
    if first + 2 * distinct >= state.progress[0].column_capacity:
        return NO_ROOM
    place = state.root_place if is_root else state.place
    judges_closure = state.settings[0].target != ALL
    barred = end = child.tail = first + distinct
    # Whether an item is frequent, or in the tail, is a coin toss, so neither test is a branch.
    frequent, min_count, own_place, is_rejected = first, child.min_count, place[added], False
    for index in range(distinct):
        item = state.column_items[frequent] = state.touched[index]
        frequent += state.tally[item] >= min_count
    for column in range(frequent - 1, first - 1, -1):
        item = state.column_items[column]
        count, is_later = state.tally[item], place[item] > own_place
        set_column(state, end if is_later else barred - 1, item, 0, count)
        end += is_later
        barred -= not is_later
        is_rejected |= (count == child.count) & (not is_later)
    child.barred, child.end = barred if judges_closure else child.tail, end
    return REJECTED if judges_closure and is_rejected else OPENED


@inlined
def _drop_rare_barred(state: State, node: Record) -> None:
    first = node.tail
    for column in range(node.tail - 1, node.barred - 1, -1):
        if state.column_counts[column] >= node.min_count:
            first -= 1
            copy_column(state, first, column)
    node.barred = first


@inlined
def _assign_slots(state: State, rows: int, child: Record) -> int:
    """Give each gathered row a bit, in a word of rows of its own weight and length. Returns the words."""
    data, slot_of = state.data, at(state.stack, child.top)
    next_slot = at(slot_of, rows)
    by_length, ordinary = state.settings[0].by_length, state.settings[0].longest_ordinary
    words = shifts_open = 0
    length = -1
    for index in range(rows):
        row = state.gathered[index]
        shift = int64(data.shifts[row])
        if data.lengths[row] != length and (by_length or length <= ordinary < data.lengths[row]):
            length, shifts_open = data.lengths[row], 0
        if not shifts_open >> shift & 1 or next_slot[shift] & 63 == 0:
            shifts_open |= 1 << shift
            next_slot[shift] = 64 * words
            words += 1
        slot_of[index] = next_slot[shift]
        next_slot[shift] += 1
    return words


@inlined
def _build_matrix(state: State, rows: int, distinct: int, child: Record) -> int:
    data, stack, tail_size = state.data, state.stack, child.end - child.tail
    slot_of = at(stack, child.top)
    words = child.words = _assign_slots(state, rows, child)
    # Barred items can far outnumber the tail. If so they get no bits, and children are opened by rows.
    child.has_barred_bits = (child.tail - child.barred) * words <= 2 * rows * child.row_size + 256
    first = child.barred if child.has_barred_bits and tail_size else child.tail
    child.slots = child.top + rows
    child.shifts = child.slots + 64 * words
    child.lengths = child.shifts + words
    child.rows = child.lengths + words
    unused = child.rows + words
    child.top = unused + (1 + child.end - first) * words
    if not has_room(state, child.top, words, child.end, tail_size):
        return NO_ROOM

    # `tally` now says where each item's bits go. Items without a column share one that nobody reads.
    bits_of = state.tally
    fill(at(stack, child.rows), 0, child.top - child.rows)
    for index in range(child.size):
        bits_of[stack[child.itemset + index] >> 1] = unused
    for index in range(distinct):
        bits_of[state.touched[index]] = unused
    for column in range(first, child.end):
        state.column_bits[column] = bits_of[state.column_items[column]] = (
            unused + (1 + column - first) * words
        )

    slots, shifts, lengths = at(stack, child.slots), at(stack, child.shifts), at(stack, child.lengths)
    present = at(stack, child.rows)
    for index in range(rows):
        row, slot = state.gathered[index], slot_of[index]
        word, bit = slot >> 6, 1 << (slot & 63)
        slots[slot], shifts[word], lengths[word] = row, data.shifts[row], data.lengths[row]
        present[word] |= bit
        if tail_size:
            for cell in range(data.offsets[row], data.offsets[row + 1]):
                stack[bits_of[data.items[cell]] + word] |= bit
    return OPENED
