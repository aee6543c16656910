"""Finding the rows under many nodes of the search at once, to count them or to send them to a worker."""

from typing import NamedTuple

import numpy as np

from spark_mining.kernels.arrays import Baskets
from spark_mining.kernels.compiler import inlined, kernel
from spark_mining.kernels.machine import Pointer, at, pointers


class Families(NamedTuple):
    """Numbered children, in families that share a prefix. A row is under a child if it holds both.

    Each family is filed under one item of its prefix, so a row meets only those of its own items. A child
    of the root is a family by itself, with its own item for a prefix. All arrays are int64.
    """

    by_item: np.ndarray
    """The families filed under item i are those from `by_item[i]` up to `by_item[i + 1]`."""
    prefix_offsets: np.ndarray
    prefixes: np.ndarray
    first: np.ndarray
    stop: np.ndarray
    child_items: np.ndarray


class Destinations(NamedTuple):
    """Where each child's rows go, and which of their items. All arrays are int64."""

    partitions: np.ndarray
    """By child. Negative if its rows are not wanted."""
    mask_starts: np.ndarray
    """By child, the offset into `masks` of a bitmap over the items."""
    masks: np.ndarray


@inlined
def _children_above(baskets: Baskets, row: int, families: Families, marks: Pointer, found: Pointer) -> int:
    start, end, count = baskets.offsets[row], baskets.offsets[row + 1], 0
    for cell in range(start, end):
        marks[baskets.items[cell]] = row
    for cell in range(start, end):
        item = baskets.items[cell]
        for family in range(families.by_item[item], families.by_item[item + 1]):
            index, stop = families.prefix_offsets[family], families.prefix_offsets[family + 1]
            while index < stop and marks[families.prefixes[index]] == row:
                index += 1
            if index == stop:
                for child in range(families.first[family], families.stop[family]):
                    found[count] = child
                    count += marks[families.child_items[child]] == row
    return count


@kernel
def count_under(
    arrays: Baskets,
    family_arrays: Families,
    tally_starts: np.ndarray,
    marks: np.ndarray,
    found: np.ndarray,
    cells: np.ndarray,
    tallies: np.ndarray,
) -> None:
    """Add up the cells under each child and, where `tally_starts` is not negative, its baskets by item.

    `lengths` must hold the tally's column for each row's length. `marks` (by item) starts at -1, and
    `found` has room for one more than all the children.
    """
    baskets, families = pointers(arrays), pointers(family_arrays)
    for row in range(len(arrays.weights)):
        start, end, weight = baskets.offsets[row], baskets.offsets[row + 1], baskets.weights[row]
        for index in range(_children_above(baskets, row, families, pointers(marks), pointers(found))):
            child = found[index]
            cells[child] += end - start
            if tally_starts[child] >= 0:
                tally = at(pointers(tallies), tally_starts[child])
                tally[baskets.lengths[row]] += weight
                for cell in range(start, end):
                    tally[baskets.items[cell]] += weight


@inlined
def _is_wanted(to: Destinations, child: int, item: int) -> int:
    return to.masks[to.mask_starts[child] + (item >> 6)] >> (item & 63) & 1


@kernel
def project(
    arrays: Baskets,
    row: int,
    family_arrays: Families,
    destination_arrays: Destinations,
    scratch: np.ndarray,
    copy_arrays: Baskets,
    copy_partitions: np.ndarray,
) -> tuple[int, int]:
    """Copy each row from `row` on, once for each partition that wants it, with the items that it wants.

    It stops when the output is full, and returns the next row and how many copies it made. `scratch` has
    four rows, longer than the items, the children and the partitions are many, and starts at -1.
    """
    baskets, families, to = pointers(arrays), pointers(family_arrays), pointers(destination_arrays)
    copies, width = pointers(copy_arrays), scratch.shape[1]
    marks = pointers(scratch)
    found, next_child, first_child = at(marks, width), at(marks, 2 * width), at(marks, 3 * width)
    made = filled = copies.offsets[0] = 0
    while row < len(arrays.weights):
        start, end = baskets.offsets[row], baskets.offsets[row + 1]
        # Chain the children above this row by partition, and leave the partitions' numbers in `found`.
        partitions = 0
        for index in range(_children_above(baskets, row, families, marks, found)):
            child = found[index]
            partition = to.partitions[child]
            if partition >= 0:
                next_child[child], first_child[partition], found[partitions] = (
                    first_child[partition],
                    child,
                    partition,
                )
                partitions += next_child[child] < 0
        if made + partitions > len(copy_partitions) or filled + partitions * (end - start) > len(
            copy_arrays.items
        ):
            break
        for index in range(partitions):
            partition = found[index]
            for cell in range(start, end):
                item, child = baskets.items[cell], first_child[partition]
                wanted = _is_wanted(to, child, item)
                while next_child[child] >= 0 and not wanted:
                    child = next_child[child]
                    wanted = _is_wanted(to, child, item)
                copies.items[filled] = item
                filled += wanted
            first_child[partition] = -1
            copies.weights[made], copies.lengths[made] = baskets.weights[row], baskets.lengths[row]
            copy_partitions[made] = partition
            made += 1
            copies.offsets[made] = filled
        row += 1
    return row, made
