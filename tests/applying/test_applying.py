"""`transform` and `suggest` in process."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse

import spark_mining as sm
from spark_mining.backends import tables
from spark_mining.kernels import prefix_trees
from spark_mining.kernels.best_items import suggest
from spark_mining.search import matches, suggestions
from tests.applying import naive
from tests.comparing import rows_of

SHOP = [["a", "b"], ["a", "b", "c"], ["a", "c"], ["b", "c"], ["a", "b", "c"], ["d"]]
MINERS = {
    "frequent": (sm.frequent, {}, lambda row: row["support"]),
    "closed": (sm.closed, {}, lambda row: row["support"]),
    "maximal": (sm.maximal, {}, lambda row: row["support"]),
    "dofia": (sm.dofia, {"k": 12}, lambda row: row["quality"]),
    "mini": (sm.mini, {"significance": None}, lambda row: -row["log10_p"]),
    "rules": (sm.rules, {"min_confidence": 0.3, "max_consequent_size": 2}, lambda row: row["confidence"]),
}


def lists(column):
    return pa.array(column).to_pylist()


def suggested(frame, position):
    rows = frame[frame.index == position]
    assert list(rows["rank"]) == list(range(1, len(rows) + 1))
    return list(zip(rows["item"], rows["score"], rows["pattern_id"], strict=True))


def shown(row):
    return row.get("items") or {side: row[side] for side in ("antecedent", "consequent")}


@pytest.mark.parametrize("miner", MINERS)
def test_both_equal_brute_force_on_new_baskets(miner, monkeypatch):
    monkeypatch.setattr(tables, "BASKETS_PER_TASK", 7)
    monkeypatch.setattr(matches, "MATCHES_PER_CALL", 1)
    monkeypatch.setattr(suggestions, "SUGGESTIONS_PER_CALL", 5)
    mine, options, weight = MINERS[miner]
    for seed in range(8):
        chance, alphabet, baskets = naive.random_baskets(seed)
        result = mine(baskets, min_count=2, **options)
        patterns, n = rows_of(result), chance.randint(1, 5)
        unseen = 999 if isinstance(alphabet[0], int) else "unseen"
        new = [None, [], *(chance.choices([*alphabet, unseen, None], k=size) for size in range(1, 12))]
        held, offered = result.transform(new), result.suggest(new, n)
        assert lists(held["pattern_ids"]) == [naive.held(patterns, basket) for basket in new]
        assert lists(held["patterns"]) == [
            [shown(patterns[i]) for i in ids] for ids in lists(held["pattern_ids"])
        ]
        for position, basket in enumerate(new):
            assert suggested(offered, position) == naive.suggestions(patterns, basket, n, weight)
        assert lists(offered["pattern"]) == [shown(patterns[i]) for i in offered["pattern_id"]]


@pytest.mark.parametrize("miner", ["closed", "rules"])
def test_wide_nodes_are_searched_as_narrow_ones_are_scanned(miner):
    chance = np.random.default_rng(3)
    baskets = [(chance.zipf(1.3, chance.integers(1, 6)) % 300).tolist() for _ in range(1500)]
    mine, options, weight = MINERS[miner]
    result = mine(baskets, min_count=2, **options)
    patterns, offered = rows_of(result), result.suggest(baskets[:40], 3)
    features = result.transform(baskets, output="features")
    assert features.indices.flags.writeable
    assert features.sum(axis=0).tolist() == [row["count"] for row in patterns]
    for position, basket in enumerate(baskets[:40]):
        assert suggested(offered, position) == naive.suggestions(patterns, basket, 3, weight)


@pytest.mark.parametrize("miner", ["closed", "dofia", "rules"])
def test_a_basket_meets_only_its_own_groups_patterns(miner):
    groups = {("x", 1): SHOP, ("x", 2): [["a", "d"]] * 2, (None, 1): [["a", "e"], ["a", "e"], ["b"]]}
    rows = [(*key, basket) for key, baskets in groups.items() for basket in baskets]
    mine, options, weight = MINERS[miner]
    result = mine(
        pd.DataFrame(rows, columns=["shop", "day", "items"]), group_by=["shop", "day"], min_count=2, **options
    )
    keys = [*groups, (None, 2), ("new", 1)]
    new = [(*key, basket) for key in keys for basket in (["a"], ["a", "b", "d", "e"])]
    frame = pd.DataFrame(new, columns=["shop", "day", "items"])
    patterns, held, offered = rows_of(result), result.transform(frame), result.suggest(frame)
    for position, (shop, day, basket) in enumerate(new):
        assert lists(held["pattern_ids"])[position] == naive.held(patterns, basket, shop=shop, day=day)
        assert suggested(offered, position) == naive.suggestions(
            patterns, basket, 5, weight, shop=shop, day=day
        )
    with pytest.raises(sm.InputError, match="shop"):
        result.transform([["a"]])


@pytest.fixture(scope="module")
def pairs():
    return sm.frequent(SHOP, min_count=3, min_size=2)


def test_a_pandas_frame_keeps_its_index_and_columns(pairs):
    frame = pd.DataFrame({"note": [object(), 2, "x"], "items": [["a", "b"], None, ["c"]]}, index=[7, 7, 3])
    held = pairs.transform(frame, output="ids")
    pd.testing.assert_frame_equal(held.drop(columns="pattern_ids"), frame)
    assert [len(ids) for ids in held["pattern_ids"]] == [1, 0, 0]
    offered = pairs.suggest(frame)
    assert list(zip(offered.index, offered["item"], strict=True)) in (
        [(7, "c"), (3, "a"), (3, "b")],
        [(7, "c"), (3, "b"), (3, "a")],
    )
    assert list(frame.columns) == ["note", "items"]


def test_a_long_table_is_read_as_when_mining_and_keeps_its_keys():
    long = pd.DataFrame(
        [(f"t{i}", item) for i, b in enumerate(SHOP) for item in b], columns=["order", "item"]
    )
    result = sm.frequent(long, basket="order", item="item", min_count=2, min_size=3)
    held = result.transform(long)
    assert list(held.columns) == ["order", "items", "pattern_ids", "patterns"]
    assert list(held["order"][held["pattern_ids"].list.len() > 0]) == ["t1", "t4"]
    assert list(result.suggest(long, 1)["item"]) == ["c", "b", "a"]
    assert list(result.suggest([["a", "b"]])["item"]) == ["c"]


def test_text_is_split_as_when_mining():
    titles = pd.DataFrame({"title": ["The Price of Oil", "Oil price shocks", "Wages"]})
    result = sm.closed(titles, text="title", min_count=2)
    for new in (pd.DataFrame({"title": ["OIL and its price", "1999"]}), ["Price: oil", "1999"]):
        assert lists(result.transform(new)["patterns"]) == [[["oil", "price"]], []]


def test_a_one_hot_frame_keeps_its_id():
    flags = pd.DataFrame({"id": [5, 6, 7], "a": [1, 1, 0], "b": [1, 1, 1]})
    result = sm.maximal(flags, layout="onehot", ignore_columns="id", min_count=2)
    held = result.transform(flags)
    assert (list(held["id"]), lists(held["patterns"])) == ([5, 6, 7], [[["a", "b"]], [["a", "b"]], []])


def test_other_containers_give_the_same_answers(pairs):
    polars = pytest.importorskip("polars")
    expected = lists(pairs.transform(SHOP)["pattern_ids"])
    table = pa.table({"id": range(6), "items": SHOP})
    for data in (table, polars.from_arrow(table), polars.from_arrow(table).lazy()):
        held = pairs.transform(data)
        assert (list(held["id"]), lists(held["pattern_ids"])) == (list(range(6)), expected)
    for data in (iter(SHOP), pd.Series(SHOP), pa.array(SHOP), list(map(set, SHOP))):
        assert lists(pairs.transform(data)["pattern_ids"]) == expected


def test_a_file_keeps_its_other_columns_and_digits_match_text(tmp_path):
    result = sm.maximal([["1", "2"], ["1", "2", "x"]], min_count=2)
    (tmp_path / "new.csv").write_text('id,cart\nk1,"1,2"\nk2,2\n')
    held = result.transform(sm.read(tmp_path / "new.csv", item_list="cart"))
    assert (list(held["id"]), lists(held["pattern_ids"])) == (["k1", "k2"], [[0], []])


def test_numbers_match_across_widths():
    result = sm.maximal(pa.table({"items": pa.array([[1, 2]] * 2, pa.list_(pa.int8()))}))
    assert lists(result.transform([[1, 2, 10**12], [1.0]])["pattern_ids"]) == [[0], []]
    assert lists(result.transform(scipy.sparse.csr_array([[0, 1, 1]]))["pattern_ids"]) == [[0]]


def test_rules_can_be_scored_by_another_measure():
    result = sm.rules(SHOP + [["a", "d"]] * 2, 0, min_count=2)
    patterns = rows_of(result)
    for score, weight in [("lift", lambda row: row["lift"]), ("log10_p", lambda row: -row["log10_p"])]:
        assert suggested(result.suggest([["a"]], score=score), 0) == naive.suggestions(
            patterns, ["a"], 5, weight
        )


@pytest.mark.parametrize("mine", [sm.closed, sm.rules])
def test_no_patterns_or_no_baskets_give_empty_answers(mine):
    empty, full = mine(SHOP, min_count=99), mine(SHOP, min_count=2)
    assert lists(empty.transform(SHOP)["patterns"]) == [[]] * 6
    assert empty.transform(SHOP, output="features").shape == (6, 0)
    assert len(empty.suggest(SHOP)) == len(full.suggest([])) == len(full.transform([])) == 0
    assert len(full.suggest([[]])) == 0


def test_mistakes_are_named(pairs):
    with pytest.raises(sm.InputError, match="items are of type int64"):
        pairs.transform([[1, 2]])
    with pytest.raises(sm.OptionError, match="`n`"):
        pairs.suggest(SHOP, 0)
    with pytest.raises(sm.OptionError, match="support, count"):
        pairs.suggest(SHOP, score="lift")
    with pytest.raises(sm.OptionError, match="Did you mean `item_list`"):
        pairs.transform(SHOP, itemlist="x")
    scored = pd.DataFrame({"score": [1], "items": [["a"]]})
    with pytest.raises(sm.OptionError, match="`prefix`"):
        pairs.suggest(scored)
    assert list(pairs.suggest(scored, 1, prefix="next_")[["score", "next_score"]].iloc[0]) == [1, 0.25]


def test_ids_ascend_across_thousands_of_patterns():
    result = sm.frequent([range(13)], min_count=1)
    basket = {0, 2, 3, 7, 11, 12}
    expected = [place for place, row in enumerate(rows_of(result)) if basket >= set(row["items"])]
    held = result.transform([sorted(basket), range(13), sorted(basket)], output="ids")["pattern_ids"]
    assert held.tolist() == [expected, list(range(2**13 - 1)), expected]


def test_each_kernel_has_one_signature():
    for result in (sm.closed(SHOP), sm.closed(SHOP, min_count=99), sm.rules(SHOP, 0, must_contain="a")):
        for baskets in (SHOP, [[]]):
            result.transform(baskets)
            result.suggest(baskets)
    assert [len(each.signatures) for each in (prefix_trees.find, prefix_trees.match, suggest)] == [1, 1, 1]


def test_in_process_use_never_imports_pyspark(tmp_path):
    script = (
        "import sys, spark_mining as sm; data = [[1, 2], [1, 2], [1]]; sm.rules(data).save(sys.argv[1]);"
        "loaded = sm.load(sys.argv[1]); loaded.transform(data); loaded.suggest(data);"
        "sys.exit('pyspark' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "saved"], check=True)


def test_a_missing_column_is_blamed_on_the_option_that_named_it(tmp_path):
    result = sm.frequent([["a"]], min_count=1)
    (path := tmp_path / "a.csv").write_text("id,product\n1,a\n")
    for data in (pa.table({"id": [1], "product": ["a"]}), path):
        with pytest.raises(sm.InputError, match="'order' for `basket`"):
            result.transform(data, basket="order", item="product")
