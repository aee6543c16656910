"""Python's own lists of baskets, as an Arrow list column."""

import marshal
import numbers
import operator
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa

from spark_mining.inputs.columns import quote
from spark_mining.model.arrow import lists_of, to_arrow
from spark_mining.model.errors import InputError

_COLLECTIONS = {list, tuple, set, frozenset}
_CONVERSION_ERRORS = (pa.ArrowException, OverflowError, UnicodeError, TypeError)
_MARSHAL_VERSION = 2
_MARSHAL_HEADER_BYTES = 5
_MARSHALLED_INTEGER = np.dtype([("tag", "u1"), ("value", "<i4")])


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
    both converts and checks, where Arrow, if told the type, would cut 1.5 to 1.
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
        of_kind = (value for value in values if type(value) is kind)
        if (example := next(of_kind, None)) is not None:
            examples[family] = example
    if len(examples) > 1:
        one, other, *_ = examples.values()
        raise InputError(
            f"{subject} are of mixed types, such as {quote(one)} ({type(one).__name__}) and {quote(other)} "
            f"({type(other).__name__}). Convert them all to text or all to integers."
        )
