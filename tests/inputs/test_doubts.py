"""Data that could be misread gives the right baskets, at once or by the options that its refusal names."""

import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

import spark_mining as sm
from spark_mining.cli.messages import respell
from tests.inputs.reading import baskets, dataset, summary

SHOP = [["tea", "jam", "ham"], ["tea", "jam"], ["tea"]]
WIDE = "Order,Item1,Item2,Item3\n1,tea,jam,ham\n2,tea,jam,\n3,tea,,\n"
R_PADDED = '"","V1","V2","V3"\n"1","tea","jam","ham"\n"2","tea","jam",NA\n"3","tea",NA,NA\n'
R_LINES = ",itemList\n1,tea,jam,ham\n2,tea,jam\n3,tea\n"
QUOTED = '"tea,jam,ham"\n"tea,jam"\ntea\n'
RATINGS = "1,50,4\n2,50,4\n1,60,4\n2,60,1\n"
BY_NUMBER = {"basket": 1, "item": 2, "header": False}


def present(data, **options):
    return [[item for item in basket if item is not None] for basket in baskets(data, **options)]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (WIDE, {"layout": "baskets", "ignore_columns": 1}),
        (WIDE, {"layout": "baskets", "ignore_columns": 1, "header": True}),
        (WIDE.replace(",\n", "\n").replace("Item", "Pick "), {"ignore_columns": 1}),
        ("Day,Bought\n2025-03-03,tea,jam,ham\n2025-03-03,tea,jam\n2025-03-04,tea\n", {"ignore_columns": 1}),
        (WIDE.partition("\n")[2], {"layout": "baskets", "ignore_columns": 1}),
        (R_LINES, {}),
        (R_LINES, {"layout": "baskets", "ignore_columns": 1}),
        (R_PADDED, {"layout": "baskets"}),
        (",0,1,2\n0,tea,jam,ham\n1,tea,jam,\n2,tea,,\n", {"layout": "baskets", "ignore_columns": 1}),
        ("tea,jam,ham\ntea,jam,nan\ntea,nan,nan\n", {}),
        ("tea jam ham\ntea jam ?\ntea ? ?\n", {"separator": "space"}),
        ('cart\n"tea,jam,ham"\n"tea,jam,NULL"\n"tea,NULL,NULL"\n', {"item_list": "cart"}),
    ],
    ids=str,
)
def test_headers_and_padding_are_no_items(save, text, options):
    assert present(save("a.csv", text), **options) == SHOP


@pytest.mark.parametrize(
    ("text", "given", "remedy", "expected"),
    [
        (QUOTED, {}, {"item_list": 1, "header": False}, SHOP),
        (QUOTED.replace(",", ";"), {}, {"item_list": 1, "header": False}, SHOP),
        ('"1 2"\n"2 3 4"\n', {}, {"item_list": 1, "header": False}, [[1, 2], [2, 3, 4]]),
        ("items\n" + QUOTED, {"header": True}, {"item_list": "items"}, SHOP),
        (
            '1,"tea,jam,ham"\n2,"tea,jam"\n3,tea\n',
            {"ignore_columns": 1},
            {"item_list": 2, "header": False},
            SHOP,
        ),
        ("".join(f"{basket}\n" for basket in SHOP), {}, {"item_list": "line"}, SHOP),
        (
            "".join(f'{{"items": {basket}}}\n' for basket in ([1, 2], [3])),
            {},
            {"input_format": "jsonl"},
            [[1, 2], [3]],
        ),
        (RATINGS, {}, BY_NUMBER, [[50, 60], [50, 60]]),
        (RATINGS, {"basket": 1, "item": 2}, {"header": False}, [[50, 60], [50, 60]]),
        ("1,tea,jam,ham\n2,tea,jam\n3,tea\n", {}, {"ignore_columns": 1}, SHOP),
        ("V1,V2,V3\n1,tea,jam,ham\n2,tea,jam\n3,tea\n", {"header": True}, {"ignore_columns": 1}, SHOP),
        ("one,two,three\ntea,jam,ham\ntea,jam,\ntea,,\n", {"layout": "baskets"}, {"header": True}, SHOP),
        (
            "Who,Products\nann,tea,jam,ham\nbob,tea,jam\ncy,tea\n",
            {"ignore_columns": 1},
            {"header": True},
            SHOP,
        ),
        (
            "Sales\n" + WIDE,
            {"layout": "baskets", "header": True, "ignore_columns": 1},
            {"skip_lines": 1},
            SHOP,
        ),
        ("# From the till\n# Monday\n" + WIDE, {"ignore_columns": 1}, {"skip_lines": 2}, SHOP),
        ("Pick2,Pick1,Who\ntea,jam,ann\n,tea,bob\n", {"ignore_columns": 3}, {"header": True}, SHOP[1:]),
        ("@relation a\n@attribute tea {t}\n@data\nt\n", {}, {"input_format": "arff"}, [["tea"]]),
    ],
    ids=str,
)
def test_a_refusal_names_the_options_that_give_the_baskets(save, text, given, remedy, expected):
    path = save("a.csv", text)
    with pytest.raises(sm.InputError) as refusal:
        dataset(path, **given)
    for name, value in remedy.items():
        assert f"`{name}={value}`" in str(refusal.value) or name in ("basket", "item")
    assert baskets(path, **given | remedy) == expected


