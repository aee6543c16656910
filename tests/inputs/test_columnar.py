"""Folders of Parquet and ORC give the same baskets, or the same refusal, wherever they are read."""

import datetime
import gzip

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

import spark_mining as sm
from tests.inputs.reading import baskets, dataset, table_of

LOGS = {
    "delta": "_delta_log/00000000000000000000.json",
    "hudi": ".hoodie/hoodie.properties",
    "iceberg": "metadata/v1.metadata.json",
}
ON_SPARK = [pytest.param(name, marks=pytest.mark.spark) for name in ("executors", "uri")]


@pytest.fixture(params=["process", *ON_SPARK])
def read(request, tmp_path):
    """Reads a path within the test's folder. Braces are a glob to Hadoop alone, as a URI's files are."""
    if request.param == "process":
        return lambda path: sm.read(f"{tmp_path}/{path}")
    request.getfixturevalue("on_executors")
    folder = tmp_path if request.param == "executors" else f"{tmp_path.parent}/{{{tmp_path.name},absent}}"
    return lambda path: sm.read(f"{folder}/{path}", spark=request.getfixturevalue("spark"))


@pytest.fixture
def write(save):
    def write_table(name, **columns):
        (pyarrow.orc if name.endswith(".orc") else pq).write_table(pa.table(columns), save(name, ""))

    return write_table


@pytest.mark.parametrize("table_format", LOGS)
def test_the_files_of_a_table_with_a_log_are_not_mined(read, save, write, table_format):
    write("my, t/data/day=1/a.parquet", items=[[1]])
    save(f"my, t/{LOGS[table_format]}", "{}")
    for path in ("my, t", "my, t/data/*/*.parquet", "my, t/data/day=1/a.parquet"):
        with pytest.raises(sm.InputError, match=f"my, t/? is a table.*`input_format={table_format}`"):
            dataset(read(path))


def test_a_folder_beside_a_table_is_read(read, save, write):
    write("plain/a.parquet", items=[[1]])
    save(f"table/{LOGS['delta']}", "{}")
    save("metadata/notes.json", "{}")
    assert baskets(read("plain")) == [[1]]


@pytest.mark.parametrize("extension", ["parquet", "orc"])
def test_a_file_that_lacks_a_column_is_refused_only_if_that_is_read(read, write, extension):
    write(f"t/a.{extension}", items=[[1]], shop=["n"], till=[1])
    write(f"t/b.{extension}", items=[[2]], till=pa.nulls(1, pa.int64()))
    assert sorted(table_of(dataset(read("t"), group_by="till"))["items"].to_pylist()) == [[1], [2]]
    with pytest.raises(sm.InputError, match=rf"b\.{extension} has no column 'shop'"):
        dataset(read("t"), group_by="shop")
    write(f"t/c.{extension}", cart=[[3]])
    with pytest.raises(sm.InputError, match=rf"c\.{extension} has no column 'items'"):
        dataset(read("t"))


@pytest.mark.parametrize(
    "stores",
    [
        {"store=007": "007", "store=7": "7"},
        {"store=1.0": "1.0", "store=1.00/more": "1.00", "store=a%2Fb": "a/b"},
        {"store=7": 7, "store=__HIVE_DEFAULT_PARTITION__": None},
        {"store=7": 7, ".": None, "late/store=8": 8},
    ],
    ids=str,
)
def test_partition_values(read, write, stores):
    for number, folder in enumerate(stores):
        write(f"t/{folder}/a.parquet", items=[[number]])
    rows = table_of(dataset(read("t"), group_by="store")).to_pylist()
    assert [row["store"] for row in sorted(rows, key=lambda row: row["items"])] == list(stores.values())


def test_timestamps_as_spark_writes_them(tmp_path):
    days = [datetime.datetime(9999, 12, 31), datetime.datetime(1600, 1, 1)]
    table = pa.table({"until": days, "items": [days, days]})
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    assert dataset(tmp_path, group_by="until").rows.to_pydict() == table.to_pydict()


def test_a_date_that_arrow_cannot_take_from_orc_is_refused(write, tmp_path):
    write("a.orc", items=[[1]], until=[datetime.datetime(2025, 3, 3, 1, 2, 3, 4)])
    assert dataset(tmp_path, group_by="until").rows["until"][0].as_py().microsecond == 4
    write("a.orc", items=[[1]], until=[datetime.datetime(9999, 12, 31)])
    with pytest.raises(sm.InputError, match="ORC timestamp"):
        dataset(tmp_path, group_by="until")


def test_files_whose_types_disagree_are_refused(read, write):
    write("t/a.parquet", items=[[1]])
    write("t/b.parquet", items=[["a"]])
    with pytest.raises(sm.InputError, match=r"different types|b\.parquet"):
        dataset(read("t"))


@pytest.mark.parametrize("name", ["b.dat.gz", "b.parquet"])
def test_a_file_that_was_cut_to_nothing_is_refused(read, save, write, name):
    write("t/a.parquet", items=[[1]]) if "parquet" in name else save("t/a.dat.gz", gzip.compress(b"1\n"))
    save("t/empty.txt", "")
    cut = save(f"t/{name}", "")
    with pytest.raises(sm.InputError, match=f"{name} has no bytes"):
        dataset(read("t"))
    cut.unlink()
    assert baskets(read("t")) == [[1]]


@pytest.mark.spark
def test_under_connect(connect, save, write, tmp_path):
    source = sm.read(f"{tmp_path}/{{t,absent}}", spark=connect)
    write("t/store=007/a.parquet", items=[["a", "b"]])
    write("t/store=7/a.parquet", items=[["a", "NA"]])
    rows = table_of(dataset(source, group_by="store")).sort_by("store")
    assert rows.to_pydict() == {"store": ["007", "7"], "items": [["a", "b"], ["a", None]]}
    save(f"t/{LOGS['delta']}", "{}")
    with pytest.raises(sm.InputError, match="Delta"):
        dataset(source)
