"""On Spark: against MLlib, speed-up and groups."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.ml import fpm
from pyspark.sql import DataFrame, SparkSession

import spark_mining as sm
from scripts.benchmarks.measuring import Table, fimi_lists, mean_row, timed, times
from spark_mining import ml
from spark_mining.backends.spark.frames import from_arrow
from spark_mining.backends.spark.session import start_session

# The data, miner, count and number of runs. The first is short, and has 9 million rows to write.
OPTIONS: dict[str, dict[str, Any]] = {"mini": {"null_model": "paper"}}
SPEED_UPS = [("quest-L30", "maximal", 100, 2), ("chess", "mini", 1000, 1)]
AGAINST_MLLIB = {"retail": 5, "T10I4D100K": 5, "quest-L20": 1000, "chess": 1279}


def _table(data: Path, name: str) -> pa.Table:
    return pa.table({"items": fimi_lists(data, name)})


def _totals(frame: DataFrame, count: str = "count") -> tuple:
    """An aggregate that needs both columns of every row."""
    return tuple(frame.selectExpr("count(*)", f"sum({count})", "sum(size(items))").collect()[0])


def _totals_of(miner: str, frame: DataFrame, **options: Any) -> tuple:
    with getattr(sm, miner)(frame, **options) as result:
        return _totals(result.patterns)


def _small_call(spark: SparkSession) -> tuple:
    return _totals_of("closed", from_arrow(spark, sm.generate(1000, mean_length=5, items=100)))


@contextmanager
def warm_session(master: str = "local[2]") -> Iterator[SparkSession]:
    spark = start_session(master, {"spark.driver.memory": "8g"})  # MLlib needs the room.
    try:
        timed(partial(_small_call, spark))
        yield spark
    finally:
        spark.stop()


@contextmanager
def _cached(spark: SparkSession, table: pa.Table) -> Iterator[DataFrame]:
    frame = from_arrow(spark, table).repartition(4).cache()
    frame.count()
    yield frame
    frame.unpersist()


def against_mllib(data: Path) -> Table:
    def fitted(estimator: type, frame: DataFrame, support: float) -> tuple:
        return _totals(estimator(minSupport=support).fit(frame).freqItemsets, "freq")

    rows, ratios = [], []
    with warm_session() as spark:
        for name, count in AGAINST_MLLIB.items():
            with _cached(spark, _table(data, name)) as frame:
                support = (count - 0.5) / frame.count()
                fitted(fpm.FPGrowth, frame, 0.9)
                theirs, expected = timed(partial(fitted, fpm.FPGrowth, frame, support), 1)
                ours, answer = timed(partial(fitted, ml.FPGrowth, frame, support), 2)
                if answer != expected:
                    raise AssertionError(f"The frequent itemsets of {name} differ from MLlib's.")
                closed, _ = timed(partial(_totals_of, "closed", frame, min_count=count), 2)
            ratios.append((theirs / ours, theirs / closed))
            seconds = (f"{each:.1f}" for each in (theirs, ours, closed))
            rows.append([name, f"{count:,}", f"{answer[0]:,}", *seconds, *map(times, ratios[-1])])
    headings = ["Data", "Min count", "Frequent itemsets", "MLlib (s)", "Our `FPGrowth` (s)", "`closed` (s)"]
    means = mean_row(list(zip(*ratios, strict=True)), 5)
    return Table([*headings, "Ratio, `FPGrowth`", "Ratio, `closed`"], [*rows, means])


def cores(data: Path) -> Table:
    runs: dict[str, list[tuple[float, tuple]]] = {}
    for master in ("local[1]", "local[2]"):
        with warm_session(master) as spark:
            for name, miner, count, repeats in SPEED_UPS:
                with _cached(spark, _table(data, name)) as frame:
                    run = timed(
                        partial(_totals_of, miner, frame, min_count=count, **OPTIONS.get(miner, {})), repeats
                    )
                runs.setdefault(f"{miner} on {name} at count {count:,}", []).append(run)
    rows = []
    for search, ((one, answer), (two, same)) in runs.items():
        if answer != same:
            raise AssertionError(f"One core and two gave different results for {search}.")
        rows.append([search, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}x"])
    return Table(["Search", "`local[1]` (s)", "`local[2]` (s)", "Speed-up"], rows)


def groups(data: Path) -> Table:
    sizes = [300] * 500 + [200_000] + [300] * 500
    tables = [sm.generate(each, mean_length=10, items=200, seed=seed) for seed, each in enumerate(sizes)]
    table = pa.concat_tables(tables).add_column(0, "store", [np.repeat(np.arange(len(sizes)), sizes)])
    table = table.take(np.random.default_rng(0).permutation(len(table)))

    def separately(miner: str) -> list[pa.Table]:
        with ThreadPoolExecutor(2) as pool:
            results = pool.map(
                partial(getattr(sm, miner), min_support=0.04, threads=1, **OPTIONS.get(miner, {})), tables
            )
            return [result.to_arrow() for result in results]

    def together(miner: str, frame: DataFrame) -> sm.Result:
        result = getattr(sm, miner)(frame, group_by="store", min_support=0.04, **OPTIONS.get(miner, {}))
        _totals(result.patterns)
        return result

    rows = []
    with warm_session() as spark, _cached(spark, table) as frame:
        floor, _ = timed(partial(_small_call, spark))
        for miner in ("closed", "dofia", "mini"):
            direct, expected = timed(partial(separately, miner), 2)
            seconds, result = timed(partial(together, miner, frame), 2)
            with result:
                found = result.to_arrow()
            stores = np.repeat(range(len(sizes)), list(map(len, expected)))
            if not found.equals(pa.concat_tables(expected).add_column(0, "store", [stores])):
                raise AssertionError(f"The groups of {miner} differ from separate runs.")
            rows.append([miner, *(f"{each:.1f}" for each in (direct, floor, seconds, 2 * direct + floor))])
    return Table(
        ["Miner", "Direct, on two threads (s)", "Floor (s)", "Spark (s)", "Twice direct, plus floor (s)"],
        rows,
    )
