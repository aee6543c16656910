"""MINI's default null model: its fit, its worked values, and what it finds where the truth is known."""

import random
from statistics import mean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spark_mining as sm
from scripts.planting import PLANTINGS, f1, shuffled
from spark_mining.data.cleaning import ItemCounts, histogram_of
from spark_mining.io.inputs import as_dataset
from spark_mining.io.options import InputOptions
from spark_mining.miners.mini import rasch
from tests import oracle
from tests.comparing import assert_same, rows_of
from tests.strategies import schedules, seeded


def fitted(cells):
    """P for every cell of a matrix of baskets by items."""
    lengths, counts = cells.sum(axis=1), cells.sum(axis=0)
    census = ItemCounts(
        len(cells), len(counts), None, counts, histogram_of(counts), histogram_of(lengths), {}
    )
    model = rasch.Margins.fit(census, counts)
    return model.of_items(np.arange(len(counts)))[:, np.searchsorted(model.lengths, lengths)].T


def lists_in(source):
    baskets = as_dataset(source, InputOptions()).rows["items"].to_pylist()
    return [[item for item in basket if item is not None] for basket in baskets]


@seeded(100)
@given(seed=st.integers(0, 10**6), spread=st.sampled_from([0.5, 3, 10]))
def test_the_fit_is_the_rasch_model_also_where_margins_force_cells(seed, spread):
    generator = np.random.default_rng(seed)
    logits = spread * np.add.outer(generator.normal(size=14), generator.normal(size=9))
    cells = generator.logistic(size=logits.shape) < logits
    cells[0, 0] = True
    cells = cells[:, cells.any(axis=0)]
    assert fitted(cells) == pytest.approx(oracle.cell_chances(cells), abs=1e-10)


def test_margins_that_nearly_force_cells_are_fitted_too():
    """Long baskets hold every common item and short ones no rare item, but for one cell."""
    cells = np.random.default_rng(0).random((4000, 60)) < 0.5
    cells[:2000, :30], cells[2000:, 30:] = True, False
    cells[0, 0] = False
    chances = fitted(cells)
    assert chances.sum(axis=0) == pytest.approx(cells.sum(axis=0), rel=1e-9)
    assert chances.sum(axis=1) == pytest.approx(cells.sum(axis=1), rel=1e-9)


def test_groceries(data_folder):
    groceries = sm.read(data_folder / "groceries.csv.gz")
    result = sm.mini(groceries)
    rows = rows_of(result)
    for items in (["other vegetables", "root vegetables", "whole milk"], ["rolls/buns", "sausage", "soda"]):
        rows += rows_of(sm.mini(groceries, must_contain=items, max_size=3, significance=None))
    expected = [
        (["bottled beer", "liquor", "red/blush wine"], 19, 0.785546, -12.606715),
        (["flour", "sugar"], 49, 10.490123, -12.497940),
        (["other vegetables", "root vegetables", "whole milk"], 228, 141.251986, -4.271704),
        (["rolls/buns", "sausage", "soda"], 95, 87.409922, 0),
    ]
    for row, (items, count, *values) in zip(rows[:2] + rows[-2:], expected, strict=True):
        assert (row["items"], row["count"], row["exact"]) == (items, count, True)
        assert [row["expected_count"], row["log10_p"]] == pytest.approx(values, abs=1e-6)
    assert (len(result), result.report.min_count, result.report.stop_reason) == (13, 2, "none_eligible")


