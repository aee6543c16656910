"""Rules, `transform`, `suggest` and saving on Spark give what they give in process."""

import datetime
from pathlib import Path

import pyarrow as pa
import pytest

import spark_mining as sm
from tests.applying import naive
from tests.comparing import rows_of

pytestmark = pytest.mark.spark

SHOP = [["a", "b"], ["a", "b", "c"], ["a", "c", "é"], ["b", "c"], ["a", "b", "c", "c"], ["d", None], None, []]
GROUPED = pa.table({"the.shop": ["x"] * 8 + [None] * 5, "items": SHOP + SHOP[1:6]})


def on(session, table):
    from spark_mining.backends.spark.frames import from_arrow

    return from_arrow(session, table).repartition(2)


def collected(frame):
    return [row.asDict(recursive=True) for row in frame.collect()]


def cached(spark):
    return len(spark.sparkContext._jsc.getPersistentRDDs())


def test_batches_are_joined_only_for_a_result_with_many_items():
    from spark_mining.backends.spark.apply import joined_for
    from spark_mining.data.codebook import Codebook

    batches = pa.table({"id": range(7)}).to_batches(2)
    for items, sizes in [(1, [2, 2, 2, 1]), (8, [4, 3])]:
        joined = list(joined_for(Codebook(pa.table({"items": [list(range(items))]}), ["items"], ()), batches))
        assert list(map(len, joined)) == sizes
        assert pa.Table.from_batches(joined)["id"].to_pylist() == list(range(7))


def test_rules_come_in_the_same_order_and_are_released(spark):
    table = pa.table({"items": naive.random_baskets(7, most=40)[2]})
    options = {"min_count": 2, "min_lift": 1, "max_consequent_size": 2}
    before = cached(spark)
    with sm.rules(on(spark, table), **options) as result:
        assert rows_of(result) == rows_of(sm.rules(table, **options))
        assert len(result) > 20
        assert cached(spark) > before
    assert cached(spark) == before


def test_grouped_rules_count_the_sides_that_were_not_mined(connect):
    options = {"group_by": "the.shop", "min_count": 1, "consequent_contains": "a", "min_size": 3}
    with sm.rules(on(connect, GROUPED), **options) as result:
        assert rows_of(result) == rows_of(sm.rules(GROUPED, **options)) != []


@pytest.mark.parametrize(("kind", "mine"), [("spark", sm.rules), ("connect", sm.closed)])
def test_a_result_from_this_process_applies_to_spark_rows(kind, mine, request):
    result = mine(GROUPED, group_by="the.shop", min_count=1)
    table = GROUPED.append_column("id", pa.array(range(13)))
    table = table.append_column("when", pa.array([datetime.date(2020, 1, 2)] * 13))
    frame = on(request.getfixturevalue(kind), table)
    for method in (result.transform, result.suggest):
        rows = sorted(collected(method(frame)), key=lambda row: row["id"])
        assert rows == pa.Table.from_pandas(method(table), preserve_index=False).to_pylist()
    lazy = result.transform(frame, output="features")
    result.close()
    vectors = [row.features.toArray().tolist() for row in sorted(lazy.collect(), key=lambda row: row.id)]
    assert vectors == result.transform(table, output="features").toarray().tolist()


def test_a_long_table_keeps_its_keys_and_wrong_items_are_refused_at_once(spark):
    result = sm.maximal([[1, 2], [1, 2]])
    long = spark.sql("SELECT * FROM VALUES ('p', 1), ('p', 7), ('q', 1), ('q', 2) AS t(cart, sku)")
    rows = collected(result.suggest(long, basket="cart", item="sku"))
    assert [(row["cart"], row["item"], row["pattern"]) for row in rows] == [("p", 2, [1, 2])]
    with pytest.raises(sm.InputError, match="type string"):
        result.transform(spark.sql("SELECT array('1') AS items"))


@pytest.mark.parametrize("kind", ["spark", "connect"])
def test_saves_pass_between_spark_and_this_process(kind, request, tmp_path, monkeypatch):
    from spark_mining.backends.spark import saves

    session, path = request.getfixturevalue(kind), tmp_path / "saved [1]"
    result = sm.frequent(SHOP, min_count=1)
    result.save(path)
    with sm.load(path, spark=session) as loaded:
        assert (rows_of(loaded), loaded.report) == (rows_of(result), result.report)
        with pytest.raises(sm.OptionError, match="`overwrite`"):
            loaded.save(path)
        with pytest.raises(sm.OptionError, match="not a saved result"):
            loaded.save(tmp_path, overwrite=True)
        with monkeypatch.context() as patch:
            patch.setattr(saves, "_write_text", lambda *_: 1 / 0)
            with pytest.raises(ZeroDivisionError):
                loaded.save(path, overwrite=True)
        assert sm.load(path).mined == result.mined

        loaded.report.notes.append("saved again")
        monkeypatch.setattr(saves, "to_arrow", None)
        loaded.save(path, overwrite=True)
    again = sm.load(path)
    assert (rows_of(again), again.report.notes) == (rows_of(result), ["saved again"])
    assert len(list(path.glob("*/patterns"))) == 1


@pytest.mark.parametrize("kind", ["spark", "connect"])
def test_spark_notices_a_damaged_save_and_can_replace_it(kind, request, tmp_path):
    session, path = request.getfixturevalue(kind), tmp_path / "saved"
    with sm.load(Path(__file__).parent / "saved_format_1", spark=session) as result:
        result.save(path)
        for pattern in ("*/patterns/part-*", "manifest/part-*"):
            file = next(path.glob(pattern))
            file.write_bytes(file.read_bytes().replace(b"north", b"nosth").replace(b"shop", b"shoq"))
            # Hadoop's own checksum fails first, but not every file system has one.
            for _ in range(2):
                with pytest.raises(sm.InputError, match="is damaged"):
                    sm.load(path, spark=session)
                file.with_name(f".{file.name}.crc").unlink(missing_ok=True)
        result.save(path, overwrite=True)
        assert rows_of(sm.load(path)) == rows_of(result)
