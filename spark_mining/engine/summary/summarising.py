"""Finding MINI's summary: the searches that fill its pool, and the picks from each."""

import math
from dataclasses import replace

from spark_mining.engine.counts import BUDGET, Attempt
from spark_mining.engine.objectives import SCORE_SLACK
from spark_mining.engine.rounds import Rounds
from spark_mining.engine.search import Search
from spark_mining.engine.summary.cover import Cover
from spark_mining.engine.summary.reranking import MarginsPool, PaperPool, Summary, precedes
from spark_mining.engine.summary.tiles import TileCover
from spark_mining.model.patterns import Patterns
from spark_mining.model.query import Mini

_FIRST_POOL = 400
_LARGEST_POOL = 1_500
_FLOOR_MARGIN = 0.9


def summarise(rounds: Rounds, search: Search, seed: Attempt[Summary] | None) -> Attempt[Summary]:
    """Pick until there are k, refilling the pool whenever a candidate outside it might be next."""
    goal = search.goal
    assert isinstance(goal, Mini)
    summary = Summary(no_picks(search))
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


def no_picks(search: Search) -> Cover | TileCover:
    if search.margins is None:
        return Cover.empty(search.baskets, search.distinct_items, search.item_counts)
    return TileCover.empty(search.margins, search.item_counts, search.distinct_items)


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
    proven = [pick.items.values.tolist() for pick in stopped.picks[: sum(stopped.exact)]]
    if len(seed.picks) <= len(proven) or proven != [
        pick.items.values.tolist() for pick in seed.picks[: len(proven)]
    ]:
        return stopped
    return replace(seed, exact=[rank < len(proven) for rank in range(len(seed.picks))])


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
        # The lazy loop cannot reach any further. A pick that is trimmed may retire one more candidate.
        return replace(search, keep=(goal.max_steps + 3) * (2 if search.margins else 1))
    return replace(search, keep=max(_FIRST_POOL, 2 * goal.k))


def _pick_from(
    found: Patterns, refill: Search, summary: Summary, rounds: Rounds, goal: Mini, proven: bool
) -> None:
    """Pick from one pool. If that leaves `summary.stop_reason` empty, the pool must be refilled."""
    # Whatever the search left out ranks after the last pattern that it kept.
    last = found.row(len(found) - 1) if len(found) == refill.keep else None
    is_cut = goal.max_candidates is not None or goal.max_steps is not None or not proven
    floor = -math.inf if is_cut else refill.floor if last is None else last.scores["score"][0] - SCORE_SLACK
    search = replace(refill, goal=goal)
    pool = (PaperPool if search.margins is None else MarginsPool)(found, floor, search, rounds.runner)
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


def _reason_for_no_head(last: Patterns | None, search: Search, rounds: Rounds, goal: Mini) -> str:
    """Why a pool that has run out ends the summary, or nothing if it is to be refilled."""
    if last is None:
        return "" if search.floor > -math.inf else "none_eligible"
    if goal.max_candidates is None:
        return ""
    return "max_candidates" if _is_any_eligible_from(last, search, rounds) else "none_eligible"


def _is_any_eligible_from(first_left_out: Patterns, search: Search, rounds: Rounds) -> bool:
    """Whether `max_candidates` cut a significant candidate, which would be among the best of those."""
    standing = replace(rounds, allowance=BUDGET).explore(search)
    eligible = standing.found[0]
    if standing.pending or not len(eligible):
        return bool(standing.pending)
    return bool(precedes(first_left_out, eligible.row(len(eligible) - 1))[0])
