"""The rules for items: what is missing, how text is tidied, when it is a number, and what separates two."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.arrow import sizes_of, to_arrow, to_numpy, whole
from spark_mining.data.dataset import ITEMS
from spark_mining.data.errors import InputError
from spark_mining.io.columns import as_mask, by_distinct, bytes_of, first_where, is_empty, null_where, texts
from spark_mining.io.feed import listed, quote

# Spaces of every width, and what exports leave unseen at the ends of a cell.
PADDING = " \t\n\r\v\f\0\xa0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"
# All that comes before the combining marks, Latin included, is composed already.
_FIRST_MARK_BYTE = "\u0300".encode()[0]
_LARGEST_INTEGER = str(2**63 - 1)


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


# Text such as NA, which programs write for a missing value, and which may also be a real item.
#
# A marker is padding if all rows have one width, and it only ever fills out the ends of the shorter ones.
# Any other stays an item, and the user is told.

MARKERS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N", "?", "-")
LOWERED_MARKERS = tuple(dict.fromkeys(map(str.lower, MARKERS)))
ITEM = "marker as an item"
_TRAILING, _WIDTH, _FILLED = "marker at a row's end", "width", "filled width"


def count_in_items(values: pa.Array, markers: tuple[str, ...], seen: Counter[Any]) -> None:
    if (marked := _marked(values, markers)) is not None:
        _record(ITEM, values, marked, seen)


def count_in_rows(rows: pa.Array, markers: tuple[str, ...], seen: Counter[Any]) -> None:
    values, sizes = rows.flatten(), sizes_of(rows)
    if not len(values):
        return
    width, narrowest = int(sizes.max()), int(sizes[sizes > 0].min())
    seen.update([(_WIDTH, width), (_WIDTH, narrowest)])
    if narrowest < width:
        count_in_items(values, markers, seen)
    elif (marked := _marked(values, markers)) is None:
        seen[_FILLED, width] += 1
    else:
        trailing = np.logical_and.accumulate(marked.reshape(-1, width)[:, ::-1], axis=1)[:, ::-1]
        seen.update((_FILLED, width - int(count)) for count in np.unique(trailing.sum(axis=1)))
        _record(_TRAILING, values, trailing.ravel(), seen)
        _record(ITEM, values, marked & ~trailing.ravel(), seen)


def _marked(values: pa.Array, markers: tuple[str, ...]) -> np.ndarray | None:
    data = bytes_of(values)
    if data.min(initial=255) >= ord("0") and data.max(initial=0) <= ord("9"):
        return None
    marked = pc.is_in(values, texts(markers))
    return as_mask(marked) if marked.true_count else None


def _record(place: str, values: pa.Array, marked: np.ndarray, seen: Counter[Any]) -> None:
    seen.update((place, marker) for marker in values.filter(to_arrow(marked)).unique().to_pylist())


def _seen_as(kind: str, seen: Counter[Any]) -> set[Any]:
    return {key[1] for key in seen if isinstance(key, tuple) and key[0] == kind}


def padding(seen: Counter[Any]) -> list[str]:
    is_padded = len(_seen_as(_WIDTH, seen)) == 1 and len(_seen_as(_FILLED, seen)) > 1
    return sorted(_seen_as(_TRAILING, seen) - _seen_as(ITEM, seen)) if is_padded else []


def kept(seen: Counter[Any]) -> list[str]:
    return sorted((_seen_as(ITEM, seen) | _seen_as(_TRAILING, seen)).difference(padding(seen)))


def marker_notes(seen: Counter[Any]) -> Iterator[str]:
    if markers := padding(seen):
        yield f"Read as missing items, since they only pad the rows to one width: {listed(markers)}."
    if markers := kept(seen):
        yield f"These items may stand for a missing value: {listed(markers)}. `exclude` leaves one out."


_TYPED_AS = {"[\u2018\u2019]": "'", "[\u201c\u201d]": '"', "[\u2010-\u2015]": "-"}


def distinct(spellings: Sequence[pa.Array]) -> pa.Array:
    return pc.unique(pa.chunked_array(spellings, pa.string())).drop_null()


def family(items: pa.Array) -> pa.Array:
    """The same for items that differ only in letter case, padding or the form of a character."""
    if bytes_of(items).max(initial=0) > 127:
        items = normalized(items, "NFKC")
        for typeset, typed in _TYPED_AS.items():
            items = pc.replace_substring_regex(items, typeset, typed)
    return lower_case(pc.utf8_trim(items, PADDING))


def spelling_notes(column: str, spellings: Sequence[pa.Array]) -> Iterator[str]:
    if not any(map(_may_vary, spellings)):
        return
    subject = "items" if column == ITEMS else f"values of the group column {quote(column)}"
    joining = ", and `ignore_case` joins them" if column == ITEMS else ""
    items = distinct(spellings)
    items = _sharing(items, family(items))
    if len(cased := _sharing(items, lower_case(items))):
        yield (
            f"{len(cased):,} {subject} differ from another only in letter case, such as {_example(cased)}. "
            f"They are kept apart{joining}."
        )
    lowered = lower_case(items).unique()
    if len(typeset := _sharing(lowered, family(lowered))):
        yield (
            f"{len(typeset):,} {subject} differ from another only in spaces or in the form of a character, "
            f"such as {_example(typeset)}. They are kept apart."
        )


def _sharing(items: pa.Array, keys: pa.Array) -> pa.Array:
    """The items whose key another has too, ordered by key and then by item."""
    numbers = to_numpy(keys.dictionary_encode().indices)
    shared = pa.table({"key": keys, "item": items}).filter(to_arrow(np.bincount(numbers)[numbers] > 1))
    return whole(shared.sort_by([("key", "ascending"), ("item", "ascending")])["item"])


def _example(items: pa.Array) -> str:
    return " and ".join(map(quote, items[:2].to_pylist()))


def _may_vary(text: pa.Array) -> bool:
    """A look for capitals, non-ASCII and padding, which is far cheaper than finding the distinct items."""
    data = bytes_of(text)
    if ((data - np.uint8(ord("A")) < 26) | (data > 127)).any():
        return True
    return bool((data <= ord(" ")).any()) and not pc.utf8_trim(text, PADDING).equals(text)


CANDIDATES = ",\t;|"
SPACE = " "
_NOT_INTEGERS = "not integers"
# A separator that is in more than this many times as many texts as another makes that one part of an item.
_CLEAR_LEAD = 2


def count_separators(cells: pa.Array) -> dict[str, int]:
    """How many of the cells hold each candidate. The counts of several batches add up."""
    counts = {each: pc.match_substring(cells, each).true_count for each in CANDIDATES + SPACE}
    counts[_NOT_INTEGERS] = pc.match_substring_regex(cells, r"[^0-9 \t-]").true_count
    return counts


def choose_separator(counts: Mapping[str, int], usual: str | None, subject: str, option: str) -> str:
    """`usual` is what the file's extension promises, if anything."""
    best, second, *_ = sorted(CANDIDATES, key=lambda each: (-counts[each], each != usual))
    if counts[SPACE] and not counts[_NOT_INTEGERS]:
        return SPACE
    if counts[second] and counts[second] * _CLEAR_LEAD >= counts[best]:
        rivals = (best, second)
    elif counts[best]:
        # A stray comma does not make a file of words between spaces into a CSV.
        if best == usual or counts[best] * 2 * _CLEAR_LEAD >= counts[SPACE]:
            return best
        rivals = (best, SPACE)
    elif not counts[SPACE] or usual == SPACE:
        return usual or best
    else:
        rivals = (usual or best, SPACE)
    raise InputError(
        f"The items in {subject} could be separated by {rivals[0]!r} or by {rivals[1]!r}. "
        f"Say which with `{option}`."
    )
