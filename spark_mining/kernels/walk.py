"""The depth-first search that serves every miner.

Itemsets grow by prefix-preserving extension, as in LCM: a node takes in the tail items that all its
baskets hold, and is rejected if they all hold a barred one. Each closed itemset is so reached exactly
once, with no shared store of results.
"""

from spark_mining.kernels import dofia, folds, mini_margins, mini_paper
from spark_mining.kernels.bitmaps import count_both, intersect
from spark_mining.kernels.children import (
    inherit_barred,
    is_sparse,
    open_by_bitmaps,
    open_by_rows,
    repeats_a_sibling,
)
from spark_mining.kernels.compiler import helper, inlined, kernel
from spark_mining.kernels.machine import Record, at, pointers
from spark_mining.kernels.nodes import (
    add_item,
    append_item,
    column_rows,
    copy_column,
    sort_itemset,
    sort_tail,
)
from spark_mining.kernels.state import (
    ALL,
    BUDGET_SPENT,
    CLOSED,
    DOFIA,
    DONE,
    MAXIMAL,
    MINI_MARGINS,
    MINI_PAPER,
    NEEDS_ROOM,
    NO_ROOM,
    OPENED,
    OUTPUT_FULL,
    REJECTED,
    State,
)


@kernel
def walk(arrays: State) -> int:
    """Open nodes until the branch is done, the budget is spent or a buffer is full, and say which."""
    state = pointers(arrays)
    progress, output = state.progress[0], state.output
    while progress.depth >= 0:
        parent = state.frames[progress.depth]
        if parent.next >= parent.stop:
            progress.depth -= 1
            continue
        if progress.work >= progress.budget:
            return BUDGET_SPENT
        if (
            progress.emitted >= progress.emit_limit
            or output.offsets[progress.emitted] > progress.items_capacity
            or output.length_offsets[progress.emitted] > progress.lengths_capacity
        ):
            return OUTPUT_FULL

        if folds.is_due(state, parent) and not folds.fold(state, parent):
            return NEEDS_ROOM
        child = state.frames[progress.depth + 1]
        work = progress.work
        status = _visit(state, parent, child, progress.depth == 0)
        if status == NO_ROOM:
            progress.work = work  # The count of work must not depend on the size of the buffers.
            return NEEDS_ROOM
        parent.next += 1
        progress.nodes += 1
        if status == OPENED and child.stop:
            progress.depth += 1
    return DONE


@inlined
def _visit(state: State, parent: Record, child: Record, is_root: bool) -> int:
    """Open the parent's next child, report it if it qualifies, and leave its own children ready."""
    settings, column = state.settings[0], parent.tail + parent.next
    if repeats_a_sibling(state, parent, column, is_root):
        return REJECTED
    # Room for the child's itemset, were it to take in the whole tail.
    child.itemset, child.top = parent.top, parent.top + parent.size + parent.end - column
    if child.top >= state.progress[0].stack_capacity:
        return NO_ROOM
    for index in range(parent.size):
        state.stack[child.itemset + index] = state.stack[parent.itemset + index]
    child.size, child.optional, child.min_count = parent.size, parent.optional, parent.min_count
    add_item(state, child, state.column_items[column], 0)

    by_rows = is_root or is_sparse(state, parent, column)
    if by_rows:
        status = open_by_rows(state, parent, column, child, is_root)
    else:
        status = open_by_bitmaps(state, parent, column, child)
    if status != OPENED:
        return status

    keeps_whole_tail = child.end - child.tail == parent.end - column - 1
    _absorb_perfect_items(state, child)
    if settings.target != MAXIMAL:
        _report(state, child)
    if child.tail < child.end and not _has_hope(state, child):
        child.end = child.tail
        if settings.target == MAXIMAL:
            child.stop = 0
            return OPENED
    if not by_rows and (settings.target == MAXIMAL or (settings.target == CLOSED and child.tail < child.end)):
        inherit_barred(state, parent, column, child)
    if settings.target == MAXIMAL and _settles_maximal(state, child) and keeps_whole_tail:
        parent.stop = parent.next + 1  # Everything under the later siblings is a subset of this one.

    sort_tail(state, child)
    # The last children have the shortest tails, which may leave them short of `min_size`.
    too_small = max(0, settings.min_size - child.size - 1)
    child.next, child.stop, child.stamp = 0, max(0, child.end - child.tail - too_small), -1
    if settings.objective == MINI_MARGINS and child.stop and not settings.shallow:
        child.stop = min(child.stop, mini_margins.hopeful_children(state, child))
    child.unfolded_since = state.progress[0].work
    return OPENED


