"""Passes over the cells of baskets: cleaning, recoding and merging them."""

import numpy as np

from spark_mining.kernels.arrays import Baskets, Ragged, offsets_of
from spark_mining.kernels.compiler import inlined, kernel
from spark_mining.kernels.machine import int64, pointers


@kernel
def number_from(lowest: int, values: np.ndarray, cells: np.ndarray, present: np.ndarray) -> None:
    """Number integers of a narrow range by their distance from the lowest, which needs no hashing."""
    seen = pointers(present)
    for cell in range(len(values)):
        cells[cell] = values[cell] - lowest
        seen[cells[cell]] = 1


@kernel
def recode(old: Ragged, codes: np.ndarray, seen_in: np.ndarray, new: Ragged, counts: np.ndarray) -> None:
    """Replace each value by `codes[value]`, leaving out negative codes and repeats within a row.

    `counts` gains, by old value, the rows that hold it or, if it is left out, the cells.
    `seen_in` starts at -1.
    """
    source, target = pointers(old), pointers(new)
    code_of, last_row, tally = pointers(codes), pointers(seen_in), pointers(counts)
    kept = target.offsets[0] = 0
    for row in range(len(old.offsets) - 1):
        for cell in range(source.offsets[row], source.offsets[row + 1]):
            value = source.values[cell]
            wanted, is_new = code_of[value] >= 0, last_row[value] != row
            last_row[value] = row
            tally[value] += is_new | (not wanted)
            target.values[kept] = code_of[value]
            kept += wanted & is_new
        target.offsets[row + 1] = kept


@inlined
def scramble(value: int) -> int:
    """A bijection that spreads every bit over the word (SplitMix64's finaliser)."""
    mixed = np.uint64(value) + np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return int64(mixed ^ mixed >> np.uint64(31))


@kernel
def hash_rows(arrays: Baskets, hashes: np.ndarray) -> None:
    """A hash of each row's length and items that ignores their order."""
    baskets = pointers(arrays)
    for row in range(len(hashes)):
        total = int64(baskets.lengths[row])
        for cell in range(baskets.offsets[row], baskets.offsets[row + 1]):
            total += scramble(int64(baskets.items[cell]))
        hashes[row] = scramble(total)


@kernel
def add_up_equal_rows(
    arrays: Baskets, hashes: np.ndarray, table: np.ndarray, marks: np.ndarray, weights: np.ndarray
) -> None:
    """Give the first of equal rows the weight of them all. `table` and `marks` (by item) start at -1."""
    baskets, mask = pointers(arrays), len(table) - 1
    offsets, items = baskets.offsets, baskets.items
    for row in range(len(hashes)):
        size = offsets[row + 1] - offsets[row]
        slot = hashes[row] & mask
        while table[slot] >= 0:
            other = table[slot]
            if hashes[other] == hashes[row] and baskets.lengths[other] == baskets.lengths[row]:
                shared = 0
                for cell in range(offsets[row], offsets[row + 1]):
                    marks[items[cell]] = row
                for cell in range(offsets[other], offsets[other + 1]):
                    shared += marks[items[cell]] == row
                if shared == size == offsets[other + 1] - offsets[other]:
                    break
            slot = (slot + 1) & mask
        if table[slot] < 0:
            table[slot] = row
        weights[table[slot]] += baskets.weights[row]


def take_rows(rows: Ragged, indices: np.ndarray) -> Ragged:
    """`Ragged.take` for int32 values, with no temporary array of the size of the cells."""
    starts = rows.offsets[indices]
    offsets = offsets_of(rows.offsets[indices + 1] - starts)
    taken = Ragged(offsets, np.empty(offsets[-1], np.int32))
    _copy_rows(starts, np.require(rows.values, np.int32, ["C", "W"]), taken)
    return taken


@kernel
def _copy_rows(starts: np.ndarray, values: np.ndarray, taken: Ragged) -> None:
    source, target = pointers(values), pointers(taken)
    for row in range(len(starts)):
        distance = starts[row] - target.offsets[row]
        for cell in range(target.offsets[row], target.offsets[row + 1]):
            target.values[cell] = source[cell + distance]


@kernel
def count_values(values: np.ndarray, counts: np.ndarray) -> None:
    """`np.bincount`, which would first copy the values to int64."""
    tally = pointers(counts)
    for cell in range(len(values)):
        tally[values[cell]] += 1
