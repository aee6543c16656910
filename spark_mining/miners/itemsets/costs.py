"""What an unranked result costs in memory and work, known before any of its rows is made."""

import math
import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.arrow import to_numpy
from spark_mining.data.patterns import Patterns
from spark_mining.data.query import Goal
from spark_mining.kernels import cubes
from spark_mining.miners.rules import RuleItemsets, Rules
from spark_mining.search.objective import Search
from spark_mining.search.tasks import Cost

# Work is in the walker's units. A cell is one item of one row, and its label's bytes add to both its costs.
_ROW_WORK, _CELL_WORK, _COPY_WORK, _ROW_BYTES = 20, 12, 3, 28
# Rules are made on one thread, so their work counts twice. An itemset is indexed, and each cut looked up.
_INDEXED_CELL_WORK, _CUT_WORK, _CUT_CELL_WORK, _MATCH_WORK = 200, 800, 60, 30
_INDEXED_ROW_BYTES, _INDEXED_CELL_BYTES = 100, 12
_SAMPLED_CELLS = 1000
_COUNTLESS = 1 << 60

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def cost_of_finds(search: Search, found: Patterns) -> Cost:
    codes = found.items.values[:: len(found.items.values) // _SAMPLED_CELLS + 1]
    if search.objective.emits_cubes:
        by_size, codes = cubes.count_by_size(found.items), codes >> 1
    else:
        by_size = np.bincount(found.items.sizes)
    by_size[: search.min_size] = by_size[search.max_size + 1 :] = 0
    label_bytes = float(search.label_bytes[codes].mean()) if len(search.label_bytes) else 0.0
    cost = cost_of_itemsets(search.goal, by_size, label_bytes)
    if isinstance(search.goal, RuleItemsets) and len(search.required):
        # Each itemset has a side that was not mined, to be indexed and then matched with its baskets.
        matches = cost.patterns * float(found.counts.mean())
        cost += Cost(memory=cost.memory / 2, work=matches * _MATCH_WORK)
    # Under a `max_size`, a cube can be far longer than the few rows that it stands for.
    held = found.items.values
    return replace(cost, memory=max(cost.memory, held.nbytes), work=max(cost.work, _COPY_WORK * len(held)))


def cost_of_itemsets(goal: Goal, by_size: np.ndarray, label_bytes: float) -> Cost:
    """`by_size` is how many itemsets have each size. The memory leaves out rules, as none may pass."""
    rows, cells = float(by_size.sum()), float(by_size @ np.arange(len(by_size)))
    cost = Cost(
        patterns=rows,
        memory=rows * _ROW_BYTES + cells * label_bytes,
        work=rows * _ROW_WORK + cells * (_CELL_WORK + label_bytes),
    )
    if isinstance(goal, RuleItemsets):
        cost += Cost(
            memory=rows * _INDEXED_ROW_BYTES + cells * _INDEXED_CELL_BYTES, work=cells * _INDEXED_CELL_WORK
        )
        for size in np.flatnonzero(by_size).tolist():
            cost += cost_of_cuts(goal.rules, size) * float(by_size[size])
    return cost


def cost_of_cuts(rules: Rules, size: int) -> Cost:
    """Of one itemset. The sides of a rule with required items are not mined, so they are cut twice."""
    widths, right = rules.consequent_sizes(size), len(rules.consequent_contains)
    free = size - right - len(rules.antecedent_contains)
    tried = _bounded_sum(math.comb(size, width) for width in widths)
    allowed = _bounded_sum(math.comb(free, width - right) for width in widths)
    work = allowed * (_CUT_WORK + size * _CUT_CELL_WORK) + tried * size * _CELL_WORK
    return Cost(rules=allowed, work=work * (1 if free == size else 2))


def _bounded_sum(terms: Iterable[int]) -> int:
    total = 0
    for term in terms:
        if (total := total + term) > _COUNTLESS:
            return _COUNTLESS
    return total


def bytes_of_labels(labels: pa.Array) -> np.ndarray:
    """What each label takes in a column of items. Text has an offset as well."""
    try:
        return np.full(len(labels), max(1, labels.type.bit_width // 8))
    except ValueError:
        return to_numpy(pc.binary_length(labels)) + 4


def memory_left() -> float:
    """The bytes that this process could still take. Others' use is left out, so a rerun decides alike."""
    process = psutil.Process()
    used = process.memory_info()
    left = _capacity() - used.rss
    if sys.platform == "linux":
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.rss)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                left = min(left, limit - taken)
    return max(0, left)


@cache
def _capacity() -> int:
    """The machine's memory and swap, or less in a container."""
    limits = [path.read_text().strip() for path in map(Path, _CONTAINER_LIMITS) if path.is_file()]
    whole = psutil.virtual_memory().total + psutil.swap_memory().total
    return min([whole, *(int(limit) for limit in limits if limit.isdigit())])
