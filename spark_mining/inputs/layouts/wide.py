"""Layouts in which many columns make one basket a row."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.inputs import items
from spark_mining.inputs.arrays import as_mask, by_distinct, first_where, null_where, take, texts, whole
from spark_mining.inputs.columns import quote
from spark_mining.model.arrow import indices_or, lists_of
from spark_mining.model.errors import InputError

TRUE_WORDS = ("1", "1.0", "true", "t", "yes", "y", "x")
FALSE_WORDS = ("0", "0.0", "false", "f", "no", "n", "", "?", "na", "nan", "null")
_CELLS_AT_ONCE = 1 << 20
_NOTHING = texts([""])[0]


def one_hot(table: pa.Table) -> pa.ListArray:
    """The names of the columns that are true in each row."""
    rows, places = [], []
    for first, run in _runs_of_one_type(table):
        cells = np.flatnonzero(_flags(run))
        rows.append(cells % max(1, table.num_rows))
        places.append(cells // max(1, table.num_rows) + first)
    owners = np.concatenate(rows)
    by_row = np.concatenate(places)[np.argsort(owners, kind="stable")]
    return lists_of(np.bincount(owners, minlength=table.num_rows), take(texts(table.column_names), by_row))


def _runs_of_one_type(table: pa.Table) -> Iterator[tuple[int, pa.Table]]:
    """Neighbouring columns to judge together, as a call for each would be slow on thousands."""
    kinds = table.schema.types
    first, most = 0, max(1, _CELLS_AT_ONCE // max(1, table.num_rows))
    for place in range(1, len(kinds) + 1):
        if place == len(kinds) or kinds[place] != kinds[first] or place - first == most:
            yield first, table.select(range(first, place))
            first = place


def _flags(run: pa.Table) -> np.ndarray:
    """Whether each cell is true, column after column."""
    cells = pa.concat_arrays([whole(column) for column in run.columns])
    flags = cells if pa.types.is_boolean(cells.type) else by_distinct(cells, _as_flags)
    if flags.null_count > cells.null_count:
        wrong = pc.and_(flags.is_null(), cells.is_valid())
        name = run.column_names[int(as_mask(wrong).argmax()) // run.num_rows]
        raise InputError(
            f"The column {quote(name)} holds {quote(first_where(wrong, cells))}, but with `layout=onehot` "
            "every cell must be true or false (or 1 or 0). Leave the column out with `ignore_columns`."
        )
    return as_mask(flags)


def _as_flags(values: pa.Array) -> pa.Array:
    """Null where a value is neither true nor false."""
    words = pc.utf8_lower(pc.utf8_trim_whitespace(items.as_text(values).fill_null(_NOTHING)))
    true, false = pc.is_in(words, texts(TRUE_WORDS)), pc.is_in(words, texts(FALSE_WORDS))
    return null_where(pc.equal(true, false), true)


def categorical(table: pa.Table) -> pa.ListArray:
    """`column=value` for each cell that has a value."""
    labels, codes, known = [], [], 0
    for name, column in zip(table.column_names, table.columns, strict=True):
        encoded = items.as_text(whole(column)).dictionary_encode()
        labels.append(pc.binary_join_element_wise(texts([f"{name}="])[0], encoded.dictionary, _NOTHING))
        codes.append(indices_or(encoded.indices, -1 - known) + known)
        known += len(encoded.dictionary)
    return _rows_of(np.column_stack(codes), pa.concat_arrays(labels))


def padded(table: pa.Table) -> pa.ListArray:
    """Each cell as an item. Missing cells are padding."""
    columns = [whole(column) for column in table.columns]
    kinds = set(table.schema.types)
    if len(kinds) > 1:
        kind = pa.string() if pa.string() in kinds else pa.int64()
        columns = [
            _repadded(name, column, kind) for name, column in zip(table.column_names, columns, strict=True)
        ]
    cells = pa.concat_arrays(columns)
    places = np.where(as_mask(items.missing(cells)), -1, np.arange(len(cells)))
    return _rows_of(places.reshape(len(columns), table.num_rows).T, cells)


def _repadded(name: str, column: pa.Array, kind: pa.DataType) -> pa.Array:
    """Undo what padding does in pandas, which makes floats of integers and of columns with no value."""
    if column.type == kind:
        return column
    if as_mask(items.missing(column)).all():
        return pa.nulls(len(column), kind)
    if kind == pa.int64() and items.all_whole(column):
        return items.as_integers(column)
    raise InputError(
        f"With `layout=baskets` every cell is an item, but the column {quote(name)} is of another type "
        f"({column.type}) than others. Convert it, or leave it out with `ignore_columns`."
    )


def _rows_of(places: np.ndarray, values: pa.Array) -> pa.ListArray:
    """A list for each row of a matrix of places in `values`, which has -1 for a missing cell."""
    present = places >= 0
    return lists_of(np.count_nonzero(present, axis=1), take(values, places[present]))
