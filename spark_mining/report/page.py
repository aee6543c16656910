"""One self-contained HTML page for a result."""

import base64
import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from markupsafe import Markup

from spark_mining.data import checks
from spark_mining.data.arrow import is_list
from spark_mining.data.checks import is_uri
from spark_mining.data.dataset import ITEMS
from spark_mining.data.errors import OptionError
from spark_mining.data.results import Mined, Report
from spark_mining.io.writers.local_files import STORE, check_writable
from spark_mining.io.writers.stages import recover, staged
from spark_mining.miners import spec_of
from spark_mining.miners.itemsets import Itemsets
from spark_mining.report import canvas, excerpt, explanation, figures, wording
from spark_mining.report.table import Column, Table, tabulate, templates

MOST_ROWS = 1_000
MOST_ITEMS = 20_000
MOST_GROUPS_LISTED = 50
MOST_GROUPS_DRAWN = 4
SIGNATURE = b'<meta name="generator" content="spark-mining">'


@dataclass
class Panel:
    """A main figure, with the reasons for MINI's picks in it."""

    image: str
    reasons: list[tuple[dict[str, Any], list[str]]] = field(default_factory=list)


def write(mined: Mined, path: str | os.PathLike[str], overwrite: bool) -> None:
    """Whole or not at all. A notebook cell may be run twice, so an earlier page needs no `overwrite`."""
    overwrite = checks.flag("overwrite", overwrite)
    if is_uri(os.fspath(path)):
        raise OptionError(f"A page is one local file, so `path` cannot be {os.fspath(path)!r}.")
    target = STORE.resolve(os.fspath(path))
    if os.path.isdir(target):
        raise OptionError(f"{path} is a folder. Give `path` a file name, such as report.html.")
    check_writable("path", target)
    recover(STORE, target)
    if os.path.exists(target) and not overwrite:
        with open(target, "rb") as existing:
            opening = existing.read(256)
        if opening and SIGNATURE not in opening:
            raise OptionError(f"{path} exists, and is not an earlier report. Add `overwrite` to replace it.")
    with staged(STORE, target) as new:
        Path(new).write_text(render(mined), encoding="utf-8")


def render(mined: Mined) -> str:
    report, spec = mined.report, spec_of(mined.report.miner)
    rows = _within_item_budget(excerpt.top_rows(mined, MOST_ROWS), mined)
    script = templates().get_template("page.js").render()
    page = templates().get_template("page.html")
    has_ending = spec.figure == "tiles" and not mined.group_by
    return page.render(
        report=report,
        spec=spec,
        headline=wording.headline(report),
        remarks=wording.remarks(mined),
        ending=wording.ENDINGS.get(report.stop_reason) if has_ending else None,
        facts=_facts(report),
        panels=_panels(mined, rows) if len(rows) else [],
        table=_with_sizes(tabulate(mined, rows), report),
        profile=canvas.as_image_address(figures.profile_figure(report)) if report.basket_lengths else None,
        group_by=mined.group_by,
        groups=_listed_groups(mined),
        settings=_settings(report),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _within_item_budget(rows: pa.Table, mined: Mined) -> pa.Table:
    """Fewer rows if they are very long, since a browser slows with the number of items and not of rows."""
    lists = [column for column in rows.columns if is_list(column.type)]
    items = sum(pc.sum(pc.list_value_length(column), min_count=0).as_py() for column in lists)
    return rows if items <= MOST_ITEMS else excerpt.top_rows(mined, max(1, len(rows) * MOST_ITEMS // items))


def _with_sizes(table: Table, report: Report) -> Table:
    """Single items lead an unranked result, so its reader needs a way to bring the large sets up."""
    if issubclass(spec_of(report.miner), Itemsets):
        place = [column.name for column in table.columns].index(ITEMS)
        sizes = [len(items) for items in table.columns[place].values]
        table.columns.insert(place + 1, Column("size", "number", sizes, wording.meaning("size", report)))
    return table


def _panels(mined: Mined, rows: pa.Table) -> list[Panel]:
    if spec_of(mined.report.miner).figure != "tiles":
        return [Panel(canvas.as_image_address(figures.main_figure(mined, rows=rows)))]
    if not mined.group_by:
        return [_picks_panel(mined, "")]
    groups = excerpt.largest_groups(mined, MOST_GROUPS_DRAWN, among=rows)
    names = excerpt.group_names(groups, mined)
    return [_picks_panel(excerpt.one_group(mined, groups.slice(n, 1)), name) for n, name in enumerate(names)]


def _picks_panel(mined: Mined, heading: str) -> Panel:
    picks = explanation.picks(mined, figures.MOST_PICKS)
    earlier = explanation.picks(excerpt.before_selection(mined), picks[-1]["rank"])
    reasons = [(pick, explanation.reasons(earlier, pick["rank"], mined.report)) for pick in picks]
    return Panel(canvas.as_image_address(figures.main_figure(mined, heading)), reasons)


def _listed_groups(mined: Mined) -> list[dict[str, Any]]:
    """Recommendations and their scores keep no table of groups."""
    return excerpt.largest_groups(mined, MOST_GROUPS_LISTED).to_pylist() if "groups" in mined.details else []


def _facts(report: Report) -> dict[str, str]:
    most = " (most in a group)" if report.groups is not None else ""
    facts = {"baskets": f"{report.baskets:,}", f"distinct items{most}": f"{report.items:,}"}
    if report.basket_lengths:
        mean = np.average(list(report.basket_lengths), weights=list(report.basket_lengths.values()))
        facts["items in the average basket"] = f"{mean:,.1f}"
    return facts | {f"minimum count for a pattern{most}": f"{report.min_count:,}"}


def _settings(report: Report) -> dict[str, str]:
    """The options that were in force. None is left out, except where it is a choice."""
    chosen = {
        name: wording.itemset(value) if isinstance(value, list | tuple) else wording.label(str(value))
        for name, value in report.options.items()
        if value not in (None, (), []) or name in ("k", "significance")
    }
    return {"miner": report.miner} | chosen
