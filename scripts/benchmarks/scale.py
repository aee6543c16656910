"""How time and memory grow with the data on the shuffled path.

Each data set gets a new local cluster of two one-core executors. Generating it is not timed.
"""

import multiprocessing
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

import spark_mining as sm
from scripts.benchmarks.measuring import Table
from spark_mining.backends.spark.session import start_session

DATA_SETS = [("sparse", 2_000_000), ("sparse", 20_000_000), ("dense", 1_000_000)]
SHAPES = {
    "sparse": {"mean_length": 10, "items": 1000, "patterns": 2000, "pattern_length": 4},
    "dense": {"mean_length": 20, "items": 60, "patterns": 200, "pattern_length": 6},
}
SUPPORTS = {"sparse": 0.002, "dense": 0.1}
MINERS = {"closed": {}, "dofia": {"k": 10}, "mini": {"k": 5, "null_model": "paper"}}
BASKETS_A_PARTITION = 1_000_000
SETTINGS = {
    "spark.driver.memory": "1g",
    "spark.executor.memory": "1g",
    # This caps a worker's address space, of which its libraries take about a third before any data.
    "spark.executor.pyspark.memory": "3g",
    "spark.executorEnv.MALLOC_ARENA_MAX": "2",
}
ROLES = ("driver Python", "driver JVM", "executor JVM", "Python worker")


def role_of(process: psutil.Process) -> str:
    command = " ".join(process.cmdline())
    if process.name() != "java":
        return "Python worker" if "pyspark.daemon" in command else "driver Python"
    return "executor JVM" if "CoarseGrainedExecutorBackend" in command else "driver JVM"


@contextmanager
def peak_memory() -> Iterator[Counter]:
    """The largest resident size of any one process in each role, sampled ten times a second."""
    peaks, done, driver = Counter(), threading.Event(), psutil.Process()

    def watch() -> None:
        while not done.wait(0.1):
            for process in (driver, *driver.children(recursive=True)):
                with suppress(psutil.Error):
                    peaks[role_of(process)] = max(peaks[role_of(process)], process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()


def mine(miner: str, frame: Any, **options: Any) -> sm.Report:
    with getattr(sm, miner)(frame, shipping="shuffled", **MINERS[miner], **options) as result:
        result.patterns.selectExpr("sum(count)").collect()
    return result.report


def measure(shape: str, baskets: int, folder: str) -> list[dict[str, Any]]:
    """Run in a process of its own, so that one data set's peaks do not carry over to the next."""
    spark = start_session("local-cluster[2,1,1024]", SETTINGS)
    partitions = max(2, baskets // BASKETS_A_PARTITION)
    sm.generate(baskets, **SHAPES[shape], spark=spark, partitions=partitions).write.parquet(
        f"{folder}/baskets"
    )
    frame = spark.read.parquet(f"{folder}/baskets")
    size = sum(file.stat().st_size for file in Path(folder, "baskets").glob("*.parquet"))
    sample = sm.generate(5000, **SHAPES[shape], spark=spark, partitions=2)
    rows = []
    for miner in MINERS:
        mine(miner, sample, min_support=5 * SUPPORTS[shape])  # Starts the workers and loads the kernels.
        with peak_memory() as peaks:
            started = time.perf_counter()
            report = mine(miner, frame, min_support=SUPPORTS[shape])
            seconds = time.perf_counter() - started
        row = {"shape": shape, "baskets": baskets, "miner": miner, "seconds": seconds, "input_bytes": size}
        rows.append(row | {"patterns": report.patterns} | report.counters | peaks)
        print(rows[-1], report.timings, file=sys.stderr, flush=True)
    spark.stop()
    return rows


def scale(data: Path) -> Table:
    measured, rows = [], []
    for shape, baskets in DATA_SETS:
        fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        with tempfile.TemporaryDirectory() as folder, fresh:
            measured += fresh.submit(measure, shape, baskets, folder).result()
    for run in measured:
        first = next(
            each for each in measured if (each["shape"], each["miner"]) == (run["shape"], run["miner"])
        )
        cells = [f"{run['miner']}, {run['baskets'] / 1e6:.0f}M {run['shape']}", f"{run['seconds']:.0f}"]
        cells += ["" if run is first else f"{run['seconds'] / first['seconds']:.1f}x"]
        cells += [
            f"{run['shuffled_bytes'] / run['input_bytes']:.1f}x",
            f"{run['largest_projection_cells']:,}",
        ]
        rows.append(cells + [f"{run[role] / 1e6:,.0f}" for role in ROLES])
    headings = ["Run", "Seconds", "Growth", "Shuffled / Parquet bytes", "Largest projection (cells)"]
    return Table(headings + [f"Peak MB, {role}" for role in ROLES], rows)
