"""Text such as NA, which programs write for a missing value, and which may also be a real item.

A marker is padding if all rows have one width, and it only ever fills out the ends of the shorter ones.
Any other stays an item, and the user is told.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.inputs.arrays import as_mask, bytes_of, texts
from spark_mining.inputs.columns import listed
from spark_mining.model.arrow import sizes_of, to_arrow

MARKERS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N", "?", "-")
LOWERED_MARKERS = tuple(dict.fromkeys(map(str.lower, MARKERS)))
ITEM = "marker as an item"
_TRAILING, _WIDTH, _FILLED = "marker at a row's end", "width", "filled width"


def count_in_items(values: pa.Array, markers: tuple[str, ...], seen: Counter[Any]) -> None:
    if (marked := _marked(values, markers)) is not None:
        _record(ITEM, values, marked, seen)


def count_in_rows(rows: pa.Array, markers: tuple[str, ...], seen: Counter[Any]) -> None:
    values, sizes = rows.flatten(), sizes_of(rows)
    if not len(values):
        return
    width, narrowest = int(sizes.max()), int(sizes[sizes > 0].min())
    seen.update([(_WIDTH, width), (_WIDTH, narrowest)])
    if narrowest < width:
        count_in_items(values, markers, seen)
    elif (marked := _marked(values, markers)) is None:
        seen[_FILLED, width] += 1
    else:
        trailing = np.logical_and.accumulate(marked.reshape(-1, width)[:, ::-1], axis=1)[:, ::-1]
        seen.update((_FILLED, width - int(count)) for count in np.unique(trailing.sum(axis=1)))
        _record(_TRAILING, values, trailing.ravel(), seen)
        _record(ITEM, values, marked & ~trailing.ravel(), seen)


def _marked(values: pa.Array, markers: tuple[str, ...]) -> np.ndarray | None:
    data = bytes_of(values)
    if data.min(initial=255) >= ord("0") and data.max(initial=0) <= ord("9"):
        return None
    marked = pc.is_in(values, texts(markers))
    return as_mask(marked) if marked.true_count else None


def _record(place: str, values: pa.Array, marked: np.ndarray, seen: Counter[Any]) -> None:
    seen.update((place, marker) for marker in values.filter(to_arrow(marked)).unique().to_pylist())


def _seen_as(kind: str, seen: Counter[Any]) -> set[Any]:
    return {key[1] for key in seen if isinstance(key, tuple) and key[0] == kind}


def padding(seen: Counter[Any]) -> list[str]:
    is_padded = len(_seen_as(_WIDTH, seen)) == 1 and len(_seen_as(_FILLED, seen)) > 1
    return sorted(_seen_as(_TRAILING, seen) - _seen_as(ITEM, seen)) if is_padded else []


def kept(seen: Counter[Any]) -> list[str]:
    return sorted((_seen_as(ITEM, seen) | _seen_as(_TRAILING, seen)).difference(padding(seen)))


def marker_notes(seen: Counter[Any]) -> Iterator[str]:
    if markers := padding(seen):
        yield f"Read as missing items, since they only pad the rows to one width: {listed(markers)}."
    if markers := kept(seen):
        yield f"These items may stand for a missing value: {listed(markers)}. `exclude` leaves one out."
