"""Compiling the kernels ahead of time."""

from pathlib import Path

import spark_mining as sm
from spark_mining.backends import compile_shuffle
from spark_mining.kernels.compiler import writable_folder


def compile_kernels() -> Path | None:
    """Run each feature on a tiny input, and return the folder that caches its kernels, if any can."""
    baskets = sm.generate(60, mean_length=4, items=8, patterns=4, pattern_length=2)
    sm.dofia(baskets, min_count=1)
    sm.mini(baskets, k=3, min_count=10, significance=None, tasks=2, task_budget=1)
    sm.mini(baskets, k=3, min_count=10, significance=None, null_model="paper", tasks=2, task_budget=1)
    sm.recommend(baskets, baskets, min_count=2)
    rules = sm.rules(baskets, min_count=2, min_confidence=0)
    rules.transform(baskets)
    rules.suggest(baskets)
    compile_shuffle()
    return writable_folder()
