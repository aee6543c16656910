"""Baskets whose truth is known: itemsets planted in noise, and real data with no association left."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

BASKETS = 5_000
ITEMS = 300


def _noise(generator: np.random.Generator, baskets: int) -> np.ndarray:
    """Independent cells. Item rates fall from 30% to 1%, for about eight items a basket."""
    rates = 0.3 / np.arange(1, ITEMS + 1) ** 0.6
    return generator.random((baskets, ITEMS)) < rates


def _as_lists(cells: np.ndarray) -> list[list[int]]:
    return [np.flatnonzero(row).tolist() for row in cells]


def noise_baskets(seed: int, baskets: int = BASKETS) -> list[list[int]]:
    return _as_lists(_noise(np.random.default_rng(seed), baskets))


def planted_baskets(
    seed: int, baskets: int = BASKETS, itemsets: int = 15, dropped: float = 0.05
) -> tuple[list[list[int]], list[list[int]]]:
    """The baskets, and the itemsets in them.

    Each itemset has 3 to 7 items, which others may share, and goes into 1% to 4% of the baskets. The
    share `dropped` of its cells is then left out.
    """
    generator = np.random.default_rng(seed)
    cells = _noise(generator, baskets)
    planted = []
    for _ in range(itemsets):
        items = np.sort(generator.choice(ITEMS, generator.integers(3, 8), replace=False))
        holders = np.flatnonzero(generator.random(baskets) < generator.uniform(0.01, 0.04))
        cells[np.ix_(holders, items)] |= generator.random((len(holders), len(items))) >= dropped
        planted.append(items.tolist())
    return _as_lists(cells), planted


@dataclass(frozen=True)
class Planting:
    """A recipe for planted data. Ranges include both ends."""

    itemsets: int = 15
    sizes: tuple[int, int] = (3, 7)
    holders: tuple[int, int] = (50, 200)
    dropped: float = 0.0
    """The share of each itemset's cells that is left out."""
    pool: int = ITEMS
    """Itemsets draw on this many of the items, so a small pool makes them overlap."""
    skew: float = 0.6
    """The exponent with which the noise's item rates fall."""
    spread: float = 0.0
    """The σ of a log-normal factor on each basket's noise."""
    common_item: bool = False
    """Whether item 0 is in 70% of all baskets, and in a third of the itemsets."""
    siblings: bool = False
    """Whether every second itemset is the one before it with one item changed."""

    def draw(self, seed: int, baskets: int = BASKETS) -> tuple[list[list[int]], list[list[int]]]:
        """The baskets, and the itemsets in them."""
        generator = np.random.default_rng(seed)
        rates = 1 / np.arange(1, ITEMS + 1) ** self.skew
        factors = generator.lognormal(-(self.spread**2) / 2, self.spread, (baskets, 1))
        cells = generator.random((baskets, ITEMS)) < -np.expm1(-8 * factors * rates / rates.sum())
        if self.common_item:
            cells[:, 0] = generator.random(baskets) < 0.7
        pool, planted = 1 + generator.permutation(ITEMS - 1)[: self.pool], []
        for number in range(self.itemsets):
            items = generator.choice(pool, generator.integers(*self.sizes, endpoint=True), replace=False)
            if self.siblings and number % 2:
                items = np.append(planted[-1][:-1], generator.choice(np.setdiff1d(pool, planted[-1])))
            elif self.common_item and number % 3 == 0:
                items[0] = 0
            holders = generator.choice(
                baskets, generator.integers(*self.holders, endpoint=True), replace=False
            )
            cells[np.ix_(holders, items)] |= generator.random((len(holders), len(items))) >= self.dropped
            planted.append(items.tolist())
        return _as_lists(cells), planted


PLANTINGS = {
    "plain": Planting(),
    "overlapping": Planting(pool=40),
    "Zipf items": Planting(skew=1.0),
    "log-normal sizes": Planting(spread=0.9),
    "10% dropped": Planting(dropped=0.1),
    "20% dropped": Planting(dropped=0.2),
    "in 10 to 20 baskets": Planting(holders=(10, 20), sizes=(4, 7)),
    "a very common item": Planting(common_item=True),
    "siblings": Planting(itemsets=16, sizes=(4, 7), siblings=True),
    "100 itemsets": Planting(itemsets=100, holders=(30, 100)),
    "mixture": Planting(itemsets=30, holders=(30, 200), dropped=0.1, pool=150, skew=1.0, spread=0.7),
}


def shuffled(baskets: list[list[int]], seed: int, passes: int = 20) -> list[list[int]]:
    """Every basket keeps its length and every item its count: random pairs of cells swap their items."""
    generator, sizes = np.random.default_rng(seed), [len(set(basket)) for basket in baskets]
    labels, items = np.unique(
        list(chain.from_iterable(sorted(set(each)) for each in baskets)), return_inverse=True
    )
    rows = np.repeat(np.arange(len(baskets)), sizes) * len(labels)
    for _ in range(2 * passes):  # A cell moves at most once each time.
        pairs = generator.permutation(len(items))[: len(items) // 2 * 2].reshape(2, -1)
        wanted = rows[pairs] + items[pairs[::-1]]
        _, which, times = np.unique(np.append(wanted, rows + items), return_inverse=True, return_counts=True)
        pairs = pairs[:, (times[which[: wanted.size]] == 1).reshape(2, -1).all(axis=0)]
        items[pairs] = items[pairs[::-1]]
    return [basket.tolist() for basket in np.split(labels[items], np.cumsum(sizes)[:-1])]


def f1(planted: list[list[int]], found: list[list[int]]) -> float:
    """Of exact sets, over the whole list. A set that is found twice is right once."""
    return 2 * recovered(planted, found) * len(planted) / (len(planted) + len(found))


def recovered(planted: list[list[int]], found: list[list[int]]) -> float:
    """The share of the planted itemsets that are among those found, item for item."""
    exact = {frozenset(itemset) for itemset in found}
    return sum(frozenset(itemset) in exact for itemset in planted) / len(planted)
