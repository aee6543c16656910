"""The children that a round is to open, and what a pass over the baskets can count under them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spark_mining.kernels.projecting import Families, count_under
from spark_mining.model.baskets import Baskets
from spark_mining.model.ragged import Ragged, offsets_of
from spark_mining.model.tasks import Branch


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


class Counts(NamedTuple):
    cells: np.ndarray
    """For every child, the cells of the rows under it."""
    tallies: np.ndarray
    """For each tallied child, its baskets by item code and then by length."""

    def add(self, other: "Counts") -> "Counts":
        return Counts(self.cells + other.cells, self.tallies + other.tallies)


@dataclass(frozen=True)
class Counting:
    """One counting pass, as executors get it."""

    families: Families
    tallied: np.ndarray
    lengths: np.ndarray
    """Every basket length in the data, ascending."""

    def __call__(self, blocks: Iterable[Baskets]) -> Iterator[Counts]:
        items, children = len(self.families.by_item) - 1, len(self.families.child_items)
        width = items + len(self.lengths)
        starts = np.full(children, -1)
        starts[self.tallied] = np.arange(len(self.tallied)) * width
        counts = Counts(np.zeros(children, np.int64), np.zeros((len(self.tallied), width), np.int64))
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
