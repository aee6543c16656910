"""A search, and the interface through which a miner tells it what to look for."""

import math
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import pyarrow as pa

from spark_mining.data.arrow import labelled, to_arrow
from spark_mining.data.encoding import Vocabulary
from spark_mining.data.patterns import Patterns, rank_order, rounded
from spark_mining.data.query import Goal, Query
from spark_mining.data.results import Mined
from spark_mining.kernels import state
from spark_mining.kernels.arrays import IndexedBaskets, Ragged
from spark_mining.search.tasks import Cost

UNLIMITED = 1 << 40
_CELLS_PER_BATCH = 1 << 21

OwnGoal = TypeVar("OwnGoal", bound=Goal)
Scorer = Callable[[Patterns, float], tuple[Patterns, int]]
"""Takes the walker's finds and the threshold. Gives those that may rank, scored, and the work it took."""


@dataclass(frozen=True, kw_only=True)
class Search:
    """All that a worker must know, beside the baskets, to search any branch. A miner may add fields."""

    goal: Goal
    min_count: int
    min_size: int
    max_size: int
    baskets: int
    distinct_items: int
    item_counts: np.ndarray
    required: np.ndarray
    longest: int
    """A size that no itemset can pass."""
    max_patterns: int = sys.maxsize
    deadline: float = math.inf
    """Seconds since the epoch, after which workers hand everything back."""
    keep: int | None = None
    """How many of the best patterns a ranked search wants, or None for all."""
    cutoff: Patterns | None = None
    """The last of the `keep` best patterns known so far: the threshold that every task starts from."""
    quota: Cost | None = None
    """What a task may cost, for each unit of its budget, before it hands everything back."""
    is_trial: bool = False
    """A trial only adds up the cost of what it finds."""
    label_bytes: np.ndarray = field(default_factory=lambda: np.empty(0))
    """By item, what it takes in a result. Only a search with a quota needs it."""

    @classmethod
    def of(cls, query: Query, vocabulary: Vocabulary, min_count: int) -> "Search":
        return cls(
            goal=query.goal,
            min_count=min(min_count, UNLIMITED),
            min_size=min(query.constraints.min_size, UNLIMITED),
            max_size=min(query.constraints.max_size or UNLIMITED, UNLIMITED),
            baskets=vocabulary.baskets,
            distinct_items=vocabulary.distinct_items,
            item_counts=vocabulary.counts,
            required=vocabulary.required,
            longest=len(vocabulary.counts),
            keep=query.goal.top_k,
        )

    @property
    def objective(self) -> "Objective[Any]":
        return self.goal.objective_class()(self)

    @property
    def is_overdue(self) -> bool:
        return time.time() >= self.deadline


