"""`select`, and what is left of a result after `close`."""

import gc
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import spark_mining as sm
from spark_mining.backends import backend_for
from tests.comparing import rows_of

SHOP = [["a", "b"], ["a", "b", "c"], ["a", "c"], ["b", "c"], ["a", "b", "c"], ["d"]]
GROUPED = pa.table({"the.shop": ["x"] * 6 + [None] * 5, "items": SHOP + SHOP[1:]})


def on(session, table):
    from spark_mining.backends.spark.frames import from_arrow

    return from_arrow(session, table)


def every_third(result):
    return [place % 3 == 1 for place in range(len(result))]


def test_a_selection_is_used_in_place_of_all_the_rows(tmp_path):
    rules = sm.rules(SHOP, 0, min_count=1)
    everything = rows_of(rules)
    kept = rules.select(rules.patterns["consequent"].list[0] == "c")
    assert rows_of(kept) == [row for row in everything if row["consequent"] == ["c"]]
    assert (len(kept), rows_of(rules), rules.report.notes) == (3, everything, [])
    assert list(rules.suggest([["a"]])["item"]) == ["b", "c"]
    kept.save(tmp_path / "saved")
    for result in (kept, sm.load(tmp_path / "saved"), pickle.loads(pickle.dumps(kept))):
        assert list(result.suggest([["a"]])["item"]) == ["c"]
        assert list(result.transform([["a", "b", "c"]])["pattern_ids"][0]) == [0, 1, 2]
    kept.to_html(tmp_path / "page.html")
    assert "3 rules from 6 baskets" in (tmp_path / "page.html").read_text()
    assert len(rules.select([False] * len(rules)).select([]).suggest([["a"]])) == 0


@pytest.mark.parametrize(
    "form",
    [
        list,
        tuple,
        np.array,
        pd.Series,
        lambda mask: pa.chunked_array([mask[:2], mask[2:]]),
        lambda mask: pd.Series(mask).sort_values(),
        lambda mask: pd.Series([each or None for each in mask], dtype="boolean"),
    ],
)
def test_masks(form):
    result = sm.closed(GROUPED, group_by="the.shop")
    assert rows_of(result.select(form(every_third(result)))) == rows_of(result)[1::3]


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        ([True] * 6, "6 values, but the result has 7"),
        (list(range(7)), "type int64"),
        ("count>1", "not be a str"),
        (True, "not be a bool"),
        (np.ones((7, 1), bool), "true or false"),
        ([True, "no"] * 3 + [True], "true or false"),
    ],
)
def test_what_is_not_a_mask(mask, message):
    with pytest.raises(sm.OptionError, match=message):
        sm.closed(SHOP).select(mask)


@pytest.mark.filterwarnings("ignore:The inplace keyword")
def test_changing_the_rows_of_patterns_is_refused(tmp_path):
    result = sm.closed(SHOP)
    with pytest.raises(sm.OptionError, match="`select`"):
        result.patterns = result.patterns[:2]
    for use in (lambda: result.suggest(SHOP), lambda: result.save(tmp_path / "saved")):
        result.patterns.drop(0, inplace=True)
        with pytest.raises(sm.OptionError, match="`select`"):
            use()
    assert len(result.patterns) == 7


@pytest.mark.spark
@pytest.mark.parametrize(("kind", "mine"), [("spark", sm.rules), ("connect", sm.closed), ("spark", sm.dofia)])
def test_a_selection_on_spark_equals_one_in_process(kind, mine, request, tmp_path, monkeypatch):
    monkeypatch.setattr("spark_mining.backends.spark.task_output._LEAST_ROWS_A_TASK", 1)
    options = {"group_by": "the.shop", "min_count": 1}
    here = mine(GROUPED, **options)
    expected = here.select(every_third(here))
    with mine(on(request.getfixturevalue(kind), GROUPED), **options) as result:
        selection = result.select(every_third(result))
    with selection:
        assert (rows_of(selection), len(selection)) == (rows_of(expected), len(expected))
        assert selection.suggest(GROUPED)["item"].tolist() == expected.suggest(GROUPED)["item"].tolist()
        with selection.select(selection.patterns["count"] > 2) as common:
            common.save(tmp_path / "saved")
    assert (
        rows_of(sm.load(tmp_path / "saved")) == [row for row in rows_of(expected) if row["count"] > 2] != []
    )


@pytest.mark.spark
def test_rows_are_released_by_the_last_result_that_uses_them(spark):
    def cached():
        return len(spark.sparkContext._jsc.getPersistentRDDs())

    before = cached()
    with sm.closed(on(spark, GROUPED)) as result:
        selection = result.select(every_third(result))
        result.select(result.patterns["count"] > 1)
    assert cached() > before
    selection.close()
    assert cached() == before
    for closed in (result, selection):
        with pytest.raises(sm.MiningError, match="is closed"):
            closed.patterns.show()


@pytest.mark.spark
def test_rows_on_the_driver_are_uploaded_only_for_patterns(spark, tmp_path, monkeypatch):
    here = sm.dofia(GROUPED, 5, min_count=1)
    result = sm.Result(here.mined, backend=backend_for(on(spark, GROUPED)))
    with monkeypatch.context() as patch:
        patch.setattr("spark_mining.backends.spark.tables.from_arrow", None)
        assert (repr(result), result.explain(2)) == (repr(here), here.explain(2))
        assert result.to_arrow() is here.to_arrow()
        selection = result.select(every_third(result))
    assert selection.patterns.count() == len(selection) > 0
    assert rows_of(result.select(result.patterns["rank"] > 2)) == rows_of(here)[2:]
    result.save(tmp_path / "saved")
    assert rows_of(sm.load(tmp_path / "saved")) == rows_of(here)


@pytest.mark.spark
def test_a_lazy_frame_and_ranked_rows_outlive_close(spark):
    with sm.dofia(on(spark, GROUPED), 3) as result:
        lazy = result.suggest(on(spark, GROUPED))
        expected = lazy.collect()
    gc.collect()
    spark._jvm.System.gc()
    assert lazy.select("*").collect() == expected != []
    assert result.patterns.count() == 3


@pytest.mark.parametrize("mine", [sm.mini, sm.dofia])
@pytest.mark.parametrize("kind", [None, pytest.param("spark", marks=pytest.mark.spark)])
def test_a_selected_pattern_keeps_its_rank_and_its_explanation(mine, kind, request, tmp_path):
    data = on(request.getfixturevalue(kind), GROUPED) if kind else GROUPED
    whole = mine(
        data, group_by="the.shop", min_count=1, **({"significance": None} if mine is sm.mini else {})
    )
    rows = whole.to_pandas()
    selection = whole.select((rows["rank"] > 1) & rows["the.shop"].isna())
    selection.select(selection.to_pandas()["rank"] == 2).save(tmp_path / "saved")
    for result in (selection, sm.load(tmp_path / "saved")):
        assert result.explain(2, None) == whole.explain(2, None)
        with pytest.raises(sm.OptionError, match="no `rank` 1"):
            result.explain(1, None)
        assert result.plot().axes
        result.to_html(tmp_path / "page.html")
        assert f"kept {len(result)} of" in (tmp_path / "page.html").read_text()
