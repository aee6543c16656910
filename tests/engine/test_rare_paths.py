"""Paths that only large inputs reach by themselves, checked against the oracle on small ones."""

import random

import numpy as np
import pytest
from hypothesis import given

import spark_mining as sm
from spark_mining.miners.mini import objective
from spark_mining.search.walker import Walker
from tests import oracle
from tests.comparing import assert_same, rows_of
from tests.strategies import cases, schedules, seeded


@seeded(40)
@given(case=cases("mini"), schedule=schedules())
def test_a_pool_of_one_is_refilled_to_the_same_summary(case, schedule):
    options = case.options | {"max_candidates": None, "max_steps": None}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(objective, "_first_search", lambda search, goal: objective.replace(search, keep=1))
        result = sm.mini(case.baskets, **options, **schedule, allow_empty=True)
    assert_same(result, oracle.mini(case.baskets, **options))


@pytest.mark.parametrize("seed", range(25))
def test_minis_bounds_lose_nothing_on_data_beyond_the_oracle(seed, monkeypatch):
    """Small pools keep the threshold high and the refills many. A pool that never fills prunes nothing."""
    draw = random.Random(seed)
    items = draw.choice([14, 30, 200, 2000])
    themes = [draw.sample(range(items), draw.randint(2, 9)) for _ in range(draw.randint(2, 6))]
    baskets = []
    for _ in range(draw.choice([60, 300])):
        noise = [int(items * draw.random() ** 2) for _ in range(draw.randint(0, 4))]
        themed = [item for theme in draw.sample(themes, draw.randint(0, 2)) for item in theme]
        baskets += [noise + [item for item in themed if draw.random() < 0.85]] * draw.choice([1, 1, 1, 9])
    options = {"k": 12, "min_count": 2, "significance": draw.choice([None, 0.05])}
    expected = rows_of(sm.mini(baskets, **options, max_candidates=10**7))
    monkeypatch.setattr(objective, "_first_search", lambda search, _: objective.replace(search, keep=3))
    assert rows_of(sm.mini(baskets, **options)) == expected != []


@pytest.mark.parametrize("closed_only", [False, True])
def test_a_long_list_that_is_merged_lazily_loses_nothing(closed_only):
    draw = random.Random(2)
    baskets = [draw.sample(range(13), draw.randint(4, 10)) for _ in range(60)]
    options = {"min_count": 2, "closed_only": closed_only}
    result = sm.dofia(baskets, 700, **options, tasks=1)
    assert len(result) == 700
    assert_same(result, oracle.dofia(baskets, 700, **options))


def test_more_picks_than_a_word_has_bits():
    generator = random.Random(1)
    baskets = [generator.sample(range(14), generator.randint(2, 4)) for _ in range(45)]
    options = {"k": 70, "min_count": 1, "significance": None}
    result = sm.mini(baskets, **options)
    assert len(result) == 70
    assert_same(result, oracle.mini(baskets, **options, max_steps=10**6))


def test_more_optional_items_than_a_cube_takes_keep_their_order():
    generator, shared = random.Random(1), list(range(1, 20))
    baskets = [[0, *shared]] * 4 + [shared] * 3
    expected = sm.frequent(baskets, min_count=4, max_size=3)
    assert len(expected) == 20 + 190 + 1140
    shuffled = [generator.sample(basket, len(basket)) for basket in reversed(baskets)]
    assert rows_of(sm.frequent(shuffled, min_count=4, max_size=3)) == rows_of(expected)


@pytest.mark.parametrize("miner", ["closed", "maximal", "frequent"])
def test_folded_rows_keep_their_counts(miner, monkeypatch):
    items, min_count = 16, 150
    held = np.random.default_rng(3).random((20_000, items)) < np.linspace(0.35, 0.9, items)
    held[:, 1] |= held[:, 0] & held[:, 5]  # Implications, so that some itemsets are not closed.
    held[:, 9] |= held[:, 12] & held[:, 2]
    counts = np.bincount(held @ (1 << np.arange(items)), minlength=1 << items)
    masks = np.arange(1 << items)
    for item in range(items):
        counts[masks >> item & 1 == 0] += counts[masks >> item & 1 == 1]
    best_superset = np.max(
        [np.where(masks >> i & 1, 0, counts[masks | 1 << i]) for i in range(items)], axis=0
    )
    beaten_at = {"closed": counts, "maximal": min_count, "frequent": np.inf}[miner]
    wanted = np.flatnonzero((counts >= min_count) & (best_superset < beaten_at) & (masks > 0))

    folded, take_patterns = [], Walker.take_patterns

    def watch(walker):
        folded.append((walker._state.frames["slots"] == -1).any())
        return take_patterns(walker)

    monkeypatch.setattr(Walker, "take_patterns", watch)
    result = getattr(sm, miner)([np.flatnonzero(row) for row in held], min_count=min_count, task_budget=10**6)
    found = {sum(1 << item for item in row["items"]): row["count"] for row in rows_of(result)}
    assert found == dict(zip(wanted.tolist(), counts[wanted].tolist(), strict=True))
    assert any(folded)
