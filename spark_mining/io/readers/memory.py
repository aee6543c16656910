"""The Python objects that hold data in this process, each as a Feed."""

import marshal
import numbers
import operator
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, reduce
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from spark_mining.data.arrow import is_list, lists_of, to_arrow, whole
from spark_mining.data.dataset import ITEMS
from spark_mining.data.errors import InputError
from spark_mining.io.columns import plain_table
from spark_mining.io.feed import LocalFeed, loose, quote
from spark_mining.io.layouts import wide
from spark_mining.io.options import InputOptions

Column: TypeAlias = pa.Array | pa.ChunkedArray
_COLLECTIONS = {list, tuple, set, frozenset}
_MARSHAL_VERSION, _MARSHAL_HEADER_BYTES = 2, 5
_MARSHALLED_INTEGER = np.dtype([("tag", "u1"), ("value", "<i4")])
_CONVERSION_ERRORS = (pa.ArrowException, OverflowError, UnicodeError, TypeError)


def memory_feed(data: Any, options: InputOptions, keep: Sequence[str]) -> LocalFeed:
    if _is_instance(data, "polars", "LazyFrame"):
        data = data.collect()
    if _is_instance(data, "polars", "DataFrame") or _is_instance(data, "polars", "Series"):
        data = data.to_arrow()
    if _is_instance(data, "pandas", "DataFrame"):
        return _pandas_feed(data, options, keep)
    if _is_instance(data, "pandas", "Series"):
        frame = data.to_frame(options.item_list or options.text or options.item or ITEMS)
        return _unless_matrix(_pandas_feed(frame, options, keep), options)
    if isinstance(data, Column):
        table = pa.table({options.item_list or options.text or ITEMS: data})
        return _unless_matrix(table_feed(table), options)
    if isinstance(data, pa.Table) or hasattr(data, "__arrow_c_stream__"):
        return table_feed(data if isinstance(data, pa.Table) else pa.table(data))
    if options.text is not None and is_basket(data):
        return table_feed(pa.table({options.text: value_column(list(data), "The texts")}))
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data):
        return _baskets_feed(_sparse_rows(data, options))
    if isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype != object:
        return _matrix_feed(np.asarray(data), options)
    if is_basket(data):
        return _unless_matrix(table_feed(pa.table({ITEMS: list_column(data)})), options)
    raise InputError(
        f"Data of type {type(data).__name__} cannot be mined. Give a Spark, pandas or Polars DataFrame, "
        "an Arrow table, a SciPy sparse matrix, a list of lists or `sm.read(path)`."
    )


def table_feed(table: pa.Table) -> LocalFeed:
    return _feed(table.column_names, table.column)


def _is_instance(data: Any, module: str, name: str) -> bool:
    """A library that was never imported has no instances, so it need not be imported to ask."""
    return module in sys.modules and isinstance(data, getattr(sys.modules[module], name))


def _feed(names: list[str], column_at: Callable[[int], Column]) -> LocalFeed:
    places = {name: place for place, name in enumerate(names)}
    column_at = cache(column_at)

    def select(columns: Sequence[str]) -> pa.Table:
        return plain_table(pa.table({name: column_at(places[name]) for name in columns}))

    return LocalFeed(names, lambda columns: select(columns).schema, lambda columns, _: [select(columns)])


def _baskets_feed(baskets: pa.Array) -> LocalFeed:
    """For rows to which `layout` has been applied already."""
    return replace(table_feed(pa.table({ITEMS: baskets})), read_as={"layout": "baskets"})


def _unless_matrix(feed: LocalFeed, options: InputOptions) -> LocalFeed:
    """For rows that no column's name declares to be items."""
    if not options.names_layout and wide.holds_numbers(feed.schema([ITEMS]).types[0]):
        wide.refuse_matrix(whole(feed.select({ITEMS: ITEMS})[0][ITEMS]))
    return feed


