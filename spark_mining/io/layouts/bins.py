"""Cutting a table's columns of numbers at their quantiles.

The quantiles are exact, so they do not depend on how the rows are divided. Each pass over the rows keeps a
histogram of bounded size, and the next looks only into the buckets that hold a quantile.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.arrow import to_arrow, to_numpy, whole
from spark_mining.data.errors import InputError
from spark_mining.io import items
from spark_mining.io.columns import as_mask, bytes_of, take, texts
from spark_mining.io.feed import Facts, Feed, find_column, listed, quote, scan
from spark_mining.io.options import MOST_BINS, OTHER_COLUMNS

DEFAULT_BINS = 4
MOST_CATEGORIES = 20
# Over twice the quantiles of a column, so that every pass splits their buckets further.
MOST_BUCKETS = 4 * MOST_BINS
_MOST_SHOWN = 5
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$"
# As a spreadsheet shows it, where 1,234 could be either of two numbers.
_FORMATTED = r"^[-+(]?\p{Sc}? ?-?(\d+|\d{1,3}([,.'’\p{Zs}]\d{3})+)([.,]\d+)?\p{Zs}?[%\p{Sc}]?\)?$"
_FRACTIONS, _AS_SHOWN, _NO_NUMBERS = "fractions", "formatted numbers", "cells that are no numbers"
_SIGN = np.uint64(1 << 63)

Edges = dict[str, list[float]]


@dataclass(frozen=True)
class Histogram:
    """Counts of sort keys that have lost their `shift` lowest bits."""

    shift: int
    buckets: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, shift: int, keys: np.ndarray, counts: np.ndarray) -> "Histogram":
        order = np.argsort(keys)
        keys, counts = keys[order], counts[order]
        if len(keys) > MOST_BUCKETS:
            more = int(np.partition(keys[1:] ^ keys[:-1], -MOST_BUCKETS)[-MOST_BUCKETS]).bit_length()
            keys, shift = keys >> np.uint64(more), shift + more
        buckets, firsts = np.unique(keys, return_index=True)
        return cls(shift, buckets, np.add.reduceat(counts, firsts))

    def __add__(self, other: "Histogram") -> "Histogram":
        shift = max(self.shift, other.shift)
        keys = [each.buckets >> np.uint64(shift - each.shift) for each in (self, other)]
        return Histogram.of(shift, np.concatenate(keys), np.concatenate([self.counts, other.counts]))


def numbers_in(text: pa.Array) -> np.ndarray:
    """NaN where the text is no finite number."""
    plain = as_mask(pc.match_substring_regex(text, _NUMBER))
    numbers = np.full(len(text), np.nan)
    numbers[plain] = to_numpy(pc.ascii_ltrim(text.filter(to_arrow(plain)), "+").cast(pa.float64()))
    return np.where(np.isfinite(numbers), numbers + 0.0, np.nan)  # The sum makes 0.0 of −0.0.


def binned(name: str, text: pa.Array, edges: Sequence[float], facts: Facts) -> pa.Array:
    """Each number as its interval. The outer ones are open, so that they hold any later data."""
    shown = ["-inf", *(repr(edge).removesuffix(".0") for edge in edges), "inf"]
    labels = texts([f"({low}, {high}{')' if high == 'inf' else ']'}" for low, high in pairwise(shown)])
    numbers = numbers_in(text)
    facts.seen[_NO_NUMBERS, name] += int(np.isnan(numbers).sum())
    intervals = take(labels, np.searchsorted(edges, numbers), absent=np.isnan(numbers))
    return pc.coalesce(intervals, text)


def bin_notes(edges: Edges, facts: Facts) -> Iterator[str]:
    if edges:
        cuts = [f"{quote(name)} into {len(each) + 1}" for name, each in edges.items()]
        more = f" and {len(cuts) - _MOST_SHOWN:,} more columns" if len(cuts) > _MOST_SHOWN else ""
        yield f"Numbers were cut into bins: {', '.join(cuts[:_MOST_SHOWN])}{more}. `bins` changes this."
    if mixed := [name for name in edges if facts.seen[_NO_NUMBERS, name]]:
        yield f"Some cells of {listed(mixed)} are not numbers. Each is an item of its own, beside the bins."


def choose_edges(feed: Feed, columns: Sequence[str], bins: Any) -> Edges:
    named = dict(bins) if isinstance(bins, dict) else {OTHER_COLUMNS: bins}
    usual = named.pop(OTHER_COLUMNS, "auto")
    named = {find_column(name, feed.names, "bins"): value for name, value in named.items()}
    asked = {
        field.name: named.get(field.name, usual)
        for field in feed.schema(columns)
        if field.name in named or feed.from_text or _is_number(field.type)
    }
    edges = {name: value for name, value in asked.items() if isinstance(value, list)}
    unsettled = [name for name, value in asked.items() if isinstance(value, int | str)]
    facts = _count(feed, dict.fromkeys(unsettled)) if unsettled else Facts()
    counts = {}
    for name in unsettled:
        histogram, by_name = facts.histograms.get(name), isinstance(named.get(name), int)
        if histogram is None and by_name and facts.seen[name]:
            raise InputError(f"`bins` names the column {quote(name)}, which holds no numbers.")
        if histogram is not None and (by_name or histogram.shift or len(histogram.buckets) > MOST_CATEGORIES):
            counts[name] = DEFAULT_BINS if asked[name] == "auto" else asked[name]
    _refuse_doubtful({name: asked[name] for name in counts}, facts)
    edges |= _quantiles(feed, counts, facts.histograms)
    return {name: edges[name] for name in columns if name in edges}


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def _refuse_doubtful(asked: Mapping[str, Any], facts: Facts) -> None:
    for name in asked:
        if facts.seen[_AS_SHOWN, name]:
            raise InputError(
                f"The column {quote(name)} has numbers with commas, spaces or units, which cannot be binned. "
                f"Write them as 1234.5, or keep each as an item with `bins={ ({name: None})!r}`."
            )
    if doubtful := [name for name in asked if asked[name] == "auto" and not facts.seen[_FRACTIONS, name]]:
        amounts, codes = (dict.fromkeys(doubtful[:_MOST_SHOWN], each) for each in (DEFAULT_BINS, None))
        raise InputError(
            f"Over {MOST_CATEGORIES} distinct whole numbers, which could be amounts or codes, are in "
            f"{listed(doubtful)}. Cut amounts into bins with `bins={amounts!r}`, keep codes as items with "
            f"`bins={codes!r}`, or leave an id out with `ignore_columns`."
        )


def _count(feed: Feed, within: Mapping[str, Histogram | None]) -> Facts:
    """A histogram of each column's numbers, or of those in the buckets of an earlier one."""

    def look(table: pa.Table, facts: Facts) -> None:
        for name, earlier in within.items():
            text, counts = pc.value_counts(items.as_text(whole(table[name])).drop_null()).flatten()
            facts.seen[name] += len(text)
            if not re.search(rb"\d", bytes_of(text).tobytes()):
                continue
            numbers = numbers_in(text)
            shown = np.isnan(numbers) & as_mask(pc.match_substring_regex(text, _FORMATTED))
            if shown.any():  # Their digits tell whether there are many, which is all that is needed.
                digits = pc.replace_substring_regex(text.filter(to_arrow(shown)), r"\D", "")
                numbers[shown] = numbers_in(digits)
            chosen = ~np.isnan(numbers)
            facts.seen[_AS_SHOWN, name] += int(shown.sum())
            facts.seen[_FRACTIONS, name] += int(np.count_nonzero(numbers[chosen] % 1))
            bits = numbers.view(np.uint64)
            keys = np.where(bits & _SIGN, ~bits, bits | _SIGN)  # These sort as the numbers do.
            if earlier is not None:
                chosen &= np.isin(keys >> np.uint64(earlier.shift), earlier.buckets)
            if chosen.any():
                facts.add(Facts(histograms={name: Histogram.of(0, keys[chosen], to_numpy(counts)[chosen])}))

    return scan(feed, list(within), look)


