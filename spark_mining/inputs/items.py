"""The rules for single items: what is missing, how text is tidied, and when text is a number."""

import unicodedata
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.inputs.arrays import by_distinct, bytes_of, first_where, is_empty, null_where, texts
from spark_mining.inputs.columns import quote
from spark_mining.model.errors import InputError

# Spaces of every width, and what exports leave unseen at the ends of a cell.
PADDING = " \t\n\r\v\f\0\xa0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"
# All that comes before the combining marks, Latin included, is composed already.
_FIRST_MARK_BYTE = "\u0300".encode()[0]
_LARGEST_INTEGER = texts([str(2**63 - 1)])[0]


def missing(values: pa.Array) -> pa.Array:
    """Null, NaN or empty text."""
    if pa.types.is_string(values.type):
        return pc.or_kleene(is_empty(values), values.is_null())
    return values.is_null(nan_is_null=True)


def tidy(cells: pa.Array) -> pa.Array:
    """Text without padding, null if nothing is left, and with accents in their composed form."""
    # As signed bytes, all that is not ASCII is below the space too.
    if bytes_of(cells).view(np.int8).min(initial=127) <= ord(" "):
        cells = composed(pc.utf8_trim(cells, PADDING))
    return null_where(is_empty(cells), cells)


def composed(text: pa.Array) -> pa.Array:
    return normalized(text, "NFC") if bytes_of(text).max(initial=0) >= _FIRST_MARK_BYTE else text


def normalized(text: pa.Array, form: Literal["NFC", "NFKC"]) -> pa.Array:
    """By Python's tables, as Arrow's own function decomposes instead up to version 25."""
    if unicodedata.is_normalized(form, bytes_of(text).tobytes().decode(errors="replace")):
        return text
    return by_distinct(
        text, lambda values: texts([unicodedata.normalize(form, each) for each in values.to_pylist()])
    )


def lower_case(values: pa.Array) -> pa.Array:
    return pc.utf8_lower(values) if pa.types.is_string(values.type) else values


def first_non_integer(text: pa.Array) -> object:
    """A value that would not read back the same from a 64-bit integer, such as 007, +7 or 7.0."""
    distinct = text.unique()
    fits = pc.less_equal(pc.utf8_lpad(pc.utf8_ltrim(distinct, "-"), 19, "0"), _LARGEST_INTEGER)
    plain = pc.and_(pc.match_substring_regex(distinct, r"^(0|-?[1-9][0-9]{0,18})$"), fits)
    return None if pc.all(plain, min_count=0).as_py() else first_where(pc.invert(plain), distinct)


def as_text(values: pa.Array) -> pa.Array:
    try:
        return null_where(missing(values), values).cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise InputError(
            f"Values of type {values.type} cannot be read as text. Convert them first."
        ) from None


def as_integers(values: pa.Array) -> pa.Array:
    if all_whole(values):
        return null_where(missing(values), values).cast(pa.int64())
    text = as_text(values)
    if (item := first_non_integer(text)) is not None:
        raise InputError(
            f"`item_type` is integer, but the item {quote(item)} is not a plain integer. "
            "Correct it, or use `item_type=text`."
        )
    return text.cast(pa.int64())


def all_whole(values: pa.Array) -> bool:
    """Whether these are integers, or floats that stand exactly for integers."""
    if not pa.types.is_floating(values.type):
        return pa.types.is_integer(values.type)
    exact = pc.and_(pc.equal(pc.floor(values), values), pc.less_equal(pc.abs(values), 2.0**53))
    return pc.all(pc.or_(exact, pc.is_nan(values)), min_count=0).as_py()
