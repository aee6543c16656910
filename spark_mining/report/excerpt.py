"""The small parts of a result that are shown. A result on Spark is reduced there, never gathered."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from spark_mining.backends import backend_for
from spark_mining.data import checks
from spark_mining.data.dataset import Rows
from spark_mining.data.errors import OptionError
from spark_mining.data.results import Mined
from spark_mining.miners import spec_of
from spark_mining.report import wording


def top_rows(mined: Mined, limit: int) -> pa.Table:
    """The best rows. Ranked groups each give their best before any gives its second, but stay together."""
    spec = spec_of(mined.report.miner)
    rows, positions = backend_for(mined.rows).first_rows(mined.rows, spec.leading_columns, limit)
    return rows.take(np.argsort(positions)) if spec.is_ranked else rows


def row_with(mined: Mined, key: pa.Table) -> dict[str, Any] | None:
    """The first row that agrees with the one row of `key`."""
    backend = backend_for(mined.rows)
    return next(iter(backend.to_arrow(backend.matching(mined.rows, key)).to_pylist()), None)


def size_counts(rows: Rows) -> dict[int, int]:
    """How many itemsets have each size."""
    return dict(zip(*backend_for(rows).count_by_size(rows).to_pydict().values(), strict=True))


def before_selection(mined: Mined) -> Mined:
    """A MINI result with the picks that `select` left out, since those explain the later ones."""
    return replace(mined, rows=mined.details.get("all_picks", mined.rows))


def largest_groups(mined: Mined, limit: int, among: pa.Table | None = None) -> pa.Table:
    """Rows of the "groups" table, most baskets first. With `among`, only groups that have a row there."""
    groups = mined.details["groups"].sort_by([("baskets", "descending")])
    if among is not None:
        present = set(group_names(among, mined))
        groups = groups.filter(pa.array([name in present for name in group_names(groups, mined)], pa.bool_()))
    return groups.slice(0, limit)


def group_names(table: pa.Table, mined: Mined) -> list[str]:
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
    backend = backend_for(mined.rows)
    rows = backend.matching(mined.rows, key, drop_key=True)
    report = replace(
        mined.report,
        groups=None,
        patterns=backend.count(rows),
        items=facts["distinct_items"],
        **{name: facts[name] for name in ("baskets", "min_count", "complete", "stop_reason")},
    )
    details = {name: backend_for(table).matching(table, key) for name, table in mined.details.items()}
    return Mined(rows, report, details=details)
