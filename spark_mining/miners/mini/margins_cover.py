"""The cover of the margins model: each pick is a tile of cells, and takes in its near misses too."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from spark_mining.data.patterns import Patterns
from spark_mining.kernels.arrays import IndexedBaskets, Ragged
from spark_mining.kernels.binomial import log_corrections
from spark_mining.kernels.mini_margins import WEIGHT_STEP
from spark_mining.kernels.mini_margins_cover import Strips, Tiles, count_hits, describe_rows, score_itemsets
from spark_mining.kernels.state import Weightings
from spark_mining.miners.mini.rasch import Margins

_WEIGHTED_PICKS = 32
"""Only the first picks, which cover most, tighten the bound. Each costs time at every node."""
_NEAR_MISS_RATIO = 2


class Kinds(NamedTuple):
    """Baskets that are alike to a new pick, in an order that depends on their contents alone."""

    lengths: np.ndarray
    before: np.ndarray
    """The cells that earlier picks cover, as a row of words."""
    held: np.ndarray
    """The items of the new pick that they hold."""
    baskets: np.ndarray

    def merged(self) -> "Kinds":
        keys, totals = added_up(np.column_stack(self[:3]), self.baskets)
        before, held = np.hsplit(keys[:, 1:], 2)
        return Kinds(keys[:, 0], before.copy(), held.copy(), totals)

    def add(self, other: "Kinds") -> "Kinds":
        return Kinds(*map(np.concatenate, zip(self, other, strict=True))).merged()


def added_up(keys: np.ndarray, baskets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of `keys`, sorted, and the baskets of each."""
    order = np.lexsort(keys.T)
    keys, is_first = keys[order], np.ones(len(order), bool)
    is_first[1:] = (keys[1:] != keys[:-1]).any(axis=1)
    return keys[is_first], np.add.reduceat(baskets[order], np.flatnonzero(is_first))


def hits_of(items: np.ndarray, data: IndexedBaskets) -> np.ndarray:
    """How many of the items each row holds."""
    hits = np.zeros(len(data.lengths), np.int32)
    count_hits(data, items, hits)
    return hits


def _kinds_near(tiles: Tiles, items: np.ndarray, least: int, data: IndexedBaskets) -> Kinds:
    """The baskets that hold at least `least` of these items, which are those of the last tile."""
    rows = np.flatnonzero(hits_of(items, data) >= least)
    before, held = np.zeros((2, len(rows), tiles.words), np.int64)
    describe_rows(data, rows, tiles, before.ravel(), held.ravel())
    return Kinds(data.lengths[rows], before, held, data.weights(rows)).merged()


class Surroundings(NamedTuple):
    """What a pick's tile takes in beyond its own items and baskets."""

    also: np.ndarray
    also_counts: np.ndarray
    """How many of its baskets hold each of `also`."""
    near_misses: int


@dataclass(frozen=True)
class Witness:
    """Some baskets, whose part of an itemset's expected count is a lower limit on all of it."""

    by_length: np.ndarray
    picks: int = 0
    """The moment at which they are judged."""
    certain: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    """The bits of the items that are then covered in all of them."""


