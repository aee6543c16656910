"""Questions to one history, in codes: what is on offer, and which basket to leave out."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from spark_mining.engine.recommending.history import HeldOut
from spark_mining.model.arrow import as_bytes, to_numpy
from spark_mining.model.patterns import Patterns
from spark_mining.model.ragged import Ragged, offsets_of

NO_ANSWER = -1


def owners(lists: Ragged) -> np.ndarray:
    """The row of each value."""
    return np.repeat(np.arange(lists.rows), lists.sizes)


def filtered(lists: Ragged, wanted: np.ndarray) -> Ragged:
    """The same rows with only the `wanted` values."""
    return Ragged(offsets_of(wanted)[lists.offsets], lists.values[wanted])


def is_in_row(lists: Ragged, others: Ragged, rows: np.ndarray) -> np.ndarray:
    """For each value of list i, whether it is in list `rows[i]` of `others`, whose lists ascend."""
    known = np.append(owners(others) << 32 | others.values, np.iinfo(np.int64).max)
    sought = np.repeat(rows.astype(np.int64), lists.sizes) << 32 | lists.values
    return known[np.searchsorted(known, sought)] == sought


def holds_all(lists: Ragged, required: np.ndarray) -> np.ndarray:
    return filtered(lists, np.isin(lists.values, required)).sizes == len(required)


def distinct(lists: Ragged) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each distinct list, and for each row which of those it equals."""
    numbers = to_numpy(pc.dictionary_encode(as_bytes(lists)).indices)
    _, firsts, which = np.unique(numbers, return_index=True, return_inverse=True)
    return firsts, which


@dataclass(frozen=True)
class Requests:
    """Request i asks for the best itemset within `offers.row(offer_of[i])`. All lists ascend."""

    offers: Ragged
    offer_of: np.ndarray
    held: Ragged
    """The offered items of the basket to leave out. It is empty if leaving it out changes no count."""
    held_lengths: np.ndarray

    @classmethod
    def of(cls, offers: Ragged) -> "Requests":
        """One request an offer, with no basket left out."""
        firsts, offer_of = distinct(offers)
        nobody = np.zeros(offers.rows, np.int64)
        return cls(offers.take(firsts), offer_of, Ragged(offsets_of(nobody), offers.values[:0]), nobody)

    def __len__(self) -> int:
        return len(self.offer_of)

    def take(self, indices: np.ndarray) -> "Requests":
        used, offer_of = np.unique(self.offer_of[indices], return_inverse=True)
        return Requests(self.offers.take(used), offer_of, self.held.take(indices), self.held_lengths[indices])

    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """The first of each set of equal requests, and for each request which of those it equals."""
        columns = np.column_stack([self.offer_of, distinct(self.held)[1], self.held_lengths])
        return distinct(Ragged(3 * np.arange(len(self) + 1), columns.ravel()))

    def offer(self, index: int) -> np.ndarray:
        return self.offers.row(self.offer_of[index])

    def held_out(self, index: int) -> HeldOut | None:
        length = int(self.held_lengths[index])
        return HeldOut(self.held.row(index), length) if length else None


class Answers:
    """Patterns, and for each request the index of its own among them, or `NO_ANSWER`."""

    def __init__(self, none: Patterns, requests: int) -> None:
        self.parts, self.size = [none], 0
        self.choices = np.full(requests, NO_ANSWER)

    def add(self, patterns: Patterns, requests: np.ndarray | int, choices: np.ndarray | int) -> None:
        self.choices[requests] = self.size + choices
        self.parts.append(patterns)
        self.size += len(patterns)
