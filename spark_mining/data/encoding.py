"""From clean baskets to the integers that the kernels search."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.arrow import indices_or, to_arrow, to_numpy
from spark_mining.data.cleaning import Cleaned, ItemCounts, as_labels, is_among, recoded
from spark_mining.data.query import Constraints
from spark_mining.kernels.arrays import Baskets, Ragged
from spark_mining.kernels.index import index as index
from spark_mining.kernels.rows import add_up_equal_rows, hash_rows, take_rows


@dataclass(frozen=True)
class Vocabulary:
    """The items that a result may hold. An item's code is its position, so codes sort as labels do."""

    labels: pa.Array
    counts: np.ndarray
    required: np.ndarray
    """The codes of `must_contain`."""
    baskets: int
    distinct_items: int


def choose_vocabulary(item_counts: ItemCounts, constraints: Constraints, min_count: int) -> Vocabulary:
    """The frequent, allowed items. It is empty if one of `must_contain` is not among them."""
    allowed = item_counts.counts >= min_count
    if constraints.within is not None:
        allowed &= is_among(item_counts.labels, constraints.within)
    for label in as_labels(constraints.must_contain, item_counts.labels.type):
        if label is None or not (allowed & to_numpy(pc.is_in(item_counts.labels, value_set=label))).any():
            allowed[:] = False
    labels = item_counts.labels.filter(to_arrow(allowed))
    order = pc.sort_indices(labels)
    labels, counts = labels.take(order), item_counts.counts[allowed][to_numpy(order)].astype(np.int64)
    required = np.flatnonzero(is_among(labels, constraints.must_contain)).astype(np.int32)
    return Vocabulary(labels, counts, required, item_counts.baskets, item_counts.distinct_items)


def encode(cleaned: Cleaned, vocabulary: Vocabulary) -> Baskets:
    """The baskets that can support a result, cut to the vocabulary, with equal ones merged."""
    codes = indices_or(pc.index_in(cleaned.labels, value_set=vocabulary.labels), -1)
    rows, _ = recoded(cleaned.baskets, codes)
    useful = rows.sizes > 0
    if len(vocabulary.required):
        required = np.full(len(vocabulary.labels), -1)
        required[vocabulary.required] = vocabulary.required
        useful = recoded(rows, required)[0].sizes == len(vocabulary.required)
    weights = useful.astype(np.int64) if cleaned.weights is None else useful * cleaned.weights
    return _merged(Baskets(*rows, weights, cleaned.baskets.sizes.astype(np.int32)))


def merge(parts: Sequence[Baskets]) -> Baskets:
    """One set of baskets from one or more, with equal rows merged."""
    rows = Ragged.concat([Ragged(part.offsets, part.items.astype(np.int32, copy=False)) for part in parts])
    weights = np.concatenate([part.weights for part in parts], dtype=np.int64)
    return _merged(Baskets(*rows, weights, np.concatenate([part.lengths for part in parts], dtype=np.int32)))


def with_only(baskets: Baskets, is_kept: np.ndarray) -> Baskets:
    """The baskets without some items, merged again. Codes and lengths stay."""
    rows, _ = recoded(Ragged(baskets.offsets, baskets.items), np.where(is_kept, np.arange(len(is_kept)), -1))
    return _merged(Baskets(*rows, baskets.weights * (rows.sizes > 0), baskets.lengths))


def fingerprint(baskets: Baskets) -> int:
    """A hash that ignores order and merging. Those of separate parts add up, modulo 2^64."""
    return int((hashes_of(baskets) * baskets.weights).sum()) % (1 << 64)


def hashes_of(baskets: Baskets) -> np.ndarray:
    hashes = np.empty(len(baskets.weights), np.int64)
    kinds = (np.int64, np.int32, np.int64, np.int32)
    arrays = (np.require(array, kind, ["C", "W"]) for array, kind in zip(baskets, kinds, strict=True))
    hash_rows(Baskets(*arrays), hashes)
    return hashes


def _merged(baskets: Baskets) -> Baskets:
    rows = len(baskets.weights)
    table = np.full(1 << (2 * rows).bit_length(), -1, np.int64)
    marks, weights = np.full(baskets.items.max(initial=0) + 1, -1), np.zeros(rows, np.int64)
    add_up_equal_rows(baskets, hashes_of(baskets), table, marks, weights)
    merged, kept = baskets._replace(weights=weights), np.flatnonzero(weights)
    return merged if len(kept) == rows else take(merged, kept)


def take(baskets: Baskets, rows: np.ndarray) -> Baskets:
    items = take_rows(Ragged(baskets.offsets, baskets.items), rows)
    return Baskets(*items, baskets.weights[rows], baskets.lengths[rows])


def below(baskets: Baskets, share: float) -> Baskets:
    """The rows whose hash is in the lowest `share` of its range. Copies are all in or all out."""
    return take(baskets, np.flatnonzero(_places(baskets) <= share))


def cut_to(merged: Baskets, cells: int) -> tuple[Baskets, float]:
    """The largest sample of at most this many cells, and its share.

    `merged` is all the baskets, or a sample of them that is still too large. Both give the same.
    """
    if len(merged.items) <= cells:
        return merged, 1.0
    places = _places(merged)
    order = np.argsort(places)
    share = places[order[np.searchsorted(np.cumsum(np.diff(merged.offsets)[order]), cells, side="right")]]
    return take(merged, np.flatnonzero(places < share)), float(share)


def _places(baskets: Baskets) -> np.ndarray:
    return hashes_of(baskets).view(np.uint64) / 2.0**64
