"""Baskets in the one shape that every layout is read into."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import pyarrow as pa

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


ITEMS = "items"
# The prefix keeps these apart from the user's own columns, which a dataset carries under their names.
WEIGHT, AMOUNTS, CLASS = "_spark_mining_weight", "_spark_mining_amounts", "_spark_mining_class"
RECORD_COLUMNS = (ITEMS, WEIGHT, AMOUNTS, CLASS)
ANTECEDENT, CONSEQUENT = SIDES = ("antecedent", "consequent")

Rows: TypeAlias = "pa.Table | DataFrame"


@dataclass(frozen=True)
class Dataset:
    """One row a basket: the `group_by` columns, any columns asked to be kept, and those of `BasketRecords`.

    The lists are as the user gave them. Null lists, and null, NaN, empty and repeated items, are left
    for `cleaning.clean` to drop and count.
    """

    rows: Rows
    group_by: tuple[str, ...] = ()
    dropped: dict[str, int] = field(default_factory=dict)
    """What reading left out, by cause."""
    notes: tuple[str, ...] = ()
    """Sentences about the data that the user should see."""


class BasketRecords(NamedTuple):
    """Baskets before cleaning, as Arrow columns of equal length. They follow `RECORD_COLUMNS`."""

    items: pa.Array | pa.ChunkedArray
    weights: pa.Array | pa.ChunkedArray | None = None
    """How many baskets each row stands for. None means one each."""
    amounts: pa.Array | pa.ChunkedArray | None = None
    """Lists of numbers, with one number for each item of the basket."""
    classes: pa.Array | pa.ChunkedArray | None = None
    """One value of any type for each basket."""

    @classmethod
    def of(cls, table: pa.Table) -> "BasketRecords":
        return cls(*(table[name] if name in table.column_names else None for name in RECORD_COLUMNS))


def record_columns(names: Sequence[str]) -> list[str]:
    return [name for name in RECORD_COLUMNS if name in names]
