"""Recommendation quality against λ, beside the maximal-itemset baseline (the DOFIA paper's section 5)."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

import spark_mining as sm
from scripts.manual import Manual
from spark_mining.report import canvas
from spark_mining.report.canvas import BLUE, ORANGE, PALE

# The paper's Tables 5 and 6: F1 by the baseline's α, and by DOFIA's λ.
PAPER_BASELINE = {0.05: 0.8981, 0.1: 0.9056, 0.2: 0.9005, 0.3: 0.8888, 0.4: 0.8548, 0.5: 0.7906}
PAPER_DOFIA = {0: 0.7979, 0.5: 0.8878, 1: 0.913, 2: 0.9281, 4: 0.936, 6: 0.938, 10: 0.9371, math.inf: 0.8982}


class Curve(NamedTuple):
    """F1 by DOFIA's λ, by the baseline's α, and by DOFIA's α at λ = 5, which the paper did not try."""

    dofia: dict[float, float]
    baseline: dict[float, float]
    dofia_by_support: dict[float, float]


def print_log(seed: int = 0, sites: int = 100, pages: int = 20) -> tuple[pd.DataFrame, dict[int, float]]:
    """A synthetic log of the clips that visitors chose to print, and each clip's area.

    A site's pages share a template of article clips and clutter. A page lacks some clips, and its
    visitor prints the whole article (70%), only its largest clip (20%) or clutter too (10%).
    """
    random = np.random.default_rng(seed)
    rows, areas = [], {}
    for site in range(sites):
        article, clutter = random.integers(3, 9), random.integers(6, 16)
        clips = len(areas) + np.arange(article + clutter)
        area = np.concatenate([[10.0], random.uniform(0.5, 4, article - 1), random.uniform(0.3, 2, clutter)])
        areas.update(zip(clips.tolist(), area.tolist(), strict=True))
        for _ in range(pages):
            on_page = random.random(len(clips)) < 0.9
            of_article, of_clutter = [(0.95, 0.02), (0.1, 0), (0.95, 0.6)][
                random.choice(3, p=[0.7, 0.2, 0.1])
            ]
            printed = random.random(len(clips)) < np.repeat([of_article, of_clutter], [article, clutter])
            on_page[0] = printed[0] = True
            rows.append((site, clips[on_page].tolist(), clips[on_page & printed].tolist()))
    return pd.DataFrame(rows, columns=["site", "on_page", "items"]), areas


def repeat_customers(data: Path) -> pd.DataFrame:
    """The invoices of customers with 15 to 25 of them, as the paper has 20 pages a site."""
    lines = pd.read_csv(
        data / "online_retail.csv.gz", usecols=["CustomerID", "InvoiceNo", "StockCode"], dtype=str
    )
    lines = lines[lines["CustomerID"].notna() & ~lines["InvoiceNo"].str.startswith("C")]  # C: cancelled.
    return lines[lines.groupby("CustomerID")["InvoiceNo"].transform("nunique").between(15, 25)]


def curve(history: pd.DataFrame, **options: Any) -> Curve:
    def f1(**method: Any) -> float:
        return sm.evaluate(history, threads=1, **method, **options).f1

    def weighted(weight: float) -> dict[str, Any]:
        return {"quality": "occupancy"} if math.isinf(weight) else {"occupancy_weight": weight}

    return Curve(
        {weight: f1(min_support=0.05, min_occupancy=0.1, **weighted(weight)) for weight in PAPER_DOFIA},
        {support: f1(method="maximal", min_support=support) for support in PAPER_BASELINE},
        {support: f1(min_support=support, min_occupancy=0.1) for support in (0.1, 0.2, 0.3)},
    )


def run(data: Path, manual: Manual) -> None:
    log, areas = print_log()
    curves = {
        "The paper's print log": Curve(PAPER_DOFIA, PAPER_BASELINE, {}),
        "Synthetic print log": curve(log, group_by="site", available="on_page", weights=areas),
        "Online Retail, by customer": curve(
            repeat_customers(data), group_by="CustomerID", basket="InvoiceNo", item="StockCode"
        ),
    }
    chart = canvas.new_chart(3.3)
    for axes, (name, scores) in zip(chart.subplots(1, 3), curves.items(), strict=True):
        _draw(axes, name, scores)
    chart.axes[0].set_ylabel("F1")
    chart.legend(
        *chart.axes[0].get_legend_handles_labels(), loc="outside lower right", ncols=3, frameon=False
    )
    manual.figure("recommending", chart)
    headings = [
        "Data",
        "DOFIA, λ = 0",
        "DOFIA, best λ",
        "DOFIA, λ = ∞",
        "Baseline, α = 0.05",
        "Baseline, best α",
    ]
    headings.append("DOFIA, λ = 5, best α")
    manual.table("recommending", headings, [_summary(name, scores) for name, scores in curves.items()])


def _written(weight: float) -> str:
    return "∞" if math.isinf(weight) else f"{weight:g}"


def _summary(name: str, scores: Curve) -> list[str]:
    def best(by_value: dict[float, float], symbol: str) -> str:
        value = max(by_value, key=by_value.__getitem__)
        return f"{by_value[value]:.1%} ({symbol} = {_written(value)})"

    dofia, baseline, by_support = scores
    ends = [f"{score:.1%}" for score in (dofia[0], dofia[math.inf], baseline[0.05])]
    return [
        name,
        ends[0],
        best(dofia, "λ"),
        *ends[1:],
        best(baseline, "α"),
        best(by_support, "α") if by_support else "",
    ]


def _draw(axes: Axes, name: str, scores: Curve) -> None:
    axes.plot(
        [*map(_written, scores.dofia)], [*scores.dofia.values()], "o-", color=BLUE, label="DOFIA, α = 0.05"
    )
    axes.axhline(max(scores.baseline.values()), color=ORANGE, label="largest maximal itemset, best α")
    axes.axhline(scores.baseline[0.05], color=ORANGE, linestyle=":", label="the same, α = 0.05")
    axes.set_xlabel("occupancy_weight, λ")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.yaxis.get_major_locator().set_params(nbins=6, steps=[1, 2, 5, 10])
    axes.grid(color=PALE)
    canvas.title(axes, name)
