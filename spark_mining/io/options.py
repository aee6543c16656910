"""The options that say how data becomes baskets."""

import codecs
import math
import numbers
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from spark_mining.data import checks
from spark_mining.data.errors import OptionError

LAYOUTS = ("baskets", "onehot", "table", "quantities")
OTHER_COLUMNS = "*"
MOST_BINS = 1000
ITEM_TYPES = ("auto", "text", "integer")
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
FILE_OPTIONS = ("input_format", "separator", "encoding", "header", "skip_lines", "sheet")


@dataclass(kw_only=True)
class InputOptions:
    """None, or an empty tuple, means that the option was not given."""

    item_list: str | None = None
    """A column of arrays, or of cells that each hold a list as text."""
    basket: tuple[str, ...] = ()
    """The columns of a long table that together name a basket."""
    item: str | None = None
    """The column of a long table that holds one item a row."""
    text: str | None = None
    """A column of text, each row of which is a bag of words."""
    layout: str | None = None
    """baskets (one a line), onehot (true/false columns), quantities or table (`column=value` items)."""
    bins: Any = "auto"
    """How many bins a table's columns of many numbers get, or None. A mapping gives that, or the edges,
    by column. Reading puts the edges that it chose here, so that a result records them for later data."""
    ignore_columns: tuple[str, ...] = ()
    """Columns of a one-hot or categorical table that are not items, such as an id."""
    group_by: tuple[str, ...] = ()
    where: str | None = None
    """A Spark SQL condition on the input's rows."""
    item_type: str = "auto"
    item_separator: str | None = None
    """What stands between the items of a list in one cell."""
    ignore_case: bool = False
    stop_words: str | tuple[str, ...] | None = None
    """A language, a file with a word a line, "none", or the words themselves. English by default."""
    input_format: str | None = None
    """csv, text, jsonl, parquet, xlsx, arff, or any format of Spark's. By default the extension says."""
    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    """Whether the first row names the columns."""
    skip_lines: int | None = None
    """How many lines at the top of each file are not data."""
    sheet: str | None = None

    def __post_init__(self) -> None:
        for name in ("basket", "ignore_columns", "group_by"):
            columns = (_name(name, each) for each in checks.several(getattr(self, name)))
            setattr(self, name, tuple(dict.fromkeys(columns)))
        for name in ("item_list", "item", "text", "where", "input_format", "sheet", "item_separator"):
            if getattr(self, name) is not None:
                setattr(self, name, _name(name, getattr(self, name)))
        self.item_type = checks.choice("item_type", self.item_type or "auto", ITEM_TYPES)
        self.ignore_case = checks.flag("ignore_case", self.ignore_case)
        self.bins = _bins(self.bins)
        if self.layout is not None:
            checks.choice("layout", self.layout, LAYOUTS)
        named = [name for name in ("item_list", "item", "text", "layout") if getattr(self, name) is not None]
        if len(named) > 1:
            raise OptionError(f"`{named[0]}` and `{named[1]}` describe different layouts. Give one of them.")
        if self.item in self.basket:
            raise OptionError(f"The column {self.item!r} cannot be both `basket` and `item`.")
        if self.item_separator is not None:
            self.item_separator = SEPARATOR_NAMES.get(self.item_separator, self.item_separator)
        if isinstance(self.stop_words, os.PathLike):
            self.stop_words = os.fspath(self.stop_words)
        elif self.stop_words is not None and not isinstance(self.stop_words, str):
            words = checks.several(self.stop_words)
            self.stop_words = tuple(sorted({_name("stop_words", word) for word in words}))
        self._check_file()

    def _check_file(self) -> None:
        if self.separator is not None:
            self.separator = SEPARATOR_NAMES.get(self.separator, self.separator)
            one_byte = isinstance(self.separator, str) and len(self.separator.encode()) == 1
            if not one_byte or self.separator in '"\r\n':
                names = ", ".join(name for name in SEPARATOR_NAMES if name.isalpha())
                raise OptionError(
                    f"`separator` must be one ASCII character or {names}, not {self.separator!r}."
                )
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except (LookupError, TypeError):
                raise OptionError(
                    f"`encoding` must name a text encoding, such as cp1252 or utf-16, not {self.encoding!r}."
                ) from None
        if self.header is not None:
            self.header = checks.flag("header", self.header)
        if self.skip_lines is not None:
            self.skip_lines = checks.whole_number("skip_lines", self.skip_lines, least=0)

    def named_columns(self, keep: Sequence[str] = ()) -> list[str]:
        """Every column that the data must have."""
        single = (name for name in (self.item_list, self.item, self.text) if name is not None)
        return list(dict.fromkeys([*self.basket, *single, *self.group_by, *self.ignore_columns, *keep]))

    @property
    def names_layout(self) -> bool:
        return any((self.item_list, self.item, self.text, self.layout))

    @property
    def may_be_table(self) -> bool:
        """With no layout named, a file may declare that one."""
        return self.layout == "table" or not self.names_layout

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: value for field, value in values if value != field.default}

    def overlaid(self, later: "InputOptions") -> "InputOptions":
        """These options, with those that `later` gives in their place."""
        return replace(self, **later.given())

    def check_complete(self) -> None:
        """What can be checked only once the options of `sm.read` and of the miner are together."""
        if self.item is not None and not self.basket:
            raise OptionError("`item` needs `basket`, the column that says which rows belong together.")
        if self.basket and not self.names_layout:
            raise OptionError("`basket` needs `item`, the column that holds one item a row.")
        if self.basket and self.item is None:
            raise OptionError("`basket` goes only with `item`. To leave a column out, use `ignore_columns`.")
        if self.stop_words is not None and self.text is None:
            raise OptionError("`stop_words` applies only with `text`. To drop items, use `exclude`.")
        if self.bins not in ("auto", None) and not self.may_be_table:
            raise OptionError("`bins` applies only with `layout=table`.")
        if self.item_separator is not None and self.item_list is None:
            raise OptionError("`item_separator` applies only with `item_list`. A file's own is `separator`.")


