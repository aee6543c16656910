"""Files that declare their columns' types: Weka's ARFF and Orange's tables."""

import pytest

import spark_mining as sm
from tests.inputs.reading import baskets, dataset, summary

SHOP = [["tea", "jam"], ["tea", "jam"], ["ham"]]


def arff(kind, rows):
    attributes = "".join(f"@attribute {name} {kind}\n" for name in ("tea", "jam", "ham"))
    return f"% A shop\n@relation shop\n{attributes}@data\n" + rows.replace(" / ", "\n") + "\n"


@pytest.mark.parametrize(
    "text",
    [
        arff("{t}", "t,t,? / t,t,? / ?,?,t"),
        arff("{0,1}", "1,1,0 / % a comment / 1, 1, 0 / 0,0,1"),
        arff("numeric", "1,1,0 / 1.0,1,0 / 0,0,1"),
        arff("{0, 1}", "{0 1, 1 1} / {0 1,1 1} / {2 1}"),
        arff("{0, 1}", "{0 1, 1 1} / 1,1,0 / {2 1}"),
        arff("integer", "{0 1, 1 1} / {0 1,1 1} / {2 1}"),
        arff("{t}", "{0 t, 1 t} / {0 t, 1 t} / {2 t}"),
        arff("{t}", "{2 ?} / {2 ?} / {0 ?, 1 ?}"),
        arff("{?, t}", "{0 t, 1 t} / {0 t, 1 t} / {2 t}"),
        arff("{yes,no}", "{2 no} / {2 no} / {0 no, 1 no}"),
        arff("{t}", "t,t,? / t,t,? / ?,?,t").replace("@attribute ", "@ATTRIBUTE\t").replace("\n", "\r\n"),
    ],
    ids=range(11),
)
def test_flags_in_arff(save, text):
    assert baskets(save("a.arff", text)) == SHOP


NOMINAL = """@relation 'the weather'
@attribute 'Bob\\'s sky' {'sun, mostly', rain}
@attribute play{yes,no}
@attribute id integer
@attribute day date "yyyy-MM-dd"
@attribute remark string
@data
'sun, mostly',no,9007199254740993,2025-03-03,'Hot day'
rain,?,2,2025-03-04,wet
"""


def test_other_attributes_in_arff(save):
    path = save("a.arff", NOMINAL)
    assert baskets(path, ignore_columns=["day", "remark"]) == [
        ["Bob's sky=sun, mostly", "play=no", "id=9007199254740993"],
        ["Bob's sky=rain", "id=2"],
    ]
    assert baskets(path, text="remark") == [["hot", "day"], ["wet"]]


def test_amounts_in_arff_need_a_layout(save):
    path = save("a.arff", arff("real", "{0 2, 1 0.5} / {0 1, 1 3} / {2 4}"))
    with pytest.raises(sm.InputError, match="quantities"):
        dataset(path)
    assert baskets(path, layout="quantities") == SHOP


@pytest.mark.parametrize("rows", ["t,t", "t,t,5%", "{7 t}", "t,t,t,{2}"])
def test_broken_arff_is_refused_with_its_line(save, rows):
    with pytest.raises(sm.InputError, match=r"a\.arff cannot be read as ARFF.*line 7"):
        dataset(save("a.arff", arff("{t}", rows)))


@pytest.mark.spark
def test_arff_on_spark(spark, on_executors, save):
    path = save("a.arff", arff("{t}", "t,t,? / ?,?,t"))
    assert summary(dataset(sm.read(path, spark=spark))) == summary(dataset(path))


@pytest.mark.parametrize(
    ("name", "top"),
    [
        ("a.tab", "size,sold / d,d / ,class"),
        ("a.tab", "size,sold / d,d / ,"),
        ("a.tab", "size,sold / big small,no yes / ,"),
        ("a.txt", "size,sold / discrete,discrete / "),
        ("a.tab", "size,sold,name / d,d,string / ,class,meta"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"layout": "table"}], ids=str)
def test_orange(save, name, top, options):
    rows = "big,yes / big,? / small,no".replace(" /", ",x /" if "name" in top else " /")
    path = save(name, f"{top} / {rows}".replace(" / ", "\n").replace(",", "\t"))
    assert baskets(path, **options) == [["size=big", "sold=yes"], ["size=big"], ["size=small", "sold=no"]]


def test_letters_that_only_look_like_types_are_items(save):
    assert baskets(save("a.tsv", "c\td\nc\td\nc\n")) == [["c", "d"], ["c", "d"], ["c"]]
