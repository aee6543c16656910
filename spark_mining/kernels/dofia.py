"""DOFIA's quality and its bounds. docs/methods.md shows why each bound is sound.

In the paper's terms a descendant adds v tail items and keeps u baskets. At best those are the u
shortest of the rows that have v tail items, so every bound is one scan from short rows to long.
"""

from spark_mining.kernels.bitmaps import count_both, select_at_least
from spark_mining.kernels.compiler import helper, inlined
from spark_mining.kernels.machine import Pointer, Record, at
from spark_mining.kernels.nodes import (
    bar_column,
    column_rows,
    count_extensions,
    count_length,
    recount_tail,
    scratch,
)
from spark_mining.kernels.state import (
    F1,
    FULL_ROWS,
    HOPEFUL_ROWS,
    OTHER_ROWS,
    PLANES,
    PRODUCT,
    ROUNDING,
    SPARE_ROWS,
    SUM,
    State,
)

# How a possible itemset stands against the k-th best. A tie is one that only the items can settle.
_WORSE, _TIED, _BETTER = range(3)


@inlined
def quality_of(settings: Record, support: float, occupancy: float) -> float:
    if settings.quality == SUM:
        return support + settings.occupancy_weight * occupancy
    if settings.quality == F1:
        return 2 * support * occupancy / (support + occupancy)
    return support * occupancy if settings.quality == PRODUCT else occupancy


@inlined
def _occupancy(settings: Record, size: int, count: int, total: float) -> float:
    """`total` is Σ|t| for harmonic occupancy and Σ1/|t| for arithmetic."""
    return size * total / count if settings.arithmetic else size * count / total


@inlined
def _term(settings: Record, length: int) -> float:
    return 1 / length if settings.arithmetic else float(length)


@helper
def _standing(state: State, node: Record, size: int, count: int, total: float) -> int:
    settings = state.settings[0]
    occupancy = _occupancy(settings, size, count, total)
    quality = quality_of(settings, count / settings.baskets, occupancy)
    if occupancy * (1 + ROUNDING) < settings.min_occupancy or quality * (1 + ROUNDING) < settings.threshold:
        return _WORSE
    if quality * (1 - ROUNDING) > settings.threshold or count > settings.cutoff_count:
        return _BETTER

    # Quality rises with both of its arguments, so with neither above the cutoff's it is no higher.
    if settings.quality != SUM or settings.occupancy_weight > 0:
        lengths = at(state.stack, node.lengths)
        if settings.cutoff_denominator == 0 or (
            settings.arithmetic and lengths[0] != lengths[node.words - 1]
        ):
            return _BETTER
        if occupancy > settings.cutoff_numerator / settings.cutoff_denominator * (1 + ROUNDING):
            return _BETTER
        cells = count * lengths[0] if settings.arithmetic else int(total)
        # The products may wrap around, but they are nearly equal, so their difference is exact.
        if size * count * settings.cutoff_denominator - settings.cutoff_numerator * cells > 0:
            return _BETTER
    if count < settings.cutoff_count or size < settings.cutoff_size:
        return _WORSE
    return _TIED if size == settings.cutoff_size else _BETTER


@helper
def evaluate(state: State, node: Record) -> bool:
    """Whether the node's own itemset may rank. If so, its lengths go to the output for exact scoring."""
    settings, output, index = state.settings[0], state.output, state.progress[0].emitted
    rows, lengths = at(state.stack, node.rows), at(state.stack, node.lengths)
    record = at(output.lengths, output.length_offsets[index])
    total, written, word = 0.0, 0, 0
    while word < node.words:
        length = lengths[word]
        baskets, word = count_length(state, node, rows, rows, word)
        total += baskets * _term(settings, length)
        if baskets and settings.arithmetic:
            record[written], record[written + 1] = length, baskets
            written += 2
    if not settings.arithmetic:
        record[0], written = int(total), 1
    output.length_offsets[index + 1] += written
    return _standing(state, node, min(node.size, settings.max_size), node.count, total) != _WORSE


