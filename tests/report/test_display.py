import datetime
import io
import random

import numpy as np
import pyarrow as pa
import pytest
from matplotlib.figure import Figure

import spark_mining as sm
from spark_mining.report import figures, wording
from tests.report.samples import BASKETS, SHOPS, Page, awkward, mined

OVERLAPPING = [[1, 2, 3, 4]] * 60 + [[1, 2, 5]] * 40 + [[6, 7]] * 20 + [[item] for item in range(8, 400)]


def test_repr_is_a_small_aligned_table():
    assert repr(sm.closed([["a", "bb"], ["a", "bb"], ["a"]])).splitlines() == [
        "2 closed itemsets from 3 baskets",
        "items  count  support",
        "a          3   100.0%",
        "a, bb      2    66.7%",
    ]


def test_long_results_are_cut_in_text_and_in_notebooks():
    result = mined("closed")
    assert repr(result).splitlines()[-1] == f"Showing the top 10 of {len(result):,}, by count."
    assert len(Page(result._repr_html_()).column("items")) == 20


@pytest.mark.parametrize(
    ("log10", "written"),
    [(0, "1"), (-1.30103, "0.05"), (-70.61768, "2.4e-71"), (-4966.2388, "5.8e-4967"), (-5.0001, "1.0e-5")],
)
def test_probabilities_are_written_from_their_logarithms(log10, written):
    assert wording.probability(log10) == written


def test_a_long_itemset_says_how_much_is_left_out():
    assert wording.itemset(range(1000), 20) == "0, 1, 2 +997 more"


def test_explain_gives_the_counts_the_null_model_and_the_penalties():
    result = sm.mini(OVERLAPPING, min_count=2, null_model="paper")
    rows = result.to_arrow().to_pylist()
    first = result.explain(1)
    assert first.startswith("Rank 1: 1, 2, 3, 4\nSeen in 60 of 512 baskets (11.7%)")
    assert f"the {512 * (100 / 512) ** 2 * (60 / 512) ** 2:#.3g} expected" in first
    assert "no earlier pick penalised it" in first
    assert repr(first) == str(first)
    later = result.explain(next(row["rank"] for row in rows if row["items"] == [1, 2, 5]))
    assert later.facts["penalised_by"] == [1]
    assert "pick 1 (shares 1, 2)" in later
    assert wording.probability(later.facts["log10_p_initial"]) in later


def test_explain_gives_the_share_of_each_item_that_comes_with_a_pick():
    noise = [[100 + row % 97, 200 + row % 89] for row in range(2000)]
    result = sm.mini(
        [basket + [1, 2, 3] * (row < 100) + [4] * (row < 62) for row, basket in enumerate(noise)]
    )
    assert [(row["items"], row["also"]) for row in result.to_arrow().to_pylist()] == [([1, 2, 3], [4])]
    assert "expected from how common its items are and how long the baskets are" in result.explain(1)
    assert "Its baskets often also hold 4 (62.0%)." in result.explain(1)
    assert str(result).splitlines()[1].split()[:3] == ["rank", "items", "also"]


def test_explain_names_the_model_with_the_larger_p_value():
    few_long_baskets = [list(range(30))] * 3 + [[item] for item in range(30, 45)]
    many_short_ones = [[1, 2]] * 3 + [[1], [2]] * 9 + [[item] for item in range(3, 50)]
    models = set()
    for baskets in (few_long_baskets, many_short_ones, [[0, 1]] * 50 + [[2]] * 50):
        explanation = sm.mini(baskets, 1, min_size=2, significance=None, null_model="paper").explain(1)
        facts = explanation.facts
        model = "item" if facts["log10_p_items"] > facts["log10_p_baskets"] else "basket"
        assert f"decides: the {model} model" in explanation
        models.add(model)
    assert models == {"item", "basket"}


