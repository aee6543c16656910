"""Which of a result's patterns each basket holds, found through a prefix tree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyarrow as pa

from spark_mining.data.arrow import lists_of, to_arrow
from spark_mining.data.codebook import Codebook
from spark_mining.data.dataset import ANTECEDENT, ITEMS, SIDES
from spark_mining.kernels import prefix_trees
from spark_mining.kernels.arrays import Ragged, offsets_of
from spark_mining.kernels.prefix_trees import Forest, Scratch
from spark_mining.kernels.rows import count_values, take_rows

MATCHES_PER_CALL = 1 << 21
PATTERN_IDS = "pattern_ids"

Answers = Iterator[tuple[np.ndarray, pa.RecordBatch]]
"""New columns, a batch at a time, each with the positions of the baskets that its rows belong to."""


def build_forest(groups: np.ndarray, itemsets: Ragged, group_count: int) -> Forest:
    """Sort the itemsets an item at a time. Each run that shares a prefix becomes a node."""
    width = int(itemsets.values.max(initial=0)) + 2
    order = np.argsort(groups, kind="stable").astype(np.int32)
    roots = offsets_of(np.bincount(groups, minlength=group_count))
    items, firsts = [np.zeros(group_count, np.int32)], [roots[:-1]]
    fan_outs, endings = [], []
    # The places in `order` of the itemsets that reach this depth, and their nodes within the level.
    slots, nodes = np.arange(len(order)), groups[order].astype(np.int64)
    cells, ends = itemsets.offsets[order], itemsets.offsets[order + 1]
    while len(slots):
        going = cells < ends
        endings.append(np.bincount(nodes[~going], minlength=len(items[-1])))
        keys = nodes * width
        keys[going] += itemsets.values[cells[going]] + 1
        moves = np.argsort(keys, kind="stable")
        order[slots] = order[slots[moves]]
        going = going[moves]
        moves = moves[going]
        slots, keys, cells, ends = slots[going], keys[moves], cells[moves] + 1, ends[moves]
        starts = np.diff(keys, prepend=-1) != 0
        parents, labels = np.divmod(keys[starts], width)
        fan_outs.append(np.bincount(parents, minlength=len(items[-1])))
        items.append((labels - 1).astype(np.int32))
        firsts.append(slots[starts])
        nodes = np.cumsum(starts) - 1
    leaves = np.zeros(len(items[-1]), np.int64)
    first = np.concatenate(firsts)
    return Forest(
        np.concatenate(items),
        (group_count + offsets_of(np.concatenate([*fan_outs, leaves]))).astype(np.int32),
        first.astype(np.int32),
        (first + np.concatenate([*endings, leaves])).astype(np.int32),
        order,
    )


def places_of(forest: Forest, groups: np.ndarray, itemsets: Ragged) -> np.ndarray:
    """Each itemset's place in `forest.order`, or -1 if it is not stored."""
    found = np.empty(len(groups), np.int32)
    prefix_trees.find(forest, groups, itemsets, found)
    return found


def held_patterns(
    forest: Forest, groups: np.ndarray, baskets: Ragged, item_count: int
) -> Iterator[tuple[int, Ragged]]:
    """Runs of baskets, as the first one's row and the patterns that each one holds, ascending."""
    patterns = len(forest.order)
    flags = (np.zeros((patterns >> shift) + 1, np.int64) for shift in (6, 12))
    scratch = Scratch(np.zeros(item_count, np.int32), np.empty(len(forest.item) + 1, np.int32), *flags)
    room = Ragged(np.zeros(baskets.rows + 1, np.int64), np.empty(patterns + MATCHES_PER_CALL, np.int32))
    start = 0
    while start < baskets.rows:
        stop = prefix_trees.match(forest, groups, baskets, start, scratch, room)
        offsets = room.offsets[: stop - start + 1].copy()
        yield start, Ragged(offsets, room.values[: offsets[-1]].copy())
        start = stop


class Applier(Protocol):
    """A result made ready for use on baskets. Threads and Spark's tasks share one, and none changes it."""

    schema: pa.Schema
    codebook: Codebook

    def apply(self, baskets: pa.Table) -> Answers:
        """Answers in the order of `baskets`, which has the group columns and `items`."""


@dataclass(frozen=True)
class Catalog:
    """A result's patterns in codes. A pattern's id is its row."""

    codebook: Codebook
    groups: np.ndarray
    lists: dict[str, Ragged]
    """The items or, for rules, the two sides."""

    @classmethod
    def of(cls, patterns: pa.Table, group_by: Sequence[str], rules: bool = False) -> "Catalog":
        names = SIDES if rules else (ITEMS,)
        book = Codebook(patterns, names, group_by)
        return cls(book, book.groups(patterns), {name: book.itemsets(patterns[name]) for name in names})

    @property
    def pattern_type(self) -> pa.DataType:
        return self.patterns(np.empty(0, np.int64)).type

    @property
    def of_rules(self) -> bool:
        return ANTECEDENT in self.lists

    def take(self, ids: np.ndarray) -> "Catalog":
        lists = {name: each.take(ids) for name, each in self.lists.items()}
        return Catalog(self.codebook, self.groups[ids], lists)

    def itemsets(self) -> Ragged:
        """All the items of each pattern."""
        if not self.of_rules:
            return self.lists[ITEMS]
        sides = left, right = tuple(self.lists.values())
        cells = [np.repeat(np.arange(side.rows), side.sizes) << 32 | side.values for side in sides]
        return Ragged(left.offsets + right.offsets, np.sort(np.concatenate(cells)).astype(np.int32))

    def patterns(self, ids: np.ndarray) -> pa.Array:
        """Lists of items or, for rules, structs of the two sides."""
        lists = [self.codebook.labelled(take_rows(each, ids)) for each in self.lists.values()]
        return pa.StructArray.from_arrays(lists, SIDES) if self.of_rules else lists[0]


class Matcher:
    """Gives each basket the ids of its patterns, ascending, and the patterns too if `with_patterns`."""

    def __init__(self, catalog: Catalog, with_patterns: bool) -> None:
        self.codebook, self.patterns = catalog.codebook, len(catalog.groups)
        self._catalog = catalog if with_patterns else None
        self._forest = build_forest(catalog.groups, catalog.itemsets(), catalog.codebook.group_count)
        shown = [("patterns", pa.list_(catalog.pattern_type))] if with_patterns else []
        self.schema = pa.schema([(PATTERN_IDS, pa.list_(pa.int32())), *shown])

    def apply(self, baskets: pa.Table) -> Answers:
        for start, ids in self._held(baskets):
            columns = [lists_of(ids.sizes, to_arrow(ids.values))]
            if self._catalog is not None:
                columns.append(lists_of(ids.sizes, self._catalog.patterns(ids.values)))
            yield np.arange(start, start + ids.rows), pa.record_batch(columns, schema=self.schema)

    def count(self, baskets: pa.Table) -> np.ndarray:
        """How many of the baskets hold each pattern."""
        counts = np.zeros(self.patterns, np.int64)
        for _, ids in self._held(baskets):
            count_values(ids.values, counts)
        return counts

    def _held(self, baskets: pa.Table) -> Iterator[tuple[int, Ragged]]:
        groups, coded = self.codebook.groups(baskets), self.codebook.baskets(baskets[ITEMS])
        return held_patterns(self._forest, groups, coded, len(self.codebook.labels))
