"""Items that always come together cost no more than their cells."""

import numpy as np
import pytest

import spark_mining as sm
from tests.comparing import rows_of


def shapes(size):
    """The baskets, with their closed itemsets' counts. Items that go together are not neighbours."""
    whole, even, odd = (tuple(range(*ends)) for ends in ((size,), (0, size, 2), (1, size, 2)))
    return {
        "equal": ([whole] * 2, {whole: 2}),
        "apart": ([even, odd] * 2, {even: 2, odd: 2}),
        "nested": ([whole, even, odd] * 2, {whole: 2, even: 4, odd: 4}),
    }


@pytest.mark.parametrize("miner", ["closed", "maximal"])
@pytest.mark.parametrize("shape", ["equal", "apart", "nested"])
def test_work_is_linear(miner, shape):
    size = 65_537
    baskets, expected = shapes(size)[shape]
    if miner == "maximal":
        expected = {items: count for items, count in expected.items() if count == 2}
    shuffling = np.random.default_rng(0)
    result = getattr(sm, miner)([shuffling.permutation(basket).tolist() for basket in baskets])
    assert {tuple(row["items"]): row["count"] for row in rows_of(result)} == expected
    assert result.report.counters["work"] < 500 * size


@pytest.mark.parametrize("miner", ["closed", "maximal"])
@pytest.mark.parametrize("schedule", [{}, {"tasks": 3, "task_budget": 2_000_000}])
def test_copies_of_every_item_change_no_pattern(miner, schedule):
    mine, copies = getattr(sm, miner), 80
    baskets = [np.flatnonzero(row).tolist() for row in np.random.default_rng(1).random((25, 10)) < 0.6]

    def copied(items):
        return tuple(item + 10 * copy for copy in range(copies) for item in items)

    expected = {copied(row["items"]): row["count"] for row in rows_of(mine(baskets))}
    rows = rows_of(mine([copied(basket) for basket in baskets], **schedule))
    assert sorted((tuple(row["items"]), row["count"]) for row in rows) == sorted(expected.items())
