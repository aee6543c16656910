"""Inputs on which miners are known to go wrong, run out of memory or never finish."""

import itertools
import math
import random
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest

import spark_mining as sm
from tests import oracle
from tests.comparing import assert_same, rows_of
from tests.strategies import MINERS

LONG = list(range(400))
# Ends a search that explodes, which then fails as incomplete instead of hanging.
PATIENCE = {"time_limit": 120}


def itemsets(result):
    assert result.report.complete
    return result.to_arrow()["items"].to_pylist()


@pytest.mark.parametrize("bound", ["auto", "efficient", "tightest", "interval"])
@pytest.mark.parametrize("weight", [5, 0])
def test_top_k_of_one_long_basket(weight, bound):
    result = sm.dofia([LONG] * 3, 4, occupancy_weight=weight, bound=bound, **PATIENCE)
    assert itemsets(result) == [LONG, *([item for item in LONG if item != out] for out in (399, 398, 397))]
    assert result.report.nodes < 10_000


@pytest.mark.parametrize("weight", [5, 0])
@pytest.mark.parametrize("required", [[], [250]])
def test_top_k_of_one_long_basket_under_a_size_limit(weight, required):
    result = sm.dofia([LONG] * 3, occupancy_weight=weight, max_size=5, must_contain=required, **PATIENCE)
    firsts = itertools.islice(itertools.combinations(LONG, 5 - len(required)), 10)
    assert itemsets(result) == [[*first, *required] for first in firsts]
    assert result.report.nodes < 10_000


def test_one_long_basket_is_one_closed_itemset():
    assert itemsets(sm.closed([LONG] * 3)) == itemsets(sm.maximal([LONG] * 3)) == [LONG]
    assert itemsets(sm.dofia([LONG] * 3, closed_only=True)) == [LONG]
    assert itemsets(sm.dofia([LONG] * 3, None, min_occupancy=1, **PATIENCE)) == [LONG]
    assert itemsets(sm.mini([LONG] * 3, significance=None)) == [LONG]
    assert len(sm.frequent([LONG] * 3, max_size=2, **PATIENCE)) == 400 + math.comb(400, 2)
    assert len(sm.frequent([LONG] * 3, min_size=399, **PATIENCE)) == 401


@pytest.mark.parametrize(
    ("support", "baskets", "count"),
    [(0.28, 25, 7), (0.07, 100, 7), (1 / 3, 9, 3), (5 / 7, 7, 5), (0.281, 25, 8)],
)
def test_a_count_exactly_at_the_threshold_is_kept(support, baskets, count):
    data = [["at"]] * count + [[] for _ in range(baskets - count)]
    data[: count - 1] = [["at", "below"]] * (count - 1)
    result = sm.frequent(data, min_support=support)
    assert (itemsets(result), result.report.min_count) == ([["at"]], count)


@pytest.mark.parametrize("occupancy", ["harmonic", "arithmetic"])
@pytest.mark.parametrize(
    ("length", "size", "threshold"), [(3, 3, 1.0), (10, 3, 0.3), (49, 49, 1.0), (10, 7, 0.7)]
)
def test_an_occupancy_exactly_at_the_threshold_is_kept(occupancy, length, size, threshold):
    data = [[*range(size), *range(100 * row, 100 * row + length - size)] for row in range(1, 8)]
    result = sm.dofia(data, min_occupancy=threshold, occupancy=occupancy)
    assert itemsets(result) == [list(range(size))]
    if threshold < 1:
        assert itemsets(sm.dofia(data, min_occupancy=math.nextafter(threshold, 1), occupancy=occupancy)) == []


@pytest.mark.parametrize("miner", MINERS)
@pytest.mark.parametrize("support", [0, 10, math.nan, -0.1, math.inf, "0.1", True])
def test_a_support_that_is_no_fraction_is_refused(miner, support):
    with pytest.raises(sm.OptionError, match="`min_support`"):
        getattr(sm, miner)([["a"]], min_support=support)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"min_support": 0.5, "min_count": 2}, "not both"),
        ({"min_count": 0}, "`min_count`"),
        ({"min_count": 2.5}, "`min_count`"),
        ({"min_size": 3, "max_size": 2}, "`max_size`"),
        ({"must_contain": "a", "exclude": "a"}, "`exclude`"),
        ({"k": 0}, "`k`"),
        ({"min_occupancy": 1.5}, "`min_occupancy`"),
        ({"occupancy_weight": -1}, "`occupancy_weight`"),
        ({"quality": "best"}, "`quality`"),
        ({"threads": 0}, "`threads`"),
        ({"min_suport": 0.5}, "Did you mean `min_support`"),
    ],
)
def test_a_bad_option_is_named(options, named):
    with pytest.raises(sm.OptionError, match=named):
        sm.dofia([["a"]], **options)


