"""The cells that MINI's picks cover, and what they do to other candidates' p-values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from spark_mining.kernels.penalties import Classes, Members, classify_rows, count_classes, penalise
from spark_mining.model.baskets import IndexedBaskets
from spark_mining.model.patterns import Patterns
from spark_mining.model.ragged import Ragged, offsets_of

ITEMS_MODEL, BASKETS_MODEL = range(2)


@dataclass(frozen=True)
class Profiles:
    """The baskets that hold each of some itemsets, as sorted rows of (length, class, how many)."""

    offsets: np.ndarray
    entries: np.ndarray

    def take(self, indices: np.ndarray) -> "Profiles":
        return Profiles(*Ragged(self.offsets, self.entries).take(indices))

    @staticmethod
    def merge(parts: Sequence["Profiles"]) -> "Profiles":
        """The profiles of the same itemsets over all the parts' baskets."""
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

    def after(self, pick: np.ndarray, profile: Profiles) -> "Cover":
        """This cover with one more pick, given that pick's profile under it."""
        held = np.zeros(len(self.baskets.parents), np.int64)
        np.add.at(held, profile.entries[:, 1], profile.entries[:, 2])
        members = np.bincount(self.item_classes[pick], minlength=len(self.items.parents))
        item_classes = self.item_classes.copy()
        item_classes[pick] = len(members) + np.cumsum(members > 0)[item_classes[pick]] - 1
        picks = Ragged.concat([self.picks, Ragged.of([pick])])
        return Cover(
            picks, _split(self.baskets, held), _split(self.items, members), item_classes, self.item_counts
        )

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


def profile(data: IndexedBaskets, itemsets: Ragged, cover: Cover) -> Profiles:
    rows = len(data.lengths)
    row_classes, holders = np.zeros(rows, np.int32), np.empty(rows, np.int32)
    class_count = len(cover.baskets.parents)
    classify_rows(data, cover.picks, cover.baskets, (holders, np.empty(class_count, np.int64)), row_classes)
    scratch = (holders, np.zeros(class_count, np.int64))
    offsets, entries, done = np.zeros(itemsets.rows + 1, np.int64), np.empty((0, 3), np.int64), 0
    while done < itemsets.rows:
        larger = np.empty((2 * len(entries) + rows + 16 * itemsets.rows, 3), np.int64)
        larger[: offsets[done]] = entries[: offsets[done]]
        entries = larger
        done = count_classes(data, itemsets, row_classes, scratch, offsets, entries, done)
    return Profiles(offsets, entries[: offsets[-1]])


def rescore(
    candidates: Patterns,
    cover: Cover,
    since: np.ndarray,
    floors: np.ndarray,
    profiles_of: Callable[[np.ndarray], Profiles],
) -> tuple[np.ndarray, int]:
    """ln p by [model, candidate, picks made], from `since` picks on, and the work that it took.

    It is −inf where a pick changed nothing, and after a candidate's score has sunk below its floor. The
    items' model needs no baskets, so `profiles_of` is asked only for the candidates that survive it.
    """
    history = np.full((2, len(candidates), len(cover) + 1), -np.inf)
    codes = candidates.items.values
    copies = np.ones(len(codes), np.int64)
    items = Members(
        candidates.items.offsets,
        cover.item_classes[codes],
        cover.item_counts[codes],
        copies,
        candidates.counts,
    )
    work = _penalise(cover.baskets, cover.items, items, since, floors, history[ITEMS_MODEL])

    alive = np.flatnonzero(history[ITEMS_MODEL].max(axis=1) <= -floors)
    if len(alive):
        profiles = profiles_of(alive)
        lengths, classes, copies = np.ascontiguousarray(profiles.entries.T)
        baskets = Members(profiles.offsets.copy(), classes, lengths, copies, candidates.items.sizes[alive])
        of_alive = history[BASKETS_MODEL, alive]
        work += _penalise(cover.items, cover.baskets, baskets, since[alive], floors[alive], of_alive)
        work += 3 * int(candidates.counts[alive].sum()) + int(baskets.observed.sum()) * (
            cover.baskets.entered[0] // 128
        )
        history[BASKETS_MODEL, alive] = of_alive
    return history, int(work)


def _penalise(
    groups: Classes,
    own: Classes,
    members: Members,
    since: np.ndarray,
    floors: np.ndarray,
    history: np.ndarray,
) -> int:
    longest = int(np.diff(members.offsets).max(initial=0))
    scratch = (np.empty(len(groups.parents), np.int64), np.empty(longest, np.int64), np.empty(longest))
    return penalise(groups, own, members, since, -floors, scratch, history)
