"""In process, from a list of lists to a finished result, beside pyfim (Borgelt's C) in the same run."""

import multiprocessing
import resource
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import fim
import numpy as np

from scripts.benchmarks.measuring import Table, fimi_lists, mean_row, timed, times

CLOSED = {"chess": 1279, "connect": 13512, "retail": 3, "T10I4D100K": 3, "BMS-WebView-2": 4, "quest-L20": 250}
FREQUENT = {
    "chess": 1279,
    "connect": 50000,
    "retail": 5,
    "T10I4D100K": 5,
    "BMS-WebView-2": 15,
    "quest-L20": 400,
}
DOFIA = {"quest-L20": (250, 0.5), "quest-L30": (250, 0.5), "chess": (640, 0.1)}
RATIOS = ["pyfim (s)", "Ours (s)", "Ratio", "On one thread"]


def time_ours(miner: str, baskets: list, **options: Any) -> tuple[float, float, Any]:
    """Seconds on all cores and on one thread, and the rows."""
    import spark_mining as sm

    one_thread, _ = timed(lambda: getattr(sm, miner)(baskets, threads=1, **options).patterns)
    seconds, rows = timed(lambda: getattr(sm, miner)(baskets, **options).patterns)
    return seconds, one_thread, rows


@cache
def _faster_algorithm(data: Path, name: str, count: int, target: str) -> Callable[..., Any]:
    baskets = fimi_lists(data, name)
    return min((fim.fpgrowth, fim.eclat), key=lambda run: timed(partial(run, baskets, target, -count), 1)[0])


def _digest(sizes: np.ndarray, items: np.ndarray, counts: np.ndarray) -> tuple[int, int]:
    """The number of itemsets and a hash of them with their counts, whatever their order."""
    keys = np.random.default_rng(0).integers(1 << 62, size=items.max() + 1)
    sums = np.add.reduceat(keys[items], np.cumsum(sizes) - sizes)
    return len(sizes), int(((sums ^ sums >> 29) * counts).sum())


def flattened(found: list[tuple[tuple, int]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    itemsets, counts = zip(*found, strict=True)
    sizes = np.fromiter(map(len, itemsets), np.int64)
    return sizes, np.fromiter(chain.from_iterable(itemsets), np.int64), np.array(counts)


def _compared(headings: list[str], cases: Iterator[tuple[list[str], float, float, float]]) -> Table:
    rows, ratios = [], []
    for cells, peer, ours, one_thread in cases:
        ratios.append((peer / ours, peer / one_thread))
        rows.append([*cells, f"{peer:.2f}", f"{ours:.3f}", *map(times, ratios[-1])])
    return Table([*headings, *RATIOS], [*rows, mean_row(list(zip(*ratios, strict=True)), len(headings) + 1)])


def itemsets(miner: str, data: Path) -> Table:
    target, workloads = {"closed": ("c", CLOSED), "maximal": ("m", CLOSED), "frequent": ("s", FREQUENT)}[
        miner
    ]

    def cases() -> Iterator[tuple[list[str], float, float, float]]:
        for name, count in workloads.items():
            baskets = fimi_lists(data, name)
            peer, found = timed(
                partial(_faster_algorithm(data, name, count, target), baskets, target, -count), 2
            )
            expected = _digest(*flattened(found))
            del found
            ours, one_thread, rows = time_ours(miner, baskets, min_count=count)
            lists = rows["items"].list
            if (
                _digest(lists.len().to_numpy(), lists.flatten().to_numpy(), rows["count"].to_numpy())
                != expected
            ):
                raise AssertionError(f"The {miner} itemsets of {name} differ from pyfim's.")
            yield [name, f"{count:,}", f"{len(rows):,}"], peer, ours, one_thread

    return _compared(["Data", "Min count", "Itemsets"], cases())


def dofia(data: Path) -> Table:
    def cases() -> Iterator[tuple[list[str], float, float, float]]:
        for name, (count, beta) in DOFIA.items():
            baskets = fimi_lists(data, name)
            peer, _ = timed(partial(fim.fpgrowth, baskets, "c", -count, report="#"), 1)
            for closed_only in (False, True):
                options = {"k": 5, "min_count": count, "min_occupancy": beta, "closed_only": closed_only}
                ours, one_thread, rows = time_ours("dofia", baskets, **options)
                yield [name, str(closed_only), f"{rows['quality'][0]:.10f}"], peer, ours, one_thread

    return _compared(["Data", "`closed_only`", "Best quality"], cases())


def _peaks(data: Path, name: str, algorithm: str | None) -> tuple[float, float]:
    """Megabytes at the peak of this new process, and how many of them the call added."""
    baskets = fimi_lists(data, name)
    if algorithm is None:
        import spark_mining as sm

        def mine(baskets: list, count: int) -> Any:
            return sm.closed(baskets, min_count=count).patterns
    else:

        def mine(baskets: list, count: int) -> Any:
            return getattr(fim, algorithm)(baskets, "c", -count)

    mine(baskets[:10], 10)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    mine(baskets, CLOSED[name])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1024, (peak - before) / 1024


def memory(data: Path) -> Table:
    rows = []
    # A child starts with its parent's peak, so the children come from a server that has stayed small.
    with multiprocessing.get_context("forkserver").Pool(1, maxtasksperchild=1) as pool:
        for name, count in CLOSED.items():
            algorithm = _faster_algorithm(data, name, count, "c").__name__
            (peer, peer_added), (ours, added) = (
                pool.apply(_peaks, (data, name, each)) for each in (algorithm, None)
            )
            rows.append([name, *(f"{megabytes:,.0f}" for megabytes in (peer_added, added, peer, ours))])
    return Table(["Data", "pyfim's call (MB)", "Our call", "pyfim's process", "Our process"], rows)
