"""Cutting indexed baskets down to the items of each of many offers."""

import numpy as np

from spark_mining.kernels.arrays import IndexedBaskets, Ragged
from spark_mining.kernels.compiler import kernel
from spark_mining.kernels.machine import pointers


def cut_to_offers(data: IndexedBaskets, offers: Ragged) -> tuple[Ragged, np.ndarray]:
    """A row for each offer and basket that share an item, and the basket's row in `data`.

    Items become their positions in `offers.values`, so the rows of two offers have none in common.
    """
    cells = int((data.holder_offsets[offers.values + 1] - data.holder_offsets[offers.values]).sum())
    cut = Ragged(np.zeros(cells + 1, np.int64), np.empty(cells, np.int32))
    origins = np.empty(cells, np.int32)
    rows = _cut(data, offers, np.zeros(len(data.lengths), np.int64), cut, origins)
    return Ragged(cut.offsets[: rows + 1], cut.values), origins[:rows]


@kernel
def _cut(arrays: IndexedBaskets, offers: Ragged, latest: np.ndarray, new: Ragged, origins: np.ndarray) -> int:
    """`latest` counts from 1 to each basket's latest new row, and so indexes where that row ends."""
    data, slot, cut = pointers(arrays), pointers(latest), pointers(new)
    rows = 0
    for offer in range(len(offers.offsets) - 1):
        before, start = rows, cut.offsets[rows]
        for place in range(offers.offsets[offer], offers.offsets[offer + 1]):
            item = offers.values[place]
            for holder in range(data.holder_offsets[item], data.holder_offsets[item + 1]):
                basket = data.holders[holder]
                if slot[basket] <= before:
                    origins[rows] = basket
                    rows += 1
                    slot[basket] = rows
                cut.offsets[slot[basket]] += 1
        # Each row's size gives way to its start, which filling the row moves on to its end.
        for row in range(before + 1, rows + 1):
            cut.offsets[row], start = start, start + cut.offsets[row]
        for place in range(offers.offsets[offer], offers.offsets[offer + 1]):
            item = offers.values[place]
            for holder in range(data.holder_offsets[item], data.holder_offsets[item + 1]):
                row = slot[data.holders[holder]]
                cut.values[cut.offsets[row]] = place
                cut.offsets[row] += 1
    return rows
