"""How time and memory grow with the data on the shuffled path, as a Markdown table.

    python scripts/benchmark_scale.py                       # 2 and 20 million baskets, and a dense set
    python scripts/benchmark_scale.py --baskets 100000 1000000 --dense 50000

Each data set gets a new local cluster of two one-core executors. Generating it is not timed.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

import spark_mining as sm
from spark_mining.spark.session import start_session

SHAPES = {
    "sparse": {"mean_length": 10, "items": 1000, "patterns": 2000, "pattern_length": 4},
    "dense": {"mean_length": 20, "items": 60, "patterns": 200, "pattern_length": 6},
}
SUPPORTS = {"sparse": 0.002, "dense": 0.1}
MINERS = {"closed": {}, "dofia": {"k": 10}, "mini": {"k": 5}}
BASKETS_A_PARTITION = 1_000_000
SETTINGS = {
    "spark.driver.memory": "1g",
    "spark.executor.memory": "1g",
    # This caps a worker's address space, of which its libraries take about a third before any data.
    "spark.executor.pyspark.memory": "3g",
    "spark.executorEnv.MALLOC_ARENA_MAX": "2",
}
ROLES = ("driver Python", "driver JVM", "executor JVM", "Python worker")


def role_of(process):
    command = " ".join(process.cmdline())
    if process.name() != "java":
        return "Python worker" if "pyspark.daemon" in command else "driver Python"
    return "executor JVM" if "CoarseGrainedExecutorBackend" in command else "driver JVM"


@contextmanager
def peak_memory():
    """The largest resident size of any one process in each role, sampled ten times a second."""
    peaks, done, driver = Counter(), threading.Event(), psutil.Process()

    def watch():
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


def mine(miner, frame, **options):
    with getattr(sm, miner)(frame, shipping="shuffled", **MINERS[miner], **options) as result:
        result.patterns.selectExpr("sum(count)").collect()
    return result.report


def measure(shape, baskets, miners, limit, folder):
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
    for miner in miners:
        mine(miner, sample, min_support=5 * SUPPORTS[shape])  # Starts the workers and loads the kernels.
        with peak_memory() as peaks:
            started = time.perf_counter()
            report = mine(miner, frame, min_support=SUPPORTS[shape], max_projection_cells=limit)
            seconds = time.perf_counter() - started
        row = {"shape": shape, "baskets": baskets, "miner": miner, "seconds": seconds, "input_bytes": size}
        rows.append(row | {"patterns": report.patterns} | report.counters | peaks)
        print(rows[-1], report.timings, file=sys.stderr, flush=True)
    Path(folder, "rows.json").write_text(json.dumps(rows))
    spark.stop()


def print_table(rows):
    names = ["Data", "Baskets", "Miner", "Patterns", "Seconds", "Against the smallest", "Rounds"]
    names += ["Cells left by merging", "Shuffled / Parquet bytes", "Largest projection, cells"]
    names += [f"{role}, MB" for role in ROLES]
    print(f"| {' | '.join(names)} |\n|---|--:|---|{'--:|' * (len(names) - 3)}")
    for row in rows:
        first = next(each for each in rows if (each["shape"], each["miner"]) == (row["shape"], row["miner"]))
        cells = [row["shape"], f"{row['baskets']:,}", row["miner"], f"{row['patterns']:,}"]
        cells += [f"{row['seconds']:.1f}", f"{row['seconds'] / first['seconds']:.1f}x", str(row["rounds"])]
        cells += [f"{row['encoded_cells'] / row['input_cells']:.0%}"]
        cells += [
            f"{row['shuffled_bytes'] / row['input_bytes']:.1f}x",
            f"{row['largest_projection_cells']:,}",
        ]
        print(f"| {' | '.join(cells + [f'{row[role] / 1e6:.0f}' for role in ROLES])} |")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--baskets", type=int, nargs="*", default=[2_000_000, 20_000_000])
    parser.add_argument("--dense", type=int, nargs="*", default=[1_000_000], help="baskets in the dense set")
    parser.add_argument("--miners", nargs="+", choices=MINERS, default=list(MINERS))
    parser.add_argument("--max-projection-cells", type=int, default=32_000_000)
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        return measure(*json.loads(arguments.measure))
    rows = []
    for shape, sizes in (("sparse", arguments.baskets), ("dense", arguments.dense)):
        for baskets in sorted(sizes):
            with tempfile.TemporaryDirectory() as folder:
                job = json.dumps([shape, baskets, arguments.miners, arguments.max_projection_cells, folder])
                subprocess.run([sys.executable, __file__, "--measure", job], check=True, stdout=sys.stderr)
                rows += json.loads(Path(folder, "rows.json").read_text())
    print_table(rows)


if __name__ == "__main__":
    main()
