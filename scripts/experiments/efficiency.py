"""DOFIA's time and nodes against the data and its options (the paper's section 6)."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

import spark_mining as sm
from scripts.manual import Manual
from spark_mining.io.inputs import as_dataset
from spark_mining.io.options import InputOptions
from spark_mining.report import canvas
from spark_mining.report.canvas import BLUE, ORANGE, PALE

PAPER = {"min_support": 0.005, "min_occupancy": 0.5, "occupancy_weight": 5, "k": 5}
MOST_CLOSED_SETS = 20_000_000
DOFIA, BASELINE = "DOFIA", "all closed sets"


class Cost(NamedTuple):
    nodes: int
    seconds: float


@dataclass
class Sweep:
    """Costs by the value of one setting. The baseline stops where it passes MOST_CLOSED_SETS."""

    name: str
    dofia: dict[float, Cost]
    baseline: dict[float, Cost]


def _timed(mine: Callable[[], sm.Result]) -> tuple[sm.Report, float]:
    """The least CPU time of five runs, or of fewer if they are long."""
    seconds: list[float] = []
    while len(seconds) < 5 and sum(seconds) < 2:
        started = time.process_time()
        report = mine().report
        seconds.append(time.process_time() - started)
    return report, min(seconds)


def dofia_cost(baskets: pa.Table, **options: Any) -> Cost:
    report, seconds = _timed(lambda: sm.dofia(baskets, **PAPER | options, threads=1))
    return Cost(report.nodes, seconds)


def closed_cost(baskets: pa.Table, min_support: float = PAPER["min_support"]) -> Cost:
    """A closed set is one node of the baseline's search."""
    options = {"min_support": min_support, "max_patterns": MOST_CLOSED_SETS, "threads": 1}
    report, seconds = _timed(lambda: sm.closed(baskets, **options))
    return Cost(report.patterns, seconds)


def sweep(
    name: str,
    values: Sequence[float],
    dofia: Callable[[Any], Cost],
    baseline: Callable[[Any], Cost] | None = None,
) -> Sweep:
    """`values` run from the easiest to the hardest."""
    result = Sweep(name, {value: dofia(value) for value in values}, {})
    try:
        for value in values if baseline else ():
            result.baseline[value] = baseline(value)
    except sm.LimitError:
        pass
    return result


def run(data: Path, manual: Manual) -> None:
    quest = as_dataset(sm.read(data / "quest-L20.dat.gz"), InputOptions()).rows
    copies = {10_000 * count: pa.concat_tables([quest.slice(0, 10_000)] * count) for count in range(1, 6)}
    lengths = {length: sm.generate(mean_length=length) for length in (10, 15, 20, 25, 30)}

    def of_data(name: str, tables: dict[int, pa.Table]) -> Sweep:
        return sweep(
            name, list(tables), lambda key: dofia_cost(tables[key]), lambda key: closed_cost(tables[key])
        )

    def of_option(name: str, option: str, values: Sequence[float], **fixed: Any) -> Sweep:
        baseline = (lambda value: closed_cost(quest, value)) if option == "min_support" else None
        return sweep(name, values, lambda value: dofia_cost(quest, **{option: value}, **fixed), baseline)

    sweeps = {
        "N": of_data("baskets, N", copies),
        "L": of_data("mean length, L", lengths),
        "α": of_option("min_support, α", "min_support", (0.01, 0.008, 0.006, 0.005, 0.004, 0.002)),
        "β": of_option("min_occupancy, β", "min_occupancy", (0.5, 0.4, 0.3, 0.2, 0.1)),
        "λ": of_option("occupancy_weight, λ", "occupancy_weight", (0, 0.5, 1, 2, 5)),
        "k": of_option("k", "k", (1, 5, 20, 50, 100, 200)),
        "interval": of_option("interval_length", "interval_length", (1, 3, 5, 7, 10, 13), bound="interval"),
    }
    _draw(manual, "dofia-data", [sweeps[name] for name in ("N", "L", "α")])
    _draw(manual, "dofia-options", [sweeps[name] for name in ("β", "λ", "k", "interval")])
    manual.table("beside-dofia", ["Experiment", "The paper", "Ours"], _comparisons(sweeps), text=3)
    _bounds(manual, quest, sweeps["α"].baseline[PAPER["min_support"]])


