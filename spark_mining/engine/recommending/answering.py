"""The best itemset for each of many requests, by as few searches as will prove them."""

import numpy as np

from spark_mining.engine.objectives import nothing
from spark_mining.engine.recommending import shortlists
from spark_mining.engine.recommending.history import Effort, History
from spark_mining.engine.recommending.requests import Answers, Requests, holds_all
from spark_mining.engine.threads import map_on_threads
from spark_mining.model.patterns import Patterns

SHORTLISTS = (64, 2048, 32_768)
_FEWEST_SHARING = 4
# What ranking and matching one entry of a shortlist costs, in the walker's units of work.
_ENTRY_WORK = 8_000


def answer(history: History, requests: Requests, effort: Effort) -> tuple[Patterns, np.ndarray]:
    """Patterns, and for each request the index of its best among them, or `NO_ANSWER`."""
    firsts, which = requests.distinct()
    requests = requests.take(firsts)
    answers = Answers(nothing(history.search), len(requests))
    possible = (requests.offers.sizes > 0) & holds_all(requests.offers, history.search.required)
    pending = np.flatnonzero(possible[requests.offer_of])

    # What is closed among all items on offer need not be so within one offer.
    for size in () if history.goal.closed_only else SHORTLISTS:
        if len(pending) < _FEWEST_SHARING:
            break
        # One request searched alone tells what the rest would cost. A shortlist may spend half of that.
        _search_each(history, requests, pending[:1], effort, answers)
        pending, budget = pending[1:], len(pending) * effort.work[-1] // 2
        if budget < size * _ENTRY_WORK:
            break
        unproven = shortlists.settle(history, requests, pending, size, budget, effort, answers)
        if unproven is None:
            break
        pending = unproven
    _search_each(history, requests, pending, effort, answers)
    return Patterns.concat(answers.parts), answers.choices[which]


def _search_each(
    history: History, requests: Requests, pending: np.ndarray, effort: Effort, answers: Answers
) -> None:
    def search(index: int) -> Patterns | None:
        return history.best(requests.offer(index), effort, requests.held_out(index))

    found = map_on_threads(search, pending.tolist(), effort.threads, effort.stop)
    for index, best in zip(pending, found, strict=True):
        if best:
            answers.add(best, index, 0)
