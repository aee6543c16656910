"""How well long searches would fill a large cluster, simulated from their tasks' measured times."""

import heapq
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa

from scripts.benchmarks.measuring import Table, fimi_lists
from spark_mining.backends.spark.runner import round_cost
from spark_mining.data.execution import Execution
from spark_mining.data.query import Constraints, Goal, Query
from spark_mining.miners.dofia import Dofia
from spark_mining.miners.itemsets import Closed, Frequent
from spark_mining.miners.mini import Mini
from spark_mining.search.job import mine
from spark_mining.search.objective import Search
from spark_mining.search.runner import ThreadRunner
from spark_mining.search.tasks import Outcome, Task
from spark_mining.search.worker import run_task

CORES = 64
JOB_SECONDS, TASK_SECONDS = 0.1, 0.015
"""About what Spark adds to a round and to a Python task in a warm local session."""
LONG_SEARCHES: list[tuple[str, Goal, Constraints]] = [
    ("chess", Closed(), Constraints(min_count=120)),
    ("connect", Closed(), Constraints(min_count=450)),
    ("retail", Frequent(), Constraints(min_count=1, max_size=6)),
    ("quest-L30", Closed(), Constraints(min_count=80)),
    ("connect", Dofia(k=10_000, occupancy_weight=1.5), Constraints(min_count=40)),
    ("chess", Mini(null_model="paper"), Constraints(min_count=900)),
]


class _TimingRunner(ThreadRunner):
    """Plans as Spark's runner would for many cores, then times the tasks and drops unranked rows."""

    round_cost = round_cost(CORES)

    def __init__(self, column: pa.Array) -> None:
        super().__init__(column, threads=CORES)
        self.rounds: list[list[float]] = []

    def run(self, search: Search, tasks: Sequence[Task]) -> list[Outcome]:
        def run_one(task: Task) -> tuple[Outcome, float]:
            started = time.thread_time()  # On Spark, tasks are processes and do not wait for one GIL.
            outcome = run_task(self._data, search, task)
            outcome.found = outcome.found if search.goal.is_ranked else []
            return outcome, time.thread_time() - started

        with ThreadPoolExecutor(2) as pool:
            timed = list(pool.map(run_one, tasks))
        self.rounds.append([seconds for _, seconds in timed])
        return [outcome for outcome, _ in timed]


def _makespan(seconds: list[float], overhead: float = 0.0) -> float:
    """Spark gives the next task to the first free core, and a round ends with its last task."""
    cores = [0.0] * CORES
    for each in seconds:
        heapq.heapreplace(cores, cores[0] + each + overhead)
    return max(cores)


def _measure(data: Path, name: str, goal: Goal, constraints: Constraints) -> list[object]:
    runner = _TimingRunner(pa.array(fimi_lists(data, name)))
    mine(runner, Query(goal, constraints), Execution(max_patterns=10**15))
    work, span = sum(map(sum, runner.rounds)), sum(map(_makespan, runner.rounds))
    loaded = sum(JOB_SECONDS + _makespan(each, TASK_SECONDS) for each in runner.rounds)
    search = f"{goal.name} on {name} at count {constraints.min_count:,}"
    search += f", up to {constraints.max_size} items" if constraints.max_size else ""
    shares = (f"{work / CORES / seconds:.0%}" for seconds in (span, loaded))
    return [search, f"{work:.0f}", len(runner.rounds), f"{span:.1f}", *shares]


def balance(data: Path) -> Table:
    headings = ["Search", "Task seconds", "Rounds", "Seconds on 64", "Efficiency", "With Spark's overheads"]
    return Table(headings, [_measure(data, *search) for search in LONG_SEARCHES])
