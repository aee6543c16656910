"""Values worked out by hand from the papers' tables, and figures known for public data sets."""

import pytest

import spark_mining as sm
from tests.comparing import rows_of
from tests.engine.worked import TABLE_1, TABLE_1_PICKS, TABLE_2, TABLE_2_OPTIONS, TABLE_2_RANKING


@pytest.fixture
def public(data_folder):
    return lambda name: sm.read(data_folder / f"{name}.gz")


def p_values(row):
    return row["log10_p_initial"], row["log10_p"]


@pytest.mark.parametrize(("closed_only", "length"), [(False, 10), (True, 5)])
@pytest.mark.parametrize("k", [10, None])
def test_table_2_ranking(closed_only, length, k):
    rows = rows_of(sm.dofia(TABLE_2, k, closed_only=closed_only, **TABLE_2_OPTIONS))
    assert ["".join(row["items"]) for row in rows] == [items for items, _ in TABLE_2_RANKING[:length]]
    assert [row["quality"] for row in rows] == pytest.approx([q for _, q in TABLE_2_RANKING[:length]])


def test_table_1_occupancies():
    found = {tuple(row["items"]): row["occupancy"] for row in rows_of(sm.dofia(TABLE_1, None, min_count=3))}
    assert found[2, 7, 14, 20] == pytest.approx(28 / 48)
    assert found[2, 7, 14, 15, 20] == pytest.approx(15 / 31)


def test_table_1_summary():
    rows = rows_of(sm.mini(TABLE_1, 4, min_count=2, significance=None, null_model="paper"))
    for row, (items, first, picked) in zip(rows, TABLE_1_PICKS, strict=True):
        assert row["items"] == items
        assert p_values(row) == pytest.approx((first, picked), abs=1e-6)


def test_table_1_has_nothing_significant_and_says_so():
    result = sm.mini(TABLE_1, min_count=2)
    assert rows_of(result) == []
    assert result.report.stop_reason == "none_eligible"
    assert any("`significance`" in note for note in result.report.notes)


def test_groceries_summary(public):
    result = sm.mini(public("groceries.csv"), 5, null_model="paper")
    expected = [
        (["other vegetables", "root vegetables", "whole milk"], -70.61768, -70.61768),
        (["tropical fruit", "whole milk", "yogurt"], -43.42716, -43.42716),
        (["other vegetables", "pip fruit", "tropical fruit"], -41.02053, -38.23478),
        (["other vegetables", "whipped/sour cream", "yogurt"], -38.34480, -35.87171),
        (["beef", "root vegetables"], -34.37874, -34.37874),
    ]
    for row, (items, first, picked) in zip(rows_of(result), expected, strict=True):
        assert (row["items"], row["exact"]) == (items, True)
        assert p_values(row) == pytest.approx((first, picked), abs=1e-5)
    assert (result.report.baskets, result.report.items, result.report.min_count) == (9835, 169, 2)


def test_mushroom_summary(public):
    """The fourth pick is wrong if a candidate is scored against the latest cover alone."""
    result = sm.mini(public("mushroom.dat"), 4, null_model="paper")
    expected = [
        (14, 1728, -4966.2388, -4966.2388),
        (15, 1296, -4535.4585, -4479.0382),
        (15, 1728, -3428.5337, -3428.5337),
        (15, 768, -2407.7668, -2146.7380),
    ]
    for row, (size, count, first, picked) in zip(rows_of(result), expected, strict=True):
        assert (len(row["items"]), row["count"], row["exact"]) == (size, count, True)
        assert p_values(row) == pytest.approx((first, picked), abs=1e-4)
    assert result.report.min_count == 2


def test_retail_summary(public):
    result = sm.mini(public("retail.dat"), 1, null_model="paper")
    (row,) = rows_of(result)
    assert (row["items"], result.report.min_count) == ([38, 170], 2)
    assert row["log10_p"] == pytest.approx(-1190.1334, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "min_count", "closed", "frequent"),
    [
        ("chess", 2557, 5_083, 8_227),
        ("chess", 1918, 98_392, 254_944),
        ("mushroom", 1625, 1_197, 53_583),
        ("mushroom", 813, 4_885, 574_431),
        ("retail", 89, 7_572, 7_589),
        ("T10I4D100K", 100, 26_806, 27_532),
        ("connect", 60802, 3_486, 27_127),
    ],
)
def test_counts_published_for_spmf_and_fpclose(public, name, min_count, closed, frequent):
    data = public(f"{name}.dat")
    assert sm.closed(data, min_count=min_count).to_arrow().num_rows == closed
    assert sm.frequent(data, min_count=min_count).to_arrow().num_rows == frequent


@pytest.mark.parametrize(
    ("name", "min_count", "closed", "maximal"),
    [
        ("chess", 1279, 1_361_157, 38_050),
        ("connect", 13512, 1_482_861, 32_571),
        ("retail", 3, 1_172_354, 534_399),
        ("T10I4D100K", 3, 1_450_631, 568_621),
        ("BMS-WebView-2", 4, 1_196_295, 212_643),
        ("quest-L20", 250, 1_297_258, 56_820),
    ],
)
def test_counts_of_the_benchmark_workloads(public, name, min_count, closed, maximal):
    data = public(f"{name}.dat")
    assert sm.closed(data, min_count=min_count).to_arrow().num_rows == closed
    assert sm.maximal(data, min_count=min_count).to_arrow().num_rows == maximal


@pytest.mark.parametrize(
    ("name", "min_count", "frequent"),
    [
        ("retail", 5, 1_506_775),
        ("T10I4D100K", 5, 1_923_259),
        ("quest-L20", 1000, 51_294),
        ("chess", 1279, 6_439_702),
    ],
)
def test_counts_that_fpgrowth_gives(public, name, min_count, frequent):
    assert sm.frequent(public(f"{name}.dat"), min_count=min_count).to_arrow().num_rows == frequent


@pytest.mark.parametrize(
    ("name", "options", "best", "fifth_closed"),
    [
        ("quest-L20", {"min_occupancy": 0.5}, 3.5565971548, 3.3667056307),
        ("quest-L30", {"min_occupancy": 0.5}, 3.0865777678, 2.9514223452),
        ("chess", {"min_occupancy": 0.1, "min_count": 640}, 3.3124260055, None),
    ],
)
def test_best_qualities(public, name, options, best, fifth_closed):
    data = public(f"{name}.dat")
    assert rows_of(sm.dofia(data, 5, **options))[0]["quality"] == pytest.approx(best, abs=1e-10)
    if fifth_closed:
        qualities = [row["quality"] for row in rows_of(sm.dofia(data, 5, closed_only=True, **options))]
        assert qualities[::4] == pytest.approx([best, fifth_closed], abs=1e-10)


def test_dofia_opens_a_small_share_of_the_closed_itemsets(public):
    result = sm.dofia(public("quest-L20.dat"), 5, min_occupancy=0.5, threads=1)
    assert 0 < result.report.nodes < 0.007 * 1_297_258
