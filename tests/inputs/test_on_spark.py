"""Spark gives what this process gives, whether the driver or the executors read."""

import datetime
import gzip
import math
from contextlib import contextmanager
from unittest.mock import Mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spark_mining as sm
from spark_mining.backends.spark import file_reader, text_splits
from tests.inputs.reading import baskets, dataset, summary, table_of

pytestmark = pytest.mark.spark

LONG = {"basket": "order", "item": "product"}
TABLE = pa.table(
    {
        "shop.id": ["n", None, "n", None, "s", "s"],
        "order": [1.0, 1.0, 1.0, math.nan, None, 2.0],
        "product": ["Tea", "tea", "b", "c", "d", ""],
        "items": [["A", "a", "a"], None, [], ["", None], ["b"], ["b"]],
        "cart": ["1;2", "3", None, "", "[]", "2; 4"],
        "flag": [True, False, None, True, True, False],
        "day": [datetime.date(2024, 1, 2)] * 6,
    }
)
# Nearly every split of 200 bytes starts inside quotes.
ORDERS = "Title\norder,product\n" + "".join(
    f'{row % 9},"a\n""{row}"",b,c\nd,e,f\ng,h,i\nj"\n' for row in range(45)
)


@contextmanager
def splits_of(session, size):
    key = "spark.sql.files.maxPartitionBytes"
    session.conf.set(key, str(size))
    try:
        yield
    finally:
        session.conf.unset(key)


def frame_of(session, table):
    from spark_mining.backends.spark.frames import from_arrow

    return from_arrow(session, table).repartition(2)


def assert_same(session, path, **options):
    there = dataset(sm.read(path, spark=session, **options))
    assert not isinstance(there.rows, pa.Table)
    assert summary(there) == summary(dataset(sm.read(path, **options)))


@pytest.mark.parametrize(
    "options",
    [
        {"group_by": ["shop.id", "day"], "keep": ["order"]},
        {"ignore_case": True},
        {**LONG, "group_by": "shop.id", "keep": ["order", "day"]},
        {"item_list": "CART"},
        {"text": "product"},
        {"layout": "table", "ignore_columns": "items"},
        {"layout": "onehot", "ignore_columns": [name for name in TABLE.column_names if name != "flag"]},
    ],
    ids=str,
)
def test_layouts_of_a_frame(spark, options):
    assert repr(summary(dataset(frame_of(spark, TABLE), **options))) == repr(
        summary(dataset(TABLE, **options))
    )


def test_a_refusal_on_an_executor_is_raised_as_itself(spark):
    with pytest.raises(sm.InputError, match="not a plain integer"):
        dataset(frame_of(spark, TABLE), item_type="integer")


def test_describe(spark):
    options = {"group_by": "shop.id", "exclude": "A"}
    cached = spark.sparkContext._jsc.getPersistentRDDs().size()
    assert sm.describe(frame_of(spark, TABLE), **options) == sm.describe(TABLE, **options)
    assert spark.sparkContext._jsc.getPersistentRDDs().size() == cached


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("x [1] é%20+.csv", "\ufeffa,b\r\na\r\n\r\nb,c,A,a\r", {}),
        ("a.csv", "café,cafè\ncafé\n".encode("cp1252"), {"encoding": "cp1252"}),
        ("a.csv", "order,product\n1,é\n".encode("utf-16"), {"encoding": "utf-16", **LONG}),
        ("a.jsonl.gz", gzip.compress(b'{"items": [1, 2]}\n{}\n'), {}),
        ("a.dat", "\n\n", {}),
    ],
    ids=["ragged", "cp1252", "utf-16", "jsonl", "blank"],
)
def test_files_on_executors(spark, on_executors, save, name, content, options):
    assert_same(spark, save(name, content), **options)


def test_small_files_are_read_by_the_driver_even_those_that_spark_hides(spark, save, monkeypatch):
    path = save("_a.dat", "1 2\n")
    assert_same(spark, path)
    monkeypatch.setattr(file_reader, "DRIVER_BYTES", 0)
    with pytest.raises(sm.InputError, match="Rename"):
        dataset(sm.read(path, spark=spark))


@pytest.mark.parametrize(
    ("text", "passes"),
    [(ORDERS, 2), ('order,product\n1,"' + "y\n" * 250 + '"\n', 3)],
    ids=["rows", "long cell"],
)
def test_quoted_line_ends_across_splits(spark, on_executors, save, monkeypatch, text, passes):
    survey = Mock(wraps=text_splits.survey)
    monkeypatch.setattr(text_splits, "survey", survey)
    with splits_of(spark, 200):
        assert_same(spark, save("a.csv", text), **LONG)
    assert survey.call_count == passes


def test_splits_that_change_between_jobs_are_never_misread(spark, on_executors, save):
    path = save("a.csv", 'order,product\n1,"' + "y\n" * 200 + '"\n')
    read = dataset(sm.read(path, spark=spark, **LONG))
    with splits_of(spark, 300), pytest.raises(sm.MiningError, match="minPartitionNum"):
        table_of(read)


def test_a_big_file_is_shared_out_and_one_late_word_makes_all_items_text(spark, on_executors, save):
    with splits_of(spark, 4096):
        read = dataset(sm.read(save("a.dat", "1 2\n" * 2000 + "007\n"), spark=spark))
        assert read.rows.rdd.getNumPartitions() == 2
        assert read.rows.schema.simpleString() == "struct<items:array<string>>"


