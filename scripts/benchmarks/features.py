"""Every feature in this process, on data that nothing was tuned on."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import spark_mining as sm
from scripts.benchmarks import basket_files, growth
from scripts.benchmarks.growth import MIN_SUPPORT, MINERS, SEED, SIZES, Cases
from scripts.benchmarks.measuring import Table, fimi_lists, timed
from spark_mining.io.writers.destination import Destination
from spark_mining.io.writers.local_files import LocalFiles

EXAMPLE = Path(__file__).parents[2] / "examples" / "baskets.csv"


def _command(*arguments: object, **environment: str) -> None:
    command = [sys.executable, "-m", "spark_mining", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)


def _random_lists(rows: int, length: int, items: int) -> pa.Table:
    cells = np.random.default_rng(SEED).random(rows * length) ** 2 * items
    return growth.equal_lists(cells.astype(np.int64), length)


def _reading(baskets: pa.Table, folder: Path) -> Cases:
    count = partial(sm.closed, min_support=1.0)
    yield "Read a list of lists of text, and count", partial(count, baskets["items"].to_pylist())
    long = growth.as_long(baskets).to_pandas()
    yield "Read a long pandas table, and count", partial(count, long, basket="order", item="item")
    for name, written in basket_files.FILES.items():
        path, options = written(baskets, folder)
        yield f"Read {name}, and count", partial(count, sm.read(path, **options))
    yield "`describe`", partial(sm.describe, baskets)


def _commands(baskets: pa.Table, folder: Path) -> Cases:
    path, _ = basket_files.parquet(baskets, folder)
    for suffix in ("parquet", "csv", "jsonl", "html"):
        options = ("--min-support", MIN_SUPPORT, "--output", folder / f"command.{suffix}")
        yield f"Command: closed to .{suffix}", partial(_command, "closed", path, *options)


def _mining(baskets: pa.Table) -> Cases:
    for miner in MINERS:
        yield f"`{miner.__name__}`", partial(miner, baskets, min_support=MIN_SUPPORT)
    closed, dofia = (partial(miner, baskets, min_support=MIN_SUPPORT) for miner in (sm.closed, sm.dofia))
    common = [item for item, _ in closed().report.top_items]
    yield (
        "`closed` with constraints",
        partial(closed, must_contain=common[:1], exclude=common[1:5], max_size=4),
    )
    yield "`dofia`, arithmetic", partial(dofia, occupancy="arithmetic")
    yield "`dofia`, k of 10,000", partial(dofia, k=10_000)
    yield "`dofia`, every qualified itemset", partial(dofia, k=None, min_occupancy=0.3)
    size = len(baskets)
    long, varied = _random_lists(size // 100, 1000, 50_000), _random_lists(size, 10, 4 * size)
    yield "`closed`, baskets of 1,000 items", partial(sm.closed, long, min_support=0.05)
    yield "`closed`, a million distinct items", partial(sm.closed, varied, min_count=3)
    stores = growth.in_groups(baskets, 300)
    for miner in (sm.closed, sm.dofia):
        yield f"`{miner.__name__}`, groups of 300", partial(miner, stores, group_by="store", min_count=10)


def _applying(baskets: pa.Table) -> Cases:
    result, some = sm.closed(baskets, min_support=MIN_SUPPORT), baskets[: len(baskets) // 30]
    yield "`transform`", partial(result.transform, baskets)
    yield "`transform`, to ids", partial(result.transform, baskets, output="ids")
    yield "`suggest`", partial(result.suggest, baskets)
    recommend = partial(sm.recommend, baskets[: SIZES[0]], some)
    yield "`recommend`, a query to 30 baskets", recommend
    yield "`recommend`, the same at a count of 2", partial(recommend, min_count=2)
    evaluate = partial(sm.evaluate, min_count=2)
    yield "`evaluate`, a trial to 30 baskets", partial(evaluate, growth.in_groups(some, 20), group_by="store")
    yield "`evaluate`, the same in one group", partial(evaluate, some)


def _writing(size: int, folder: Path) -> Cases:
    baskets, many = growth.disjoint_baskets(size), "up to a million patterns"
    result = sm.frequent(baskets, min_count=1)
    yield f"`frequent`, {many}", partial(sm.frequent, baskets, min_count=1)
    yield f"`rules`, from {many}", partial(sm.rules, baskets, min_count=1)
    for suffix in ("parquet", "csv", "jsonl"):
        writer = LocalFiles(Destination(output=str(folder / f"out.{suffix}")))
        yield f"Write {many} to .{suffix}", partial(growth.write, writer, result)
    yield f"`to_html`, {many}", partial(result.to_html, folder / "out.html")
    yield f"`save`, {many}", partial(result.save, folder / "saved")
    yield f"`load`, {many}", partial(sm.load, folder / "saved")


def _cases(size: int, folder: Path) -> Cases:
    baskets = growth.text_baskets(size)
    yield "`generate`", partial(sm.generate, size, seed=SEED)
    yield from _reading(baskets, folder)
    yield from _commands(baskets, folder)
    yield from _mining(baskets)
    yield from _applying(baskets)
    yield from _writing(size, folder)


def in_process(data: Path) -> Table:
    return Table(growth.HEADINGS, growth.growth_rows(_cases))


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
