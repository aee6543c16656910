"""Running one search to its end: plan, run the tasks, merge, raise the threshold, plan what came back."""

import math
from dataclasses import dataclass, field, replace

from spark_mining.data.execution import Execution, Phase
from spark_mining.data.patterns import Patterns, are_among
from spark_mining.search.checkpoints import Checkpoints, Standing
from spark_mining.search.objective import Search
from spark_mining.search.planner import Schedule, plan, root_branch, share_done
from spark_mining.search.runner import Runner
from spark_mining.search.tasks import Outcome
from spark_mining.search.worker import too_many_patterns

_COUNTERS = ("rounds", "tasks", "work", "nodes")


@dataclass
class Rounds:
    """Runs the searches of one job, and adds up what they cost."""

    runner: Runner
    execution: Execution
    checkpoints: Checkpoints | None = None
    schedule: Schedule | None = None
    """By default, one that fits the runner."""
    allowance: float = math.inf
    """The work after which a search stops."""
    advice: str = ""
    """What a user could do about a long search."""
    counters: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_COUNTERS, 0))

    def explore(self, search: Search, seeds: Patterns | None = None) -> Standing:
        """Search until done, the deadline or the end of the allowance. `pending` then says what is left.

        `seeds` are patterns that the search would find, which give it a threshold from the start.
        """
        schedule = self.schedule or Schedule.fitting(
            self.runner.slots, self.runner.round_cost, self.execution, search
        )
        standing = self.checkpoints.load(search, self.allowance) if self.checkpoints else None
        if standing is None:
            root = root_branch(search)
            found = [seeds or search.objective.nothing()] if search.goal.is_ranked else []
            standing = Standing([root] if root.stop else [], found)
        while standing.pending and not search.is_overdue and standing.work < self.allowance:
            if self.execution.progress:
                self.execution.progress(self._phase(search, standing), share_done(search, standing.pending))
            self._run_round(search, standing, schedule)
            if self.checkpoints:
                self.checkpoints.save(search, self.allowance, standing)
        self.counters["nodes"] += standing.nodes
        self.counters["work"] += standing.work
        return standing

    def _phase(self, search: Search, standing: Standing) -> Phase:
        so_far = f"{standing.patterns:,} patterns"
        if search.keep and len(standing.found[0]):
            so_far = search.objective.describe(standing.found[0])
        return Phase("search", f"at count {search.min_count:,}, {so_far}", self.advice)

    def _run_round(self, search: Search, standing: Standing, schedule: Schedule) -> None:
        tasks = plan(standing.pending, schedule.budgets(standing, self.allowance - standing.work))
        cutoff = search.objective.cutoff_of(standing.found[0]) if search.keep else None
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
    found = [patterns for outcome in outcomes for _, patterns in outcome.found]
    if search.keep:
        best, new = standing.found[0], Patterns.concat(found)
        new = new.keep(~are_among(new.items, best.items))  # A seed may be found again.
        standing.found = [search.objective.best_of(Patterns.concat([best, new]))]
    elif search.goal.is_ranked:
        standing.found += found
