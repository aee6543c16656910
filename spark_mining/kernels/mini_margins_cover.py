"""The cells that MINI's picks cover under the margins model, and the p-values that they leave.

Each item of any pick has a bit, and a set of them is `words` words.
"""

import math
from typing import NamedTuple

import numpy as np

from spark_mining.kernels.arrays import IndexedBaskets, Ragged
from spark_mining.kernels.binomial import log_tail
from spark_mining.kernels.compiler import helper, inlined, kernel
from spark_mining.kernels.machine import Pointer, at, int64, pointers, popcount

_TINY = 1e-150
"""A product below this moves into a logarithm, before it can underflow."""


class Rates(NamedTuple):
    """P(t, i) before any pick. It depends on the basket's length and the item's count alone."""

    table: np.ndarray
    """A row for each distinct count, of a column for each distinct length, ascending."""
    rows: np.ndarray
    """By item."""
    baskets: np.ndarray
    """How many baskets have each length."""
    lengths: int
    total: int
    """n."""


class Tiles(NamedTuple):
    """Which cells each pick covers: those of `whole`, in a basket with all of `core` or `least` of them."""

    bits: np.ndarray
    """By item, or -1."""
    core: np.ndarray
    whole: np.ndarray
    least: np.ndarray
    words: int


class Strips(NamedTuple):
    """Baskets of one length in which a pick covered the same new cells, beside the same earlier ones."""

    ends: np.ndarray
    """The strips of pick p are those from `ends[p]` up to `ends[p + 1]`."""
    columns: np.ndarray
    """The length, as a column of `Rates.table`."""
    baskets: np.ndarray
    before: np.ndarray
    added: np.ndarray


@kernel
def count_hits(arrays: IndexedBaskets, items: np.ndarray, hits: np.ndarray) -> None:
    """Add to `hits` how many of the items each row holds."""
    data, by_row = pointers(arrays), pointers(hits)
    for item in items:
        for holder in range(data.holder_offsets[item], data.holder_offsets[item + 1]):
            by_row[data.holders[holder]] += 1


@kernel
def tally_items(arrays: IndexedBaskets, rows: np.ndarray, counts: np.ndarray) -> None:
    """Add to `counts` how many baskets of these rows hold each item."""
    data, by_item = pointers(arrays), pointers(counts)
    for row in rows:
        baskets = 1 << int64(data.shifts[row])
        for cell in range(data.offsets[row], data.offsets[row + 1]):
            by_item[data.items[cell]] += baskets


@kernel
def describe_rows(
    arrays: IndexedBaskets, rows: np.ndarray, tile_arrays: Tiles, before: np.ndarray, held: np.ndarray
) -> None:
    """For each row, the cells that all tiles but the last cover, and which items of the last it holds.

    Both outputs start at zero.
    """
    data, tiles, words = pointers(arrays), pointers(tile_arrays), tile_arrays.words
    last = len(tile_arrays.least) - 1
    for index in range(len(rows)):
        covered, present = at(pointers(before), index * words), at(pointers(held), index * words)
        for cell in range(data.offsets[rows[index]], data.offsets[rows[index] + 1]):
            bit = tiles.bits[data.items[cell]]
            if bit >= 0:
                present[bit >> 6] |= int64(1) << (bit & 63)
        for tile in range(last):
            hits = lacking = 0
            for word in range(words):
                hits += popcount(present[word] & tiles.whole[tile * words + word])
                lacking |= tiles.core[tile * words + word] & ~present[word]
            if hits >= tiles.least[tile] or not lacking:
                for word in range(words):
                    covered[word] |= present[word] & tiles.whole[tile * words + word]
        for word in range(words):
            present[word] &= tiles.whole[last * words + word]


@inlined
def _meet(left: Pointer, right: Pointer, words: int) -> bool:
    shared = 0
    for word in range(words):
        shared |= left[word] & right[word]
    return shared != 0


@inlined
def _log(value: float) -> float:
    return math.log(value) if value > 0 else -math.inf


@helper
def _log_add(one: float, other: float) -> float:
    low, high = min(one, other), max(one, other)
    return high if low == -math.inf else high + math.log1p(math.exp(low - high))


