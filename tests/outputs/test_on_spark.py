import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_mining import InputError, MiningError, OptionError
from spark_mining.outputs.catalog import CatalogTable, files_of_table
from spark_mining.outputs.destination import Destination
from spark_mining.outputs.distributed import SparkFiles
from spark_mining.outputs.local import LocalFiles
from spark_mining.outputs.text import chunks
from spark_mining.spark.frames import from_arrow

pytestmark = pytest.mark.spark

OLD = pa.table({"store": ["=x", None], "items": [['a "b"', "c\nd"], ["=1+1"]], "count": [3, 2]})
NEW = pa.table({"store": ["y"], "items": [["e"]], "count": [9]})
INTEGERS = pa.table({"store": ["y"], "items": [[1]], "count": [9]})
ODD_DAY = "it's ${env:HOME} {0} 1/2"


@pytest.fixture(params=["spark", "connect"])
def session(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def table():
    return f"bundles_{uuid.uuid4().hex}"


def write(session, rows, inputs=(), **options):
    kind = CatalogTable if "output_table" in options else SparkFiles
    writer = kind(Destination(**options), session)
    writer.prepare(inputs)
    writer.write(rows, empty=isinstance(rows, pa.Table) and not len(rows))


def failing(session):
    return from_arrow(session, NEW).selectExpr(
        "store", "items", "if(count > 0, raise_error('disk on fire'), count) as count"
    )


def counts_by_day(frame):
    return sorted(tuple(row) for row in frame.select("day", "count").collect())


def test_rows_stream_to_a_local_file_in_order(session, tmp_path):
    writer = LocalFiles(Destination(output=str(tmp_path / "out.parquet")))
    writer.prepare([])
    writer.write(session.range(0, 25_000, numPartitions=2).selectExpr("array(id) as items"))
    assert pq.read_table(tmp_path / "out.parquet")["items"].to_pylist() == [[row] for row in range(25_000)]


@pytest.mark.parametrize("file_format", ["csv", "jsonl"])
def test_executors_write_the_same_text(spark, tmp_path, file_format):
    output = tmp_path / f"out.{file_format}"
    write(spark, from_arrow(spark, OLD).coalesce(1), output=output.as_uri(), partition="day=1")
    [part] = output.glob("day=1/part-*")
    assert part.read_bytes() == b"".join(chunks(OLD.to_batches(), OLD.schema, file_format))
    with pytest.raises(InputError, match="holds text items"):
        write(spark, INTEGERS, output=output.as_uri(), partition="day=2")


def test_a_uri_is_staged_swapped_and_recovered(spark, tmp_path):
    output = tmp_path / "out.parquet"
    write(spark, OLD, output=output.as_uri())
    stage = tmp_path / ".out.parquet.staged-killed"
    (stage / "new").mkdir(parents=True)
    output.rename(stage / "previous")

    with pytest.raises(Exception, match="disk on fire"):
        write(spark, failing(spark), output=output.as_uri(), overwrite=True)
    assert pq.read_table(output).to_pylist() == OLD.to_pylist()
    write(spark, NEW, output=output.as_uri(), overwrite=True)
    assert pq.read_table(output).to_pylist() == NEW.to_pylist()
    assert list(tmp_path.iterdir()) == [output]
    with pytest.raises(OptionError, match="overlaps the input"):
        write(spark, NEW, [str(output)], output=output.as_uri(), overwrite=True)


def test_an_unknown_file_system_is_a_sentence(spark):
    with pytest.raises(MiningError, match='No FileSystem for scheme "nosuch"'):
        write(spark, OLD, output="nosuch:///out.parquet")


def test_connect_replaces_files_only_on_request(connect, tmp_path):
    options = {"output": (tmp_path / "out.parquet").as_uri(), "partition": "day=a"}
    write(connect, OLD, **options)
    with pytest.raises(OptionError, match="unsafe_overwrite"):
        write(connect, NEW, **options, overwrite=True)
    write(connect, NEW, **options, unsafe_overwrite=True)
    assert pq.read_table(tmp_path / "out.parquet")["count"].to_pylist() == [9]


def test_a_parquet_table_is_replaced_a_partition_at_a_time(spark, table):
    write(spark, OLD, output_table=table, partition="day=1")
    write(spark, OLD, output_table=table, partition=f"day={ODD_DAY}")
    with pytest.raises(OptionError, match="Add `overwrite`"):
        write(spark, NEW, output_table=table, partition="day=1")
    with pytest.raises(Exception, match="disk on fire"):
        write(spark, failing(spark), output_table=table, partition="day=1", overwrite=True)
    write(spark, NEW, output_table=table, partition=f"day={ODD_DAY}", overwrite=True)
    assert counts_by_day(spark.table(table)) == [("1", 2), ("1", 3), (ODD_DAY, 9)]

    write(spark, INTEGERS.slice(0, 0), output_table=table, partition="day=1", overwrite=True)
    assert counts_by_day(spark.table(table)) == [(ODD_DAY, 9)]
    with pytest.raises(InputError, match="holds text items"):
        write(spark, INTEGERS, output_table=table, partition="day=3")
    with pytest.raises(OptionError, match="is partitioned by day"):
        write(spark, NEW, output_table=table, overwrite=True)


def test_a_whole_table_is_replaced_unless_it_is_the_input(spark, table):
    write(spark, OLD, output_table=table)
    write(spark, NEW, output_table=table, overwrite=True)
    assert [row["count"] for row in spark.table(table).collect()] == [9]
    spark.sql(f"CREATE VIEW {table}_view AS SELECT * FROM {table}")
    with pytest.raises(OptionError, match="overlaps the input"):
        write(spark, OLD, files_of_table(spark, f"{table}_view"), output_table=table, overwrite=True)
    with pytest.raises(OptionError, match="is a view"):
        write(spark, OLD, output_table=f"{table}_view", overwrite=True)
    with pytest.raises(OptionError, match="no database nowhere"):
        write(spark, OLD, output_table="nowhere.bundles")


def test_a_table_that_cannot_be_staged_is_replaced_only_on_request(connect, table):
    columns = "count bigint, items array<string>, store string, day string"
    connect.sql(f"CREATE TABLE {table} ({columns}) USING orc PARTITIONED BY (day)")
    write(connect, OLD, output_table=table, partition="day=1")
    write(connect, OLD, output_table=table, partition=f"day={ODD_DAY}")
    with pytest.raises(OptionError, match="unsafe_overwrite"):
        write(connect, NEW, output_table=table, partition="day=1", overwrite=True)
    write(connect, NEW, output_table=table, partition=f"day={ODD_DAY}", unsafe_overwrite=True)
    assert counts_by_day(connect.table(table)) == [("1", 2), ("1", 3), (ODD_DAY, 9)]
