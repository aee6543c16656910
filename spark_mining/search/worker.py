"""The function that every runner applies to a task."""

from collections.abc import Callable
from dataclasses import replace

from spark_mining.data.errors import LimitError
from spark_mining.data.patterns import Patterns
from spark_mining.kernels.arrays import IndexedBaskets
from spark_mining.search.objective import Search
from spark_mining.search.planner import estimate_costs
from spark_mining.search.tasks import Branch, Cost, Outcome, Position, Task
from spark_mining.search.walker import Walker

# The most work between two looks at the clock and for a request to stop.
_SLICE = 30_000_000
_LEAST_BATCH, _SHORT_LIST = 16, 500
_BATCH_WORK = 300_000
"""What a batch of finds costs in Python, whatever its size."""
_NODE_WORK = 40


def too_many_patterns(search: Search) -> LimitError:
    return LimitError(
        f"The result has more than {search.max_patterns:,} patterns. Raise the threshold or `max_patterns`, "
        "set `max_size`, or take the top `k`."
    )


def run_task(data: IndexedBaskets, search: Search, task: Task, stopped: Callable[[], bool] = bool) -> Outcome:
    """Search the task's branches. `data` must hold every basket that they need, and may hold others."""
    return _Worker(data, search, task, stopped).run()


class _Worker:
    def __init__(self, data: IndexedBaskets, search: Search, task: Task, stopped: Callable[[], bool]) -> None:
        self.search, self.task, self.stopped = search, task, stopped
        self.objective = objective = search.objective
        self.settings = objective.settings() | {"shallow": task.shallow}
        self.walker = Walker(data, self.settings, search.required, **objective.tables())
        self.score = objective.scorer(None if task.shallow else data)
        self.outcome = Outcome()
        self.best = objective.nothing() if search.keep else None
        self.unmerged: list[Patterns] = []

    @property
    def work(self) -> int:
        return self.walker.work + self.outcome.work

    @property
    def cost(self) -> Cost:
        return self.outcome.cost + Cost(work=self.work + _NODE_WORK * self.walker.nodes)

    def run(self) -> Outcome:
        outcome = self.outcome
        for branch in self.task.branches:
            if self.must_stop() or (self.work >= self.task.budget and not self.task.shallow):
                outcome.unexplored.append(branch)
            elif self.task.shallow:
                for child in range(branch.first, branch.stop):
                    self.open_alone(replace(branch, first=child, stop=child + 1))
            else:
                self.explore(branch)
        self.merge()
        if self.best is not None:
            outcome.found.append(((), self.best))
        outcome.nodes, outcome.work, outcome.cost = self.walker.nodes, self.work, self.cost
        return outcome

    def must_stop(self) -> bool:
        if self.search.quota is not None and self.cost.exceeds(self.search.quota * self.task.budget):
            return True
        return self.search.is_overdue or self.stopped()

    def explore(self, branch: Branch) -> None:
        """Past the budget, give up one level at a time: deep nodes cost more to restart than to finish."""
        self.walker.start(branch, self.search.min_count)
        limit, done = self.task.budget, False
        while not done:
            left = max(1, limit - self.work)
            done = self.walker.advance(min(_SLICE, left), self.batch_size(left))
            self.collect(branch.position)
            if self.must_stop():
                while self.hand_back():
                    pass
            elif self.work >= limit:
                self.hand_back()
                limit = self.work + self.task.budget // 8

    def open_alone(self, branch: Branch) -> None:
        self.walker.start(branch, self.search.min_count)
        self.walker.advance(1)
        self.collect(branch.position)
        self.hand_back()

    def hand_back(self) -> bool:
        given = self.walker.hand_back()
        if given is not None:
            branch, counts = given
            self.outcome.unexplored.append(
                branch if counts is None else replace(branch, costs=estimate_costs(counts))
            )
        return given is not None

    def batch_size(self, work: int) -> int | None:
        """Few finds at a time raise the threshold soonest, but each batch costs a trip through Python."""
        if self.search.keep is None:
            return None
        size = max(self.search.keep // 2, _LEAST_BATCH, self.walker.nodes // 16)
        return self.objective.batch_size(size, work)

    def collect(self, position: Position) -> None:
        found = self.walker.take_patterns()
        if found is None:
            return
        if self.best is None:
            self.keep_all(position, found)
        else:
            self.keep_best(found, self.best)

    def keep_all(self, position: Position, found: Patterns) -> None:
        search, outcome = self.search, self.outcome
        outcome.cost += self.objective.cost_of(found)
        outcome.patterns = int(outcome.cost.patterns)
        if outcome.patterns > search.max_patterns:
            raise too_many_patterns(search)
        if not search.is_trial:
            outcome.found.append((position, found))

    def keep_best(self, found: Patterns, best: Patterns) -> None:
        found, work = self.score(found, self.settings["threshold"])
        self.outcome.work += _BATCH_WORK + work
        if len(found):
            self.unmerged.append(found)
        # A merge costs as much as the list is long, so a long one waits for enough finds.
        if len(best) <= _SHORT_LIST + 4 * sum(map(len, self.unmerged)):
            self.merge()

    def merge(self) -> None:
        if self.best is None or not self.unmerged:
            return
        objective, found, self.unmerged = self.objective, Patterns.concat(self.unmerged), []
        self.outcome.work += objective.merge_work * (len(found) + len(self.best))
        self.best = objective.merge(self.best, found)
        raised = objective.threshold(objective.cutoff_of(self.best))
        self.settings |= raised
        self.walker.configure(raised)
