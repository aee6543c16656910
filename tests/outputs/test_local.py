import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_mining import InputError, OptionError
from spark_mining.io.writers.destination import Destination
from spark_mining.io.writers.local_files import LocalFiles

TEXT = pa.table({"items": [["a", "b"]], "count": [3]})
INTEGERS = pa.table({"items": [[1, 2]], "count": [4]})


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(rows, output, inputs=(), **options):
    writer = LocalFiles(Destination(output=output, **options))
    writer.prepare(inputs)
    writer.write(rows, len(rows))


def test_only_the_named_partition_is_replaced():
    odd = "2025/03 ../50%"
    write(TEXT, "out.parquet", partition="day=one")
    write(TEXT, "out.parquet", partition=f"day={odd}")
    with pytest.raises(OptionError, match="day=one exists"):
        write(TEXT, "out.parquet", partition="day=one")
    write(pa.table({"items": [["c"]], "count": [9]}), "out.parquet", partition="day=one", overwrite=True)
    assert pq.read_table("out.parquet").sort_by("count").to_pylist() == [
        {"items": ["a", "b"], "count": 3, "day": odd},
        {"items": ["c"], "count": 9, "day": "one"},
    ]


@pytest.mark.parametrize(
    ("partition", "message"),
    [
        ((), "Name the part to replace"),
        (["date=1"], "not partitioned by date"),
        (["day=1"], "also partitioned by store"),
        (["day=1", "store=a", "till=2"], "not partitioned by till"),
    ],
)
def test_a_table_keeps_its_partitioning(partition, message):
    write(TEXT, "out.parquet", partition=["day=1", "store=a"])
    with pytest.raises(OptionError, match=message):
        write(TEXT, "out.parquet", partition=partition, overwrite=True)


def test_a_folder_of_other_files_is_never_replaced(tmp_path):
    (tmp_path / "out.csv").mkdir()
    (tmp_path / "out.csv" / "notes.txt").touch()
    with pytest.raises(OptionError, match=r"holds notes\.txt"):
        write(TEXT, "out.csv", overwrite=True)


def test_spark_s_markers_are_replaced_but_no_other_hidden_folder(tmp_path):
    output = tmp_path / "out.parquet"
    for folder in ("_temporary", "_delta_log"):
        (output / folder).mkdir(parents=True)
    for file in ("part-0.parquet", ".part-0.parquet.crc", "_SUCCESS"):
        (output / file).touch()
    with pytest.raises(OptionError, match="holds _delta_log"):
        write(TEXT, "out.parquet", overwrite=True)
    (output / "_delta_log").rmdir()
    write(TEXT, "out.parquet", overwrite=True)
    assert pq.read_table(output)["count"].to_pylist() == [3]


def test_a_link_is_followed_and_a_pipe_is_refused(tmp_path):
    os.symlink("real.parquet", "link.parquet")
    write(TEXT, "link.parquet")
    assert (tmp_path / "link.parquet").is_symlink()
    assert pq.read_table("real.parquet")["count"].to_pylist() == [3]
    os.mkfifo("pipe.csv")
    with pytest.raises(OptionError, match="not an ordinary file"):
        write(TEXT, "pipe.csv", overwrite=True)


@pytest.mark.parametrize(("first", "second"), [(TEXT, INTEGERS), (INTEGERS, TEXT)])
@pytest.mark.parametrize("output", ["out.parquet", "out.csv", "out.jsonl"])
def test_partitions_share_one_item_type(output, first, second):
    write(first, output, partition="day=1")
    write(first, output, partition="day=2")
    with pytest.raises(InputError, match="never changes"):
        write(second, output, partition="day=3")


def test_partitions_share_their_columns():
    write(TEXT, "out.parquet", partition="day=1")
    with pytest.raises(OptionError, match="has the columns"):
        write(TEXT.append_column("rank", [[1]]), "out.parquet", partition="day=2")


def test_an_empty_result_keeps_the_stored_item_type():
    write(INTEGERS, "out.parquet")
    write(TEXT.slice(0, 0), "out.parquet", overwrite=True)
    stored = pq.read_table("out.parquet")
    assert (len(stored), stored.schema.field("items").type.value_type) == (0, pa.int64())


@pytest.mark.parametrize(
    ("output", "source", "refused"),
    [
        ("in/a.csv", "in/a.csv", True),
        ("in/../in/a.csv", "./in/a.csv", True),
        ("alias/a.csv", "in/a.csv", True),
        ("in/new.csv", "in", True),
        ("in/new.csv", "in/*.csv", True),
        ("in/deep/new.csv", "in/**/*.csv", True),
        ("out.parquet", "out.parquet/day=1", True),
        ("in/new.parquet", "in/*.csv", False),
        ("in/b.csv", "in/a.csv", False),
        ("in.csv", "in", False),
    ],
)
def test_the_input_is_spared(tmp_path, output, source, refused):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.csv").write_text("a,b\n")
    os.symlink("in", "alias")
    if refused:
        with pytest.raises(OptionError, match="overlaps the input"):
            write(TEXT, output, [source], overwrite=True)
    else:
        write(TEXT, output, [source])
        assert (tmp_path / output).stat().st_size
    assert (tmp_path / "in" / "a.csv").read_text() == "a,b\n"
