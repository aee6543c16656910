"""The cells that the picks cover under the paper's model, and what that does to other p-values."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from spark_mining.data.patterns import Patterns
from spark_mining.kernels.arrays import IndexedBaskets, Ragged, offsets_of
from spark_mining.kernels.mini_paper_cover import Classes, Members, classify_rows, count_classes, penalise
from spark_mining.kernels.state import Weightings

_DISCOUNTED_PICKS = 64
"""Only the first picks, which cover most, tighten the bound. Their signatures fit one word."""


@dataclass(frozen=True)
class Cover:
    picks: Ragged
    baskets: Classes
    items: Classes
    item_classes: np.ndarray
    item_counts: np.ndarray

    @classmethod
    def empty(cls, baskets: int, distinct_items: int, item_counts: np.ndarray) -> "Cover":
        item_classes = np.zeros(len(item_counts), np.int64)
        return cls(Ragged.of([]), _undivided(baskets), _undivided(distinct_items), item_classes, item_counts)

    def __len__(self) -> int:
        return self.picks.rows

    @property
    def retired(self) -> Ragged:
        return self.picks

    def after(self, pick: np.ndarray, profile: np.ndarray) -> "Cover":
        """This cover with one more pick, given the entries of that pick's profile under it."""
        held = np.zeros(len(self.baskets.parents), np.int64)
        np.add.at(held, profile[:, 1], profile[:, 2])
        members = np.bincount(self.item_classes[pick], minlength=len(self.items.parents))
        item_classes = self.item_classes.copy()
        item_classes[pick] = len(members) + np.cumsum(members > 0)[item_classes[pick]] - 1
        offsets, values = self.picks
        picks = Ragged(np.append(offsets, len(values) + len(pick)), np.append(values, pick))
        return Cover(
            picks, _split(self.baskets, held), _split(self.items, members), item_classes, self.item_counts
        )

    @cached_property
    def weightings(self) -> Weightings:
        """Just after a pick its own items weigh nothing, and any other weighs by the rate that is left."""
        picks, baskets = min(len(self), _DISCOUNTED_PICKS), self.baskets
        items = np.unique(self.picks.values[: self.picks.offsets[picks]])
        own = self.items.signatures[:: self.items.words][self.item_classes[items]]
        before, counts = baskets.signatures[:: baskets.words][baskets.parents], self.item_counts[items]
        left, changes, held = counts.astype(float), np.empty((len(items), picks)), np.empty(picks)
        for pick in range(picks):
            split, is_picked = slice(*baskets.ends[pick : pick + 2]), own >> pick & 1 == 1
            left[is_picked] -= (own[is_picked, None] & before[split] == 0) @ baskets.entered[split]
            # An item with no cells left has no bound, and this rate is as good as none.
            changes[:, pick] = np.where(left > 0, np.log(counts / np.maximum(left, 1)), 1e6)
            changes[is_picked, pick] = np.log(counts[is_picked] / baskets.entered[0])
            held[pick] = baskets.entered[split].sum()
        starts = np.full(len(self.item_counts), -1)
        starts[items] = np.arange(len(items)) * picks
        return Weightings(np.log(baskets.entered[0] / held), starts, changes.ravel())

    def most_work_to_rescore(self) -> int:
        """About what a candidate costs that survives every pick."""
        return 1000 + len(self) * len(self.baskets.parents) * len(self.items.parents) // 4

    def tiles(self) -> tuple[Ragged, np.ndarray]:
        """Each set of picks that some baskets hold exactly, and how many baskets do."""
        classes = self.baskets
        sizes = classes.entered.copy()
        np.subtract.at(sizes, classes.parents[1:], classes.entered[1:])
        bits = np.unpackbits(classes.signatures.view(np.uint8), bitorder="little").reshape(len(sizes), -1)
        bits = bits[sizes > 0]
        return Ragged(offsets_of(bits.sum(axis=1, dtype=np.int64)), np.nonzero(bits)[1]), sizes[sizes > 0]


def _undivided(members: int) -> Classes:
    return Classes(np.zeros(1, np.int64), np.array([members]), np.ones(1, np.int64), np.zeros(1, np.int64), 1)


def _split(classes: Classes, moved: np.ndarray) -> Classes:
    """After one more pick, which covers `moved[c]` members of each class c."""
    pick, parents = len(classes.ends) - 1, np.flatnonzero(moved)
    signatures = classes.signatures.reshape(-1, classes.words)
    if pick == 64 * classes.words:
        signatures = np.pad(signatures, ((0, 0), (0, 1)))
    added = signatures[parents]
    added[:, pick >> 6] |= np.int64(1) << np.int64(pick & 63)
    return Classes(
        parents=np.append(classes.parents, parents),
        entered=np.append(classes.entered, moved[parents]),
        ends=np.append(classes.ends, len(moved) + len(parents)),
        signatures=np.concatenate([signatures, added]).ravel(),
        words=signatures.shape[1],
    )


