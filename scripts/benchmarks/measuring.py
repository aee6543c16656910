"""Timing calls, and loading the public data sets."""

import gc
import gzip
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple


class Table(NamedTuple):
    headings: Sequence[str]
    rows: Iterable[Sequence[object]]


def timed(call: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The least wall time of a few calls, and the last result.

    The collector is off meanwhile. It would otherwise slow whichever tool makes the most Python objects.
    """
    best, result = float("inf"), None
    for _ in range(repeats):
        result = None
        gc.collect()
        gc.disable()
        started = time.perf_counter()
        result = call()
        best = min(best, time.perf_counter() - started)
        gc.enable()
    return best, result


def fimi_lists(data: Path, name: str) -> list[list[int]]:
    with gzip.open(data / f"{name}.dat.gz", "rt") as file:
        return [list(map(int, line.split())) for line in file if line.strip()]


def times(ratio: float) -> str:
    return f"{ratio:.1f}x" if ratio < 20 else f"{ratio:,.0f}x"


def mean_row(ratio_columns: Sequence[Sequence[float]], blanks: int) -> list[str]:
    return [
        "**Geometric mean**",
        *[""] * blanks,
        *(f"**{times(geometric_mean(each))}**" for each in ratio_columns),
    ]