def _quantiles(feed: Feed, counts: Mapping[str, int], histograms: Mapping[str, Histogram]) -> Edges:
    """Edge i of q is the least value with i/q of the column at or below it."""
    sizes = {name: int(histograms[name].counts.sum()) for name in counts}
    ranks = {name: -(-sizes[name] * np.arange(1, count + 1) // count) for name, count in counts.items()}
    found = _values_at(feed, ranks, histograms)
    # An edge at the greatest value would leave the top bin empty, so it moves to the value below.
    below = {
        name: np.array([sizes[name] - ties[-1]])
        for name, (values, ties) in found.items()
        if values[-2] == values[-1] and ties[-1] < sizes[name]
    }
    edges = {name: set(values[values < values[-1]].tolist()) for name, (values, _) in found.items()}
    for name, (values, _) in _values_at(feed, below, histograms).items():
        edges[name].update(values.tolist())
    return {name: sorted(each) for name, each in edges.items()}


def _values_at(
    feed: Feed, ranks: dict[str, np.ndarray], histograms: Mapping[str, Histogram]
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The values at these ranks, which count from 1, and each one's rank among the values equal to it."""
    found = {}
    while ranks:
        narrowed, within = {}, {}
        for name, wanted in ranks.items():
            histogram = histograms[name]
            places = np.searchsorted(np.cumsum(histogram.counts), wanted)
            inner = wanted - (np.cumsum(histogram.counts) - histogram.counts)[places]
            if not histogram.shift:
                keys = histogram.buckets[places]
                found[name] = np.where(keys & _SIGN, keys ^ _SIGN, ~keys).view(np.float64), inner
                continue
            held, numbers = np.unique(places, return_inverse=True)
            counts = histogram.counts[held]
            within[name] = Histogram(histogram.shift, histogram.buckets[held], counts)
            narrowed[name] = (np.cumsum(counts) - counts)[numbers] + inner
        ranks, histograms = narrowed, _count(feed, within).histograms if within else {}
        for name, earlier in within.items():
            if name not in histograms or histograms[name].counts.sum() != earlier.counts.sum():
                raise InputError(
                    f"The column {quote(name)} changed while it was read. Save or cache the data."
                )
    return found
