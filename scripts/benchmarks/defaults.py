"""Every miner as a command, at its defaults and under a cap on memory. It must answer or refuse, and soon."""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from scripts.benchmarks.measuring import Table
from spark_mining import LimitError

MINERS = ("mini", "dofia", "closed", "maximal", "frequent", "rules")
RANKED = ("mini", "dofia")
MOST_SECONDS = 15
MEMORY_CAP = 8_000_000 * 1024
_PATIENCE = 4 * MOST_SECONDS
_LAYOUTS = {
    "Market_Basket_Optimisation-listcolumn.csv": "--item-list items",
    "basket_analysis-onehot.csv": "--layout onehot",
    "mushrooms.csv": "--layout table",
    "nber_papers.csv": "--text title",
    "online_retail.csv": "--basket InvoiceNo --item StockCode",
}
_NOT_BASKETS = ("-sequences.", "-utility.")


class Run(NamedTuple):
    exit_code: int | None
    """None if it had to be stopped."""
    seconds: float
    cpu_seconds: float
    log: str


def run_capped(arguments: Sequence[str]) -> Run:
    """The command, with its address space capped as by `ulimit -v`."""

    def cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    started, cpu_before = time.perf_counter(), cpu_seconds()
    try:
        done = subprocess.run(
            [sys.executable, "-m", "spark_mining", *arguments],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            timeout=_PATIENCE,
        )
        exit_code, log = done.returncode, done.stderr
    except subprocess.TimeoutExpired:
        exit_code, log = None, ""
    return Run(exit_code, time.perf_counter() - started, cpu_seconds() - cpu_before, log)


def inputs(data: Path, scratch: Path, seed: int = 0) -> Iterator[tuple[str, list[str]]]:
    """The hard shapes and the public files of baskets, each with the arguments that read it."""
    subprocess.run([sys.executable, data / "hard_shapes.py", scratch, str(seed)], check=True)
    for path in [*sorted(scratch.glob("*.dat")), *sorted(data.glob("*.gz"))]:
        name = path.name.removesuffix(".gz")
        if not any(kind in name for kind in _NOT_BASKETS):
            yield name, [str(path), *_LAYOUTS.get(name, "").split()]


def _verdict(miner: str, run: Run) -> str:
    """A run that falls short is in bold. The ranked miners must answer."""
    outcomes = {0: "answered", LimitError.exit_code: "refused", None: "stopped"}
    text = f"{outcomes.get(run.exit_code, 'failed')}, {run.seconds:.1f}"
    allowed = (0,) if miner in RANKED else (0, LimitError.exit_code)
    return text if run.exit_code in allowed and run.seconds <= MOST_SECONDS else f"**{text}**"


def at_the_defaults(data: Path) -> Table:
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            [name, *(_verdict(miner, run_capped([miner, *arguments])) for miner in MINERS)]
            for name, arguments in inputs(data, Path(scratch))
        ]
    return Table(["Data", *(f"`{miner}` (s)" for miner in MINERS)], rows)
