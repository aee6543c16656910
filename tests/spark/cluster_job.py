"""The application that the cluster tests submit: MINER FOLDER [ROUND].

It mines generated baskets in many short rounds and writes its rows and counters to the folder. Given a
round, it creates `reached` there as that round starts, and starts no later one until `go-on` exists.
"""

import json
import sys
import time
from pathlib import Path

import spark_mining as sm
from spark_mining.backends.spark.session import start_session

DATA = {"baskets": 20_000, "mean_length": 12, "items": 200, "seed": 3}
QUESTIONS = {"closed": {"min_count": 60}, "dofia": {"min_count": 60, "k": 50, "bound": "none"}}


def main(miner, folder, pause_at=None):
    spark, folder = start_session(), Path(folder)
    rounds = -1  # "search" is announced once before the first round, and then for each.

    def progress(phase, _):
        nonlocal rounds
        rounds += phase == "search"
        if pause_at and rounds == int(pause_at):
            (folder / "reached").touch()
        while pause_at and rounds > int(pause_at) and not (folder / "go-on").exists():
            time.sleep(0.05)

    options = {"shipping": "shuffled", "tasks": 4, "task_budget": 1_500_000, "progress": progress}
    if miner == "dofia":
        options["checkpoint"] = folder / "checkpoint"
    frame = sm.generate(**DATA, spark=spark, partitions=4)
    with getattr(sm, miner)(frame, **QUESTIONS[miner], **options) as result:
        answer = {"rows": result.to_arrow().to_pylist(), "counters": result.report.counters}
    (folder / "answer.json").write_text(json.dumps(answer))


if __name__ == "__main__":
    main(*sys.argv[1:])
