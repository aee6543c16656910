"""Items that differ only in letter case, which stay apart unless the user says otherwise."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.inputs.arrays import whole
from spark_mining.inputs.columns import quote
from spark_mining.inputs.items import lower_case
from spark_mining.model.arrow import to_arrow, to_numpy


def distinct(spellings: Sequence[pa.Array]) -> pa.Array:
    return pc.unique(pa.chunked_array(spellings, pa.string())).drop_null()


def case_note(spellings: Sequence[pa.Array]) -> str | None:
    if not any(map(_may_have_capitals, spellings)):
        return None
    items = distinct(spellings)
    families = to_numpy(whole(lower_case(items)).dictionary_encode().indices)
    variants = items.filter(to_arrow(np.bincount(families)[families] > 1))
    if not len(variants):
        return None
    keys = pa.table({"lower": lower_case(variants), "item": variants})
    one, other = variants.take(pc.sort_indices(keys, [("lower", "ascending"), ("item", "ascending")])[:2])
    return (
        f"{len(variants):,} items differ from another only in letter case, such as {quote(one.as_py())} and "
        f"{quote(other.as_py())}. They are kept apart, and `ignore_case` joins them."
    )


def _may_have_capitals(text: pa.Array) -> bool:
    """A look at the bytes, which is far cheaper than finding the distinct items."""
    data = np.frombuffer(text.buffers()[2] or b"", np.uint8)
    return bool(((data - np.uint8(ord("A")) < 26) | (data > 127)).any())
