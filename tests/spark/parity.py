"""Seeded baskets, and the comparison of a result on Spark with the same one in process."""

import numpy as np
import pyarrow as pa

import spark_mining as sm
from spark_mining.backends.spark.frames import from_arrow

SAME_IN_REPORT = (
    *("baskets", "items", "groups", "min_count", "patterns", "complete", "stop_reason"),
    *("dropped", "notes", "top_items", "basket_lengths"),
)
SCHEDULING = ("shipping", "max_projection_cells", "tasks", "task_budget")


def messy_baskets(count=400, seed=0):
    """Noisy themes of text items, with copies, rare items, repeats, nulls and empty baskets."""
    random = np.random.default_rng(seed)
    words = np.array(
        ["b", "a", "Z", "é", "ab", "10", "9", "\U0001f34e", "\uff21", "a b", "B", "NA", "x", "y"]
    )
    themes = [random.choice(words, size, replace=False) for size in (3, 4, 5, 6)]
    baskets = []
    for number in range(count):
        theme = themes[random.integers(len(themes))]
        noise = random.choice(words, random.integers(3))
        rare = [f"rare {number // 2}"] * (number % 9 < 2)
        baskets.append([*theme[random.random(len(theme)) < 0.85].tolist(), *noise.tolist(), *rare])
    return pa.table({"items": [*baskets, None, [], [None, "", "a", "a"]]})


def spread(session, table, partitions=3):
    return from_arrow(session, table).repartition(partitions)


def assert_parity(miner, frame, table, **options):
    """The same rows in the same order, and the same report. Returns Spark's report."""
    mine = getattr(sm, miner)
    expected = mine(table, **{name: value for name, value in options.items() if name not in SCHEDULING})
    with mine(frame, **options) as result:
        assert result.report.runner == "spark"
        assert result.patterns.columns == expected.to_arrow().column_names
        assert result.to_arrow().to_pylist() == expected.to_arrow().to_pylist()
    for name in SAME_IN_REPORT:
        assert getattr(result.report, name) == getattr(expected.report, name), name
    for name, details in expected.mined.details.items():
        assert result.mined.details[name].to_pylist() == details.to_pylist(), name
    return result.report
