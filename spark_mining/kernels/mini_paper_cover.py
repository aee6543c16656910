"""MINI's p-values once some cells are covered: our reading of Equation 5, in docs/methods.md.

The two tests mirror each other, so one function takes the mean for both.
"""

import math
from typing import NamedTuple

import numpy as np

from spark_mining.kernels.arrays import IndexedBaskets, Ragged
from spark_mining.kernels.binomial import log_tail
from spark_mining.kernels.compiler import helper, inlined, kernel
from spark_mining.kernels.index import find_rows
from spark_mining.kernels.machine import Pointer, at, int64, pointers

_LOG_ZERO = -1e30  # Finite, so that it can be added and subtracted.
_UNKNOWN = 1.0  # No rate has this logarithm.


class Classes(NamedTuple):
    """Baskets, or items, grouped by the picks that cover them. Class 0 is covered by none.

    Each pick splits a new class off every class that it touches, so the classes after s picks are
    those below `ends[s]`.
    """

    parents: np.ndarray
    entered: np.ndarray
    """How many members the class had when it was split off."""
    ends: np.ndarray
    signatures: np.ndarray
    """The picks that cover each class, as `words` words of bits."""
    words: int


class Members(NamedTuple):
    """The items, or baskets, of each candidate, grouped where they are alike."""

    offsets: np.ndarray
    classes: np.ndarray
    cells: np.ndarray
    """The cells of each member in the data: an item's count, or a basket's length."""
    copies: np.ndarray
    observed: np.ndarray
    """By candidate, the successes of the binomial test: its count, or its size."""


@inlined
def _is_covered(classes: Classes, index: int, pick: int) -> bool:
    return classes.signatures[index * classes.words + (pick >> 6)] >> (pick & 63) & 1 == 1


@inlined
def _overlap(groups: Classes, group: int, own: Classes, member: int) -> bool:
    """Whether some pick covers the cells where a group and a member meet."""
    words = groups.words
    shared = groups.signatures[group * words] & own.signatures[member * words]
    for word in range(1, words):
        shared |= groups.signatures[group * words + word] & own.signatures[member * words + word]
    return shared != 0


@helper
def _log_sum(
    groups: Classes, sizes: Pointer, picks: int, own: Classes, members: Pointer, log_rates: Pointer, size: int
) -> float:
    """ln Σ, over the groups, of a group's size times the rates of the members that it leaves uncovered."""
    largest, total = -math.inf, 0.0
    for group in range(groups.ends[picks]):
        if not sizes[group]:
            continue
        exponent = 0.0
        for member in range(size):
            exponent += 0.0 if _overlap(groups, group, own, members[member]) else log_rates[member]
        if exponent > largest:
            total = total * math.exp(largest - exponent) + sizes[group]
            largest = exponent
        elif exponent > largest - 60:
            total += sizes[group] * math.exp(exponent - largest)
    return largest + math.log(total)


@inlined
def _apply_pick(
    groups: Classes,
    sizes: Pointer,
    pick: int,
    own: Classes,
    members: Pointer,
    left: Pointer,
    log_rates: Pointer,
    size: int,
) -> bool:
    """Split the groups, and take the newly covered cells off each member. Returns whether any was touched."""
    first, end, touched = groups.ends[pick], groups.ends[pick + 1], False
    for group in range(first, end):
        sizes[group] = groups.entered[group]
        sizes[groups.parents[group]] -= groups.entered[group]
    for member in range(size):
        if _is_covered(own, members[member], pick):
            touched, log_rates[member] = True, _UNKNOWN
            for group in range(first, end):
                if not _overlap(groups, groups.parents[group], own, members[member]):
                    left[member] -= groups.entered[group]
    return touched


