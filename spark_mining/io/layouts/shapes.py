"""From a Feed to a Dataset: the layout, then the items' type, then the gathering of a long table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.arrow import is_list, whole
from spark_mining.data.dataset import ITEMS, Dataset, Rows
from spark_mining.data.errors import InputError, OptionError
from spark_mining.io import items
from spark_mining.io.columns import map_values, texts
from spark_mining.io.feed import SHORT_ROWS, TOTAL_ROWS, Facts, Feed, find_column, gather_baskets, listed
from spark_mining.io.layouts.bins import Edges, bin_notes
from spark_mining.io.layouts.choice import Layout, choose_layout
from spark_mining.io.options import InputOptions

_HAS_ITEMS, _HAS_TEXT = "has items", "has text"
_ROWS, _USABLE_ROWS = "rows", "usable rows"


@dataclass(frozen=True)
class Shaped(Dataset):
    """A Dataset that knows what reading did to its items, so that those named in options can follow."""

    composed: bool = False
    lowered: bool = False
    why_empty: str | None = None
    """If the input has rows, and none of them is a basket."""


@dataclass(frozen=True)
class Shaper:
    """The step that makes the output columns of one piece of the input."""

    layout: Layout
    sources: dict[str, str]
    """The input column behind each output column other than the items."""
    keys: list[str]
    """The input columns that name a long table's basket."""
    options: InputOptions
    with_notes: bool
    gathers_by: list[str]
    """The output columns by which each piece of a long table is gathered, if any."""

    @property
    def may_be_integers(self) -> bool:
        return self.layout.from_text and self.options.item_type == "auto"

    @property
    def changes_nothing(self) -> bool:
        rules = (self.layout.read, self.keys, self.layout.from_text, self.options.ignore_case)
        return not any(rules) and self.options.item_type == "auto"

    @property
    def marker_texts(self) -> tuple[str, ...]:
        """Words are never markers, and a table finds its own."""
        if self.layout.name in ("text", "table") or not (self.with_notes or self.may_be_integers):
            return ()
        return items.LOWERED_MARKERS if self.options.ignore_case else items.MARKERS

    def __call__(self, table: pa.Table, facts: Facts) -> pa.Table:
        facts.seen[_ROWS] += table.num_rows
        if self.keys:
            table = usable_rows(table, self.keys, self.layout.columns[0], facts)
        cells = table.select(self.layout.columns)
        column = whole(cells[0]) if self.layout.read is None else self.layout.read(cells, facts)
        if self.options.item_type != "auto" or self.options.ignore_case:
            column = map_values(column, self._respell)
        facts.seen[_USABLE_ROWS] += len(column) - column.null_count
        shaped = pa.table({name: table[source] for name, source in self.sources.items()} | {ITEMS: column})
        self.look(shaped, facts)
        if self.may_be_integers and not facts.seen[_HAS_TEXT]:
            self._look_for_text(column.flatten() if is_list(column.type) else column, facts)
        return gather_baskets(shaped, self.gathers_by) if self.gathers_by else shaped

    def look(self, shaped: pa.Table, facts: Facts) -> None:
        """Record the spellings and markers in any of the output columns."""
        for name in self.options.group_by if self.with_notes else ():
            if name in shaped.column_names and _is_text(shaped[name].type):
                facts.spellings.setdefault(name, []).append(shaped[name].unique())
        if ITEMS not in shaped.column_names or not _is_text(shaped[ITEMS].type):
            return
        for chunk in shaped[ITEMS].chunks:
            values = chunk.flatten() if is_list(chunk.type) else chunk
            if self.with_notes and self.options.text is None:
                facts.spellings.setdefault(ITEMS, []).append(values)
            if self.marker_texts and self.layout.name in ("baskets", "list in a cell"):
                items.count_in_rows(chunk, self.marker_texts, facts.seen)
            elif self.marker_texts:
                items.count_in_items(values, self.marker_texts, facts.seen)

    def _look_for_text(self, values: pa.Array, facts: Facts) -> None:
        """Markers are left aside, as only the whole input shows whether they are padding."""
        aside = texts(items.padding(facts.surveyed) if facts.surveyed else self.marker_texts)
        distinct = values.unique().drop_null()
        distinct = distinct.filter(pc.invert(pc.is_in(distinct, aside)))
        facts.seen[_HAS_ITEMS] += len(distinct) > 0
        facts.seen[_HAS_TEXT] += items.first_non_integer(distinct) is not None
        if facts.seen[_HAS_TEXT] and _only_integers(facts.surveyed):
            raise InputError(  # Spark's cast would join 007 to 7, and may turn a word into null.
                "The input changed while it was being mined: a second reading gave other baskets. "
                "Save it first, or mine a fixed version of the table."
            )

    def _respell(self, values: pa.Array) -> pa.Array:
        if self.options.item_type != "auto":
            values = items.as_text(values) if self.options.item_type == "text" else items.as_integers(values)
        return items.lower_case(values) if self.options.ignore_case else values


