"""Recommending from the history of each group: for queries, or for each of its baskets, left out in turn.

The precision, recall and F1 of the second are those of §5 and Equation 30 of the DOFIA paper.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.arrow import indices_or, labelled, to_arrow
from spark_mining.data.cleaning import Cleaned, as_labels, clean, count_items_in, recoded
from spark_mining.data.codebook import Codebook
from spark_mining.data.dataset import ITEMS, BasketRecords
from spark_mining.data.errors import OptionError
from spark_mining.data.group_keys import split_groups
from spark_mining.data.patterns import Patterns
from spark_mining.data.query import Query
from spark_mining.data.results import Report
from spark_mining.kernels.arrays import Ragged, offsets_of
from spark_mining.miners.dofia import Dofia, quality
from spark_mining.miners.recommend.answers import answer
from spark_mining.miners.recommend.history import (
    NO_ANSWER,
    Effort,
    History,
    Requests,
    distinct,
    filtered,
    holds_all,
    is_in_row,
    owners,
)
from spark_mining.search.matches import Answers
from spark_mining.search.objective import result_schema

TALLIES = pa.schema({"_spark_mining_answered": pa.int64(), "_spark_mining_nodes": pa.int64()})
"""Columns that add up to the queries answered and the search nodes opened."""
MEASURES = ("precision", "recall", "f1")
EVALUATION_COLUMNS = ("baskets", "answered", *MEASURES)
SCORES = pa.schema({"answered": pa.float64()} | dict.fromkeys(MEASURES, pa.float64()))
SCORED = SCORES.append(pa.field("nodes", pa.int64()))
"""The last column adds up to the search nodes opened."""


@dataclass(frozen=True)
class Group:
    rows: pa.Table
    cleaned: Cleaned
    history: History

    def report(self, miner: str) -> Report:
        census = count_items_in(self.cleaned)
        return Report(
            miner=miner,
            baskets=census.baskets,
            items=census.distinct_items,
            min_count=self.history.search.min_count,
            dropped=census.dropped,
            basket_lengths=census.basket_lengths,
        )


def index_groups(
    table: pa.Table, group_by: Sequence[str], query: Query, method: str, held_out: int
) -> tuple[pa.Table, list[Group]]:
    """The groups' keys, and each one's history. Data with no groups, or no rows, gives one history."""
    keys, parts = split_groups(table, group_by) if group_by else (table.select([]), [])
    groups = []
    for rows in parts or [table]:
        cleaned = clean(BasketRecords.of(rows), query.constraints)
        groups.append(Group(rows, cleaned, History.of(cleaned, query, method, held_out)))
    return keys, groups


class Coder:
    """Turns lists of items into the codes of one group's history."""

    def __init__(self, keys: pa.Table, histories: Sequence[History]) -> None:
        labels = [history.vocabulary.labels for history in histories]
        sizes = np.array([len(each) for each in labels], np.int64)
        lists = pa.LargeListArray.from_arrays(to_arrow(offsets_of(sizes)), pa.concat_arrays(labels))
        columns = dict(zip(keys.column_names, keys.columns, strict=True))
        table = pa.table(columns | {ITEMS: lists[: len(keys)] if columns else lists})
        self.codebook = Codebook(table, [ITEMS], keys.column_names)
        self._vocabularies = self.codebook.itemsets(table[ITEMS])

    def within(self, group: int, lists: Ragged) -> Ragged:
        """`codebook.baskets`, less the items that the group cannot recommend. Both codes sort as labels."""
        vocabulary = self._vocabularies.row(group)
        codes = np.searchsorted(vocabulary, lists.values).astype(np.int32)
        return filtered(Ragged(lists.offsets, codes), np.append(vocabulary, -1)[codes] == lists.values)


