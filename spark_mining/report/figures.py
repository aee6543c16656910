"""The main figure of each kind of result, and the data's profile."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from rich.cells import cell_len

from spark_mining.data.dataset import ITEMS
from spark_mining.data.results import Mined, Report
from spark_mining.miners import spec_of
from spark_mining.report import canvas, excerpt, wording
from spark_mining.report.canvas import BLUE, GREY, ORANGE, PALE

POINTS = 1_000
NAMED = 12
MOST_BARS = 60
_HEIGHTS = {"occupancy": "how much of its baskets it fills", "confidence": "how often the rule holds"}
MOST_PICKS = 30
STRIPS = 800


def plot(mined: Mined, group: Any = ...) -> Figure:
    """MINI's tiles describe one data set, so with groups the default is the largest that has picks."""
    if group is not ...:
        chosen = excerpt.find_group(mined, group)
    elif mined.group_by and spec_of(mined.report.miner).figure == "tiles" and mined.report.patterns:
        chosen = excerpt.largest_groups(mined, 1, among=excerpt.top_rows(mined, mined.report.patterns))
    else:
        return main_figure(mined)
    return main_figure(excerpt.one_group(mined, chosen), excerpt.group_names(chosen, mined)[0])


def main_figure(mined: Mined, heading: str = "", rows: pa.Table | None = None) -> Figure:
    """`rows` is the result's top, if the caller has it already."""
    chart: Figure
    if not mined.report.patterns:
        chart = canvas.new_chart(1.2)
        chart.text(0.5, 0.4, wording.headline(mined.report), ha="center", color=GREY)
    elif spec_of(mined.report.miner).figure == "tiles":
        chart = _tiles(mined)
    else:
        draw = _DRAWERS[spec_of(mined.report.miner).figure]
        chart = draw(mined, excerpt.top_rows(mined, POINTS) if rows is None else rows)
    parts = (wording.shortened(heading, 80), "" if mined.report.complete else "(incomplete)")
    if heading := " ".join(filter(None, parts)):
        chart.suptitle(heading, x=0.005, ha="left", fontsize=12)
    return canvas.finished(chart)


def _dofia(mined: Mined, rows: pa.Table) -> Figure:
    best = rows.sort_by("rank").slice(0, NAMED).to_pylist()
    names = [_itemset_name(row, mined, 58) for row in best]
    marks = [chr(ord("A") + index) if mined.group_by else str(row["rank"]) for index, row in enumerate(best)]
    return _scatter(mined, rows, "occupancy", best, marks, names)


def _rules(mined: Mined, rows: pa.Table) -> Figure:
    best = rows.slice(0, NAMED).to_pylist()
    names = [_rule_name(row, mined, 58) for row in best]
    return _scatter(mined, rows, "confidence", best, [str(n + 1) for n in range(len(best))], names)


def _scatter(
    mined: Mined, rows: pa.Table, measure: str, best: list[dict[str, Any]], marks: list[str], names: list[str]
) -> Figure:
    """Support against `measure`, with the best rows marked and named in a key beside it."""
    chart = canvas.new_chart(4.4)
    axes, key = chart.subplots(1, 2, width_ratios=[5, 4])
    support, height = rows["support"].to_numpy(), rows[measure].to_numpy()
    axes.scatter(support, height, s=18, color=BLUE, alpha=0.45, linewidths=0)
    axes.scatter([row["support"] for row in best], [row[measure] for row in best], s=36, color=ORANGE)
    pad = max(0.02, 0.1 * np.ptp(height))
    axes.set(xlim=(0, support.max() * 1.12), ylim=(max(0, height.min() - pad), height.max() + pad))
    axes.locator_params(nbins=7, steps=[1, 2, 5, 10])
    bottom, top = axes.get_ylim()  # The room above 100% is only for labels.
    axes.set_yticks([tick for tick in axes.get_yticks() if bottom <= tick <= min(top, 1.001)])
    _mark_points(axes, [(row["support"], row[measure]) for row in best], marks)
    axes.set_xlabel("Support: the share of baskets that hold it")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(color=PALE)
    by_group = mined.group_by and measure == "occupancy"
    canvas.title(key, "The best of each group first" if by_group else "The best")
    canvas.numbered_key(key, marks, names)
    key.set_ylim(NAMED - 0.5, -0.7)
    canvas.title(axes, f"Support against {measure}{_of_all(mined, rows)}")
    axes.set_ylabel(f"{measure.title()}: {_HEIGHTS[measure]}")
    return chart


