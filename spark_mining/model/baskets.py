"""Baskets on their way from labels to the integers that the kernels search."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa


@dataclass(frozen=True)
class Census:
    """Counts over clean baskets, taken before rare items are pruned."""

    baskets: int
    """n."""
    distinct_items: int
    """m."""
    labels: pa.Array
    """The items, in any order. A runner may leave out the rare ones, beyond the 20 commonest."""
    counts: np.ndarray
    items_by_count: dict[int, int]
    """How many items have each count, rare ones included."""
    basket_lengths: dict[int, int]
    dropped: dict[str, int]


@dataclass(frozen=True)
class Vocabulary:
    """The items that a result may hold. An item's code is its position, so codes sort as labels do."""

    labels: pa.Array
    counts: np.ndarray
    required: np.ndarray
    """The codes of `must_contain`."""
    baskets: int
    distinct_items: int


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