class Recommender:
    """An `Applier` that adds DOFIA's columns to queries, null where nothing qualifies, then `TALLIES`."""

    def __init__(
        self, keys: pa.Table, histories: Sequence[History], goal: Dofia, threads: int, deadline: float
    ) -> None:
        self._coder = Coder(keys, histories)
        self.codebook = self._coder.codebook
        self._histories, self._goal, self._threads, self._deadline = histories, goal, threads, deadline
        self._columns = result_schema(Dofia(), histories[0].vocabulary.labels.type).remove(0)
        self.schema = pa.schema([*self._columns, *TALLIES])

    def apply(self, queries: pa.Table) -> Answers:
        if not len(queries):
            return
        effort = Effort(self._threads, self._deadline)
        groups, offers = self.codebook.groups(queries), self.codebook.baskets(queries[ITEMS])
        by_group = np.argsort(groups, kind="stable")
        tables, size, choices = [self._columns.empty_table()], 0, np.full(len(queries), NO_ANSWER)
        for rows in np.split(by_group, np.flatnonzero(np.diff(groups[by_group])) + 1):
            if (group := groups[rows[0]]) >= 0:
                history = self._histories[group]
                requests = Requests.of(self._coder.within(group, offers.take(rows)))
                patterns, chosen = answer(history, requests, effort)
                answered = chosen != NO_ANSWER
                firsts, which = distinct(patterns.items.take(chosen[answered]))
                choices[rows[answered]] = size + which
                tables.append(self._table(history, patterns.take(chosen[answered][firsts])))
                size += len(firsts)
        found = pa.concat_tables(tables).take(pa.array(choices, mask=choices == NO_ANSWER))
        tallies = (choices != NO_ANSWER).astype(np.int64), effort.nodes_as_column(len(queries))
        columns = [*(column.combine_chunks() for column in found.columns), *map(to_arrow, tallies)]
        yield np.arange(len(queries)), pa.record_batch(columns, schema=self.schema)

    def _table(self, history: History, patterns: Patterns) -> pa.Table:
        """A pattern's measures depend on it alone, so they are the same in whatever batch it is found."""
        if history.common_length is not None:
            patterns = history.with_true_lengths(patterns, self._goal.occupancy)
        support = patterns.counts / history.search.baskets
        occupancy = quality.occupancies(patterns, self._goal)
        if history.common_length is None:  # It qualified exactly, so only rounding can put it below.
            occupancy = np.maximum(occupancy, self._goal.min_occupancy)
        numbers = (patterns.counts, support, occupancy, quality.quality_of(self._goal, support, occupancy))
        items = labelled(patterns.items, history.vocabulary.labels)
        return pa.table([items, *map(to_arrow, numbers)], schema=self._columns)


def _weigher(given: Mapping[Any, float], labels: pa.ChunkedArray) -> Callable[[pa.Array], np.ndarray]:
    """What each item weighs: 1, unless it was given a weight."""
    named = zip(as_labels(list(given), labels.type), given.values(), strict=True)
    usable = [(label, weight) for label, weight in named if label is not None]
    weighted = pa.concat_arrays([pa.nulls(0, labels.type), *(label for label, _ in usable)])
    if given and len(labels) and not pc.any(pc.is_in(labels, value_set=weighted)).as_py():
        raise OptionError(f"No item of `weights`, such as {next(iter(given))!r}, is in the history.")
    weights = np.array([*(weight for _, weight in usable), 1.0])
    return lambda items: weights[indices_or(pc.index_in(items, value_set=weighted), -1)]


@dataclass(frozen=True)
class Trials:
    """Each basket of a group as a request to the rest of it."""

    history: History
    requests: Requests
    item_weights: np.ndarray
    truth_weights: np.ndarray
    """The weight of each basket, which includes the items that cannot be recommended."""
    truths: Ragged

    def score(self, first: int, stop: int, effort: Effort) -> np.ndarray:
        """The columns of `SCORES` for a range of baskets."""
        rows = np.arange(first, stop)
        patterns, choices = answer(self.history, self.requests.take(rows), effort)
        answered = choices != NO_ANSWER
        rows, recommended = rows[answered], patterns.items.take(choices[answered])
        right = filtered(recommended, is_in_row(recommended, self.truths, rows))
        overlap = _weigh(right, self.item_weights)
        given, truth = _weigh(recommended, self.item_weights), self.truth_weights[rows]
        scores = np.zeros((len(SCORES), stop - first))
        scores[0] = answered
        for score, whole in zip(scores[1:], (given, truth, (given + truth) / 2), strict=True):
            score[answered] = np.divide(overlap, whole, out=np.zeros(len(rows)), where=overlap > 0)
        return scores