@helper
def _scan(
    state: State, node: Record, rows: Pointer, within: Pointer, size: int, most: int, count: int, total: float
) -> tuple[int, int]:
    """The best standing of an itemset of this size in at most `most` baskets, and the least count it needs.

    It has the `count` baskets that sum to `total` for certain, and any of those in both row sets. Among
    rows of one length quality has no peak between the ends, so only the ends are tried.
    """
    settings, lengths = state.settings[0], at(state.stack, node.lengths)
    best, least, word = _WORSE, most + 1, 0
    if count >= node.min_count:
        best = _standing(state, node, size, count, total)
        least = count if best != _WORSE else least
    while word < node.words and count < most and best != _BETTER:
        length = lengths[word]
        baskets, word = count_length(state, node, rows, within, word)
        term = _term(settings, length)
        low, high = max(count + 1, node.min_count), min(count + baskets, most)
        if low <= high:
            occupancy = _occupancy(settings, size, low, total + (low - count) * term)
            ceiling = max(occupancy, size / length) * (1 + ROUNDING)
            if ceiling < settings.min_occupancy:
                break
            if quality_of(settings, most / settings.baskets, ceiling) < settings.threshold:
                break
            high = _last_dominant(settings, size, low, high, count, total, term)
            at_low = _standing(state, node, size, low, total + (low - count) * term)
            at_high = _standing(state, node, size, high, total + (high - count) * term)
            if best == _WORSE and at_low == _WORSE and at_high != _WORSE:
                while high - low > 1:
                    middle = (low + high) // 2
                    if _standing(state, node, size, middle, total + (middle - count) * term) == _WORSE:
                        low = middle
                    else:
                        high = middle
                least = high
            elif best == _WORSE and at_low != _WORSE:
                least = low
            best = max(best, max(at_low, at_high))
        count += baskets
        total += baskets * term
    state.progress[0].work += 20 + 3 * word
    return best, least


@inlined
def _last_dominant(
    settings: Record, size: int, low: int, high: int, count: int, total: float, term: float
) -> int:
    """Lower `high` to the last count at which occupancy, if it is falling through β, still reaches it."""
    needed = settings.min_occupancy / (1 + ROUNDING)
    if _occupancy(settings, size, high, total + (high - count) * term) >= needed:
        return high
    while high - low > 1:
        middle = (low + high) // 2
        if _occupancy(settings, size, middle, total + (middle - count) * term) >= needed:
            low = middle
        else:
            high = middle
    return low


@helper
def _may_precede_cutoff(state: State, node: Record) -> bool:
    """Whether a descendant of the cutoff's size can sort before the cutoff's items.

    It would need an item that the cutoff lacks, below the first of the cutoff's items that it cannot have.
    """
    size, available = state.settings[0].cutoff_size, state.tally
    for index in range(node.size):
        available[state.stack[node.itemset + index] >> 1] = 1
    for column in range(node.tail, node.end):
        available[state.column_items[column]] = 1
    shared = 0
    while shared < size - 1 and available[state.cutoff_items[shared]]:
        shared += 1
    limit, below = state.cutoff_items[shared], 0
    for index in range(node.size):
        item = state.stack[node.itemset + index] >> 1
        below += item < limit
        available[item] = 0
    for column in range(node.tail, node.end):
        below += state.column_items[column] < limit
        available[state.column_items[column]] = 0
    return below > shared


@helper
def _split_off_full_rows(state: State, node: Record, depth: int) -> tuple[int, float]:
    """Remark 1: rows that hold the whole tail support every descendant. Returns their count and total."""
    rows, lengths = at(state.stack, node.rows), at(state.stack, node.lengths)
    full, others = scratch(state, node, FULL_ROWS), scratch(state, node, OTHER_ROWS)
    select_at_least(full, rows, scratch(state, node, PLANES), depth, node.end - node.tail, node.words)
    count, total, word = 0, 0.0, 0
    for index in range(node.words):
        others[index] = rows[index] & ~full[index]
    while word < node.words:
        length = lengths[word]
        baskets, word = count_length(state, node, full, full, word)
        if baskets:
            count += baskets
            total += baskets * _term(state.settings[0], length)
    return count, total


@helper
def _baskets_lost_per_item(state: State, node: Record, depth: int) -> float:
    """Each added item loses the baskets that lack it, and one basket lacks only so many of the tail."""
    rows, shifts, words = at(state.stack, node.rows), at(state.stack, node.shifts), node.words
    planes, long_enough = scratch(state, node, PLANES), scratch(state, node, SPARE_ROWS)
    least_extension = commonest = 0
    for bit in range(depth - 1, -1, -1):
        select_at_least(long_enough, rows, planes, depth, least_extension + (1 << bit), words)
        least_extension += (count_both(long_enough, long_enough, shifts, words) == node.count) << bit
    for column in range(node.tail, node.end):
        commonest = max(commonest, state.column_counts[column])
    state.progress[0].work += depth * depth * words // 3
    return (node.count - commonest) / max(1, node.end - node.tail - least_extension)


