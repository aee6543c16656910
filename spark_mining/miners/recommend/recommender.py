"""For each query, the best itemset of its group's history that lies within it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from spark_mining.data.arrow import labelled, to_arrow
from spark_mining.data.cleaning import Cleaned, clean, count_items_in
from spark_mining.data.codebook import Codebook
from spark_mining.data.dataset import ITEMS, BasketRecords
from spark_mining.data.execution import Execution
from spark_mining.data.group_keys import split_groups
from spark_mining.data.patterns import Patterns
from spark_mining.data.query import Query
from spark_mining.data.results import Report
from spark_mining.kernels.arrays import Ragged, offsets_of
from spark_mining.miners.dofia import Dofia, quality
from spark_mining.miners.recommend.answers import answer
from spark_mining.miners.recommend.history import NO_ANSWER, History, Requests, distinct, filtered
from spark_mining.miners.recommend.walks import Effort
from spark_mining.search.groups import join_reports
from spark_mining.search.job import require_baskets
from spark_mining.search.matches import Answers
from spark_mining.search.objective import result_schema

TALLIES = pa.schema({"_spark_mining_answered": pa.int64(), "_spark_mining_nodes": pa.int64()})
"""Columns that add up to the queries answered and the search nodes opened."""


@dataclass(frozen=True)
class Group:
    rows: pa.Table
    cleaned: Cleaned
    history: History


def index_groups(
    table: pa.Table, group_by: Sequence[str], query: Query, method: str, held_out: int = 0
) -> tuple[pa.Table, list[Group]]:
    """The groups' keys, and each one's history. Data with no groups, or no rows, gives one history."""
    keys, parts = split_groups(table, group_by) if group_by else (table.select([]), [])
    groups = []
    for rows in parts or [table]:
        cleaned = clean(BasketRecords.of(rows), query.constraints)
        groups.append(Group(rows, cleaned, History.of(cleaned, query, method, held_out)))
    return keys, groups


def report_on(miner: str, keys: pa.Table, groups: Sequence[Group], execution: Execution) -> Report:
    """What the histories hold."""
    reports = []
    for group in groups:
        census = count_items_in(group.cleaned)
        reports.append(
            Report(
                miner=miner,
                baskets=census.baskets,
                items=census.distinct_items,
                min_count=group.history.search.min_count,
                dropped=census.dropped,
                basket_lengths=census.basket_lengths,
            )
        )
    report = replace(join_reports(reports), groups=len(keys) if keys.num_columns else None)
    require_baskets(report.baskets, execution)
    return report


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
                patterns, chosen = answer(
                    history, Requests.of(self._coder.within(group, offers.take(rows))), effort
                )
                answered = chosen != NO_ANSWER
                firsts, which = distinct(patterns.items.take(chosen[answered]))
                choices[rows[answered]] = size + which
                tables.append(self._table(history, patterns.take(chosen[answered][firsts])))
                size += len(firsts)
        found = pa.concat_tables(tables).take(pa.array(choices, mask=choices == NO_ANSWER))
        tallies = (choices != NO_ANSWER).astype(np.int64), effort.nodes_as_column(len(queries))
        columns = [column.combine_chunks() for column in found.columns]
        yield (
            np.arange(len(queries)),
            pa.record_batch([*columns, *map(to_arrow, tallies)], schema=self.schema),
        )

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