@pytest.mark.parametrize("separator", [",", "\t", ";"])
@pytest.mark.parametrize("rows", [4, 200])
def test_a_grid_of_numbers_needs_a_layout_unless_it_is_fimi(save, separator, rows):
    grid = [[10 + row * 7 % 13, 50 + row * 3 % 11, 1 + row % 5] for row in range(rows)]
    text = "".join(" ".join(map(str, row)) + "\n" for row in grid)
    assert baskets(save("a.dat", text)) == grid
    path = save("a.csv", text.replace(" ", separator))
    with pytest.raises(sm.InputError, match="looks like a table"):
        dataset(path)
    assert baskets(path, layout="baskets") == grid
    assert len(baskets(path, **BY_NUMBER)) == min(rows, 13)


def test_numbered_lines_of_one_length_below_the_header_of_r(save):
    text = ",itemList\n" + "".join(f"{number},tea,jam\n" for number in range(1, 6))
    assert baskets(save("a.csv", text)) == [["tea", "jam"]] * 5


def test_an_option_that_was_given_is_not_advised(save):
    with pytest.raises(sm.InputError, match="the columns '1', '2', '3'") as refusal:
        dataset(save("a.csv", RATINGS), header=False)
    assert "header" not in str(refusal.value).replace(str(save("a.csv", "")), "")


def test_a_result_is_not_mined_as_baskets(tmp_path):
    lists = [["tea", "jam"]] * 3 + [["tea"]]
    patterns, rules = sm.frequent(lists, min_count=1).patterns, sm.rules(lists, min_count=1).patterns
    patterns.to_parquet(tmp_path / "a.parquet")
    patterns.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    patterns.to_csv(tmp_path / "a.csv", index=False)
    for data in (patterns, patterns[["items", "support"]], rules, *tmp_path.iterdir()):
        with pytest.raises(sm.InputError, match="is a result, and not baskets"):
            sm.rules(data, min_count=1)
    assert baskets(pd.DataFrame({"items": lists, "count": 1})) == lists


@pytest.mark.parametrize("make", [list, np.array, pd.Series, pa.array])
def test_a_marker_that_pads_lists(make):
    read = dataset(make([["tea", "jam"], ["tea", "nan"], ["ham", "nan"]]))
    assert read.rows["items"].to_pylist() == [["tea", "jam"], ["tea", None], ["ham", None]]
    assert read.notes == ("Read as missing items, since they only pad the rows to one width: 'nan'.",)


def test_padding_leaves_integers_as_integers_and_is_counted(save):
    described = sm.describe(save("a.dat", "1 2 3\n" * 1500 + "1 NA NA\n"))
    assert (described.item_type, described.items, described.dropped) == ("integer", 3, {"missing_items": 2})


@pytest.mark.parametrize(
    ("data", "options", "item"),
    [
        ([["tea", "NA"], ["NA", "jam"], ["tea", "jam"]], {}, "NA"),
        ([["tea", "NA"], ["jam"], ["tea", "jam"]], {}, "NA"),
        ([["tea", "NA"], ["jam", "NA"]], {}, "NA"),
        (pa.table({"o": [1, 1], "p": ["tea", "NULL"]}), {"basket": "o", "item": "p"}, "NULL"),
        (pa.table({"size": ["big", "?"], "sold": ["y", "n"]}), {"layout": "table"}, "size=?"),
    ],
)
def test_any_other_marker_stays_and_is_pointed_out(data, options, item):
    described = sm.describe(data, **options)
    assert item in dict(described.top_items)
    assert described.notes == [
        f"These items may stand for a missing value: {item!r}. `exclude` leaves one out."
    ]
    assert sm.describe(data, exclude=item, **options).items == described.items - 1


FLAGS = [[1, 0, 1], [1, 1, 0], [0, 1, 1]]
AMOUNTS = [[2, 0, 2], [3, 3, -1], [0, 0.5, 0.5]]


