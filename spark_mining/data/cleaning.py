"""From lists as users give them to sets of items: the rules of what counts as a basket and an item."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.arrow import indices_or, sizes_of, sums_by, to_arrow, to_numpy, whole
from spark_mining.data.dataset import BasketRecords
from spark_mining.data.errors import InputError
from spark_mining.data.query import Constraints
from spark_mining.kernels.arrays import Ragged, offsets_of
from spark_mining.kernels.rows import number_from, recode

MAX_BASKET_SIZE = 100_000
MAX_DISTINCT_ITEMS = 50_000_000
TOP_ITEMS = 20
_CAST_ERRORS = (pa.ArrowException, TypeError, OverflowError)


@dataclass(frozen=True)
class ItemCounts:
    """Counts over clean baskets, before rare items are pruned. A basket counts as often as its weight."""

    baskets: int
    distinct_items: int
    labels: pa.Array
    """The items, in any order. A runner may leave out the rare ones, beyond the `TOP_ITEMS` commonest."""
    counts: np.ndarray
    items_by_count: dict[int, int]
    """How many items have each count, rare ones included."""
    basket_lengths: dict[int, int]
    dropped: dict[str, int]

    def commonest(self, limit: int) -> list[tuple[Any, int]]:
        """Items with their counts, by falling count and then by label."""
        common = self.counts >= np.sort(self.counts)[-limit:].min(initial=np.iinfo(np.int64).max)
        table = pa.table({"label": self.labels, "count": to_arrow(self.counts)}).filter(to_arrow(common))
        best = table.sort_by([("count", "descending"), ("label", "ascending")])[:limit]
        return list(zip(best["label"].to_pylist(), best["count"].to_pylist(), strict=True))


@dataclass(frozen=True)
class Cleaned:
    """`BasketRecords` after cleaning. What the records did not have is None here too."""

    labels: pa.Array
    """The distinct items, in no particular order."""
    counts: np.ndarray
    baskets: Ragged
    """Indices into `labels`."""
    weights: np.ndarray | None
    amounts: np.ndarray | None
    """One for each of `baskets.values`. Those of an item that a basket repeats are added up."""
    classes: pa.Array | None
    kept: np.ndarray
    """For each input row, whether it is among `baskets`."""
    dropped: dict[str, int]


def clean(records: BasketRecords, constraints: Constraints) -> Cleaned:
    """Drop null lists, then null, NaN, empty, excluded and repeated items, then oversized baskets."""
    column, given_weights = records.items, _weights_of(records)
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    chunks = chunks or [pa.nulls(0, column.type)]
    sizes = np.concatenate([indices_or(pc.list_value_length(chunk), -1) for chunk in chunks])
    kept = sizes >= 0
    labels, cells = _number([chunk.flatten() for chunk in chunks])
    listed, weights = Ragged(offsets_of(sizes[kept]), cells), _rows(given_weights, kept)

    # One more than there are labels: the last stands for null.
    missing = np.append(_is_missing(labels), True)
    excluded = np.append(is_among(labels, constraints.exclude), False) & ~missing
    wanted = ~(missing | excluded)
    baskets, counts = recoded(listed, np.where(wanted, np.cumsum(wanted) - 1, -1))
    listed_items = len(cells)
    if weights is not None:
        counts = _counts_of(listed, weights, len(wanted))
        listed_items = counts.sum()
        counts[wanted] = _counts_of(baskets, weights, wanted.sum())
    fits = baskets.sizes <= (constraints.max_basket_size or len(labels))
    dropped = {
        "null_baskets": _total(~kept, given_weights),
        "missing_items": counts[missing].sum(),
        "excluded_items": counts[excluded].sum(),
        "repeated_items": listed_items - counts.sum(),
        "oversized_baskets": _total(~fits, weights),
    }
    cleaned = Cleaned(
        labels.filter(to_arrow(wanted[:-1])),
        counts[wanted],
        baskets,
        weights,
        None if records.amounts is None else _added_amounts(_rows(records.amounts, kept), listed, wanted),
        None if records.classes is None else whole(_rows(records.classes, kept)),
        kept,
        {cause: int(n) for cause, n in dropped.items() if n},
    )
    if not (stays := fits if weights is None else fits & (weights > 0)).all():
        cleaned = _with_only(cleaned, stays)
    if (longest := cleaned.baskets.sizes.max(initial=0)) > MAX_BASKET_SIZE:
        raise InputError(
            f"One basket has {longest:,} distinct items, and the limit is {MAX_BASKET_SIZE:,}. "
            "Check the basket key, or drop such baskets with `max_basket_size`."
        )
    return cleaned


def _with_only(cleaned: Cleaned, stays: np.ndarray) -> Cleaned:
    """Some of the baskets, and only the labels that those hold."""
    baskets, weights = cleaned.baskets.take(np.flatnonzero(stays)), _rows(cleaned.weights, stays)
    counts, kept = _counts_of(baskets, weights, len(cleaned.labels)), cleaned.kept.copy()
    kept[cleaned.kept] = stays
    return replace(
        cleaned,
        labels=cleaned.labels.filter(to_arrow(counts > 0)),
        counts=counts[counts > 0],
        baskets=recoded(baskets, np.cumsum(counts > 0) - 1)[0],
        weights=weights,
        amounts=None if cleaned.amounts is None else cleaned.amounts[stays.repeat(cleaned.baskets.sizes)],
        classes=_rows(cleaned.classes, stays),
        kept=kept,
    )


def _weights_of(records: BasketRecords) -> np.ndarray | None:
    if (weights := records.weights) is None:
        return None
    if not pa.types.is_integer(weights.type) or weights.null_count or (pc.min(weights).as_py() or 0) < 0:
        raise InputError("The weight of every basket must be a whole number, 0 or more.")
    return to_numpy(whole(weights).cast(pa.int64()))


def _added_amounts(amounts: pa.Array | pa.ChunkedArray, listed: Ragged, wanted: np.ndarray) -> np.ndarray:
    """The sum for each wanted item of each basket, in the order of first mention, as `recoded` keeps them."""
    values = whole(amounts).flatten()
    if values.null_count or not np.array_equal(sizes_of(amounts), listed.sizes):
        raise InputError("Every item of a basket must have one amount.")
    numbers = to_numpy(values.cast(pa.int64() if pa.types.is_integer(values.type) else pa.float64()))
    cells = np.flatnonzero(wanted[listed.values])
    pairs = np.arange(listed.rows).repeat(listed.sizes) * len(wanted) + listed.values
    _, firsts, places = np.unique(pairs[cells], return_index=True, return_inverse=True)
    return sums_by(places, numbers[cells], len(firsts))[np.argsort(firsts)]


def _counts_of(baskets: Ragged, weights: np.ndarray | None, item_count: int) -> np.ndarray:
    if weights is None:
        return np.bincount(baskets.values, minlength=item_count)
    return sums_by(baskets.values, weights.repeat(baskets.sizes), item_count)


def _total(chosen: np.ndarray, weights: np.ndarray | None) -> int:
    return int(np.count_nonzero(chosen) if weights is None else weights[chosen].sum())


def _rows(column: Any, chosen: np.ndarray) -> Any:
    """The chosen rows of a NumPy or Arrow column, which may be None."""
    if column is None:
        return None
    return column[chosen] if isinstance(column, np.ndarray) else column.filter(to_arrow(chosen))


def count_items_in(cleaned: Cleaned) -> ItemCounts:
    lengths = histogram_of(cleaned.baskets.sizes, cleaned.weights)
    return ItemCounts(
        baskets=sum(lengths.values()),
        distinct_items=len(cleaned.labels),
        labels=cleaned.labels,
        counts=cleaned.counts,
        items_by_count=histogram_of(cleaned.counts),
        basket_lengths=lengths,
        dropped=cleaned.dropped,
    )


def histogram_of(numbers: np.ndarray, weights: np.ndarray | None = None) -> dict[int, int]:
    """How often each number occurs, in ascending order."""
    if numbers.max(initial=0) > max(len(numbers), MAX_BASKET_SIZE):  # Too sparse for a counter each.
        present, numbers = np.unique(numbers, return_inverse=True)
        return dict(zip(present.tolist(), histogram_of(numbers, weights).values(), strict=True))
    times = np.bincount(numbers) if weights is None else sums_by(numbers, weights, numbers.max(initial=0) + 1)
    present = np.flatnonzero(times)
    return dict(zip(present.tolist(), times[present].tolist(), strict=True))


def recoded(rows: Ragged, codes: np.ndarray) -> tuple[Ragged, np.ndarray]:
    """`kernels.rows.recode` into new arrays."""
    new = Ragged(np.empty_like(rows.offsets), np.empty(len(rows.values) + 1, np.int32))
    counts = np.zeros(len(codes), np.int64)
    recode(rows, codes.astype(np.int32), np.full(len(codes), -1), new, counts)
    return Ragged(new.offsets, new.values[: new.offsets[-1]]), counts


def as_labels(values: Sequence[Any], kind: pa.DataType) -> list[pa.Array | None]:
    """Items named in an option, in the data's type, so that "7" finds 7. None if there is no such value."""
    labels: list[pa.Array | None] = [None] * len(values)
    for place, value in enumerate(values):
        with suppress(*_CAST_ERRORS):
            labels[place] = pa.array([value]).cast(kind)
    return labels


