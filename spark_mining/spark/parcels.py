"""Cutting a round's tasks into parcels whose baskets fit one worker."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from spark_mining.model.tasks import Branch, Task


def pack(
    tasks: Sequence[Task], cells: np.ndarray, limit: int, all_cells: int
) -> tuple[list[Task], np.ndarray]:
    """The parcels, and the parcel of every child. A child of more than `limit` cells is in none (-1).

    Neighbours stay together, and a task is cut only where it must be: a row travels once to each parcel
    that needs it, so the fewer the parcels the less is shuffled.
    """
    parcels: list[Task] = []
    parcel_of, start = np.full(len(cells), -1), 0
    for task in tasks:
        stop = start + sum(branch.stop - branch.first for branch in task.branches)
        fitting = start + np.flatnonzero(cells[start:stop] <= limit)
        parcel_of[fitting] = len(parcels) + (0 if all_cells <= limit else _fill(cells[fitting], limit))
        pieces: dict[int, list[Branch]] = {}
        for parcel, branch in _runs(task.branches, parcel_of[start:stop]):
            if parcel >= 0:
                pieces.setdefault(parcel, []).append(branch)
        parcels += [replace(task, branches=tuple(branches)) for branches in pieces.values()]
        start = stop
    return parcels, parcel_of


def _fill(cells: np.ndarray, limit: int) -> np.ndarray:
    """Number runs of neighbours, each as long as the limit allows."""
    ends, numbers = np.cumsum(cells), np.empty(len(cells), np.int64)
    start = number = 0
    while start < len(cells):
        stop = int(np.searchsorted(ends, ends[start] - cells[start] + limit, side="right"))
        numbers[start:stop] = number
        start, number = stop, number + 1
    return numbers


def _runs(branches: Sequence[Branch], parcel_of: np.ndarray) -> Iterator[tuple[int, Branch]]:
    start = 0
    for branch in branches:
        own = parcel_of[start : start + branch.stop - branch.first]
        start += len(own)
        cuts = [*np.flatnonzero(np.diff(own, prepend=-2)).tolist(), len(own)]
        for first, stop in pairwise(cuts):
            yield int(own[first]), replace(branch, first=branch.first + first, stop=branch.first + stop)
