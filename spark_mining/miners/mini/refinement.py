"""From the best candidate to a row that reads well: trimming it, completing it and naming its key items."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from spark_mining.data.patterns import Patterns, are_among, rank_order, rounded
from spark_mining.kernels.arrays import IndexedBaskets, Ragged, offsets_of
from spark_mining.kernels.binomial import log_tails
from spark_mining.kernels.index import rows_holding
from spark_mining.kernels.mini_margins_cover import tally_items
from spark_mining.miners.mini.margins_cover import TileCover, added_up, hits_of, unpacked
from spark_mining.search.objective import Search
from spark_mining.search.runner import Runner

_TRIMMED_PERCENT = 11
_ALSO_PERCENT, _ALSO_RATIO, _ALSO_LEVEL = 60, 2, 0.05
_STEM_PERCENT, _ENDING_RATIO = 80, 4
_KEY_PERCENT, _MOST_KEY_ITEMS = 90, 4


class Holders(NamedTuple):
    """The baskets that hold an itemset."""

    by_item: np.ndarray
    by_length: np.ndarray
    lacking: np.ndarray
    """For each of its items, the baskets that hold all the others and not that one."""

    def add(self, other: "Holders") -> "Holders":
        return Holders(*map(np.add, self, other))


def _holders(itemset: np.ndarray, lengths: np.ndarray, data: IndexedBaskets) -> Holders:
    hits = hits_of(itemset, data)
    rows = np.flatnonzero(hits >= max(1, len(itemset) - 1))
    rows, near = rows[hits[rows] == len(itemset)], rows[hits[rows] < len(itemset)]
    by_length = np.bincount(np.searchsorted(lengths, data.lengths[rows]), data.weights(rows), len(lengths))
    return Holders(_tally(rows, data), by_length, data.weights(near).sum() - _tally(near, data)[itemset])


def _tally(rows: np.ndarray, data: IndexedBaskets) -> np.ndarray:
    counts = np.zeros(len(data.bitmap_starts), np.int64)
    tally_items(data, rows.astype(np.int64, copy=False), counts)
    return counts


def trimmed(pick: Patterns, cover: TileCover, search: Search, runner: Runner) -> tuple[Patterns, Holders]:
    """The pick without the items that only ride along: they cost it few baskets, and it is better without."""
    while True:
        items, count = pick.items.values, int(pick.counts[0])
        holders = runner.scan(partial(_holders, items, cover.margins.lengths), Holders.add)
        may_go = (100 * holders.lacking < _TRIMMED_PERCENT * count) & ~np.isin(items, search.required)
        if len(items) <= search.min_size or not may_go.any():
            return pick, holders
        # Items that are alike in all that the score sees are as good as each other, and the last one goes.
        alike = np.where(cover.tiles.bits[items] < 0, cover.margins.item_rows[items], -1 - items)
        kinds = {(alike[each], holders.lacking[each]): each for each in np.flatnonzero(may_go)}
        places = np.array(list(kinds.values()))
        smaller = Patterns(
            Ragged.of([np.delete(items, each) for each in places]), count + holders.lacking[places]
        )
        # An item that an earlier pick covers adds nothing new, but stays if it is a true part of this one.
        smaller = smaller.keep(rounded(cover.first_scores(smaller)) > rounded(cover.first_scores(pick)))
        bar = pick.scores["score"]
        score, _ = cover.rescore(smaller, np.zeros(len(smaller), np.int64), np.repeat(bar, len(smaller)))
        better = smaller.scored(score=score).keep(rounded(score) > rounded(bar))
        better = better.keep(~are_among(better.items, cover.picks))
        if not len(better):
            return pick, holders
        pick = better.row(rank_order(better, rounded(better.scores["score"]))[0])


def companions(
    pick: Patterns, holders: Holders, cover: TileCover, search: Search, runner: Runner
) -> np.ndarray:
    """The column `also`: other items that most of the pick's baskets hold, far more often than expected."""
    count = int(pick.counts[0])
    is_common = (100 * holders.by_item >= (100 - _ALSO_PERCENT) * count) & (
        search.item_counts >= search.min_count
    )
    is_common[pick.items.values] = False
    items = np.flatnonzero(is_common).astype(np.int32)
    if not len(items):
        return items
    held, expected = holders.by_item[items], (cover.margins.of_items(items) * holders.by_length).sum(axis=1)
    is_significant = log_tails(held, count, np.log(expected / count)) < math.log(
        _ALSO_LEVEL / search.distinct_items
    )
    expected *= 1 - 1e-9
    is_usual = 100 * held >= _ALSO_PERCENT * count
    endings = items[is_significant & ~is_usual & (held >= _ENDING_RATIO * expected)]
    also = items[is_significant & is_usual & (held >= _ALSO_RATIO * expected)]
    return also if len(also) or len(endings) != 2 else _commoner_ending(pick, endings, holders, runner)


