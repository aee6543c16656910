"""Searching a history for requests, many in one walk where setting up a walk would cost more than it.

Each request gets its own copy of the baskets, cut to its offer and with item codes of its own. No itemset
can then span two requests, so one walk over all the copies lists the itemsets of each.
"""

import threading
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from spark_mining.data import encoding
from spark_mining.data.errors import LimitError
from spark_mining.data.patterns import Patterns
from spark_mining.kernels.arrays import Baskets, Ragged, offsets_of
from spark_mining.kernels.offers import cut_to_offers
from spark_mining.kernels.state import ROUNDING
from spark_mining.miners.dofia import quality
from spark_mining.miners.recommend.history import History, Requests, owners
from spark_mining.search.objective import Search
from spark_mining.search.planner import root_branch
from spark_mining.search.tasks import Task
from spark_mining.search.worker import run_task

ANY_WORK = 1 << 60
# What setting up a walk costs, in the walker's units of work: once, and for each cell of the offered items.
SETUP_WORK, CELL_WORK = 1_000_000, 30


@dataclass
class Effort:
    """The limits on some searches, and what each of them cost."""

    threads: int
    deadline: float
    stop: threading.Event = field(default_factory=threading.Event)
    nodes: list[int] = field(default_factory=list)
    work: list[int] = field(default_factory=list)

    def nodes_as_column(self, rows: int) -> np.ndarray:
        """A column that adds up to the nodes opened, which is how a Spark task reports them."""
        return (np.arange(rows) == 0) * sum(self.nodes)


class Found(NamedTuple):
    patterns: Patterns
    requests: np.ndarray
    """The request that each pattern was found for."""


def cells_of(history: History, lists: Ragged) -> np.ndarray:
    """For each list, the most cells that the history can have once cut to it."""
    return np.diff(offsets_of(np.diff(history.data.holder_offsets)[lists.values])[lists.offsets])


def search_one(
    history: History, request: Requests, effort: Effort, floor: Patterns | None = None, budget: int = ANY_WORK
) -> Patterns | None:
    """The `search.keep` best itemsets, or None if over `budget`. Those below `floor` may be left out."""
    required = np.searchsorted(request.offers.values, history.search.required)
    found = _walk(history, replace(history.search, required=required), request, effort, floor, budget)
    return None if found is None else _in_history_codes(found, request.offers)


def can_search_together(history: History) -> bool:
    """Each request has its own codes for `must_contain`, so only closure can put those items in."""
    return history.best_is_closed or not len(history.search.required)


def search_together(
    history: History, requests: Requests, effort: Effort, floor: Patterns | None, budget: int
) -> Found | None:
    """A few itemsets for each request, among them its best unless that is below `floor`.

    None if over `budget`, which is likely for long offers, as no request's finds can raise a threshold.
    """
    goal = replace(history.goal, closed_only=history.best_is_closed)
    if floor is None and not goal.min_occupancy:
        goal = replace(goal, bound="none")
    search = replace(history.search, goal=goal, keep=None, required=history.search.required[:0])
    requests = requests.with_own_offers()
    found = _walk(history, search, requests, effort, floor, budget)
    if found is None:
        return None
    if search.objective.emits_cubes:
        found, _ = quality.expanded(found, search, 1)
    asking = owners(requests.offers)[found.items.values[found.items.offsets[:-1]]]
    kept = _may_be_best(found, asking, history)
    return Found(_in_history_codes(found.take(kept), requests.offers), asking[kept])


def _may_be_best(found: Patterns, asking: np.ndarray, history: History) -> np.ndarray:
    """Floats rule out all but the close calls, which spares the exact ranking most of the patterns."""
    goal, margin = history.goal, 1 + 8 * ROUNDING
    occupancy = quality.occupancies(found, goal)
    scores = quality.quality_of(goal, found.counts / history.search.baskets, occupancy)
    best = np.zeros(asking.max(initial=0) + 1)
    np.maximum.at(best, asking, np.where(occupancy >= goal.min_occupancy * margin, scores, 0))
    return np.flatnonzero(scores * margin >= best[asking])


def _walk(
    history: History, search: Search, requests: Requests, effort: Effort, floor: Patterns | None, budget: int
) -> Patterns | None:
    """Request i has offer i, and an item's code is its position among the values of all offers."""
    baskets, codes = _cut(history, requests), len(requests.offers.values)
    if floor is not None:
        # Under codes that no basket has and that sort last, it loses every tie that items would settle.
        floor = replace(floor, items=Ragged(floor.items.offsets, codes + np.arange(floor.items.offsets[1])))
        codes += len(floor.items.values)
    counts = np.bincount(baskets.items, np.repeat(baskets.weights, np.diff(baskets.offsets)), codes)
    setup = SETUP_WORK + CELL_WORK * int(cells_of(history, requests.offers).sum())
    if counts.max(initial=0) < search.min_count:
        effort.work.append(setup)
        return search.objective.nothing()
    search = replace(
        search,
        item_counts=counts.astype(np.int64),
        longest=int(requests.offers.sizes.max()),
        cutoff=floor,
        deadline=effort.deadline,
    )
    task = Task((root_branch(search),), budget)
    outcome = run_task(encoding.index(baskets, codes), search, task, effort.stop.is_set)
    effort.nodes.append(outcome.nodes)
    effort.work.append(setup + outcome.work)
    if outcome.unexplored and outcome.work < budget:
        raise LimitError(
            "`time_limit` passed before every query was answered. Raise it, or raise the threshold."
        )
    if outcome.unexplored:
        return None
    return Patterns.concat([search.objective.nothing(), *(found for _, found in outcome.found)])


def _cut(history: History, requests: Requests) -> Baskets:
    offers, held = requests.offers, requests.held
    rows, origins = cut_to_offers(history.data, offers)
    parts = [Baskets(*rows, history.weights(origins), history.data.lengths[origins])]
    if len(held.values):
        # Merging adds up the weights of equal rows, so a copy that weighs -1 cancels one basket.
        places = np.searchsorted(owners(offers) << 32 | offers.values, owners(held) << 32 | held.values)
        weights = np.where(held.sizes > 0, -1, 0)
        parts.append(Baskets(held.offsets, places, weights, requests.held_lengths))
    if history.common_length is not None:
        parts = [part._replace(lengths=np.full_like(part.lengths, history.common_length)) for part in parts]
    return encoding.merge(parts)


def _in_history_codes(found: Patterns, offers: Ragged) -> Patterns:
    return replace(found, items=Ragged(found.items.offsets, offers.values[found.items.values]))