def _mark_points(axes: Axes, points: list[tuple[float, float]], marks: list[str]) -> None:
    """Points too close to label apart share one label, to the right of them all."""
    places = axes.transLimits.transform(points)
    waiting = np.ones(len(points), bool)
    while waiting.any():
        near = waiting & (abs(places - places[waiting.argmax()]) < (0.09, 0.045)).all(axis=1)
        waiting &= ~near
        shared = [mark for mark, is_near in zip(marks, near, strict=True) if is_near]
        axes.annotate(
            ", ".join(shared) if len(shared) <= 6 else f"{', '.join(shared[:3])} +{len(shared) - 3}",
            (places[near, 0].max(), places[near, 1].mean()),
            (6, 0),
            xycoords="axes fraction",
            textcoords="offset points",
            va="center",
            fontsize=9,
            fontweight="bold",
        )


def _itemsets(mined: Mined, rows: pa.Table) -> Figure:
    """Single items are in the data's profile already, so larger sets are named when there are any."""
    records = rows.to_pylist()
    several = [row for row in records if len(row[ITEMS]) > 1]
    best = (several or records)[:NAMED]
    chart = canvas.new_chart(4)
    commonest, sizes = chart.subplots(1, 2)
    names = [_itemset_name(row, mined, 44) for row in best]
    canvas.named_bars(commonest, names, [row["count"] for row in best])
    title = "The best" if spec_of(mined.report.miner).is_ranked else "The commonest"
    canvas.title(commonest, title + (" (2+ items)" if several else ""))
    _histogram(sizes, excerpt.size_counts(mined.rows), "Items in the set", "Itemsets")
    canvas.title(sizes, f"All {mined.report.patterns:,}, by size")
    return chart


def _recommendations(mined: Mined, rows: pa.Table) -> Figure:
    answers = Counter(tuple(items or ()) for items in rows[ITEMS].to_pylist()).most_common(NAMED)
    chart = canvas.new_chart(1.2 + 0.25 * len(answers))
    axes = chart.subplots()
    names = [wording.itemset(items, 60) or "(nothing qualified)" for items, _ in answers]
    canvas.named_bars(axes, names, [queries for _, queries in answers], "Queries")
    part = f" (first {len(rows):,} queries)" if len(rows) < mined.report.patterns else ""
    canvas.title(axes, f"The commonest recommendations{part}")
    return chart


def _scores(mined: Mined, rows: pa.Table) -> Figure:
    groups = rows.slice(0, NAMED).to_pylist()
    chart = canvas.new_chart(1.4 + 0.45 * len(groups))
    axes = chart.subplots()
    for shift, name, colour in ((-0.26, "precision", BLUE), (0, "recall", GREY), (0.26, "f1", ORANGE)):
        scores = [row[name] or 0 for row in groups]  # A group with no basket has nulls.
        axes.barh(np.arange(len(groups)) + shift, scores, 0.24, color=colour, label=name)
    names = (wording.shortened(wording.group_name(row, mined.group_by), 50) for row in groups)
    canvas.name_rows(axes, [name or "All baskets" for name in names])
    canvas.title(axes, "Leave-one-out scores" + _of_all(mined, rows.slice(0, NAMED)))
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x", color=PALE)
    chart.legend(loc="outside lower right", ncols=3, frameon=False)
    return chart


_DRAWERS = {
    "bars": _itemsets,
    "occupancy": _dofia,
    "confidence": _rules,
    "answers": _recommendations,
    "scores": _scores,
}
"""By a specification's `figure`. "tiles" is drawn from the details, by `_tiles`."""


def profile_figure(report: Report) -> Figure:
    top = report.top_items[:NAMED]
    chart = canvas.new_chart(3.4 if top else 2.6)
    panels = chart.subplots(1, 2 if top else 1, squeeze=False)[0]
    if top:
        names = [wording.shortened(wording.label(item), 30) for item, _ in top]
        canvas.named_bars(panels[0], names, [count for _, count in top])
        canvas.title(panels[0], "The commonest items")
    _histogram(panels[-1], report.basket_lengths, "Items in the basket", "Baskets")
    canvas.title(panels[-1], "Basket lengths")
    return canvas.finished(chart)


