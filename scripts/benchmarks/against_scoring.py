"""MINI beside the plain way to begin it: list the closed itemsets with pyfim, then score them all."""

from collections.abc import Callable
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import fim
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import binom

import spark_mining as sm
from scripts.benchmarks.against_pyfim import flattened, time_ours
from scripts.benchmarks.measuring import Table, fimi_lists, mean_row, timed, times
from spark_mining.io.inputs import as_dataset
from spark_mining.io.options import InputOptions
from spark_mining.kernels.arrays import Ragged, offsets_of

_BITS_OF_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0)


def _by_items(baskets: list[list[int]], algorithm: Callable[..., Any]) -> tuple[list, Ragged, np.ndarray]:
    """The closed itemsets, as pyfim gives them and as arrays, and ln p under the items' model."""
    found = algorithm(baskets, "c", -2)
    sizes, items, counts = flattened(found)
    itemsets = Ragged(offsets_of(sizes), items)
    rates = np.bincount(np.fromiter(chain.from_iterable(baskets), np.int64)) / len(baskets)
    chances = np.multiply.reduceat(rates[items], itemsets.offsets[:-1])
    return found, itemsets, binom.logsf(counts - 1, len(baskets), chances)


def _by_baskets(baskets: list[list[int]], itemsets: Ragged) -> np.ndarray:
    """ln p under the baskets' model, which needs the baskets of each itemset.

    Itemsets that share their rarest item are taken together, as bitmaps over that item's baskets.
    """
    lengths = np.fromiter(map(len, baskets), np.int64)
    cells = np.fromiter(chain.from_iterable(baskets), np.int64)
    by_item = sparse.csr_array((np.ones(len(cells), bool), cells, offsets_of(lengths))).tocsc()
    counts, rows = np.diff(by_item.indptr), Ragged(offsets_of(lengths), cells)
    terms, width = np.log(lengths / np.count_nonzero(counts)), len(counts)
    rarest = np.minimum.reduceat((counts * width + np.arange(width))[itemsets.values], itemsets.offsets[:-1])
    order = np.argsort(rarest)
    grouped, log_p, place = itemsets.take(order), np.empty(itemsets.rows), np.zeros(width, np.int64)
    for first, stop in pairwise(np.flatnonzero(np.diff(rarest[order], prepend=-1, append=-1)).tolist()):
        item, group = rarest[order[first]] % width, grouped.slice(first, stop)
        holders = by_item.indices[by_item.indptr[item] : by_item.indptr[item + 1]]
        held, bits = rows.take(holders), -(-len(holders) // 64) * 64
        place[group.values] = 1
        used = np.flatnonzero(place)
        place[used] += np.arange(len(used))
        matrix, padded = np.zeros((len(used) + 1, bits), bool), np.zeros(bits)
        matrix[place[held.values], np.arange(len(holders)).repeat(held.sizes)] = True
        words = np.packbits(matrix, axis=1).view(np.int64)
        shared = np.bitwise_and.reduceat(words[place[group.values]], group.offsets[:-1]).view(np.uint8)
        padded[: len(holders)] = terms[holders]
        by_byte = padded.reshape(-1, 8) @ _BITS_OF_BYTE
        log_p[order[first:stop]] = by_byte[np.arange(bits // 8), shared].sum(axis=1)
        place[used] = 0
    return binom.logsf(itemsets.sizes - 1, np.count_nonzero(counts), np.exp(log_p))


def _title_words(data: Path) -> list[list[int]]:
    titles = as_dataset(sm.read(data / "nber_papers.csv.gz", text="title"), InputOptions()).rows["items"]
    numbers: dict[str, int] = {}
    return [
        [numbers.setdefault(word, len(numbers)) for word in dict.fromkeys(each)]
        for each in titles.to_pylist()
        if each
    ]


def _check(picks: pd.DataFrame, found: list, log_p: np.ndarray) -> None:
    """Each pick must be a closed itemset, with the same first p-value where SciPy's does not underflow."""
    scored = {frozenset(items): (count, each) for (items, count), each in zip(found, log_p, strict=True)}
    for items, count, log10_p in zip(picks["items"], picks["count"], picks["log10_p_initial"], strict=True):
        their_count, theirs = scored[frozenset(items)]
        if count != their_count or not np.isclose(max(log10_p, -250), max(theirs / np.log(10), -250)):
            raise AssertionError(f"The pick {items} differs from the baseline's.")


def mini(data: Path) -> Table:
    rows, ratios = [], []
    for name in ("retail", "mushroom", "NBER titles"):
        baskets = _title_words(data) if name == "NBER titles" else fimi_lists(data, name)
        attempts = (timed(partial(_by_items, baskets, each), 2) for each in (fim.eclat, fim.fpgrowth))
        half, (found, itemsets, by_items) = min(attempts, key=lambda attempt: attempt[0])
        rest, by_baskets = timed(partial(_by_baskets, baskets, itemsets), 2)
        ours, one_thread, picks = time_ours("mini", baskets, min_count=2, null_model="paper")
        _check(picks, found, np.maximum(by_items, by_baskets))
        ratios.append(((half + rest) / ours, (half + rest) / one_thread, half / ours))
        seconds = (f"{half + rest:.2f}", f"{half:.2f}", f"{ours:.3f}")
        rows.append([name, f"{len(found):,}", *seconds, *map(times, ratios[-1])])
    headings = ["Data", "Closed itemsets", "Baseline (s)", "With one model (s)", "Ours (s)"]
    means = mean_row(list(zip(*ratios, strict=True)), 4)
    return Table([*headings, "Ratio", "On one thread", "Against one model"], [*rows, means])
