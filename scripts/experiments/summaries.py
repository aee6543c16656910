"""MINI's picks against its limits, on paper titles, in shuffled data and among planted itemsets."""

from pathlib import Path
from statistics import mean
from typing import Any

import spark_mining as sm
from scripts.manual import Manual
from scripts.planting import PLANTINGS, f1, planted_baskets, recovered, shuffled
from spark_mining.io.inputs import as_dataset
from spark_mining.io.options import InputOptions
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
    _titles(manual, sm.mini(tables["NBER titles"], k=12, null_model="paper", threads=1))
    _shuffled(manual, data)
    _whole_patterns(manual)
    _planted(manual)


def _limits(manual: Manual, tables: dict[str, Any]) -> None:
    chart = canvas.new_chart(3.3)
    by_steps, by_candidates = chart.subplots(1, 2)
    rows = []
    for (name, table), colour in zip(tables.items(), (BLUE, ORANGE), strict=True):

        def picks(table: Any = table, **limits: int) -> Itemsets:
            return itemsets(
                sm.mini(
                    table,
                    min_count=5,
                    null_model="paper",
                    significance=None,
                    threads=1,
                    **{"k": PICKS} | limits,
                )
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


def _shuffled(manual: Manual, data: Path) -> None:
    layouts: dict[str, dict[str, Any]] = {
        "groceries.csv": {},
        "retail.dat": {},
        "online_retail.csv": {"basket": "InvoiceNo", "item": "StockCode"},
        "BMS-WebView-2.dat": {},
    }
    rows = []
    for file, layout in layouts.items():
        lists = as_dataset(sm.read(data / f"{file}.gz", **layout), InputOptions()).rows["items"].to_pylist()
        mixed = [
            shuffled([list(filter(lambda item: item is not None, each)) for each in lists], seed)
            for seed in SEEDS
        ]
        ours, papers = [sm.mini(each) for each in mixed], sm.mini(mixed[0], null_model="paper")
        best = min(papers.to_arrow()["log10_p"].to_pylist(), default=0)
        picks, counts = (
            ", ".join(map(str, each)) for each in (map(len, ours), (run.report.min_count for run in ours))
        )
        rows.append((file.partition(".")[0], picks, counts, len(papers), f"{best:.0f}"))
    headings = [
        "Shuffled data",
        "Picks, by seed",
        "At the counts",
        "The paper's model: picks",
        "Its best log10 p",
    ]
    manual.table("shuffled", headings, rows)


def _whole_patterns(manual: Manual) -> None:
    rows = []
    for name, planting in PLANTINGS.items():
        scores: dict[str, list[float]] = {"margins": [], "paper": []}
        for baskets, planted in map(planting.draw, range(10)):
            for model, own in scores.items():
                picks = sm.mini(baskets, 3 * len(planted), null_model=model).to_arrow().to_pylist()
                own.append(f1(planted, [pick["items"] + pick.get("also", []) for pick in picks]))
        rows.append((name, mean(scores["margins"]), min(scores["margins"]), mean(scores["paper"])))
    rows.append(("**Mean**", *map(mean, list(zip(*rows, strict=True))[1:])))
    headings = ["Case", "F1, mean of 10 seeds", "Worst seed", "The paper's model, mean"]
    manual.table("whole", headings, [(name, *(f"{each:.2f}" for each in scores)) for name, *scores in rows])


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
