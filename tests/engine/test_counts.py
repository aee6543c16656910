"""How the ranked miners choose a count, and what a search says while it runs."""

import random

import numpy as np
import pytest

import spark_mining as sm
from scripts.planting import planted_baskets
from spark_mining.search import count_chooser
from tests.comparing import rows_of

DENSE = [np.flatnonzero(row).tolist() for row in np.random.default_rng(0).random((600, 90)) < 0.5]


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(count_chooser, "_FIRST_TRY", 20_000_000)
    monkeypatch.setattr(count_chooser, "BUDGET", 200_000_000)
    monkeypatch.setattr(count_chooser, "_LONGEST_FIRST_TRY", 20_000_000)


def chosen_count(mine, baskets, **options):
    """The count, which no schedule or order changes, and which gives the same rows when it is passed."""
    chosen = mine(baskets, **options)
    count = chosen.report.min_count
    mixed = [basket[::-1] for basket in random.Random(1).sample(baskets, len(baskets))]
    again = mine(mixed, threads=1, tasks=7, **options)
    assert (again.report.min_count, again.report.complete) == (count, True)
    assert rows_of(chosen) == rows_of(again) == rows_of(mine(baskets, min_count=count, **options)) != []
    return count


def test_the_ladder_has_both_ends():
    assert count_chooser.ladder(2, 21) == [2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 21]
    assert count_chooser.ladder(13, 20) == [13, 14, 16, 20]
    assert count_chooser.ladder(5, 3) == [5]


@pytest.mark.parametrize(("mine", "lowest"), [(sm.mini, 2), (sm.dofia, 8)])
def test_easy_data_gets_the_lowest_count(mine, lowest):
    assert chosen_count(mine, planted_baskets(seed=99, baskets=1500)[0]) == lowest


@pytest.mark.parametrize("copies", [1, 3])
def test_large_data_is_judged_by_a_sample(monkeypatch, copies):
    baskets = planted_baskets(seed=99, baskets=1500)[0]
    monkeypatch.setattr(count_chooser, "SAMPLE_CELLS", sum(map(len, set(map(frozenset, baskets)))) // 10)
    assert 14 <= chosen_count(sm.mini, baskets * copies) <= 24


@pytest.mark.parametrize(
    ("mine", "options"),
    [
        (sm.dofia, {}),
        (sm.dofia, {"must_contain": [5]}),
        (sm.mini, {"significance": None, "min_size": 2, "k": 4}),
        (sm.mini, {"significance": None, "null_model": "paper", "k": 4}),
    ],
)
def test_hard_data_gets_a_count_that_fits_the_budget(small_budget, mine, options):
    assert 10 < chosen_count(mine, DENSE, **options) < 300
    assert any("chose a `min_count`" in note for note in mine(DENSE, **options).report.notes)


def test_the_bound_changes_neither_the_count_nor_the_rows(small_budget):
    auto, loose = (sm.dofia(DENSE, bound=bound) for bound in ("auto", "efficient"))
    assert (auto.report.min_count, rows_of(auto)) == (loose.report.min_count, rows_of(loose))
    assert loose.report.nodes > auto.report.nodes


def test_baskets_that_each_lack_one_item_have_long_patterns():
    result = sm.dofia([[item for item in range(60) if item != lacking] for lacking in range(60)], 1)
    assert (result.report.min_count, rows_of(result)[0]["items"]) == (2, list(range(58)))


@pytest.mark.parametrize(("mine", "score"), [(sm.dofia, "quality"), (sm.mini, "count")])
def test_a_stopped_search_has_what_a_higher_count_gives(small_budget, monkeypatch, mine, score):
    """The best pattern is of the commonest items, which a search reaches last."""
    baskets = DENSE + [[100, 101]] * 900
    quick = mine(baskets, 1, min_count=300)

    def stop_at_the_last_search(phase, done):
        if getattr(phase, "detail", "").startswith("at count 3,") and len(tried) > 1:
            monkeypatch.setattr(count_chooser.Search, "is_overdue", True)
        tried.add(getattr(phase, "detail", "at count 3").split(",")[0])

    tried = set()
    with pytest.warns(sm.IncompleteResultWarning):
        stopped = mine(baskets, 30, min_count=3, time_limit=600, progress=stop_at_the_last_search)
    assert rows_of(stopped)[0][score] >= rows_of(quick)[0][score]
    assert (stopped.report.min_count, stopped.report.stop_reason) == (3, "time_limit")


def test_progress_has_the_count_the_share_done_and_the_best_so_far():
    said = []
    baskets = planted_baskets(seed=1, baskets=600)[0] + [list(range(start, start + 90)) for start in range(4)]
    sm.dofia(baskets, min_count=4, task_budget=20_000, progress=lambda *each: said.append(each))
    phases, shares = zip(*((phase, done) for phase, done in said if done is not None), strict=True)
    assert set(phases) == {"search"}
    assert phases[-1].detail.startswith("at count 4, best quality ")
    assert "`max_basket_size`" in phases[-1].advice
    assert list(shares) == sorted(shares)
    assert shares[0] == 0 < shares[-1] < 1
