"""Expanding cubes into itemsets.

Over all itemsets the walker reports a node once, as a cube: its items as 2·code, plus 1 for those that
every one of its baskets holds anyway. Any choice of those optional items is an itemset of the same
count. So results can be counted, or the best few taken, without listing 2^optional of them.
"""

import numpy as np

from spark_mining.kernels.arrays import Ragged, offsets_of
from spark_mining.kernels.compiler import helper, inlined, kernel
from spark_mining.kernels.machine import Pointer, at, pointers


def measure(
    cubes: Ragged, min_sizes: np.ndarray | int, max_size: int, limit: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each cube, how many itemsets of the allowed sizes it has, up to `limit`, and their total size."""
    itemsets, cells = np.zeros(cubes.rows, np.int64), np.zeros(cubes.rows, np.int64)
    _measure(*_writable(cubes), np.full(cubes.rows, min_sizes, np.int64), max_size, limit, itemsets, cells)
    return itemsets, cells


def count_by_size(cubes: Ragged) -> np.ndarray:
    """How many itemsets of each size the cubes stand for. Each may have a few dozen optional items."""
    itemsets = np.zeros(cubes.sizes.max(initial=0) + 1, np.int64)
    _count_by_size(*_writable(cubes), itemsets)
    return itemsets


def expand(
    cubes: Ragged, min_sizes: np.ndarray | int, max_size: int, limit: int
) -> tuple[Ragged, np.ndarray]:
    """The first `limit` itemsets of each cube, larger first and then ascending, and how many each gave."""
    itemsets, cells = measure(cubes, min_sizes, max_size, limit)
    expanded = Ragged(np.zeros(itemsets.sum() + 1, np.int64), np.empty(cells.sum() + 1, np.int32))
    chosen = np.empty(cubes.sizes.max(initial=0) + 1, np.int64)
    _expand(*_writable(cubes), max_size, offsets_of(itemsets), chosen, *expanded)
    return Ragged(expanded.offsets, expanded.values[:-1]), itemsets


def _writable(cubes: Ragged) -> tuple[np.ndarray, np.ndarray]:
    return np.require(cubes.offsets, np.int64, ["C", "W"]), np.require(cubes.values, np.int32, ["C", "W"])


@inlined
def _count_optional(cube: Pointer, size: int) -> int:
    optional = 0
    for index in range(size):
        optional += cube[index] & 1
    return optional


@inlined
def _choose(n: int, k: int, limit: int) -> int:
    """C(n, k), or `limit` if that is less."""
    ways = 1
    for step in range(min(k, n - k)):
        ways = ways * (n - step) // (step + 1)
        if ways >= limit:
            return limit
    return ways


@kernel
def _measure(
    offsets: np.ndarray,
    entries: np.ndarray,
    min_sizes: np.ndarray,
    max_size: int,
    limit: int,
    itemsets: np.ndarray,
    cells: np.ndarray,
) -> None:
    for cube in range(len(itemsets)):
        whole = offsets[cube + 1] - offsets[cube]
        optional = _count_optional(at(pointers(entries), offsets[cube]), whole)
        size = min(whole, max_size)
        while size >= max(whole - optional, min_sizes[cube]) and itemsets[cube] < limit:
            ways = _choose(optional, whole - size, limit - itemsets[cube])
            itemsets[cube] += ways
            cells[cube] += ways * size
            size -= 1


@kernel
def _count_by_size(offsets: np.ndarray, entries: np.ndarray, itemsets: np.ndarray) -> None:
    for cube in range(len(offsets) - 1):
        whole, ways = offsets[cube + 1] - offsets[cube], 1
        optional = _count_optional(at(pointers(entries), offsets[cube]), whole)
        itemsets[whole] += 1
        for left_out in range(1, optional + 1):
            ways = ways * (optional - left_out + 1) // left_out
            itemsets[whole - left_out] += ways


@helper
def _next_choice(chosen: Pointer, taken: int, optional: int) -> int:
    """Step to the next choice of `taken` optional items, or to the first of one fewer. Returns its size."""
    moved = taken - 1
    while moved >= 0 and chosen[moved] == optional - taken + moved:
        moved -= 1
    if moved < 0:
        taken, moved, chosen[0] = taken - 1, 0, -1
    start = chosen[moved] + 1
    for index in range(moved, taken):
        chosen[index] = start + index - moved
    return taken


@kernel
def _expand(
    offsets: np.ndarray,
    entries: np.ndarray,
    max_size: int,
    firsts: np.ndarray,
    scratch: np.ndarray,
    new_offsets: np.ndarray,
    new_items: np.ndarray,
) -> None:
    chosen, items, written = pointers(scratch), pointers(new_items), 0
    for index in range(len(offsets) - 1):
        cube, whole = at(pointers(entries), offsets[index]), offsets[index + 1] - offsets[index]
        optional = _count_optional(cube, whole)
        taken = min(whole, max_size) - (whole - optional)
        for position in range(taken):
            chosen[position] = position
        for itemset in range(firsts[index], firsts[index + 1]):
            chosen[taken] = -1
            passed = used = 0
            for position in range(whole):
                is_optional = cube[position] & 1
                is_chosen = is_optional & (chosen[used] == passed)
                items[written] = cube[position] >> 1
                written += 1 - is_optional + is_chosen
                used += is_chosen
                passed += is_optional
            new_offsets[itemset + 1] = written
            taken = _next_choice(chosen, taken, optional)
