"""Rerun the papers' experiments, and refresh the figures and tables of docs/experiments.md.

SPARK_MINING_DATA=path/to/data python -m scripts.experiments
"""

import argparse
import os
import platform
import time
from pathlib import Path

import spark_mining as sm
from scripts.experiments import efficiency, recommending, summaries
from scripts.manual import Manual

EXPERIMENTS = {"efficiency": efficiency.run, "recommending": recommending.run, "summaries": summaries.run}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=EXPERIMENTS, action="append", help="rerun just this part")
    parser.add_argument("--data", type=Path, default=os.environ.get("SPARK_MINING_DATA") or None)
    parser.add_argument("--docs", type=Path, default=Path(__file__).parents[2] / "docs")
    options = parser.parse_args(arguments)
    if options.data is None:
        parser.error("set SPARK_MINING_DATA, or --data, to the folder of public data sets")

    manual = Manual(options.docs / "experiments.md")
    for miner in (sm.closed, sm.maximal, sm.dofia, sm.mini):  # No timing should include compilation.
        miner(sm.generate(500, mean_length=5), min_count=10)
    started = time.process_time()
    for name in options.only or EXPERIMENTS:
        EXPERIMENTS[name](options.data, manual)
        print(f"{name}: done after {time.process_time() - started:.0f} s of CPU time", flush=True)
    if not options.only:
        manual.replace(
            "machine",
            f"The last full run took {time.process_time() - started:.0f} s of CPU time, with spark-mining "
            f"{sm.__version__} and Python {platform.python_version()} on {_processor()}.",
        )


def _processor() -> str:
    facts = Path("/proc/cpuinfo")
    names = (
        [line for line in facts.read_text().splitlines() if "model name" in line] if facts.exists() else []
    )
    return names[0].partition(":")[2].strip() if names else f"{platform.system()} {platform.machine()}"


if __name__ == "__main__":
    main()
