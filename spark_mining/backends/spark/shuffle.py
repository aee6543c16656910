"""The two ends of the shuffle: splitting blocks of baskets by partition, and merging what arrives."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from spark_mining.data.encoding import merge
from spark_mining.kernels.arrays import Baskets, Ragged
from spark_mining.kernels.projections import Destinations, Families, project
from spark_mining.kernels.rows import take_rows

BLOCK_CELLS = 1 << 20
"""About how many items, summed over baskets, a worker handles at once in a pass."""


def merged_blocks(blocks: Iterable[Baskets]) -> Iterator[Baskets]:
    """Merge equal rows across neighbouring blocks, for as long as that keeps the result small."""
    waiting: list[Baskets] = []
    for block in blocks:
        waiting.append(block)
        if sum(len(each.items) for each in waiting) >= BLOCK_CELLS:
            waiting = [merge(waiting)]
            if len(waiting[0].items) >= BLOCK_CELLS // 2:
                yield waiting.pop()
    if waiting:
        yield merge(waiting)


def merged_whole(blocks: Iterable[Baskets]) -> Baskets:
    """Merge as the blocks arrive, so that copies from many senders never pile up."""
    waiting, cells, room = [], 0, 4 * BLOCK_CELLS
    for block in blocks:
        waiting.append(block)
        cells += len(block.items)
        if cells > room:
            waiting = [merge(waiting)]
            cells = len(waiting[0].items)
            room = max(room, 4 * cells)
    return merge(waiting)


@dataclass(frozen=True)
class Projection:
    """The map side of one shuffle: it gives each partition the rows and items that its task needs."""

    families: Families
    destinations: Destinations
    partitions: int
    lengths: np.ndarray
    """Every basket length in the data, ascending."""

    def __call__(self, blocks: Iterable[Baskets]) -> Iterator[tuple[int, Baskets]]:
        for copies in merged_blocks(copies for block in blocks for copies in self._copies(block)):
            order = np.argsort(copies.lengths, kind="stable")
            partitions, columns = np.divmod(copies.lengths[order], len(self.lengths))
            starts = np.searchsorted(partitions, np.arange(self.partitions + 1))
            for partition in np.flatnonzero(np.diff(starts)):
                own = slice(starts[partition], starts[partition + 1])
                offsets, items = take_rows(Ragged(copies.offsets, copies.items), order[own])
                lengths = self.lengths[columns[own]].astype(np.int32)
                yield int(partition), Baskets(offsets, items, copies.weights[order[own]], lengths)

    def _copies(self, block: Baskets) -> Iterator[Baskets]:
        """Rows whose length encodes their partition too, so that one merge serves all partitions."""
        widest = max(len(self.families.by_item), len(self.families.child_items), self.partitions) + 1
        longest = int(np.diff(block.offsets).max(initial=0))
        rows = max(BLOCK_CELLS // 2, self.partitions)
        cells = max(BLOCK_CELLS, longest * self.partitions)
        block = block._replace(lengths=np.searchsorted(self.lengths, block.lengths).astype(np.int32))
        row = 0
        while row < len(block.weights):
            offsets, items = np.empty(rows + 1, np.int64), np.empty(cells, np.int32)
            room = Baskets(offsets, items, np.empty(rows, np.int64), np.empty(rows, np.int32))
            partitions, scratch = np.empty(rows, np.int32), np.full((4, widest), -1)
            row, made = project(block, row, self.families, self.destinations, scratch, room, partitions)
            tags = partitions[:made] * np.int32(len(self.lengths)) + room.lengths[:made]
            yield Baskets(offsets[: made + 1], items[: offsets[made]], room.weights[:made], tags)
