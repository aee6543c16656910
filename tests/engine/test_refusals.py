"""Results that are too large are refused, and what the refusal advises fits."""

import re
import sys

import numpy as np
import pyarrow as pa
import pytest

import spark_mining as sm
from scripts.benchmarks.defaults import run_capped
from spark_mining.miners.itemsets import limits
from spark_mining.miners.rules import derivation
from spark_mining.search.runner import ThreadRunner
from tests.comparing import rows_of
from tests.spark.parity import spread

UNRANKED = ("frequent", "closed", "maximal", "rules")
NOISE = [np.flatnonzero(row).tolist() for row in np.random.default_rng(0).random((300, 24)) < 0.6]
TWO_LONG_BASKETS = [list(range(25))] * 2 + [[0, 1]]


@pytest.fixture
def small_allowance(monkeypatch):
    monkeypatch.setattr(limits, "ALLOWANCE", 30_000_000)


def refusal(mine, data, **options):
    with pytest.raises(sm.LimitError) as caught:
        mine(data, **options)
    return str(caught.value)


def follow(message, mine, data, **options):
    """Try each value that the message names, check the size that it promises, and give the options' names."""
    advised = re.findall(r"`(\w+)=([\d.]+)` \((up to )?([\d,]+) ", message)
    assert advised, message
    for name, value, at_most, rows in advised:
        found = len(mine(data, **options | {name: float(value) if "." in value else int(value)}))
        promised = int(rows.replace(",", ""))
        assert 0 < found <= promised if at_most else found == promised
    return [name for name, *_ in advised]


@pytest.mark.parametrize("miner", UNRANKED)
@pytest.mark.parametrize("threshold", [{}, {"min_count": 30}, {"min_support": 0.1}])
def test_too_many_patterns_name_a_threshold_that_fits(miner, threshold):
    mine, options = getattr(sm, miner), threshold | {"max_patterns": 500}
    message = refusal(mine, NOISE, **options)
    assert "more than 500" in message
    assert follow(message, mine, NOISE, **options)[0] == next(iter(threshold), "min_count")


@pytest.mark.parametrize("miner", UNRANKED)
def test_only_the_default_threshold_has_a_budget_of_work(miner, monkeypatch):
    monkeypatch.setattr(limits, "ALLOWANCE", 500_000)
    monkeypatch.setattr(limits, "_TRIAL_SHARE", 1 / 2)
    monkeypatch.setattr(limits, "_ALLOWANCE_A_CELL", 0)
    mine, baskets = getattr(sm, miner), [[item for item in basket if item < 16] for basket in NOISE]
    message = refusal(mine, baskets)
    assert "default threshold, a count of 3," in message
    follow(message, mine, baskets)
    assert len(mine(baskets, min_count=3)) == len(mine(baskets, time_limit=600)) > 1000


def test_a_search_that_finds_nothing_is_refused_too(small_allowance):
    baskets = [np.flatnonzero(row).tolist() for row in np.random.default_rng(0).random((2000, 120)) < 0.5]
    assert "too long" in refusal(sm.maximal, baskets, min_size=30)


@pytest.mark.parametrize(("mine", "items"), [(sm.frequent, 40), (sm.rules, 700)])
def test_where_no_threshold_helps_a_size_is_named(mine, items):
    baskets = [list(range(items))] * 2
    assert follow(refusal(mine, baskets), mine, baskets) == ["max_size"]


@pytest.mark.parametrize("options", [{}, {"consequent_contains": 1}, {"max_consequent_size": None}])
def test_rules_of_a_long_basket_are_refused_before_any_is_made(options, small_allowance):
    message = refusal(sm.rules, TWO_LONG_BASKETS, **options)
    assert follow(message, sm.rules, TWO_LONG_BASKETS, **options) == ["min_count", "max_size"]