def _sparse_rows(matrix: Any, options: InputOptions) -> pa.ListArray:
    """The numbers of the columns in which each row has a value other than zero or NaN."""
    if matrix.ndim != 2:
        raise InputError("A sparse matrix must have two dimensions: a row a basket and a column an item.")
    rows = matrix.tocsr(copy=True)
    rows.sum_duplicates()
    rows.data[~(rows.data > 0) if options.layout == "quantities" else rows.data != rows.data] = 0
    rows.eliminate_zeros()
    return lists_of(np.diff(rows.indptr), pa.array(rows.indices.astype(np.int64)))


def _matrix_feed(matrix: np.ndarray, options: InputOptions) -> LocalFeed:
    numeric = matrix.dtype.kind in "biuf"
    flags = numeric and bool(((matrix == 0) | (matrix == 1)).all())
    layout = options.layout or ("onehot" if matrix.dtype == bool else None)
    if (flags and layout == "onehot") or (numeric and layout == "quantities"):
        present = matrix > 0
        return _baskets_feed(lists_of(np.count_nonzero(present, axis=1), pa.array(np.nonzero(present)[1])))
    if flags and matrix.size and layout is None:
        raise wide.matrix_or_baskets()
    rows = lists_of(np.full(len(matrix), matrix.shape[1]), pa.array(matrix.ravel(), from_pandas=True))
    if layout in wide.PRESENCE_LAYOUTS:
        return _baskets_feed(wide.present_places(rows, layout))
    return _unless_matrix(table_feed(pa.table({ITEMS: rows})), options)


def _pandas_feed(frame: Any, options: InputOptions, keep: Sequence[str]) -> LocalFeed:
    names = [str(label) for label in frame.columns]
    if not len(frame) and names == [ITEMS]:  # With no rows, pandas takes the column for floats.
        frame = frame.astype(object)
    # A level of the index is a column only if it is asked for, or it would become an item of a wide table.
    asked = {loose(name) for name in options.named_columns(keep)} - set(map(loose, names))
    levels = [level for level in frame.index.names if level is not None and loose(str(level)) in asked]
    by_presence = options.layout in wide.PRESENCE_LAYOUTS
    if (by_presence or not options.layout) and not options.named_columns(keep) and _is_sparse_flags(frame):
        places = _sparse_rows(frame.sparse.to_coo(), options)
        labels = value_column(frame.columns.tolist(), "The column names")
        return _baskets_feed(pa.ListArray.from_arrays(places.offsets, labels.take(places.values)))

    def column_at(place: int) -> Column:
        if place < len(names):
            return _pandas_column(frame.iloc[:, place], names[place])
        level = levels[place - len(names)]
        return _pandas_column(frame.index.get_level_values(level).to_series(), str(level))

    feed = _feed([*names, *map(str, levels)], column_at)
    # Names have become text, so one-hot columns that were numbered need their numbers back.
    is_numbered = frame.columns.dtype.kind in "iu"
    feed.from_text = is_numbered and (by_presence or all(kind.kind == "b" for kind in frame.dtypes))
    return feed


def _is_sparse_flags(frame: Any) -> bool:
    kinds = set(frame.dtypes)
    sparse = sys.modules["pandas"].SparseDtype
    return bool(kinds) and all(isinstance(kind, sparse) and kind.fill_value == 0 for kind in kinds)


def _pandas_column(series: Any, name: str) -> Column:
    pandas = sys.modules["pandas"]
    if isinstance(series.dtype, pandas.SparseDtype):
        series = series.sparse.to_dense()
    # The intervals of pd.cut and the periods of to_period are known by their text.
    values = series.dtype.categories if isinstance(series.dtype, pandas.CategoricalDtype) else series
    if pandas.api.types.infer_dtype(values, skipna=True) in ("interval", "period"):
        series = series.astype("category").cat.rename_categories(str)
    if series.dtype != object:
        return pa.array(series, from_pandas=True)
    values = series.tolist()
    first = series.iloc[series.notna().argmax()] if values else []
    if isinstance(first, np.ndarray) and first.size and (lists := _arrow_lists(values)) is not None:
        return lists
    return list_column(values) if is_basket(first) else value_column(values, f"The values of {name!r}")


