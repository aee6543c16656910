"""Answering many requests from one search.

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
from spark_mining.miners.recommend.history import NO_ANSWER, Answers, History, Requests, filtered, owners
from spark_mining.miners.recommend.walks import Effort, search_one
from spark_mining.search.matches import build_forest, held_patterns

_SLACK = 1 + 1e-9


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


def settle(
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
