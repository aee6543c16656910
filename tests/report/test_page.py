import subprocess
import sys

import pyarrow as pa
import pytest

import spark_mining as sm
from spark_mining.report import page
from tests.report.samples import AWKWARD, BASKETS, MINERS, SHOPS, Page, awkward, mined


def read(result):
    return Page(page.render(result.mined))


@pytest.mark.parametrize("miner", MINERS)
def test_the_page_holds_every_row_its_figures_and_its_help(miner):
    result = mined(miner)
    shown = read(result)
    counts = result.to_arrow()["count"].to_pylist()
    assert sorted(shown.column("count")) == sorted(f"{count:,}" for count in counts)
    assert "How many baskets hold every item" in shown.text
    assert all(address.startswith("data:image/svg+xml;") for address in shown.addresses)
    main, profile = shown.figure_texts()
    assert {"dofia": "occupancy", "mini": "surprising", "rules": "confidence"}.get(miner, "by size") in main
    assert result.report.top_items[0][0] in profile


@pytest.mark.parametrize("miner", ["closed", "dofia", "mini"])
def test_groups_are_named_and_null_is_one(miner):
    shown = read(mined(miner, grouped=True))
    assert set(shown.column("shop")) == {"north", "south", "(null)"}
    assert "in 3 groups" in shown.text
    assert "north" in shown.figure_texts()[0]


@pytest.mark.parametrize(
    ("miner", "grouped"), [("maximal", True), ("dofia", False), ("mini", True), ("rules", True)]
)
def test_names_stay_text(miner, grouped):
    result = awkward(miner, grouped)
    for shown, scripts in ((read(result), 1), (Page(result._repr_html_()), 0)):
        assert all(name in shown.text for name in AWKWARD)
        assert shown.tags.count("script") == scripts
        assert "b" not in shown.tags
        assert "x" not in shown.addresses
    assert "$x^$" in read(result).figure_texts()[0]


def test_control_characters_are_shown_and_leave_the_figures_valid():
    shown = read(sm.closed([["a\x00b", "c\nd", "\u202eevil"]] * 2))
    assert shown.column("items") == [r"a\x00b c\nd \u202eevil"]
    assert r"a\x00b" in shown.figure_texts()[0]


def test_a_large_result_shows_its_top_and_says_so():
    result = sm.frequent(BASKETS, min_count=15)
    shown = read(result)
    top = sorted(result.to_arrow()["count"].to_pylist(), reverse=True)[: page.MOST_ROWS]
    assert shown.column("count") == [f"{count:,}" for count in top]
    assert f"Showing the top 1,000 of {len(result):,}, by count." in shown.text
    assert f"All {len(result):,}, by size" in shown.figure_texts()[0]


def test_very_long_patterns_mean_fewer_rows(monkeypatch):
    monkeypatch.setattr(page, "MOST_ITEMS", 200)
    shown = read(sm.dofia([list(range(40))] * 3, k=10))
    assert shown.column("rank") == ["1", "2", "3", "4", "5"]
    assert shown.column("items")[0].startswith("40 items: 0 1 2")
    assert "top 5 of 10, by rank" in shown.text


def test_every_group_gives_its_best_before_any_gives_more(monkeypatch):
    monkeypatch.setattr(page, "MOST_ROWS", 6)
    assert read(mined("dofia", grouped=True)).column("rank") == ["1", "2"] * 3


@pytest.mark.parametrize(
    ("miner", "group_by"),
    [("closed", None), ("dofia", "shop"), ("mini", None), ("mini", "shop"), ("rules", None)],
)
def test_an_empty_result_says_why(miner, group_by):
    result = getattr(sm, miner)(SHOPS, min_count=2999, group_by=group_by)
    html = page.render(result.mined)
    assert 'class="remark"' in html
    assert 'id="patterns"' not in html
    assert repr(result).startswith("0 ")
    assert len(repr(result).splitlines()) > 1
    assert result.plot().texts[0].get_text().startswith("0 ")


def test_no_baskets_at_all():
    nothing = pa.table({"items": pa.array([], pa.list_(pa.string()))})
    assert "0 closed itemsets from 0 baskets" in read(sm.closed(nothing, allow_empty=True)).text


def test_an_incomplete_result_says_so_everywhere():
    with pytest.warns(sm.IncompleteResultWarning):
        result = sm.closed(sm.generate(3_000, mean_length=40), min_count=2, time_limit=0.1)
    assert "Incomplete" in read(result).text
    assert "Incomplete" in repr(result)
    assert "Incomplete" in result._repr_html_()
    assert "incomplete" in result.plot().get_suptitle()


def test_recommendations_and_their_scores_have_pages_too():
    queries = pa.table(
        {"rank": ["first", "second"], "items": [["coffee", "croissant", "soap"], ["unheard of"]]}
    )
    shown = read(sm.recommend(BASKETS, queries))
    assert shown.column("rank") == ["first", "second"]
    assert shown.column("count")[1] == "–"
    assert "nothing qualified" in shown.figure_texts()[0]
    scores = sm.evaluate(BASKETS[:60])
    assert read(scores).column("f1") == [f"{scores.f1:.1%}"]


def test_grouped_recommendations_and_scores_are_drawn_whole():
    history = SHOPS.slice(0, 80)
    for result in (sm.recommend(history, history, group_by="shop"), sm.evaluate(history, group_by="shop")):
        assert set(read(result).column("shop")) == {"north", "south", "(null)"}
        with pytest.raises(sm.OptionError, match="drawn whole"):
            result.plot("north")


def test_a_page_replaces_an_earlier_page_but_no_other_file(tmp_path):
    path = tmp_path / "new folder" / "report.html"
    mined("dofia").to_html(path)
    mined("maximal").to_html(str(path))
    assert path.read_text("utf-8") == page.render(mined("maximal").mined)
    path.write_text("notes")
    with pytest.raises(sm.OptionError, match="`overwrite`"):
        mined("dofia").to_html(path)
    with pytest.raises(sm.OptionError, match="true or false"):
        mined("dofia").to_html(path, overwrite="no")
    assert path.read_text() == "notes"
    mined("dofia").to_html(path, overwrite=True)
    assert "DOFIA" in path.read_text("utf-8")
    assert list(path.parent.iterdir()) == [path]
    for bad, message in ((tmp_path, "is a folder"), ("s3://bucket/report.html", "one local file")):
        with pytest.raises(sm.OptionError, match=message):
            mined("dofia").to_html(bad)


def test_showing_a_result_leaves_pyplot_pyspark_and_matplotlibs_settings_alone(tmp_path):
    script = f"""
import sys
import spark_mining as sm
result = sm.closed([[1, 2], [1, 2]])
repr(result), result._repr_html_()
assert "matplotlib" not in sys.modules
import matplotlib
before = matplotlib.rcParams.copy()
result.plot(), result.to_html({str(tmp_path / "page.html")!r})
assert dict.items(before) == dict.items(matplotlib.rcParams)
assert not {{"matplotlib.pyplot", "pyspark"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_group_with_no_basket_to_score_is_still_shown():
    history = pa.table({"shop": ["north", "north", "south"], "items": [["a"], ["a"], None]})
    assert read(sm.evaluate(history, group_by="shop")).column("f1")[1] == "–"
