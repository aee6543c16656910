"""The function that every runner applies to a task."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from spark_mining.engine import objectives, quality
from spark_mining.engine.costs import NODE_WORK, MeteredSearch
from spark_mining.engine.planner import estimate_costs
from spark_mining.engine.search import UNLIMITED, Search
from spark_mining.engine.summary.cover import Cover
from spark_mining.engine.summary.profiles import Profiler
from spark_mining.kernels import cubes
from spark_mining.kernels.walker import NO_WEIGHTINGS, Walker
from spark_mining.model.baskets import IndexedBaskets
from spark_mining.model.errors import LimitError
from spark_mining.model.patterns import Patterns
from spark_mining.model.query import Dofia
from spark_mining.model.tasks import Branch, Cost, Outcome, Position, Task

# The most work between two looks at the clock and for a request to stop.
_SLICE = 30_000_000
_LEAST_BATCH, _SHORT_LIST = 16, 500
# What ranking a batch of finds costs in Python: once, and for each pattern.
_BATCH_WORK, _MERGE_WORK = 300_000, {"dofia": 600, "mini": 200}


def too_many_patterns(search: Search) -> LimitError:
    return LimitError(
        f"The result has more than {search.max_patterns:,} patterns. Raise the threshold or `max_patterns`, "
        "set `max_size`, or take the top `k`."
    )


def count_rows(found: Patterns, search: Search) -> int:
    """The result rows that some finds stand for. Past `max_patterns` the number may fall short."""
    if not search.emits_cubes:
        return len(found)
    sizes = quality.least_sizes(found, search) if search.is_ranked else search.min_size
    limit = min(search.max_patterns + 1, UNLIMITED)
    return int(cubes.measure(found.items, sizes, search.max_size, limit)[0].sum())


def run_task(data: IndexedBaskets, search: Search, task: Task, stopped: Callable[[], bool] = bool) -> Outcome:
    """Search the task's branches. `data` must hold every basket that they need, and may hold others."""
    return _Worker(data, search, task, stopped).run()


class _Worker:
    def __init__(self, data: IndexedBaskets, search: Search, task: Task, stopped: Callable[[], bool]) -> None:
        self.search, self.task, self.stopped = search, task, stopped
        self.settings = objectives.walker_settings(search) | {"shallow": task.shallow}
        by_paper = isinstance(search.cover, Cover)
        surprisal = -np.log(search.item_counts / search.baskets) if by_paper else np.empty(0)
        weights = NO_WEIGHTINGS if search.cover is None else search.cover.weightings
        self.walker = Walker(data, self.settings, search.required, surprisal, weights)
        self.profiler = Profiler(data) if by_paper and search.cover and not task.shallow else None
        self.outcome = Outcome()
        self.best = objectives.nothing(search) if search.keep else None
        self.unmerged: list[Patterns] = []

    @property
    def work(self) -> int:
        return self.walker.work + self.outcome.work

    @property
    def cost(self) -> Cost:
        return self.outcome.cost + Cost(work=self.work + NODE_WORK * self.walker.nodes)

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
        if isinstance(self.search, MeteredSearch) and self.cost.exceeds(self.search.quota * self.task.budget):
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
        if not self.search.cover:
            return size
        # Rescoring can cost far more than the walk, and comes in bursts that must not outrun the budget.
        return max(_LEAST_BATCH, min(max(size, 512), work // self.search.cover.most_work_to_rescore()))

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
        if isinstance(search, MeteredSearch):
            outcome.cost += search.cost_of(found)
            outcome.patterns = int(outcome.cost.patterns)
            if search.is_trial:
                return
        else:
            outcome.patterns += count_rows(found, search)
            if outcome.patterns > search.max_patterns:
                raise too_many_patterns(search)
        outcome.found.append((position, found))

    def keep_best(self, found: Patterns, best: Patterns) -> None:
        search = self.search
        self.outcome.work += _BATCH_WORK
        if not isinstance(search.goal, Dofia):
            found, work = objectives.as_candidates(found, search, self.profiler, self.settings["threshold"])
            self.outcome.work += work
        if len(found):
            self.unmerged.append(found)
        # A merge costs as much as the list is long, so a long one waits for enough finds.
        if len(best) <= _SHORT_LIST + 4 * sum(map(len, self.unmerged)):
            self.merge()

    def merge(self) -> None:
        if self.best is None or not self.unmerged:
            return
        search, found, self.unmerged = self.search, Patterns.concat(self.unmerged), []
        self.outcome.work += _MERGE_WORK[search.goal.name] * (len(found) + len(self.best))
        if search.emits_cubes:
            self.best = quality.best_of_cubes(found, self.best, search)
        else:
            self.best = objectives.best_of(Patterns.concat([self.best, found]), search)
        raised = objectives.threshold_settings(search, objectives.cutoff_of(self.best, search))
        self.settings |= raised
        self.walker.configure(raised)
