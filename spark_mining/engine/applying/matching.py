"""Which of a result's patterns each basket holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyarrow as pa

from spark_mining.engine.applying.codebook import Codebook
from spark_mining.engine.applying.prefix_tree import build_forest, held_patterns
from spark_mining.kernels.rows import count_values, take_rows
from spark_mining.model.arrow import lists_of, to_arrow
from spark_mining.model.dataset import ITEMS
from spark_mining.model.ragged import Ragged
from spark_mining.model.rules import ANTECEDENT, SIDES

PATTERN_IDS = "pattern_ids"

Answers = Iterator[tuple[np.ndarray, pa.RecordBatch]]
"""New columns, a batch at a time, each with the positions of the baskets that its rows belong to."""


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
        self.codebook = catalog.codebook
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
        counts = np.zeros(len(self._forest.order), np.int64)
        for _, ids in self._held(baskets):
            count_values(ids.values, counts)
        return counts

    def _held(self, baskets: pa.Table) -> Iterator[tuple[int, Ragged]]:
        book = self.codebook
        return held_patterns(
            self._forest, book.groups(baskets), book.baskets(baskets[ITEMS]), len(book.labels)
        )