@helper
def _log_expected_uncovered(rates: Rates, chances: Pointer, size: int, terms: Pointer) -> float:
    """ln Σ Π of the chances, as if no cell were certain. Terms are relative to the longest basket's."""
    lengths, log_scale, scale = rates.lengths, 0.0, 1.0
    for column in range(lengths):
        terms[column] = rates.baskets[column]
    for member in range(size):
        own = at(chances, member * lengths)
        if own[lengths - 1] == 0:
            return -math.inf
        scale *= own[lengths - 1]
        if scale < _TINY:
            log_scale, scale = log_scale + math.log(scale), 1.0
        inverse = 1 / own[lengths - 1]
        for column in range(lengths):
            terms[column] *= own[column] * inverse
    total = 0.0
    for column in range(lengths):
        total += terms[column]
    return log_scale + math.log(scale * total)


@helper
def _log_expected_gain(
    strips: Strips,
    pick: int,
    words: int,
    mask: Pointer,
    bits: Pointer,
    chances: Pointer,
    size: int,
    step: int,
) -> tuple[float, int]:
    """ln of what one pick's cells add to the expected count by being certain, and the strips read."""
    total, log_total, read = 0.0, -math.inf, 0
    for strip in range(strips.ends[pick], strips.ends[pick + 1]):
        before, added = at(strips.before, strip * words), at(strips.added, strip * words)
        if not _meet(added, mask, words):
            continue
        own = at(chances, strips.columns[strip])
        uncovered, newly, log_scale = 1.0, 1.0, 0.0
        for member in range(size):
            bit, chance = bits[member], own[member * step]
            is_new = bit >= 0 and added[bit >> 6] >> (bit & 63) & 1 == 1
            is_old = bit >= 0 and before[bit >> 6] >> (bit & 63) & 1 == 1
            newly *= chance if is_new else 1.0
            uncovered *= 1.0 if is_new or is_old else chance
            if 0 < uncovered < _TINY:
                log_scale, uncovered = log_scale + math.log(uncovered), 1.0
        gain = strips.baskets[strip] * uncovered * (1 - newly)
        if log_scale == 0:
            total += gain
        else:
            log_total = _log_add(log_total, log_scale + _log(gain))
        read += 1
    return _log_add(log_total, _log(total)), read


@kernel
def score_itemsets(
    rate_arrays: Rates,
    tile_arrays: Tiles,
    strip_arrays: Strips,
    scales: np.ndarray,
    itemsets: Ragged,
    counts: np.ndarray,
    since: np.ndarray,
    give_up: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    history: np.ndarray,
) -> int:
    """Write ln of the binomial tail to `history[itemset, s]`, for each s ≥ since picks at which it changes.

    The last column takes the largest of those that have none. `scales[s, bit]` is r after s picks. An
    itemset is abandoned once its value is above its `give_up`. Returns the work done.
    """
    rates, tiles, strips = pointers(rate_arrays), pointers(tile_arrays), pointers(strip_arrays)
    mask, bits, terms = pointers(scratch[0]), pointers(scratch[1]), pointers(scratch[2])
    lengths, words, work = rates.lengths, tiles.words, 0
    chances = at(terms, lengths)
    for index in range(len(counts)):
        items = at(pointers(itemsets.values), itemsets.offsets[index])
        size = itemsets.offsets[index + 1] - itemsets.offsets[index]
        for word in range(words):
            mask[word] = 0
        for member in range(size):
            bit = bits[member] = tiles.bits[items[member]]
            if bit >= 0:
                mask[bit >> 6] |= int64(1) << (bit & 63)
        # The latest cover most often gives the heaviest penalty, and so the earliest reason to give up.
        for picks in range(len(tile_arrays.least), since[index] - 1, -1):
            if picks and not _meet(at(tiles.whole, (picks - 1) * words), mask, words):
                continue
            for member in range(size):
                scale = scales[picks, bits[member]] if bits[member] >= 0 else 1.0
                own, plain = (
                    at(chances, member * lengths),
                    at(rates.table, rates.rows[items[member]] * lengths),
                )
                for column in range(lengths):
                    own[column] = min(1.0, scale * plain[column])
            log_expected = _log_expected_uncovered(rates, chances, size, terms)
            work += 300 + (size + 2) * (10 + lengths)
            for pick in range(picks):
                if _meet(at(tiles.whole, pick * words), mask, words):
                    gain, read = _log_expected_gain(strips, pick, words, mask, bits, chances, size, lengths)
                    log_expected = _log_add(log_expected, gain)
                    work += 50 + 2 * (strips.ends[pick + 1] - strips.ends[pick]) + 3 * read * size
            log_p = log_tail(counts[index], rates.total, max(log_expected - math.log(rates.total), -1e30))
            column = min(picks, history.shape[1] - 1)
            history[index, column] = max(history[index, column], log_p)
            if log_p > give_up[index]:
                break
    return work
