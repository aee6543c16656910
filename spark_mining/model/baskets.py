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
    """Encoded baskets. Row i holds `items[offsets[i] : offsets[i + 1]]`, as ascending int32 codes."""

    offsets: np.ndarray
    items: np.ndarray
    weights: np.ndarray
    """How many baskets each row stands for (int64)."""
    lengths: np.ndarray
    """|t|, which also counts the items outside the vocabulary (int32)."""
