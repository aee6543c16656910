"""MINI's picks against its limits, its summary of paper titles, and what it recovers of planted itemsets."""

from pathlib import Path
from statistics import mean
from typing import Any

import spark_mining as sm
from scripts.manual import Manual
from scripts.planting import noise_baskets, planted_baskets, recovered
from spark_mining.inputs import as_dataset
from spark_mining.inputs.options import InputOptions
from spark_mining.report import canvas
from spark_mining.report.canvas import BLUE, ORANGE, PALE

PICKS = 60
STEPS = (10, 25, 50, 100, 250, 500, 750)
CANDIDATES = (10, 25, 50, 100, 250, 500, 1200)
PAPER_CANDIDATES = 1200
SEEDS = range(5)

Itemsets = list[list[Any]]


def itemsets(result: sm.Result) -> Itemsets:
    return result.to_arrow()["items"].to_pylist()


def shared_prefix(first: Itemsets, second: Itemsets) -> int:
    agree = [one == other for one, other in zip(first, second, strict=False)]
    return [*agree, False].index(False)


def run(data: Path, manual: Manual) -> None:
    sources = {"NBER titles": ("nber_papers.csv.gz", "title"), "groceries": ("groceries.csv.gz", None)}
    tables = {
        name: as_dataset(sm.read(data / file, text=text), InputOptions()).rows
        for name, (file, text) in sources.items()
    }
    _limits(manual, tables)
    _titles(manual, sm.mini(tables["NBER titles"], k=12, threads=1))
    _planted(manual)


def _limits(manual: Manual, tables: dict[str, Any]) -> None:
    chart = canvas.new_chart(3.3)
    by_steps, by_candidates = chart.subplots(1, 2)
    rows = []
    for (name, table), colour in zip(tables.items(), (BLUE, ORANGE), strict=True):

        def picks(table: Any = table, **limits: int) -> Itemsets:
            return itemsets(
                sm.mini(table, min_count=5, significance=None, threads=1, **{"k": PICKS} | limits)
            )

        exact = picks()
        stepped = {steps: picks(k=1_000, max_candidates=PAPER_CANDIDATES, max_steps=steps) for steps in STEPS}
        pooled = {size: shared_prefix(picks(max_candidates=size), exact) for size in CANDIDATES}
        by_steps.plot(STEPS, [len(each) for each in stepped.values()], "o-", color=colour, label=name)
        by_candidates.plot([f"{size:,}" for size in pooled], list(pooled.values()), "o-", color=colour)
        nested = all(each == stepped[STEPS[-1]][: len(each)] for each in stepped.values())
        counts = (len(stepped[50]), len(stepped[750]), "yes" if nested else "no", pooled[50], pooled[1200])
        rows.append((name, *counts))
    by_steps.set(xlabel=f"max_steps, with max_candidates = {PAPER_CANDIDATES:,}", ylabel="Picks", ylim=0)
    by_candidates.set(xlabel="max_candidates, c_max", ylabel=f"Leading picks, of {PICKS}", ylim=0)
    canvas.title(by_steps, "Picks made")
    canvas.title(by_candidates, "Picks that equal the exact summary's")
    by_steps.legend(frameon=False)
    for axes in chart.axes:
        axes.grid(color=PALE)
    manual.figure("mini-limits", chart)
    headings = ["Data", "Picks in 50 steps", "In 750", "Shorter runs are prefixes"]
    headings += [f"Exact picks of {PICKS}, c_max = 50", "c_max = 1,200"]
    manual.table("mini-limits", headings, [("The paper's PKDD abstracts", 9, 53, "yes", "", ""), *rows])


def _titles(manual: Manual, summary: sm.Result) -> None:
    rows = [
        (
            row["rank"],
            ", ".join(row["items"]),
            f"{row['count']:,}",
            f"{row['log10_p_initial']:.1f}",
            f"{row['log10_p']:.1f}",
        )
        for row in summary.to_arrow().to_pylist()
    ]
    manual.table("titles", ["Rank", "Words", "Titles", "log10 p at first", "When picked"], rows, text=2)


def _planted(manual: Manual) -> None:
    shares: dict[str, list[float]] = {}
    for seed in SEEDS:
        baskets, planted = planted_baskets(seed)
        top = len(planted)
        by_support = {"k": top, "occupancy_weight": 0, "closed_only": True, "threads": 1}
        found = {
            "MINI": itemsets(sm.mini(baskets, k=top, threads=1)),
            # A pool of that size is the top by first p-value, and all of it is picked.
            "Top 15 by first p-value alone": itemsets(
                sm.mini(baskets, k=top, max_candidates=top, significance=None, threads=1)
            ),
            "Top 15 by support, of closed sets of 3 items or more": itemsets(
                sm.dofia(baskets, min_size=3, **by_support)
            ),
            "Top 15 by support": itemsets(sm.dofia(baskets, **by_support)),
        }
        for name, each in found.items():
            shares.setdefault(name, []).append(recovered(planted, each))
    rows = [
        (name, *(f"{share:.0%}" for share in (mean(each), min(each), max(each))))
        for name, each in shares.items()
    ]
    manual.table(
        "planted", ["Method", f"Recovered, mean of {len(SEEDS)} seeds", "Worst seed", "Best seed"], rows
    )
    picks = sum(len(sm.mini(noise_baskets(seed), threads=1)) for seed in SEEDS)
    manual.replace(
        "noise", f"On the noise alone, with nothing planted, MINI makes {picks} picks over the same seeds."
    )
