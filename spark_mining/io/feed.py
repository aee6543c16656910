"""Rows with named columns, wherever they are, and the means to apply one Arrow function to them all.

Every reading rule is such a function, so it exists once and serves every backend.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.arrow import is_list, lists_of, to_arrow, to_numpy, whole
from spark_mining.data.dataset import ITEMS, Rows
from spark_mining.data.errors import InputError, OptionError
from spark_mining.io.columns import map_values, null_where, take, texts

SHORT_ROWS, TOTAL_ROWS = "short rows", "total rows"
RESULT_COLUMNS = frozenset(
    [
        *(ITEMS, "count", "support", "rank", "occupancy", "quality"),
        *("expected_count", "log10_p_initial", "log10_p", "exact", "also"),
        *("antecedent", "consequent", "confidence", "lift", "leverage", "conviction"),
        *("antecedent_count", "consequent_count"),
        # The tables of details are led by the group columns too.
        *("baskets", "distinct_items", "min_count", "complete", "stop_reason", "ranks", "null_model"),
        *("log10_p_items", "log10_p_baskets", "log10_cutoff", "penalised_by"),
        *("also_counts", "near_misses", "key_items", "key_count"),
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


@dataclass
class Facts:
    """What a pass over the rows saw."""

    dropped: Counter[str] = field(default_factory=Counter)
    seen: Counter[Any] = field(default_factory=Counter)
    spellings: dict[str, list[pa.Array]] = field(default_factory=dict)
    """Of the items and of each group column, text values, among them all that look like another."""
    histograms: dict[str, Any] = field(default_factory=dict)
    """The numbers of each column that may be binned."""
    surveyed: Counter[Any] = field(default_factory=Counter)
    """The `seen` of the survey, if one came before: a first pass on Spark that only checks the rows."""

    def add(self, other: "Facts") -> None:
        self.dropped += other.dropped
        self.seen += other.seen
        for name, spellings in other.spellings.items():
            self.spellings.setdefault(name, []).extend(spellings)
        for name, histogram in other.histograms.items():
            earlier = self.histograms.get(name)
            self.histograms[name] = histogram if earlier is None else earlier + histogram


Step = Callable[[pa.Table, Facts], pa.Table]
Look = Callable[[pa.Table, Facts], None]


class Feed(Protocol):
    names: list[str]
    from_text: bool
    """Whether the cells were read from text, and so have no type of their own."""
    read_as: dict[str, Any]
    """What was decided about a file, for `describe`. A layout here takes the place of the option."""
    select_is_cheap: bool
    """Whether `select` can do without a pass over the rows."""
    gathers_pieces: bool
    """Whether a step should gather its own piece of a long table into lists, as each row has a cost."""

    def schema(self, columns: Sequence[str]) -> pa.Schema: ...

    def apply(self, columns: Sequence[str], step: Step) -> tuple[Rows, Facts]:
        """`step` over these columns, a piece at a time. Whatever it refuses is raised here."""
        ...

    def select(self, sources: Mapping[str, str]) -> tuple[Rows, Facts]:
        """The columns `sources.values()` as they are, under the names `sources.keys()`."""
        ...

    def select_and_look(
        self, sources: Mapping[str, str], watched: Sequence[str], look: Look
    ) -> tuple[Rows, Facts]:
        """`select`, showing `look` the selected columns `watched`, and the others if that costs nothing."""
        ...

    # These three finish the rows that `apply` gave, with what only the whole input could show.

    def with_null_for(self, rows: Any, markers: list[str]) -> Rows: ...

    def with_integer_items(self, rows: Any) -> Rows: ...

    def gathered(self, rows: Any, keys: list[str], kept: list[str]) -> Rows:
        """One row for each value of `keys`, with the columns `kept` and all of its items."""
        ...


def renaming(sources: Mapping[str, str]) -> tuple[list[str], Step]:
    """The arguments with which `apply` does the work of `select`."""
    columns = list(dict.fromkeys(sources.values()))
    return columns, lambda table, _: pa.table({name: table[source] for name, source in sources.items()})


def scan(feed: Feed, columns: Sequence[str], look: Look) -> Facts:
    """A pass that is made only for what `look` records."""

    def step(table: pa.Table, facts: Facts) -> pa.Table:
        look(table, facts)
        return pa.Table.from_batches([], table.schema)

    return feed.apply(columns, step)[1]


def empty_output(schema: pa.Schema, step: Step) -> pa.Table:
    return step(pa.Table.from_batches([], schema), Facts())


@dataclass
class LocalFeed:
    """Rows in this process. Only the columns asked for are converted, a piece at a time."""

    names: list[str]
    schema: Callable[[Sequence[str]], pa.Schema]
    pieces: Callable[[Sequence[str], Facts], Iterable[pa.Table]]
    from_text: bool = False
    read_as: dict[str, Any] = field(default_factory=dict)
    select_is_cheap = True
    gathers_pieces = False

    def apply(self, columns: Sequence[str], step: Step) -> tuple[pa.Table, Facts]:
        facts = Facts()
        outputs = [step(piece, facts) for piece in self.pieces(columns, facts)]
        return pa.concat_tables(outputs) if outputs else empty_output(self.schema(columns), step), facts

    def select(self, sources: Mapping[str, str]) -> tuple[pa.Table, Facts]:
        return self.apply(*renaming(sources))

    def select_and_look(
        self, sources: Mapping[str, str], watched: Sequence[str], look: Look
    ) -> tuple[pa.Table, Facts]:
        rows, facts = self.select(sources)
        look(rows, facts)
        return rows, facts

    def with_null_for(self, rows: pa.Table, markers: list[str]) -> pa.Table:
        chunks = [
            map_values(chunk, lambda values: null_where(pc.is_in(values, texts(markers)), values))
            for chunk in rows[ITEMS].chunks
        ]
        return rows.set_column(rows.num_columns - 1, ITEMS, pa.chunked_array(chunks))

    def with_integer_items(self, rows: pa.Table) -> pa.Table:
        integers = rows[ITEMS].cast(pa.list_(pa.int64()) if is_list(rows[ITEMS].type) else pa.int64())
        return rows.set_column(rows.num_columns - 1, ITEMS, integers)

    def gathered(self, rows: pa.Table, keys: list[str], kept: list[str]) -> pa.Table:
        return gather_baskets(rows, keys).select([*kept, ITEMS])


def gather_baskets(table: pa.Table, keys: Sequence[str]) -> pa.Table:
    """One row a basket, in order of first appearance. Other columns take the basket's first value."""
    baskets = _numbered(table[keys[0]])
    for key in keys[1:]:
        baskets = _numbered(to_arrow(baskets * len(table) + _numbered(table[key])))
    sizes = np.bincount(baskets)
    order = np.argsort(baskets, kind="stable")
    firsts = order[np.cumsum(sizes) - sizes]
    columns = {name: take(table[name], firsts) for name in table.column_names if name != ITEMS}
    return pa.table(columns | {ITEMS: lists_of(sizes, take(table[ITEMS], order))})


def _numbered(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Each value's number among the distinct ones, null included, counting in order of appearance."""
    encoded = whole(column).dictionary_encode(null_encoding="encode")
    return to_numpy(encoded.indices).astype(np.int64)


def loose(name: str) -> str:
    """A name without its letter case, spaces and underscores, which exports change at will."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFC", name)).casefold()


def find_column(name: str, names: Sequence[str], option: str) -> str:
    exact = [each for each in names if each == name]
    matches = exact or [each for each in names if loose(each) == loose(name)]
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
