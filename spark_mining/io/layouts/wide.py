"""Layouts in which many columns make one basket a row."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.arrow import indices_or, is_list, lists_of, sizes_of, to_arrow, to_numpy, whole
from spark_mining.data.errors import InputError
from spark_mining.io import items
from spark_mining.io.columns import as_mask, by_distinct, first_where, null_where, take, texts
from spark_mining.io.feed import Facts, quote
from spark_mining.io.items import MARKERS, count_in_items
from spark_mining.io.layouts.bins import Edges, binned, numbers_in
from spark_mining.kernels.arrays import offsets_of

TRUE_WORDS = ("1", "1.0", "true", "t", "yes", "y", "x")
FALSE_WORDS = ("0", "0.0", "false", "f", "no", "n", "", "?", "na", "nan", "null")
PRESENCE_LAYOUTS = ("onehot", "quantities")
_CELLS_AT_ONCE = 1 << 20
_ROWS_JUDGED = 1000


def present_columns(table: pa.Table, layout: str) -> pa.ListArray:
    """The names of the columns that are true, or above 0, in each row."""
    rows, places = [], []
    for first, run in _runs_of_one_type(table):
        values = pa.concat_arrays([whole(column) for column in run.columns])
        cells = np.flatnonzero(_present(values, layout, run.column_names))
        rows.append(cells % max(1, table.num_rows))
        places.append(cells // max(1, table.num_rows) + first)
    owners = np.concatenate(rows)
    by_row = np.concatenate(places)[np.argsort(owners, kind="stable")]
    return lists_of(np.bincount(owners, minlength=table.num_rows), take(texts(table.column_names), by_row))


def present_places(rows: pa.Array, layout: str) -> pa.ListArray:
    """The same for the rows of a matrix, whose columns are numbered from 0."""
    present, offsets = _present(rows.flatten(), layout, []), offsets_of(sizes_of(rows))
    sizes = np.diff(offsets_of(present)[offsets])
    return lists_of(sizes, to_arrow(np.flatnonzero(present) - np.repeat(offsets[:-1], sizes)), rows.is_null())


def holds_numbers(kind: pa.DataType) -> bool:
    tests = (pa.types.is_boolean, pa.types.is_integer, pa.types.is_floating)
    return is_list(kind) and any(test(kind.value_type) for test in tests)


def refuse_matrix(rows: pa.Array) -> None:
    """Baskets seldom all have one length and repeat an item, as the rows of a matrix do."""
    if len(rows) < 2 or not holds_numbers(rows.type):
        return
    sizes = sizes_of(rows)
    if not 1 < sizes.min() == sizes.max():
        return
    values = take(rows, np.arange(0, len(rows), -(-len(rows) // _ROWS_JUDGED))).flatten()
    cells = values.to_numpy(zero_copy_only=False) if values.null_count else to_numpy(values)
    if not pa.types.is_boolean(values.type):
        ordered = np.sort(cells.reshape(-1, sizes[0]), axis=1)
        repeating = (ordered[:, 1:] == ordered[:, :-1]).any(axis=1).mean()
        if repeating <= (0 if np.isin(cells, (0, 1)).all() else 0.5):
            return
    raise matrix_or_baskets()


def matrix_or_baskets() -> InputError:
    return InputError(
        "The rows are numbers or flags of one length, so they could be a matrix with a column for each item. "
        "Say what the cells are with `layout`: `layout=onehot` (true or false), `layout=quantities` (above 0 "
        "is present) or `layout=baskets` (the items themselves)."
    )


def _runs_of_one_type(table: pa.Table) -> Iterator[tuple[int, pa.Table]]:
    """Neighbouring columns to judge together, as a call for each would be slow on thousands."""
    kinds = table.schema.types
    first, most = 0, max(1, _CELLS_AT_ONCE // max(1, table.num_rows))
    for place in range(1, len(kinds) + 1):
        if place == len(kinds) or kinds[place] != kinds[first] or place - first == most:
            yield first, table.select(range(first, place))
            first = place


def _present(cells: pa.Array, layout: str, names: list[str]) -> np.ndarray:
    """The cells are those of the named columns, one after another."""
    flags = cells if pa.types.is_boolean(cells.type) else by_distinct(cells, partial(_as_flags, layout))
    if flags.null_count > cells.null_count:
        wrong = pc.and_(flags.is_null(), cells.is_valid())
        place = int(as_mask(wrong).argmax())
        subject = f"The column {quote(names[place * len(names) // len(cells)])}" if names else "A row"
        is_number = not np.isnan(numbers_in(items.as_text(cells[place : place + 1]))[0])
        raise InputError(
            f"{subject} holds {quote(first_where(wrong, cells))}, but with `layout={layout}` "
            "every cell must be "
            + ("true or false (or 1 or 0)." if layout == "onehot" else "a plain number.")
            + " If the cells are amounts, `layout=quantities` takes any above 0 as present." * is_number
            + " If the column is no item, such as an id, leave it out with `ignore_columns`." * bool(names)
        )
    return as_mask(flags)


def _as_flags(layout: str, values: pa.Array) -> pa.Array:
    """Null where a value says neither."""
    words = pc.utf8_lower(pc.utf8_trim_whitespace(items.as_text(values).fill_null("")))
    true, false = (as_mask(pc.is_in(words, texts(each))) for each in (TRUE_WORDS, FALSE_WORDS))
    numbers = numbers_in(words)
    true |= numbers == 1 if layout == "onehot" else numbers > 0
    false |= numbers == 0 if layout == "onehot" else numbers <= 0
    return null_where(to_arrow(true == false), to_arrow(true))


def categorical(table: pa.Table, facts: Facts, edges: Edges) -> pa.ListArray:
    """`column=value` for each cell that has a value."""
    labels, codes, known = [], [], 0
    for name, column in zip(table.column_names, table.columns, strict=True):
        encoded = items.as_text(whole(column)).dictionary_encode()
        values = binned(name, encoded.dictionary, edges[name], facts) if name in edges else encoded.dictionary
        labels.append(pc.binary_join_element_wise(f"{name}=", values, ""))
        count_in_items(labels[-1], tuple(f"{name}={each}" for each in MARKERS), facts.seen)
        codes.append(indices_or(encoded.indices, -1 - known) + known)
        known += len(values)
    return _rows_of(np.column_stack(codes), pa.concat_arrays(labels))


def padded(table: pa.Table) -> pa.ListArray:
    """Each cell as an item. Missing cells are padding."""
    columns = [whole(column) for column in table.columns]
    kinds = set(table.schema.types)
    if len(kinds) > 1:
        kind = pa.string() if pa.string() in kinds else pa.int64()
        columns = list(map(partial(_repadded, kind), table.column_names, columns))
    cells = pa.concat_arrays(columns)
    places = np.where(as_mask(items.missing(cells)), -1, np.arange(len(cells)))
    return _rows_of(places.reshape(len(columns), table.num_rows).T, cells)


def _repadded(kind: pa.DataType, name: str, column: pa.Array) -> pa.Array:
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