def test_a_repeated_item_counts_once():
    result = sm.dofia([["o", "o", "k"]] * 2, 1)
    (row,) = rows_of(result)
    assert (row["items"], row["count"], row["occupancy"]) == (["k", "o"], 2, 1.0)
    assert result.report.basket_lengths == {2: 2}


@pytest.mark.parametrize(
    "baskets",
    [
        [["a", None, "b"], None, ["a", "", "b"], [], [None], ["b"]],
        [[1.5, math.nan, 2.0], None, [1.5, math.nan, 2.0], [math.nan], [2.0]],
    ],
)
def test_padding_is_no_item_and_a_null_is_no_basket(baskets):
    assert_same(sm.dofia(baskets, min_count=1), oracle.dofia(baskets, min_count=1))


def test_items_that_the_data_lacks():
    baskets = [["a", "b"], ["a", "b"], ["c"]]
    assert itemsets(sm.closed(baskets, must_contain=["z"])) == []
    assert itemsets(sm.closed(baskets, must_contain=["c"])) == []
    assert itemsets(sm.closed(baskets, within=["a", "z"])) == [["a"]]
    assert itemsets(sm.closed(baskets, exclude=["z"])) == [["a", "b"]]


@pytest.mark.parametrize("miner", MINERS)
def test_no_baskets_is_an_error_unless_allowed(miner):
    mine = getattr(sm, miner)
    with pytest.raises(sm.InputError, match="`allow_empty`"):
        mine([])
    assert list(mine([], allow_empty=True).patterns.columns) == list(mine([[1], [1]]).patterns.columns)


@pytest.mark.parametrize("miner", MINERS)
@pytest.mark.parametrize("baskets", [[[], []], [["a"], ["b"]]])
def test_an_empty_result_says_why(miner, baskets):
    result = getattr(sm, miner)(baskets)
    assert (itemsets(result), result.report.baskets) == ([], 2)
    assert result.report.notes


@pytest.mark.parametrize("miner", MINERS)
def test_memory_follows_the_cells_present(miner):
    """As a bitmap, 100,000 baskets over 200,000 items would take 2.5 GB."""
    cells = np.random.default_rng(0).permutation(np.tile(np.arange(200_000), 2)).reshape(-1, 4)
    cells[:600, :3] = [200_001, 200_002, 200_003]
    data = pa.table({"items": cells.tolist()})
    getattr(sm, miner)([[1], [1]])  # So that loading the kernels is not counted.
    tracemalloc.start()
    try:
        result = getattr(sm, miner)(data, min_count=2, threads=2, **PATIENCE)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert any(itemset[-3:] == [200_001, 200_002, 200_003] for itemset in itemsets(result))
    assert peak < 500e6


def test_a_few_long_baskets_among_many_short_ones():
    generator = np.random.default_rng(0)
    long = list(range(2000, 3000))
    baskets = generator.integers(0, 3000, (100_000, 3)).tolist() + [long] * 30
    options = {"min_count": 25, **PATIENCE}
    for mine in (sm.closed, sm.maximal):
        assert [itemset for itemset in itemsets(mine(baskets, **options)) if len(itemset) > 3] == [long]
    assert itemsets(sm.dofia(baskets, 2, **options)) == [long, long[:-1]]
    assert itemsets(sm.mini(baskets, 1, **options)) == [long]


def test_a_pattern_of_15_items_is_found_whole():
    generator = random.Random(0)
    pattern = list(range(100, 115))
    baskets = [generator.sample(range(100), 3) + pattern * (row % 10 == 0) for row in range(1000)]
    assert pattern in itemsets(sm.closed(baskets, min_count=50))
    assert pattern in itemsets(sm.maximal(baskets, min_count=50))
    assert len(sm.frequent(baskets, min_count=50)) == 2**15 - 1
    assert itemsets(sm.dofia(baskets, 1, min_count=50)) == itemsets(sm.mini(baskets, 1)) == [pattern]


def test_a_chain_of_closed_itemsets_deeper_than_any_stack():
    baskets = [list(range(length)) for length in range(1, 1201)]
    assert sorted(itemsets(sm.closed(baskets, min_count=1))) == baskets