class Objective(ABC, Generic[OwnGoal]):
    """One miner's view of a search: how the walker is set up, how finds are ranked, and what rows they make.

    The defaults suit a miner that ranks closed itemsets by one number, `scores["score"]`, with no bound.
    """

    kernel: ClassVar[int] = state.UNRANKED
    """Which compiled score and bound the walker applies."""
    merge_work: ClassVar[int] = 200
    """What ranking one pattern costs in Python."""

    def __init__(self, search: Search) -> None:
        self.search = search
        self.goal: OwnGoal = search.goal  # type: ignore[assignment]

    @abstractmethod
    def mine(self, run: Any) -> Mined:
        """The whole answer, on the driver, given the `job.Run` whose baskets are loaded."""

    # The walker.

    @property
    def target(self) -> int:
        """Which itemsets the walker visits."""
        return state.CLOSED

    @property
    def emits_cubes(self) -> bool:
        return self.target == state.ALL

    def settings(self) -> dict[str, Any]:
        """Fields of `state.SETTINGS`."""
        search = self.search
        return {
            "target": self.target,
            "objective": self.kernel,
            "min_size": search.min_size,
            "max_size": search.max_size,
            "max_optional": UNLIMITED,
            "baskets": search.baskets,
            "distinct_items": search.distinct_items,
            "longest": min(search.longest, search.max_size),
            "longest_ordinary": UNLIMITED,
        } | self.threshold(search.cutoff)

    def threshold(self, cutoff: Patterns | None) -> dict[str, Any]:
        """The settings that make the walker skip whatever ranks after `cutoff`."""
        return {"threshold": -math.inf if cutoff is None else cutoff.scores["score"][0]}

    def tables(self) -> dict[str, Any]:
        """Arrays that the kernel reads, as keywords of `Walker`."""
        return {}

    def items_to_ship(self) -> np.ndarray:
        """Items that a worker needs in its baskets even where they are too rare to be in a result."""
        return np.empty(0, np.int32)

    def cost_of(self, found: Patterns) -> Cost:
        """Of the rows that these finds stand for, in a search that keeps them all."""
        return Cost(patterns=len(found))

    # The top k.

    def nothing(self) -> Patterns:
        """No patterns, with the columns that scored ones have."""
        return Patterns(Ragged.of([]), np.empty(0, np.int64), {"score": np.empty(0)})

    def scorer(self, data: IndexedBaskets | None) -> Scorer:
        """For one task. `data` is None if the task has only stand-ins for its baskets."""
        return lambda found, threshold: (found, 0)

    def batch_size(self, usual: int, work: int) -> int:
        """How many finds to score at a time, when the task has this much work left."""
        return usual

    def best_of(self, patterns: Patterns) -> Patterns:
        """The `search.keep` best, in order."""
        return patterns.take(rank_order(patterns, rounded(patterns.scores["score"]))[: self.search.keep])

    def merge(self, best: Patterns, found: Patterns) -> Patterns:
        """The best of a task's list and its new finds."""
        return self.best_of(Patterns.concat([best, found]))

    def cutoff_of(self, best: Patterns) -> Patterns | None:
        """The pattern that another must beat to be kept, if there is one yet."""
        search = self.search
        if search.keep is None or len(best) < search.keep:
            return search.cutoff
        last = best.row(len(best) - 1)
        return last if search.cutoff is None else self.best_of(Patterns.concat([last, search.cutoff])).row(0)

    def describe(self, best: Patterns) -> str:
        """The first of these, for a line of progress."""
        return f"best score {best.scores['score'][0]:,.3f}"

    def for_sample(self, baskets: int) -> dict[str, Any]:
        """The miner's own fields of the search, changed to suit a sample of this many baskets."""
        return {}

    def identity(self) -> tuple[Any, ...]:
        """What tells this search from others of the same job, count and k, for its checkpoint's name."""
        return [], None

    # The rows.

    def schema(self, vocabulary: Vocabulary) -> pa.Schema:
        return result_schema(self.goal, vocabulary.labels.type)

    def batches(
        self, patterns: Patterns, vocabulary: Vocabulary, **measures: Any
    ) -> Iterator[pa.RecordBatch]:
        """The patterns' rows in batches of bounded size. A measure is an array, or `Ragged` item codes."""
        schema = self.schema(vocabulary)
        measures |= {"items": patterns.items, "count": patterns.counts}
        measures["support"] = patterns.counts / self.search.baskets
        if self.goal.is_ranked:
            measures["rank"] = np.arange(1, len(patterns) + 1)
        for first, stop in bounded_runs(patterns.items.offsets[1:]):
            columns = [
                labelled(values.slice(first, stop), vocabulary.labels)
                if isinstance(values, Ragged)
                else to_arrow(values[first:stop])
                for values in map(measures.__getitem__, schema.names)
            ]
            yield pa.RecordBatch.from_arrays(columns, schema=schema)

    def table(self, patterns: Patterns, vocabulary: Vocabulary, **measures: Any) -> pa.Table:
        return pa.Table.from_batches(self.batches(patterns, vocabulary, **measures), self.schema(vocabulary))


def result_schema(goal: Goal, item_type: pa.DataType) -> pa.Schema:
    kinds = {int: pa.int64(), float: pa.float64(), bool: pa.bool_(), list: pa.list_(item_type)}
    return pa.schema({name: kinds[kind] for name, kind in goal.columns.items()})


def bounded_runs(cells_so_far: np.ndarray) -> Iterator[tuple[int, int]]:
    """Ranges of rows with about `_CELLS_PER_BATCH` items each, as Arrow's lists have 32-bit offsets."""
    first = 0
    while first < len(cells_so_far):
        stop = int(np.searchsorted(cells_so_far, cells_so_far[first] + _CELLS_PER_BATCH))
        yield first, stop
        first = stop
