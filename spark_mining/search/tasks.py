"""Pieces of the search tree, and what comes back from searching them."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from spark_mining.data.patterns import Patterns

Position = tuple[int, ...]
"""The child indices that lead from the root to a node. Sorting by it gives depth-first order."""


@dataclass(frozen=True)
class Branch:
    """The subtrees under some children of one node. The root's children are the first-item prefixes.

    Child i adds `tail[i]` to the node's itemset and may go on to add any of `tail[i + 1 :]`. So the
    branch needs only the baskets that hold all of `prefix` and one of `tail[first:stop]`.
    """

    tail: np.ndarray
    first: int
    stop: int
    prefix: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    optional: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    """Items in every basket of the node, which a result may hold or not at the same count."""
    path: Position = ()
    min_count: int = 0
    """The least count that the bounds above this node left possible."""
    costs: np.ndarray | None = None
    """An estimate of the work under each of `tail`."""

    @property
    def position(self) -> Position:
        return (*self.path, self.first)


@dataclass(frozen=True)
class Task:
    branches: tuple[Branch, ...]
    budget: int
    """Units of work, each roughly a nanosecond's, after which the rest is handed back."""
    shallow: bool = False
    """Open only the branches' own children, judging each by its item counts and basket lengths alone,
    and hand back all below them. A runner can so divide a node whose baskets it cannot gather."""


@dataclass(frozen=True)
class Cost:
    """What an unranked result takes, or may take."""

    patterns: float = 0
    rules: float = 0
    """The most that could be cut from the patterns."""
    memory: float = 0
    """Bytes, at the peak."""
    work: float = 0
    """That of the search, and of making rows from what it found."""

    def __iter__(self) -> Iterator[float]:
        return iter((self.patterns, self.rules, self.memory, self.work))

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(*map(operator.add, self, other))

    def __mul__(self, factor: float) -> "Cost":
        return Cost(*(each * factor for each in self))

    def exceeds(self, limit: "Cost") -> bool:
        return any(map(operator.gt, self, limit))


@dataclass
class Outcome:
    """What one task found. A task has no other effect, so running it twice is harmless."""

    found: list[tuple[Position, Patterns]] = field(default_factory=list)
    """A ranked search gives its best. An unranked one gives all, as runs in depth-first order."""
    patterns: int = 0
    """How many result rows an unranked search found."""
    unexplored: list[Branch] = field(default_factory=list)
    nodes: int = 0
    work: int = 0
    cost: Cost = field(default_factory=Cost)
    """Of all that a metered search did and found."""
