"""Laying baskets out for the search, and finding the rows that hold an itemset."""

import numpy as np

from spark_mining.kernels.arrays import Baskets, IndexedBaskets, Ragged, offsets_of
from spark_mining.kernels.compiler import helper, inlined, kernel
from spark_mining.kernels.machine import Pointer, int64, lowest_bit, pointers
from spark_mining.kernels.rows import count_values, take_rows

# Each weight needs words of its own in a matrix, so a few copies are cheaper kept apart.
_LEAST_MERGED = 8
# While they take this little room, rarer items get bitmaps too.
_SPARE_WORDS = 1 << 19


def index(baskets: Baskets, item_count: int) -> IndexedBaskets:
    """Index baskets whose codes are below `item_count`."""
    rows, shifts = _powers_of_two(baskets.weights)
    lengths = baskets.lengths[rows]
    narrow = lengths.astype(np.uint16) if lengths.max(initial=0) < 1 << 16 else lengths  # Sorts by radix.
    order = np.argsort(narrow, kind="stable")
    offsets, items = take_rows(Ragged(baskets.offsets, baskets.items), rows[order])
    holder_counts = np.zeros(item_count, np.int64)
    count_values(items, holder_counts)

    # Below this share of the rows, an item's bitmap would be larger than its list of rows.
    has_bitmap, words = holder_counts * 32 >= max(len(rows), 1), (len(rows) + 63) // 64
    if (spare := min(len(items), _SPARE_WORDS) // max(words, 1)) < item_count:
        has_bitmap |= holder_counts > np.partition(holder_counts, -spare - 1)[-spare - 1]
    else:
        has_bitmap[:] = True
    data = IndexedBaskets(
        offsets=offsets,
        items=items,
        lengths=lengths[order].astype(np.int32),
        shifts=shifts[order],
        holder_offsets=offsets_of(holder_counts),
        holders=np.empty(len(items), np.int32),
        bitmap_starts=np.where(has_bitmap, (np.cumsum(has_bitmap) - 1) * words, -1),
        bitmaps=np.zeros(int(has_bitmap.sum()) * words, np.int64),
    )
    _list_holders(data, data.holder_offsets.copy())
    return data


def _powers_of_two(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row as copies whose weights are powers of two: the copies' rows, and their exponents."""
    light = weights < _LEAST_MERGED
    rows = [np.repeat(np.arange(len(weights)), np.where(light, weights, 0))]
    heavy = np.flatnonzero(~light)
    exponents = range(int(weights.max(initial=0)).bit_length())
    rows += [heavy[weights[heavy] >> exponent & 1 == 1] for exponent in exponents]
    shifts = np.repeat(np.array([0, *exponents], np.int8), [len(each) for each in rows])
    return np.concatenate(rows), shifts


@kernel
def _list_holders(arrays: IndexedBaskets, ends: np.ndarray) -> None:
    data, next_holder = pointers(arrays), pointers(ends)
    for row in range(len(arrays.lengths)):
        for cell in range(data.offsets[row], data.offsets[row + 1]):
            item = data.items[cell]
            data.holders[next_holder[item]] = row
            next_holder[item] += 1
    for item in range(len(arrays.bitmap_starts)):
        start = data.bitmap_starts[item]
        if start >= 0:
            for holder in range(data.holder_offsets[item], data.holder_offsets[item + 1]):
                row = int64(data.holders[holder])
                data.bitmaps[start + (row >> 6)] |= 1 << (row & 63)


@inlined
def _holds(data: IndexedBaskets, row: int, item: int) -> bool:
    if data.bitmap_starts[item] >= 0:
        return data.bitmaps[data.bitmap_starts[item] + (row >> 6)] >> (row & 63) & 1 == 1
    cell, end = data.offsets[row], data.offsets[row + 1]
    while cell < end and data.items[cell] != item:
        cell += 1
    return cell < end


@helper
def find_rows(data: IndexedBaskets, row_count: int, itemset: Pointer, size: int, rows: Pointer) -> int:
    """Write the rows that hold a non-empty itemset, ascending, and return how many they are."""
    starts, rarest, found = data.holder_offsets, itemset[0], 0
    for index in range(size):
        item = itemset[index]
        if starts[item + 1] - starts[item] < starts[rarest + 1] - starts[rarest]:
            rarest = item
    if data.bitmap_starts[rarest] >= 0 and (starts[rarest + 1] - starts[rarest]) * 128 > row_count:
        for word in range((row_count + 63) >> 6):
            bits = data.bitmaps[data.bitmap_starts[rarest] + word]
            for index in range(size if bits else 0):
                bits &= data.bitmaps[data.bitmap_starts[itemset[index]] + word]
            while bits:
                rows[found] = 64 * word + lowest_bit(bits)
                found += 1
                bits &= bits - 1
        return found
    for holder in range(starts[rarest], starts[rarest + 1]):
        row, index = int64(data.holders[holder]), 0
        while index < size and (itemset[index] == rarest or _holds(data, row, itemset[index])):
            index += 1
        if index == size:
            rows[found] = row
            found += 1
    return found


@kernel
def _find_rows(data: IndexedBaskets, itemset: np.ndarray, rows: np.ndarray) -> int:
    return find_rows(pointers(data), len(data.lengths), pointers(itemset), len(itemset), pointers(rows))


def rows_holding(data: IndexedBaskets, itemset: np.ndarray) -> np.ndarray:
    rows = np.empty(len(data.lengths), np.int32)
    return rows[: _find_rows(data, itemset.astype(np.int32), rows)]
