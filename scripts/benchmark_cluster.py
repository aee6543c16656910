"""Balance, speed-up, groups and the comparison with MLlib, as Markdown tables.

    SPARK_MINING_DATA=FOLDER python scripts/benchmark_cluster.py [balance] [cores] [groups] [mllib] [--quick]

`--quick` raises the thresholds and shrinks the groups, to check the script rather than to measure.
"""

import argparse
import heapq
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa

import spark_mining as sm
from spark_mining.engine.mining import mine
from spark_mining.engine.threads import ThreadRunner
from spark_mining.engine.worker import run_task
from spark_mining.inputs import as_dataset
from spark_mining.inputs.options import InputOptions
from spark_mining.model.execution import Execution
from spark_mining.model.query import Constraints, Itemsets, Query
from spark_mining.spark.frames import from_arrow
from spark_mining.spark.session import start_session
from spark_mining.spark.whole import round_cost

CORES = 64
JOB_SECONDS, TASK_SECONDS = 0.1, 0.015
"""About what Spark adds to a round and to a Python task in a warm local session."""
# Data, miner, and the count at full size and with --quick.
LONG_SEARCHES = [
    ("chess", "closed", 200, 800),
    ("connect", "closed", 1500, 10_000),
    ("retail", "frequent", 1, 3),
    ("quest-L30", "closed", 100, 800),
]
SPEED_UP = ("quest-L30", "maximal", 150, 600)
AGAINST_MLLIB = [("retail", 5, 40), ("T10I4D100K", 5, 100), ("quest-L20", 1000, 3000), ("chess", 1279, 1918)]


def load(name):
    path = Path(os.environ["SPARK_MINING_DATA"], f"{name}.dat.gz")
    return as_dataset(sm.read(path), InputOptions()).rows


def timed(function, *arguments, repeats=1, **options):
    """The median seconds, and the last answer."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        answer = function(*arguments, **options)
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds), answer


def heading(title, *columns):
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")


def row(*cells):
    print(
        f"| {' | '.join(f'{cell:.2f}' if isinstance(cell, float) else str(cell) for cell in cells)} |",
        flush=True,
    )


@contextmanager
def warm_session(master="local[2]"):
    spark = start_session(master)
    try:
        for _ in range(3):
            small_call(spark)
        yield spark
    finally:
        spark.stop()


def small_call(spark):
    return totals_of("closed", from_arrow(spark, sm.generate(1000, mean_length=5, items=100)))


@contextmanager
def cached(spark, table):
    frame = from_arrow(spark, table).repartition(4).cache()
    frame.count()
    yield frame
    frame.unpersist()


def totals(frame, count="count"):
    """An aggregate that needs both columns of every row."""
    return tuple(frame.selectExpr("count(*)", f"sum({count})", "sum(size(items))").first())


def totals_of(miner, frame, **options):
    with getattr(sm, miner)(frame, **options) as result:
        return totals(result.patterns)


class TimingRunner(ThreadRunner):
    """Plans as Spark's runner would for many cores, then times the tasks one by one and drops their rows."""

    round_cost = round_cost(CORES)

    def __init__(self, column):
        super().__init__(column, threads=CORES)
        self.rounds = []

    def run(self, search, tasks):
        outcomes = []
        for task in tasks:
            outcomes.append(run_task(self._data, search, task))
            outcomes[-1].found = []
        self.rounds.append([outcome.seconds for outcome in outcomes])
        return outcomes


def makespan(seconds, overhead=0.0):
    """Spark gives the next task to the first free core, and a round ends with its last task."""
    cores = [0.0] * CORES
    for each in seconds:
        heapq.heapreplace(cores, cores[0] + each + overhead)
    return max(cores)


def balance(quick):
    columns = ("Data", "Miner", "Count", "Task seconds", "Rounds", "Tasks", "Seconds on 64", "Efficiency")
    heading("Balance on 64 cores (simulated from measured task times)", *columns, "With Spark's overheads")
    sm.closed(sm.generate(100))
    for name, miner, *counts in LONG_SEARCHES:
        runner = TimingRunner(load(name)["items"])
        query = Query(Itemsets(miner), Constraints(min_count=counts[quick]))
        mine(runner, query, Execution(max_patterns=10**12))
        rounds, work = runner.rounds, sum(map(sum, runner.rounds))
        span = sum(map(makespan, rounds))
        loaded = sum(JOB_SECONDS + makespan(each, TASK_SECONDS) for each in rounds)
        shares = (f"{work / CORES / seconds:.0%}" for seconds in (span, loaded))
        row(name, miner, counts[quick], work, len(rounds), sum(map(len, rounds)), span, *shares)


