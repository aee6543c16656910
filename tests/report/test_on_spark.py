"""A result on Spark shows what the same result shows in process, without being gathered."""

import pytest

import spark_mining as sm
from spark_mining.data.results import Mined
from spark_mining.report import page
from tests.report.samples import BASKETS, mined

pytestmark = pytest.mark.spark


def moved(session, result, release=None):
    from spark_mining.backends.spark.frames import from_arrow

    rows = from_arrow(session, result.to_arrow())
    return sm.Result(Mined(rows, result.report, result.mined.group_by, result.mined.details), release)


@pytest.mark.parametrize("session", ["spark", "connect"])
def test_a_large_result_gives_the_same_page_from_its_top_rows_alone(session, request, monkeypatch):
    from spark_mining.backends.spark import tables

    gathered, to_arrow = [], tables.to_arrow
    monkeypatch.setattr(tables, "to_arrow", lambda frame: gathered.append(to_arrow(frame)) or gathered[-1])
    local = sm.frequent(BASKETS, min_count=15)
    assert page.render(moved(request.getfixturevalue(session), local).mined) == page.render(local.mined)
    assert sum(len(rows) for rows in gathered if "items" in rows.column_names) == page.MOST_ROWS < len(local)


@pytest.mark.parametrize(("session", "miner"), [("spark", "mini"), ("connect", "dofia")])
def test_groups_are_explained_and_shown_alike(session, miner, request):
    local = mined(miner, grouped=True)
    remote = moved(request.getfixturevalue(session), local)
    assert remote.explain(2, None) == local.explain(2, None)
    assert repr(remote) == repr(local)


def test_a_closed_result_shows_no_rows(spark):
    with moved(spark, mined("dofia"), release=lambda: None) as result:
        pass
    assert repr(result) == "10 DOFIA patterns from 3,000 baskets (closed)"
    assert result._repr_html_() is None


def test_rows_that_were_released_are_a_sentence(spark):
    with sm.closed(spark.createDataFrame([([1, 2],), ([1, 2],)], "items array<int>")) as result:
        pass
    for use in (result.to_pandas, result.plot):
        with pytest.raises(sm.MiningError, match="is closed"):
            use()
