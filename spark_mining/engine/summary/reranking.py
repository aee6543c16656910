"""MINI's sequential step: picking from a pool of candidates, each judged after the picks before it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from spark_mining.engine.objectives import SCORE_SLACK, eligible_scores
from spark_mining.engine.ranking import are_among, rank_order, rounded
from spark_mining.engine.runner import Runner
from spark_mining.engine.search import Search
from spark_mining.engine.summary import refining
from spark_mining.engine.summary.cover import Cover
from spark_mining.engine.summary.profiles import Profiles, Profiling
from spark_mining.engine.summary.rescoring import history_of, rescore
from spark_mining.engine.summary.tiles import TileCover
from spark_mining.model.patterns import Patterns

_FIRST_BATCH = 16
_PICK_WORK = 2_000_000
"""What a pick costs in Python, during which every other core waits."""


@dataclass
class Summary:
    """The picks so far."""

    cover: Cover | TileCover
    picks: list[Patterns] = field(default_factory=list)
    last_score: float = 0.0
    """That of the candidate that the last pick came from."""
    histories: list[np.ndarray] = field(default_factory=list)
    """For each pick, ln p by [test, picks made before it]. Only the paper's model has two tests."""
    also: list[np.ndarray] = field(default_factory=list)
    also_counts: list[np.ndarray] = field(default_factory=list)
    near_misses: list[int] = field(default_factory=list)
    profiling: Profiling = field(default_factory=Profiling)
    exact: list[bool] = field(default_factory=list)
    steps: int = 0
    work: int = 0
    stop_reason: str = ""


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

    def __init__(self, candidates: Patterns, floor: float, search: Search, runner: Runner) -> None:
        self.candidates = candidates.scored(**{name: each.copy() for name, each in candidates.scores.items()})
        self.search, self.runner = search, runner
        self.floors = np.maximum(eligible_scores(search, candidates.items.sizes), floor) - SCORE_SLACK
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
        self.alive[index] = False

    @abstractmethod
    def _rescore(self, indices: np.ndarray, summary: Summary) -> tuple[np.ndarray, int]:
        """These candidates' lowest scores under the picks that they have not seen, and the work it took."""

    @abstractmethod
    def _cover(self, index: int, summary: Summary) -> None:
        """Add this candidate's row, history and cells to the summary."""


class MarginsPool(Pool):
    def _rescore(self, indices: np.ndarray, summary: Summary) -> tuple[np.ndarray, int]:
        assert isinstance(summary.cover, TileCover)
        batch = self.candidates.take(indices)
        return summary.cover.rescore(batch, batch.scores["picks_seen"] + 1, self.floors[indices])

    def _cover(self, index: int, summary: Summary) -> None:
        cover, candidate, search = summary.cover, self.candidates.row(index), self.search
        assert isinstance(cover, TileCover)
        pick, holders = refining.trimmed(candidate, cover, search, self.runner)
        items, also = pick.items.values, refining.companions(pick, holders, cover, search, self.runner)
        summary.cover, near_misses = cover.after(
            candidate.items.values, items, also, search.required, self.runner.scan
        )
        summary.picks.append(Patterns(pick.items, pick.counts))
        summary.histories.append(cover.history_of(pick)[None])
        summary.also.append(also)
        summary.also_counts.append(holders.by_item[also])
        summary.near_misses.append(near_misses)
        summary.work += _PICK_WORK + 4 * int(search.item_counts[items].sum())
        if pick is not candidate:
            self.alive &= ~are_among(self.candidates.items, pick.items)


class PaperPool(Pool):
    _profiled: tuple[Cover, np.ndarray, Profiles] | None = None

    def _rescore(self, indices: np.ndarray, summary: Summary) -> tuple[np.ndarray, int]:
        assert isinstance(summary.cover, Cover)
        batch = self.candidates.take(indices)
        since, floors = batch.scores["picks_seen"] + 1, self.floors[indices]
        return rescore(
            batch, summary.cover, since, floors, lambda alive: self._profiles(indices[alive], summary)
        )

    def _cover(self, index: int, summary: Summary) -> None:
        cover, pick = summary.cover, self.candidates.row(index)
        assert isinstance(cover, Cover)
        profile = self._profiles(np.array([index]), summary)
        summary.picks.append(Patterns(pick.items, pick.counts))
        summary.histories.append(history_of(pick, profile, cover))
        summary.cover = cover.after(pick.items.values, profile.entries)
        summary.work += _PICK_WORK

    def _profiles(self, indices: np.ndarray, summary: Summary) -> Profiles:
        """Where a pass over the baskets is a job, one pass for each pick serves the whole pool."""
        cover = summary.cover
        assert isinstance(cover, Cover)
        if self._profiled is None or self._profiled[0] is not cover or not self._profiled[1][indices].all():
            wanted = np.zeros_like(self.alive) if self.runner.scans_locally else self.alive.copy()
            wanted[indices] = True
            profiling = partial(summary.profiling, self.candidates.items.take(np.flatnonzero(wanted)), cover)
            self._profiled = (cover, wanted, self.runner.scan(profiling, Profiles.add))
        _, wanted, profiles = self._profiled
        places = np.cumsum(wanted) - 1
        return profiles if len(indices) == places[-1] + 1 else profiles.take(places[indices])
