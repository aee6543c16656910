"""Every feature, at one size and at ten times it, on data that nothing was tuned on."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

import spark_mining as sm
from scripts.benchmarks.cluster import warm_session
from scripts.benchmarks.measuring import Table, fimi_lists, timed, times

SIZES = (30_000, 300_000)
SEED = 2027
EXAMPLE = Path(__file__).parents[2] / "examples" / "baskets.csv"

Cases = Iterator[tuple[str, Callable[[], Any]]]


def _command(*arguments: object, **environment: str) -> None:
    command = [sys.executable, "-m", "spark_mining", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)


def _with_text_items(baskets: pa.Table) -> pa.Table:
    lists = baskets["items"].combine_chunks()
    names = pc.binary_join_element_wise("sku", lists.values.cast(pa.string()), "")
    return pa.table({"items": pa.ListArray.from_arrays(lists.offsets, names)})


def _random_lists(rows: int, length: int, items: int) -> pa.Table:
    cells = (np.random.default_rng(SEED).random(rows * length) ** 2 * items).astype(np.int64)
    return pa.table({"items": pa.ListArray.from_arrays(np.arange(rows + 1, dtype=np.int32) * length, cells)})


def _inputs(baskets: pa.Table, folder: Path) -> Cases:
    lists, rows = baskets["items"].combine_chunks(), len(baskets)
    long = pa.table({"order": pc.list_parent_indices(lists), "item": lists.values})
    lines = pc.binary_join(lists, " ")
    flags = np.random.default_rng(SEED).random((rows, 30)) < 0.2
    (folder / "lines.txt").write_text("\n".join(lines.to_pylist()))
    (folder / "ragged.csv").write_text("\n".join(pc.binary_join(lists, ",").to_pylist()))
    (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, baskets.to_pylist())))
    pyarrow.csv.write_csv(long, folder / "long.csv")
    pyarrow.csv.write_csv(pa.table({"id": np.arange(rows), "cell": lines}), folder / "cells.csv")
    pyarrow.csv.write_csv(
        pa.table({f"c{index}": flags[:, index] for index in range(30)}), folder / "flags.csv"
    )
    bracketed = list(map(str, lists.to_pylist()))
    pyarrow.csv.write_csv(pa.table({"id": np.arange(rows), "cell": bracketed}), folder / "bracketed.csv")
    pyarrow.parquet.write_table(baskets, folder / "rows.parquet")
    sources = {
        "a list of lists of text": (lists.to_pylist(), {}),
        "a long pandas table": (long.to_pandas(), {"basket": "order", "item": "item"}),
        "space-separated lines": (sm.read(folder / "lines.txt", separator="space"), {}),
        "ragged CSV": (sm.read(folder / "ragged.csv"), {}),
        "long CSV": (sm.read(folder / "long.csv"), {"basket": "order", "item": "item"}),
        "lists in CSV cells": (sm.read(folder / "cells.csv"), {"item_list": "cell", "item_separator": " "}),
        "`['a', 'b']` in CSV cells": (sm.read(folder / "bracketed.csv"), {"item_list": "cell"}),
        "a text column": (sm.read(folder / "cells.csv"), {"text": "cell"}),
        "one-hot CSV": (sm.read(folder / "flags.csv"), {"layout": "onehot"}),
        "categorical CSV": (sm.read(folder / "flags.csv"), {"layout": "table"}),
        "JSON Lines": (sm.read(folder / "rows.jsonl"), {}),
        "Parquet": (sm.read(folder / "rows.parquet"), {}),
    }
    for name, (source, options) in sources.items():
        yield f"Read {name}, and count", partial(sm.closed, source, min_support=1.0, **options)
    for suffix in ("parquet", "csv", "jsonl", "html"):
        output = ("--output", folder / f"out.{suffix}", "--overwrite")
        yield (
            f"Command: closed to .{suffix}",
            partial(_command, "closed", folder / "rows.parquet", "--min-support", 0.003, *output),
        )


def _mining(baskets: Any, prefix: str = "", **options: Any) -> Cases:
    options["min_support"] = 0.003
    for miner in (sm.closed, sm.maximal, sm.frequent, sm.dofia, sm.mini, sm.rules):
        yield f"{prefix}`{miner.__name__}`", partial(miner, baskets, **options)


def _in_process(size: int, folder: Path) -> Cases:
    baskets = _with_text_items(sm.generate(size, mean_length=10, patterns=300, seed=SEED))
    yield "`generate`", partial(sm.generate, size, seed=SEED)
    yield from _inputs(baskets, folder)
    yield "`describe`", partial(sm.describe, baskets)
    yield from _mining(baskets)
    closed, dofia = (partial(miner, baskets, min_support=0.003) for miner in (sm.closed, sm.dofia))
    result = closed()
    common = [item for item, _ in result.report.top_items]
    yield (
        "`closed` with constraints",
        partial(closed, must_contain=common[:1], exclude=common[1:5], max_size=4),
    )
    yield "`dofia`, arithmetic", partial(dofia, occupancy="arithmetic")
    yield "`dofia`, k of 10,000", partial(dofia, k=10_000)
    yield "`dofia`, every qualified itemset", partial(dofia, k=None, min_occupancy=0.3)
    yield (
        "`closed`, baskets of 1,000 items",
        partial(sm.closed, _random_lists(size // 100, 1000, 50_000), min_support=0.05),
    )
    yield (
        "`closed`, a million distinct items",
        partial(sm.closed, _random_lists(size, 10, 4 * size), min_count=3),
    )
    grouped = baskets.append_column("store", pa.array(np.arange(size) // 300))
    yield "`closed`, groups of 300", partial(sm.closed, grouped, group_by="store", min_count=10)
    yield "`dofia`, groups of 300", partial(sm.dofia, grouped, group_by="store", min_count=10)
    yield "`transform`", partial(result.transform, baskets)
    yield "`suggest`", partial(result.suggest, baskets)
    yield (
        "`recommend`, a query to 30 baskets",
        partial(sm.recommend, baskets[: SIZES[0]], baskets[: size // 30]),
    )
    sites = pd.DataFrame(
        {"site": np.arange(size // 30) // 20, "items": baskets["items"][: size // 30].to_pylist()}
    )
    yield "`evaluate`, a trial to 30 baskets", partial(sm.evaluate, sites, group_by="site", min_count=2)
    yield (
        "`save` and `load`",
        lambda: (result.save(folder / "saved", overwrite=True), sm.load(folder / "saved")),
    )


def _on_spark(session: Any, size: int, folder: Path) -> Cases:
    baskets = sm.generate(size, mean_length=10, patterns=300, seed=SEED, spark=session).cache()
    baskets.count()
    yield from _mining(baskets, "Spark: ")
    for miner in (sm.closed, sm.dofia, sm.mini):
        yield (
            f"Spark, shuffled: `{miner.__name__}`",
            partial(miner, baskets, min_support=0.003, shipping="shuffled"),
        )
    with sm.closed(baskets, min_support=0.01) as result:
        for apply in (result.transform, result.suggest):
            yield (
                f"Spark: `{apply.__name__}`",
                lambda apply=apply: apply(baskets).write.format("noop").mode("overwrite").save(),
            )
    baskets.unpersist()


def _scaling(cases: Callable[[int, Path], Cases]) -> Table:
    seconds: dict[str, list[float]] = {}
    for size in (SIZES[0], *SIZES):  # The first pass only warms up.
        with tempfile.TemporaryDirectory() as folder:
            for name, call in cases(size, Path(folder)):
                took, result = timed(call, 1)
                seconds.setdefault(name, []).append(took)
                if isinstance(result, sm.Result):
                    result.close()
    rows = [
        [name, f"{small:.2f}", f"{large:.2f}", times(large / small)]
        for name, (_, small, large) in seconds.items()
    ]
    return Table(["Feature", *(f"{size:,} baskets (s)" for size in SIZES), "Growth"], rows)


def in_process(data: Path) -> Table:
    return _scaling(_in_process)


def on_spark(data: Path) -> Table:
    with warm_session() as session:
        return _scaling(partial(_on_spark, session))


def start_up(data: Path) -> Table:
    rows = []
    with tempfile.TemporaryDirectory() as cache:
        run = partial(_command, SPARK_MINING_CACHE=cache)
        rows.append(["The first `mini`, which compiles", timed(partial(run, "mini", EXAMPLE), 1)[0]])
        rows.append(["`compile`, for the remaining kernels", timed(partial(run, "compile"), 1)[0]])
        for miner in ("closed", "dofia", "mini"):
            rows.append([f"`{miner}` on examples/baskets.csv", timed(partial(run, miner, EXAMPLE))[0]])
    return Table(["Command", "Seconds"], [[name, f"{seconds:.2f}"] for name, seconds in rows])


def mini_thresholds(data: Path) -> Table:
    sources: dict[str, Any] = {
        "groceries": sm.read(data / "groceries.csv.gz"),
        "NBER titles": sm.read(data / "nber_papers.csv.gz", text="title"),
        "online_retail": sm.read(data / "online_retail.csv.gz", basket="InvoiceNo", item="StockCode"),
    }
    sources |= {
        name: fimi_lists(data, name) for name in ("retail", "mushroom", "BMS-WebView-2", "chess", "connect")
    }
    rows = []
    for name, source in sources.items():
        seconds, result = timed(partial(sm.mini, source), 1)
        rows.append(
            [
                name,
                f"{result.report.min_count:,}",
                len(result),
                result.patterns["exact"].sum(),
                f"{seconds:.1f}",
            ]
        )
    return Table(["Data", "Count chosen", "Picks", "Exact picks", "Seconds"], rows)