@pytest.mark.parametrize(("ending", "message"), [(b"1,caf\xe9\n", "`encoding`"), (b'1,"a\n', "not closed")])
def test_a_late_fault_is_refused(spark, on_executors, save, ending, message):
    with pytest.raises(sm.InputError, match=message):
        dataset(sm.read(save("a.csv", b"order,product\n" + b"1,a\n" * 3000 + ending), spark=spark, **LONG))


def test_where_picks_partitions_without_opening_the_others(spark, save, tmp_path):
    save("day=2024-01-01/a.csv", b"\xff")
    save("day=2024-01-02/a.csv", "order,product\n1,a\n")
    source = sm.read(tmp_path, spark=spark, **LONG)
    assert table_of(dataset(source, where="day = '2024-01-02'", group_by="day")).to_pylist() == [
        {"day": "2024-01-02", "items": ["a"]}
    ]
    assert baskets(source, where="day = '2024-01-03'") == []


@pytest.mark.parametrize("driver_bytes", [0, 1000])
def test_where_on_cells_comes_before_the_item_type(spark, save, monkeypatch, driver_bytes):
    monkeypatch.setattr(file_reader, "DRIVER_BYTES", driver_bytes)
    path = save("a.csv", "order,product,quantity\n1,7,2\n1,POST,-1\n\n")
    read = dataset(sm.read(path, spark=spark, where="quantity > 0", **LONG))
    assert (table_of(read)["items"].to_pylist(), read.dropped) == ([[7]], {"blank_lines": 1})


def test_a_comparison_that_fails_on_a_cell_is_explained(spark, save):
    source = sm.read(save("a.csv", "order,product,price\n1,a,x\n"), spark=spark, **LONG)
    if spark.conf.get("spark.sql.ansi.enabled") == "true":
        with pytest.raises(sm.OptionError, match="try_cast"):
            dataset(source, where="price > 0")
    assert baskets(source, where="try_cast(price as double) is null") == [["a"]]


def test_columns_that_differ_only_in_case(spark):
    frame = spark.sql("select true as Milk, false as milk, true as `a.b`")
    assert baskets(frame) == [["Milk", "a.b"]]


def test_parquet_folders(spark, on_executors, save, tmp_path):
    for day in (1, 2):
        pq.write_table(pa.table({"items": [[day]]}), save(f"day=2024-01-0{day}/a.parquet", ""))
    assert_same(spark, tmp_path, group_by="day")
    assert baskets(sm.read(tmp_path, spark=spark, where="day = '2024-01-02'")) == [[2]]


def test_paths_that_only_spark_can_resolve(spark, save, tmp_path):
    """Braces are a glob to Hadoop alone, so these take the same way as a URI of another file system."""
    save("a/day=1/x.dat", "1 2\n")
    save("a/_SUCCESS", "x")
    save("b/x.dat", "3 é\n".encode("utf-16"))
    read = dataset(sm.read(f"{tmp_path}/{{a,z}}", spark=spark), group_by="day")
    assert table_of(read).to_pylist() == [{"day": "1", "items": [1, 2]}]
    assert baskets(sm.read(f"{tmp_path}/{{b,z}}", spark=spark, encoding="utf-16")) == [["3", "é"]]
    with pytest.raises(sm.InputError, match="Spark cannot read"):
        dataset(sm.read(tmp_path / "absent", spark=spark))


def test_any_format_of_spark(spark, save):
    path = save("a.txt", "The cats\n")
    assert baskets(
        sm.read(
            path,
            spark=spark,
            input_format="org.apache.spark.sql.execution.datasources.text.TextFileFormat",
            text="value",
        )
    ) == [["cats"]]
    with pytest.raises(sm.InputError, match="Spark cannot read"):
        dataset(sm.read(path, spark=spark, input_format="nonesuch"))


def check_catalog(session):
    session.sql("select * from values (1, array(1)), (2, array(2)) as t(day, items)").createTempView("carts")
    try:
        assert baskets(sm.read_table("carts", session, where="day = 2")) == [[2]]
        for condition in ("night = 2", "day = = 2"):
            with pytest.raises(sm.OptionError, match="`where`"):
                dataset(sm.read_table("carts", session, where=condition))
    finally:
        session.catalog.dropTempView("carts")
    with pytest.raises(sm.InputError, match="the table carts"):
        sm.read_table("carts", session)


def test_catalog_tables(spark):
    check_catalog(spark)


def test_under_connect(connect, on_executors, save):
    check_catalog(connect)
    with splits_of(connect, 1000):
        assert_same(connect, save("a.csv", ORDERS), **LONG)
    assert sm.describe(frame_of(connect, TABLE), **LONG) == sm.describe(TABLE, **LONG)


def test_json_items_after_many_empty_baskets(spark, save, on_executors):
    path = save("a.jsonl", "[]\n" * 2500 + "[1, 2]\n")
    assert sm.describe(sm.read(path, spark=spark)).top_items == [(1, 1), (2, 1)]


def test_a_refused_condition_is_not_also_logged(spark, monkeypatch):
    logger = pytest.importorskip("pyspark.logger").PySparkLogger.getLogger("SQLQueryContextLogger")
    logged, frame = [], spark.range(1).selectExpr("array(id) as items")
    monkeypatch.setattr(logger, "callHandlers", logged.append)
    with pytest.raises(sm.OptionError, match="nothing"):
        dataset(frame, where="nothing > 1")
    assert not logged
    with pytest.raises(Exception, match="nothing"):
        frame.where("nothing > 1")
    assert logged
