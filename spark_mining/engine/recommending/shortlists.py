"""Answering many requests from one search.

The best itemsets among all that any request is offered form a shortlist. A request's answer is the first
of them that lies within its own offer. If it leaves a basket out, the entries within that basket are
scored again, and the winner stands only if no itemset beyond the shortlist could have overtaken it.
"""

from dataclasses import replace

import numpy as np

from spark_mining.engine import quality
from spark_mining.engine.applying.prefix_tree import build_forest, held_patterns
from spark_mining.engine.recommending.history import Effort, History
from spark_mining.engine.recommending.requests import Answers, Requests, filtered, owners
from spark_mining.model.patterns import Patterns
from spark_mining.model.ragged import Ragged

_PAIRS_AT_ONCE = 1 << 22
_SLACK = 1 + 1e-9


def settle(
    history: History,
    requests: Requests,
    pending: np.ndarray,
    size: int,
    budget: int,
    effort: Effort,
    answers: Answers,
) -> np.ndarray | None:
    """Add to `answers` what a shortlist of `size` proves. Returns the rest, or None if over `budget`."""
    waiting = requests.take(pending)
    rise = _largest_rise(history, waiting.held_lengths)
    # An itemset just short of `min_occupancy` can reach it once a long basket is left out.
    lenient = replace(history.goal, min_occupancy=history.goal.min_occupancy / float(rise.max()))
    wider = replace(history, search=replace(history.search, goal=lenient, keep=size))
    entries = wider.best(np.unique(waiting.offers.values), effort, budget=budget)
    if entries is None or not len(entries):
        return None if entries is None else pending[:0]

    shortlist = _Shortlist(history, entries)
    is_whole = len(entries) < size
    last_score = quality.ranked(entries, history.search)[2][-1]
    unproven = []
    for part in np.array_split(np.arange(len(pending)), 1 + len(pending) * len(entries) // _PAIRS_AT_ONCE):
        patterns, scores, choices = shortlist.choose(waiting.take(part))
        found = choices < len(patterns)
        is_clear = (rise[part] == 1) | (np.append(scores, 0)[choices] > last_score * rise[part])
        proven = found & (is_whole | is_clear)
        chosen, which = np.unique(choices[proven], return_inverse=True)
        answers.add(patterns.take(chosen), pending[part[proven]], which)
        unproven.append(pending[part[~(proven | is_whole)]])
    return np.concatenate(unproven)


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

    def choose(self, requests: Requests) -> tuple[Patterns, np.ndarray, np.ndarray]:
        """Qualified patterns in rank order, their qualities, and each request's first (or their number)."""
        entries, search = self.entries, self.history.search
        asking, touched = np.nonzero(self._within(requests.held))
        variants, variant_of = np.unique(
            requests.held_lengths[asking] * len(entries) + touched, return_inverse=True
        )
        lengths, origins = np.divmod(variants, len(entries))
        everything = Patterns.concat([entries, self._less_one(entries.take(origins), lengths)])

        frequent = np.flatnonzero(everything.counts >= search.min_count)
        order, _, scores = quality.ranked(everything.take(frequent), replace(search, keep=None))
        ranks = np.full(len(everything), len(order), np.int32)
        ranks[frequent[order]] = np.arange(len(order))
        offered = np.where(self._within(requests.offers), ranks[: len(entries)], np.int32(len(order)))
        table = offered[requests.offer_of]
        table[asking, touched] = ranks[len(entries) + variant_of]
        return everything.take(frequent[order]), scores[order], table.min(axis=1)

    def _within(self, lists: Ragged) -> np.ndarray:
        """For each list and each entry, whether the list holds the entry."""
        forest, items = self.forest, len(self.history.vocabulary.labels)
        within = np.zeros((lists.rows, len(self.entries)), bool)
        if len(lists.values):
            for first, held in held_patterns(forest, np.zeros(lists.rows, np.int32), lists, items):
                within[first + owners(held), held.values] = True
        return within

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
