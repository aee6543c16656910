"""Compiling the kernels ahead of time."""

from pathlib import Path

import numpy as np

import spark_mining as sm
from spark_mining.backends.spark.child_counts import Counting, families_of
from spark_mining.backends.spark.shuffle import Projection
from spark_mining.kernels.arrays import Baskets
from spark_mining.kernels.compiler import writable_folder
from spark_mining.kernels.projections import Destinations
from spark_mining.search.tasks import Branch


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
    _compile_projecting()
    return writable_folder()


def _compile_projecting() -> None:
    """The kernels of Spark's shuffled path, which need neither a JVM nor PySpark."""
    one = np.ones(1, np.int64)
    blocks = [Baskets(np.arange(2), np.zeros(1, np.int32), one, np.ones(1, np.int32))]
    families = families_of([Branch(blocks[0].items, 0, 1)], item_counts=one)
    list(Counting(families, tallied=one - 1, lengths=one)(blocks))
    list(Projection(families, Destinations(one - 1, one - 1, one), partitions=1, lengths=one)(blocks))
