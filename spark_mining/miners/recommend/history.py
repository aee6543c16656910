"""Past baskets, indexed once, and what is sought in them."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from spark_mining.data import encoding
from spark_mining.data.arrow import as_bytes, to_numpy
from spark_mining.data.cleaning import Cleaned, count_items_in
from spark_mining.data.encoding import Vocabulary
from spark_mining.data.patterns import Patterns
from spark_mining.data.query import Query
from spark_mining.kernels.arrays import IndexedBaskets, Ragged, offsets_of
from spark_mining.kernels.index import rows_holding
from spark_mining.miners.dofia import Dofia
from spark_mining.search.objective import UNLIMITED, Search

NO_ANSWER = -1


@dataclass(frozen=True)
class History:
    """One group's baskets. Nothing changes it, so threads and Spark's tasks can share one."""

    vocabulary: Vocabulary
    data: IndexedBaskets
    search: Search
    common_length: int | None
    """Were all baskets equally long, occupancy would rank by size. That is how the baseline is found."""

    @classmethod
    def of(cls, cleaned: Cleaned, query: Query, method: str, held_out: int = 0) -> "History":
        """`held_out` is how many baskets each search will leave out of n: none, or one."""
        baskets = max(1, cleaned.baskets.rows - held_out)
        min_count = query.min_count(baskets)
        vocabulary = encoding.choose_vocabulary(count_items_in(cleaned), query.constraints, min_count)
        data = encoding.index(encoding.encode(cleaned, vocabulary), len(vocabulary.labels))
        assert isinstance(query.goal, Dofia)
        if method == "maximal":
            goal = Dofia(quality="occupancy", bound=query.goal.bound)
        else:
            # An itemset's closure outranks it, so only a limit on size lets closedness change the best.
            limited = query.constraints.max_size is not None
            goal = replace(query.goal, closed_only=query.goal.closed_only and limited)
        search = replace(Search.of(query, vocabulary, min_count), goal=goal, baskets=baskets, keep=1)
        return cls(vocabulary, data, search, len(vocabulary.labels) if method == "maximal" else None)

    @property
    def goal(self) -> Dofia:
        assert isinstance(self.search.goal, Dofia)
        return self.search.goal

    @property
    def best_is_closed(self) -> bool:
        """Whether a search for the best itemset within one offer need only list the closed ones."""
        return self.goal.closed_only or self.search.max_size == UNLIMITED

    def with_true_lengths(self, patterns: Patterns, occupancy: str) -> Patterns:
        """The baseline's itemsets with the lengths that their real occupancy is computed from."""
        records = []
        for index in range(len(patterns)):
            rows = rows_holding(self.data, patterns.items.row(index))
            baskets = np.bincount(self.data.lengths[rows], self.weights(rows)).astype(np.int64)
            lengths = np.flatnonzero(baskets)
            pairs = np.column_stack([lengths, baskets[lengths]])
            records.append([pairs.prod(axis=1).sum()] if occupancy == "harmonic" else pairs.ravel())
        return replace(patterns, lengths=Ragged.of(records, np.int64))

    def weights(self, rows: np.ndarray) -> np.ndarray:
        return 1 << self.data.shifts[rows].astype(np.int64)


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

    def with_own_offers(self) -> "Requests":
        """The same requests, of which number i has offer i."""
        return replace(self, offers=self.offers.take(self.offer_of), offer_of=np.arange(len(self)))

    def within_held(self) -> "Requests":
        """Each request with only the items of the basket that it leaves out on offer."""
        return replace(self, offers=self.held, offer_of=np.arange(len(self)))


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
