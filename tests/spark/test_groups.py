"""Groups on Spark equal groups in process, however they are partitioned."""

import numpy as np
import pyarrow as pa
import pytest

import spark_mining as sm
from spark_mining.backends.spark.grouped import choose_giants, cut_into_partitions
from tests.spark.parity import assert_parity, messy_baskets, spread

KEYS = ["store.name", "day"]


def grouped_baskets():
    """Twelve small groups, null keys among them, and one in the middle with 40% of the rows."""
    table, random = messy_baskets(), np.random.default_rng(2)
    is_giant = random.random(len(table)) < 0.4
    stores = np.where(is_giant, "m", random.choice(np.array(["Z", "a", "é", None]), len(table)))
    days = np.where(is_giant, 2, random.choice(np.array([10, 2, None]), len(table)))
    return pa.table({KEYS[0]: stores.tolist(), KEYS[1]: days.tolist(), "items": table["items"]})


TABLE = grouped_baskets()


@pytest.mark.spark
@pytest.mark.parametrize(("miner", "options"), [("frequent", {}), ("mini", {"k": 2, "significance": None})])
def test_small_groups_and_a_giant(session, miner, options):
    options = options | {"min_support": 0.15, "max_projection_cells": 700, "tasks": 3}
    report = assert_parity(miner, spread(session, TABLE, 2), TABLE, group_by=KEYS, **options)
    assert (report.groups, report.counters["giant_groups"]) == (13, 1)


@pytest.mark.spark
@pytest.mark.parametrize("miner", ["closed", "maximal", "dofia"])
def test_small_groups_share_one_job(spark, miner):
    report = assert_parity(miner, spread(spark, TABLE), TABLE, group_by=KEYS, min_count=12, tasks=3)
    assert report.counters["giant_groups"] == 0
    assert report.patterns > 0


@pytest.mark.spark
def test_no_groups_at_all(spark):
    empty = spread(spark, TABLE[:0])
    assert assert_parity("closed", empty, TABLE[:0], group_by=KEYS, allow_empty=True).groups == 0
    with pytest.raises(sm.InputError, match="no baskets"):
        sm.dofia(empty, group_by=KEYS)


@pytest.mark.spark
def test_max_patterns_counts_all_groups_together(spark):
    total = len(sm.closed(TABLE, group_by=KEYS, min_count=3))
    with pytest.raises(sm.LimitError, match="groups together"):
        sm.closed(spread(spark, TABLE), group_by=KEYS, min_count=3, max_patterns=total - 1, tasks=2)


def test_only_groups_that_would_hold_up_the_job_are_giants():
    cells = np.array([10_000] * 500 + [8_000_000] + [10_000] * 500)
    assert choose_giants(cells, slots=64, limit=16e6).tolist() == [500]
    assert choose_giants(cells, slots=1, limit=16e6).tolist() == []
    assert choose_giants(cells, slots=1, limit=1e6).tolist() == [500]
    assert choose_giants(np.full(50, 1_000_000), slots=64, limit=16e6).tolist() == []


def test_partitions_are_even_and_keep_giants_apart():
    firsts, costs = cut_into_partitions(
        np.array([1000] * 40 + [10**7] + [1000] * 40), np.array([40]), count=4
    )
    assert firsts.tolist() == [0, 20, 40, 41, 61]
    assert costs[2] == 0
    assert len(set(costs[[0, 1, 3, 4]])) == 1