def _bounds(manual: Manual, quest: pa.Table, closed: Cost) -> None:
    names = {"efficient": "F", "interval": "F̂", "tightest": "F′", "auto": "the default"}
    costs = {f'`bound="{bound}"`, {name}': dofia_cost(quest, bound=bound) for bound, name in names.items()}
    costs["`sm.closed`, the baseline"] = closed
    rows = [
        (name, f"{cost.nodes:,}", f"{cost.nodes / closed.nodes:.2%}", f"{cost.seconds:.2f}")
        for name, cost in costs.items()
    ]
    manual.table("bounds", ["Search", "Nodes", "Share of the closed sets", "Seconds"], rows)


def _comparisons(sweeps: dict[str, Sweep]) -> list[tuple[str, str, str]]:
    def change(name: str, first: float, last: float) -> str:
        before, after = sweeps[name].dofia[first], sweeps[name].dofia[last]
        return f"nodes {after.nodes / before.nodes - 1:+.0%}, time {after.seconds / before.seconds - 1:+.0%}"

    def times(name: str, *values: float) -> str:
        series = sweeps[name]
        ours = " to ".join(f"{series.dofia[value].seconds:.2f} s" for value in values)
        baseline = " to ".join(
            f"{series.baseline[value].seconds:.2f} s" if value in series.baseline else "stopped"
            for value in values
        )
        return f"{ours}; baseline {baseline}"

    copied, interval = sweeps["N"], sweeps["interval"].dofia
    fastest = min(interval, key=lambda length: interval[length].seconds)
    return [
        (
            "Nodes, as a share of the baseline's, in the N series",
            "1.4%",
            f"{copied.dofia[50_000].nodes / copied.baseline[50_000].nodes:.2%}",
        ),
        ("N from 10,000 to 50,000", "2.45 s to 10.34 s; baseline about 195 s", times("N", 10_000, 50_000)),
        (
            "L from 10 to 30",
            "1.22 s to 5.88 s; baseline faster at 10, over 10⁶ s from 25",
            times("L", 10, 30),
        ),
        (
            "α from 0.8% to 0.2%",
            "baseline a little slower at 0.8%, over 10,000 s at 0.2%",
            times("α", 0.008, 0.002),
        ),
        ("β from 0.5 to 0.1", "nodes +41%, time +11%", change("β", 0.5, 0.1)),
        ("λ from 0 to 2", "nodes +80%, time +17%", change("λ", 0, 2)),
        ("k from 1 to 200", "nodes about +300%, time about +40%", change("k", 1, 200)),
        (
            "Interval length from 13 to 1",
            "nodes -40%; fastest at 7",
            f"{change('interval', 13, 1)}; fastest at {fastest}",
        ),
    ]


def _draw(manual: Manual, name: str, sweeps: list[Sweep]) -> None:
    chart = canvas.new_chart(5)
    panels = chart.subplots(2, len(sweeps), sharex="col")
    for column, series in enumerate(sweeps):
        for row, measure in enumerate(Cost._fields):
            _lines(panels[row, column], series, measure)
        panels[1, column].set_xlabel(series.name)
    panels[0, 0].set_ylabel("Nodes opened")
    panels[1, 0].set_ylabel("CPU seconds, one thread")
    if sweeps[0].baseline:
        chart.legend(
            *panels[0, 0].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False
        )
    manual.figure(name, chart)


def _lines(axes: Axes, series: Sweep, measure: str) -> None:
    for label, costs, colour in ((DOFIA, series.dofia, BLUE), (BASELINE, series.baseline, ORANGE)):
        heights = [getattr(cost, measure) for cost in costs.values()]
        axes.plot(list(costs), heights, "o-", color=colour, markersize=4, label=label)
    if series.baseline:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1,) if measure == "nodes" else (1, 3)))
        axes.yaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_ylim(0, axes.get_ylim()[1] * 1.1)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axes.grid(color=PALE)
