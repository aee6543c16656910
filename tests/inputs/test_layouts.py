import hashlib
import json
import math

import pandas as pd
import pyarrow as pa
import pytest

import spark_mining as sm
from spark_mining.io.layouts.cells import LANGUAGES, load_stop_words
from tests.inputs.reading import baskets, dataset

LONG = {"basket": "order", "item": "product"}


def test_null_keys_never_fuse_into_a_basket():
    frame = pd.DataFrame(
        {"order": [1, math.nan, 1, math.nan, 2, 3, 3], "product": ["a", "x", "b", "y", "a", None, ""]}
    )
    read = dataset(frame, **LONG)
    assert read.rows["items"].to_pylist() == [["a", "b"], ["a"]]
    assert read.dropped == {"rows_without_basket": 2, "rows_without_item": 2}


def test_keys_of_several_columns_are_not_joined_as_text():
    table = pa.table({"a": ["1", "11", "1", None], "b": ["11", "1", "11", "1"], "product": [1, 2, 3, 4]})
    assert baskets(table, basket=["a", "b"], item="product") == [[1, 3], [2]]


def test_keys_are_scoped_to_their_group_and_null_is_a_group():
    table = pa.table(
        {
            "shop": ["n", None, "n", None],
            "order": [1, 1, 1, 1],
            "product": list("abcd"),
            "offer": [[1], [2], [1], [2]],
        }
    )
    assert dataset(table, keep=["order", "offer"], group_by="shop", **LONG).rows.to_pylist() == [
        {"shop": "n", "order": 1, "offer": [1], "items": ["a", "c"]},
        {"shop": None, "order": 1, "offer": [2], "items": ["b", "d"]},
    ]


@pytest.mark.parametrize(
    "cells",
    [
        ["a,b c", " a ,, d"],
        ["a;b c", "a; d"],
        ["a|b c", "a|d"],
        ['["a", "b c"]', '["a", null, "d"]'],
        ["['a', 'b c']", "['a', None, \"d\"]"],
        ["['a' 'b c']", "['a'\n 'd']"],
        ['{a,"b c"}', "{a,d}"],
        ["[a, b c]", "a, d"],
    ],
)
def test_a_list_in_a_cell(cells):
    table = pa.table({"cart": [*cells, "[]", "", None]})
    assert baskets(table, item_list="cart") == [["a", "b c"], ["a", "d"], [], None, None]


def test_lists_with_and_without_a_separator_in_an_item_share_a_column():
    lists = [["a", "b"], ["c, d", "e"], ["o'k", "f"], ["g"], [], ["h,", ",i"]]
    assert baskets(pa.table({"cart": list(map(str, lists))}), item_list="cart") == lists


def test_quotes_in_a_list_protect_what_they_hold():
    cells = [
        r'["a,b", "say \"hi\"", "caf\u00e9", "x]", "null"]',
        r"""['it\'s', "o'k"]""",
        "[new] tea,milk [1l]",
    ]
    assert baskets(pa.table({"cart": cells}), item_list="cart") == [
        ["a,b", 'say "hi"', "café", "x]", "null"],
        ["it's", "o'k"],
        ["[new] tea", "milk [1l]"],
    ]


@pytest.mark.parametrize("cells", [["1 2", "3"], ["[1, 2]", "[3]"], ["[1 2]", "[ 3]"], ["1,2", "3"]])
def test_a_list_of_integers_in_a_cell(cells):
    assert baskets(pa.table({"cart": cells}), item_list="cart") == [[1, 2], [3]]


@pytest.mark.parametrize(("cells", "first"), [(["a b", "c"], ["a", "b"]), (["a,b c", "c;d"], ["a,b", "c"])])
def test_a_doubtful_separator_in_cells_must_be_named(cells, first):
    table = pa.table({"cart": cells})
    with pytest.raises(sm.InputError, match="`item_separator`"):
        dataset(table, item_list="cart")
    assert baskets(table, item_list="cart", item_separator="space")[0] == first


def test_one_hot_columns_of_any_type():
    frame = pd.DataFrame(
        {"a": [True, None], "b": [0, 1], "c": [1.0, math.nan], "d": [" Yes", "no"], "id": [7, 8]}
    )
    assert baskets(frame, layout="onehot", ignore_columns="id") == [["a", "c", "d"], ["b"]]
    with pytest.raises(sm.InputError, match=r"'id' holds 7.*`ignore_columns`"):
        dataset(frame, layout="onehot")


def test_categories_are_told_apart_by_column():
    frame = pd.DataFrame(
        {"cap": ["n", None], "stalk": pd.Categorical(["n", "w"]), "rings": [1, math.nan], "shop": [1, 2]}
    )
    assert baskets(frame, layout="table", group_by="shop") == [["cap=n", "stalk=n", "rings=1"], ["stalk=w"]]


