"""Encoded itemsets with their measures, column by column."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from spark_mining.model.ragged import Ragged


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