@pytest.mark.parametrize("make", [list, np.array, pd.Series, pa.array, "jsonl"])
@pytest.mark.parametrize(
    ("rows", "layout"),
    [(FLAGS, "onehot"), (np.array(FLAGS, bool).tolist(), "onehot"), (AMOUNTS, "quantities")],
    ids=["ones", "booleans", "amounts"],
)
def test_the_rows_of_a_matrix_need_a_layout(save, make, rows, layout):
    data = save("a.jsonl", "".join(f"{row}\n" for row in rows).lower()) if make == "jsonl" else make(rows)
    if getattr(data, "dtype", None) != bool:  # noqa: E721
        with pytest.raises(sm.InputError, match=f"`layout={layout}`.*`layout=baskets`"):
            dataset(data)
    assert baskets(data, layout=layout) == [[0, 2], [0, 1], [1, 2]]
    assert baskets(data, layout="baskets") == rows


@pytest.mark.parametrize(
    "rows", [[[1, 2], [2, 3]], [[1, 1], [1, 2], [2, 3]], [[1, 1, 2], [2, 2]], [[0, 1]] * 3]
)
def test_baskets_of_one_length_need_none(rows):
    assert baskets(rows) == rows


def test_a_result_remembers_that_such_rows_are_baskets():
    rows = [[1, 1], [2, 2]]
    assert len(sm.frequent(rows, layout="baskets", min_count=1).transform(rows)) == 2


def test_quantities(save):
    frame = pd.DataFrame({"tea": [2, 0, -1], "jam": [0.5, math.nan, 1]})
    with pytest.raises(sm.InputError, match=r"'tea' holds 2.*`layout=quantities`"):
        dataset(frame, layout="onehot")
    for data in (frame, save("a.csv", frame.to_csv()), frame.fillna(0).astype(pd.SparseDtype(float, 0))):
        assert baskets(data, layout="quantities") == [["tea", "jam"], [], ["jam"]]
    assert baskets(sparse.csr_array(frame.to_numpy()), layout="quantities") == [[0, 1], [], [1]]
    with pytest.raises(sm.InputError, match=r"'shop' holds 'north'.*plain number"):
        dataset(frame.assign(shop="north"), layout="quantities")


def test_intervals_of_pandas_are_categories():
    ages = pd.cut(pd.Series([5, 30, None]), [0, 18, 65])
    assert baskets(pd.DataFrame({"age": ages}), layout="table") == [["age=(0, 18]"], ["age=(18, 65]"], []]
    assert baskets(pd.DataFrame({"age": [pd.Interval(0, 18)]}), layout="table") == [["age=(0, 18]"]]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (
            "order,product\n1,\n2,\n",
            {"basket": "order", "item": "product"},
            "'product', is empty in all 2 rows",
        ),
        ("order,product\n,a\n,b\n", {"basket": "order", "item": "product"}, "'order' is empty in all 2 rows"),
        ("id,title\n1,\n2,\n", {"text": "title"}, "'title', is empty in all 2 rows"),
    ],
)
def test_an_empty_column_is_named(save, text, options, cause):
    source = sm.read(save("a.csv", text), **options)
    for run in (sm.describe, sm.closed, sm.rules, sm.evaluate):
        with pytest.raises(sm.InputError, match=cause):
            run(source)
    assert sm.describe(source, allow_empty=True).baskets == 0


GROUPS = pa.table({"shop": ["North", "north", "south"], "items": [[1], [2], [3]]})


def test_group_values_that_differ_in_case_are_pointed_out():
    assert dataset(GROUPS, group_by="shop").notes == (
        "2 values of the group column 'shop' differ from another only in letter case, such as 'North' and "
        "'north'. They are kept apart.",
    )


def test_a_mapping_in_a_message_is_respelled_for_the_shell():
    assert respell("`bins={'age': 4, 'zip code': None}`") == "--bins age=4 --bins 'zip code=none'"


@pytest.mark.spark
def test_spark_finds_the_same(spark, on_executors, save):
    from spark_mining.backends.spark.frames import from_arrow

    padded = pa.table({"items": [["a", "b"], ["a", "NA"], ["b", "?"], ["?", "a"]]})
    for table, options in ((GROUPS, {"group_by": "shop"}), (padded, {})):
        there = dataset(from_arrow(spark, table).repartition(3), **options)
        assert summary(there) == summary(dataset(table, **options))
    for name, text in {"a.dat": "1 2\n1 NA\n", "a.tab": "a\tb\nd\td\n\t\nx\t?\n", "a.csv": R_LINES}.items():
        path = save(name, text)
        assert summary(dataset(sm.read(path, spark=spark))) == summary(dataset(path))
