"""Figures that owe nothing to pyplot, and in which every label is plain text."""

import base64
import io
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, MaxNLocator

WIDTH = 10.5
BLUE, ORANGE, GREY, PALE = "#2563a8", "#d9730d", "#5c6670", "#e3e7eb"

# Matplotlib's own font has no Chinese, Japanese, Korean, Indic or Thai letters.
_FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
)


class Chart(Figure):
    """A notebook shows a plain Figure only after pyplot has been started, but shows this one at once."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def new_chart(height: float) -> Chart:
    return Chart(figsize=(WIDTH, height), layout="constrained", facecolor="white")


@cache
def _fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed), "sans-serif"]


def finished(chart: Figure) -> Figure:
    """Apply the common look, and stop matplotlib from reading `$x^$` as mathematics."""
    for axes in chart.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(GREY)
        axes.tick_params(color=GREY, labelsize=9)
        axes.set_axisbelow(True)
    for text in chart.findobj(Text):
        text.set(parse_math=False, usetex=False, fontfamily=_fonts())
    return chart


def title(axes: Axes, text: str) -> None:
    axes.set_title(text, loc="left", fontsize=10.5, fontweight="bold")


def whole_ticks(axis: matplotlib.axis.Axis) -> None:
    axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Label rows 0, 1, ... from the top down."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def numbered_key(axes: Axes, marks: Sequence[str], names: Sequence[str]) -> None:
    """Turn the axes into a list, with line i at height i."""
    axes.set_axis_off()
    for line, (mark, name) in enumerate(zip(marks, names, strict=True)):
        place: dict[str, Any] = {"xy": (0, line), "xycoords": ("axes fraction", "data"), "va": "center"}
        place |= {"textcoords": "offset points", "fontsize": 9, "clip_on": True, "in_layout": False}
        axes.annotate(mark, xytext=(14, 0), ha="right", color=ORANGE, fontweight="bold", **place)
        axes.annotate(name, xytext=(21, 0), **place)


def named_bars(axes: Axes, names: Sequence[str], counts: Sequence[int], unit: str = "Baskets") -> None:
    bars = axes.barh(range(len(names)), counts, color=BLUE, height=0.7)
    axes.bar_label(bars, [f"{count:,}" for count in counts], padding=3, fontsize=8, color=GREY)
    axes.margins(x=0.14)
    axes.set_xlabel(unit)
    name_rows(axes, names)
    whole_ticks(axes.xaxis)


def as_image_address(chart: Figure) -> str:
    """The figure as an SVG data address. Its text stays text, so the reader's fonts draw any script."""
    image = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        chart.savefig(image, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