def test_words():
    texts = [
        "The Interest-Rate's RISE, 2008",
        "Cafe\u0301 CAFÉ\u00a0naïve",
        "हिन्दी भाषा; Мир",
        "don’t",
        "",
        None,
    ]
    read = dataset(pa.table({"title": texts}), text="title")
    assert read.rows["items"].to_pylist() == [
        ["interest", "rate", "rise", "2008"],
        ["café", "café", "naïve"],
        ["हिन्दी", "भाषा", "мир"],
        [],
        None,
        None,
    ]
    assert read.dropped == {"stop_words": 4}


def test_stop_words_can_be_chosen(save):
    def words(stop_words):
        return baskets(["The Katze und 7"], text="title", stop_words=stop_words)[0]

    assert words("none") == words([]) == ["the", "katze", "und", "7"]
    assert words("German") == ["the", "katze", "7"]
    assert words(["KATZE"]) == words(save("stop.txt", "\ufeffKatze\r\n")) == ["the", "und", "7"]
    with pytest.raises(sm.OptionError, match="english, french"):
        words("klingon")


def test_the_lists_of_stop_words_have_not_changed():
    """If a release of bm25s edits a list, results change. Bound its version, or announce the change."""
    lists = json.dumps([sorted(load_stop_words(language).to_pylist()) for language in LANGUAGES])
    assert hashlib.sha256(lists.encode()).hexdigest()[:16] == "1487d55fad345f5f"


def test_letter_case_is_kept_and_reported_or_else_joined():
    lists = [["Milk", "tea", "É"], ["milk", "MILK", "é"]]
    [note] = dataset(lists).notes
    assert note.startswith("5 items differ") and "'MILK' and 'Milk'" in note
    joined = dataset(lists, ignore_case=True)
    assert (joined.rows["items"].to_pylist(), joined.notes) == (
        [["milk", "tea", "é"], ["milk", "milk", "é"]],
        (),
    )
    assert dataset([["Milk", "Tea"]]).notes == ()


def test_items_that_only_look_alike_are_kept_and_reported():
    [note] = dataset([["oat milk", "o'k", "tea"], ["oat\xa0milk", "o\u2019k"]]).notes
    assert note.startswith("4 items differ from another only in spaces") and "ignore_case" not in note
    assert "' tea' and 'tea'" in dataset([["tea", " tea"]]).notes[0]


def test_item_type_converts_without_merging():
    assert baskets([[1, 2]], item_type="text") == [["1", "2"]]
    assert (
        repr(baskets([[1.0, math.nan]], item_type="integer"))
        == repr(baskets([["1", ""]], item_type="integer"))
        == "[[1, None]]"
    )
    for item in ("007", 1.5, "a"):
        with pytest.raises(sm.InputError, match="not a plain integer"):
            dataset([[item]], item_type="integer")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"item": "product"}, "`item` needs `basket`"),
        ({"basket": "order"}, "`basket` needs `item`"),
        ({**LONG, "text": "product"}, "different layouts"),
        ({"basket": "order", "item": "order"}, "both"),
        ({**LONG, "group_by": "Count"}, "results have a column of that name"),
        ({**LONG, "where": "order > 1"}, "needs Spark"),
        ({**LONG, "separator": ";"}, "only to files"),
        ({**LONG, "stop_words": "none"}, "only with `text`"),
        ({"layout": "wide"}, "one of baskets, onehot, table"),
        ({"encoding": "rot13"}, "text encoding"),
        ({"separator": "::"}, "one ASCII character"),
        ({"item_list": ["a"]}, "takes text"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(sm.OptionError, match=message):
        dataset(pa.table({"order": [1], "product": ["a"], "Count": [1]}), **options)


def test_columns_are_found_loosely_but_never_guessed():
    table = pa.table({"Order ID": [1], "SKU": ["a"], "sku": ["b"]})
    assert baskets(table, basket="order_id", item="sku") == [["b"]]
    with pytest.raises(sm.InputError, match="any of the columns 'SKU', 'sku'"):
        dataset(table, basket="order_id", item="Sku")
    with pytest.raises(sm.InputError, match=r"no column 'order' for `basket`. The columns are 'Order ID'"):
        dataset(table, basket="order", item="sku")


def test_no_result_column_is_missing_from_the_reserved_names():
    from spark_mining.io.feed import RESULT_COLUMNS

    frame = pd.DataFrame({"shop": 1, "items": [[1, 2]] * 20 + [[3, 4]] * 20})
    for miner in (sm.closed, sm.dofia, sm.mini, sm.rules):
        mined = miner(frame, group_by="shop").mined
        assert {
            name for table in (mined.rows, *mined.details.values()) for name in table.column_names
        } - RESULT_COLUMNS == {"shop"}
