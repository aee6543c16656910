"""Running one search to its end: plan, run the tasks, merge, raise the threshold, plan what came back."""

import time
from dataclasses import dataclass, field, replace

from spark_mining.engine import objectives
from spark_mining.engine.checkpoints import Checkpoints, Standing
from spark_mining.engine.planner import plan, root_branch
from spark_mining.engine.runner import Runner
from spark_mining.engine.search import Search
from spark_mining.engine.worker import too_many_patterns
from spark_mining.model.execution import Execution
from spark_mining.model.patterns import Patterns
from spark_mining.model.tasks import Outcome

_TASKS_PER_SLOT = 3
_LONGEST_BUDGET = 10_000_000_000
_LONGEST_BUDGET_WITH_CHECKPOINTS = 2_000_000_000


@dataclass(frozen=True)
class Schedule:
    """How many tasks each round has, and how long they may work."""

    tasks: int
    first_budget: int
    least_budget: int
    longest_budget: int
    exact: bool = False

    @classmethod
    def fitting(cls, runner: Runner, execution: Execution, search: Search) -> "Schedule":
        # Tasks of one round cannot share a threshold, so a top-k search runs no more than fit at once.
        is_top_k = search.keep is not None
        tasks = execution.tasks or runner.slots * (1 if is_top_k or runner.slots == 1 else _TASKS_PER_SLOT)
        if execution.task_budget:
            return cls(tasks, execution.task_budget, execution.task_budget, execution.task_budget)
        least = runner.round_cost * (2 if is_top_k else 4)
        longest = _LONGEST_BUDGET_WITH_CHECKPOINTS if execution.checkpoint else _LONGEST_BUDGET
        # The first round of a top-k search is short, as it is there to seed the threshold.
        return cls(tasks, least // 8 if is_top_k else least, least, max(longest, least))

    def budget(self, standing: Standing) -> int:
        """Budgets grow with the work so far, so that rounds stay few.

        They shrink after a round that left tasks idle, as the few long ones then need dividing sooner.
        """
        if not standing.work:
            return self.first_budget
        wanted = min(standing.work // 4, standing.last_work * 4 // 3) // self.tasks
        return min(self.longest_budget, max(self.least_budget, wanted))


@dataclass
class Rounds:
    """Runs the searches of one job, and adds up what they cost."""

    runner: Runner
    execution: Execution
    checkpoints: Checkpoints | None = None
    counters: dict[str, int] = field(default_factory=lambda: {"rounds": 0, "tasks": 0, "work": 0})
    nodes: int = 0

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
        self.nodes += standing.nodes
        self.counters["work"] += standing.work
        return standing

    def _run_round(self, search: Search, standing: Standing, schedule: Schedule, allowance: float) -> None:
        budget = int(min(schedule.budget(standing), (allowance - standing.work) / schedule.tasks + 1e7))
        tasks = [
            replace(task, exact=schedule.exact) for task in plan(standing.pending, schedule.tasks, budget)
        ]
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
