"""MINI's sequential step: picking from a pool of candidates, each judged after the picks before it."""

from dataclasses import dataclass, field

import numpy as np

from spark_mining.engine.objectives import SCORE_SLACK, eligible_scores
from spark_mining.engine.ranking import rank_order, rounded
from spark_mining.engine.runner import Runner
from spark_mining.engine.search import Search
from spark_mining.engine.summary.cover import Cover
from spark_mining.engine.summary.profiles import Profiles
from spark_mining.engine.summary.rescoring import history_of, rescore
from spark_mining.model.patterns import Patterns

_FIRST_BATCH = 16


@dataclass
class Summary:
    """The picks so far."""

    cover: Cover
    picks: list[Patterns] = field(default_factory=list)
    histories: list[np.ndarray] = field(default_factory=list)
    """For each pick, ln p by [model, picks made before it]."""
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


class Pool:
    """Candidates whose scores may be stale, and so too high: a penalty is never undone."""

    def __init__(self, candidates: Patterns, floor: float, search: Search, runner: Runner) -> None:
        self.candidates = candidates.scored(**{name: each.copy() for name, each in candidates.scores.items()})
        self.runner = runner
        self.floors = np.maximum(eligible_scores(search, candidates.items.sizes), floor) - SCORE_SLACK
        self.alive = candidates.scores["score"] >= self.floors
        self._profiled: tuple[Cover, np.ndarray, Profiles] | None = None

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
            lowest, work = self._rescore(stale, summary.cover)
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
        cover, pattern = summary.cover, self.candidates.row(index)
        profile = self._profiles(np.array([index]), cover)
        summary.picks.append(pattern)
        summary.histories.append(history_of(pattern, profile, cover))
        summary.exact.append(exact)
        summary.cover = cover.after(pattern.items.values, profile.entries)
        self.alive[index] = False

    def _rescore(self, indices: np.ndarray, cover: Cover) -> tuple[np.ndarray, int]:
        batch = self.candidates.take(indices)
        since, floors = batch.scores["picks_seen"] + 1, self.floors[indices]
        return rescore(batch, cover, since, floors, lambda alive: self._profiles(indices[alive], cover))

    def _profiles(self, indices: np.ndarray, cover: Cover) -> Profiles:
        """Where a pass over the baskets is a job, one pass for each pick serves the whole pool."""
        if self._profiled is None or self._profiled[0] is not cover or not self._profiled[1][indices].all():
            wanted = np.zeros_like(self.alive) if self.runner.profiles_locally else self.alive.copy()
            wanted[indices] = True
            itemsets = self.candidates.items.take(np.flatnonzero(wanted))
            self._profiled = (cover, wanted, self.runner.profile(itemsets, cover))
        _, wanted, profiles = self._profiled
        places = np.cumsum(wanted) - 1
        return profiles if len(indices) == places[-1] + 1 else profiles.take(places[indices])
