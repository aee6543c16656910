"""An item that an option names and no basket holds gets a note, with the nearest one."""

import pyarrow as pa
import pytest

import spark_mining as sm
from tests.spark.parity import spread

SHOP = pa.table(
    {
        "store": [1, 1, 1, 2, 2, 2],
        "items": [["whole milk", "tea"]] * 2 + [["jam", "saffron"]] + [["tea", "jam"]] * 3,
    }
)
OPTIONS = [
    *(
        (miner, name)
        for miner in ("closed", "dofia", "mini")
        for name in ("exclude", "within", "must_contain")
    ),
    *(("rules", name) for name in ("must_contain", "antecedent_contains", "consequent_contains")),
    ("evaluate", "exclude"),
]


def notes(result):
    return [note for note in result.report.notes if "in no basket" in note]


def typo_note(name):
    return f"`{name}` names 'whole mlk', which is in no basket. Did you mean 'whole milk'?"


@pytest.mark.parametrize("group_by", [(), "store"])
@pytest.mark.parametrize(("miner", "name"), OPTIONS)
def test_every_option_that_names_items(miner, name, group_by):
    def run(*items):
        return getattr(sm, miner)(SHOP, group_by=group_by, min_count=2, **{name: items})

    assert notes(run("whole mlk")) == [typo_note(name)]
    # It is rare, and only one group has it.
    assert notes(run("saffron")) == []


def test_weights_and_recommend():
    assert notes(sm.evaluate(SHOP, weights={"tea": 2, "whole mlk": 3})) == [typo_note("weights")]
    assert notes(sm.recommend(SHOP, [["tea"]], within=["tea", "whole mlk"])) == [typo_note("within")]


def test_one_slip_among_items_that_exist():
    assert notes(sm.closed(SHOP, exclude=["tea", "WHOLE MILK", "xyz"])) == [
        "`exclude` names 'WHOLE MILK', which is in no basket. Did you mean 'whole milk'?",
        "`exclude` names 'xyz', which is in no basket.",
    ]
    assert notes(sm.closed(SHOP, exclude=["tea", "WHOLE MILK"], ignore_case=True)) == []


def test_numbers_may_be_named_as_text_and_many_slips_are_counted():
    found = notes(sm.closed([[7, 1234]] * 2, within=["7", 7, "12345", *"abcdef"]))
    assert found[0] == "`within` names '12345', which is in no basket. Did you mean 1234?"
    assert found[5:] == ["Another 2 of the items of `within` are in no basket."]


def test_the_nearest_of_very_many_items():
    catalogue = [[f"article {number:06}" for number in range(start, 200_000, 4)] for start in range(4)]
    assert notes(sm.closed(catalogue, exclude="artcle 123456"))[0].endswith("mean 'article 123456'?")


@pytest.mark.spark
@pytest.mark.parametrize("session", ["spark", "connect"])
def test_on_spark(session, request):
    frame = spread(request.getfixturevalue(session), SHOP, 3)
    with sm.closed(frame, group_by="store", exclude=["saffron", "whole mlk"]) as result:
        assert notes(result) == [typo_note("exclude")]
