"""What an unranked result costs in memory and work, known before any of its rows is made."""

import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.arrow import to_numpy
from spark_mining.data.patterns import Patterns
from spark_mining.kernels import cubes
from spark_mining.search.objective import Search
from spark_mining.search.tasks import Cost

# Work is in the walker's units. A cell is one item of one row, and its label's bytes add to both its costs.
_ROW_WORK, CELL_WORK, _COPY_WORK, _ROW_BYTES = 20, 12, 3, 28
_SAMPLED_CELLS = 1000
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def sizes_of_finds(search: Search, found: Patterns) -> tuple[np.ndarray, float]:
    """How many rows of each size these finds stand for, and the bytes of an average label."""
    codes = found.items.values[:: len(found.items.values) // _SAMPLED_CELLS + 1]
    if search.objective.emits_cubes:
        by_size, codes = cubes.count_by_size(found.items), codes >> 1
    else:
        by_size = np.bincount(found.items.sizes)
    by_size[: search.min_size] = by_size[search.max_size + 1 :] = 0
    return by_size, float(search.label_bytes[codes].mean()) if len(search.label_bytes) else 0.0


def at_least_held(cost: Cost, found: Patterns) -> Cost:
    """Under a `max_size`, a cube can be far longer than the few rows that it stands for."""
    held = found.items.values
    return replace(cost, memory=max(cost.memory, held.nbytes), work=max(cost.work, _COPY_WORK * len(held)))


def cost_of_itemsets(by_size: np.ndarray, label_bytes: float) -> Cost:
    """`by_size` is how many itemsets have each size."""
    rows, cells = float(by_size.sum()), float(by_size @ np.arange(len(by_size)))
    return Cost(
        patterns=rows,
        memory=rows * _ROW_BYTES + cells * label_bytes,
        work=rows * _ROW_WORK + cells * (CELL_WORK + label_bytes),
    )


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
