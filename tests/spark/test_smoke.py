"""A short pass over every path. It needs only pytest, so it can check any PySpark."""

import numpy as np
import pytest

from tests.spark.parity import assert_parity, messy_baskets, spread

pytestmark = pytest.mark.spark

TABLE = messy_baskets(100).append_column("store", [np.arange(103) % 3])


@pytest.mark.parametrize(
    ("miner", "options"),
    [
        ("closed", {}),
        ("frequent", {"shipping": "shuffled"}),
        ("mini", {"k": 2, "shipping": "shuffled", "significance": None}),
        ("dofia", {"group_by": "store"}),
    ],
)
def test_spark_gives_what_threads_give(spark, miner, options):
    assert assert_parity(miner, spread(spark, TABLE, 2), TABLE, min_count=4, tasks=2, **options).patterns
