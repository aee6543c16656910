"""Cutting frequent itemsets into an antecedent and a consequent."""

from collections.abc import Iterator
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from spark_mining.engine.applying.matching import Catalog
from spark_mining.engine.cleaning import is_among
from spark_mining.model.dataset import ITEMS
from spark_mining.model.ragged import Ragged
from spark_mining.model.rules import Rules

CELLS_PER_BATCH = 1 << 21


class Cuts(NamedTuple):
    """Candidate rules, each with the row of the itemset that it was cut from."""

    rows: np.ndarray
    antecedents: Ragged
    consequents: Ragged


def cuts_of(catalog: Catalog, goal: Rules, min_size: int) -> Iterator[Cuts]:
    """Every cut that the goal allows, in batches of bounded size. All itemsets hold its required items."""
    itemsets = catalog.lists[ITEMS]
    sizes = itemsets.sizes
    barred_left = is_among(catalog.codebook.labels, goal.consequent_contains)
    barred_right = is_among(catalog.codebook.labels, goal.antecedent_contains)
    for size in np.flatnonzero(np.bincount(sizes)).tolist():
        if size < min_size:
            continue
        rows = np.flatnonzero(sizes == size)
        for left, right in _column_choices(size, goal):
            step = max(1, CELLS_PER_BATCH // (len(left) * size))
            for start in range(0, len(rows), step):
                some = rows[start : start + step]
                matrix = itemsets.values[itemsets.offsets[some, None] + np.arange(size)]
                antecedents = matrix[:, left].reshape(-1, left.shape[1])
                consequents = matrix[:, right].reshape(-1, right.shape[1])
                sources = np.repeat(some, len(left))
                if goal.antecedent_contains or goal.consequent_contains:
                    allowed = ~(barred_left[antecedents].any(1) | barred_right[consequents].any(1))
                    sources, antecedents, consequents = (
                        each[allowed] for each in (sources, antecedents, consequents)
                    )
                yield Cuts(sources, _as_ragged(antecedents), _as_ragged(consequents))


def _column_choices(size: int, goal: Rules) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pairs of matrices, whose rows are the positions that go to the antecedent and to the consequent."""
    for width in goal.consequent_sizes(size):
        choices = combinations(range(size), width)
        while some := list(islice(choices, max(1, CELLS_PER_BATCH // size))):
            right = np.array(some)
            others = np.ones((len(right), size), bool)
            np.put_along_axis(others, right, False, axis=1)
            yield np.nonzero(others)[1].reshape(len(right), size - width), right


def _as_ragged(matrix: np.ndarray) -> Ragged:
    return Ragged(np.arange(len(matrix) + 1) * matrix.shape[1], np.ascontiguousarray(matrix).reshape(-1))
