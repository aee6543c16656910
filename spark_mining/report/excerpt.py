"""The small parts of a result that are shown. A result on Spark is reduced there, never gathered."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data import checks
from spark_mining.data.dataset import ITEMS, Rows, is_spark
from spark_mining.data.errors import OptionError
from spark_mining.data.results import Mined
from spark_mining.report import wording

RANKED = ("dofia", "mini")
UNRANKED = ("closed", "maximal", "frequent")


def leading_columns(mined: Mined) -> list[tuple[str, str]]:
    """The sort keys that put the rows most worth seeing first. Ties keep the result's own order."""
    if mined.report.miner in RANKED:
        return [("rank", "ascending")]
    if mined.report.miner == "rules":
        return [("confidence", "descending"), ("count", "descending")]
    if mined.report.miner == "evaluate":
        return [("baskets", "descending")]
    return [("count", "descending")] if mined.report.miner in UNRANKED else []


def top_rows(mined: Mined, limit: int) -> pa.Table:
    """The best rows. Ranked groups each give their best before any gives its second, but stay together."""
    keys = leading_columns(mined)
    if is_spark(mined.rows):
        from spark_mining.backends.spark.tables import first_rows

        rows, positions = first_rows(mined.rows, keys, limit)
    else:
        positions = _first_positions(mined.rows, keys, limit)
        rows = _take(mined.rows, positions)
    return rows.take(np.argsort(positions)) if mined.report.miner in RANKED else rows


def _first_positions(table: pa.Table, keys: list[tuple[str, str]], limit: int) -> np.ndarray:
    if not keys or not len(table):
        return np.arange(min(limit, len(table)))
    columns = table.select([name for name, _ in keys]).append_column("position", [np.arange(len(table))])
    chosen = pc.select_k_unstable(columns, limit, [*keys, ("position", "ascending")])
    return chosen.to_numpy().astype(np.int64)


def _take(table: pa.Table, positions: np.ndarray) -> pa.Table:
    """Arrow's own `take` would first join every chunk, which copies a huge result and can overflow."""
    rows = [table.slice(position, 1) for position in positions]
    return pa.concat_tables([table.schema.empty_table(), *rows]).combine_chunks()


def size_counts(rows: Rows) -> dict[int, int]:
    """How many itemsets have each size."""
    if is_spark(rows):
        from spark_mining.backends.spark.tables import list_length_counts

        return list_length_counts(rows, ITEMS)
    sizes = pc.value_counts(pc.list_value_length(rows[ITEMS]))
    return dict(zip(sizes.field("values").to_pylist(), sizes.field("counts").to_pylist(), strict=True))


def matching(rows: Rows, key: pa.Table) -> Rows:
    """The rows that agree with the one row of `key`, null with null."""
    if is_spark(rows):
        from spark_mining.backends.spark.tables import rows_matching

        return rows_matching(rows, key)
    for name in key.column_names:
        rows = rows.filter(pc.is_in(rows[name], key[name].combine_chunks()))
    return rows


def before_selection(mined: Mined) -> Mined:
    """A MINI result with the picks that `select` left out, since those explain the later ones."""
    return replace(mined, rows=mined.details.get("all_picks", mined.rows))


def largest_groups(mined: Mined, limit: int, among: pa.Table | None = None) -> pa.Table:
    """Rows of the "groups" table, most baskets first. With `among`, only groups that have a row there."""
    groups = mined.details["groups"].sort_by([("baskets", "descending")])
    if among is not None:
        present = set(_names(among, mined))
        groups = groups.filter(pa.array([name in present for name in _names(groups, mined)], pa.bool_()))
    return groups.slice(0, limit)


def _names(table: pa.Table, mined: Mined) -> list[str]:
    return [wording.group_name(row, mined.group_by) for row in table.select(mined.group_by).to_pylist()]


def find_group(mined: Mined, group: Any) -> pa.Table:
    """The row of the "groups" table that a user means by a value, a tuple of values or a dict."""
    if not mined.group_by:
        raise OptionError("This result has no groups, so leave `group` out.")
    if "groups" not in mined.details:
        raise OptionError(f"A result of {mined.report.miner} is drawn whole, so leave `group` out.")
    groups = mined.details["groups"]
    if isinstance(group, Mapping):
        wanted = tuple(group.get(name, ...) for name in mined.group_by)
    else:
        wanted = checks.several(group) if isinstance(group, list | tuple) else checks.several([group])
    keys = list(zip(*(groups[name].to_pylist() for name in mined.group_by), strict=True))
    # By text as well, so that "2025-03-03" finds a date and NaN finds NaN.
    for spelling in (tuple, lambda key: tuple(map(str, key))):
        spelt = [spelling(key) for key in keys]
        if spelling(wanted) in spelt:
            return groups.slice(spelt.index(spelling(wanted)), 1)
    problem = "Say which group" if group is ... else f"There is no group {group!r}. Name one"
    examples = ", ".join(repr(key if len(key) > 1 else key[0]) for key in keys[:3])
    raise OptionError(f"{problem} with `group`, by its {' and '.join(mined.group_by)}, such as {examples}.")


def one_group(mined: Mined, group: pa.Table) -> Mined:
    """The result as if only this row of the "groups" table had been mined."""
    key = group.select(mined.group_by)
    (facts,) = group.to_pylist()
    rows: Any = matching(mined.rows, key)
    rows = rows.drop(*mined.group_by) if is_spark(rows) else rows.drop_columns(list(mined.group_by))
    report = replace(
        mined.report,
        groups=None,
        patterns=rows.count() if is_spark(rows) else len(rows),
        items=facts["distinct_items"],
        **{name: facts[name] for name in ("baskets", "min_count", "complete", "stop_reason")},
    )
    return Mined(rows, report, details={name: matching(table, key) for name, table in mined.details.items()})