def is_among(labels: pa.Array, values: Sequence[Any]) -> np.ndarray:
    if not values:
        return np.zeros(len(labels), bool)
    try:
        known = pa.array(values).cast(labels.type)
    except _CAST_ERRORS:
        each = [label for label in as_labels(values, labels.type) if label is not None]
        known = pa.concat_arrays([labels[:0], *each])
    return to_numpy(pc.is_in(labels, value_set=known))


def _number(chunks: list[pa.Array]) -> tuple[pa.Array, np.ndarray]:
    """The distinct values, and each cell's index among them. A null gets the index after the last."""
    values = pa.chunked_array(chunks)
    if pa.types.is_null(values.type):
        values = values.cast(pa.string())
    if pa.types.is_floating(values.type):
        values = pc.add(values, pa.scalar(0, values.type))  # −0.0 is the same item as 0.0.
    if not len(values):
        return pa.nulls(0, values.type), np.empty(0, np.int32)
    if pa.types.is_signed_integer(values.type) and not values.null_count:
        numbers = to_numpy(whole(values).cast(pa.int64()))
        lowest, span = int(numbers.min()), int(numbers.max()) - int(numbers.min()) + 1
        if span <= 4 * len(numbers) + 1024 and span < 1 << 31:
            cells, present = np.empty(len(numbers), np.int32), np.zeros(span, np.uint8)
            number_from(lowest, numbers, cells, present)
            labels = to_arrow(np.flatnonzero(present) + lowest).cast(values.type)
            return labels, cells if present.all() else (np.cumsum(present, dtype=np.int32) - 1).take(cells)
    try:
        encoded = pc.dictionary_encode(values).combine_chunks()
    except pa.ArrowNotImplementedError:
        raise InputError(f"Items must be text, numbers or dates, not {values.type}.") from None
    return encoded.dictionary, indices_or(encoded.indices, len(encoded.dictionary))


def _is_missing(labels: pa.Array) -> np.ndarray:
    if pa.types.is_floating(labels.type):
        return to_numpy(pc.is_nan(labels))
    if labels.type in (pa.string(), pa.large_string()):
        return to_numpy(pc.binary_length(labels)) == 0
    return np.zeros(len(labels), bool)
