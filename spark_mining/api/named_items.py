"""Notes on the items that options name and no basket holds, which are usually slips of typing."""

import difflib
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.backends import backend_for
from spark_mining.data.arrow import to_arrow, to_numpy
from spark_mining.data.cleaning import as_labels, is_among
from spark_mining.data.dataset import Dataset
from spark_mining.data.query import Query
from spark_mining.data.results import Report
from spark_mining.io.feed import quote
from spark_mining.miners.rules import SIDE_OPTIONS, RuleItemsets

_MOST_SHOWN = 5
_CANDIDATES, _MOST_PAIRS = 200, 32
_LEAST_LIKENESS = 0.4


def named_in(query: Query) -> dict[str, Sequence[Any]]:
    """The items of a query, by the option that names them."""
    named = {name: getattr(query.constraints, name) or () for name in ("must_contain", "within", "exclude")}
    if isinstance(query.goal, RuleItemsets):
        for name in SIDE_OPTIONS:
            named[name] = getattr(query.goal.rules, name)
            named["must_contain"] = [item for item in named["must_contain"] if item not in named[name]]
    return named


def notes_on_mined(dataset: Dataset, query: Query, report: Report) -> list[str]:
    """Looking takes a pass over the baskets, so it leaves out the items that the run is known to have met."""
    named = named_in(query)
    if report.patterns:
        named = {name: named[name] for name in ("within", "exclude")}
    if len(named["exclude"]) == 1 and report.dropped.get("excluded_items"):
        del named["exclude"]
    return unknown_item_notes(dataset.rows, named) if report.items else []


def unknown_item_notes(baskets: Any, named: Mapping[str, Sequence[Any]]) -> list[str]:
    """`baskets` are those of all groups, as an item that only some lack is no mistake."""
    if not (items := [item for each in named.values() for item in each]):
        return []
    choose = partial(backend_for(baskets).pick_items, baskets)
    held = choose(partial(_among, items))
    unknown = {name: absent for name, each in named.items() if (absent := _absent(each, held))}
    if not unknown:
        return []
    near = choose(partial(_candidates, [item for each in unknown.values() for item in each[:_MOST_SHOWN]]))
    notes = []
    for name, absent in unknown.items():
        for item in absent[:_MOST_SHOWN]:
            notes.append(f"`{name}` names {quote(item)}, which is in no basket.{_hint(item, near)}")
        if len(absent) > _MOST_SHOWN:
            notes.append(f"Another {len(absent) - _MOST_SHOWN:,} of the items of `{name}` are in no basket.")
    return notes


def _among(named: Sequence[Any], items: pa.Array) -> pa.Array:
    return items.filter(to_arrow(is_among(items, named)))


def _absent(named: Sequence[Any], held: pa.Array) -> list[Any]:
    if len(_among(named, held)) == len(named):
        return []
    known = set(held.to_pylist())
    labels = zip(named, as_labels(named, held.type), strict=True)
    return [item for item, label in labels if label is None or label[0].as_py() not in known]


def _candidates(named: Sequence[Any], items: pa.Array) -> pa.Array:
    """The few that share most pairs of letters with each named item. difflib is too slow for millions."""
    try:
        texts = pc.utf8_lower(items.cast(pa.string()))
    except pa.ArrowException:  # Bytes have no spelling.
        return items[:0]
    lengths, chosen = to_numpy(pc.utf8_length(texts)), []
    for text in (str(item).lower() for item in named):
        shared = np.zeros(len(items), np.int32)
        for pair in sorted(set(map("".join, pairwise(text))))[:_MOST_PAIRS]:
            shared += to_numpy(pc.match_substring(texts, pair))
        table = pa.table({"shared": -shared, "longer": abs(lengths - len(text)), "item": items})
        order = [(name, "ascending") for name in table.column_names]
        chosen.append(items.take(pc.select_k_unstable(table, _CANDIDATES, order)) if len(items) else items)
    return pc.unique(pa.concat_arrays(chosen))


def _hint(named: Any, candidates: pa.Array) -> str:
    by_text = {str(item).lower(): item for item in candidates.sort().to_pylist()}
    nearest = difflib.get_close_matches(str(named).lower(), by_text, 1, _LEAST_LIKENESS)
    return f" Did you mean {quote(by_text[nearest[0]])}?" if nearest else ""
