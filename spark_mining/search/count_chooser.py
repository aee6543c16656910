"""Choosing a ranked miner's threshold: the lowest count at which its answer fits a fixed budget of work.

The choice is made on the driver, on a fixed schedule and a sample of fixed size, so that no runner,
machine or order of rows can change it.
"""

import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from spark_mining.data.encoding import cut_to, with_only
from spark_mining.data.query import LOWEST_DEFAULT_COUNT
from spark_mining.kernels.arrays import Baskets
from spark_mining.search.objective import Search
from spark_mining.search.planner import Schedule
from spark_mining.search.rounds import Rounds

Answer = TypeVar("Answer")

SAMPLE_CELLS = 9_000_000
BUDGET, _BUDGET_PER_CELL = 4_000_000_000, 500
"""The work of the whole way down the ladder."""
_FIRST_TRY, _LONGEST_FIRST_TRY = 1_200_000_000, 10_000_000_000
"""The work of a try at the lowest count, which comes before that, as most data allow it."""
_QUICK_WORK = 200_000_000
"""The scale of a first, short way down, which is made only under a time limit."""
_FEW_CELLS = 10_000
"""Up to this size, as in most groups, a second task costs more than it saves."""
_LONGEST_STEP = 8
_MERGING_WORK = 15
_SCHEDULE = Schedule(2, first_round=10_000_000, shortest_round=100_000_000, longest_round=10**9)


@dataclass(frozen=True)
class Attempt(Generic[Answer]):
    """What a ranked miner made of one count."""

    answer: Answer
    count: int
    work: int
    is_finished: bool
    """False if the allowance or the time ran out."""


Solver = Callable[[Rounds, Search, Attempt[Answer] | None], Attempt[Answer]]
"""Answers a search. A finished attempt at a higher count, if there is one, tells it what score to beat."""


def ladder(lowest: int, highest: int) -> list[int]:
    """Both ends, and between them 2 to 8, then four rungs to each doubling: 10, 12, 14, 16, 20."""
    counts, rung = [lowest], LOWEST_DEFAULT_COUNT
    while rung < highest:
        counts += [rung] * (rung > lowest)
        rung += 1 << max(0, rung.bit_length() - 3)
    return counts + [highest] * (highest > lowest)


def at_chosen_count(solver: Solver[Answer], rounds: Rounds, search: Search, patience: int) -> Attempt[Answer]:
    """The answer at the lowest count that fits the budget, which is `search.min_count` at best.

    `patience` is the work that each cell of the data adds to the first try.
    """
    sample, share = cut_to(rounds.runner.gather(SAMPLE_CELLS), SAMPLE_CELLS)
    driver = rounds.runner.on_driver(sample)
    cells = len(sample.items)
    schedule = _SCHEDULE if cells > _FEW_CELLS else replace(_SCHEDULE, slots=1)
    on_driver = replace(rounds, runner=driver, schedule=schedule)
    budgets = min(_FIRST_TRY + patience * cells, _LONGEST_FIRST_TRY), BUDGET + _BUDGET_PER_CELL * cells

    def on_fewer_rows(rounds: Rounds, search: Search, seed: Attempt[Answer] | None) -> Attempt[Answer]:
        """At a high count few items are left, so many baskets become equal and merge."""
        is_frequent = search.item_counts >= search.min_count
        if 4 * search.item_counts[is_frequent].sum() > 3 * search.item_counts.sum():
            return solver(rounds, search, seed)
        runner = driver.on_driver(with_only(sample, is_frequent))
        attempt = solver(replace(rounds, runner=runner), search, seed)
        return replace(attempt, work=attempt.work + _MERGING_WORK * cells)

    if share == 1:
        chosen = _descend(on_fewer_rows, on_driver, search, *budgets)
        # Only a user's choice puts data this small on the shuffled path, which must then do the search.
        is_final = rounds.runner.scans_locally or search.is_overdue
        return chosen if is_final else solver(rounds, replace(search, min_count=chosen.count), chosen)
    scaled = _scaled(search, sample, share)
    count = _descend(on_fewer_rows, replace(on_driver, checkpoints=None), scaled, *budgets).count
    counts = ladder(search.min_count, _highest_count(search))
    rung = bisect_right(counts, count / share) - 1 if count > math.ceil(search.min_count * share) else 0
    return at_given_count(solver, rounds, replace(search, min_count=counts[rung]))


def at_given_count(solver: Solver[Answer], rounds: Rounds, search: Search) -> Attempt[Answer]:
    """With a time limit, higher counts come first, so that a search that is stopped has their answer."""
    if search.deadline == math.inf:
        return solver(rounds, search, None)
    quick = _descend(solver, rounds, search, _FIRST_TRY, BUDGET)
    return quick if quick.count == search.min_count else solver(rounds, search, quick)


def _descend(
    solver: Solver[Answer], rounds: Rounds, search: Search, first_try: float, budget: float
) -> Attempt[Answer]:
    """Go down the ladder while the cost so far, and its growth, say that the next try will fit."""

    def attempt(rung: int, allowance: float, seed: Attempt[Answer] | None) -> Attempt[Answer]:
        return solver(replace(rounds, allowance=allowance), replace(search, min_count=counts[rung]), seed)

    counts = ladder(search.min_count, _highest_count(search))
    rung, too_low, growth = len(counts) - 1, -1, 1.0
    in_hand = None
    if search.deadline < math.inf and first_try > _QUICK_WORK:  # The time could all go on the first try.
        in_hand = _descend(solver, rounds, search, _QUICK_WORK, 3 * _QUICK_WORK)
        if in_hand.count == search.min_count:
            return in_hand
    first = attempt(0, first_try if rung else math.inf, None)
    if first.is_finished or search.is_overdue:
        return first if first.is_finished or in_hand is None else attempt(0, 0, in_hand)
    best = attempt(rung, math.inf, None)
    left = budget - best.work
    while rung > too_low + 1 and best.work * growth < left and not search.is_overdue:
        step = _step(best.work, growth, left, rung - too_low - 1)
        # A leap that fails must leave enough for a shorter one.
        lower = attempt(rung - step, left if step == 1 else left / 2, best)
        left -= lower.work
        measured = max(1.0, lower.work / max(best.work, 1)) ** (1 / step)
        if lower.is_finished:
            best, rung, growth = lower, rung - step, measured
        else:
            too_low, growth = rung - step, max(growth, measured)
    return best


def _step(work: int, growth: float, left: float, rungs: int) -> int:
    """As many rungs as should stay well inside what is left. Growth tends to rise as the count falls."""
    step = 1
    while step < min(rungs, _LONGEST_STEP) and work * (1.2 * growth) ** (step + 1) < left / 3:
        step += 1
    return step


def _highest_count(search: Search) -> int:
    counts = search.item_counts
    return int(counts[search.required].min() if len(search.required) else counts.max(initial=0))


def _scaled(search: Search, sample: Baskets, share: float) -> Search:
    """The search as if the sample were all the data. Baskets that lack a required item are not in it."""
    weights = np.repeat(sample.weights, np.diff(sample.offsets))
    held = np.bincount(sample.items, weights, len(search.item_counts))
    counts = np.ceil(np.maximum(held, search.item_counts * share)).astype(np.int64)
    baskets = max(int(search.baskets * share), int(sample.weights.sum()), int(counts.max()))
    return replace(
        search,
        baskets=baskets,
        item_counts=counts,
        min_count=max(LOWEST_DEFAULT_COUNT, math.ceil(search.min_count * share)),
        **search.objective.for_sample(baskets),
    )
