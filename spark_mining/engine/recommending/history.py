"""Past baskets, indexed once, and what is sought in them."""

from dataclasses import dataclass, replace

import numpy as np

from spark_mining.engine import encoding
from spark_mining.engine.cleaning import Cleaned, census_of
from spark_mining.engine.search import UNLIMITED, Search
from spark_mining.kernels.indexing import rows_holding
from spark_mining.model.baskets import IndexedBaskets, Vocabulary
from spark_mining.model.patterns import Patterns
from spark_mining.model.query import Dofia, Query
from spark_mining.model.ragged import Ragged

METHODS = ("dofia", "maximal")


@dataclass(frozen=True)
class History:
    """One group's baskets. Nothing changes it, so threads and Spark's tasks can share one."""

    vocabulary: Vocabulary
    data: IndexedBaskets
    search: Search
    common_length: int | None
    """Were all baskets equally long, occupancy would rank by size. That is how the baseline is found."""

    @classmethod
    def of(cls, cleaned: Cleaned, query: Query, method: str, held_out: int = 0) -> "History":
        """`held_out` is how many baskets each search will leave out of n: none, or one."""
        baskets = max(1, cleaned.baskets.rows - held_out)
        min_count = query.min_count(baskets)
        vocabulary = encoding.choose_vocabulary(census_of(cleaned), query.constraints, min_count)
        data = encoding.index(encoding.encode(cleaned, vocabulary), len(vocabulary.labels))
        assert isinstance(query.goal, Dofia)
        if method == "maximal":
            goal = Dofia(quality="occupancy", bound=query.goal.bound)
        else:
            # An itemset's closure outranks it, so only a limit on size lets closedness change the best.
            limited = query.constraints.max_size is not None
            goal = replace(query.goal, closed_only=query.goal.closed_only and limited)
        search = replace(Search.of(query, vocabulary, min_count), goal=goal, baskets=baskets, keep=1)
        return cls(vocabulary, data, search, len(vocabulary.labels) if method == "maximal" else None)

    @property
    def goal(self) -> Dofia:
        assert isinstance(self.search.goal, Dofia)
        return self.search.goal

    @property
    def best_is_closed(self) -> bool:
        """Whether a search for the best itemset within one offer need only list the closed ones."""
        return self.goal.closed_only or self.search.max_size == UNLIMITED

    def with_true_lengths(self, patterns: Patterns, occupancy: str) -> Patterns:
        """The baseline's itemsets with the lengths that their real occupancy is computed from."""
        records = []
        for index in range(len(patterns)):
            rows = rows_holding(self.data, patterns.items.row(index))
            baskets = np.bincount(self.data.lengths[rows], self.weights(rows)).astype(np.int64)
            lengths = np.flatnonzero(baskets)
            pairs = np.column_stack([lengths, baskets[lengths]])
            records.append([pairs.prod(axis=1).sum()] if occupancy == "harmonic" else pairs.ravel())
        return replace(patterns, lengths=Ragged.of(records, np.int64))

    def weights(self, rows: np.ndarray) -> np.ndarray:
        return 1 << self.data.shifts[rows].astype(np.int64)
