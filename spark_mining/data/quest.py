"""Synthetic baskets in the manner of IBM's Quest generator."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from spark_mining.data import checks
from spark_mining.data.dataset import ITEMS
from spark_mining.data.errors import OptionError
from spark_mining.kernels.arrays import Ragged

if TYPE_CHECKING:
    from spark_mining.kernels.synthetic import PatternPool


SCHEMA = pa.schema({ITEMS: pa.list_(pa.int32())})

# Each block has its own random stream, so blocks can be made anywhere and in any order.
BLOCK_BASKETS = 16_384
MOST_ITEMS = 100_000_000
LONGEST = 10_000

# The defaults of IBM's program.
SHARED_WITH_PREVIOUS = 0.25
INTACTNESS_MEAN = 0.75
INTACTNESS_VARIANCE = 0.1


@dataclass
class Quest:
    """A synthetic data set. The defaults are the DOFIA paper's N, L, I, PL and PN."""

    baskets: int = 50_000
    mean_length: float = 20
    items: int = 1_000
    pattern_length: float = 5
    patterns: int = 100
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("baskets", "items", "patterns"):
            setattr(self, name, checks.whole_number(name, getattr(self, name)))
        self.seed = checks.whole_number("seed", self.seed, least=0)
        if self.items > MOST_ITEMS:
            raise OptionError(f"`items` must be at most {MOST_ITEMS:,}, not {self.items:,}.")
        for name in ("mean_length", "pattern_length"):
            length = checks.number(name, getattr(self, name), most=LONGEST, zero=False)
            if not 1 <= length <= self.items:
                raise OptionError(f"`{name}` must be from 1 to `items` ({self.items:,}), not {length:g}.")
            setattr(self, name, length)
        if self.mean_length > self._items_in_use:
            raise OptionError(
                f"The patterns hold only {self._items_in_use:,} distinct items, too few for a `mean_length` "
                f"of {self.mean_length:g}. Lower it, or raise `patterns`, `pattern_length` or `items`."
            )

    @property
    def blocks(self) -> int:
        return math.ceil(self.baskets / BLOCK_BASKETS)

    def block(self, index: int) -> pa.RecordBatch:
        from spark_mining.kernels.synthetic import fill_baskets

        random = self._random(index + 1)
        state = random.randint(2**63, size=1, dtype=np.uint64)
        baskets = min(BLOCK_BASKETS, self.baskets - index * BLOCK_BASKETS)
        lengths = _lengths(random, self.mean_length, baskets, self._items_in_use)
        drawn = np.empty(np.diff(self._pool.offsets).max(), np.int32)
        offsets = np.zeros(baskets + 1, np.int32)
        items = np.empty(lengths.sum() + baskets * len(drawn), np.int32)
        fill_baskets(self._pool, lengths, state, drawn, offsets, items)
        column = pa.ListArray.from_arrays(offsets, items[: offsets[-1]].copy())
        return pa.record_batch([column], schema=SCHEMA)

    def _random(self, stream: int) -> np.random.RandomState:
        """NumPy keeps RandomState's draws the same in every release, unlike Generator's."""
        return np.random.RandomState(np.random.PCG64(np.random.SeedSequence(self.seed, spawn_key=[stream])))

    @cached_property
    def _items_in_use(self) -> int:
        return len(np.unique(self._pool.items))

    @cached_property
    def _pool(self) -> "PatternPool":
        from spark_mining.kernels.synthetic import PatternPool

        random = self._random(0)
        popularity = np.cumsum(random.exponential(size=self.items))
        patterns = [np.empty(0, np.int64)]
        for size in _lengths(random, self.pattern_length, self.patterns, self.items):
            patterns.append(_next_pattern(random, size, patterns[-1], popularity))
        weights = random.exponential(size=self.patterns)
        intactness = random.normal(INTACTNESS_MEAN, math.sqrt(INTACTNESS_VARIANCE), self.patterns)
        # A pattern that always lost every item could leave a small pool with nothing to give.
        return PatternPool(*Ragged.of(patterns[1:]), np.cumsum(weights), intactness.clip(0.05, 1))


def _lengths(random: np.random.RandomState, mean: float, count: int, most: int) -> np.ndarray:
    return np.minimum(1 + random.poisson(mean - 1, count), most).astype(np.int64)


def _next_pattern(
    random: np.random.RandomState, size: int, previous: np.ndarray, popularity: np.ndarray
) -> np.ndarray:
    """Some items of the previous pattern, and the rest drawn by their cumulative popularity."""
    shared = min(size, round(size * SHARED_WITH_PREVIOUS * random.exponential()))
    pattern = np.sort(random.permutation(previous)[:shared])
    while len(pattern) < size:
        more = np.searchsorted(popularity, random.uniform(0, popularity[-1], size - len(pattern)))
        pattern = np.union1d(pattern, more)
    return pattern
