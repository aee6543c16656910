"""Reading the data that a result is applied to, in the way that the mined data was read."""

import os
from collections.abc import Iterator
from dataclasses import fields, replace
from functools import partial
from typing import Any

import pyarrow as pa

from spark_mining.backends import backend_for
from spark_mining.backends.tables import Target
from spark_mining.data import checks
from spark_mining.data.checks import refuse_unknown
from spark_mining.data.dataset import ITEMS
from spark_mining.data.errors import OptionError
from spark_mining.data.results import Mined
from spark_mining.io.feed import loose
from spark_mining.io.inputs import all_options, as_dataset, columns_of
from spark_mining.io.options import OTHER_COLUMNS, InputOptions
from spark_mining.io.readers.sources import Source

_LAYOUT = ("item_list", "basket", "item", "text", "layout")
_SPELLING = ("item_type", "item_separator", "ignore_case", "stop_words")


def read_target(data: Any, mined: Mined, item_type: pa.DataType, given: dict[str, Any]) -> Target:
    refuse_unknown(given, [*(field.name for field in fields(InputOptions)), "keep"])
    keep = list(checks.several(given.get("keep")))
    asked = InputOptions(**{name: value for name, value in given.items() if name != "keep"})
    if asked.group_by not in ((), mined.group_by):
        raise OptionError("`group_by` is that of the result. Give the data's columns the same names.")
    data = _settled(data)
    backend = backend_for(data)
    columns = columns_of(data, asked, backend) if _has_columns(data) else []
    options = _inherited(data, columns, mined, all_options(data, asked))
    from_text = isinstance(data, Source | str | os.PathLike) or options.text or options.item_separator
    if from_text and options.item_type == "auto" and pa.types.is_string(item_type):
        options = replace(options, item_type="text")  # Or a file that has only digits would match nothing.

    read = partial(as_dataset, options=options, with_notes=False, storage=backend)
    if not options.basket and (target := backend.whole_rows(data, read, options.text or ITEMS)):
        return target
    dataset = read(data, keep=[*_keys(columns, options), *keep])
    names = dataset.rows.schema.names
    return Target(dataset, [(name, name) for name in names])


def _settled(data: Any) -> Any:
    """The data in a form that can be looked at twice."""
    if type(data).__module__.partition(".")[0] == "polars":
        return (data.collect() if hasattr(data, "collect") else data).to_arrow()
    if isinstance(data, pa.RecordBatch | pa.RecordBatchReader):
        return pa.table(data)
    return list(data) if isinstance(data, Iterator) else data


def _has_columns(data: Any) -> bool:
    return isinstance(data, Source | str | os.PathLike) or hasattr(type(data), "columns")


def _inherited(data: Any, columns: list[str], mined: Mined, given: InputOptions) -> InputOptions:
    """Items are always spelled as when mining. The layout is the mined one if the data can have it."""
    recorded = mined.report.options
    present = set(map(loose, columns))
    layout = {name: recorded[name] for name in _LAYOUT if recorded.get(name)}
    if any(getattr(given, name) for name in _LAYOUT):
        layout = {}
    elif not columns:
        is_text = "text" in layout and any(isinstance(row, str) for row in data)
        layout = layout if is_text or layout == {"layout": "baskets"} else {}
    elif "layout" in layout:
        ignored = [name for name in recorded.get("ignore_columns", ()) if loose(name) in present]
        layout = {} if ITEMS in columns else layout | {"ignore_columns": ignored}
    elif not {loose(name) for names in layout.values() for name in checks.several(names)} <= present:
        layout = {}
    spelling = {name: recorded[name] for name in _SPELLING if recorded.get(name) is not None}
    if not (layout.get("text") or given.text):
        spelling.pop("stop_words", None)
    if not layout:
        spelling.pop("item_separator", None)
    options = InputOptions(**layout, **spelling, group_by=mined.group_by).overlaid(given)
    return replace(
        options, bins=_mined_edges(recorded.get("bins"), present) if options.may_be_table else None
    )


def _mined_edges(bins: Any, present: set[str]) -> dict[str, Any]:
    """The quantiles of other data would give other items, and none would match."""
    by_column = bins.items() if isinstance(bins, dict) else ()
    edges = {name: each for name, each in by_column if isinstance(each, list) and loose(name) in present}
    return edges | {OTHER_COLUMNS: None}


def _keys(columns: list[str], options: InputOptions) -> list[str]:
    """The columns of a long table or a file that are not items, and have one value a basket."""
    if options.basket:
        return list(options.basket)
    if options.item_list or options.text or (ITEMS in columns and not options.layout):
        return [name for name in columns if name not in (ITEMS, options.item_list)]
    return list(options.ignore_columns)
