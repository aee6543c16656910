"""The keys of groups: their one order, and the rows that belong to each."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.arrow import to_arrow, to_numpy


def number_groups(keys: pa.Table) -> tuple[pa.Table, np.ndarray]:
    """The distinct keys, ascending with null first, and the position among them of each row's key."""
    distinct, order, sizes = _sorted(keys)
    numbers = np.empty(len(order), np.int64)
    numbers[order] = np.arange(len(sizes)).repeat(sizes)
    return distinct, numbers


def split_groups(table: pa.Table, group_by: Sequence[str]) -> tuple[pa.Table, list[pa.Table]]:
    """The distinct keys, ascending with null first, and the rows of each."""
    distinct, order, sizes = _sorted(table.select(list(group_by)))
    table, starts = table.take(to_arrow(order)), np.cumsum(sizes) - sizes
    return distinct, list(map(table.slice, starts.tolist(), sizes.tolist()))


def with_keys(keys: pa.Table, tables: Sequence[pa.Table]) -> pa.Table:
    """The tables end to end, each led by its own row of `keys`."""
    rows = pa.concat_tables(tables if len(keys) else [tables[0][:0]])
    owners = keys.take(to_arrow(np.repeat(np.arange(len(keys)), [len(each) for each in tables[: len(keys)]])))
    return pa.table(owners.columns + rows.columns, names=keys.column_names + rows.column_names)


def _sorted(keys: pa.Table) -> tuple[pa.Table, np.ndarray, np.ndarray]:
    """The distinct keys, the order that sorts the rows by key, and how many rows each key has."""
    ranks = [_ranks(column.combine_chunks()) for column in keys.columns]
    order = np.lexsort(ranks[::-1])
    starts_group = np.arange(len(order)) == 0
    for rank in ranks:
        starts_group[1:] |= rank[order[1:]] != rank[order[:-1]]
    starts = np.flatnonzero(starts_group)
    return keys.take(to_arrow(order[starts])), order, np.diff(starts, append=len(order))


def _ranks(keys: pa.Array) -> np.ndarray:
    """Null first and then NaN. PyArrow's own way to ask for that differs between its releases."""
    ranks = to_numpy(pc.rank(keys, tiebreaker="dense")).astype(np.int64)
    ranks[to_numpy(keys.is_null(nan_is_null=True))] = 0
    ranks[to_numpy(keys.is_null())] = -1
    return ranks
