"""Dividing the search tree into tasks of like cost, and deciding how long each may work."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spark_mining.data.execution import Execution
from spark_mining.search.checkpoints import Standing
from spark_mining.search.objective import Search
from spark_mining.search.tasks import Branch, Task

# Estimates are rough, so each task gets several pieces from different parts of the tree.
_PIECES_PER_TASK = 6


def root_branch(search: Search) -> Branch:
    """The whole tree: one child for each first item, rarest first.

    The items of `must_contain` come last. Every loaded basket holds them, so each child takes them in,
    and the first of them leads to the itemset of them alone.
    """
    counts = search.item_counts
    is_required = np.zeros(len(counts), bool)
    is_required[search.required] = True
    order = np.lexsort((counts, is_required))
    tail = order[(counts[order] >= search.min_count) | is_required[order]].astype(np.int32)
    stop = len(tail) - max(0, len(search.required) - 1)
    return Branch(tail, 0, stop, costs=estimate_costs(counts[tail]))


def estimate_costs(counts: np.ndarray) -> np.ndarray:
    """The work under each child of a node: its baskets, times the pairs of tail items that each may hold."""
    later = (counts.sum() - np.cumsum(counts)) / counts.max(initial=1)
    return counts * (1 + later) ** 2


def share_done(search: Search, pending: Sequence[Branch]) -> float:
    """Roughly: the estimated cost of the first items with nothing left below them, as a share of all."""
    root = root_branch(search)
    costs, is_left = _child_costs(root), np.zeros(root.stop, bool)
    for branch in pending:
        is_left[branch.path[0] if branch.path else slice(branch.first, branch.stop)] = True
    return float(costs[~is_left].sum() / costs.sum())


def plan(branches: Sequence[Branch], budgets: Sequence[int]) -> list[Task]:
    """At most one task for each budget, loaded in proportion to it. Together they cover the branches."""
    tasks, costs = len(budgets), [_child_costs(branch) for branch in branches]
    share = sum(each.sum() for each in costs) / (tasks * _PIECES_PER_TASK if tasks > 1 else 1)
    pieces = [
        piece for branch, each in zip(branches, costs, strict=True) for piece in _cut(branch, each, share)
    ]
    loads = [(0.0, index) for index in range(tasks)]
    assigned: list[list[Branch]] = [[] for _ in range(tasks)]
    for cost, piece in sorted(pieces, key=lambda each: (-each[0], each[1].position)):
        load, index = loads[0]
        assigned[index].append(piece)
        heapq.heapreplace(loads, (load + cost / budgets[index], index))
    return [
        Task(tuple(sorted(own, key=lambda branch: branch.position)), budget)
        for own, budget in zip(assigned, budgets, strict=True)
        if own
    ]


def _child_costs(branch: Branch) -> np.ndarray:
    return (
        np.ones(branch.stop - branch.first)
        if branch.costs is None
        else branch.costs[branch.first : branch.stop]
    )


def _cut(branch: Branch, costs: np.ndarray, share: float) -> list[tuple[float, Branch]]:
    """Runs of neighbouring children that cost about `share` each."""
    if not len(costs):
        return []
    firsts = np.flatnonzero(np.diff((np.cumsum(costs) - costs / 2) // share, prepend=-1))
    edges = (branch.first + np.append(firsts, len(costs))).tolist()
    totals = np.add.reduceat(costs, firsts).tolist()
    return [(total, replace(branch, first=edges[i], stop=edges[i + 1])) for i, total in enumerate(totals)]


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
    def fitting(cls, cores: int, round_cost: int, execution: Execution, search: Search) -> "Schedule":
        slots = execution.tasks or cores
        if execution.task_budget:
            return cls(slots, execution.task_budget, execution.task_budget, execution.task_budget)
        # Tasks of one round cannot share a threshold, so a top-k search starts with few and short ones.
        # On many slots, keeping them all busy matters more.
        is_top_k, is_wide = search.keep is not None, slots > _MANY_SLOTS
        is_cautious = is_top_k and not is_wide
        shortest = round_cost * (2 if is_cautious else 12)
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
