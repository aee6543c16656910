"""Items to add to a basket, from a result's rules or itemsets."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from spark_mining.data.arrow import lists_of
from spark_mining.data.dataset import ANTECEDENT, CONSEQUENT, ITEMS
from spark_mining.kernels.arrays import Ragged, offsets_of
from spark_mining.kernels.best_items import Offers, Shortlist, suggest
from spark_mining.search.matches import Answers, Catalog, build_forest, held_patterns

SUGGESTIONS_PER_CALL = 1 << 22


class _RuleOffers:
    """A rule offers its consequent to the baskets that hold its antecedent. A tree node is a list."""

    def __init__(self, catalog: Catalog, weights: np.ndarray) -> None:
        best_first = np.argsort(-weights, kind="stable").astype(np.int32)
        antecedents, consequents = catalog.lists[ANTECEDENT].take(best_first), catalog.lists[CONSEQUENT]
        forest = build_forest(catalog.groups[best_first], antecedents, catalog.codebook.group_count)
        order = best_first[forest.order]
        self.offers = Offers(consequents, weights, forest.first, forest.stop, order, weights[order])
        # A basket is to be matched with lists and not with rules, so each node stands for itself.
        nodes = np.arange(len(forest.item), dtype=np.int32)
        self._forest = forest._replace(first=nodes, stop=nodes + (forest.first < forest.stop), order=nodes)
        self._item_count = len(catalog.codebook.labels)

    def lists_for(self, groups: np.ndarray, baskets: Ragged) -> Iterator[tuple[int, Ragged]]:
        return held_patterns(self._forest, groups, baskets, self._item_count)


class _ItemsetOffers:
    """An itemset offers its other items to the baskets that hold any. An item of a group is a list.

    An itemset need only be found in the list of the rarest item that the basket holds, and then the basket
    holds none that is rarer. So the ceilings are lowest in the longest lists, which are left soonest.
    """

    def __init__(self, catalog: Catalog, weights: np.ndarray) -> None:
        itemsets = catalog.lists[ITEMS]
        owners = np.repeat(np.arange(itemsets.rows, dtype=np.int32), itemsets.sizes)
        sizes = itemsets.sizes[owners]
        ceilings = weights[owners] * (np.minimum(sizes - _rarer_items(itemsets, owners), sizes - 1) / sizes)
        keys = _item_keys(catalog.groups, itemsets)
        entries = np.lexsort([-ceilings, keys])
        keys = keys[entries]
        bounds = np.append(np.flatnonzero(np.diff(keys, prepend=-1)), len(keys))
        first, stop = bounds[:-1].astype(np.int32), bounds[1:].astype(np.int32)
        self.offers = Offers(itemsets, weights, first, stop, owners[entries], ceilings[entries])
        self._keys = np.append(keys[first], np.iinfo(np.int64).max)

    def lists_for(self, groups: np.ndarray, baskets: Ragged) -> Iterator[tuple[int, Ragged]]:
        keys = _item_keys(groups, baskets)
        lists = np.searchsorted(self._keys, keys)
        found = self._keys[lists] == keys
        yield 0, Ragged(offsets_of(found)[baskets.offsets], lists[found].astype(np.int32))


def _rarer_items(itemsets: Ragged, owners: np.ndarray) -> np.ndarray:
    """For each item of each itemset, how many of the others are in fewer itemsets, with ties in order."""
    holders = np.bincount(itemsets.values)[itemsets.values]
    rarest_first = np.argsort(owners.astype(np.int64) << 32 | holders, kind="stable")
    places = np.empty(len(owners), np.int64)
    places[rarest_first] = np.arange(len(owners)) - itemsets.offsets[owners]
    return places


def _item_keys(groups: np.ndarray, lists: Ragged) -> np.ndarray:
    return np.repeat(groups.astype(np.int64) << 32, lists.sizes) | lists.values


def _rows(lists: Ragged, start: int, stop: int) -> Ragged:
    """A view for the kernel, which does not need offsets to start at 0."""
    return Ragged(lists.offsets[start : stop + 1], lists.values)


class Chooser:
    """Ranks the items that a basket lacks by their best pattern's score, then its id, then the item."""

    def __init__(self, catalog: Catalog, weights: np.ndarray) -> None:
        self.catalog = catalog
        self._source = (_RuleOffers if catalog.of_rules else _ItemsetOffers)(catalog, weights)

    def choose(self, table: pa.Table, limit: int) -> Iterator[tuple[int, np.ndarray, Shortlist]]:
        """Runs of baskets, as the first one's row, offsets into a shortlist, and that shortlist."""
        book = self.catalog.codebook
        baskets = book.baskets(table[ITEMS])
        limit = max(1, min(limit, len(book.labels)))
        step = max(1, SUGGESTIONS_PER_CALL // limit)
        for first, lists in self._source.lists_for(book.groups(table), baskets):
            for start in range(0, lists.rows, step):
                stop = min(start + step, lists.rows)
                run = _rows(baskets, first + start, first + stop)
                yield first + start, *self._shortlists(_rows(lists, start, stop), run, limit)

    def _shortlists(self, lists: Ragged, baskets: Ragged, limit: int) -> tuple[np.ndarray, Shortlist]:
        room = baskets.rows * limit
        chosen = Shortlist(np.empty(room, np.int32), np.empty(room), np.empty(room, np.int32))
        offsets = np.zeros(baskets.rows + 1, np.int64)
        place = np.zeros(len(self.catalog.codebook.labels), np.int32)
        by_share = not self.catalog.of_rules
        suggest(self._source.offers, by_share, lists, baskets, limit, place, chosen, offsets)
        return offsets, Shortlist(*(column[: offsets[-1]].copy() for column in chosen))


class Suggester:
    """Gives a row for each of a basket's best `limit` suggestions."""

    def __init__(self, chooser: Chooser, limit: int) -> None:
        self._chooser, self._limit, self.codebook = chooser, limit, chooser.catalog.codebook
        suggestion = {"rank": pa.int32(), "item": self.codebook.labels.type, "score": pa.float64()}
        reason = {"pattern_id": pa.int32(), "pattern": chooser.catalog.pattern_type}
        self.schema = pa.schema(suggestion | reason)

    def apply(self, baskets: pa.Table) -> Answers:
        catalog = self._chooser.catalog
        for start, offsets, chosen in self._chooser.choose(baskets, self._limit):
            rows = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
            ranks = (np.arange(len(rows)) - offsets[rows] + 1).astype(np.int32)
            items = self.codebook.labels.take(chosen.item)
            columns = [ranks, items, chosen.score, chosen.pattern, catalog.patterns(chosen.pattern)]
            yield start + rows, pa.record_batch(columns, schema=self.schema)


class Predictor:
    """Gives each basket all that one-item consequents suggest, in a list by confidence and then by item."""

    def __init__(self, rules: Catalog, confidences: np.ndarray) -> None:
        # Ties go to the lower id, so the ids must not depend on the order in which the rules arrived.
        by_item = np.argsort(rules.lists[CONSEQUENT].values, kind="stable")
        self._chooser = Chooser(rules.take(by_item), confidences[by_item])
        self.codebook = rules.codebook
        self.schema = pa.schema({"prediction": pa.list_(rules.codebook.labels.type)})

    def apply(self, baskets: pa.Table) -> Answers:
        labels = self.codebook.labels
        for start, offsets, chosen in self._chooser.choose(baskets, len(labels)):
            lists = lists_of(np.diff(offsets), labels.take(chosen.item))
            yield np.arange(start, start + len(lists)), pa.record_batch([lists], schema=self.schema)
