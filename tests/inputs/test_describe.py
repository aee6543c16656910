import json
import math

import pandas as pd
import pytest

import spark_mining as sm

BASKETS = [["o", "o", "k"], ["o", "", None], [], None, ["a", "b", "k", "o"]]


def test_the_figures():
    described = sm.describe(BASKETS)
    assert (described.baskets, described.items, described.item_type) == (4, 4, "text")
    assert described.basket_lengths == {0: 1, 1: 1, 2: 1, 4: 1}
    assert described.lengths == {"min": 0, "median": 1, "mean": 1.75, "p99": 4, "max": 4}
    assert described.top_items == [("o", 3), ("k", 2), ("a", 1), ("b", 1)]
    assert described.dropped == {"missing_items": 2, "null_baskets": 1, "repeated_items": 1}
    assert json.loads(json.dumps(described.to_dict()))["thresholds"] == [
        {"min_support": 0.5, "min_count": 2, "items": 2}
    ]


def test_thresholds_keep_what_a_miner_keeps():
    baskets = [[item for item in range(1, 400) if row % item == 0] for row in range(700)]
    thresholds = sm.describe(baskets).thresholds
    assert [each.min_count for each in thresholds] == [350, 70, 35, 7, 4, 2]
    for each in thresholds:
        assert len(sm.frequent(baskets, min_support=each.min_support, max_size=1)) == each.items


def test_exclude_and_max_basket_size():
    described = sm.describe(BASKETS, exclude="O", max_basket_size=2, ignore_case=True)
    assert (described.baskets, described.top_items) == (3, [("k", 1)])
    assert described.dropped["oversized_baskets"] == 1


def test_the_text_shows_what_was_understood_and_escapes_control_characters(save):
    path = save("a.csv", "shop;order;product\nn;1;\x1b[31mtea\n;1;Milk\n;2;milk\n")
    text = str(sm.describe(sm.read(path, basket="order", item="product"), group_by="shop"))
    assert "layout long, format csv, separator ';', header True" in text
    assert "Groups   2" in text and "only in letter case" in text
    assert "\x1b" not in text and r"'\x1b[31mtea'" in text


@pytest.mark.parametrize("data", [[], [None], pd.DataFrame({"items": []})])
def test_no_baskets(data):
    with pytest.raises(sm.InputError, match="no baskets"):
        sm.describe(data)
    assert "Baskets  0" in str(sm.describe(data, allow_empty=True))


def test_a_count_exactly_at_the_threshold(save):
    path = save("a.dat", "1 2\n" * 7 + "3\n\n" * 18)
    assert [1, 2] in sm.closed(sm.read(path), min_support=0.28).to_arrow()["items"].to_pylist()


@pytest.mark.parametrize("support", [0, 10, math.nan])
def test_a_support_that_is_no_fraction(support):
    with pytest.raises(sm.OptionError, match="`min_support`"):
        sm.closed(BASKETS, min_support=support)


def test_a_repeat_does_not_lengthen_a_basket():
    [best] = sm.dofia([["o", "o", "k"]] * 2, k=1).to_arrow().to_pylist()
    assert (best["items"], best["occupancy"]) == (["k", "o"], 1)


def test_a_few_long_baskets_among_many_short_ones_are_read_and_found_whole(save):
    short = [f"{row % 100},{100 + row % 7}\n" for row in range(100_000)]
    long = [",".join(map(str, range(1000, 1500))) + "\n"] * 30
    source = sm.read(save("a.csv", "".join(short + long)), layout="baskets")
    [found] = sm.closed(source, min_count=30, min_size=3).to_arrow().to_pylist()
    assert (found["items"], found["count"]) == (list(range(1000, 1500)), 30)
    assert sm.describe(source, max_basket_size=100).dropped == {"oversized_baskets": 30}


def test_a_pattern_of_15_items_is_found_whole(save):
    pattern = [f"item {letter}" for letter in "abcdefghijklmno"]
    path = save("a.csv", "".join(",".join([*pattern, f"x{row}"]) + f"\ny{row}\n" for row in range(10)))
    assert sm.maximal(sm.read(path), min_count=10).to_arrow()["items"].to_pylist() == [pattern]