def _histogram(axes: Axes, counts: dict[int, int], across: str, up: str) -> None:
    """A long thin tail is gathered in the last bar, as one huge basket would squash all the others."""
    values = np.array(sorted(counts))
    weights = np.array([counts[value] for value in values])
    last = values[-1]
    if last > MOST_BARS:
        last = max(MOST_BARS, values[np.searchsorted(np.cumsum(weights), 0.99 * weights.sum())])
    step = math.ceil((last - values[0] + 1) / (MOST_BARS + 1))
    starts, bins = np.unique(np.minimum(values, last) // step * step, return_inverse=True)
    axes.bar(starts, np.bincount(bins, weights), width=0.85 * step, color=BLUE)
    axes.set_xlabel(across + (f" (the last bar runs to {values[-1]:,})" if last < values[-1] else ""))
    axes.set_ylabel(up)
    axes.set_xlim(starts[0] - step, starts[-1] + step)
    axes.grid(axis="y", color=PALE)
    canvas.whole_ticks(axes.xaxis)
    canvas.whole_ticks(axes.yaxis)


def _group_prefix(row: dict[str, Any], mined: Mined) -> str:
    group = ", ".join(wording.label(row[column]) for column in mined.group_by)
    return f"{wording.shortened(group, 20)}: " if mined.group_by else ""


def _itemset_name(row: dict[str, Any], mined: Mined, width: int) -> str:
    prefix = _group_prefix(row, mined)
    return prefix + wording.itemset(row[ITEMS], width - len(prefix))


def _rule_name(row: dict[str, Any], mined: Mined, width: int) -> str:
    prefix, then = _group_prefix(row, mined), f" → {wording.itemset(row['consequent'], 18)}"
    return prefix + wording.itemset(row["antecedent"], width - len(prefix) - len(then)) + then


def _of_all(mined: Mined, rows: pa.Table) -> str:
    return f" (top {len(rows):,} of {mined.report.patterns:,})" if len(rows) < mined.report.patterns else ""


def _tiles(mined: Mined) -> Figure:
    """MINI's picks over the baskets, beside each one's p-value before and after the earlier picks."""
    picks = excerpt.top_rows(mined, MOST_PICKS).to_pylist()
    chart = canvas.new_chart(1.5 + 0.27 * len(picks))
    names = [_pick_name(pick) for pick in picks]
    inches = min(4, 0.5 + 0.064 * max(map(cell_len, names)))
    key, left, right = chart.subplots(1, 3, width_ratios=[inches, 7.2 - inches, 2.7], sharey=True)
    canvas.numbered_key(key, [str(pick["rank"]) for pick in picks], names)
    shares, covered = coverage(mined.details["tiles"], [pick["rank"] for pick in picks])
    shades = LinearSegmentedColormap.from_list("tiles", ["#f3f5f7", BLUE])
    extent = (0, covered, len(picks) - 0.5, -0.5)
    left.imshow(shares, shades, vmin=0, vmax=1, aspect="auto", interpolation="none", extent=extent)
    left.hlines(np.arange(len(picks) + 1) - 0.5, 0, covered, color="white", linewidth=3)
    cut = f" (first {len(picks)})" if len(picks) < mined.report.patterns else ""
    canvas.title(left, f"Which baskets hold each pick{cut}")
    left.set_xlabel(f"Baskets with a pick: {covered:,} of {mined.report.baskets:,}")
    canvas.whole_ticks(left.xaxis)
    _surprise(right, picks)
    canvas.name_rows(left, [""] * len(picks))
    return chart


def _pick_name(pick: dict[str, Any]) -> str:
    also = f" (also {len(pick['also']):,})" if pick.get("also") else ""
    return wording.itemset(pick[ITEMS], 58 - len(also)) + also


def coverage(tiles: pa.Table, picks: Sequence[int], strips: int = STRIPS) -> tuple[np.ndarray, int]:
    """For each rank given, the share of each strip of baskets that holds it, and how many hold any.

    Baskets are ordered by whether they hold the first pick, then the second, and so on, which keeps
    each tile in few pieces. Strips keep the picture one size however many baskets there are.
    """
    ranks = tiles["ranks"].combine_chunks()
    rank, tile = pc.list_flatten(ranks).to_numpy(), pc.list_parent_indices(ranks).to_numpy()
    holds, drawn = np.zeros((len(picks), len(tiles)), bool), np.isin(rank, picks)
    holds[np.searchsorted(picks, rank[drawn]), tile[drawn]] = True
    order = np.lexsort(~holds[::-1])[: holds.any(axis=0).sum()]
    baskets = tiles["baskets"].to_numpy()[order]
    edges = np.append(0, np.cumsum(baskets))
    cuts = np.linspace(0, edges[-1], min(strips, edges[-1]) + 1)
    held = [np.interp(cuts, edges, np.append(0, np.cumsum(baskets * row[order]))) for row in holds]
    return np.diff(held) / np.diff(cuts), int(edges[-1])


def _surprise(axes: Axes, picks: list[dict[str, Any]]) -> None:
    rows = np.arange(len(picks))
    before, after = (-np.array([pick[name] for pick in picks]) for name in ("log10_p_initial", "log10_p"))
    axes.hlines(rows, after, before, color=GREY, linewidth=1)
    axes.scatter(before, rows, s=42, facecolors="white", edgecolors=GREY, label="on its own", zorder=2)
    axes.scatter(after, rows, s=24, color=ORANGE, label="after earlier picks", zorder=3)
    axes.set_xlim(0, max(before.max() * 1.06, 0.01))
    axes.set_xlabel("−log10 p (higher is less likely luck)")
    axes.grid(color=PALE)
    axes.tick_params(axis="y", length=0)
    canvas.title(axes, "How surprising it is")
    axes.figure.legend(loc="outside lower right", ncols=2, frameon=False, fontsize=9, handletextpad=0.1)
