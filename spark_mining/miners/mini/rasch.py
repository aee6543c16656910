"""The margins model: the chance of each cell, given only every basket's length and every item's count.

It is the Rasch model, P(t, i) = x·y / (1 + x·y), with one x for each length and one y for each count.
Sums go through `einsum`, as a matrix product's last digits follow the number of threads.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from spark_mining.data.cleaning import ItemCounts
from spark_mining.kernels.mini_margins_cover import Rates

_TOLERANCE = 1e-12
_MOST_STEPS = 200
_OUTSIZED_RATIO, _OUTSIZED_LENGTH = 10, 100


@dataclass(frozen=True)
class Margins:
    lengths: np.ndarray
    """The distinct lengths, ascending."""
    baskets: np.ndarray
    """How many baskets have each."""
    total: int
    length_logits: np.ndarray
    count_logits: np.ndarray
    free: tuple[np.ndarray, np.ndarray]
    """For each distinct count, the range of lengths that the margins leave open. P is 0 below, 1 above."""
    item_rows: np.ndarray
    """By item code, which of the distinct counts it has."""

    @classmethod
    def fit(cls, counted: ItemCounts, item_counts: np.ndarray) -> "Margins":
        lengths, baskets = _histogram(counted.basket_lengths or {0: 0})
        counts, items = _histogram(counted.items_by_count)
        first, stop = _free_ranges(lengths, baskets, counts, items)
        columns = np.arange(len(lengths))
        is_certain = columns >= stop[:, None]
        length_logits, count_logits = _solve(
            (columns >= first[:, None]) & ~is_certain,
            baskets.astype(float),
            items.astype(float),
            lengths - np.einsum("cl,c->l", is_certain, items),
            counts - np.einsum("cl,l->c", is_certain, baskets),
        )
        return cls(
            lengths,
            baskets.astype(float),
            counted.baskets,
            length_logits,
            count_logits,
            (first, stop),
            np.searchsorted(counts, item_counts),
        )

    @cached_property
    def table(self) -> np.ndarray:
        """P by [distinct count, distinct length]."""
        (first, stop), columns = self.free, np.arange(len(self.lengths))
        chances = _chances(self.length_logits, self.count_logits)
        return np.where(columns >= stop[:, None], 1.0, chances * (columns >= first[:, None]))

    @cached_property
    def rates(self) -> Rates:
        return Rates(self.table.ravel(), self.item_rows, self.baskets, len(self.lengths), self.total)

    def of_items(self, items: np.ndarray) -> np.ndarray:
        """P by [item, distinct length]."""
        return self.table[self.item_rows[items]]

    def expected_count(self, items: np.ndarray) -> float:
        return float((self.of_items(items).prod(axis=0) * self.baskets).sum())

    def for_sample(self, baskets: int) -> "Margins":
        """The same chances, in a sample of this many baskets."""
        return replace(self, baskets=self.baskets * baskets / self.total, total=baskets)

    def __reduce__(self) -> tuple[Any, ...]:
        """The table can be far larger than what it is made from, so it does not travel to the workers."""
        return Margins, tuple(getattr(self, name) for name in self.__dataclass_fields__)


def longest_ordinary(basket_lengths: dict[int, int]) -> int:
    """A basket is outsized if it has over 100 items, and over ten times the mean."""
    cells = sum(length * baskets for length, baskets in basket_lengths.items())
    return max(_OUTSIZED_LENGTH, _OUTSIZED_RATIO * cells // max(1, sum(basket_lengths.values())))


def _histogram(tally: dict[int, int]) -> np.ndarray:
    return np.array(sorted(tally.items()), np.int64).reshape(-1, 2).T.copy()


def _free_ranges(
    lengths: np.ndarray, baskets: np.ndarray, counts: np.ndarray, items: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where the margins force cells, no finite x and y fit. Those cells are fixed before the fit.

    The k longest baskets can hold at most Σ min(count, k) cells (Gale and Ryser). Where they hold that
    many, they all have every item of count ≥ k, and no other basket has an item of count ≤ k.
    """
    longest = np.append(0, np.cumsum(baskets[::-1]))
    held = np.append(0, np.cumsum((lengths * baskets)[::-1]))
    rarer = np.searchsorted(counts, longest)
    most = np.append(0, np.cumsum(counts * items))[rarer]
    most += longest * (items.sum() - np.append(0, np.cumsum(items))[rarer])
    tight = np.flatnonzero(held == most)
    first = len(lengths) - tight[np.searchsorted(longest[tight], counts)]
    stop = len(lengths) - tight[np.searchsorted(longest[tight], counts, side="right") - 1]
    return first, stop


def _chances(length_logits: np.ndarray, count_logits: np.ndarray) -> np.ndarray:
    odds = np.multiply.outer(np.exp(count_logits), np.exp(length_logits))
    return odds / (1 + odds)


def _solve(
    is_free: np.ndarray, baskets: np.ndarray, items: np.ndarray, lengths: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """ln x and ln y that give the free cells these sums, by Newton's method.

    Alternating x and y would crawl where the margins come close to forcing some cells.
    """
    split, members, sums = len(baskets), np.append(baskets, items), np.append(lengths, counts)
    room = np.append(np.einsum("cl,c->l", is_free, items), np.einsum("cl,l->c", is_free, baskets))
    logits = np.log(np.maximum(sums, 1) / np.maximum(room - sums, 1))
    cells = (baskets * lengths).sum()
    logits[:split] -= np.log(max(cells, 1) / max((baskets * room[:split]).sum() - cells, 1))
    for _ in range(_MOST_STEPS):
        chances = _chances(logits[:split], logits[split:]) * is_free
        errors = sums - np.append(
            np.einsum("cl,c->l", chances, items), np.einsum("cl,l->c", chances, baskets)
        )
        if (np.abs(errors) <= _TOLERANCE * sums).all():
            break
        step = _newton_step(chances * (1 - chances) * items[:, None] * baskets, members * errors)
        # A step that is shortened to its logarithm cannot overshoot, and a small one is hardly changed.
        longest = np.abs(step[:split]).max() + np.abs(step[split:]).max()
        logits += step * (np.log1p(longest) / longest)
    return logits[:split], logits[split:]


def _newton_step(variances: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """Conjugate gradients, which need a few products where solving outright would take a large matrix."""
    split = variances.shape[1]
    # Doubling every x and halving every y changes nothing. A slightly heavier diagonal settles the choice.
    diagonal = np.append(variances.sum(axis=0), variances.sum(axis=1)) * (1 + 1e-10) + 1e-30
    step, residual, direction = np.zeros(len(gradient)), gradient, gradient / diagonal
    first = size = (residual * direction).sum()
    for _ in range(len(gradient)):
        pushed = diagonal * direction
        pushed[:split] += np.einsum("cl,c->l", variances, direction[split:])
        pushed[split:] += np.einsum("cl,l->c", variances, direction[:split])
        length = size / (direction * pushed).sum()
        step, residual = step + length * direction, residual - length * pushed
        before, size = size, (residual * residual / diagonal).sum()
        if size <= 1e-5 * first:
            break
        direction = residual / diagonal + size / before * direction
    return step
