"""The arrays that the kernels share with Python: lists of unequal length, and encoded baskets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


def offsets_of(sizes: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=offsets[1:])
    return offsets


class Ragged(NamedTuple):
    """List i is `values[offsets[i] : offsets[i + 1]]`. Offsets are int64 and start at 0."""

    offsets: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, lists: Sequence[Sequence[int] | np.ndarray], dtype: type = np.int32) -> "Ragged":
        values = np.concatenate([np.empty(0, dtype), *(np.asarray(each, dtype) for each in lists)])
        return cls(offsets_of(np.array([len(each) for each in lists], np.int64)), values)

    @classmethod
    def concat(cls, parts: Sequence["Ragged"]) -> "Ragged":
        sizes = np.concatenate([part.sizes for part in parts])
        return cls(offsets_of(sizes), np.concatenate([part.values for part in parts]))

    @property
    def rows(self) -> int:
        return len(self.offsets) - 1

    @property
    def sizes(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    def row(self, index: int) -> np.ndarray:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def take(self, indices: np.ndarray) -> "Ragged":
        starts = self.offsets[indices]
        sizes = self.offsets[indices + 1] - starts
        offsets = offsets_of(sizes)
        return Ragged(offsets, self.values[(starts - offsets[:-1]).repeat(sizes) + np.arange(offsets[-1])])

    def slice(self, first: int, stop: int) -> "Ragged":
        offsets = self.offsets[first : stop + 1]
        return Ragged(offsets - offsets[0], self.values[offsets[0] : offsets[-1]])


class Baskets(NamedTuple):
    """Encoded baskets. Row i holds `items[offsets[i] : offsets[i + 1]]`, int32 codes in any order."""

    offsets: np.ndarray
    items: np.ndarray
    weights: np.ndarray
    """How many baskets each row stands for (int64)."""
    lengths: np.ndarray
    """|t|, which also counts the items outside the vocabulary (int32)."""


class IndexedBaskets(NamedTuple):
    """Baskets laid out for the search: shortest first, and with the rows that hold each item."""

    offsets: np.ndarray
    items: np.ndarray
    lengths: np.ndarray
    shifts: np.ndarray
    """Row i stands for 2^shifts[i] baskets, which lets a popcount weigh it."""
    holder_offsets: np.ndarray
    holders: np.ndarray
    """The rows that hold item i are `holders[holder_offsets[i] : holder_offsets[i + 1]]`, ascending."""
    bitmap_starts: np.ndarray
    bitmaps: np.ndarray
    """The same rows as bits, from `bitmap_starts[i]`, which is -1 for an item too rare to repay them."""

    def weights(self, rows: np.ndarray) -> np.ndarray:
        return 1 << self.shifts[rows].astype(np.int64)