@inlined
def _rows_to_draw_on(state: State, node: Record, long_enough: Pointer, depth: int, v: int) -> Pointer:
    """The rows from which a bound takes its u shortest, given those with EL ≥ v.

    F′ (§4.2.2) takes just those. F̂ (§4.2.3) takes all whose EL reaches the start of v's interval, and
    F (§4.2.1) is the case of one interval for every v.
    """
    interval = state.settings[0].interval
    if interval == 1:
        return long_enough
    looser, others = scratch(state, node, SPARE_ROWS), scratch(state, node, OTHER_ROWS)
    select_at_least(looser, others, scratch(state, node, PLANES), depth, v - v % interval, node.words)
    return looser


@helper
def _bound_each_v(
    state: State, node: Record, depth: int, first_v: int, last_v: int, sure: int, sure_total: float
) -> tuple[int, int, int]:
    """The best standing of any descendant, the least u that passes, and how many values of v pass.

    Those values are left in `state.touched`, and the rows with EL ≥ v of each in HOPEFUL_ROWS.
    """
    settings, words, shifts = state.settings[0], node.words, at(state.stack, node.shifts)
    planes, others = scratch(state, node, PLANES), scratch(state, node, OTHER_ROWS)
    lost = _baskets_lost_per_item(state, node, depth) if settings.peels else 0.0
    best, least_u, passing = _WORSE, node.count, 0
    for v in range(first_v, last_v + 1):
        long_enough = scratch(state, node, HOPEFUL_ROWS + passing)
        select_at_least(long_enough, others, planes, depth, v, words)
        most_u = min(
            sure + count_both(long_enough, long_enough, shifts, words), int(node.count - v * lost + 1e-6)
        )
        state.progress[0].work += 20 + depth * words // 3
        if most_u < node.min_count:
            break
        rows, size = (
            _rows_to_draw_on(state, node, long_enough, depth, v),
            min(node.size + v, settings.max_size),
        )
        standing, u = _scan(state, node, rows, rows, size, most_u, sure, sure_total)
        if standing != _WORSE:
            best, least_u = max(best, standing), min(least_u, u)
            state.touched[passing] = v
            passing += 1
    return best, least_u, passing


@inlined
def _peel_rows(state: State, node: Record) -> bool:
    """Drop the rows whose EL is below the least v that passed. Returns whether the tail lost an item."""
    rows, full = at(state.stack, node.rows), scratch(state, node, FULL_ROWS)
    hopeful = scratch(state, node, HOPEFUL_ROWS)
    for word in range(node.words):
        rows[word] = hopeful[word] | full[word]
    return recount_tail(state, node)


@helper
def _peel_items(state: State, node: Record, passing: int, sure: int, sure_total: float) -> bool:
    """Drop each tail item on whose own baskets the bound fails for every v. Returns whether any went."""
    first = node.tail
    for column in range(node.tail, node.end):
        held, most_u = column_rows(state, column), state.column_counts[column]
        index, standing = passing, _WORSE
        while index and standing == _WORSE:
            index -= 1
            size = min(node.size + state.touched[index], state.settings[0].max_size)
            rows = scratch(state, node, HOPEFUL_ROWS + index)
            standing = _scan(state, node, rows, held, size, most_u, sure, sure_total)[0]
        if standing == _WORSE:
            bar_column(state, node, column)
    return node.tail > first


@helper
def narrow(state: State, node: Record) -> bool:
    """Whether the bound leaves any descendant possible.

    When peeling, it also drops the rows and tail items that none of those can use, until none is left.
    """
    settings = state.settings[0]
    first_v = max(1, settings.min_size - node.size)
    last_v = max(1, settings.max_size - node.size)
    while settings.interval and node.tail < node.end:
        last_v = min(last_v, node.end - node.tail)
        depth = count_extensions(state, node, scratch(state, node, PLANES))
        sure, sure_total = _split_off_full_rows(state, node, depth)
        best, least_u, passing = _bound_each_v(state, node, depth, first_v, last_v, sure, sure_total)
        if best == _WORSE or (best == _TIED and not _may_precede_cutoff(state, node)):
            return False
        if not settings.peels:
            return True
        node.min_count, first_v, last_v = least_u, state.touched[0], state.touched[passing - 1]
        lost_by_rows = _peel_rows(state, node)
        if not _peel_items(state, node, passing, sure, sure_total) and not lost_by_rows:
            break
    return node.tail < node.end
