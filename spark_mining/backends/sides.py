"""Looking up the counts of both sides of candidate rules, and the way that it is done in this process."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from spark_mining.data.dataset import ITEMS, SIDES, Rows
from spark_mining.data.results import Mined
from spark_mining.kernels.arrays import Ragged
from spark_mining.search.matches import Catalog, Matcher, build_forest, places_of

ROWS_PER_CHUNK = 1 << 20


class Cuts(NamedTuple):
    """Candidate rules, each with the row of the itemset that it was cut from."""

    rows: np.ndarray
    antecedents: Ragged
    consequents: Ragged


class Counts(NamedTuple):
    """int64 arrays, with an entry for each rule."""

    both: np.ndarray
    antecedent: np.ndarray
    consequent: np.ndarray
    baskets: np.ndarray

    def take(self, rules: np.ndarray) -> "Counts":
        return Counts(*(column[rules] for column in self))


class RulePlan(Protocol):
    """Every step of making rules but the lookup. A backend runs them wherever the itemsets are."""

    @property
    def schema(self) -> pa.Schema:
        """The measures of a rule."""

    @property
    def ranking(self) -> Sequence[str]:
        """The measures by which a group's rules fall. Ties rise by antecedent and then by consequent."""

    @property
    def bounds(self) -> tuple[float, int | None]:
        """The least confidence and the largest consequent that can pass, for dropping candidates early."""

    def cuts(self, catalog: Catalog) -> Iterator[Cuts]:
        """The candidates that these itemsets give, in batches of bounded size."""

    def count_in(self, baskets: pa.Table, sides: Matcher) -> np.ndarray:
        """How many of the baskets hold each side."""

    def passing(self, counts: Counts) -> np.ndarray:
        """The positions of the candidates that are rules."""

    def measure(self, name: str, counts: Counts) -> np.ndarray: ...

    def check_size(self, rules: int, label_bytes: float | None = None) -> None:
        """Raises if there are too many. `label_bytes` is what their items take, if they are held here."""


class SideCounts(ABC):
    """Frequent itemsets, in which the sides of their rules are looked up."""

    @abstractmethod
    def count_missing(self, baskets: Rows, single_items_only: bool) -> None:
        """Count, in the baskets, the sides that are not among the itemsets."""

    @abstractmethod
    def rules(self) -> Rows:
        """The group columns, both sides and the measures, in order. A side with no count gives no rule."""


class TreeSideCounts(SideCounts):
    """A prefix tree gives each side its place, which is its position when all itemsets are sorted.

    Until it is output, a rule is only a column of three int32: its itemset's row and its sides' places.
    """

    def __init__(self, itemsets: Mined, plan: RulePlan) -> None:
        self._table: pa.Table = itemsets.rows
        self._group_by, self._plan = itemsets.group_by, plan
        self._mined = Catalog.of(self._table, itemsets.group_by)
        self._totals = _group_totals(itemsets, self._mined)
        self._index(self._mined, np.asarray(self._table["count"]))

    def _index(self, known: Catalog, counts: np.ndarray) -> None:
        self._known, self._counts = known, counts
        self._forest = build_forest(known.groups, known.lists[ITEMS], known.codebook.group_count)
        self._by_place = counts[self._forest.order]

    def count_missing(self, baskets: pa.Table, single_items_only: bool) -> None:
        mined = self._mined
        parts = [mined.take(np.empty(0, np.int64))]
        for cuts in self._plan.cuts(mined):
            for side, places in zip(cuts[1:], self._located(cuts)[1:], strict=True):
                sides = replace(mined, groups=mined.groups[cuts.rows], lists={ITEMS: side})
                wanted = (places < 0) & (side.sizes == 1) if single_items_only else places < 0
                parts.append(_distinct(sides.take(np.flatnonzero(wanted))))
        missing = _distinct(_joined(parts))
        counts = self._plan.count_in(baskets, Matcher(missing, with_patterns=False))
        self._index(_joined([mined, missing]), np.concatenate([self._counts, counts]))

    def rules(self) -> pa.Table:
        rules = self._in_order(self._passing())
        chunks = np.array_split(rules, rules.shape[1] // ROWS_PER_CHUNK + 1, axis=1)
        return pa.concat_tables(map(self._output, chunks))

    def _passing(self) -> np.ndarray:
        itemsets = self._mined.lists[ITEMS]
        item_bytes = (self._table[ITEMS].nbytes - 4 * itemsets.rows) / max(1, len(itemsets.values))
        parts, found, items, sizes = [np.empty((3, 0), np.int32)], 0, 0, itemsets.sizes
        for cuts in self._plan.cuts(self._mined):
            rules = self._located(cuts)
            rules = rules[:, (rules >= 0).all(axis=0)]
            parts.append(rules[:, self._plan.passing(self._counts_of(rules))])
            found, items = found + parts[-1].shape[1], items + int(sizes[parts[-1][0]].sum())
            self._plan.check_size(found, items * item_bytes)
        return np.hstack(parts)

    def _located(self, cuts: Cuts) -> np.ndarray:
        """The candidates as rules, with -1 for a side that is not known."""
        groups = self._mined.groups[cuts.rows]
        places = (places_of(self._forest, groups, side) for side in cuts[1:])
        return np.stack([cuts.rows, *places], dtype=np.int32)

    def _counts_of(self, rules: np.ndarray) -> Counts:
        rows, left, right = rules
        baskets = self._totals[self._mined.groups[rows]]
        return Counts(self._counts[rows], self._by_place[left], self._by_place[right], baskets)

    def _in_order(self, rules: np.ndarray) -> np.ndarray:
        rows, left, right = rules
        counts = self._counts_of(rules)
        falling = [-self._plan.measure(name, counts) for name in reversed(self._plan.ranking)]
        del counts  # Sorting is when memory peaks.
        return rules[:, np.lexsort([left.astype(np.int64) << 32 | right, *falling, self._mined.groups[rows]])]

    def _output(self, rules: np.ndarray) -> pa.Table:
        keys = [self._table[name].take(rules[0]) for name in self._group_by]
        sides = [self._known.patterns(self._forest.order[places]) for places in rules[1:]]
        counts, names = self._counts_of(rules), self._plan.schema.names
        measures = [self._plan.measure(name, counts) for name in names]
        return pa.table([*keys, *sides, *measures], [*self._group_by, *SIDES, *names])


def _joined(parts: Sequence[Catalog]) -> Catalog:
    itemsets = Ragged.concat([part.lists[ITEMS] for part in parts])
    return replace(parts[0], groups=np.concatenate([part.groups for part in parts]), lists={ITEMS: itemsets})


def _distinct(catalog: Catalog) -> Catalog:
    forest = build_forest(catalog.groups, catalog.lists[ITEMS], catalog.codebook.group_count)
    return catalog.take(forest.order[forest.first[forest.first < forest.stop]])


def _group_totals(itemsets: Mined, catalog: Catalog) -> np.ndarray:
    """The number of baskets in each group."""
    if not itemsets.group_by:
        return np.array([itemsets.report.baskets])
    groups = itemsets.details["groups"]
    codes = catalog.codebook.groups(groups)
    totals = np.zeros(catalog.codebook.group_count, np.int64)
    totals[codes[codes >= 0]] = groups["baskets"].to_numpy()[codes >= 0]
    return totals