def cores(quick):
    name, miner, *counts = SPEED_UP
    heading("Two cores against one", "Search", "local[1], s", "local[2], s", "Speed-up")
    runs = []
    for master in ("local[1]", "local[2]"):
        with warm_session(master) as spark, cached(spark, load(name)) as frame:
            runs.append(timed(totals_of, miner, frame, min_count=counts[quick]))
    (one, answer), (two, same) = runs
    assert answer == same
    row(f"{miner} on {name} at count {counts[quick]}", one, two, one / two)


def groups(quick):
    small, size = (100, 100) if quick else (1000, 300)
    sizes = [size] * (small // 2) + [small * size * 2 // 3] + [size] * (small // 2)
    tables = [sm.generate(each, mean_length=10, items=200, seed=seed) for seed, each in enumerate(sizes)]
    table = pa.concat_tables(tables).add_column(0, "store", [np.repeat(np.arange(len(sizes)), sizes)])
    table = table.take(np.random.default_rng(0).permutation(len(table)))
    columns = (
        "Miner",
        "Direct on two threads, s",
        "Spark's floor, s",
        "Spark, s",
        "Twice direct plus floor, s",
    )
    heading(f"{small:,} small groups and one with 40% of the rows", *columns)

    def separately(miner):
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(lambda each: getattr(sm, miner)(each, min_support=0.02, threads=1), tables))

    with warm_session() as spark, cached(spark, table) as frame:
        floor, _ = timed(small_call, spark, repeats=3)
        for miner in ("closed", "dofia", "mini"):
            getattr(sm, miner)(tables[0], min_support=0.02)
            direct, results = timed(separately, miner)
            with getattr(sm, miner)(frame, group_by="store", min_support=0.02) as result:
                rows = result.to_arrow()
            expected = pa.concat_tables(each.to_arrow() for each in results)
            assert rows.drop_columns("store").equals(expected)
            assert rows["store"].to_pylist() == np.repeat(range(len(sizes)), list(map(len, results))).tolist()
            seconds, _ = timed(totals_of, miner, frame, group_by="store", min_support=0.02)
            row(miner, direct, floor, seconds, 2 * direct + floor)


def mllib(quick):
    from pyspark.ml import fpm

    from spark_mining import ml

    def fitted(estimator, frame, support):
        return totals(estimator(minSupport=support).fit(frame).freqItemsets, "freq")

    columns = ("Data", "Count", "Itemsets", "MLlib, s", "FPGrowth, s", "Ratio", "closed, s", "Ratio")
    heading("Against MLlib's FPGrowth in one local[2] session", *columns)
    ratios = []
    with warm_session() as spark:
        for name, *counts in AGAINST_MLLIB:
            with cached(spark, load(name)) as frame:
                support = (counts[quick] - 0.5) / frame.count()
                fitted(fpm.FPGrowth, frame, 0.9)
                theirs, expected = timed(fitted, fpm.FPGrowth, frame, support)
                ours, answer = timed(fitted, ml.FPGrowth, frame, support, repeats=3)
                assert answer == expected
                closed, _ = timed(totals_of, "closed", frame, min_count=counts[quick], repeats=3)
            ratios.append((theirs / ours, theirs / closed))
            row(name, counts[quick], f"{answer[0]:,}", theirs, ours, ratios[-1][0], closed, ratios[-1][1])
        means = [statistics.geometric_mean(each) for each in zip(*ratios, strict=True)]
        row("Geometric mean", "", "", "", "", means[0], "", means[1])
        print(f"\nA small warm call, to its last row: {timed(small_call, spark, repeats=5)[0]:.2f} s.")


PARTS = {part.__name__: part for part in (balance, cores, groups, mllib)}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    parts = arguments.parts or list(PARTS)
    if unknown := set(parts) - set(PARTS):
        parser.error(f"There is no part {unknown.pop()}.")
    if parts != ["groups"] and not os.environ.get("SPARK_MINING_DATA"):
        parser.error("Set SPARK_MINING_DATA to the folder of the public data sets.")
    for name in parts:
        PARTS[name](arguments.quick)


if __name__ == "__main__":
    main()