def _bins(given: Any) -> Any:
    """The word auto, None, a number or a dictionary. The command line gives texts such as 4 and age=none."""
    if isinstance(given, list | tuple) and all(isinstance(each, str) for each in given):
        parts = [each.rpartition("=") for each in given]
        given = {name or OTHER_COLUMNS: value for name, _, value in parts}
    if not isinstance(given, Mapping):
        return _bin_count(given)
    by_column = {
        _name("bins", name): _bin_edges(value) if isinstance(value, list | tuple) else _bin_count(value)
        for name, value in given.items()
    }
    return by_column if by_column.keys() - {OTHER_COLUMNS} else by_column.get(OTHER_COLUMNS, "auto")


def _bin_count(value: Any) -> int | str | None:
    if isinstance(value, str):
        value = int(value) if value.isdecimal() else None if value.lower() == "none" else value
    if value is None or (isinstance(value, str) and value == "auto"):
        return value
    if not isinstance(value, numbers.Integral) or not 2 <= int(value) <= MOST_BINS:
        raise OptionError(f"`bins` must be none or a whole number from 2 to {MOST_BINS:,}, not {value!r}.")
    return int(value)


def _bin_edges(edges: Sequence[Any]) -> list[float]:
    if not all(isinstance(edge, numbers.Real) and math.isfinite(edge) for edge in edges):
        raise OptionError(f"The edges in `bins` must be finite numbers, not {edges!r}.")
    return sorted(set(map(float, edges)))


def _name(option: str, value: Any) -> str:
    """Whole numbers pass too, as pandas numbers its columns when they have no names."""
    if isinstance(value, bool) or not isinstance(value, str | int) or value == "":
        raise OptionError(f"`{option}` takes text, not {value!r}.")
    return str(value)


def refuse_file_options(options: InputOptions) -> None:
    if misplaced := [name for name in FILE_OPTIONS if getattr(options, name) is not None]:
        raise OptionError(f"`{misplaced[0]}` applies only to files, and this data is not read from one.")
