"""Rerun the benchmarks and refresh the tables of docs/performance.md. Leave the machine otherwise idle.

SPARK_MINING_DATA=path/to/data python -m scripts.benchmarks [PART ...]
"""

import argparse
import os
import time
from functools import partial
from pathlib import Path

from scripts.benchmarks import (
    against_pyfim,
    against_scoring,
    balance,
    cluster,
    defaults,
    features,
    scale,
    spark_features,
)
from scripts.manual import Manual
from spark_mining.api.compile import compile_kernels

PARTS = {
    "closed": partial(against_pyfim.itemsets, "closed"),
    "maximal": partial(against_pyfim.itemsets, "maximal"),
    "frequent": partial(against_pyfim.itemsets, "frequent"),
    "dofia": against_pyfim.dofia,
    "mini": against_scoring.mini,
    "memory": against_pyfim.memory,
    "thresholds": features.mini_thresholds,
    "defaults": defaults.at_the_defaults,
    "start-up": features.start_up,
    "mllib": cluster.against_mllib,
    "scale": scale.scale,
    "balance": balance.balance,
    "cores": cluster.cores,
    "groups": cluster.groups,
    "features": features.in_process,
    "spark-features": spark_features.on_spark,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--data", type=Path, default=os.environ.get("SPARK_MINING_DATA") or None)
    options = parser.parse_args()
    if options.data is None:
        parser.error("set SPARK_MINING_DATA, or --data, to the folder of public data sets")
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")

    manual = Manual(Path(__file__).parents[2] / "docs" / "performance.md")
    compile_kernels()
    for name in options.parts or PARTS:
        started = time.perf_counter()
        table = manual.table(name, *PARTS[name](options.data))
        print(f"\n{name}, in {time.perf_counter() - started:.0f} s\n{table}", flush=True)


if __name__ == "__main__":
    main()