def _arrow_lists(arrays: Iterable[Any]) -> Column | None:
    """Cells that are NumPy arrays of one type, as Parquet gives them, are copied whole and not by item."""
    kinds = {getattr(array, "dtype", None) for array in arrays if array is not None}
    if len(kinds) != 1 or not all(kind is not None and kind.kind in "iuf" for kind in kinds):
        return None
    lists = pa.array(arrays, from_pandas=True)
    return lists if is_list(lists.type) else None


def list_column(baskets: Iterable[Any]) -> pa.ListArray:
    rows = baskets if isinstance(baskets, list) else list(baskets)
    absent = None
    if not set(map(type, rows)) <= _COLLECTIONS:
        checked = [_as_collection(basket) for basket in rows]
        absent = pa.array([basket is None for basket in checked])
        rows = [() if basket is None else basket for basket in checked]
    sizes = np.fromiter(map(len, rows), np.int64, len(rows))
    return lists_of(sizes, value_column(reduce(operator.iadd, rows, []), "The items"), absent)


def is_basket(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | bytearray | Mapping)


def _as_collection(basket: Any) -> Collection[Any] | None:
    if is_basket(basket):
        return basket.tolist() if hasattr(basket, "tolist") else list(basket)
    if _is_missing(basket):
        return None
    advice = " Split text into items first, or name its column with `text` or `item_list`."
    raise InputError(
        f"Each basket must be a list of items, but one is {quote(basket)}."
        + (advice if isinstance(basket, str) else "")
    )


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def value_column(values: list[Any], subject: str) -> pa.Array:
    """Values of one type, in which None and NaN are null."""
    if (integers := _small_integers(values)) is not None:
        return to_arrow(integers)
    with suppress(*_CONVERSION_ERRORS):
        column = pa.array(values, from_pandas=True)
        if isinstance(column, pa.StringArray | pa.IntegerArray):
            return column
    # For the sake of one column Arrow makes bytes of text, dates of numbers, and floats of integers that
    # are padded with a NaN of NumPy's.
    values = [None if _is_missing(value) else value for value in values]
    _refuse_mixed(values, subject)
    try:
        column = pa.array(values)
    except _CONVERSION_ERRORS as error:
        raise InputError(f"{subject} cannot be used ({error}). Convert them to text or integers.") from None
    if isinstance(column, pa.ChunkedArray):
        raise InputError(f"{subject} hold over 2 GB of text. Save them as Parquet and use `sm.read`.")
    return column


def _small_integers(values: list[Any]) -> np.ndarray | None:
    """The values, if each is exactly an int of 32 bits, at a third of the cost of Arrow's conversion.

    marshal writes such an int as a tag and four bytes, and anything else under another tag. So one pass
    both converts and checks, where Arrow, if told the type, would cut 1.5 to 1. Without this, the
    benchmarks that start from lists take 6 to 25% longer.
    """
    if not values or type(values[0]) is not int:
        return None
    try:
        packed = marshal.dumps(values, _MARSHAL_VERSION)
    except ValueError:
        return None
    if len(packed) != _MARSHAL_HEADER_BYTES + _MARSHALLED_INTEGER.itemsize * len(values):
        return None
    records = np.frombuffer(packed, _MARSHALLED_INTEGER, offset=_MARSHAL_HEADER_BYTES)
    return records["value"].astype(np.int64) if (records["tag"] == ord("i")).all() else None


def _refuse_mixed(values: list[Any], subject: str) -> None:
    examples = {}
    for kind in sorted(set(map(type, values)), key=str):
        family = numbers.Real if issubclass(kind, numbers.Real) and kind is not bool else kind
        if kind is not type(None):
            examples[family] = next(value for value in values if type(value) is kind)
    if len(examples) > 1:
        one, other, *_ = examples.values()
        raise InputError(
            f"{subject} are of mixed types, such as {quote(one)} ({type(one).__name__}) and {quote(other)} "
            f"({type(other).__name__}). Convert them all to text or all to integers."
        )