@dataclass(frozen=True)
class Profiles:
    """The baskets that hold each of some itemsets, as sorted rows of (length, class, how many)."""

    offsets: np.ndarray
    entries: np.ndarray

    def take(self, indices: np.ndarray) -> "Profiles":
        return Profiles(*Ragged(self.offsets, self.entries).take(indices))

    def add(self, other: "Profiles") -> "Profiles":
        """The profiles of the same itemsets over the baskets of both."""
        parts = (self, other)
        itemsets = len(parts[0].offsets) - 1
        owners = np.concatenate([np.repeat(np.arange(itemsets), np.diff(part.offsets)) for part in parts])
        entries = np.concatenate([part.entries for part in parts])
        if not len(entries):
            return parts[0]
        order = np.lexsort((entries[:, 1], entries[:, 0], owners))
        owners, entries = owners[order], entries[order]
        keys = np.column_stack([owners, entries[:, :2]])
        firsts = np.flatnonzero(np.diff(keys, axis=0, prepend=-1).any(axis=1))
        merged = np.column_stack([entries[firsts, :2], np.add.reduceat(entries[:, 2], firsts)])
        return Profiles(offsets_of(np.bincount(owners[firsts], minlength=itemsets)), merged)


class Profiler:
    """Profiles itemsets. While it is given the same baskets it keeps their classes, for the next cover."""

    data: Any = None

    def __call__(self, itemsets: Ragged, cover: Cover, data: IndexedBaskets) -> Profiles:
        if data is not self.data:
            self.data, self._picks = data, Ragged.of([])
            self._row_classes = np.zeros(len(data.lengths), np.int32)
            self._holders = np.empty(len(data.lengths), np.int32)
        scratch = (self._holders, np.zeros(len(cover.baskets.parents), np.int64))
        if cover.picks is not self._picks:
            self._classify(cover)
        offsets, entries, done = np.zeros(itemsets.rows + 1, np.int64), np.empty((0, 3), np.int64), 0
        while done < itemsets.rows:
            larger = np.empty((2 * len(entries) + len(self._holders) + 16 * itemsets.rows, 3), np.int64)
            larger[: offsets[done]] = entries[: offsets[done]]
            entries = larger
            done = count_classes(self.data, itemsets, self._row_classes, scratch, offsets, entries, done)
        return Profiles(offsets, entries[: offsets[-1]])

    def _classify(self, cover: Cover) -> None:
        first = self._picks.rows
        if first > len(cover) or not all(map(np.array_equal, self._picks, cover.picks.slice(0, first))):
            first = self._row_classes[:] = 0
        scratch = (self._holders, np.empty(len(cover.baskets.parents), np.int64))
        classify_rows(self.data, cover.picks, cover.baskets, scratch, self._row_classes, first)
        self._picks = cover.picks


ITEMS_MODEL, BASKETS_MODEL = range(2)


def rescore(
    candidates: Patterns,
    cover: Cover,
    since: np.ndarray,
    floors: np.ndarray,
    profiles_of: Callable[[np.ndarray], Profiles],
) -> tuple[np.ndarray, int]:
    """Each candidate's lowest score from `since` picks on, or any below its floor, and the work it took.

    The items' model needs no baskets, so `profiles_of` is asked only for the candidates that survive it.
    """
    worst = np.full((len(candidates), 1), -np.inf)
    work = _by_items(candidates, cover, since, floors, worst)
    alive = np.flatnonzero(worst[:, 0] <= -floors)
    if len(alive):
        profiles, of_alive, sizes = profiles_of(alive), worst[alive], candidates.items.sizes[alive]
        work += _by_baskets(profiles, sizes, cover, since[alive], floors[alive], of_alive)
        work += 3 * int(candidates.counts[alive].sum()) + int(sizes.sum() * (cover.baskets.entered[0] // 128))
        worst[alive] = of_alive
    return -worst[:, 0], work


def history_of(pick: Patterns, profile: Profiles, cover: Cover) -> np.ndarray:
    """One pattern's ln p by [model, picks made], with −inf where a pick changed nothing."""
    history = np.full((2, 1, len(cover) + 1), -np.inf)
    since, floors = np.zeros(1, np.int64), np.full(1, -np.inf)
    _by_items(pick, cover, since, floors, history[ITEMS_MODEL])
    _by_baskets(profile, pick.items.sizes, cover, since, floors, history[BASKETS_MODEL])
    return history[:, 0]


def _by_items(candidates: Patterns, cover: Cover, *limits_and_history: np.ndarray) -> int:
    offsets, codes = candidates.items
    classes, cells = cover.item_classes[codes], cover.item_counts[codes]
    members = Members(offsets, classes, cells, np.ones(len(codes), np.int64), candidates.counts)
    return _penalise(cover.baskets, cover.items, members, *limits_and_history)


def _by_baskets(profiles: Profiles, sizes: np.ndarray, cover: Cover, *limits_and_history: np.ndarray) -> int:
    lengths, classes, copies = profiles.entries.T.copy()
    members = Members(profiles.offsets.copy(), classes, lengths, copies, sizes)
    return _penalise(cover.items, cover.baskets, members, *limits_and_history)


def _penalise(
    groups: Classes,
    own: Classes,
    members: Members,
    since: np.ndarray,
    floors: np.ndarray,
    history: np.ndarray,
) -> int:
    room = len(members.classes)
    scratch = (np.empty(len(groups.parents), np.int64), np.empty(room, np.int64), np.empty(room))
    return penalise(groups, own, members, since, -floors, scratch, history)
