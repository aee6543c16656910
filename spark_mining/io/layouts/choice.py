"""Picking the layout from the options and the columns."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa

from spark_mining.data.arrow import is_list, whole
from spark_mining.data.dataset import ITEMS
from spark_mining.data.errors import InputError
from spark_mining.io.feed import Facts, Feed, find_column, loose, quote, refuse_result, scan, unnamed_layout
from spark_mining.io.items import choose_separator
from spark_mining.io.layouts import bins, cells, wide
from spark_mining.io.options import InputOptions

# What a spreadsheet, pandas or Spark calls a column that had no name, which is usually the row number.
_UNNAMED = re.compile(r"|Unnamed: \d+|__index_level_\d+__")


@dataclass(frozen=True)
class Layout:
    name: str
    columns: list[str]
    read: Callable[[pa.Table, Facts], pa.Array] | None = None
    """The items of each row, from a table of `columns`. None if the one column holds them as it is."""
    from_text: bool = False
    """Whether the items were read from text, and so are integers only if every one is."""
    edges: bins.Edges = field(default_factory=dict)
    """Where a table's columns of numbers are cut."""


def choose_layout(feed: Feed, options: InputOptions, carried: Collection[str]) -> Layout:
    if options.item is not None:
        return _long(feed, find_column(options.item, feed.names, "item"))
    if options.text is not None:
        column = find_column(options.text, feed.names, "text")
        stop_words = cells.load_stop_words(options.stop_words)
        return Layout("text", [column], partial(cells.bags_of_words, stop_words))
    if options.item_list is not None:
        return _list_column(feed, find_column(options.item_list, feed.names, "item_list"), options)

    ignored = {find_column(name, feed.names, "ignore_columns") for name in options.ignore_columns}
    rest = [name for name in feed.names if name not in ignored and not _UNNAMED.fullmatch(name)]
    unused = [name for name in rest if name not in carried]
    layout = feed.read_as.get("layout", options.layout)
    if layout is None:
        refuse_result("The data", feed.names)
    default = _default_list_column(feed, rest if layout in (None, "baskets") else [], unused)
    if default is not None:
        if layout in wide.PRESENCE_LAYOUTS and wide.holds_numbers(feed.schema([default]).types[0]):
            return Layout(layout, [default], lambda table, _: wide.present_places(whole(table[0]), layout))
        return _list_column(feed, default, options)
    flags = (pa.types.is_boolean(feed.schema([name]).types[0]) for name in unused)
    if layout is None and not (unused and all(flags)):
        raise InputError(unnamed_layout("The data", feed.names))
    return _wide(feed, unused, layout or "onehot", options)


def _default_list_column(feed: Feed, names: list[str], unused: list[str]) -> str | None:
    """The array column called items, or else one that stands alone."""
    named = [name for name in names if name == ITEMS] or [name for name in names if loose(name) == ITEMS]
    for candidates in (named, unused):
        if len(candidates) == 1 and is_list(feed.schema(candidates).types[0]):
            return candidates[0]
    return None


def _long(feed: Feed, column: str) -> Layout:
    kind = feed.schema([column]).types[0]
    if is_list(kind):
        raise InputError(f"The column {column!r} holds lists. Name it with `item_list`, not with `item`.")
    _refuse_nested(kind, column)
    return Layout("long", [column], from_text=feed.from_text)


def _list_column(feed: Feed, column: str, options: InputOptions) -> Layout:
    kind = feed.schema([column]).types[0]
    if is_list(kind):
        _refuse_nested(kind.value_type, column)
        return Layout("baskets", [column], from_text=feed.from_text)
    if not pa.types.is_string(kind):
        raise InputError(
            f"The column {column!r} holds values of type {kind}, but `item_list` needs arrays, or lists "
            "written as text. For one item a row, use `basket` with `item`."
        )
    if (separator := options.item_separator) is None:
        # From every cell, as a sample would depend on the order of the rows.
        counts = scan(feed, [column], cells.count_item_separators).seen
        separator = choose_separator(counts, ",", f"the column {column!r}", "item_separator")
    return Layout("list in a cell", [column], partial(cells.split_cells, separator), from_text=True)


def _wide(feed: Feed, columns: list[str], layout: str, options: InputOptions) -> Layout:
    if not columns:
        raise InputError(f"No column is left to hold the items of `layout` {layout}.")
    [(name, times)] = Counter(columns).most_common(1)
    if times > 1:
        raise InputError(f"{times} columns are called {quote(name)}. Give each a name of its own.")
    for column in feed.schema(columns):
        _refuse_nested(column.type, column.name)
    if layout == "table":
        edges = bins.choose_edges(feed, columns, options.bins)
        return Layout(layout, columns, partial(wide.categorical, edges=edges), edges=edges)
    if layout == "baskets":
        return Layout(layout, columns, lambda table, _: wide.padded(table), feed.from_text)
    return Layout(layout, columns, lambda table, _: wide.present_columns(table, layout), feed.from_text)


def _refuse_nested(kind: pa.DataType, column: str) -> None:
    if pa.types.is_nested(kind):
        raise InputError(
            f"An item must be a single value, such as text or an integer, but those in {column!r} are of "
            f"type {kind}. Pick one field of each, or join its fields as text."
        )