def _commoner_ending(pick: Patterns, endings: np.ndarray, holders: Holders, runner: Runner) -> np.ndarray:
    """Two patterns that differ in one item share a stem, which is seen more often than either.

    If nearly all its baskets hold just one of the two endings, the stem is no pattern of its own. It then
    stands for the commoner sibling, and the other follows as a pick.
    """
    held = holders.by_item[endings]
    (both,) = runner.scan(
        partial(_tallies_beside, [(np.append(pick.items.values, endings[0]), endings[1:])]), _add_each
    )
    is_stem = 100 * (held.sum() - 2 * both[0]) >= _STEM_PERCENT * pick.counts[0]
    return endings[[held.argmax()] if is_stem else []]


def key_items(picks: Patterns, search: Search, runner: Runner) -> Patterns:
    """For each pick, a few of its items that nearly no other basket holds together, and their count.

    The item that leaves the fewest baskets is added each time. A pick of few items is its own key.
    """
    rows = [picks.items.row(index) for index in range(len(picks))]
    keys, counts = list(rows), picks.counts.copy()
    tallies = {index: search.item_counts[row] for index, row in enumerate(rows) if len(row) > _MOST_KEY_ITEMS}
    for size in range(_MOST_KEY_ITEMS):
        for index, tally in tallies.items():
            left = np.where(np.isin(rows[index], keys[index][:size]), np.inf, tally)
            keys[index], counts[index] = np.append(keys[index][:size], rows[index][left.argmin()]), left.min()
        vague = [index for index in tallies if 100 * picks.counts[index] < _KEY_PERCENT * counts[index]]
        if not vague or size + 1 == _MOST_KEY_ITEMS:
            break
        wanted = [(keys[index], rows[index]) for index in vague]
        tallies = dict(zip(vague, runner.scan(partial(_tallies_beside, wanted), _add_each), strict=True))
    return Patterns(Ragged.of([np.sort(key) for key in keys]), counts)


def _tallies_beside(wanted: list[tuple[np.ndarray, np.ndarray]], data: IndexedBaskets) -> list[np.ndarray]:
    return [_tally(rows_holding(data, key), data)[items] for key, items in wanted]


def _add_each(one: list[np.ndarray], other: list[np.ndarray]) -> list[np.ndarray]:
    return list(map(np.add, one, other))


def overlaps(picks: Ragged, search: Search, runner: Runner) -> tuple[Ragged, np.ndarray]:
    """Each set of picks that some baskets hold exactly, and how many baskets do."""
    sets, baskets = runner.scan(partial(_overlaps, picks), _add_overlaps)
    bits = unpacked(sets)
    held = Ragged(offsets_of(bits.sum(axis=1)), np.nonzero(bits)[1])
    if baskets.sum() == search.baskets:
        return held, baskets
    return Ragged(np.append(0, held.offsets), held.values), np.append(search.baskets - baskets.sum(), baskets)


def _overlaps(picks: Ragged, data: IndexedBaskets) -> tuple[np.ndarray, np.ndarray]:
    sets = np.zeros((len(data.lengths), picks.rows // 64 + 1), np.int64)
    for pick in range(picks.rows):
        sets[rows_holding(data, picks.row(pick)), pick >> 6] |= np.int64(1) << np.int64(pick & 63)
    rows = np.flatnonzero(sets.any(axis=1))
    return added_up(sets[rows], data.weights(rows))


def _add_overlaps(*parts: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    return added_up(*map(np.concatenate, zip(*parts, strict=True)))
