"""Counting before a shuffle: how many cells each child of a round needs, and which of its items can matter.

An item that is in fewer than `min_count` of a child's baskets has no part in anything below it. Leaving
those items out makes rows short and alike, so that most of them merge before they are shuffled.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spark_mining.kernels.arrays import Baskets, Ragged, offsets_of
from spark_mining.kernels.projections import Destinations, Families, count_under
from spark_mining.search.objective import Search
from spark_mining.search.tasks import Branch, Task

_TALLIES_A_PASS = 1 << 22
"""The most counters that one pass keeps in each worker and brings to the driver."""
_FREQUENT_ITEMS = 0
"""The mask of a child that was not tallied."""
_FEW_ITEMS = 24


def families_of(branches: Sequence[Branch], item_counts: np.ndarray) -> Families:
    """The branches' children, numbered in the order given."""
    children = [branch.tail[branch.first : branch.stop] for branch in branches]
    starts = offsets_of(np.array([len(each) for each in children]))
    prefixes, firsts, stops = [], [], []
    for branch, items, start in zip(branches, children, starts, strict=False):
        if len(branch.prefix):
            # Rarest first: the family is filed under that item, and a row most often fails at the next.
            prefixes.append(Ragged.of([branch.prefix[np.argsort(item_counts[branch.prefix])]]))
            firsts.append([start])
            stops.append([start + len(items)])
        else:
            prefixes.append(Ragged(np.arange(len(items) + 1), items))
            firsts.append(start + np.arange(len(items)))
            stops.append(start + np.arange(len(items)) + 1)
    joined = Ragged.concat(prefixes)
    filed_under = joined.values[joined.offsets[:-1]]
    order = np.argsort(filed_under, kind="stable")
    by_item = offsets_of(np.bincount(filed_under, minlength=len(item_counts)))
    first, stop = np.concatenate(firsts)[order], np.concatenate(stops)[order]
    arrays = (by_item, *joined.take(order), first, stop, np.concatenate(children))
    return Families(*(array.astype(np.int64) for array in arrays))


class ChildCounts(NamedTuple):
    cells: np.ndarray
    """For every child, the cells of the rows under it."""
    tallies: np.ndarray
    """For each tallied child, its baskets by item code and then by length."""

    def add(self, other: "ChildCounts") -> "ChildCounts":
        return ChildCounts(self.cells + other.cells, self.tallies + other.tallies)


@dataclass(frozen=True)
class Counting:
    """One counting pass, as executors get it."""

    families: Families
    tallied: np.ndarray
    lengths: np.ndarray
    """Every basket length in the data, ascending."""

    def __call__(self, blocks: Iterable[Baskets]) -> Iterator[ChildCounts]:
        items, children = len(self.families.by_item) - 1, len(self.families.child_items)
        width = items + len(self.lengths)
        starts = np.full(children, -1)
        starts[self.tallied] = np.arange(len(self.tallied)) * width
        counts = ChildCounts(np.zeros(children, np.int64), np.zeros((len(self.tallied), width), np.int64))
        found = np.empty(children + 1, np.int64)
        for block in blocks:
            columns = (items + np.searchsorted(self.lengths, block.lengths)).astype(np.int32)
            block, marks = block._replace(lengths=columns), np.full(items, -1)
            count_under(block, self.families, starts, marks, found, counts.cells, counts.tallies.ravel())
        yield counts


def stand_in(item_counts: np.ndarray, length_counts: np.ndarray, lengths: np.ndarray) -> Baskets:
    """A few nested rows with the given count of each item and of each length.

    That is all that opening one node looks at, so a shallow task cannot tell them from the node's baskets.
    """
    items = np.flatnonzero(item_counts)
    items = items[np.argsort(-item_counts[items], kind="stable")]
    length_ends = np.cumsum(length_counts)
    ends = np.unique(np.concatenate([item_counts[items], length_ends[length_counts > 0]]))
    sizes = np.searchsorted(-item_counts[items], -ends, side="right")
    offsets = offsets_of(sizes)
    cells = items[np.arange(offsets[-1]) - np.repeat(offsets[:-1], sizes)]
    row_lengths = lengths[np.searchsorted(length_ends, ends)]
    return Baskets(offsets, cells.astype(np.int32), np.diff(ends, prepend=0), row_lengths.astype(np.int32))


