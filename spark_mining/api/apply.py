"""Using a result on baskets: the patterns that each holds, and items to add to it."""

import os
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from spark_mining.backends import backend_for
from spark_mining.backends.tables import Naming, Target
from spark_mining.data import checks
from spark_mining.data.dataset import ITEMS
from spark_mining.data.errors import OptionError
from spark_mining.data.results import Mined
from spark_mining.io.feed import loose
from spark_mining.io.inputs import all_options, as_dataset, columns_of
from spark_mining.io.options import OTHER_COLUMNS, InputOptions
from spark_mining.io.readers.sources import Source
from spark_mining.miners import spec_of
from spark_mining.miners.rules import Rules
from spark_mining.search.matches import Catalog, Matcher
from spark_mining.search.suggestions import Chooser, Suggester

Value = TypeVar("Value")

OUTPUTS = ("patterns", "ids", "features")
_LAYOUT = ("item_list", "basket", "item", "text", "layout")
_SPELLING = ("item_type", "item_separator", "ignore_case", "stop_words")


class Application:
    """The indexes over one result's patterns. Each is built on first use, and kept for the next."""

    def __init__(self, mined: Mined, table: pa.Table) -> None:
        self._mined = mined
        specification = spec_of(mined.report.miner)
        self._scores = specification.suggestion_scores
        self._catalog = Catalog.of(table, mined.group_by, rules=issubclass(specification, Rules))
        self._measures = table.select(self._scores)
        self._built: dict[Hashable, Any] = {}

    def transform(self, data: Any, output: str, prefix: str, options: dict[str, Any]) -> Any:
        checks.choice("output", output, OUTPUTS)
        target, names, threads = self._read(data, prefix, options)
        shows = output == "patterns"
        matcher = self._once(shows, lambda: Matcher(self._catalog, with_patterns=shows))
        backend = backend_for(target.dataset.rows)
        answer = backend.features if output == "features" else backend.answer_frame
        return answer(matcher, target, names, threads)

    def suggest(self, data: Any, n: int, score: str | None, prefix: str, options: dict[str, Any]) -> Any:
        n = checks.whole_number("n", n)
        column = checks.choice("score", self._scores[0] if score is None else score, self._scores)
        target, names, threads = self._read(data, prefix, options)
        chooser = self._once(column, lambda: Chooser(self._catalog, self._weights(column)))
        suggester = self._once((column, n), lambda: Suggester(chooser, n))
        return backend_for(target.dataset.rows).answer_frame(suggester, target, names, threads)

    def forget(self) -> None:
        """Drop the indexes, and with them any copies that a backend keeps on its workers."""
        self._built.clear()

    def _read(self, data: Any, prefix: str, options: dict[str, Any]) -> tuple[Target, Naming, int | None]:
        threads = options.pop("threads", None)
        target = read_target(data, self._mined, self._catalog.codebook.labels.type, options)
        threads = checks.optional(checks.whole_number, "threads", threads)
        return target, partial(_new_names, target, prefix), threads

    def _once(self, key: Hashable, build: Callable[[], Value]) -> Value:
        if key not in self._built:
            self._built[key] = build()
        return self._built[key]

    def _weights(self, column: str) -> np.ndarray:
        """Higher is better, so a log p-value changes its sign."""
        values = self._measures[column].to_numpy().astype(np.float64)
        return 0.0 - values if column.startswith("log10_p") else values


def _new_names(target: Target, prefix: str, added: Sequence[str]) -> list[str]:
    if not isinstance(prefix, str):
        raise OptionError(f"`prefix` must be text, not {prefix!r}.")
    names = [prefix + name for name in added]
    taken = set(map(str.lower, target.names))
    for name in names:
        if name.lower() in taken:
            raise OptionError(f"The data has a column {name!r} already. Set `prefix` to rename the new ones.")
    return names


def read_target(data: Any, mined: Mined, item_type: pa.DataType, given: dict[str, Any]) -> Target:
    """The data that a result is applied to, read in the way that the mined data was."""
    checks.refuse_unknown(given, [*(field.name for field in fields(InputOptions)), "keep"])
    keep = list(checks.several(given.get("keep")))
    asked = InputOptions(**{name: value for name, value in given.items() if name != "keep"})
    if asked.group_by not in ((), mined.group_by):
        raise OptionError("`group_by` is that of the result. Give the data's columns the same names.")
    data = _settled(data)
    backend = backend_for(data)
    is_stored = isinstance(data, Source | str | os.PathLike)
    columns = columns_of(data, asked, backend) if is_stored or hasattr(type(data), "columns") else []
    options = _inherited(data, columns, mined, all_options(data, asked))
    from_text = is_stored or options.text or options.item_separator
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
    if not options.may_be_table:
        return replace(options, bins=None)
    # The quantiles of other data would give other items, and none would match.
    by_column = bins.items() if isinstance(bins := recorded.get("bins"), dict) else ()
    edges = {name: each for name, each in by_column if isinstance(each, list) and loose(name) in present}
    return replace(options, bins=edges | {OTHER_COLUMNS: None})


def _keys(columns: list[str], options: InputOptions) -> list[str]:
    """The columns of a long table or a file that are not items, and have one value a basket."""
    if options.basket:
        return list(options.basket)
    if options.item_list or options.text or (ITEMS in columns and not options.layout):
        return [name for name in columns if name not in (ITEMS, options.item_list)]
    return list(options.ignore_columns)
