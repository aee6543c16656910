"""What `recommend` and `evaluate` read beside the history: the queries' columns, offers and weights."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from spark_mining.api.applying_input import Target
from spark_mining.inputs.columns import loose
from spark_mining.inputs.memory import memory_feed
from spark_mining.inputs.options import InputOptions
from spark_mining.inputs.reading import as_dataset, spelled_as_in
from spark_mining.model import checks
from spark_mining.model.dataset import ITEMS, Dataset
from spark_mining.model.errors import OptionError

QUERY = "query"


def own_columns(
    target: Target, reading: InputOptions, added: Sequence[str]
) -> tuple[Any, list[tuple[str, str]]]:
    """The queries' rows, and the columns to show from them as pairs of a name there and in the result.

    The items are shown as they were read, and as `query`, since `items` is the recommendation.
    """
    rows: Any = target.dataset.rows
    sources = {loose(ITEMS), loose(reading.item_list or ITEMS)}
    shown = [(source, name) for source, name in target.shown if loose(name) not in sources]
    if (frame := target.frame) is not None:
        index = [] if isinstance(frame, pa.Table) else [str(name) for name in frame.index.names if name]
        names = [name for name in dict.fromkeys([*index, *target.names]) if loose(name) not in sources]
        own, _ = memory_feed(frame, InputOptions(), names).select({name: name for name in names})
        for place, name in enumerate(names):
            rows = rows.append_column(f"_spark_mining_{place}", own[name])
            shown.append((f"_spark_mining_{place}", name))
    for _, name in shown:
        if name.lower() in (QUERY, *added):
            raise OptionError(
                f"A recommendation has a column {name!r} of its own. Rename that of the queries."
            )
    return rows, [*shown, (ITEMS, QUERY)]


def checked_available(available: Any, reading: InputOptions) -> str:
    if not isinstance(available, str) or not available:
        raise OptionError(f"`available` must name a column of the history, not {available!r}.")
    if loose(available) == loose(reading.item_list or reading.item or reading.text or ITEMS):
        raise OptionError(
            "`available` names the baskets themselves, which would make every recommendation right. "
            "Name the column of what was on offer, or leave it out."
        )
    return available


def with_offers(table: pa.Table, available: str, reading: InputOptions) -> pa.Table:
    """The table with `available` read as the baskets were, since it too may hold lists written as text."""
    is_text = pa.types.is_string(table[ITEMS].type.value_type) and pa.types.is_string(table[available].type)
    options = InputOptions(
        item_list=available,
        item_type="text" if is_text else reading.item_type,
        item_separator=reading.item_separator,
        ignore_case=reading.ignore_case or reading.text is not None,
    )
    offers = as_dataset(table.select([available]), options).rows[ITEMS]
    return table.set_column(table.column_names.index(available), available, offers)


def checked_weights(weights: Any) -> dict[Any, float]:
    if weights is not None and not hasattr(weights, "items"):
        raise OptionError(f"`weights` must map items to numbers, as a dict does, not be {weights!r}.")
    return {
        item: checks.number("weights", weight)
        for item, weight in (() if weights is None else weights.items())
    }


def respelled_weights(weights: dict[Any, float], history: Dataset) -> dict[Any, float]:
    respelled: dict[Any, float] = {}
    for item, weight in zip(spelled_as_in(history, weights), weights.values(), strict=True):
        if respelled.setdefault(item, weight) != weight:
            raise OptionError(f"`weights` gives two spellings of {item!r} different weights. Keep one.")
    return respelled
