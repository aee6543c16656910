"""Every miner, with every option and however the work is divided, gives the oracle's rows."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spark_mining as sm
from tests import oracle
from tests.comparing import assert_same, rows_of
from tests.strategies import MINERS, Case, cases, medium_cases, miner_options, schedules, seeded


def check(miner, case, schedule):
    # Cleaning can leave no basket, which is the oracle's empty result.
    mine, options = getattr(sm, miner), case.options | {"allow_empty": True}
    result = mine(case.baskets, **options)
    assert_same(result, getattr(oracle, miner)(case.baskets, **case.options))
    assert result.report.complete
    assert result.report.patterns == len(rows_of(result))
    shuffled = random.Random(0).sample(case.baskets, len(case.baskets))
    divided = mine([basket[::-1] for basket in shuffled], **options, **schedule)
    assert rows_of(divided) == rows_of(result)  # The order too, and every float to the last bit.


@pytest.mark.parametrize("miner", MINERS)
@seeded(60)
@given(data=st.data(), schedule=schedules())
def test_small_data(miner, data, schedule):
    check(miner, data.draw(cases(miner)), schedule)


@pytest.mark.parametrize("miner", MINERS)
@seeded(20)
@given(data=st.data(), schedule=schedules())
def test_many_baskets_over_few_items(miner, data, schedule):
    check(miner, data.draw(medium_cases(miner)), schedule)


def wide_baskets(seed):
    """More items than a machine word has bits, in baskets sparse enough to list every frequent itemset."""
    generator = random.Random(seed)
    items = range(generator.choice([70, 140, 300]))
    themes = [generator.sample(items, generator.randint(2, 6)) for _ in range(12)]
    hubs = generator.sample(items, 2)
    return [
        [item for item in generator.choice(themes) if generator.random() < 0.85]
        + [hub for hub in hubs if generator.random() < 0.6]
        + generator.sample(items, generator.randint(0, 4))
        for _ in range(generator.choice([120, 300, 500]))
    ]


@pytest.mark.parametrize("miner", MINERS)
@seeded(3)
@given(seed=st.integers(0, 10**6), data=st.data(), schedule=schedules())
def test_many_items(miner, seed, data, schedule):
    options = {"min_count": 3} | data.draw(miner_options(miner))
    if miner == "mini":  # Scoring again cell by cell is slow, so the oracle takes its lazy loop.
        options = {"max_steps": 60} | options | {"min_count": 8}
    check(miner, Case(wide_baskets(seed), options), schedule)


def dense_baskets(seed):
    """Thousands of distinct dense rows, which the walker merges as it descends. Some items imply others."""
    generator = np.random.default_rng(seed)
    cells = generator.random((6000, 13)) < generator.uniform(0.55, 0.8, 13)
    for first, second, implied in (generator.permutation(13)[:3] for _ in range(4)):
        cells[:, implied] |= cells[:, first] & cells[:, second]
    # Items seen once vary the lengths, which keeps equal rows apart until the walker merges them.
    return [
        [*np.flatnonzero(row).tolist(), *range(100 * t, 100 * t + t % 7)] for t, row in enumerate(cells, 1)
    ]


@pytest.mark.parametrize("miner", ["closed", "maximal", "frequent"])
@seeded(3)
@given(
    seed=st.integers(0, 10**6),
    min_count=st.sampled_from([300, 2, 100, 600]),
    limits=st.sampled_from([{}, {"min_size": 6}, {"max_size": 7}, {"must_contain": [3]}]),
    budget=st.sampled_from([300_000, 1_000_000]),
)
def test_dense_data(miner, seed, min_count, limits, budget):
    check(miner, Case(dense_baskets(seed), {"min_count": min_count} | limits), {"task_budget": budget})


@pytest.mark.parametrize("occupancy", ["harmonic", "arithmetic"])
@pytest.mark.parametrize("quality", ["sum", "f1", "product", "occupancy"])
@seeded(6)
@given(case=medium_cases("dofia", sizes=(30, 100, 300)))
def test_no_bound_changes_a_result(occupancy, quality, case):
    options = case.options | {"occupancy": occupancy, "quality": quality}
    expected = oracle.dofia(case.baskets, **options)
    for bound in ("auto", "efficient", "tightest", "interval", "none"):
        assert_same(sm.dofia(case.baskets, **options | {"bound": bound}, allow_empty=True), expected)
