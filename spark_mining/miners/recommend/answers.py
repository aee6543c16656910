"""The best itemset for each of many requests, by as few searches as will prove them.

The best itemsets among all that any request is offered form a shortlist. A request's answer is the first
of them that lies within its own offer. If it leaves a basket out, the entries within that basket are
scored again, and the winner stands only if no itemset beyond the shortlist could have overtaken it.
Failing that, the first entry that is on offer but not within the basket is a rival: its score has not
changed, so only an itemset within the basket can beat it.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spark_mining.data.patterns import Patterns
from spark_mining.kernels.arrays import Ragged
from spark_mining.miners.dofia import quality
from spark_mining.miners.recommend.history import (
    CELL_WORK,
    NO_ANSWER,
    SETUP_WORK,
    Effort,
    History,
    Requests,
    cells_of,
    distinct,
    filtered,
    holds_all,
    owners,
    search_one,
    search_together,
)
from spark_mining.search.matches import build_forest, held_patterns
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
_SLACK = 1 + 1e-9


class Answers:
    """Patterns, each put forward for some requests."""

    def __init__(self, none: Patterns) -> None:
        self.parts, self._size = [none], 0
        self._requests, self._choices = [none.counts], [none.counts]

    def add(self, patterns: Patterns, requests: np.ndarray, choices: np.ndarray) -> None:
        """Put pattern `choices[i]` forward for `requests[i]`."""
        chosen, which = np.unique(choices, return_inverse=True)
        self._requests.append(requests)
        self._choices.append(self._size + which)
        self.parts.append(patterns.take(chosen))
        self._size += len(chosen)

    def best(self, order: np.ndarray, requests: int) -> np.ndarray:
        """For each request, the first of its patterns in `order`, or `NO_ANSWER` if none is there."""
        ranks, first = np.full(self._size, len(order)), np.full(requests, len(order))
        ranks[order] = np.arange(len(order))
        np.minimum.at(first, np.concatenate(self._requests), ranks[np.concatenate(self._choices)])
        return np.append(order, NO_ANSWER)[first]


class Open(NamedTuple):
    """Requests that are still to be answered, and the rival of each that has one."""

    pending: np.ndarray
    rivals: Patterns
    """Best first."""
    rival_of: np.ndarray

    def take(self, which: np.ndarray) -> "Open":
        return Open(self.pending[which], self.rivals, self.rival_of[which])

    @property
    def floor(self) -> Patterns | None:
        """A pattern that no answer ranks below."""
        return None if NO_ANSWER in self.rival_of else self.rivals.row(self.rival_of.max())


def answer(history: History, requests: Requests, effort: Effort) -> tuple[Patterns, np.ndarray]:
    """Patterns, and for each request the index of its best among them, or `NO_ANSWER`."""
    # Equal requests are answered once.
    columns = np.column_stack([requests.offer_of, distinct(requests.held)[1], requests.held_lengths])
    firsts, which = distinct(Ragged(3 * np.arange(len(requests) + 1), columns.ravel()))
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
        if (unproven := _settle(history, requests, still.pending, size, budget, effort, answers)) is None:
            break
        still = unproven
    return still


def _finish(history: History, requests: Requests, still: Open, effort: Effort, answers: Answers) -> None:
    has_rival = still.rival_of != NO_ANSWER
    if not has_rival.all():
        _search(history, requests, still.take(~has_rival), effort, answers)
    if has_rival.any():
        answers.add(still.rivals, still.pending[has_rival], still.rival_of[has_rival])
        _search(history, requests.offering(requests.held), still.take(has_rival), effort, answers)


def _search(history: History, requests: Requests, still: Open, effort: Effort, answers: Answers) -> None:
    """Search in batches, and then alone for each request whose batch ran over its budget."""

    def together(batch: np.ndarray) -> tuple[Patterns, np.ndarray] | None:
        if len(batch) == 1:
            return None
        some, budget = still.take(batch), WORK_TOGETHER * len(batch)
        return search_together(history, requests.take(some.pending), effort, some.floor, budget)

    def alone(place: int) -> Patterns | None:
        one = still.take(np.array([place]))
        return search_one(history, requests.take(one.pending), effort, one.floor)

    offers = requests.offer_of[still.pending]
    batches = _batches(requests.offers.sizes[offers], cells_of(history, requests.offers)[offers])
    shared, left = map_on_threads(together, batches, effort.threads, effort.stop), []
    for batch, found in zip(batches, shared, strict=True):
        if found is None:
            left += batch.tolist()
        else:
            patterns, asking = found
            answers.add(patterns, still.pending[batch[asking]], np.arange(len(patterns)))
    for place, best in zip(left, map_on_threads(alone, left, effort.threads, effort.stop), strict=True):
        if best:
            answers.add(best, still.pending[place : place + 1], np.zeros(1, np.int64))


def _batches(offer_sizes: np.ndarray, cells: np.ndarray) -> list[np.ndarray]:
    """Offers of like size go together, so that a long one spoils no batch of short ones."""
    order = np.argsort(offer_sizes, kind="stable")
    shares = np.maximum(cells[order], _MOST_CELLS_TOGETHER // _MOST_TOGETHER)
    return np.split(order, np.flatnonzero(np.diff((np.cumsum(shares) - 1) // _MOST_CELLS_TOGETHER)) + 1)


def _settle(
    history: History,
    requests: Requests,
    pending: np.ndarray,
    size: int,
    budget: int,
    effort: Effort,
    answers: Answers,
) -> Open | None:
    """Add to `answers` what a shortlist of `size` proves. Returns the rest, or None if over `budget`."""
    waiting = requests.take(pending)
    rise = _largest_rise(history, waiting.held_lengths)
    # An itemset just short of `min_occupancy` can reach it once a long basket is left out.
    lenient = replace(history.goal, min_occupancy=history.goal.min_occupancy / float(rise.max()))
    # What is closed once a basket is left out was so before.
    lenient = replace(lenient, closed_only=history.best_is_closed and waiting.offers.rows == 1)
    wider = replace(history, search=replace(history.search, goal=lenient, keep=size))
    everything = Requests.of(Ragged.of([np.unique(waiting.offers.values)]))
    entries = search_one(wider, everything, effort, budget=budget)
    if entries is None or not len(entries):
        return None if entries is None else Open(pending[:0], entries, pending[:0])

    shortlist = _Shortlist(history, entries)
    is_whole = len(entries) < size
    last_score = quality.ranked(entries, history.search)[2][-1]
    unproven, rival_of = np.zeros(len(pending), bool), np.empty(len(pending), np.int64)
    for first, touched in shortlist.within(waiting.held):
        part = np.arange(first, first + touched.rows)
        patterns, scores, choices, rival_of[part] = shortlist.choose(waiting.take(part), touched)
        found = choices < len(patterns)
        is_clear = (rise[part] == 1) | (np.append(scores, 0)[choices] > last_score * rise[part])
        proven = found & (is_whole | is_clear)
        answers.add(patterns, pending[part[proven]], choices[proven])
        unproven[part] = ~(proven | is_whole)
    return Open(pending, entries, rival_of).take(unproven)


def _largest_rise(history: History, held_lengths: np.ndarray) -> np.ndarray:
    """The most that leaving out each basket can multiply an occupancy by, and so any of the qualities.

    The itemset keeps u ≥ `min_count` baskets. An arithmetic mean of u + 1 ratios grows by at most
    (u + 1) / u. A harmonic one grows most if all that remain are the shortest baskets of the history.
    """
    if not held_lengths.any():
        return np.ones(len(held_lengths))
    u, shortest = history.search.min_count, history.common_length or history.data.lengths[0]
    harmonic = (u + held_lengths / shortest) / (u + 1)
    rise = harmonic if history.goal.occupancy == "harmonic" else (u + 1) / u
    # One basket's request stays above 1 even where nothing can rise, as ties may then fall differently.
    return np.where(held_lengths > 0, rise * _SLACK, 1.0)


class _Shortlist:
    def __init__(self, history: History, entries: Patterns) -> None:
        self.history, self.entries = history, entries
        self.forest = build_forest(np.zeros(len(entries), np.int32), entries.items, 1)

    def within(self, lists: Ragged) -> Iterator[tuple[int, Ragged]]:
        """Runs of the lists, as the first one's row and the entries that each holds, best first."""
        groups, items = np.zeros(lists.rows, np.int32), len(self.history.vocabulary.labels)
        return held_patterns(self.forest, groups, lists, items)

    def choose(
        self, requests: Requests, touched: Ragged
    ) -> tuple[Patterns, np.ndarray, np.ndarray, np.ndarray]:
        """Qualified patterns in rank order, their qualities, each request's first, and its rival.

        `touched` are the entries within each left-out basket. With no first, it is the number of patterns.
        """
        entries, search, asking = self.entries, self.history.search, owners(touched)
        variants, variant_of = np.unique(
            requests.held_lengths[asking] * len(entries) + touched.values, return_inverse=True
        )
        lengths, origins = np.divmod(variants, len(entries))
        everything = Patterns.concat([entries, self._less_one(entries.take(origins), lengths)])

        frequent = np.flatnonzero(everything.counts >= search.min_count)
        order, _, scores = quality.ranked(everything.take(frequent), replace(search, keep=None))
        ranks = np.full(len(everything), len(order))
        ranks[frequent[order]] = np.arange(len(order))
        rivals = self._rivals(requests, touched, qualifies=ranks < len(order))
        firsts = np.where(rivals == NO_ANSWER, len(order), ranks[rivals])
        np.minimum.at(firsts, asking, ranks[len(entries) + variant_of])
        return everything.take(frequent[order]), scores[order], firsts, rivals

    def _rivals(self, requests: Requests, touched: Ragged, qualifies: np.ndarray) -> np.ndarray:
        """The touched entries are among those on offer, so a rival is where the two lists first differ."""
        rivals = np.full(len(requests), NO_ANSWER)
        touched = filtered(touched, qualifies[touched.values])
        for first, offered in self.within(requests.offers):
            offered = filtered(offered, qualifies[offered.values])
            some = np.flatnonzero((requests.offer_of >= first) & (requests.offer_of < first + offered.rows))
            offers, own = requests.offer_of[some] - first, touched.take(some)
            starts, rows = offered.offsets[offers], owners(own)
            beside = offered.values[(starts - own.offsets[:-1])[rows] + np.arange(len(rows))]
            places = starts + filtered(own, own.values == beside).sizes
            exists = places < offered.offsets[offers + 1]
            rivals[some[exists]] = offered.values[places[exists]]
        return rivals

    def _less_one(self, patterns: Patterns, lengths: np.ndarray) -> Patterns:
        """Each pattern as it would be with one basket fewer, of the given length."""
        assert patterns.lengths is not None
        offsets, values = patterns.lengths
        if self.history.goal.occupancy == "harmonic":
            remaining = Ragged(offsets, values - lengths)
        else:
            pairs = values.reshape(-1, 2).copy()
            pairs[:, 1] -= pairs[:, 0] == np.repeat(lengths, patterns.lengths.sizes // 2)
            remaining = filtered(Ragged(offsets, pairs.ravel()), np.repeat(pairs[:, 1] > 0, 2))
        return Patterns(patterns.items, patterns.counts - 1, lengths=remaining)
