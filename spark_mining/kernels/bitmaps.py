"""Sets of rows, 64 to an int64 word. Each row of word i stands for 2^shifts[i] baskets."""

from spark_mining.kernels.compiler import helper, inlined
from spark_mining.kernels.machine import Pointer, at, popcount


@inlined
def count_both(left: Pointer, right: Pointer, shifts: Pointer, words: int) -> int:
    """How many baskets are in both sets."""
    if words == 1:
        return popcount(left[0] & right[0]) << (shifts[0] & 63)
    return _count_both(left, right, shifts, words)


@helper
def _count_both(left: Pointer, right: Pointer, shifts: Pointer, words: int) -> int:
    total = 0
    for word in range(words):
        total += popcount(left[word] & right[word]) << (shifts[word] & 63)
    return total


@inlined
def is_subset(rows: Pointer, other: Pointer, words: int) -> bool:
    word = 0
    while word < words and not rows[word] & ~other[word]:
        word += 1
    return word == words


@inlined
def intersect(target: Pointer, left: Pointer, right: Pointer, words: int) -> None:
    for word in range(words):
        target[word] = left[word] & right[word]


@inlined
def fill(target: Pointer, value: int, size: int) -> None:
    for index in range(size):
        target[index] = value


@inlined
def bit_length(value: int) -> int:
    length = 0
    while value >> length:
        length += 1
    return length


@helper
def add_to_counters(planes: Pointer, depth: int, rows: Pointer, carry: Pointer, words: int) -> None:
    """Add 1 to the counter of each of `rows`. Plane b holds bit b of every row's counter."""
    for word in range(words):
        carry[word] = planes[word] & rows[word]
        planes[word] ^= rows[word]
    for bit in range(1, depth):
        plane = at(planes, bit * words)
        for word in range(words):
            before = plane[word]
            plane[word] = before ^ carry[word]
            carry[word] &= before


@helper
def select_at_least(
    target: Pointer, rows: Pointer, planes: Pointer, depth: int, least: int, words: int
) -> None:
    """Those of `rows` whose counter, of `depth` bits, is `least` or more. `least` must fit in as many."""
    for word in range(words):
        target[word] = rows[word]
    for bit in range(depth):
        plane = at(planes, bit * words)
        if least >> bit & 1:
            for word in range(words):
                target[word] &= plane[word]
        else:
            for word in range(words):
                target[word] |= plane[word] & rows[word]
