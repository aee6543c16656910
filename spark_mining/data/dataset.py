"""Baskets in the one shape that every layout is read into."""

import sys
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


ITEMS = "items"
ANTECEDENT, CONSEQUENT = SIDES = ("antecedent", "consequent")

Rows: TypeAlias = "pa.Table | DataFrame"


def is_spark(data: Any) -> bool:
    """Whether this is a Spark DataFrame, classic or Connect. It never imports pyspark to find out."""
    modules = (sys.modules.get(name) for name in ("pyspark.sql.dataframe", "pyspark.sql.connect.dataframe"))
    return any(module is not None and isinstance(data, module.DataFrame) for module in modules)


@dataclass(frozen=True)
class Dataset:
    """One row a basket: the `group_by` columns, any columns asked to be kept, and the list `items`.

    The lists are as the user gave them. Null lists, and null, NaN, empty and repeated items, are left
    for `engine.cleaning` to drop and count.
    """

    rows: Rows
    group_by: tuple[str, ...] = ()
    dropped: dict[str, int] = field(default_factory=dict)
    """What reading left out, by cause."""
    notes: tuple[str, ...] = ()
    """Sentences about the data that the user should see."""
