import uuid
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import DataFrameWriter

from spark_mining import InputError, MiningError, OptionError
from spark_mining.backends.spark.backend import SparkBackend
from spark_mining.backends.spark.catalog import files_of_table
from spark_mining.backends.spark.frames import from_arrow
from spark_mining.io.writers.destination import Destination
from spark_mining.io.writers.text import chunks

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


def prepared(session, inputs=(), **options):
    return SparkBackend(session).writer_for(Destination(**options), inputs, None)


def write(session, rows, inputs=(), **options):
    prepared(session, inputs, **options).write(rows, len(rows) if isinstance(rows, pa.Table) else None)


def create(session, table, provider, day="string", more=""):
    columns = f"count bigint, items array<string>, store string, day {day}"
    session.sql(f"CREATE TABLE {table} ({columns}) USING {provider} PARTITIONED BY (day) {more}")


def failing(session):
    return from_arrow(session, NEW).selectExpr(
        "store", "items", "if(count > 0, raise_error('disk on fire'), count) as count"
    )


def counts_by_day(frame):
    return sorted(tuple(row) for row in frame.select("day", "count").collect())


def test_rows_stream_to_a_local_file_in_order(session, tmp_path):
    writer = prepared(session, output=str(tmp_path / "out.parquet"))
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
    create(connect, table, "orc")
    write(connect, OLD, output_table=table, partition="day=1")
    write(connect, OLD, output_table=table, partition=f"day={ODD_DAY}")
    with pytest.raises(OptionError, match="unsafe_overwrite"):
        write(connect, NEW, output_table=table, partition="day=1", overwrite=True)
    write(connect, NEW, output_table=table, partition=f"day={ODD_DAY}", unsafe_overwrite=True)
    assert counts_by_day(connect.table(table)) == [("1", 2), ("1", 3), (ODD_DAY, 9)]


@pytest.fixture
def losing_parts(monkeypatch):
    """Makes Spark lose what a staged write's first task wrote, as it does on an executor's own disk."""

    def losing(save):
        def saving(writer, folder):
            save(writer, folder)
            next(Path(folder.removeprefix("file:")).glob("part-00000*")).unlink()

        return saving

    def start():
        for name in ("parquet", "text"):
            monkeypatch.setattr(DataFrameWriter, name, losing(getattr(DataFrameWriter, name)))

    return start


@pytest.mark.parametrize(("file_format", "parts"), [("parquet", 1), ("parquet", 2), ("csv", 2), ("jsonl", 1)])
def test_files_with_rows_missing_replace_nothing(spark, tmp_path, losing_parts, file_format, parts):
    output = tmp_path / f"out.{file_format}"
    write(spark, NEW, output=output.as_uri())
    before = {file: file.read_bytes() for file in output.iterdir()}
    rows = spark.range(4, numPartitions=parts).selectExpr("array('a') as items")
    losing_parts()
    with pytest.raises(MiningError, match=r"wrote 4 rows.*every executor share"):
        write(spark, rows, output=output.as_uri(), overwrite=True)
    assert {file: file.read_bytes() for file in output.iterdir()} == before
    assert list(tmp_path.iterdir()) == [output]


def test_a_table_keeps_its_rows_if_new_ones_are_missing(spark, table, losing_parts):
    write(spark, OLD, output_table=table, partition="day=1")
    losing_parts()
    with pytest.raises(MiningError, match="every executor share"):
        write(spark, NEW, output_table=table, partition="day=1", overwrite=True)
    assert counts_by_day(spark.table(table)) == [("1", 2), ("1", 3)]


@pytest.mark.parametrize("file_format", ["csv", "jsonl"])
def test_odd_text_is_not_taken_for_missing_rows(spark, tmp_path, file_format):
    stores = ["a\r\nb", "\r", '"\n"', "\\", None, "", "#", "\0", "\u2028", "s\rt", "x" * 100_000]
    odd = pa.table({"s\rt": stores, "items": [[store] for store in stores]})
    for name, rows in {"odd": odd, "empty": odd.slice(0, 0)}.items():
        output = tmp_path / f"{name}.{file_format}"
        write(spark, rows, output=output.as_uri())
        written = b"".join(part.read_bytes() for part in output.glob("part-*"))
        assert written == b"".join(chunks(rows.to_batches(), rows.schema, file_format))


