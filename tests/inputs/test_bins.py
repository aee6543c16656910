import json
import math
import random
from bisect import bisect_left
from collections import Counter

import pandas as pd
import pyarrow as pa
import pytest

import spark_mining as sm
from spark_mining.cli import main
from spark_mining.io.layouts import bins
from tests.inputs.reading import baskets, dataset, summary

PEOPLE = pd.DataFrame(
    {
        "height": [1.5 + n / 100 for n in range(40)],
        "age": range(20, 60),
        "size": ["small"] * 20 + ["big"] * 20,
    }
).round(2)
HEIGHTS = ["height=(-inf, 1.59]", "height=(1.59, 1.69]", "height=(1.69, 1.79]", "height=(1.79, inf)"]


def counts(data, **options):
    return Counter(item for basket in baskets(data, layout="table", **options) for item in basket)


def measurements(size):
    chance = random.Random(1)
    return [
        chance.choice([chance.gauss(0, 1), round(chance.random(), 1), 1e9 + chance.random()])
        for _ in range(size)
    ]


def test_fractions_get_four_bins_and_the_run_says_so(save):
    frame = PEOPLE[["height"]]
    for data in (frame, frame.astype("float32"), save("a.csv", frame.to_csv(index=False))):
        assert counts(data) == dict.fromkeys(HEIGHTS, 10)
    assert "'height' into 4" in sm.closed(frame, layout="table").report.notes[0]


def test_whole_numbers_are_refused_and_each_remedy_works():
    with pytest.raises(sm.InputError, match=r"`bins={'age': 4}`.*`bins={'age': None}`.*`ignore_columns`"):
        counts(PEOPLE)
    assert counts(PEOPLE, bins={"age": 4})["age=(29, 39]"] == 10
    codes = counts(PEOPLE, bins={"age": None})
    assert (codes["age=29"], codes[HEIGHTS[0]]) == (1, 10)
    assert len(counts(PEOPLE, ignore_columns="age")) == 6


def test_which_columns_are_binned():
    assert len(counts(PEOPLE, bins=None)) == 82
    assert len(counts(PEOPLE, bins=2)) == 6
    assert len(counts(PEOPLE[:20], bins=2)) == 41
    assert len(counts(PEOPLE[:20], bins={"AGE": 2})) == 23
    assert len(counts(PEOPLE.astype(str))) == 82
    assert counts(PEOPLE, bins={"age": [25, 50]})["age=(25, 50]"] == 25


def test_cells_that_are_no_numbers_stay_apart(save):
    path = save("a.csv", PEOPLE[["height", "size"]].to_csv(index=False) + "?,big\n,big\n")
    assert counts(path) == dict.fromkeys(HEIGHTS, 10) | {"height=?": 1, "size=big": 22, "size=small": 20}


def test_rows_of_units_and_totals_are_pointed_out(save):
    top, _, rows = PEOPLE[["size", "height"]].to_csv(index=False).partition("\n")
    _, units, totals = dataset(save("a.csv", f"{top}\n,metres\n{rows}Total,67.8\n"), layout="table").notes
    assert units.startswith("Some cells of 'height' are not numbers") and "Total: 1." in totals


def test_a_first_row_of_measurements_is_not_taken_for_names(save):
    path = save("a.csv", PEOPLE.to_csv(index=False, header=False))
    with pytest.raises(sm.InputError, match="`header=False`"):
        counts(path, bins=2)
    assert counts(path, bins=2, header=False)["2=(-inf, 39]"] == 20


def test_numbers_as_a_spreadsheet_shows_them_are_refused(save):
    path = save("a.csv", PEOPLE[["height", "size"]].to_csv(index=False, sep=";", decimal=","))
    with pytest.raises(sm.InputError, match=r"'height' has numbers with commas.*`bins={'height': None}`"):
        counts(path)
    assert len(counts(path, bins={"height": None})) == 42


@pytest.mark.parametrize(
    ("tie", "expected"), [(0.0, ["(-inf, 0]", "(0, inf)"]), (9.0, ["(-inf, 1.89]", "(1.89, inf)"])]
)
def test_a_column_that_is_mostly_one_value_still_gets_two_bins(tie, expected):
    assert sorted(counts(pa.table({"x": [*PEOPLE.height, *[tie] * 400]}))) == [
        f"x={each}" for each in expected
    ]


@pytest.mark.parametrize("count", [2, 7])
def test_quantiles_are_exact_over_many_passes(monkeypatch, save, count):
    monkeypatch.setattr(bins, "MOST_BUCKETS", 16)
    monkeypatch.setattr("spark_mining.io.readers.locations.CHUNK_BYTES", 2000)
    values = measurements(1000)
    edges = [sorted(values)[math.ceil(1000 * place / count) - 1] for place in range(1, count)]
    path = save("a.csv", "x\n" + "".join(f"{value}\n" for value in values))
    result = sm.frequent(path, layout="table", bins=count)
    assert result.report.options["bins"] == {"x": edges}
    assert sorted(result.patterns["count"]) == sorted(
        Counter(bisect_left(edges, each) for each in values).values()
    )


def test_a_result_cuts_new_data_where_the_mined_data_was_cut(tmp_path):
    sm.rules(PEOPLE, layout="table", bins=2, min_count=20).save(tmp_path / "rules")
    result = sm.load(tmp_path / "rules")
    suggested = result.suggest(pd.DataFrame({"height": [1.0, 1.693, 2.5]}), n=2)
    assert [sorted(each) for _, each in suggested.groupby("height")["item"]] == [
        ["age=(-inf, 39]", "size=small"],
        *[["age=(39, inf)", "size=big"]] * 2,
    ]


@pytest.mark.parametrize("given", [1, 2.5, True, "many", {"age": [1, "a"]}])
def test_bad_bins(given):
    with pytest.raises(sm.OptionError, match="`bins`"):
        counts(PEOPLE, bins=given)


def test_bins_that_cannot_apply():
    with pytest.raises(sm.OptionError, match="only with `layout=table`"):
        dataset(PEOPLE, layout="onehot", bins=4)
    with pytest.raises(sm.InputError, match="'size', which holds no numbers"):
        counts(PEOPLE, bins={"size": 2})
    with pytest.raises(sm.InputError, match="no column 'weight' for `bins`"):
        counts(PEOPLE, bins={"weight": 2})


@pytest.mark.parametrize(
    ("flags", "toml", "items"),
    [
        ("--bins 2", "2", 6),
        ("--bins age=2", "{age = 2}", 8),
        ("--bins none", '"none"', 82),
        ("--bins 3 --bins age=none", '[3, "age=none"]', 45),
    ],
)
def test_bins_in_commands_and_job_files(save, capsys, flags, toml, items):
    path = save("a.csv", PEOPLE.to_csv(index=False))
    job = save("job.toml", f"command = 'describe'\ninput = '{path}'\nlayout = 'table'\nbins = {toml}\n")
    for line in (["describe", str(path), "--layout", "table", *flags.split()], ["run", str(job)]):
        assert main([*line, "--format", "jsonl"]) == 0
        assert json.loads(capsys.readouterr().out)["items"] == items


@pytest.mark.spark
def test_spark_cuts_at_the_same_values(spark, on_executors, save):
    from spark_mining.backends.spark.frames import from_arrow

    table = pa.table({"x": measurements(9000)})
    here = summary(dataset(table, layout="table"))
    path = save("a.csv", table.to_pandas().to_csv(index=False))
    for data in (from_arrow(spark, table).repartition(3), sm.read(path, spark=spark)):
        assert summary(dataset(data, layout="table")) == here
