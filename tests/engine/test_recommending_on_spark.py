"""Recommendation and its evaluation give the same rows on Spark as in process."""

import pyarrow as pa
import pytest

import spark_mining as sm
from scripts.planting import planted_baskets
from spark_mining.backends.interface import is_spark
from tests.comparing import rows_of

pytestmark = pytest.mark.spark

BASKETS = planted_baskets(seed=5, baskets=300)[0]
HISTORY = pa.table(
    {
        "site": [("a", "a", None)[row % 3] for row in range(300)],
        "items": BASKETS,
        "shown": [first + second for first, second in zip(BASKETS, BASKETS[::-1], strict=True)],
    }
)
QUERIES = pa.table(
    {
        "the.page": range(122),
        "site": [("a", None, "new")[row % 3] for row in range(122)],
        "items": [*HISTORY["shown"].to_pylist()[:120], [], None],
    }
)


@pytest.fixture(params=["spark", "connect"])
def session(request):
    return request.getfixturevalue(request.param)


def on(session, table):
    from spark_mining.backends.spark.frames import from_arrow

    return from_arrow(session, table)


def test_recommendations_by_group(session):
    options = {"group_by": "site", "min_count": 3, "occupancy": "arithmetic"}
    expected = sm.recommend(HISTORY, QUERIES, **options)
    with sm.recommend(on(session, HISTORY), on(session, QUERIES).repartition(3), **options) as result:
        assert is_spark(result.patterns)
        assert sorted(rows_of(result), key=lambda row: row["the.page"]) == rows_of(expected)
        assert (len(result), result.report.counters) == (122, expected.report.counters)
        assert result.report.nodes > 0


def test_evaluation_by_group(session):
    options = {"group_by": "site", "min_count": 3, "available": "shown", "weights": {0: 0.1, 1: 3}}
    expected = sm.evaluate(HISTORY, **options)
    evaluation = sm.evaluate(on(session, HISTORY), tasks=4, **options)
    assert is_spark(evaluation.patterns)
    assert rows_of(evaluation) == rows_of(expected)
    assert evaluation.f1 == expected.f1 > 0


def test_either_side_on_spark_is_enough_and_closing_frees_the_rows(spark):
    expected = rows_of(sm.recommend(HISTORY, QUERIES, "maximal"))
    kept_before = spark.sparkContext._jsc.getPersistentRDDs().size()
    for history, queries in ((on(spark, HISTORY), QUERIES), (HISTORY, on(spark, QUERIES))):
        with sm.recommend(history, queries, "maximal") as result:
            assert (result.report.runner, rows_of(result)) == ("spark", expected)
    assert spark.sparkContext._jsc.getPersistentRDDs().size() <= kept_before


def test_limits_are_reported_as_our_own_errors(spark):
    with pytest.raises(sm.LimitError, match="`max_projection_cells`"):
        sm.evaluate(on(spark, HISTORY), max_projection_cells=100)
    with pytest.raises(sm.LimitError, match="`time_limit`"):
        sm.recommend(HISTORY, on(spark, QUERIES), time_limit=1e-9)
