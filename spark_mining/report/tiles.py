"""MINI's picks as tiles over the baskets, beside each one's p-value before and after the earlier picks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from rich.cells import cell_len

from spark_mining.data.dataset import ITEMS
from spark_mining.data.results import Mined
from spark_mining.report import canvas, excerpt, wording
from spark_mining.report.canvas import BLUE, GREY, ORANGE, PALE

MOST_PICKS = 30
STRIPS = 800


def tiles_figure(mined: Mined) -> Figure:
    picks = excerpt.top_rows(mined, MOST_PICKS).to_pylist()
    chart = canvas.new_chart(1.5 + 0.27 * len(picks))
    names = [_name(pick) for pick in picks]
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


def _name(pick: dict[str, Any]) -> str:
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