@dataclass(frozen=True)
class TileCover:
    margins: Margins
    item_counts: np.ndarray
    distinct_items: int
    picks: Ragged
    retired: Ragged
    """The picks, and the candidates that they were trimmed from. None of them is picked again."""
    items: np.ndarray
    """The item of each bit."""
    tiles: Tiles
    strips: Strips
    cells: np.ndarray
    """The covered cells by [bit, distinct length]."""
    scales: np.ndarray
    """By [picks made, bit], the r that gives the uncovered cells of an item its uncovered count."""
    witnesses: tuple[Witness, ...]
    surroundings: tuple[Surroundings, ...] = ()

    @classmethod
    def empty(cls, margins: Margins, item_counts: np.ndarray, distinct_items: int) -> "TileCover":
        none, nothing = np.empty(0, np.int64), Ragged.of([])
        witnesses, size = [], margins.total
        while size >= 1:
            witnesses.append(Witness(_longest(margins.baskets, size)))
            size = size // 4 if np.count_nonzero(witnesses[-1].by_length) > 1 else 0
        return cls(
            margins,
            item_counts,
            distinct_items,
            picks=nothing,
            retired=nothing,
            items=np.empty(0, np.int32),
            tiles=Tiles(np.full(len(item_counts), -1), none, none, none, 1),
            strips=Strips(np.zeros(1, np.int64), none, none, none, none),
            cells=np.empty((0, len(margins.lengths))),
            scales=np.empty((1, 0)),
            witnesses=tuple(witnesses),
        )

    def __len__(self) -> int:
        return self.picks.rows

    def rescore(self, patterns: Patterns, since: np.ndarray, floors: np.ndarray) -> tuple[np.ndarray, int]:
        """Each pattern's lowest score from `since` picks on, or any below its floor, and the work it took."""
        log_p, work = self._log_p(patterns, since, floors, columns=1)
        return -log_p[:, 0], work

    def first_scores(self, patterns: Patterns) -> np.ndarray:
        unpicked = replace(self, tiles=self.tiles._replace(least=self.tiles.least[:0]))
        return unpicked.rescore(patterns, np.zeros(len(patterns), np.int64), np.full(len(patterns), -np.inf))[
            0
        ]

    def history_of(self, pattern: Patterns) -> np.ndarray:
        """One pattern's ln p by picks made, with −inf where a pick changed nothing."""
        return self._log_p(pattern, np.zeros(1, np.int64), np.full(1, -np.inf), len(self) + 1)[0][0]

    def most_work_to_rescore(self) -> int:
        return 1000 + 10 * len(self.margins.lengths) + 20 * len(self.strips.baskets)

    def _log_p(
        self, patterns: Patterns, since: np.ndarray, floors: np.ndarray, columns: int
    ) -> tuple[np.ndarray, int]:
        sizes, history = patterns.items.sizes, np.full((len(patterns), columns), -np.inf)
        corrections, longest = log_corrections(self.distinct_items, sizes), sizes.max(initial=0)
        scratch = (
            np.empty(self.tiles.words, np.int64),
            np.empty(longest, np.int64),
            np.empty((longest + 1) * len(self.margins.lengths)),
        )
        model = (self.margins.rates, self.tiles, self.strips, self.scales)
        work = score_itemsets(
            *model, patterns.items, patterns.counts, since, -floors - corrections, scratch, history
        )
        return history + corrections[:, None], work

    @cached_property
    def weightings(self) -> Weightings:
        """By witness. Every P rises with length, so a mean product is at least the means' product."""
        margins, rows = self.margins, len(self.margins.table)
        baskets = np.array([witness.by_length for witness in self.witnesses])
        sizes = baskets.sum(axis=1)
        means, own = np.empty((rows + len(self.items), len(sizes))), margins.of_items(self.items)
        for column, witness in enumerate(self.witnesses):
            present = np.flatnonzero(witness.by_length)
            shares = witness.by_length[present] / sizes[column]
            left = np.minimum(1, self.scales[witness.picks, :, None] * own[:, present])
            means[:, column] = np.einsum("il,l->i", np.vstack([margins.table[:, present], left]), shares)
            means[rows + witness.certain, column] = 1
        starts = np.where(self.tiles.bits < 0, margins.item_rows, rows + self.tiles.bits) * len(sizes)
        return Weightings(_as_weights(sizes / margins.total), starts, _as_weights(means).ravel())

    def after(
        self,
        candidate: np.ndarray,
        pick: np.ndarray,
        also: np.ndarray,
        also_counts: np.ndarray,
        required: np.ndarray,
        scan: Callable[..., Any],
    ) -> "TileCover":
        """This cover with one more pick, whose baskets `scan` finds."""
        whole = np.append(pick, also).astype(np.int32)
        cover = self._with_tile(pick, whole)
        tiles, bits = cover.tiles, cover.tiles.bits[whole]
        kinds: Kinds = scan(
            partial(_kinds_near, tiles, whole, min(len(pick), len(whole) // 2 + 1)), Kinds.add
        )
        held = unpacked(kinds.held)[:, bits]
        hits, has_pick = held.sum(axis=1), held[:, : len(pick)].all(axis=1)
        tiles.least[-1] = self._least_near_miss(whole, required, hits, kinds.baskets)
        is_covered = has_pick | (hits >= tiles.least[-1])

        columns, added = np.searchsorted(self.margins.lengths, kinds.lengths), kinds.held & ~kinds.before
        new = np.flatnonzero(is_covered & added.any(axis=1))
        ends, *old = cover.strips
        fresh = (columns[new], kinds.baskets[new], kinds.before[new].ravel(), added[new].ravel())
        strips = Strips(np.append(ends, ends[-1] + len(new)), *map(np.append, old, fresh))
        strip, bit = np.nonzero(unpacked(added[new]))
        np.add.at(cover.cells, (bit, columns[new[strip]]), kinds.baskets[new[strip]])

        witnesses, near_misses = self.witnesses, int(kinds.baskets[is_covered & ~has_pick].sum())
        if len(self) < _WEIGHTED_PICKS:
            has_all = hits == len(whole)
            for members in (has_pick, has_all) if len(also) and has_all.any() else (has_pick,):
                witnesses += cover._witnesses_among(Kinds(*(column[members] for column in kinds)))
        return replace(
            cover,
            picks=Ragged.concat([self.picks, Ragged.of([pick])]),
            retired=Ragged.concat([self.retired, Ragged.of([candidate, pick])]),
            strips=strips,
            scales=np.vstack([cover.scales, cover._scales_left()]),
            witnesses=witnesses,
            surroundings=(*self.surroundings, Surroundings(also, also_counts, near_misses)),
        )

    def _with_tile(self, pick: np.ndarray, whole: np.ndarray) -> "TileCover":
        """A copy with bits for the new items, and with a last tile whose cells are not yet counted."""
        new, bits = whole[self.tiles.bits[whole] < 0], self.tiles.bits.copy()
        bits[new] = len(self.items) + np.arange(len(new))
        words = (len(self.items) + len(new) + 63) // 64

        def widened(sets: np.ndarray) -> np.ndarray:
            if words == self.tiles.words:
                return sets
            return np.pad(sets.reshape(-1, self.tiles.words), ((0, 0), (0, words - self.tiles.words))).ravel()

        members = np.zeros((2, 64 * words), bool)
        members[0, bits[pick]] = members[1, bits[whole]] = True
        core, everything = np.packbits(members, axis=1, bitorder="little").view(np.int64)
        return replace(
            self,
            items=np.append(self.items, new),
            tiles=Tiles(
                bits,
                np.append(widened(self.tiles.core), core),
                np.append(widened(self.tiles.whole), everything),
                np.append(self.tiles.least, 0),
                words,
            ),
            strips=self.strips._replace(before=widened(self.strips.before), added=widened(self.strips.added)),
            cells=np.vstack([self.cells, np.zeros((len(new), self.cells.shape[1]))]),
            scales=np.hstack([self.scales, np.ones((len(self.scales), len(new)))]),
        )

    def _least_near_miss(
        self, whole: np.ndarray, required: np.ndarray, hits: np.ndarray, baskets: np.ndarray
    ) -> int:
        """The least number above half of `whole` that twice as many baskets reach as the model expects.

        A near miss holds the required items, as no other basket is loaded.
        """
        misses, is_near = len(whole) - hits, 2 * hits > len(whole)
        observed = np.bincount(misses[is_near], baskets[is_near], 1)
        if len(observed) == 1:
            return len(whole)
        by_misses = np.zeros((len(observed), len(self.margins.lengths)))
        by_misses[0] = self.margins.baskets
        for item, chances in zip(whole.tolist(), self.margins.of_items(whole), strict=True):
            missed = 0 if item in required else by_misses[:-1] * (1 - chances)
            by_misses *= chances
            by_misses[1:] += missed
        stands_out = np.cumsum(observed) >= _NEAR_MISS_RATIO * np.cumsum(by_misses.sum(axis=1)) * (1 - 1e-9)
        return len(whole) - int(np.flatnonzero(stands_out).max(initial=0))

    def _scales_left(self) -> np.ndarray:
        left = np.maximum(self.item_counts[self.items] - self.cells.sum(axis=1), 0)
        uncovered = np.maximum(self.margins.baskets - self.cells, 0)
        expected = (uncovered * self.margins.of_items(self.items)).sum(axis=1)
        return np.divide(left, expected, out=np.zeros(len(left)), where=expected > 0)

    def _witnesses_among(self, kinds: Kinds) -> tuple[Witness, ...]:
        """All of these baskets, and the few longest, which say more about long itemsets."""
        columns = np.searchsorted(self.margins.lengths, kinds.lengths)
        by_length = np.bincount(columns, kinds.baskets, len(self.margins.lengths))
        certain = np.flatnonzero(unpacked(np.bitwise_and.reduce(kinds.before | kinds.held)[None]))
        longest = _longest(by_length, np.sqrt(by_length.sum()) / 2)
        choices = (by_length,) if np.array_equal(longest, by_length) else (by_length, longest)
        return tuple(Witness(each, len(self) + 1, certain) for each in choices)


def _longest(by_length: np.ndarray, size: float) -> np.ndarray:
    """The fewest whole lengths, from the longest down, that have this many baskets."""
    longer = np.cumsum(by_length[::-1])[::-1] - by_length
    return np.where(longer < size, by_length, 0)


def unpacked(sets: np.ndarray) -> np.ndarray:
    return np.unpackbits(sets.view(np.uint8), axis=1, bitorder="little").view(bool)


def _as_weights(chances: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return (np.floor(-np.log(chances) / WEIGHT_STEP) + 2) * WEIGHT_STEP
