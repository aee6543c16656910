"""The best itemset for each of many requests, by as few searches as will prove them."""

from dataclasses import replace

import numpy as np

from spark_mining.data.patterns import Patterns
from spark_mining.miners.dofia import quality
from spark_mining.miners.recommend import shortlists, walks
from spark_mining.miners.recommend.history import NO_ANSWER, Answers, History, Requests, holds_all
from spark_mining.miners.recommend.shortlists import Open
from spark_mining.miners.recommend.walks import CELL_WORK, SETUP_WORK, Effort, Found, cells_of
from spark_mining.search.runner import map_on_threads

SHORTLISTS = (64, 2048, 32_768)
_FEWEST_SHARING, _MOST_PROBED = 4, 8
_MOST_TOGETHER, _MOST_CELLS_TOGETHER = 128, 1 << 18

# The rest are in the walker's units of work.
WORK_TOGETHER = SETUP_WORK // 2
"""What each request may add to a shared walk, before all get walks of their own."""
LEAST_SHORTLISTED = 4 * SETUP_WORK
"""Requests that cost less than this to search together are not worth a shortlist."""
_REQUEST_WORK = 100_000
_ENTRY_WORK = 20_000
"""What it costs to find, rank and match one entry of a shortlist."""


def answer(history: History, requests: Requests, effort: Effort) -> tuple[Patterns, np.ndarray]:
    """Patterns, and for each request the index of its best among them, or `NO_ANSWER`."""
    firsts, which = requests.distinct()
    requests = requests.take(firsts)
    answers = Answers(history.search.objective.nothing())
    possible = (requests.offers.sizes > 0) & holds_all(requests.offers, history.search.required)
    pending = np.flatnonzero(possible[requests.offer_of])
    still = Open(pending, history.search.objective.nothing(), np.full(len(pending), NO_ANSWER))

    cells = cells_of(history, requests.offers)[requests.offer_of[pending]]
    is_cheap = _REQUEST_WORK * len(pending) + CELL_WORK * cells.sum() < LEAST_SHORTLISTED
    # What is closed among all items on offer need not be so within one offer.
    if not (is_cheap or history.goal.closed_only):
        still = _shortlisted(history, requests, still, effort, answers)
    _finish(history, requests, still, effort, answers)

    patterns = Patterns.concat(answers.parts)
    order = quality.ranked(patterns, replace(history.search, keep=None))[0]
    return patterns, answers.best(order, len(requests))[which]


def _shortlisted(history: History, requests: Requests, still: Open, effort: Effort, answers: Answers) -> Open:
    """Try longer and longer shortlists, while one costs less than half of searching for what is open."""
    for most in SHORTLISTS:
        waiting, searches = len(still.pending), len(effort.work)
        if waiting < _FEWEST_SHARING:
            break
        # Searching for a few tells what the rest would cost.
        probed = np.arange(waiting) % max(64, waiting // _MOST_PROBED) == 0
        _finish(history, requests, still.take(probed), effort, answers)
        still = still.take(~probed)
        budget = sum(effort.work[searches:]) * len(still.pending) // int(2 * probed.sum())
        size = min(most, budget // _ENTRY_WORK)
        if 8 * size < most:
            break
        unproven = shortlists.settle(history, requests, still.pending, size, budget, effort, answers)
        if unproven is None:
            break
        still = unproven
    return still


def _finish(history: History, requests: Requests, still: Open, effort: Effort, answers: Answers) -> None:
    has_rival = still.rival_of != NO_ANSWER
    if not has_rival.all():
        _search(history, requests, still.take(~has_rival), effort, answers)
    if has_rival.any():
        answers.add(still.rivals, still.pending[has_rival], still.rival_of[has_rival])
        _search(history, requests.within_held(), still.take(has_rival), effort, answers)


def _search(history: History, requests: Requests, still: Open, effort: Effort, answers: Answers) -> None:
    """Search in batches, and then alone for each request whose batch ran over its budget."""

    def together(batch: np.ndarray) -> Found | None:
        if len(batch) == 1 or not walks.can_search_together(history):
            return None
        some, budget = still.take(batch), WORK_TOGETHER * len(batch)
        return walks.search_together(history, requests.take(some.pending), effort, some.floor, budget)

    def alone(place: int) -> Patterns | None:
        one = still.take(np.array([place]))
        return walks.search_one(history, requests.take(one.pending), effort, one.floor)

    offers = requests.offer_of[still.pending]
    batches = _batches(requests.offers.sizes[offers], cells_of(history, requests.offers)[offers])
    shared, left = map_on_threads(together, batches, effort.threads, effort.stop), []
    for batch, found in zip(batches, shared, strict=True):
        if found is None:
            left += batch.tolist()
        else:
            answers.add(found.patterns, still.pending[batch[found.requests]], np.arange(len(found.patterns)))
    for place, best in zip(left, map_on_threads(alone, left, effort.threads, effort.stop), strict=True):
        if best:
            answers.add(best, still.pending[place : place + 1], np.zeros(1, np.int64))


def _batches(offer_sizes: np.ndarray, cells: np.ndarray) -> list[np.ndarray]:
    """Offers of like size go together, so that a long one spoils no batch of short ones."""
    order = np.argsort(offer_sizes, kind="stable")
    shares = np.maximum(cells[order], _MOST_CELLS_TOGETHER // _MOST_TOGETHER)
    return np.split(order, np.flatnonzero(np.diff((np.cumsum(shares) - 1) // _MOST_CELLS_TOGETHER)) + 1)
