"""Compiling the kernels ahead of time."""

from pathlib import Path

import spark_mining as sm


def compile_kernels() -> Path | None:
    """Run each feature on a tiny input, and return the folder that caches its kernels, if any can."""
    from spark_mining.kernels.compiler import CACHE_FOLDER

    baskets = [[1, 2, 3], [1, 2], [2, 3], [1, 2, 3], [1, 4]]
    sm.frequent(baskets, min_count=1)
    sm.dofia(baskets, min_count=1)
    sm.mini(baskets, min_count=1, significance=None, tasks=2, task_budget=1)
    return CACHE_FOLDER
