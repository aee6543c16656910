"""Past baskets, indexed once, and searched for many requests in one walk where that saves its setup.

Each request gets its own copy of the baskets, cut to its offer and with item codes of its own. No itemset
can then span two requests, so one walk over all the copies lists the itemsets of each.
"""

import threading
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow.compute as pc

from spark_mining.data import encoding
from spark_mining.data.arrow import as_bytes, to_numpy
from spark_mining.data.cleaning import Cleaned, count_items_in
from spark_mining.data.encoding import Vocabulary
from spark_mining.data.errors import LimitError
from spark_mining.data.patterns import Patterns
from spark_mining.data.query import Query
from spark_mining.kernels.arrays import Baskets, IndexedBaskets, Ragged, offsets_of
from spark_mining.kernels.index import rows_holding
from spark_mining.kernels.offers import cut_to_offers
from spark_mining.kernels.state import ROUNDING
from spark_mining.miners.dofia import Dofia, quality
from spark_mining.search.objective import UNLIMITED, Search
from spark_mining.search.planner import root_branch
from spark_mining.search.tasks import Task
from spark_mining.search.worker import run_task

NO_ANSWER = -1
ANY_WORK = 1 << 60
# What setting up a walk costs, in the walker's units of work: once, and for each cell of the offered items.
SETUP_WORK, CELL_WORK = 1_000_000, 30


@dataclass(frozen=True)
class History:
    """One group's baskets. Nothing changes it, so threads and Spark's tasks can share one."""

    vocabulary: Vocabulary
    data: IndexedBaskets
    search: Search
    common_length: int | None
    """Were all baskets equally long, occupancy would rank by size. That is how the baseline is found."""

    @classmethod
    def of(cls, cleaned: Cleaned, query: Query, method: str, held_out: int) -> "History":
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
            baskets = np.bincount(self.data.lengths[rows], self.data.weights(rows)).astype(np.int64)
            lengths = np.flatnonzero(baskets)
            pairs = np.column_stack([lengths, baskets[lengths]])
            records.append([pairs.prod(axis=1).sum()] if occupancy == "harmonic" else pairs.ravel())
        return replace(patterns, lengths=Ragged.of(records, np.int64))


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

    def offering(self, offers: Ragged) -> "Requests":
        """The same requests, of which number i has offer i of these."""
        return replace(self, offers=offers, offer_of=np.arange(len(self)))


@dataclass
class Effort:
    """The limits on some searches, and what each of them cost."""

    threads: int
    deadline: float
    stop: threading.Event = field(default_factory=threading.Event)
    nodes: list[int] = field(default_factory=list)
    work: list[int] = field(default_factory=list)

    def nodes_as_column(self, rows: int) -> np.ndarray:
        """A column that adds up to the nodes opened, which is how a Spark task reports them."""
        return (np.arange(rows) == 0) * sum(self.nodes)


def cells_of(history: History, lists: Ragged) -> np.ndarray:
    """For each list, the most cells that the history can have once cut to it."""
    return np.diff(offsets_of(np.diff(history.data.holder_offsets)[lists.values])[lists.offsets])


def search_one(
    history: History, request: Requests, effort: Effort, floor: Patterns | None = None, budget: int = ANY_WORK
) -> Patterns | None:
    """The `search.keep` best itemsets, or None if over `budget`. Those below `floor` may be left out."""
    required = np.searchsorted(request.offers.values, history.search.required)
    found = _walk(history, replace(history.search, required=required), request, effort, floor, budget)
    return None if found is None else _in_history_codes(found, request.offers)


