"""Association rules from frequent itemsets, in this process."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.cleaning import clean, is_among
from spark_mining.data.dataset import ITEMS, SIDES, BasketRecords
from spark_mining.data.errors import LimitError
from spark_mining.data.group_keys import split_groups
from spark_mining.data.query import Constraints, Query
from spark_mining.data.results import Mined
from spark_mining.kernels.arrays import Ragged
from spark_mining.miners.itemsets.costs import cost_of_itemsets, memory_left
from spark_mining.miners.itemsets.limits import ALLOWANCE, Advice, trial_limit
from spark_mining.miners.rules import RuleItemsets, Rules
from spark_mining.miners.rules.measures import MEASURES, Counts, measures, passing
from spark_mining.search.groups import group_name
from spark_mining.search.matches import Catalog, Matcher, build_forest, places_of
from spark_mining.search.tasks import Cost

ROWS_PER_CHUNK = 1 << 20
SHAPE = ("_size", "_count", "_itemsets")
# A rule's measures, the offsets of its sides and its own three numbers. The labels come on top.
_RULE_BYTES = 8 * len(MEASURES) + 8 + 12
_USUAL_LABEL_BYTES = 16


class Cuts(NamedTuple):
    """Candidate rules, each with the row of the itemset that it was cut from."""

    rows: np.ndarray
    antecedents: Ragged
    consequents: Ragged


@dataclass(frozen=True)
class Derivation:
    """What both runners need in order to turn the itemsets of `goal.itemsets_needed` into rules."""

    goal: Rules
    asked: Constraints
    max_patterns: int

    def lacks_subsets(self, itemsets: Mined) -> bool:
        """Whether some side of a rule may not be among the itemsets, and so has to be counted."""
        mined = self.goal.itemsets_needed(self.asked)
        return bool(mined.must_contain) or mined.min_size > 1 or not itemsets.report.complete

    def count_in(self, baskets: pa.Table, sides: Matcher) -> np.ndarray:
        """How many baskets hold each side, out of those that were mined."""
        if self.asked.max_basket_size is not None:
            baskets = baskets.filter(clean(BasketRecords.of(baskets), self.asked).kept)
        return sides.count(baskets)

    def check_size(self, rules: int) -> None:
        if rules > self.max_patterns:
            raise LimitError(f"There are more than {self.max_patterns:,} rules, the limit of `max_patterns`.")

    def advice(self, itemsets: Mined, shapes: pa.Table) -> str:
        """What fits, where the itemsets did and their rules do not.

        `shapes` has the group columns, then `SHAPE`: how many itemsets have each size and count.
        """
        sizes, counts, numbers = (column.to_numpy() for column in shapes.columns[-len(SHAPE) :])
        goal = RuleItemsets(rules=self.goal)
        limit = Cost(patterns=self.max_patterns, memory=memory_left())

        def cost_of(kept: np.ndarray) -> Cost:
            return cost_of_itemsets(goal, np.bincount(sizes[kept], numbers[kept]), _USUAL_LABEL_BYTES)

        def trial(min_count: int, max_size: int, share: float) -> Cost | None:
            cost = cost_of((counts >= min_count) & (sizes <= max_size))
            return None if cost.exceeds(trial_limit(limit, ALLOWANCE * share)) else cost

        report, query = itemsets.report, Query(goal, self.goal.itemsets_needed(self.asked))
        baskets = None if itemsets.group_by else report.baskets
        advice = Advice(trial, query, report.min_count, int(counts.max(initial=0)), baskets)
        sentence = f"{advice.sentence()} Or raise `min_confidence`."
        if not itemsets.group_by:
            return sentence
        rows = shapes.select(itemsets.group_by).append_column(ITEMS, [np.arange(len(shapes))])
        keys, groups = split_groups(rows, itemsets.group_by)
        largest = int(np.argmax([cost_of(group[ITEMS].to_numpy()).rules for group in groups]))
        return f"The group {group_name(keys, largest)} has the most candidates. {sentence}"


def shapes_of(itemsets: Mined) -> pa.Table:
    """For `Derivation.advice`."""
    table: pa.Table = itemsets.rows
    keys = [table[name] for name in itemsets.group_by]
    names = [*(f"group{position}" for position in range(len(keys))), *SHAPE[:-1]]
    shapes = pa.table([*keys, pc.list_value_length(table[ITEMS]), table["count"]], names)
    counted = shapes.group_by(names, use_threads=False).aggregate([([], "count_all")])
    return counted.select([*names, "count_all"]).rename_columns([*itemsets.group_by, *SHAPE])


class _Known:
    """Itemsets with their counts. An itemset's place is its position when all are sorted.

    Until it is output, a rule is only a column of three int32: its itemset's row and its sides' places.
    """

    def __init__(self, catalog: Catalog, counts: np.ndarray, totals: np.ndarray) -> None:
        self.catalog, self.counts, self.totals = catalog, counts, totals
        self._forest = build_forest(catalog.groups, catalog.lists[ITEMS], catalog.codebook.group_count)
        self._by_place = counts[self._forest.order]

    def located(self, cuts: Cuts) -> np.ndarray:
        """The candidates as rules, with -1 for a side that is not known."""
        groups = self.catalog.groups[cuts.rows]
        return np.stack(
            [cuts.rows, *(places_of(self._forest, groups, side) for side in cuts[1:])], dtype=np.int32
        )

    def counts_of(self, rules: np.ndarray) -> Counts:
        rows, left, right = rules
        baskets = self.totals[self.catalog.groups[rows]]
        return Counts(self.counts[rows], self._by_place[left], self._by_place[right], baskets)

    def in_order(self, rules: np.ndarray) -> np.ndarray:
        rows, left, right = rules
        both = self.counts[rows]
        sides = left.astype(np.int64) << 32 | right
        return rules[:, np.lexsort([sides, -both, -both / self._by_place[left], self.catalog.groups[rows]])]

    def labelled(self, places: np.ndarray) -> pa.Array:
        return self.catalog.patterns(self._forest.order[places])


def derive_rules(itemsets: Mined, baskets: pa.Table, derivation: Derivation) -> pa.Table:
    """The rules by group, falling confidence and count, and then antecedent and consequent ascending."""
    table: pa.Table = itemsets.rows
    catalog = Catalog.of(table, itemsets.group_by)
    known = _Known(catalog, table["count"].to_numpy(), _group_totals(itemsets, catalog))
    if derivation.lacks_subsets(itemsets):
        known = _with_missing_sides(known, baskets, derivation, itemsets.report.complete)
    label_bytes = (table[ITEMS].nbytes - 4 * len(table)) / max(1, len(catalog.lists[ITEMS].values))
    rules = known.in_order(_passing_rules(catalog, known, derivation, label_bytes))

    def output(some: np.ndarray) -> pa.Table:
        keys = [table[name].take(some[0]) for name in itemsets.group_by]
        columns = [*keys, *map(known.labelled, some[1:]), *measures(known.counts_of(some))]
        return pa.table(columns, [*itemsets.group_by, *SIDES, *MEASURES.names])

    return pa.concat_tables(map(output, np.array_split(rules, rules.shape[1] // ROWS_PER_CHUNK + 1, axis=1)))


def _passing_rules(catalog: Catalog, known: _Known, derivation: Derivation, label_bytes: float) -> np.ndarray:
    parts, found, room = [np.empty((3, 0), np.int32)], 0, memory_left()
    sizes = catalog.lists[ITEMS].sizes
    for cuts in cuts_of(catalog, derivation.goal, derivation.asked.min_size):
        rules = known.located(cuts)
        rules = rules[:, (rules >= 0).all(axis=0)]
        parts.append(rules[:, passing(known.counts_of(rules), derivation.goal)])
        found += parts[-1].shape[1]
        derivation.check_size(found)
        room -= parts[-1].shape[1] * _RULE_BYTES + sizes[parts[-1][0]].sum() * label_bytes
        if room < 0:
            raise MemoryError
    return np.hstack(parts)


def _with_missing_sides(known: _Known, baskets: pa.Table, derivation: Derivation, complete: bool) -> _Known:
    """Count, in the baskets, the sides that were not mined. Once time is up, only single items are."""
    catalog = known.catalog
    parts = [catalog.take(np.empty(0, np.int64))]
    for cuts in cuts_of(catalog, derivation.goal, derivation.asked.min_size):
        for side, places in zip(cuts[1:], known.located(cuts)[1:], strict=True):
            sides = replace(catalog, groups=catalog.groups[cuts.rows], lists={ITEMS: side})
            parts.append(_distinct(sides.take(np.flatnonzero((places < 0) & (complete | (side.sizes == 1))))))
    missing = _distinct(_joined(parts))
    counts = derivation.count_in(baskets, Matcher(missing, with_patterns=False))
    return _Known(_joined([catalog, missing]), np.concatenate([known.counts, counts]), known.totals)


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


CELLS_PER_BATCH = 1 << 21


def cuts_of(catalog: Catalog, goal: Rules, min_size: int) -> Iterator[Cuts]:
    """Every cut that the goal allows, in batches of bounded size. All itemsets hold its required items."""
    itemsets = catalog.lists[ITEMS]
    sizes = itemsets.sizes
    barred_left = is_among(catalog.codebook.labels, goal.consequent_contains)
    barred_right = is_among(catalog.codebook.labels, goal.antecedent_contains)
    for size in np.flatnonzero(np.bincount(sizes)).tolist():
        if size < min_size:
            continue
        rows = np.flatnonzero(sizes == size)
        for left, right in _column_choices(size, goal):
            step = max(1, CELLS_PER_BATCH // (len(left) * size))
            for start in range(0, len(rows), step):
                some = rows[start : start + step]
                matrix = itemsets.values[itemsets.offsets[some, None] + np.arange(size)]
                antecedents = matrix[:, left].reshape(-1, left.shape[1])
                consequents = matrix[:, right].reshape(-1, right.shape[1])
                sources = np.repeat(some, len(left))
                if goal.antecedent_contains or goal.consequent_contains:
                    allowed = ~(barred_left[antecedents].any(1) | barred_right[consequents].any(1))
                    sources, antecedents, consequents = (
                        each[allowed] for each in (sources, antecedents, consequents)
                    )
                yield Cuts(sources, _as_ragged(antecedents), _as_ragged(consequents))


def _column_choices(size: int, goal: Rules) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pairs of matrices, whose rows are the positions that go to the antecedent and to the consequent."""
    for width in goal.consequent_sizes(size):
        choices = combinations(range(size), width)
        while some := list(islice(choices, max(1, CELLS_PER_BATCH // size))):
            right = np.array(some)
            others = np.ones((len(right), size), bool)
            np.put_along_axis(others, right, False, axis=1)
            yield np.nonzero(others)[1].reshape(len(right), size - width), right


def _as_ragged(matrix: np.ndarray) -> Ragged:
    return Ragged(np.arange(len(matrix) + 1) * matrix.shape[1], np.ascontiguousarray(matrix).reshape(-1))