def test_retail(data_folder):
    result = sm.mini(sm.read(data_folder / "retail.dat.gz"))
    first = rows_of(result)[0]
    assert (first["items"], first["count"], result.report.min_count) == ([38, 170], 3031, 2)
    assert [first["expected_count"], first["log10_p"]] == pytest.approx([832.467752, -751.626434], abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_baskets_have_no_pick_where_the_papers_model_finds_many(seed):
    generator = np.random.default_rng(seed)
    rates = np.outer(generator.lognormal(0, 1, 3000), 0.5 / np.arange(1, 101) ** 0.7)
    baskets = [np.flatnonzero(row).tolist() for row in generator.random(rates.shape) < rates]
    mixed = shuffled([basket + [100, 101] * (t % 30 == 0) for t, basket in enumerate(baskets)], seed)
    assert len(sm.mini(mixed)) == 0
    assert len(sm.mini(mixed, null_model="paper", min_count=30)) >= 10


@pytest.mark.parametrize("seed", range(2))
def test_shuffled_groceries_have_no_pick(data_folder, seed):
    baskets = lists_in(sm.read(data_folder / "groceries.csv.gz"))
    mixed = shuffled(baskets, seed)
    assert [len(set(basket)) for basket in mixed] == [len(set(basket)) for basket in baskets]
    result = sm.mini(mixed)
    assert (len(result), result.report.min_count, result.report.stop_reason) == (0, 2, "none_eligible")


@pytest.mark.parametrize("case", PLANTINGS)
def test_planted_itemsets_come_back_whole_and_once(case):
    scores = []
    for seed in range(3):
        baskets, planted = PLANTINGS[case].draw(seed)
        rows = rows_of(sm.mini(baskets, 3 * len(planted)))
        scores.append(f1(planted, [row["items"] + row["also"] for row in rows]))
    assert mean(scores) >= 0.9


def noise(count, seed=0, items=200, size=4):
    generator = random.Random(seed)
    return [generator.sample(range(items), size) for _ in range(count)]


def test_an_item_in_nearly_every_basket_rides_along_with_nothing():
    baskets = [
        [*basket, *[500, 501, 502] * (t < 20), *[999] * (t < 990)] for t, basket in enumerate(noise(1000))
    ]
    (row,) = rows_of(sm.mini(baskets))
    assert (row["items"], row["also"], row["count"]) == ([500, 501, 502], [], 20)


def test_a_longer_pattern_is_not_hidden_by_its_start():
    extras = [[500, 501, 502, 503]] * 100 + [[500, 501, 502, 503, 504]] * 40 + [[]] * 1860
    rows = rows_of(sm.mini([basket + extra for basket, extra in zip(noise(2000), extras, strict=True)]))
    assert [row["items"] for row in rows] == [extras[0], extras[100]]


def test_outsized_baskets_carry_only_an_itemset_that_nearly_fills_them():
    shared, kit = list(range(1000, 1040)), list(range(2000, 2150))
    huge = [shared + basket for basket in noise(30, seed=1, items=1000, size=200)]
    baskets = noise(5000, items=3000) + huge + [kit + basket for basket in noise(30, seed=2, size=10)]
    result = sm.mini(baskets, min_count=20)
    assert [row["items"] for row in rows_of(result)] == [kit]
    assert any("60 baskets have over 100 items" in note for note in result.report.notes)
    unchecked = sm.mini(baskets, 2, min_count=20, significance=None)
    assert [row["items"] for row in rows_of(unchecked)] == [kit, shared]


@seeded(15)
@given(seed=st.integers(0, 10**6), schedule=schedules(), limit=st.sampled_from([3, 5, 8]))
def test_significant_picks_among_outsized_baskets_match_brute_force(seed, schedule, limit):
    generator = random.Random(seed)
    themes = [generator.sample(range(11), generator.randint(2, 7)) for _ in range(4)]
    baskets = [
        [item for item in generator.choice([*themes, [], []]) if generator.random() < 0.9]
        + generator.sample(range(11), generator.randint(0, 2))
        + [100 * t + 100 + rare for rare in range(int(9 * generator.random() ** 3))]
        for t in range(300)
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rasch, "_OUTSIZED_LENGTH", limit)
        patch.setattr(rasch, "_OUTSIZED_RATIO", 1)
        result = sm.mini(baskets, 6, min_count=8, **schedule)
    assert_same(result, oracle.mini(baskets, 6, min_count=8, outsized=(limit, 1)))


def test_an_expected_count_below_the_smallest_float_still_has_its_p_value():
    baskets = (
        noise(3000)
        + [list(range(1000, 1400))] * 3
        + [list(range(2000 * t, 2000 * t + 400)) for t in range(1, 40)]
    )
    (row,) = rows_of(sm.mini(baskets))
    assert (len(row["items"]), row["count"], row["expected_count"]) == (400, 3, 0)
    assert -3000 < row["log10_p"] < -500


def test_a_long_pick_is_explained_by_its_key_items(data_folder):
    result = sm.mini(sm.read(data_folder / "mushrooms.csv.gz", layout="table"))
    assert "Key items: gill_color=b. Of the 1,728 baskets with these" in result.explain(1)
    facts = [result.explain(rank).facts for rank in range(1, 21)]
    assert all(len(each["key_items"]) <= 4 and set(each["key_items"]) <= set(each["items"]) for each in facts)
