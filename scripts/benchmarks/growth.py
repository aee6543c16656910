"""Timing cases at one size and at ten times it, and the data that the cases share."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import spark_mining as sm
from scripts.benchmarks.measuring import timed, times
from spark_mining.io.writers.writer import Writer

SIZES = (30_000, 300_000)
HEADINGS = ["Feature", *(f"{size:,} baskets (s)" for size in SIZES), "Growth"]
SEED = 2027
MIN_SUPPORT = 0.003
MINERS = (sm.closed, sm.maximal, sm.frequent, sm.dofia, sm.mini, sm.rules)

Cases = Iterator[tuple[str, Callable[[], Any]]]
Maker = Callable[[int, Path], Cases]
"""The cases for a number of baskets, given a scratch folder. Only their calls are timed."""


def seconds_of(cases: Maker, size: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        return {name: timed(call, 1)[0] for name, call in cases(size, Path(folder))}


def growth_rows(cases: Maker) -> list[list[str]]:
    """Rows under `HEADINGS`. A first pass warms up."""
    _, small, large = map(partial(seconds_of, cases), (SIZES[0], *SIZES))
    return [
        [name, f"{small[name]:.2f}", f"{large[name]:.2f}", times(large[name] / small[name])] for name in small
    ]


def text_baskets(size: int) -> pa.Table:
    return _with_text_items(sm.generate(size, mean_length=10, patterns=300, seed=SEED))


def disjoint_baskets(size: int) -> pa.Table:
    """Baskets with about a million frequent itemsets at the larger size, and a count of 1."""
    return _with_text_items(equal_lists(np.arange(size // 300 * 10), 10))


def equal_lists(cells: np.ndarray, length: int) -> pa.Table:
    offsets = np.arange(0, len(cells) + 1, length, dtype=np.int32)
    return pa.table({"items": pa.ListArray.from_arrays(offsets, cells)})


def in_groups(baskets: pa.Table, size: int) -> pa.Table:
    return baskets.append_column("store", pa.array(np.arange(len(baskets)) // size))


def as_long(baskets: pa.Table) -> pa.Table:
    lists = baskets["items"].combine_chunks()
    return pa.table({"order": pc.list_parent_indices(lists), "item": lists.flatten()})


def write(writer: Writer, result: sm.Result) -> None:
    writer.prepare([])
    writer.write(result.mined.rows)


def _with_text_items(baskets: pa.Table) -> pa.Table:
    lists = baskets["items"].combine_chunks()
    names = pc.binary_join_element_wise("sku", lists.values.cast(pa.string()), "")
    return pa.table({"items": pa.ListArray.from_arrays(lists.offsets, names)})
