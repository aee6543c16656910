"""Items, and values of a group column, that look like one another. They stay apart, and the user is told."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.inputs.arrays import bytes_of, take
from spark_mining.inputs.columns import quote
from spark_mining.inputs.items import PADDING, lower_case, normalized
from spark_mining.model.arrow import to_arrow, to_numpy
from spark_mining.model.dataset import ITEMS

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
    return take(
        shared["item"], to_numpy(pc.sort_indices(shared, [("key", "ascending"), ("item", "ascending")]))
    )


def _example(items: pa.Array) -> str:
    return " and ".join(map(quote, items[:2].to_pylist()))


def _may_vary(text: pa.Array) -> bool:
    """A look for capitals, non-ASCII and padding, which is far cheaper than finding the distinct items."""
    data = bytes_of(text)
    if ((data - np.uint8(ord("A")) < 26) | (data > 127)).any():
        return True
    return bool((data <= ord(" ")).any()) and not pc.utf8_trim(text, PADDING).equals(text)
