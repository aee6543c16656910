"""Each group is mined as its own data set."""

import random

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spark_mining as sm
from scripts.planting import planted_baskets
from tests.comparing import rows_of
from tests.strategies import MINERS, cases, schedules, seeded


def assert_equal_to_separate_runs(miner, baskets, keys, options, schedule):
    """`keys` has a (store, day) for each basket."""
    mine = getattr(sm, miner)
    stores, days = zip(*keys, strict=True)
    table = pa.table({"store": pa.array(stores, pa.string()), "day": days, "items": baskets})
    together = mine(table, group_by=["store", "day"], allow_empty=True, **options, **schedule)
    assert together.to_arrow().column_names[:2] == ["store", "day"]
    found = {key: [] for key in keys}
    for row in rows_of(together):
        found[row.pop("store"), row.pop("day")].append(row)
    for key, rows in found.items():
        alone = table.filter([each == key for each in keys]).select(["items"])
        assert rows == rows_of(mine(alone, allow_empty=True, **options))
    return together


@pytest.mark.parametrize("miner", MINERS)
@seeded(15)
@given(data=st.data(), schedule=schedules())
def test_groups_equal_separate_runs(miner, data, schedule):
    case = data.draw(cases(miner))
    generator = random.Random(len(case.baskets))
    keys = generator.choices([("north", 1), (None, 1), ("north", 2)], [3, 2, 1], k=len(case.baskets))
    assert_equal_to_separate_runs(miner, case.baskets, keys, case.options, schedule)


@pytest.mark.parametrize("miner", MINERS)
def test_one_giant_group_among_many_small_ones(miner):
    baskets, _ = planted_baskets(seed=0, baskets=2000)
    keys = [("giant", 0) if row % 5 < 2 else ("small", row // 100) for row in range(len(baskets))]
    report = assert_equal_to_separate_runs(miner, baskets, keys, {"min_count": 3}, {}).report
    assert (report.groups, report.baskets) == (21, 2000)


def test_the_order_of_groups_ignores_the_order_of_rows():
    table = pa.table({"store": ["b", None, "a", "c"] * 2, "items": [[1], [2], [3], [4]] * 2})
    forwards, backwards = (rows_of(sm.closed(each, group_by="store")) for each in (table, table[::-1]))
    assert len(forwards) == 4
    assert forwards == backwards
