"""How many tasks each round has, and how long they may work."""

from dataclasses import dataclass

from spark_mining.engine.checkpoints import Standing
from spark_mining.engine.runner import Runner
from spark_mining.engine.search import Search
from spark_mining.model.execution import Execution

_WAVES = (3, 3, 2, 1)
"""How a slot's work in a round is shared among its tasks. The short ones come last, and fill the gaps."""
_SHORTEST_UNRANKED_ROUND = 1_200_000_000
"""A dense node that is handed back loses its folded rows, and each child then reads all of its own."""
_LONGEST_ROUND = 30_000_000_000
_LONGEST_ROUND_WITH_CHECKPOINTS = 2_000_000_000
_LEAST_BUDGET = 10_000_000
_MANY_SLOTS = 8


@dataclass(frozen=True)
class Schedule:
    """Lengths are the work of one slot in one round."""

    slots: int
    first_round: int
    shortest_round: int
    longest_round: int
    waves_from: float = float("inf")
    """A shorter round has one task for each slot."""

    @classmethod
    def fitting(cls, runner: Runner, execution: Execution, search: Search) -> "Schedule":
        slots = execution.tasks or runner.slots
        if execution.task_budget:
            return cls(slots, execution.task_budget, execution.task_budget, execution.task_budget)
        # Tasks of one round cannot share a threshold, so a top-k search starts with few and short ones.
        # On many slots, keeping them all busy matters more.
        is_top_k, is_wide = search.keep is not None, slots > _MANY_SLOTS
        is_cautious = is_top_k and not is_wide
        shortest = runner.round_cost * (2 if is_cautious else 12)
        if not (is_top_k or is_wide):
            shortest = max(shortest, _SHORTEST_UNRANKED_ROUND)
        longest = max(shortest, _LONGEST_ROUND_WITH_CHECKPOINTS if execution.checkpoint else _LONGEST_ROUND)
        # A short first round seeds a threshold, or divides the few heavy prefixes among many slots.
        first = shortest // 8 if is_top_k or is_wide else shortest
        if execution.tasks or slots == 1:
            return cls(slots, first, shortest, longest)
        return cls(slots, first, shortest, longest, waves_from=4 * shortest if is_cautious else 0)

    def budgets(self, standing: Standing, work_left: float) -> list[int]:
        """One for each task of the next round, longest first.

        Rounds grow with the work so far, so that they stay few. They shrink after one that left slots
        idle, as the few long tasks then need dividing sooner.
        """
        length: float = self.first_round
        if standing.work:
            wanted = min(standing.work / 6, standing.last_work * 1.1) / self.slots
            length = min(max(wanted, self.shortest_round), self.longest_round)
        length = min(length, work_left / self.slots + _LEAST_BUDGET)
        shares = _WAVES if length >= self.waves_from else (1,)
        return [int(length * share / sum(shares)) for share in shares for _ in range(self.slots)]
