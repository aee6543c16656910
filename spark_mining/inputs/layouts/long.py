"""Long tables: one item a row, with key columns that name its basket."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.inputs import items
from spark_mining.inputs.arrays import take, whole
from spark_mining.inputs.feed import Facts
from spark_mining.model.arrow import lists_of, to_arrow, to_numpy
from spark_mining.model.dataset import ITEMS


def usable_rows(table: pa.Table, keys: Sequence[str], item: str, facts: Facts) -> pa.Table:
    """Rows with no key would fuse into one huge basket, and a basket exists only through its items."""
    keyless = reduce(pc.or_, (items.missing(whole(table[key])) for key in keys))
    unusable = pc.or_(keyless, items.missing(whole(table[item])))
    facts.dropped["rows_without_basket"] += keyless.true_count
    facts.dropped["rows_without_item"] += unusable.true_count - keyless.true_count
    return table.filter(pc.invert(unusable)) if unusable.true_count else table


def gather(table: pa.Table, keys: Sequence[str]) -> pa.Table:
    """One row a basket, in order of first appearance. Other columns take the basket's first value."""
    baskets = _numbered(table[keys[0]])
    for key in keys[1:]:
        baskets = _numbered(to_arrow(baskets * len(table) + _numbered(table[key])))
    sizes = np.bincount(baskets)
    order = np.argsort(baskets, kind="stable")
    firsts = order[np.cumsum(sizes) - sizes]
    columns = {name: take(table[name], firsts) for name in table.column_names if name != ITEMS}
    return pa.table(columns | {ITEMS: lists_of(sizes, take(table[ITEMS], order))})


def _numbered(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Each value's number among the distinct ones, null included, counting in order of appearance."""
    encoded = whole(column).dictionary_encode(null_encoding="encode")
    return to_numpy(encoded.indices).astype(np.int64)
