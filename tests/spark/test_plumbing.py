"""Arrow to and from DataFrames, shipping, and errors raised on executors."""

import datetime
import decimal
import gc
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

import spark_mining as sm
from spark_mining import InputError
from spark_mining.backends import backend_for
from spark_mining.backends.interface import Backend
from spark_mining.backends.spark import executors, frames, resources, scans

pytestmark = pytest.mark.spark


def test_the_backend_follows_the_session(session, tmp_path):
    (path := tmp_path / "a.txt").write_text("a b\n")
    for data in (session, session.range(1), sm.read(path, spark=session)):
        assert backend_for(data).session is session
    for data in (None, [["a"]], path, sm.read(path), pa.table({"items": [["a"]]})):
        assert type(backend_for(data)) is Backend


@pytest.mark.parametrize("as_in_pyspark_3", [False, True])
def test_a_table_comes_back_as_it_went(session, monkeypatch, as_in_pyspark_3):
    if as_in_pyspark_3:  # This reaches the private methods, whichever PySpark is installed.
        monkeypatch.setattr(frames, "_TAKES_ARROW", False)
    table = pa.table(
        {
            "a.b`c": pa.array(["x", None, "é"], pa.large_string()),
            "items": pa.array([[1, None], None, []], pa.large_list(pa.uint8())),
            "day": [datetime.date(2020, 1, 2), None, None],
            "moment": pa.array([1, None, 3], pa.timestamp("s", "Asia/Tokyo")),
            "wall_clock": pa.array([1, None, 3], pa.timestamp("ms")),
            "price": [decimal.Decimal("1.50"), None, None],
        }
    )
    frame = frames.from_arrow(session, table)
    assert frames.to_arrow(frame).to_pylist() == table.to_pylist()
    assert frame.select(frames.quoted("a.b`c")).first()[0] == "x"
    assert frames.to_arrow(frames.from_arrow(session, table[:0])).schema == frames.arrow_schema(frame)


@pytest.mark.parametrize("inline_bytes", [resources.INLINE_BYTES, 0])
def test_a_shipped_value_arrives_writable(session, monkeypatch, inline_bytes):
    monkeypatch.setattr(resources, "INLINE_BYTES", inline_bytes)
    shipment = resources.ship(session, np.arange(1000))

    def read(batches):
        for _ in batches:
            yield pa.record_batch(
                {"sum": [shipment.value.sum()], "writable": [shipment.value.flags.writeable]}
            )

    rows = session.range(2, numPartitions=2).mapInArrow(read, "sum long, writable boolean").collect()
    assert [tuple(row) for row in rows] == [(499500, True)] * 2
    shipment.release()
    shipment.release()


def test_an_error_on_an_executor_comes_back_as_itself(session):
    def fail(batches):
        raise InputError("Line 3 is not UTF-8. Name the `encoding`.")
        yield

    with pytest.raises(InputError) as caught:
        frames.to_arrow(session.range(1, numPartitions=1).mapInArrow(fail, "id long"))
    assert str(caught.value) == "Line 3 is not UTF-8. Name the `encoding`."


def test_a_partition_of_blobs_arrives_in_order_and_in_batches_of_bounded_size(spark):
    def measure(batches):
        for batch in batches:
            sizes = [len(cell.as_buffer()) if cell.is_valid else None for cell in batch["blob"]]
            yield pa.record_batch([[batch["key"].to_pylist()], [sizes]], schema=schema)

    schema = pa.schema({"keys": pa.list_(pa.int64()), "sizes": pa.list_(pa.int64())})
    blob = "if(id = 7, null, binary(repeat('x', int(if(id % 2 = 0, 4000000 + id, id))))) as blob"
    frame = spark.range(100, numPartitions=1).selectExpr(blob, "id as key")
    batches = executors.map_batches(frame, measure, schema).collect()
    assert [pair for keys, sizes in batches for pair in zip(keys, sizes, strict=True)] == [
        (key, None if key == 7 else key if key % 2 else 4_000_000 + key) for key in range(100)
    ]
    assert max(sum(filter(None, sizes)) for _, sizes in batches) < 80 << 20


def test_zstandard_is_read_on_executors_or_else_named(spark, tmp_path, monkeypatch):
    monkeypatch.setattr("spark_mining.backends.spark.file_reader.DRIVER_BYTES", 0)
    with pa.CompressedOutputStream(str(tmp_path / "in.csv.zst"), "zstd") as file:
        file.write(b"tea,jam\ntea,jam\ntea\n")
    try:
        result = sm.dofia(sm.read((tmp_path / "in.csv.zst").as_uri(), spark=spark), 1)
    except InputError as error:
        assert spark.version < "4.1" and "cannot read .zst files" in str(error)
    else:
        assert result.to_arrow()["items"].to_pylist() == [["jam", "tea"]]


def test_our_tasks_leave_the_garbage_collector_as_they_found_it(spark):
    def frozen(batches):
        for _ in batches:
            yield pa.record_batch({"id": [gc.get_freeze_count() + 1000 * len(gc.callbacks)]})

    tasks = spark.range(6, numPartitions=6)  # More than there are workers, so that some are used again.
    executors.map_batches(tasks, frozen, pa.schema({"id": pa.int64()})).collect()
    assert max(row.id for row in tasks.mapInArrow(frozen, "id long").collect()) < 1000


def test_threads_that_persist_at_once_leave_the_settings_as_found(spark):
    before, slow = spark.sql("set").collect(), SimpleNamespace(persist=lambda _: time.sleep(0.1))

    def persist(delay):
        time.sleep(delay)
        resources.SparkResources(spark).persist(slow)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(persist, [0, 0.05]))
    assert spark.sql("set").collect() == before


def test_batches_are_joined_up_to_a_block():
    batches = [pa.record_batch({"id": [number] * 3}) for number in range(5)]
    assert [len(table) for table in scans.tables_of(batches, batches[0].schema)] == [15]