@dataclass(frozen=True)
class Extent:
    """What the driver knows of the encoded baskets."""

    cells: int
    lengths: np.ndarray
    """Every basket length, ascending."""
    limit: int
    """The most cells that a worker may hold."""


class ChildCounter:
    """Counts the baskets under the children of one round's tasks, which it numbers in order."""

    def __init__(self, tasks: Sequence[Task], search: Search, extent: Extent) -> None:
        self._tasks, self._search, self._extent = tasks, search, extent
        self._branches = [branch for task in tasks for branch in task.branches]
        widths = np.array([branch.stop - branch.first for branch in self._branches])
        self._starts = offsets_of(widths)
        min_counts = [max(search.min_count, each.min_count) for each in self._branches]
        owners = [number for number, task in enumerate(tasks) for _ in task.branches]
        self._min_counts, self._task_of = np.repeat(min_counts, widths), np.repeat(owners, widths)
        self.families: Families = families_of(self._branches, search.item_counts)

        self.cells = np.zeros(len(self._task_of), np.int64)
        """For each child, an upper bound on the cells that it needs."""
        self._always = np.zeros(len(search.item_counts), bool)
        self._always[search.objective.items_to_ship()] = True
        frequent = self._always | (search.item_counts >= search.min_count)
        self._masks = [_as_bits(frequent[None])]
        self._mask_of = np.full(len(self.cells), _FREQUENT_ITEMS)

    def count(self, run: Callable[[Counting], ChildCounts]) -> Iterator[tuple[Task, Baskets]]:
        """Make the passes, and give a shallow task and stand-ins for each child that fits no worker."""
        extent, item_counts = self._extent, self._search.item_counts
        room = max(1, _TALLIES_A_PASS // (len(item_counts) + len(extent.lengths)))
        heaviest = np.argsort(-item_counts[self.families.child_items], kind="stable")[:room]
        first = run(Counting(self.families, heaviest, extent.lengths))
        self.cells = first.cells
        yield from self._narrow(heaviest, first.tallies)
        too_large = np.flatnonzero((self.cells > extent.limit) & (self._mask_of == _FREQUENT_ITEMS))
        for start in range(0, len(too_large), room):
            children = too_large[start : start + room]
            yield from self._narrow(children, run(Counting(self.families, children, extent.lengths)).tallies)

    def destinations(self, partition_of: np.ndarray) -> Destinations:
        masks = np.concatenate(self._masks)
        return Destinations(partition_of, self._mask_of * masks.shape[1], masks.ravel())

    def _narrow(self, children: np.ndarray, tallies: np.ndarray) -> Iterator[tuple[Task, Baskets]]:
        by_item, by_length = np.hsplit(tallies, [len(self._always)])
        is_frequent = by_item >= self._min_counts[children, None]
        wanted = is_frequent | self._always
        # Merged rows are no more than the sets of wanted items, times the lengths.
        kinds = np.count_nonzero(wanted, axis=1)
        most_merged = (kinds << np.minimum(kinds, _FEW_ITEMS)) * np.count_nonzero(by_length, axis=1)
        cells = np.minimum(self.cells[children], by_item.sum(axis=1, where=wanted))
        # Rows merge so well only while no other child adds its items, so such a child fills a partition.
        fits_alone = (kinds <= _FEW_ITEMS) & (most_merged <= self._extent.limit)
        self.cells[children] = np.where(fits_alone, np.minimum(cells, self._extent.limit), cells)
        self._mask_of[children] = sum(map(len, self._masks)) + np.arange(len(children))
        self._masks.append(_as_bits(wanted))
        for index in np.flatnonzero(self.cells[children] > self._extent.limit):
            baskets = stand_in(by_item[index] * is_frequent[index], by_length[index], self._extent.lengths)
            yield self._shallow_task(int(children[index])), baskets

    def _shallow_task(self, child: int) -> Task:
        index = int(np.searchsorted(self._starts, child, side="right")) - 1
        branch = self._branches[index]
        first = branch.first + child - int(self._starts[index])
        alone = replace(branch, first=first, stop=first + 1)
        return Task((alone,), self._tasks[self._task_of[child]].budget, shallow=True)


def _as_bits(masks: np.ndarray) -> np.ndarray:
    padded = np.pad(masks, ((0, 0), (0, -masks.shape[1] % 64)))
    return np.packbits(padded, axis=1, bitorder="little").view(np.int64)