def trials_of(
    keys: pa.Table, groups: Sequence[Group], available: str | None, given: Mapping[Any, float]
) -> list[Trials]:
    weights_of = _weigher(given, pa.chunked_array([group.cleaned.labels for group in groups]))
    coder = Coder(keys, [group.history for group in groups])
    prepared = []
    for number, group in enumerate(groups):
        cleaned, history = group.cleaned, group.history
        labels, baskets = history.vocabulary.labels, cleaned.baskets.rows
        if available is None or not baskets:
            everything = Requests.of(Ragged.of([np.arange(len(labels))]))
            requests = replace(everything, offer_of=np.zeros(baskets, np.int64))
        else:
            offers = group.rows[available].filter(to_arrow(cleaned.kept))
            requests = Requests.of(coder.within(number, coder.codebook.baskets(offers)))
        truths, _ = recoded(cleaned.baskets, indices_or(pc.index_in(cleaned.labels, value_set=labels), -1))
        truths = Ragged(truths.offsets, np.sort(owners(truths) << 32 | truths.values).astype(np.int32))
        requests = _leaving_out(requests, truths, cleaned.baskets.sizes, history)
        truth_weights = _weigh(cleaned.baskets, weights_of(cleaned.labels))
        prepared.append(Trials(history, requests, weights_of(labels), truth_weights, truths))
    return prepared


def _leaving_out(requests: Requests, baskets: Ragged, lengths: np.ndarray, history: History) -> Requests:
    held = filtered(baskets, is_in_row(baskets, requests.offers, requests.offer_of))
    # A basket that lacks an item of `must_contain` was never indexed.
    held = filtered(held, np.repeat(holds_all(held, history.search.required), held.sizes))
    lengths = np.where(held.sizes > 0, history.common_length or lengths, 0)
    return replace(requests, held=held, held_lengths=lengths)


def _weigh(lists: Ragged, weights: np.ndarray) -> np.ndarray:
    """Each list's total, added from the lightest item up so that the order of items cannot change it."""
    cells = weights[lists.values]
    order = np.argsort(cells, kind="stable")
    return np.bincount(owners(lists)[order], cells[order], lists.rows)


def score_range(
    trials: Sequence[Trials], first: int, stop: int, threads: int, deadline: float
) -> pa.RecordBatch:
    """`SCORED` for a range of the baskets of all groups, taken end to end."""
    effort = Effort(threads, deadline)
    starts = offsets_of(np.array([len(each.requests) for each in trials]))
    parts = [np.zeros((len(SCORES), 0))]
    for group in np.flatnonzero(np.minimum(starts[1:], stop) > np.maximum(starts[:-1], first)).tolist():
        start, end = starts[group : group + 2]
        parts.append(trials[group].score(max(first, start) - start, min(stop, end) - start, effort))
    columns = [*np.concatenate(parts, axis=1), effort.nodes_as_column(stop - first)]
    return pa.record_batch(list(map(to_arrow, columns)), schema=SCORED)


def means_by_group(keys: pa.Table, trials: Sequence[Trials], scores: np.ndarray) -> pa.Table:
    """One row a group. A group with no basket has null measures."""
    sizes = np.array([len(each.requests) for each in trials], np.int64)
    by_group = np.split(scores, np.cumsum(sizes)[:-1], axis=1)
    totals = np.array([[math.fsum(row) for row in part] for part in by_group])
    means = [pa.array(total / np.maximum(sizes, 1), mask=sizes == 0) for total in totals.T[1:]]
    columns = [to_arrow(sizes), to_arrow(totals[:, 0].astype(np.int64)), *means]
    columns = [column[: len(keys)] for column in columns] if keys.num_columns else columns
    return pa.table([*keys.columns, *columns], names=[*keys.column_names, *EVALUATION_COLUMNS])
