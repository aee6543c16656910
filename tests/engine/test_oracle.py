"""The oracle is only a judge if it gives the values worked out by other means."""

from fractions import Fraction

import pytest
from hypothesis import given

from tests import oracle
from tests.engine.worked import TABLE_1, TABLE_1_PICKS, TABLE_2, TABLE_2_OPTIONS, TABLE_2_RANKING
from tests.strategies import cases, seeded


@pytest.mark.parametrize(("closed_only", "rows"), [(False, 10), (True, 5)])
def test_table_2_ranking(closed_only, rows):
    found = oracle.dofia(TABLE_2, None, closed_only=closed_only, **TABLE_2_OPTIONS)
    assert [("".join(row["items"]), row["quality"]) for row in found] == TABLE_2_RANKING[:rows]


def test_table_1_occupancies():
    found = {tuple(row["items"]): row["occupancy"] for row in oracle.dofia(TABLE_1, None, min_count=3)}
    assert found[2, 7, 14, 20] == Fraction(28, 48)
    assert found[2, 7, 14, 15, 20] == Fraction(15, 31)


def test_table_1_summary():
    found = oracle.mini(TABLE_1, 4, min_count=2, significance=None, null_model="paper")
    for row, (items, first, picked) in zip(found, TABLE_1_PICKS, strict=True):
        assert row["items"] == items
        assert (row["log10_p_initial"], row["log10_p"]) == pytest.approx((first, picked), abs=1e-6)
    assert oracle.mini(TABLE_1, min_count=2) == []


@seeded(30)
@given(cases("mini"))
def test_the_lazy_loop_makes_the_picks_of_the_definition(case):
    lazy, eager = (
        oracle.mini(case.baskets, **case.options | {"max_steps": limit}) for limit in (10**9, None)
    )
    assert lazy == eager
