"""Time `recommend` and `evaluate` on one thread, and print a Markdown table of CPU seconds.

    python scripts/time_recommending.py FILE... [--min-support 0.005]

Each file has a basket a line. A query is the union of two of its baskets, drawn with a fixed seed.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import spark_mining as sm
from spark_mining.inputs import as_dataset
from spark_mining.inputs.options import InputOptions

QUERIES = (1_000, 10_000)


def queries_from(history: pa.Table, number: int) -> pa.Table:
    baskets = history["items"].to_pylist()
    pairs = np.random.default_rng(0).integers(0, len(baskets), (number, 2))
    return pa.table({"items": [baskets[first] + baskets[second] for first, second in pairs]})


def seconds(function: Callable[..., object], *arguments: Any, **options: Any) -> str:
    started = time.process_time()
    function(*arguments, threads=1, **options)
    return f"{time.process_time() - started:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--min-support", type=float)
    arguments = parser.parse_args()
    print("| History | Baskets | Method | 1,000 queries | 10,000 queries | `evaluate` |")
    print("|---|--:|---|--:|--:|--:|")
    for path in arguments.files:
        history = as_dataset(sm.read(path), InputOptions()).rows
        sm.recommend(history[:100], history[:100], "maximal", min_count=50)  # Loads the kernels.
        for method in ("dofia", "maximal"):
            options = {"method": method, "min_support": arguments.min_support}
            times = [seconds(sm.recommend, history, queries_from(history, n), **options) for n in QUERIES]
            cells = [path.name.split(".")[0], f"{len(history):,}", method, *times]
            print("|", " | ".join([*cells, seconds(sm.evaluate, history, **options)]), "|", flush=True)


if __name__ == "__main__":
    main()