@kernel
def penalise(
    group_arrays: Classes,
    own_arrays: Classes,
    candidates: Members,
    since: np.ndarray,
    give_up: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    history: np.ndarray,
) -> int:
    """Write ln p under one model to `history[candidate, s]`, for each s ≥ since at which it changes.

    The last column takes the largest of those that have none. For the items' model the members are a
    candidate's items and the groups are classes of baskets; for the baskets' model, the reverse.
    A candidate is abandoned once ln p is above its `give_up`. Returns the work done.
    """
    groups, own, every = pointers(group_arrays), pointers(own_arrays), pointers(candidates)
    sizes, left, log_rates = pointers(scratch[0]), pointers(scratch[1]), pointers(scratch[2])
    trials, work = groups.entered[0], 0
    for candidate in range(len(since)):
        first = every.offsets[candidate]
        size, members = every.offsets[candidate + 1] - first, at(every.classes, first)
        sizes[0] = trials
        for member in range(size):
            left[member], log_rates[member] = every.cells[first + member], _UNKNOWN
        for picks in range(len(group_arrays.ends)):
            if picks and not _apply_pick(groups, sizes, picks - 1, own, members, left, log_rates, size):
                continue
            if picks < since[candidate]:
                continue
            for member in range(size):
                if log_rates[member] == _UNKNOWN:
                    log_rate = math.log(left[member] / trials) if left[member] else _LOG_ZERO
                    log_rates[member] = every.copies[first + member] * log_rate
            log_sum = _log_sum(groups, sizes, picks, own, members, log_rates, size)
            log_p = log_tail(every.observed[candidate], trials, log_sum - math.log(trials))
            work += 200 + (size + 8) * (groups.ends[picks] + 10)
            column = min(picks, history.shape[1] - 1)
            history[candidate, column] = max(history[candidate, column], log_p)
            if log_p > give_up[candidate]:
                break
    return work


@kernel
def classify_rows(
    arrays: IndexedBaskets,
    picks: Ragged,
    classes: Classes,
    scratch: tuple[np.ndarray, np.ndarray],
    row_classes: np.ndarray,
    first: int,
) -> None:
    """Move each row, from its class before pick `first`, to the class of all the picks that it holds."""
    row_count, data = len(row_classes), pointers(arrays)
    rows, split = scratch
    for pick in range(first, len(picks.offsets) - 1):
        for group in range(classes.ends[pick], classes.ends[pick + 1]):
            split[classes.parents[group]] = group
        itemset, size = (
            at(pointers(picks.values), picks.offsets[pick]),
            picks.offsets[pick + 1] - picks.offsets[pick],
        )
        for index in range(find_rows(data, row_count, itemset, size, pointers(rows))):
            row_classes[rows[index]] = split[row_classes[rows[index]]]


@kernel
def count_classes(
    arrays: IndexedBaskets,
    itemsets: Ragged,
    row_classes: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray],
    offsets: np.ndarray,
    entries: np.ndarray,
    first: int,
) -> int:
    """For each itemset from `first`, write its baskets as rows of (length, class, how many).

    Returns the itemset that it stopped at, which is early if `entries` might not hold the next.
    """
    data, row_count = pointers(arrays), len(row_classes)
    rows, tally, items = pointers(scratch[0]), pointers(scratch[1]), pointers(itemsets.values)
    for index in range(first, len(itemsets.offsets) - 1):
        start, written = itemsets.offsets[index], offsets[index]
        found = find_rows(data, row_count, at(items, start), itemsets.offsets[index + 1] - start, rows)
        if written + found > len(entries):
            return index
        position = 0
        while position < found:
            length, run = data.lengths[rows[position]], written
            while position < found and data.lengths[rows[position]] == length:
                group = row_classes[rows[position]]
                if not tally[group]:
                    hole = written  # In order of class, so that sums do not depend on the order of rows.
                    while hole > run and entries[hole - 1, 1] > group:
                        entries[hole, 1] = entries[hole - 1, 1]
                        hole -= 1
                    entries[hole, 1] = group
                    written += 1
                tally[group] += 1 << int64(data.shifts[rows[position]])
                position += 1
            for entry in range(run, written):
                entries[entry, 0], entries[entry, 2] = length, tally[entries[entry, 1]]
                tally[entries[entry, 1]] = 0
        offsets[index + 1] = written
    return len(itemsets.offsets) - 1
