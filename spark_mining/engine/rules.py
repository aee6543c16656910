"""Association rules from frequent itemsets, in this process."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from spark_mining.engine.cleaning import clean
from spark_mining.engine.matching import Catalog, Matcher
from spark_mining.engine.prefix_tree import build_forest, places_of
from spark_mining.engine.rule_cuts import Cuts, cuts_of
from spark_mining.engine.rule_measures import MEASURES, measure
from spark_mining.model.dataset import ITEMS
from spark_mining.model.errors import LimitError
from spark_mining.model.query import Constraints
from spark_mining.model.ragged import Ragged
from spark_mining.model.report import Mined
from spark_mining.model.rules import SIDES, Rules

ROWS_PER_CHUNK = 1 << 20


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
            baskets = baskets.filter(clean(baskets[ITEMS], self.asked).kept)
        return sides.count(baskets)

    def check_size(self, rules: int) -> None:
        if rules > self.max_patterns:
            raise LimitError(
                f"There are more than {self.max_patterns:,} rules. Raise `min_confidence` or "
                "`min_support`, set `max_size`, or raise `max_patterns`."
            )


class _Counts:
    """Itemsets with their counts. An itemset's place is its position when all are sorted."""

    def __init__(self, catalog: Catalog, counts: np.ndarray) -> None:
        self.catalog, self.counts = catalog, counts
        self.forest = build_forest(catalog.groups, catalog.lists[ITEMS], catalog.codebook.group_count)
        self.by_place = counts[self.forest.order]

    def places(self, cuts: Cuts) -> np.ndarray:
        """A row for the antecedents and one for the consequents, with -1 for a side that is unknown."""
        groups = self.catalog.groups[cuts.rows]
        return np.stack([places_of(self.forest, groups, side) for side in cuts[1:]])

    def labelled(self, places: np.ndarray) -> pa.ChunkedArray:
        book, itemsets = self.catalog.codebook, self.catalog.lists[ITEMS]
        chunks = np.array_split(self.forest.order[places], len(places) // ROWS_PER_CHUNK + 1)
        return pa.chunked_array([book.labelled(itemsets.take(rows)) for rows in chunks])


def derive_rules(itemsets: Mined, baskets: pa.Table, derivation: Derivation) -> pa.Table:
    """The rules by group, falling confidence and count, and then antecedent and consequent ascending."""
    table = itemsets.rows
    catalog = Catalog.of(table, itemsets.group_by)
    known = _Counts(catalog, table["count"].to_numpy())
    if derivation.lacks_subsets(itemsets):
        known = _with_missing_sides(known, baskets, derivation, itemsets.report.complete)
    totals = _group_totals(itemsets, catalog)
    rows, places, measures = _passing_rules(catalog, known, totals, derivation)

    strength = [-measures[name].to_numpy() for name in ("count", "confidence")]
    order = np.lexsort([places[0].astype(np.int64) << 32 | places[1], *strength, catalog.groups[rows]])
    columns = {name: table[name].take(rows[order]) for name in itemsets.group_by}
    columns |= {name: known.labelled(side[order]) for name, side in zip(SIDES, places, strict=True)}
    return pa.table(columns | {name: measures[name].take(order) for name in MEASURES.names})


def _passing_rules(
    catalog: Catalog, known: _Counts, totals: np.ndarray, derivation: Derivation
) -> tuple[np.ndarray, np.ndarray, pa.Table]:
    """Each rule's itemset, the places of its sides, and its measures."""
    all_rows, all_places = [np.empty(0, np.int64)], [np.empty((2, 0), np.int32)]
    all_measures, found = [MEASURES.empty_table()], 0
    for cuts in cuts_of(catalog, derivation.goal, derivation.asked.min_size):
        places = known.places(cuts)
        counted = (places >= 0).all(axis=0)
        rows, places = cuts.rows[counted], places[:, counted]
        counts = np.vstack([known.counts[rows], known.by_place[places], totals[catalog.groups[rows]]])
        kept, measures = measure(counts, derivation.goal)
        found += len(kept)
        derivation.check_size(found)
        all_rows.append(rows[kept])
        all_places.append(places[:, kept])
        all_measures.append(measures)
    return np.concatenate(all_rows), np.hstack(all_places), pa.concat_tables(all_measures).combine_chunks()


def _with_missing_sides(known: _Counts, baskets: pa.Table, derivation: Derivation, complete: bool) -> _Counts:
    """Count, in the baskets, the sides that were not mined. Once time is up, only single items are."""
    catalog = known.catalog
    parts = [catalog.take(np.empty(0, np.int64))]
    for cuts in cuts_of(catalog, derivation.goal, derivation.asked.min_size):
        for side, places in zip(cuts[1:], known.places(cuts), strict=True):
            sides = replace(catalog, groups=catalog.groups[cuts.rows], lists={ITEMS: side})
            parts.append(_distinct(sides.take(np.flatnonzero((places < 0) & (complete | (side.sizes == 1))))))
    missing = _distinct(_joined(parts))
    counts = derivation.count_in(baskets, Matcher(missing, with_patterns=False))
    return _Counts(_joined([catalog, missing]), np.concatenate([known.counts, counts]))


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
