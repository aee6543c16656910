"""Synthetic baskets with known itemsets planted in independent noise, for testing what a miner recovers."""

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


def recovered(planted: list[list[int]], found: list[list[int]]) -> float:
    """The share of the planted itemsets that are among those found, item for item."""
    exact = {frozenset(itemset) for itemset in found}
    return sum(frozenset(itemset) in exact for itemset in planted) / len(planted)
