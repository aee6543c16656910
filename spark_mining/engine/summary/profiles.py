"""What MINI needs to know of the baskets that hold a candidate: their lengths, and which picks they hold."""

from dataclasses import dataclass

import numpy as np

from spark_mining.engine.summary.cover import Cover
from spark_mining.kernels.penalties import classify_rows, count_classes
from spark_mining.model.baskets import IndexedBaskets
from spark_mining.model.ragged import Ragged, offsets_of


@dataclass(frozen=True)
class Profiles:
    """The baskets that hold each of some itemsets, as sorted rows of (length, class, how many)."""

    offsets: np.ndarray
    entries: np.ndarray

    def take(self, indices: np.ndarray) -> "Profiles":
        return Profiles(*Ragged(self.offsets, self.entries).take(indices))

    def add(self, other: "Profiles") -> "Profiles":
        """The profiles of the same itemsets over the baskets of both."""
        parts = (self, other)
        itemsets = len(parts[0].offsets) - 1
        owners = np.concatenate([np.repeat(np.arange(itemsets), np.diff(part.offsets)) for part in parts])
        entries = np.concatenate([part.entries for part in parts])
        if not len(entries):
            return parts[0]
        order = np.lexsort((entries[:, 1], entries[:, 0], owners))
        owners, entries = owners[order], entries[order]
        keys = np.column_stack([owners, entries[:, :2]])
        firsts = np.flatnonzero(np.diff(keys, axis=0, prepend=-1).any(axis=1))
        merged = np.column_stack([entries[firsts, :2], np.add.reduceat(entries[:, 2], firsts)])
        return Profiles(offsets_of(np.bincount(owners[firsts], minlength=itemsets)), merged)


class Profiling:
    """Profiles through `Runner.scan`. A runner that scans the same baskets each time keeps one profiler."""

    def __init__(self) -> None:
        self._profiler: Profiler | None = None

    def __call__(self, itemsets: Ragged, cover: Cover, data: IndexedBaskets) -> Profiles:
        if self._profiler is None or self._profiler.data is not data:
            self._profiler = Profiler(data)
        return self._profiler(itemsets, cover)


class Profiler:
    """Profiles itemsets over one set of baskets. It keeps their classes, which the next cover refines."""

    def __init__(self, data: IndexedBaskets) -> None:
        self.data, self._picks = data, Ragged.of([])
        self._row_classes = np.zeros(len(data.lengths), np.int32)
        self._holders = np.empty(len(data.lengths), np.int32)

    def __call__(self, itemsets: Ragged, cover: Cover) -> Profiles:
        scratch = (self._holders, np.zeros(len(cover.baskets.parents), np.int64))
        if cover.picks is not self._picks:
            self._classify(cover)
        offsets, entries, done = np.zeros(itemsets.rows + 1, np.int64), np.empty((0, 3), np.int64), 0
        while done < itemsets.rows:
            larger = np.empty((2 * len(entries) + len(self._holders) + 16 * itemsets.rows, 3), np.int64)
            larger[: offsets[done]] = entries[: offsets[done]]
            entries = larger
            done = count_classes(self.data, itemsets, self._row_classes, scratch, offsets, entries, done)
        return Profiles(offsets, entries[: offsets[-1]])

    def _classify(self, cover: Cover) -> None:
        first = self._picks.rows
        if first > len(cover) or not all(map(np.array_equal, self._picks, cover.picks.slice(0, first))):
            first = self._row_classes[:] = 0
        scratch = (self._holders, np.empty(len(cover.baskets.parents), np.int64))
        classify_rows(self.data, cover.picks, cover.baskets, scratch, self._row_classes, first)
        self._picks = cover.picks