@pytest.mark.parametrize("miner", ["mini", "dofia"])
@pytest.mark.parametrize(("group", "shop"), [("south", "south"), ({"shop": "north"}, "north"), (None, None)])
def test_a_group_is_explained_as_if_it_were_mined_alone(miner, group, shop):
    alone = [row["items"] for row in SHOPS.to_pylist() if row["shop"] == shop]
    expected = getattr(sm, miner)(alone, min_count=20, max_size=3).explain(3)
    explanation = mined(miner, grouped=True).explain(3, group)
    assert explanation.splitlines()[1:] == expected.splitlines()[1:]
    assert explanation.startswith(f"Rank 3 for shop = {shop or '(null)'}: ")


def test_a_group_of_several_columns_is_found_by_value_or_by_text():
    day = datetime.date(2025, 3, 3)
    table = pa.table({"day": [day] * 4, "till": [1, 1, 2, 2], "items": [[1], [1], [2], [2]]})
    result = sm.dofia(table, group_by=["day", "till"])
    assert (
        result.explain(1, (day, 2)).facts["items"]
        == result.explain(1, ("2025-03-03", 2)).facts["items"]
        == [2]
    )


@pytest.mark.parametrize(
    ("miner", "grouped", "arguments", "message"),
    [
        ("closed", False, (1,), "has no `rank`"),
        ("mini", False, (0,), "`rank` must be"),
        ("mini", False, (999,), "no `rank` 999"),
        ("mini", False, (1, "north"), "has no groups"),
        ("mini", True, (1,), "Say which group.*'north'"),
        ("mini", True, (1, "west"), "no group 'west'"),
    ],
)
def test_explain_refuses_what_is_not_there(miner, grouped, arguments, message):
    with pytest.raises(sm.OptionError, match=message):
        mined(miner, grouped).explain(*arguments)


def test_dofia_is_plotted_as_support_against_occupancy():
    rows = mined("dofia").to_pandas()
    chart = mined("dofia").plot()
    assert isinstance(chart, Figure)
    assert np.array_equal(chart.axes[0].collections[0].get_offsets(), rows[["support", "occupancy"]])
    assert chart._repr_png_().startswith(b"\x89PNG")


def test_mini_is_plotted_as_tiles_whose_areas_are_the_counts():
    rows = mined("mini").to_pandas()
    _, left, right = mined("mini").plot().axes
    covered = sum(any(set(items) <= set(basket) for items in rows["items"].tolist()) for basket in BASKETS)
    assert left.get_xlim() == (0, covered)
    assert np.allclose(left.images[0].get_array().mean(axis=1) * covered, rows["count"])
    before, after = (dots.get_offsets()[:, 0] for dots in right.collections[1:])
    assert np.array_equal(-before, rows["log10_p_initial"])
    assert np.array_equal(-after, rows["log10_p"])


@pytest.mark.parametrize("seed", range(5))
def test_tiles_equal_the_sorted_baskets(seed):
    draw = random.Random(seed)
    sets = {tuple(sorted(draw.sample(range(1, 7), draw.randrange(4)))): draw.randint(1, 5) for _ in range(15)}
    shares, covered = figures.coverage(
        pa.table({"ranks": list(sets), "baskets": list(sets.values())}), [1, 2, 3, 4]
    )
    baskets = [
        [rank in ranks for rank in (1, 2, 3, 4)] for ranks, count in sets.items() for _ in range(count)
    ]
    expected = sorted(filter(any, baskets), reverse=True)
    assert covered == len(expected)
    assert np.allclose(shares.T, expected)


def test_a_grouped_summary_is_plotted_for_one_group():
    result = mined("mini", grouped=True)
    assert result.plot().get_suptitle() == "shop = north"
    assert result.plot(None).get_suptitle() == "shop = (null)"


@pytest.mark.filterwarnings("ignore:Glyph", "ignore:Matplotlib currently does not support")
@pytest.mark.parametrize("miner", ["closed", "dofia", "mini", "rules"])
def test_dollar_signs_are_not_mathematics_in_a_saved_figure(miner):
    image = io.BytesIO()
    awkward(miner, grouped=True).plot().savefig(image, format="png", dpi=30)
    assert image.getvalue().startswith(b"\x89PNG")
