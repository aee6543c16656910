"""A result's items and groups as integers, and other rows in the same terms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data import arrow
from spark_mining.data.dataset import ITEMS
from spark_mining.data.errors import InputError
from spark_mining.kernels.arrays import Ragged, offsets_of


def _common_type(what: str, found: pa.DataType, known: pa.DataType) -> pa.DataType:
    """The type in which the data's values compare with the result's. Text never equals a number."""
    plain = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in (found, known)]
    plain = [pa.large_string() if pa.types.is_string_view(kind) else kind for kind in plain]
    try:
        schemas = [pa.schema([("value", kind)]) for kind in plain]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        raise InputError(
            f"The data's {what} are of type {found}, but the result's are {known}, so none could match. "
            f"Convert them to {known}."
        ) from None


def _codes(what: str, values: pa.ChunkedArray, labels: pa.Array) -> np.ndarray:
    """Each value's position in `labels`, or -1."""
    if not len(labels):
        return np.full(len(values), -1, np.int32)
    if values.null_count == len(values):  # pandas gives such a column a type of its own choosing.
        values = pa.nulls(len(values), labels.type)
    if values.type != labels.type:
        kind = _common_type(what, values.type, labels.type)
        values, labels = values.cast(kind), labels.cast(kind)
    if pa.types.is_floating(values.type):
        values = pc.add(values, pa.scalar(0, values.type))  # As in cleaning, −0.0 is 0.0.
    return np.asarray(pc.index_in(values, value_set=labels).fill_null(-1)).copy()


def _distinct(columns: Sequence[pa.ChunkedArray]) -> pa.Array:
    return pc.unique(pa.concat_arrays([pc.unique(column) for column in columns]))


class _KeyColumn(NamedTuple):
    name: str
    labels: pa.Array
    pairs: pa.Array
    """The pairs of a code for the columns before this one and a code for this, that make up a group."""

    def pairs_in(self, before: np.ndarray, table: pa.Table) -> np.ndarray:
        codes = _codes(f"values of {self.name!r}", table[self.name], self.labels)
        return np.where((before < 0) | (codes < 0), -1, before.astype(np.int64) * len(self.labels) + codes)


class Codebook:
    """Item codes sort as the labels do. Groups are numbered in the order in which they first appear."""

    def __init__(self, patterns: pa.Table, list_columns: Sequence[str], group_by: Sequence[str]) -> None:
        self.labels = _distinct([pc.list_flatten(patterns[name]) for name in list_columns]).sort()
        self._keys: list[_KeyColumn] = []
        for name in group_by:
            key = _KeyColumn(name, _distinct([patterns[name]]), pa.array([], pa.int64()))
            self._keys.append(key._replace(pairs=pc.unique(key.pairs_in(self.groups(patterns), patterns))))
        self.group_count = len(self._keys[-1].pairs) if group_by else 1

    @property
    def least_rows(self) -> int:
        """How many baskets to code in one call. Arrow hashes all the labels anew for each."""
        return (len(self.labels) + self.group_count) // 2

    def check_types(self, baskets: pa.Schema) -> None:
        if len(self.labels):
            _common_type("items", baskets.field(ITEMS).type.value_type, self.labels.type)
            for key in self._keys:
                _common_type(f"values of {key.name!r}", baskets.field(key.name).type, key.labels.type)

    def groups(self, table: pa.Table) -> np.ndarray:
        """Each row's group, or -1 for a group that has no patterns. Null is a group."""
        codes = np.zeros(table.num_rows, np.int32)
        for key in self._keys:
            codes = _codes("groups", pa.array(key.pairs_in(codes, table)), key.pairs)
        return codes

    def itemsets(self, lists: pa.ChunkedArray) -> Ragged:
        """The lists item for item, with -1 for an item that no pattern has."""
        return Ragged(offsets_of(arrow.sizes_of(lists)), _codes("items", pc.list_flatten(lists), self.labels))

    def baskets(self, lists: pa.ChunkedArray) -> Ragged:
        """The items of each list that some pattern has, ascending and once each."""
        listed = self.itemsets(lists)
        width = max(1, len(self.labels))
        cells = (np.repeat(np.arange(listed.rows), listed.sizes) * width + listed.values)[listed.values >= 0]
        cells.sort()
        rows, items = np.divmod(cells[np.diff(cells, prepend=-1) != 0], width)
        return Ragged(offsets_of(np.bincount(rows, minlength=listed.rows)), items.astype(np.int32))

    def labelled(self, itemsets: Ragged) -> pa.ListArray:
        return arrow.labelled(itemsets, self.labels)
