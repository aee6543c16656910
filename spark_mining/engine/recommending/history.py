"""Past baskets, indexed once, and the search for the best itemsets among the items on offer."""

import threading
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from spark_mining.engine import encoding
from spark_mining.engine.cleaning import Cleaned, census_of
from spark_mining.engine.objectives import nothing
from spark_mining.engine.planner import root_branch
from spark_mining.engine.search import Search
from spark_mining.engine.worker import run_task
from spark_mining.kernels.indexing import rows_holding
from spark_mining.model.baskets import Baskets, IndexedBaskets, Vocabulary
from spark_mining.model.errors import LimitError
from spark_mining.model.patterns import Patterns
from spark_mining.model.query import Dofia, Query
from spark_mining.model.ragged import Ragged
from spark_mining.model.tasks import Task

METHODS = ("dofia", "maximal")
ANY_WORK = 1 << 60
# What setting up a search costs, in the walker's units of work: once, and for each cell of the offered items.
_SETUP_WORK, _CELL_WORK = 1_000_000, 60


class HeldOut(NamedTuple):
    """A basket to take out of every count: those of its items that are on offer, and |t|."""

    items: np.ndarray
    length: int


@dataclass
class Effort:
    """The limits on some searches, and what each of them cost."""

    threads: int
    deadline: float
    stop: threading.Event = field(default_factory=threading.Event)
    nodes: list[int] = field(default_factory=list)
    work: list[int] = field(default_factory=list)

    def nodes_as_column(self, rows: int) -> np.ndarray:
        """A column that adds up to the nodes opened, which is how a Spark task reports them."""
        return (np.arange(rows) == 0) * sum(self.nodes)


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

    def best(
        self, offer: np.ndarray, effort: Effort, held_out: HeldOut | None = None, budget: int = ANY_WORK
    ) -> Patterns | None:
        """The `search.keep` best itemsets within `offer` (ascending codes), or None if over `budget`."""
        baskets = self._cut_to(offer, held_out)
        counts = np.bincount(baskets.items, np.repeat(baskets.weights, np.diff(baskets.offsets)), len(offer))
        setup = _SETUP_WORK + _CELL_WORK * int(self.vocabulary.counts[offer].sum())
        if counts.max(initial=0) < self.search.min_count:
            effort.work.append(setup)
            return nothing(self.search)
        search = replace(
            self.search,
            item_counts=counts.astype(np.int64),
            required=np.searchsorted(offer, self.search.required),
            longest=len(offer),
            deadline=effort.deadline,
        )
        task = Task((root_branch(search),), budget)
        outcome = run_task(encoding.index(baskets, len(offer)), search, task, effort.stop.is_set)
        effort.nodes.append(outcome.nodes)
        effort.work.append(setup + outcome.work)
        if outcome.unexplored and outcome.work < budget:
            raise LimitError(
                "`time_limit` passed before every query was answered. Raise it, or raise the threshold."
            )
        if outcome.unexplored:
            return None
        ((_, found),) = outcome.found
        return replace(found, items=Ragged(found.items.offsets, offer[found.items.values]))

    def _cut_to(self, offer: np.ndarray, held_out: HeldOut | None) -> Baskets:
        """The baskets with only the offered items, which become their positions in `offer`."""
        data = self.data
        holders = Ragged(data.holder_offsets, data.holders).take(offer)
        by_row = np.argsort(holders.values, kind="stable")
        owners = holders.values[by_row]
        starts = np.flatnonzero(np.diff(owners, prepend=-1))
        items = np.repeat(np.arange(len(offer), dtype=np.int32), holders.sizes)[by_row]
        rows = owners[starts]
        parts = [Baskets(np.append(starts, len(items)), items, self._weights(rows), data.lengths[rows])]
        if held_out is not None:
            # Merging adds up the weights of equal rows, so a copy that weighs -1 cancels one basket.
            copy = Ragged.of([np.searchsorted(offer, held_out.items)])
            parts.append(Baskets(*copy, np.array([-1]), np.array([held_out.length], np.int32)))
        if self.common_length is not None:
            parts = [part._replace(lengths=np.full_like(part.lengths, self.common_length)) for part in parts]
        return encoding.merge(parts)

    def with_true_lengths(self, patterns: Patterns, occupancy: str) -> Patterns:
        """The baseline's itemsets with the lengths that their real occupancy is computed from."""
        records = []
        for index in range(len(patterns)):
            rows = rows_holding(self.data, patterns.items.row(index))
            baskets = np.bincount(self.data.lengths[rows], self._weights(rows)).astype(np.int64)
            lengths = np.flatnonzero(baskets)
            pairs = np.column_stack([lengths, baskets[lengths]])
            records.append([pairs.prod(axis=1).sum()] if occupancy == "harmonic" else pairs.ravel())
        return replace(patterns, lengths=Ragged.of(records, np.int64))

    def _weights(self, rows: np.ndarray) -> np.ndarray:
        return 1 << self.data.shifts[rows].astype(np.int64)
