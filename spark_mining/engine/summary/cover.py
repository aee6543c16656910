"""The cells that MINI's picks cover."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spark_mining.kernels.penalties import Classes
from spark_mining.kernels.state import Weightings
from spark_mining.model.ragged import Ragged, offsets_of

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