def search_together(
    history: History, requests: Requests, effort: Effort, floor: Patterns | None, budget: int
) -> tuple[Patterns, np.ndarray] | None:
    """A few itemsets for each request, among them its best unless that is below `floor`, and whose each is.

    None if over `budget`, which is likely for long offers, as no request's finds can raise a threshold.
    """
    if len(history.search.required) and not history.best_is_closed:
        return None  # Each request has its own codes for `must_contain`, so only closure can put those in.
    goal = replace(history.goal, closed_only=history.best_is_closed)
    if floor is None and not goal.min_occupancy:
        goal = replace(goal, bound="none")
    search = replace(history.search, goal=goal, keep=None, required=history.search.required[:0])
    requests = requests.offering(requests.offers.take(requests.offer_of))
    found = _walk(history, search, requests, effort, floor, budget)
    if found is None:
        return None
    if search.objective.emits_cubes:
        found, _ = quality.expanded(found, search, 1)
    asking = owners(requests.offers)[found.items.values[found.items.offsets[:-1]]]
    kept = _may_be_best(found, asking, history)
    return _in_history_codes(found.take(kept), requests.offers), asking[kept]


def _may_be_best(found: Patterns, asking: np.ndarray, history: History) -> np.ndarray:
    """Floats rule out all but the close calls, which spares the exact ranking most of the patterns."""
    goal, margin = history.goal, 1 + 8 * ROUNDING
    occupancy = quality.occupancies(found, goal)
    scores = quality.quality_of(goal, found.counts / history.search.baskets, occupancy)
    best = np.zeros(asking.max(initial=0) + 1)
    np.maximum.at(best, asking, np.where(occupancy >= goal.min_occupancy * margin, scores, 0))
    return np.flatnonzero(scores * margin >= best[asking])


def _walk(
    history: History, search: Search, requests: Requests, effort: Effort, floor: Patterns | None, budget: int
) -> Patterns | None:
    """Request i has offer i, and an item's code is its position among the values of all offers."""
    baskets, codes = _cut(history, requests), len(requests.offers.values)
    if floor is not None:
        # Under codes that no basket has and that sort last, it loses every tie that items would settle.
        floor = replace(floor, items=Ragged(floor.items.offsets, codes + np.arange(floor.items.offsets[1])))
        codes += len(floor.items.values)
    counts = np.bincount(baskets.items, np.repeat(baskets.weights, np.diff(baskets.offsets)), codes)
    setup = SETUP_WORK + CELL_WORK * int(cells_of(history, requests.offers).sum())
    if counts.max(initial=0) < search.min_count:
        effort.work.append(setup)
        return search.objective.nothing()
    search = replace(
        search,
        item_counts=counts.astype(np.int64),
        longest=int(requests.offers.sizes.max()),
        cutoff=floor,
        deadline=effort.deadline,
    )
    task = Task((root_branch(search),), budget)
    outcome = run_task(encoding.index(baskets, codes), search, task, effort.stop.is_set)
    effort.nodes.append(outcome.nodes)
    effort.work.append(setup + outcome.work)
    if outcome.unexplored and outcome.work < budget:
        raise LimitError(
            "`time_limit` passed before every query was answered. Raise it, or raise the threshold."
        )
    if outcome.unexplored:
        return None
    return Patterns.concat([search.objective.nothing(), *(found for _, found in outcome.found)])


def _cut(history: History, requests: Requests) -> Baskets:
    offers, held = requests.offers, requests.held
    rows, origins = cut_to_offers(history.data, offers)
    parts = [Baskets(*rows, history.data.weights(origins), history.data.lengths[origins])]
    if len(held.values):
        # Merging adds up the weights of equal rows, so a copy that weighs -1 cancels one basket.
        places = np.searchsorted(owners(offers) << 32 | offers.values, owners(held) << 32 | held.values)
        weights = np.where(held.sizes > 0, -1, 0)
        parts.append(Baskets(held.offsets, places, weights, requests.held_lengths))
    if history.common_length is not None:
        parts = [part._replace(lengths=np.full_like(part.lengths, history.common_length)) for part in parts]
    return encoding.merge(parts)


def _in_history_codes(found: Patterns, offers: Ragged) -> Patterns:
    return replace(found, items=Ragged(found.items.offsets, offers.values[found.items.values]))
