"""From lists as users give them to sets of items: the rules of what counts as a basket and an item."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.arrow import indices_or, to_arrow, to_numpy
from spark_mining.data.errors import InputError
from spark_mining.data.query import Constraints
from spark_mining.kernels.arrays import Ragged, offsets_of
from spark_mining.kernels.rows import number_from, recode


@dataclass(frozen=True)
class ItemCounts:
    """Counts over clean baskets, taken before rare items are pruned."""

    baskets: int
    """n."""
    distinct_items: int
    """m."""
    labels: pa.Array
    """The items, in any order. A runner may leave out the rare ones, beyond the 20 commonest."""
    counts: np.ndarray
    items_by_count: dict[int, int]
    """How many items have each count, rare ones included."""
    basket_lengths: dict[int, int]
    dropped: dict[str, int]

    def commonest(self, limit: int) -> list[tuple[Any, int]]:
        """Items with their counts, by falling count and then by label."""
        common = self.counts >= np.sort(self.counts)[-limit:].min(initial=np.iinfo(np.int64).max)
        table = pa.table(
            {"label": self.labels.filter(to_arrow(common)), "count": to_arrow(self.counts[common])}
        )
        best = table.sort_by([("count", "descending"), ("label", "ascending")])[:limit]
        return list(zip(best["label"].to_pylist(), best["count"].to_pylist(), strict=True))


MAX_BASKET_SIZE = 100_000
MAX_DISTINCT_ITEMS = 50_000_000

_CAST_ERRORS = (pa.ArrowException, TypeError, OverflowError)


@dataclass(frozen=True)
class Cleaned:
    labels: pa.Array
    """The distinct items, in no particular order."""
    counts: np.ndarray
    baskets: Ragged
    """Indices into `labels`."""
    kept: np.ndarray
    """For each input row, whether it is among `baskets`."""
    dropped: dict[str, int]


def clean(column: pa.Array | pa.ChunkedArray, constraints: Constraints) -> Cleaned:
    """Drop null lists, then null, NaN, empty, excluded and repeated items, then oversized baskets."""
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    chunks = chunks or [pa.nulls(0, column.type)]
    sizes = np.concatenate([indices_or(pc.list_value_length(chunk), -1) for chunk in chunks])
    kept = sizes >= 0
    labels, cells = _number([chunk.flatten() for chunk in chunks])

    # One more than there are labels: the last stands for null.
    missing = np.append(_is_missing(labels), True)
    excluded = np.append(is_among(labels, constraints.exclude), False) & ~missing
    wanted = ~(missing | excluded)
    baskets, counts = recoded(
        Ragged(offsets_of(sizes[kept]), cells), np.where(wanted, np.cumsum(wanted) - 1, -1)
    )
    dropped = {
        "null_baskets": len(kept) - baskets.rows,
        "missing_items": counts[missing].sum(),
        "excluded_items": counts[excluded].sum(),
        "repeated_items": len(cells) - counts.sum(),
    }
    labels, counts = labels.filter(to_arrow(wanted[:-1])), counts[wanted]

    fits = baskets.sizes <= (constraints.max_basket_size or len(labels))
    if not fits.all():
        dropped["oversized_baskets"] = len(fits) - fits.sum()
        kept[kept] = fits
        baskets = baskets.take(np.flatnonzero(fits))
        counts = np.bincount(baskets.values, minlength=len(labels))
        baskets, _ = recoded(baskets, np.cumsum(counts > 0) - 1)
        labels, counts = labels.filter(to_arrow(counts > 0)), counts[counts > 0]
    if (longest := baskets.sizes.max(initial=0)) > MAX_BASKET_SIZE:
        raise InputError(
            f"One basket has {longest:,} distinct items, and the limit is {MAX_BASKET_SIZE:,}. "
            "Check the basket key, or drop such baskets with `max_basket_size`."
        )
    return Cleaned(labels, counts, baskets, kept, {cause: int(n) for cause, n in dropped.items() if n})


def count_items_in(cleaned: Cleaned) -> ItemCounts:
    return ItemCounts(
        baskets=cleaned.baskets.rows,
        distinct_items=len(cleaned.labels),
        labels=cleaned.labels,
        counts=cleaned.counts,
        items_by_count=histogram_of(cleaned.counts),
        basket_lengths=histogram_of(cleaned.baskets.sizes),
        dropped=cleaned.dropped,
    )


def histogram_of(numbers: np.ndarray) -> dict[int, int]:
    times = np.bincount(numbers)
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
    labels: list[pa.Array | None] = []
    for value in values:
        label = None
        with suppress(*_CAST_ERRORS):
            label = pa.array([value]).cast(kind)
        labels.append(label)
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
        whole = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
        numbers = to_numpy(whole.cast(pa.int64()))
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


TOP_ITEMS = 20
