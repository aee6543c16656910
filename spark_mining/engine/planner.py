"""Dividing the search tree into tasks of like cost. These are pure functions of item counts."""

import heapq
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spark_mining.engine.search import Search
from spark_mining.model.tasks import Branch, Task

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
