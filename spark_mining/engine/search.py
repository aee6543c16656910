"""All that a worker must know, beside the baskets, to search any branch."""

import math
import sys
import time
from dataclasses import dataclass

import numpy as np

from spark_mining.engine.summary.cover import Cover
from spark_mining.engine.summary.margins import Margins
from spark_mining.engine.summary.tiles import TileCover
from spark_mining.model.baskets import Vocabulary
from spark_mining.model.patterns import Patterns
from spark_mining.model.query import Dofia, Goal, Itemsets, Query

UNLIMITED = 1 << 40


@dataclass(frozen=True, kw_only=True)
class Search:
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
    floor: float = -math.inf
    """A score below which MINI wants no candidate for now."""
    cover: Cover | TileCover | None = None
    """The picks after which MINI's candidates are to be scored."""
    margins: Margins | None = None
    """MINI's null model, unless that is the paper's."""
    longest_ordinary: int = UNLIMITED
    """Longer baskets cannot carry one of MINI's candidates alone."""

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
            keep=None if isinstance(query.goal, Itemsets) else query.goal.k,
        )

    @property
    def is_overdue(self) -> bool:
        return time.time() >= self.deadline

    @property
    def is_ranked(self) -> bool:
        return not isinstance(self.goal, Itemsets)

    @property
    def emits_cubes(self) -> bool:
        return not self.goal.closed_only if isinstance(self.goal, Dofia) else self.goal.name == "frequent"
