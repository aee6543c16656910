"""Telling which character stands between items, in a file's lines or in the cells of a column."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.errors import InputError

CANDIDATES = ",\t;|"
SPACE = " "
_NOT_INTEGERS = "not integers"
# A separator that is in more than this many times as many texts as another makes that one part of an item.
_CLEAR_LEAD = 2


def count_separators(texts: pa.Array) -> dict[str, int]:
    """How many of the texts hold each candidate. The counts of several batches add up."""
    counts = {each: pc.match_substring(texts, each).true_count for each in CANDIDATES + SPACE}
    counts[_NOT_INTEGERS] = pc.match_substring_regex(texts, r"[^0-9 \t-]").true_count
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
