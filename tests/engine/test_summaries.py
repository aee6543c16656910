"""What MINI promises beyond equalling the oracle on small data."""

from statistics import mean

import pytest

import spark_mining as sm
from scripts.planting import noise_baskets, planted_baskets, recovered
from tests.comparing import rows_of
from tests.engine.worked import TABLE_1


def itemsets(result):
    return result.to_arrow()["items"].to_pylist()


@pytest.fixture(scope="module")
def baskets():
    return planted_baskets(seed=99, baskets=1500)[0]


@pytest.mark.parametrize("seed", range(4))
def test_independent_noise_has_no_pattern(seed):
    result = sm.mini(noise_baskets(seed))
    assert itemsets(result) == []
    assert (result.report.complete, result.report.stop_reason) == (True, "none_eligible")


def test_planted_itemsets_are_recovered_where_simpler_rankings_fail():
    by_mini, by_support, by_first_p_value = [], [], []
    for seed in range(4):
        baskets, planted = planted_baskets(seed)
        by_mini.append(recovered(planted, itemsets(sm.mini(baskets, 15))))
        commonest = sm.dofia(baskets, 15, occupancy_weight=0, min_size=3, closed_only=True)
        by_support.append(recovered(planted, itemsets(commonest)))
        # A pool of 15 is the top 15 by first p-value, in whatever order it is then picked.
        unpenalised = sm.mini(baskets, 15, max_candidates=15, significance=None)
        by_first_p_value.append(recovered(planted, itemsets(unpenalised)))
    assert mean(by_mini) >= 0.9
    assert max(mean(by_support), mean(by_first_p_value)) < mean(by_mini) - 0.25


@pytest.mark.parametrize("significance", [0.05, None])
def test_a_shorter_summary_is_a_prefix_of_a_longer_one(baskets, significance):
    options = {"min_count": 3, "significance": significance}
    longest = rows_of(sm.mini(baskets, 25, **options))
    assert len(longest) > 10
    for k in (1, 4, 10):
        assert rows_of(sm.mini(baskets, k, **options)) == longest[:k]
    stopped = sm.mini(baskets, 25, max_steps=20, **options)
    assert 0 < len(stopped) < len(longest)
    assert rows_of(stopped) == longest[: len(stopped)]
    assert stopped.report.stop_reason == "max_steps"


def test_exact_rows_of_a_small_pool_are_those_of_the_whole(baskets):
    options = {"min_count": 3, "significance": None}
    whole = rows_of(sm.mini(baskets, 15, **options))
    pooled = rows_of(sm.mini(baskets, 15, max_candidates=12, **options))
    proven = [row for row in pooled if row["exact"]]
    assert 0 < len(proven) < len(pooled)
    assert proven == whole[: len(proven)]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"k": 2}, "k_reached"),
        ({"k": 5, "max_candidates": 2}, "max_candidates"),
        ({"k": 5, "max_steps": 0}, "max_steps"),
        ({"k": 5, "significance": 0.05}, "none_eligible"),
    ],
)
def test_the_report_says_why_a_summary_ended(options, reason):
    assert sm.mini(TABLE_1, **{"min_count": 2, "significance": None} | options).report.stop_reason == reason
