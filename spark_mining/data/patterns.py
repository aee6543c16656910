"""Encoded itemsets with their measures, column by column, and the one order of ranked results."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.arrow import as_bytes, to_arrow, to_numpy
from spark_mining.kernels.arrays import Ragged


@dataclass(frozen=True)
class Patterns:
    items: Ragged
    """Ascending codes. A search over all itemsets emits cubes instead: see `kernels.cubes`."""
    counts: np.ndarray
    scores: dict[str, np.ndarray] = field(default_factory=dict)
    lengths: Ragged | None = None
    """The integers behind DOFIA's occupancy: Σ|t| if harmonic, (length, baskets) pairs if arithmetic."""

    def __len__(self) -> int:
        return len(self.counts)

    def take(self, indices: np.ndarray) -> "Patterns":
        return Patterns(
            self.items.take(indices),
            self.counts[indices],
            {name: values[indices] for name, values in self.scores.items()},
            None if self.lengths is None else self.lengths.take(indices),
        )

    def row(self, index: int) -> "Patterns":
        one = slice(index, index + 1)
        return Patterns(
            self.items.slice(index, index + 1),
            self.counts[one].copy(),
            {name: values[one].copy() for name, values in self.scores.items()},
            None if self.lengths is None else self.lengths.slice(index, index + 1),
        )

    def keep(self, mask: np.ndarray) -> "Patterns":
        return self if mask.all() else self.take(np.flatnonzero(mask))

    def scored(self, **scores: np.ndarray) -> "Patterns":
        return replace(self, scores=self.scores | scores)

    @staticmethod
    def concat(parts: Sequence["Patterns"]) -> "Patterns":
        lengths = [part.lengths for part in parts if part.lengths is not None]
        return Patterns(
            Ragged.concat([part.items for part in parts]),
            np.concatenate([part.counts for part in parts]),
            {name: np.concatenate([part.scores[name] for part in parts]) for name in parts[0].scores},
            Ragged.concat(lengths) if lengths else None,
        )


def rank_order(patterns: Patterns, score: np.ndarray) -> np.ndarray:
    """Indices by higher score, then higher count, then more items, then the item lists ascending."""
    order = np.argsort(-score)
    if not (score[order[1:]] == score[order[:-1]]).any():
        return order
    descending = {"score": score, "count": patterns.counts, "size": patterns.items.sizes}
    columns = [*map(to_arrow, descending.values()), as_bytes(patterns.items)]
    keys = [(name, "descending") for name in descending] + [("items", "ascending")]
    table = pa.RecordBatch.from_arrays(columns, [*descending, "items"])
    return to_numpy(pc.sort_indices(table, sort_keys=keys)).astype(np.int64)


def are_among(itemsets: Ragged, others: Ragged) -> np.ndarray:
    if not itemsets.rows or not others.rows:
        return np.zeros(itemsets.rows, bool)
    return to_numpy(pc.is_in(as_bytes(itemsets), value_set=as_bytes(others)))


def rounded(score: np.ndarray) -> np.ndarray:
    """MINI's score as it is compared: to nine decimals, so that rounding noise cannot break a tie."""
    return score.round(9) + 0.0
