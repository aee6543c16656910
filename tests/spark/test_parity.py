"""Every miner gives on Spark what it gives on threads: whole or shuffled, classic or Connect."""

import datetime
import decimal

import pyarrow as pa
import pytest

import spark_mining as sm
from spark_mining.search import count_chooser
from tests import oracle
from tests.comparing import assert_same
from tests.spark.parity import assert_parity, messy_baskets, spread

pytestmark = pytest.mark.spark

TABLE = messy_baskets()
QUESTIONS = {
    "closed": {"min_count": 6},
    "maximal": {"min_count": 6},
    "frequent": {"min_count": 9},
    "dofia": {"k": 25, "min_count": 6, "min_occupancy": 0.3},
    "mini": {"k": 3, "min_count": 6},
}


@pytest.mark.parametrize("shipping", ["whole", "shuffled"])
@pytest.mark.parametrize("miner", QUESTIONS)
def test_every_miner_on_every_path(session, miner, shipping):
    report = assert_parity(
        miner, spread(session, TABLE), TABLE, shipping=shipping, tasks=3, **QUESTIONS[miner]
    )
    assert report.patterns >= 3
    assert (report.counters["shuffled_bytes"] > 0) == (shipping == "shuffled")


@pytest.mark.parametrize("miner", QUESTIONS)
def test_projections_too_large_for_a_worker_are_split(spark, miner):
    options = QUESTIONS[miner] | {"min_count": 40, "max_projection_cells": 700, "tasks": 2}
    report = assert_parity(miner, spread(spark, TABLE, 2), TABLE, **options)
    assert report.patterns >= 2
    assert report.counters["split_nodes"] > 0
    assert 0 < report.counters["largest_projection_cells"] <= 700


@pytest.mark.parametrize("shipping", ["whole", "shuffled"])
@pytest.mark.parametrize("miner", ["frequent", "dofia"])
def test_tasks_that_outrun_their_budget_are_split(spark, miner, shipping):
    options = QUESTIONS[miner] | {"shipping": shipping, "tasks": 2, "task_budget": 6000}
    assert assert_parity(miner, spread(spark, TABLE, 2), TABLE, **options).counters["rounds"] > 1


@pytest.mark.parametrize(
    ("miner", "options"),
    [
        ("frequent", {"must_contain": ["a"], "exclude": ["x"], "min_size": 2, "max_size": 4}),
        ("maximal", {"within": ["a", "b", "Z", "9", "NA", "y"], "max_basket_size": 6}),
        ("dofia", {"k": None, "occupancy": "arithmetic", "min_occupancy": 0.6, "closed_only": True}),
        ("mini", {"k": 3, "significance": None, "max_candidates": 20, "null_model": "paper"}),
        ("mini", {"k": 2, "significance": None, "min_size": 2, "must_contain": ["a"]}),
    ],
)
def test_options_on_the_shuffled_path_match_brute_force(spark, miner, options):
    table = messy_baskets(60, seed=1)
    expected = getattr(oracle, miner)(table["items"].to_pylist(), min_count=3, **options)
    with getattr(sm, miner)(
        spread(spark, table, 2), min_count=3, shipping="shuffled", tasks=2, **options
    ) as result:
        assert len(expected) > 1
        assert_same(result, expected)


@pytest.mark.parametrize("shipping", ["whole", "shuffled"])
@pytest.mark.parametrize("sample_cells", [10**6, 100])
def test_mini_chooses_the_same_count(spark, monkeypatch, shipping, sample_cells):
    monkeypatch.setattr(count_chooser, "SAMPLE_CELLS", sample_cells)
    limit = {"max_projection_cells": 900} if shipping == "shuffled" else {}
    report = assert_parity("mini", spread(spark, TABLE, 2), TABLE, k=2, shipping=shipping, **limit)
    assert (report.min_count > 2) == (sample_cells == 100)
    assert (report.counters["shuffled_bytes"] > 0) == (shipping == "shuffled")


@pytest.mark.parametrize(
    ("kind", "labels"),
    [
        ("smallint", [3, -1, 20]),
        ("double", [0.5, -0.0, float("nan")]),
        ("date", [datetime.date(2020, 1, day) for day in (9, 2, 30)]),
        ("timestamp", [datetime.datetime(2020, 1, 1, hour, tzinfo=datetime.UTC) for hour in (9, 2, 3)]),
        ("decimal(5,2)", [decimal.Decimal(text) for text in ("1.50", "0.25", "10.00")]),
        ("binary", [b"\xff", b"a", b"\x00"]),
    ],
)
def test_items_keep_their_type(spark, kind, labels):
    rows = [labels, labels[:2], labels[1:], labels[:2]]
    frame = spark.createDataFrame([(row,) for row in rows], f"items array<{kind}>")
    with sm.closed(frame, min_count=1, shipping="shuffled", tasks=1) as result:
        assert result.patterns.schema["items"].dataType.simpleString() == f"array<{kind}>"
        assert result.to_arrow().to_pylist() == sm.closed(rows, min_count=1).to_arrow().to_pylist()


@pytest.mark.parametrize("shipping", ["whole", "shuffled"])
def test_nothing_to_find(spark, shipping):
    assert (
        assert_parity("closed", spread(spark, TABLE), TABLE, min_count=999, shipping=shipping).patterns == 0
    )
    empty = pa.table({"items": pa.array([], pa.list_(pa.int32()))})
    assert_parity("dofia", spread(spark, empty), empty, allow_empty=True, shipping=shipping)
    with pytest.raises(sm.InputError, match="no baskets"):
        sm.closed(spread(spark, empty), shipping=shipping)


def test_data_that_shrinks_when_encoded_is_shipped_whole(spark):
    table = pa.table({"items": [[1, 2, 3 + number % 2, 100 + number] for number in range(500)]})
    report = assert_parity("closed", spread(spark, table, 20), table, max_projection_cells=1000)
    assert (report.counters["input_cells"], report.counters["largest_projection_cells"]) == (2000, 6)