@inlined
def _absorb_perfect_items(state: State, node: Record) -> None:
    """Move into the itemset the tail items that cost no basket. Over all itemsets they are optional."""
    settings, kept, in_order = state.settings[0], node.tail, node.size
    if settings.target == ALL and node.optional + node.end - node.tail > settings.max_optional:
        sort_tail(state, node)  # Only some may fit, and the order of the rows must not choose which.
    for column in range(node.tail, node.end):
        item = state.column_items[column]
        if state.column_counts[column] == node.count:
            optional = 1 if settings.target == ALL and not state.required[item] else 0
            if node.optional + optional <= settings.max_optional:
                append_item(state, node, item, optional)
                continue
        copy_column(state, kept, column)
        kept += 1
    node.end = kept
    sort_itemset(state, node, in_order)


@inlined
def _has_hope(state: State, node: Record) -> bool:
    """Whether any descendant can qualify. A bound may also narrow the node's rows and tail."""
    settings = state.settings[0]
    if node.size - node.optional >= settings.max_size or node.size + node.end - node.tail < settings.min_size:
        return False
    if settings.shallow:
        return True
    if settings.objective == DOFIA:
        return dofia.narrow(state, node)
    if settings.objective == MINI_PAPER:
        return mini_paper.narrow(state, node)
    if settings.objective == MINI_MARGINS:
        return mini_margins.narrow(state, node)
    return True


@inlined
def _report(state: State, node: Record) -> None:
    settings, progress, output = state.settings[0], state.progress[0], state.output
    if node.size < settings.min_size or node.size - node.optional > settings.max_size:
        return
    index = progress.emitted
    output.length_offsets[index + 1] = output.length_offsets[index]
    if settings.objective == DOFIA and not dofia.evaluate(state, node):
        return
    if settings.objective == MINI_PAPER and not mini_paper.evaluate(state, node):
        return
    if settings.objective == MINI_MARGINS and not mini_margins.evaluate(state, node):
        return
    itemset, items = at(state.stack, node.itemset), at(output.items, output.offsets[index])
    flag_bits = 0 if settings.target == ALL else 1
    for position in range(node.size):
        items[position] = itemset[position] >> flag_bits
    output.offsets[index + 1] = output.offsets[index] + node.size
    output.counts[index] = node.count
    progress.emitted += 1


@helper
def _settles_maximal(state: State, node: Record) -> bool:
    """If the itemset is frequent with its whole tail, report that alone, unless a barred item extends it."""
    is_maximal = node.barred == node.tail
    if node.tail < node.end:
        if state.settings[0].shallow or not node.has_barred_bits:
            return False
        rows, shifts, words = at(state.stack, node.top), at(state.stack, node.shifts), node.words
        holders, count = at(state.stack, node.rows), 0
        for column in range(node.tail, node.end):
            count = count_both(holders, column_rows(state, column), shifts, words)
            if count < node.min_count:
                return False
            intersect(rows, holders, column_rows(state, column), words)
            holders = rows
        barred = node.tail - 1
        while (
            barred >= node.barred
            and count_both(rows, column_rows(state, barred), shifts, words) < node.min_count
        ):
            barred -= 1
        is_maximal = barred < node.barred
        for column in range(node.tail, node.end):
            append_item(state, node, state.column_items[column], 0)
        sort_itemset(state, node, node.size - (node.end - node.tail))
        node.count, node.end = count, node.tail
    if is_maximal:
        _report(state, node)
    return True