def shape(
    feed: Feed, options: InputOptions, keep: Sequence[str], with_notes: bool
) -> tuple[Dataset, dict[str, Any], Edges]:
    """The baskets, what was decided in reading them, and where numbers were cut into bins."""
    carried = {name: find_column(name, feed.names, "group_by") for name in options.group_by}
    # Applying a result also keeps the columns that these options name.
    named_by = {name: option for option in ("ignore_columns", "basket") for name in getattr(options, option)}
    carried |= {name: find_column(name, feed.names, named_by.get(name, "keep")) for name in keep}
    if ITEMS in carried:
        raise OptionError(f"A column called {ITEMS!r} cannot be kept beside the items. Rename it.")
    keys = [find_column(name, feed.names, "basket") for name in options.basket]
    _refuse_nested_keys(feed, [*keys, *(carried[name] for name in options.group_by)])
    # Under names of their own, as a key may be called anything, even items.
    hidden = {f"__basket_{place}": key for place, key in enumerate(keys)}
    layout = choose_layout(feed, options, set(carried.values()))
    basket_keys = [*options.group_by, *hidden] if keys else []
    early_keys = basket_keys if feed.gathers_pieces else []
    shaper = Shaper(layout, carried | hidden, keys, options, with_notes, early_keys)

    rows, facts = _apply(feed, shaper)
    if markers := items.padding(facts.seen):
        rows = feed.with_null_for(rows, markers)
    if _only_integers(facts.seen):
        rows = feed.with_integer_items(rows)
    if keys:
        rows = feed.gathered(rows, basket_keys, list(carried))
    is_words = options.text is not None
    dataset = Shaped(
        rows,
        options.group_by,
        dict(sorted((+facts.dropped).items())),
        (*bin_notes(layout.edges, facts), *_notes(facts)),
        composed=is_words or feed.from_text or layout.from_text,
        lowered=is_words or bool(options.ignore_case),
        why_empty=_why_empty(facts, layout, keys) if options.names_layout else None,
    )
    return dataset, {"layout": layout.name} | feed.read_as, layout.edges


def _refuse_nested_keys(feed: Feed, columns: list[str]) -> None:
    for field in feed.schema(list(dict.fromkeys(columns))) if columns else ():
        if pa.types.is_nested(field.type):
            raise InputError(
                f"The column {field.name!r} is of type {field.type}, but `basket` and `group_by` need single "
                "values. Make a column of the field that you mean."
            )


def _apply(feed: Feed, shaper: Shaper) -> tuple[Rows, Facts]:
    if not (shaper.changes_nothing and feed.select_is_cheap):
        return feed.apply(list(dict.fromkeys([*shaper.sources.values(), *shaper.layout.columns])), shaper)
    # The rows need not pass through Python, and only text has anything to note.
    sources = shaper.sources | {ITEMS: shaper.layout.columns[0]}
    noted = (*shaper.options.group_by, ITEMS) if shaper.with_notes else ()
    watched = [name for name in noted if _is_text(feed.schema([sources[name]]).types[0])]

    def look(table: pa.Table, facts: Facts) -> None:
        if ITEMS in table.column_names:
            facts.seen.update({_ROWS: len(table), _USABLE_ROWS: len(table) - table[ITEMS].null_count})
        shaper.look(table, facts)

    return feed.select_and_look(sources, watched, look)


def _is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind.value_type if is_list(kind) else kind)


def _only_integers(seen: Counter[Any]) -> bool:
    return bool(seen[_HAS_ITEMS]) and not seen[_HAS_TEXT] and not items.kept(seen)


def _why_empty(facts: Facts, layout: Layout, keys: list[str]) -> str | None:
    rows, keyless = facts.seen[_ROWS], facts.dropped["rows_without_basket"]
    if not rows or facts.seen[_USABLE_ROWS]:
        return None
    if keyless == rows:
        return f"The `basket` column {listed(keys)} is empty in all {rows:,} rows."
    which = f"{rows - keyless:,} rows" + " that have a basket" * bool(keyless)
    return f"The column of items, {listed(layout.columns[:1])}, is empty in all {which}."


def _notes(facts: Facts) -> Iterator[str]:
    if short := facts.seen[SHORT_ROWS]:
        yield f"Rows with fewer cells than the header: {short:,}. Their last columns were read as empty."
    if totals := facts.seen[TOTAL_ROWS]:
        yield f"Rows that start with a word such as Total: {totals:,}. Remove any that sum up the others."
    yield from items.marker_notes(facts.seen)
    for name in sorted(facts.spellings):
        yield from items.spelling_notes(name, facts.spellings[name])


def usable_rows(table: pa.Table, keys: Sequence[str], item: str, facts: Facts) -> pa.Table:
    """Rows with no key would fuse into one huge basket, and a basket exists only through its items."""
    keyless = reduce(pc.or_, (items.missing(whole(table[key])) for key in keys))
    unusable = pc.or_(keyless, items.missing(whole(table[item])))
    facts.dropped["rows_without_basket"] += keyless.true_count
    facts.dropped["rows_without_item"] += unusable.true_count - keyless.true_count
    return table.filter(pc.invert(unusable)) if unusable.true_count else table
