"""Finding the columns that options name."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from spark_mining.model.dataset import ITEMS
from spark_mining.model.errors import InputError, OptionError

RESULT_COLUMNS = frozenset(
    [
        *(ITEMS, "count", "support", "rank", "occupancy", "quality"),
        *("expected_count", "log10_p_initial", "log10_p", "exact"),
        *("antecedent", "consequent", "confidence", "lift", "leverage", "conviction"),
        *("antecedent_count", "consequent_count"),
        # The tables of details are led by the group columns too.
        *("baskets", "distinct_items", "min_count", "complete", "stop_reason", "ranks", "null_model"),
        *("log10_p_items", "log10_p_baskets", "log10_cutoff", "penalised_by"),
    ]
)
# Columns that together mark a result of this package, of Spark's FPGrowth or of mlxtend.
_RESULTS = (
    {ITEMS, "count", "support"},
    {ITEMS, "freq"},
    {"itemsets", "support"},
    {"antecedent", "consequent", "confidence"},
    {"antecedents", "consequents", "confidence"},
)
_MOST_LISTED = 30
_LONGEST_QUOTE = 80


def loose(name: str) -> str:
    """A name without its letter case, spaces and underscores, which exports change at will."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFC", name)).casefold()


def find_column(name: str, names: Sequence[str], option: str) -> str:
    matches = [each for each in names if each == name] or [
        each for each in names if loose(each) == loose(name)
    ]
    if not matches:
        raise InputError(f"There is no column {name!r} for `{option}`. The columns are {listed(names)}.")
    if len(matches) > 1:
        raise InputError(f"`{option}` {name!r} could mean any of the columns {listed(matches)}. Rename one.")
    return matches[0]


def refuse_result_names(group_by: Iterable[str]) -> None:
    for name in group_by:
        if name.lower() in RESULT_COLUMNS:
            raise OptionError(
                f"`group_by` cannot use {name!r}, as results have a column of that name. Rename the column."
            )


def refuse_result(subject: str, names: Sequence[str]) -> None:
    """Each pattern would count as one basket, whatever its count."""
    present = {name.lower() for name in names}
    if any(marks <= present for marks in _RESULTS) or {ITEMS, "support"} <= present <= RESULT_COLUMNS:
        raise InputError(
            f"{subject} is a result, and not baskets: it has the columns {listed(names)}. "
            "Give the data that it was mined from."
        )


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return (", ".join(map(quote, names[:_MOST_LISTED])) or "none") + more


def quote(value: object) -> str:
    """A piece of the user's data, short and on one line, for a message."""
    text = repr(value)
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "..."


def unnamed_layout(subject: str, names: Sequence[str]) -> str:
    return (
        f"{subject} has the columns {listed(names)}, and nothing says which hold the items. Use `basket` "
        "with `item` for one item a row, `item_list` for a list in a cell, `text` for words, or `layout` "
        "with onehot (true/false columns), quantities (a column of amounts for each item), table "
        "(column=value items) or baskets (every cell an item). With `layout`, leave out an id with "
        "`ignore_columns`."
    )
