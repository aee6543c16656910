"""What was understood of the data, before any mining."""

from dataclasses import asdict, dataclass
from itertools import accumulate
from typing import Any

import pyarrow as pa

from spark_mining.backends import backend_for
from spark_mining.data.checks import split_keywords
from spark_mining.data.execution import Execution
from spark_mining.data.query import LOWEST_DEFAULT_COUNT, Constraints, count_for_support
from spark_mining.io.inputs import examine, require_rows, respelled
from spark_mining.io.options import InputOptions
from spark_mining.report import wording
from spark_mining.search.job import require_baskets

SUPPORTS = (0.5, 0.1, 0.05, 0.01, 0.005, 0.001, 0.0001)
_ITEMS_SHOWN = 10


@dataclass(frozen=True)
class Threshold:
    min_support: float
    min_count: int
    items: int
    """How many items are in at least `min_count` baskets."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Description:
    """The data as a miner would see it. With `group_by`, the figures are for all groups together."""

    read_as: dict[str, Any]
    """The layout, and for files their format, separator and whether they have a header."""
    baskets: int
    items: int
    item_type: str
    groups: int | None
    lengths: dict[str, float]
    """The min, median, mean, p99 and max of the distinct items in a basket."""
    basket_lengths: dict[int, int]
    """How many baskets have each length."""
    top_items: list[tuple[Any, int]]
    thresholds: list[Threshold]
    dropped: dict[str, int]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        overview = {
            "Read as": ", ".join(f"{key} {_shown(value)}" for key, value in self.read_as.items()),
            "Baskets": f"{self.baskets:,}",
            "Groups": "" if self.groups is None else f"{self.groups:,}",
            "Items": f"{self.items:,} ({self.item_type})",
            "Lengths": ", ".join(f"{key} {round(value, 2):,g}" for key, value in self.lengths.items()),
            "Dropped": wording.dropped(self.dropped) or "nothing",
        }
        top = [(f"{count:,}", f"{count / self.baskets:.1%}", _shown(item)) for item, count in self.top_items]
        kept = [
            (f"{each.min_support:.2g}", f"{each.min_count:,}", f"{each.items:,}") for each in self.thresholds
        ]
        sections = [
            "\n".join(f"{name:<9}{value}" for name, value in overview.items() if value),
            _aligned(("Baskets", "Share", "Item"), top),
            _aligned(("Support", "Count", "Items kept"), kept),
            "\n".join(self.notes),
        ]
        return "\n\n".join(filter(None, sections))


def describe(
    data: Any,
    *,
    exclude: Any = (),
    max_basket_size: int | None = None,
    allow_empty: bool = False,
    **options: Any,
) -> Description:
    """Baskets, items, lengths, top items, what was dropped, and how many items a few thresholds keep.

    It takes the data and the reading options that a miner takes, and runs where the miner would.
    """
    [reading] = split_keywords(options, InputOptions)
    constraints = Constraints(exclude=exclude, max_basket_size=max_basket_size)
    execution = Execution(allow_empty=allow_empty)
    dataset, read_as = examine(data, reading, storage=backend_for(data))
    require_rows(dataset, execution)
    backend = backend_for(dataset)
    counts = backend.count_items(dataset, respelled(constraints, dataset))
    baskets, kind = counts.baskets, counts.labels.type
    require_baskets(baskets, execution)
    item_type = "text" if pa.types.is_string(kind) else "integer" if pa.types.is_integer(kind) else str(kind)
    return Description(
        read_as=read_as,
        baskets=baskets,
        items=counts.distinct_items,
        item_type=item_type,
        groups=backend.count_groups(dataset) if dataset.group_by else None,
        lengths=_length_summary(counts.basket_lengths, baskets) if baskets else {},
        basket_lengths=counts.basket_lengths,
        top_items=counts.commonest(_ITEMS_SHOWN),
        thresholds=_thresholds(counts.items_by_count, baskets) if baskets else [],
        dropped=dict(sorted((dataset.dropped | counts.dropped).items())),
        notes=list(dataset.notes),
    )


def _length_summary(histogram: dict[int, int], baskets: int) -> dict[str, float]:
    reached = list(zip(histogram, accumulate(histogram.values()), strict=True))
    median = next(length for length, count in reached if 2 * count >= baskets)
    p99 = next(length for length, count in reached if 100 * count >= 99 * baskets)
    mean = sum(length * count for length, count in histogram.items()) / baskets
    return {"min": min(histogram), "median": median, "mean": mean, "p99": p99, "max": max(histogram)}


def _thresholds(items_by_count: dict[int, int], baskets: int) -> list[Threshold]:
    """Down to the lowest count at which an itemset says anything."""
    ladder: dict[int, float] = {}
    for support in SUPPORTS:
        ladder.setdefault(count_for_support(support, baskets), support)
    ladder.setdefault(LOWEST_DEFAULT_COUNT, LOWEST_DEFAULT_COUNT / baskets)
    return [
        Threshold(support, least, sum(items for count, items in items_by_count.items() if count >= least))
        for least, support in sorted(ladder.items(), reverse=True)
        if LOWEST_DEFAULT_COUNT <= least <= baskets
    ]


def _shown(value: Any) -> str:
    """Text that holds control characters is escaped, or it could rewrite the user's terminal."""
    text = str(value)
    return text if text.isprintable() and any(map(str.isalnum, text)) else repr(text)


def _aligned(headings: tuple[str, str, str], rows: list[tuple[str, str, str]]) -> str:
    if not rows:
        return ""
    first, second = (max(len(row[place]) for row in (headings, *rows)) for place in (0, 1))
    return "\n".join(f"{row[0]:>{first}}  {row[1]:>{second}}  {row[2]}" for row in (headings, *rows))