@pytest.mark.parametrize("miner", ["frequent", "closed"])
def test_the_limit_counts_the_bytes_of_the_labels(miner, monkeypatch):
    mine, numbers = getattr(sm, miner), NOISE + [[item] for item in range(100, 400)] * 20
    long_names = [[f"{item:0200}" if item < 100 else str(item) for item in basket] for basket in numbers]
    size = mine(long_names, min_count=20).to_arrow().nbytes
    monkeypatch.setattr(limits, "memory_left", lambda: 1.1 * size)
    assert len(mine(long_names, min_count=20)) > 10_000
    monkeypatch.setattr(limits, "memory_left", lambda: 0.9 * size)
    assert len(mine(numbers, min_count=20)) > 10_000
    message = refusal(mine, long_names, min_count=20)
    assert "memory" in message
    follow(message, mine, long_names, min_count=20)


def test_rules_that_outgrow_memory_are_refused_and_few_from_the_same_itemsets_are_not(monkeypatch):
    monkeypatch.setattr(derivation, "memory_left", lambda: 2_000_000)
    assert len(sm.rules(NOISE, 0.85, min_count=20)) > 1000
    message = refusal(sm.rules, NOISE, min_count=20)
    assert "rules would not fit in memory" in message
    follow(message, sm.rules, NOISE, min_count=20)


def test_rules_past_max_patterns_from_itemsets_within_it():
    options = {"min_count": 40, "max_patterns": len(sm.frequent(NOISE, min_count=40))}
    message = refusal(sm.rules, NOISE, **options)
    assert "rules, the limit of `max_patterns`" in message
    follow(message, sm.rules, NOISE, **options)


def test_memory_that_runs_out_all_the_same_is_a_refusal(monkeypatch):
    def no_room(*_):
        raise MemoryError

    monkeypatch.setattr(ThreadRunner, "itemsets", no_room)
    assert re.search("memory.*`min_count=", refusal(sm.closed, NOISE, min_count=40))


def test_tasks_that_stop_at_their_share_lose_nothing():
    whole = sm.closed(NOISE, min_count=15, tasks=7)
    tight = sm.closed(NOISE, min_count=15, tasks=7, max_patterns=len(whole))
    assert tight.report.counters["rounds"] > whole.report.counters["rounds"]
    assert rows_of(tight) == rows_of(whole)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux caps an address space")
@pytest.mark.parametrize("threshold", [[], ["--min-count", "2"]])
def test_the_command_refuses_within_a_cap_on_memory(threshold, tmp_path):
    path = tmp_path / "long.dat"
    path.write_text("".join(" ".join(map(str, basket)) + "\n" for basket in TWO_LONG_BASKETS))
    run = run_capped(["rules", str(path), *threshold])
    assert run.exit_code == 4, run.log
    assert "--min-count 3 (up to 2 rules)" in run.log


GROUPS = pa.table(
    {"store": ["east", "north", "north"], "day": [1, 2, 2], "items": [[1], *[list(range(8))] * 2]}
)
GROUP_OPTIONS = {"group_by": ["store", "day"], "min_count": 1}


@pytest.mark.parametrize(("miner", "most"), [("frequent", 100), ("rules", 100), ("rules", 300)])
def test_the_group_that_passes_a_limit_is_named(miner, most):
    message = refusal(getattr(sm, miner), GROUPS, max_patterns=most, **GROUP_OPTIONS)
    assert "group store='north', day=2" in message
    size = int(re.search(r"`max_size=(\d+)`", message)[1])
    assert len(getattr(sm, miner)(GROUPS, max_patterns=most, max_size=size, **GROUP_OPTIONS))


@pytest.mark.spark
@pytest.mark.parametrize(
    ("miner", "options"),
    [
        ("frequent", {"max_patterns": 10}),
        ("frequent", {"max_patterns": 10, "max_projection_cells": 15}),
        ("rules", {"max_patterns": 300}),
    ],
    ids=["small", "giant", "rules"],
)
def test_spark_names_the_group_and_gives_the_same_advice(spark, miner, options):
    mine, options = getattr(sm, miner), options | GROUP_OPTIONS
    assert refusal(mine, spread(spark, GROUPS, 2), **options) == refusal(mine, GROUPS, **options)
