"""MINI's sequential step: picking from a pool of candidates, each judged after the picks before it."""

from dataclasses import dataclass, field

import numpy as np

from spark_mining.engine.objectives import SCORE_SLACK, eligible_scores
from spark_mining.engine.ranking import rank_order, rounded
from spark_mining.engine.runner import Runner
from spark_mining.engine.search import Search
from spark_mining.engine.summary.cover import Cover, Profiles, rescore
from spark_mining.model.patterns import Patterns

_FIRST_BATCH = 32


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
    before, tied = score > bar, np.flatnonzero(score == bar)
    if len(tied):
        order = rank_order(Patterns.concat([patterns.take(tied), other]), np.zeros(len(tied) + 1))
        before[tied[order[: order.argmax()]]] = True
    return before


class Pool:
    """Candidates whose scores may be stale, and so too high: a penalty is never undone."""

    def __init__(self, candidates: Patterns, floor: float, search: Search, runner: Runner) -> None:
        self.candidates = candidates.scored(**{name: each.copy() for name, each in candidates.scores.items()})
        self.runner = runner
        self.floors = np.maximum(eligible_scores(search, candidates.items.sizes), floor) - SCORE_SLACK
        self.alive = candidates.scores["score"] >= self.floors
        self._profiled: tuple[int, np.ndarray, Profiles] | None = None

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
                stale = stale[np.argpartition(-score[stale], batch)[:batch]]
            history, work = self._rescore(stale, summary.cover, seen[stale] + 1, self.floors[stale])
            fresh[stale], known[stale] = np.minimum(score[stale], -history.max(axis=(0, 2))), True
            summary.work += work
            batch *= 4

        tied = np.flatnonzero(contenders & known & (rounded(fresh) == best))
        head, stepped = None, self.alive & (seen < picks)
        if len(tied):
            head = int(tied[rank_order(pool.take(tied), np.zeros(len(tied)))[0]])
            stepped &= precedes(pool, pool.scored(score=fresh).row(head))
        score[stepped], seen[stepped] = fresh[stepped], picks
        self.alive &= score >= self.floors
        summary.steps += int(stepped.sum())
        return head

    def pick(self, index: int, summary: Summary, exact: bool) -> None:
        chosen, cover = np.array([index]), summary.cover
        profile = self._profiles(chosen, cover)
        pattern = self.candidates.take(chosen)
        history, _ = rescore(pattern, cover, np.zeros(1, np.int64), np.full(1, -np.inf), lambda _: profile)
        summary.picks.append(pattern)
        summary.histories.append(history[:, 0])
        summary.exact.append(exact)
        summary.cover = cover.after(pattern.items.values, profile)
        self.alive[index] = False

    def _rescore(
        self, indices: np.ndarray, cover: Cover, since: np.ndarray, floors: np.ndarray
    ) -> tuple[np.ndarray, int]:
        return rescore(
            self.candidates.take(indices),
            cover,
            since,
            floors,
            lambda alive: self._profiles(indices[alive], cover),
        )

    def _profiles(self, indices: np.ndarray, cover: Cover) -> Profiles:
        """Where a pass over the baskets is a job, one pass for each pick serves the whole pool."""
        if self.runner.profiles_locally:
            return self.runner.profile(self.candidates.items.take(indices), cover)
        if self._profiled is None or self._profiled[0] != len(cover):
            alive = np.flatnonzero(self.alive)
            self._profiled = (
                len(cover),
                alive,
                self.runner.profile(self.candidates.items.take(alive), cover),
            )
        _, alive, profiles = self._profiled
        return profiles.take(np.searchsorted(alive, indices))
