"""Running one search to its end: plan, run the tasks, merge, raise the threshold, plan what came back."""

import time
from dataclasses import dataclass, field, replace

from spark_mining.engine import objectives
from spark_mining.engine.checkpoints import Checkpoints, Standing
from spark_mining.engine.planner import plan, root_branch
from spark_mining.engine.runner import Runner
from spark_mining.engine.schedule import Schedule
from spark_mining.engine.search import Search
from spark_mining.engine.worker import too_many_patterns
from spark_mining.model.execution import Execution
from spark_mining.model.patterns import Patterns
from spark_mining.model.tasks import Outcome

_COUNTERS = ("rounds", "tasks", "work", "nodes")


@dataclass
class Rounds:
    """Runs the searches of one job, and adds up what they cost."""

    runner: Runner
    execution: Execution
    checkpoints: Checkpoints | None = None
    counters: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_COUNTERS, 0))

    def explore(
        self, search: Search, schedule: Schedule | None = None, allowance: float = float("inf")
    ) -> Standing:
        """Search until done, the deadline or `allowance` units of work. `pending` then says what is left."""
        schedule = schedule or Schedule.fitting(self.runner, self.execution, search)
        standing = self.checkpoints.load(search) if self.checkpoints else None
        if standing is None:
            root = root_branch(search)
            standing = Standing(
                [root] if root.stop else [], [objectives.nothing(search)] if search.is_ranked else []
            )
        while standing.pending and time.time() < search.deadline and standing.work < allowance:
            if self.execution.progress:
                self.execution.progress("search", None)
            self._run_round(search, standing, schedule, allowance)
            if self.checkpoints:
                self.checkpoints.save(search, standing)
        self.counters["nodes"] += standing.nodes
        self.counters["work"] += standing.work
        return standing

    def _run_round(self, search: Search, standing: Standing, schedule: Schedule, allowance: float) -> None:
        tasks = plan(standing.pending, schedule.budgets(standing, allowance - standing.work))
        cutoff = objectives.cutoff_of(standing.found[0], search) if search.keep else None
        outcomes = self.runner.run(replace(search, cutoff=cutoff), tasks)
        self.counters["rounds"] += 1
        self.counters["tasks"] += len(tasks)
        _absorb(standing, outcomes, search)


def _absorb(standing: Standing, outcomes: list[Outcome], search: Search) -> None:
    unexplored = (branch for outcome in outcomes for branch in outcome.unexplored)
    standing.pending = sorted(unexplored, key=lambda branch: branch.position)
    standing.nodes += sum(outcome.nodes for outcome in outcomes)
    standing.last_work = sum(outcome.work for outcome in outcomes)
    standing.work += standing.last_work
    standing.patterns += sum(outcome.patterns for outcome in outcomes)
    if standing.patterns > search.max_patterns:
        raise too_many_patterns(search)
    if search.is_ranked:
        standing.found += [patterns for outcome in outcomes for _, patterns in outcome.found]
    if search.keep:
        standing.found = [objectives.best_of(Patterns.concat(standing.found), search)]