@pytest.mark.parametrize(
    ("provider", "kind", "first", "second", "value"),
    [
        ("parquet", "int", "03", "+3", 3),
        ("parquet", "date", "2025-3-3", "2025-03-03", date(2025, 3, 3)),
        ("parquet", "timestamp_ntz", "2025-03-03T10:00:00", "2025-03-03 10:00", datetime(2025, 3, 3, 10)),
        ("parquet", "decimal(4,2)", "1.5", "1.500", Decimal("1.5")),
        ("parquet", "char(3)", "a", "a", "a  "),
        ("orc", "int", "03", "3", 3),
    ],
)
def test_a_partition_is_the_one_that_spark_means(spark, table, provider, kind, first, second, value):
    create(spark, table, provider, kind)
    write(spark, OLD, output_table=table, partition=f"day={first}")
    assert counts_by_day(spark.table(table)) == [(value, 2), (value, 3)]
    with pytest.raises(OptionError, match="exists"):
        write(spark, NEW, output_table=table, partition=f"day={second}")
    write(spark, NEW, output_table=table, partition=f"day={second}", unsafe_overwrite=True)
    assert counts_by_day(spark.table(table)) == [(value, 9)]


def test_a_partition_that_spark_would_miss_is_refused(spark, table, tmp_path):
    (tmp_path / "day=03").mkdir()
    pq.write_table(OLD, tmp_path / "day=03" / "part-0.parquet")
    create(spark, table, "parquet", "int", f"LOCATION '{tmp_path}'")
    spark.catalog.recoverPartitions(table)
    for value, message in [("3.5", "of type int"), ("3", "another spelling")]:
        with pytest.raises(OptionError, match=message):
            write(spark, NEW, output_table=table, partition=f"day={value}", overwrite=True)
    assert counts_by_day(spark.table(table)) == [(3, 2), (3, 3)]


def test_a_location_that_a_uri_would_encode_gets_the_new_rows(spark, table, tmp_path):
    folder, hour = tmp_path / "my tables é", "2025-03-03 10:00"
    create(spark, table, "parquet", more=f"LOCATION '{folder}'")
    for rows in (OLD, NEW):
        write(spark, rows, output_table=table, partition=f"day={hour}", overwrite=True)
    assert counts_by_day(spark.table(table)) == [(hour, 9)]
    assert list(tmp_path.glob("*/*")) == [folder / "day=2025-03-03 10%3A00"]


@pytest.mark.parametrize(("provider", "partition"), [("orc", "day=1"), (None, "day=1"), (None, ())])
def test_of_two_runs_on_one_empty_place_the_last_stays(spark, table, provider, partition):
    if provider:
        create(spark, table, provider)
    first, last = (prepared(spark, output_table=table, partition=partition) for _ in range(2))
    first.write(OLD)
    last.write(NEW)
    assert [row["count"] for row in spark.table(table).collect()] == [9]


def test_an_empty_partition_of_a_table_with_transactions_is_overwritten(spark, table, monkeypatch):
    """Delta and Iceberg need jars of their own, so ORC stands in, up to the call that commits."""
    create(spark, table, "orc", "int")
    write(spark, OLD, output_table=table, partition="day=1")

    def overwrite(writer, condition):
        kept = spark.table(table).where(~condition).localCheckpoint()
        kept.union(writer._df).write.insertInto(table, overwrite=True)

    monkeypatch.setattr("spark_mining.backends.spark.catalog.TRANSACTIONAL", ("orc",))
    monkeypatch.setattr("pyspark.sql.DataFrameWriterV2.overwrite", overwrite)
    first, last = (prepared(spark, output_table=table, partition="day=02") for _ in range(2))
    first.write(OLD)
    last.write(NEW)
    assert counts_by_day(spark.table(table)) == [(1, 2), (1, 3), (2, 9)]


@pytest.mark.parametrize(
    ("file", "partition", "message"),
    [
        ("day=1/part-0.csv", (), "Name the part to replace"),
        ("day=1/hour=2/part-0.csv", "day=1", "also partitioned by hour"),
        ("day=1/part-0.csv", "hour=1", "not partitioned by hour"),
        ("notes.txt", (), "holds notes.txt"),
        ("_delta_log/0.json", (), "holds _delta_log"),
    ],
)
def test_connect_deletes_only_a_results_own_files(connect, tmp_path, file, partition, message):
    output = tmp_path / "my out [1].csv"
    (output / file).parent.mkdir(parents=True)
    (output / file).write_text("mine")
    with pytest.raises(OptionError, match=message):
        write(connect, NEW, output=f"file:{output}", partition=partition, unsafe_overwrite=True)
    assert (output / file).read_text() == "mine"
