"""MINI's sequential step: picking from a pool of candidates, each judged after the picks before it."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spark_mining.data.patterns import Patterns, rank_order, rounded
from spark_mining.kernels.arrays import Ragged
from spark_mining.search.objective import Search
from spark_mining.search.runner import Runner

SCORE_SLACK = 1e-9
_FIRST_BATCH = 16
_PICK_WORK = 2_000_000
"""What a pick costs in Python, during which every other core waits."""


@dataclass(frozen=True, kw_only=True)
class MiniSearch(Search):
    cover: Any = None
    """The picks after which the candidates are to be scored."""
    floor: float = -math.inf
    """A score below which no candidate is wanted for now."""


@dataclass
class Summary:
    """The picks so far."""

    cover: Any
    """The cells that they cover, in the form that the null model needs."""
    picks: list[Patterns] = field(default_factory=list)
    last_score: float = 0.0
    """That of the candidate that the last pick came from."""
    histories: list[np.ndarray] = field(default_factory=list)
    """For each pick, ln p by [test, picks made before it]. Only the paper's model has two tests."""
    exact: list[bool] = field(default_factory=list)
    steps: int = 0
    work: int = 0
    stop_reason: str = ""

    def patterns(self) -> Patterns:
        return Patterns.concat([Patterns(Ragged.of([]), np.empty(0, np.int64)), *self.picks])


def precedes(patterns: Patterns, other: Patterns) -> np.ndarray:
    """Which of `patterns` rank before the one pattern `other`, or are it."""
    score, bar = rounded(patterns.scores["score"]), rounded(other.scores["score"])[0]
    before, tied = score >= bar, np.flatnonzero(score == bar)
    if len(tied) > 1 or (len(tied) and not np.array_equal(patterns.items.row(tied[0]), other.items.values)):
        order = rank_order(Patterns.concat([patterns.take(tied), other]), np.zeros(len(tied) + 1))
        before[tied[order[order.argmax() + 1 :]]] = False
    return before


class Pool(ABC):
    """Candidates whose scores may be stale, and so too high: a penalty is never undone."""

    def __init__(self, candidates: Patterns, floors: np.ndarray, search: MiniSearch, runner: Runner) -> None:
        self.candidates = candidates.scored(**{name: each.copy() for name, each in candidates.scores.items()})
        self.floors, self.search, self.runner = floors, search, runner
        self.alive = candidates.scores["score"] >= self.floors

    def head(self, summary: Summary) -> int | None:
        """The best candidate after the summary's picks, by the paper's lazy loop, taken in batches.

        A batch may rescore more than the loop would have. Those scores are thrown away, so that
        `summary.steps` counts the paper's steps whatever the batch size.
        """
        pool, picks = self.candidates, len(summary.cover)
        score, seen = pool.scores["score"], pool.scores["picks_seen"]
        fresh, known = score.copy(), seen == picks
        batch = _FIRST_BATCH
        while True:
            contenders = self.alive & (fresh >= self.floors)
            best = rounded(fresh[contenders & known]).max(initial=-np.inf)
            stale = np.flatnonzero(contenders & ~known & (rounded(score) >= best))
            if not len(stale):
                break
            if len(stale) > batch:
                stale = stale[np.sort(np.argpartition(-score[stale], batch)[:batch])]
            lowest, work = self._rescore(stale, summary)
            fresh[stale], known[stale] = np.minimum(score[stale], lowest), True
            summary.work += work
            batch *= 4

        tied = np.flatnonzero(contenders & known & (rounded(fresh) == best))
        head, stepped = None, self.alive & (seen < picks)
        if len(tied):
            head = int(tied[rank_order(pool.take(tied), np.zeros(len(tied)))[0] if len(tied) > 1 else 0])
            stepped &= precedes(pool, pool.scored(score=fresh).row(head))
        score[stepped], seen[stepped] = fresh[stepped], picks
        self.alive &= score >= self.floors
        summary.steps += int(stepped.sum())
        return head

    def pick(self, index: int, summary: Summary, exact: bool) -> None:
        self._cover(index, summary)
        summary.last_score = self.candidates.scores["score"][index]
        summary.exact.append(exact)
        summary.work += _PICK_WORK
        self.alive[index] = False

    @abstractmethod
    def _rescore(self, indices: np.ndarray, summary: Summary) -> tuple[np.ndarray, int]:
        """These candidates' lowest scores under the picks that they have not seen, and the work it took."""

    @abstractmethod
    def _cover(self, index: int, summary: Summary) -> None:
        """Add this candidate's row, history and cells to the summary."""
