"""Finding MINI's summary: the searches that fill its pool, and the picks from each."""

import math
import time
from dataclasses import replace

from spark_mining.engine.objectives import SCORE_SLACK
from spark_mining.engine.rounds import Rounds
from spark_mining.engine.schedule import Schedule
from spark_mining.engine.search import Search
from spark_mining.engine.summary.cover import Cover
from spark_mining.engine.summary.reranking import Pool, Summary, precedes
from spark_mining.model.patterns import Patterns
from spark_mining.model.query import Mini

_FIRST_POOL = 400
_LARGEST_POOL = 1_500
ALLOWANCE = 9_000_000_000
"""The work allowed to a search that the user did not ask for."""
OVER_ALLOWANCE = "over_allowance"


def summarise(
    rounds: Rounds, search: Search, schedule: Schedule | None = None, allowance: float = math.inf
) -> Summary:
    """Pick until there are k, refilling the pool whenever a candidate outside it might be next."""
    goal = search.goal
    assert isinstance(goal, Mini)
    summary = Summary(Cover.empty(search.baskets, search.distinct_items, search.item_counts))
    refill = _first_search(search, goal)
    while not summary.stop_reason:
        standing = rounds.explore(refill, schedule, allowance - summary.work)
        summary.work += standing.work
        timed_out = bool(standing.pending) and time.time() >= search.deadline
        if standing.pending and not timed_out:
            summary.stop_reason = OVER_ALLOWANCE
            break
        _pick_from(standing.found[0], refill, summary, rounds, goal, proven=not timed_out)
        if timed_out:
            summary.stop_reason = "time_limit"
        refill = replace(refill, keep=_next_pool(refill, summary, goal), cover=summary.cover)
    return summary


def _next_pool(refill: Search, summary: Summary, goal: Mini) -> int:
    """Enough for the remaining picks at the last pool's yield. More would drag the threshold down."""
    assert refill.keep is not None
    gained = len(summary.picks) - len(refill.cover or ())
    if not gained:  # A shallow task cannot rescore its finds, so stale scores may have filled the pool.
        return 2 * refill.keep
    return 1 + min(refill.keep * (goal.k - len(summary.picks) - 1) // gained, _LARGEST_POOL)


def _first_search(search: Search, goal: Mini) -> Search:
    if goal.max_candidates is not None:
        # The cut comes before significance. One more candidate shows what was left out.
        return replace(search, goal=replace(goal, significance=None), keep=goal.max_candidates + 1)
    if goal.max_steps is not None:
        return replace(search, keep=goal.max_steps + 3)  # The lazy loop cannot reach any further.
    return replace(search, keep=max(_FIRST_POOL, 2 * goal.k))


def _pick_from(
    found: Patterns, refill: Search, summary: Summary, rounds: Rounds, goal: Mini, proven: bool
) -> None:
    """Pick from one pool. If that leaves `summary.stop_reason` empty, the pool must be refilled."""
    # Whatever the search left out ranks after the last pattern that it kept.
    last = found.row(len(found) - 1) if len(found) == refill.keep else None
    is_cut = goal.max_candidates is not None or goal.max_steps is not None or not proven
    floor = -math.inf if is_cut or last is None else last.scores["score"][0] - SCORE_SLACK
    pool = Pool(found, floor, replace(refill, goal=goal), rounds.runner)
    if goal.max_candidates is not None and last is not None:
        pool.alive[-1] = False

    while len(summary.picks) < goal.k:
        head = pool.head(summary)
        if goal.max_steps is not None and summary.steps > goal.max_steps:
            summary.stop_reason = "max_steps"
            return
        if head is None:
            if last is None:
                summary.stop_reason = "none_eligible"
            elif goal.max_candidates is not None:
                left_out = _is_any_eligible_from(last, replace(refill, goal=goal), rounds)
                summary.stop_reason = "max_candidates" if left_out else "none_eligible"
            return
        leads = last is None or bool(precedes(pool.candidates.row(head), last)[0])
        if not leads and not is_cut:
            return
        pool.pick(head, summary, exact=proven and leads and all(summary.exact))
    summary.stop_reason = "k_reached"


def _is_any_eligible_from(first_left_out: Patterns, search: Search, rounds: Rounds) -> bool:
    """Whether `max_candidates` cut a significant candidate, which would be among the best of those."""
    standing = rounds.explore(search, allowance=ALLOWANCE)
    eligible = standing.found[0]
    if standing.pending or not len(eligible):
        return bool(standing.pending)
    return bool(precedes(first_left_out, eligible.row(len(eligible) - 1))[0])
