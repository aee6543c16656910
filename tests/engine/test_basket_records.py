"""Weights, amounts and classes, from a basket's record through cleaning to the search."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import spark_mining as sm
from spark_mining import InputError
from spark_mining.backends import backend_for
from spark_mining.data.cleaning import clean
from spark_mining.data.dataset import AMOUNTS, CLASS, ITEMS, WEIGHT, BasketRecords, Dataset
from spark_mining.data.execution import Execution
from spark_mining.data.query import Constraints, Query
from spark_mining.miners.dofia import Dofia
from spark_mining.miners.itemsets import Closed
from spark_mining.miners.mini import Mini
from tests.spark.parity import SAME_IN_REPORT, messy_baskets, spread

LIMITS = Constraints(min_support=0.05, exclude=["x"], max_basket_size=6)


def records():
    baskets, random = messy_baskets(200)[ITEMS].to_pylist(), np.random.default_rng(1)
    return pa.table(
        {
            "store": random.choice(["north", "south"], len(baskets)),
            ITEMS: baskets,
            WEIGHT: [*random.integers(4, size=len(baskets) - 3).tolist(), 2, 3, 4],
            AMOUNTS: [each and random.integers(1, 99, len(each)).tolist() for each in baskets],
            CLASS: [f"row {number}" for number in range(len(baskets))],
        }
    )


TABLE = records()
REPEATED = TABLE.select(["store", ITEMS]).take(np.arange(len(TABLE)).repeat(TABLE[WEIGHT].to_numpy()))


def assert_equal_to_repeats(backend, rows, goal, group_by=(), **execution):
    query = Query(goal, LIMITS)
    expected, _ = backend_for(REPEATED).mine(Dataset(REPEATED, group_by), query, Execution())
    mined, _ = backend.mine(Dataset(rows, group_by), query, Execution(**execution))
    assert mined.rows.to_pylist() == expected.rows.to_pylist() != []
    for name in SAME_IN_REPORT:
        assert getattr(mined.report, name) == getattr(expected.report, name), name


@pytest.mark.parametrize("group_by", [(), ("store",)])
@pytest.mark.parametrize("goal", [Closed(), Dofia(), Mini(k=2, significance=None)], ids=type)
def test_weights_equal_repeated_baskets(goal, group_by):
    assert_equal_to_repeats(backend_for(TABLE), TABLE, goal, group_by)


@pytest.mark.spark
@pytest.mark.parametrize(("shipping", "group_by"), [("whole", ()), ("shuffled", ()), ("whole", ("store",))])
def test_weights_equal_repeated_baskets_on_spark(spark, shipping, group_by):
    frame = spread(spark, TABLE, 2)
    assert_equal_to_repeats(backend_for(spark), frame, Dofia(), group_by, shipping=shipping, tasks=1)


@pytest.mark.spark
def test_a_small_file_and_its_ranked_rows_are_not_uploaded(spark, tmp_path, monkeypatch):
    (path := tmp_path / "a.txt").write_text("a b\na b\nb c\n")
    with monkeypatch.context() as patch:
        patch.setattr(spark, "createDataFrame", None)
        result = sm.dofia(sm.read(path, spark=spark), min_count=2, tasks=1)
        assert result.report.runner == "spark" and "a, b" in repr(result)
    assert result.patterns.first()["items"] == ["a", "b"]


def test_huge_weights_are_counted_exactly():
    table = pa.table({ITEMS: [["a", "b"], ["a"]], WEIGHT: [2**55, 1]})
    counts = backend_for(table).count_items(Dataset(table), Constraints())
    assert counts.commonest(2) == [("a", 2**55 + 1), ("b", 2**55)]
    assert (counts.baskets, counts.basket_lengths) == (2**55 + 1, {1: 1, 2: 2**55})
    assert counts.items_by_count == {2**55: 1, 2**55 + 1: 1}


def test_amounts_and_classes_stay_with_their_baskets():
    expected = {}
    for row in TABLE.to_pylist():
        amounts = Counter()
        for item, amount in zip(row[ITEMS] or [], row[AMOUNTS] or [], strict=True):
            if item not in (None, "", "x"):
                amounts[item] += amount
        if row[ITEMS] is not None and row[WEIGHT] and len(amounts) <= LIMITS.max_basket_size:
            expected[row[CLASS]] = (row[WEIGHT], dict(amounts))

    cleaned = clean(BasketRecords.of(pa.concat_tables([TABLE[:70], TABLE[70:]])), LIMITS)
    assert len(cleaned.dropped) == 5
    assert cleaned.classes.to_pylist() == TABLE[CLASS].filter(cleaned.kept).to_pylist() == list(expected)
    for row, (weight, amounts) in enumerate(expected.values()):
        items = cleaned.labels.take(cleaned.baskets.row(row)).to_pylist()
        assert (
            dict(zip(items, cleaned.baskets._replace(values=cleaned.amounts).row(row), strict=True))
            == amounts
        )
        assert cleaned.weights[row] == weight


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("weights", [-1]),
        ("weights", [0.5]),
        ("weights", [None]),
        ("amounts", [[1]]),
        ("amounts", [[1, None]]),
    ],
)
def test_bad_weights_and_amounts_are_refused(name, values):
    with pytest.raises(InputError, match=name[:-1]):
        clean(BasketRecords(pa.array([["a", "b"]]), **{name: pa.array(values)}), Constraints())
