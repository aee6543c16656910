"""Finding MINI's summary, under either null model: the searches that fill its pool, and the picks."""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from spark_mining.data.arrow import labelled, to_arrow
from spark_mining.data.patterns import Patterns, are_among, rounded
from spark_mining.data.results import Mined
from spark_mining.kernels.arrays import IndexedBaskets, Ragged
from spark_mining.miners.mini import Mini
from spark_mining.miners.mini.pool import SCORE_SLACK, MiniSearch, Pool, Summary, precedes
from spark_mining.search.count_chooser import BUDGET, Attempt
from spark_mining.search.job import Run
from spark_mining.search.objective import Scorer
from spark_mining.search.rounds import Rounds
from spark_mining.search.top_k import TopK

LN_10 = math.log(10)
_FIRST_POOL, _LARGEST_POOL = 400, 1_500
_FLOOR_MARGIN = 0.9
_LEAST_BATCH, _USUAL_BATCH = 16, 512


class MiniObjective(TopK[Mini]):
    """A score is −ln p. Each null model has a subclass."""

    search: MiniSearch
    pool_class: ClassVar[type[Pool]]
    candidates_a_step: ClassVar[int]
    """How many candidates one step of the lazy loop can use up."""

    @abstractmethod
    def own_search(self, run: Run) -> MiniSearch:
        """The job's search, with what the null model needs to know of the data."""

    @abstractmethod
    def no_picks(self) -> Any:
        """The cover before the first pick."""

    @abstractmethod
    def eligible_scores(self, sizes: np.ndarray) -> np.ndarray:
        """The score that an itemset of each size needs to be significant."""

    @abstractmethod
    def rescorer(self, data: IndexedBaskets | None) -> Any:
        """A function from finds and their floors to their scores, the picks those have seen, and the work."""

    @abstractmethod
    def own_columns(self, summary: Summary) -> dict[str, Any]:
        """`expected_count`, and any columns that only this model has."""

    @abstractmethod
    def own_details(self, summary: Summary, run: Run) -> tuple[dict[str, pa.Array], Ragged, np.ndarray]:
        """Its columns of the table "picks", then each set of picks that baskets hold, and how many do."""

    @abstractmethod
    def shortfall(self, log10_p: float, log10_cutoff: float) -> str:
        """A p-value that is not significant, in words."""

    @property
    def log_significance(self) -> float:
        return math.inf if self.goal.significance is None else math.log(self.goal.significance)

    def mine(self, run: Run) -> Mined:
        report = run.report
        with run.phase("search"):
            search = self.own_search(run)
            summary = self.solve(summarise, run, search)
        report.patterns, run.rounds.counters["steps"] = len(summary.picks), summary.steps
        if report.stop_reason != "time_limit":
            report.stop_reason = summary.stop_reason
            if not summary.picks and self.goal.significance is not None:
                run.why_empty = _none_significant(run.rounds, replace(search, min_count=report.min_count))
        return _objective(search).result(summary, run)

    def result(self, summary: Summary, run: Run) -> Mined:
        histories, picks = summary.histories, summary.patterns()
        table = self.table(
            picks,
            run.vocabulary,
            log10_p_initial=np.minimum(0.0, [history[:, 0].max() for history in histories]) / LN_10,
            log10_p=np.minimum(0.0, [history.max() for history in histories]) / LN_10,
            exact=np.array(summary.exact, bool),
            **self.own_columns(summary),
        )
        own, overlaps, baskets = self.own_details(summary, run)
        ranks = to_arrow(np.arange(1, len(picks) + 1))
        so_far = [rounded(np.maximum.accumulate(history.max(axis=0))) for history in histories]
        reasons = {
            "rank": ranks,
            **own,
            "log10_cutoff": to_arrow(np.minimum(0, -self.eligible_scores(picks.items.sizes) / LN_10)),
            "penalised_by": labelled(
                Ragged.of([np.flatnonzero(np.diff(each) > 0) for each in so_far]), ranks
            ),
        }
        tiles = {"ranks": labelled(overlaps, ranks), "baskets": to_arrow(baskets)}
        return Mined(table, run.report, details={"picks": pa.table(reasons), "tiles": pa.table(tiles)})

    def threshold(self, cutoff: Patterns | None) -> dict[str, Any]:
        return {"threshold": self.search.floor if cutoff is None else cutoff.scores["score"][0]}

    def nothing(self) -> Patterns:
        return super().nothing().scored(picks_seen=np.empty(0, np.int64))

    def scorer(self, data: IndexedBaskets | None) -> Scorer:
        rescore, retired = self.rescorer(data), self.search.cover.retired

        def score(found: Patterns, threshold: float) -> tuple[Patterns, int]:
            floors = np.maximum(self.eligible_scores(found.items.sizes), threshold) - SCORE_SLACK
            scores, seen, work = rescore(found, floors)
            found = found.scored(score=scores, picks_seen=np.full(len(found), seen)).keep(scores >= floors)
            return found.keep(~are_among(found.items, retired)), work

        return score

    def batch_size(self, usual: int, work: int) -> int:
        """Rescoring can cost far more than the walk, and comes in bursts that must not outrun the budget."""
        cover = self.search.cover
        if not len(cover):
            return usual
        return max(_LEAST_BATCH, min(max(usual, _USUAL_BATCH), work // cover.most_work_to_rescore()))

    def describe(self, best: Patterns) -> str:
        log10_p = min(0, -best.scores["score"][0]) / LN_10
        return f"{len(self.search.cover)} picks made, best log10 p of the rest {log10_p:,.1f}"

    def identity(self) -> tuple[Any, ...]:
        search = self.search
        picks = [each.tolist() for each in search.cover.picks] if len(search.cover) else []
        return picks, self.goal.significance, *[float(search.floor)] * math.isfinite(search.floor)


def _objective(search: MiniSearch) -> MiniObjective:
    objective = search.objective
    assert isinstance(objective, MiniObjective)
    return objective


def summarise(rounds: Rounds, search: Any, seed: Attempt[Summary] | None) -> Attempt[Summary]:
    """Pick until there are k, refilling the pool whenever a candidate outside it might be next."""
    goal, summary = search.goal, Summary(_objective(search).no_picks())
    refill = replace(_first_search(search, goal), cover=summary.cover, floor=_floor_from(seed, goal))
    while not summary.stop_reason:
        standing = replace(rounds, allowance=rounds.allowance - summary.work).explore(refill)
        summary.work += standing.work
        is_finished = not standing.pending
        if not is_finished and not search.is_overdue:
            break
        _pick_from(standing.found[0], refill, summary, rounds, goal, proven=is_finished)
        if not is_finished:
            summary = _better_of(summary, seed.answer) if seed else summary
            break
        floor = refill.floor if len(standing.found[0]) == refill.keep else -math.inf
        refill = replace(refill, keep=_next_pool(refill, summary, goal), cover=summary.cover, floor=floor)
    return Attempt(summary, search.min_count, summary.work, is_finished)


def _floor_from(seed: Attempt[Summary] | None, goal: Mini) -> float:
    """A guess at the last pick's score, from a summary at a higher count.

    A search that knows it can prune from its first node. A wrong guess costs a refill, and changes no pick.
    """
    is_cut = goal.max_candidates is not None or goal.max_steps is not None
    if seed is None or is_cut or len(seed.answer.picks) < goal.k or seed.answer.last_score <= 0:
        return -math.inf
    return seed.answer.last_score * _FLOOR_MARGIN


def _better_of(stopped: Summary, seed: Summary) -> Summary:
    """A stopped search's guesses are worse than the picks at a higher count, if those begin as it proved."""
    proven = sum(stopped.exact)
    ours, theirs = ([pick.items.values.tolist() for pick in each.picks[:proven]] for each in (stopped, seed))
    if len(seed.picks) <= proven or ours != theirs:
        return stopped
    return replace(seed, exact=[rank < proven for rank in range(len(seed.picks))])


def _next_pool(refill: MiniSearch, summary: Summary, goal: Mini) -> int:
    """Enough for the remaining picks at the last pool's yield. More would drag the threshold down."""
    assert refill.keep is not None
    gained = len(summary.picks) - len(refill.cover)
    if not gained:  # A shallow task cannot rescore its finds, so stale scores may have filled the pool.
        return 2 * refill.keep
    return 1 + min(refill.keep * (goal.k - len(summary.picks) - 1) // gained, _LARGEST_POOL)


def _first_search(search: MiniSearch, goal: Mini) -> MiniSearch:
    if goal.max_candidates is not None:
        # The cut comes before significance. One more candidate shows what was left out.
        return replace(search, goal=replace(goal, significance=None), keep=goal.max_candidates + 1)
    if goal.max_steps is not None:
        # The lazy loop cannot reach any further.
        return replace(search, keep=(goal.max_steps + 3) * _objective(search).candidates_a_step)
    return replace(search, keep=max(_FIRST_POOL, 2 * goal.k))


def _pick_from(
    found: Patterns, refill: MiniSearch, summary: Summary, rounds: Rounds, goal: Mini, proven: bool
) -> None:
    """Pick from one pool. If that leaves `summary.stop_reason` empty, the pool must be refilled."""
    # Whatever the search left out ranks after the last pattern that it kept.
    last = found.row(len(found) - 1) if len(found) == refill.keep else None
    is_cut = goal.max_candidates is not None or goal.max_steps is not None or not proven
    floor = -math.inf if is_cut else refill.floor if last is None else last.scores["score"][0] - SCORE_SLACK
    search = replace(refill, goal=goal)
    objective = _objective(search)
    floors = np.maximum(objective.eligible_scores(found.items.sizes), floor) - SCORE_SLACK
    pool = objective.pool_class(found, floors, search, rounds.runner)
    if goal.max_candidates is not None and last is not None:
        pool.alive[-1] = False

    while len(summary.picks) < goal.k:
        head = pool.head(summary)
        if goal.max_steps is not None and summary.steps > goal.max_steps:
            summary.stop_reason = "max_steps"
            return
        if head is None:
            summary.stop_reason = _reason_for_no_head(last, search, rounds, goal)
            return
        best = pool.candidates.row(head)
        leads = (
            best.scores["score"][0] > refill.floor + SCORE_SLACK if last is None else precedes(best, last)[0]
        )
        if not leads and not is_cut:
            return
        pool.pick(head, summary, exact=proven and bool(leads) and all(summary.exact))
    summary.stop_reason = "k_reached"


def _reason_for_no_head(last: Patterns | None, search: MiniSearch, rounds: Rounds, goal: Mini) -> str:
    """Why a pool that has run out ends the summary, or nothing if it is to be refilled."""
    if last is None:
        return "" if search.floor > -math.inf else "none_eligible"
    if goal.max_candidates is None:
        return ""
    return "max_candidates" if _is_any_eligible_from(last, search, rounds) else "none_eligible"


def _is_any_eligible_from(first_left_out: Patterns, search: MiniSearch, rounds: Rounds) -> bool:
    """Whether `max_candidates` cut a significant candidate, which would be among the best of those."""
    standing = replace(rounds, allowance=BUDGET).explore(search)
    eligible = standing.found[0]
    if standing.pending or not len(eligible):
        return bool(standing.pending)
    return bool(precedes(first_left_out, eligible.row(len(eligible) - 1))[0])


def _none_significant(rounds: Rounds, search: MiniSearch) -> str:
    """How far the best itemset falls short, if there is any."""
    objective = _objective(search)
    unchecked = replace(
        search, goal=replace(objective.goal, significance=None), keep=1, cover=objective.no_picks()
    )
    standing = replace(rounds, allowance=BUDGET / 8).explore(unchecked)
    best = standing.found[0]
    if not len(best):
        return ""
    log10_cutoff = -objective.eligible_scores(best.items.sizes)[0] / LN_10
    shortfall = objective.shortfall(-best.scores["score"][0] / LN_10, log10_cutoff)
    return (
        f"No itemset is significant: the best p-value{' found' * bool(standing.pending)} is {shortfall}. "
        "To rank them anyway, give `significance` none."
    )
