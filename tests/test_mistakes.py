"""Slips in calling the public functions get a sentence that helps."""

import pytest

import spark_mining as sm

BASKETS = [["a", "b"], ["a", "b"], ["a"]]


@pytest.mark.parametrize(
    ("miner", "slip", "meant"),
    [
        (sm.closed, "min_suport", "min_support"),
        (sm.dofia, "min_ocupancy", "min_occupancy"),
        (sm.mini, "signifcance", "significance"),
        (sm.rules, "min_lif", "min_lift"),
    ],
)
def test_a_misspelt_keyword_suggests_the_miner_s_own(miner, slip, meant):
    with pytest.raises(sm.OptionError, match=f"Did you mean `{meant}`"):
        miner(BASKETS, **{slip: 1})


def test_an_evaluation_has_no_patterns_to_apply():
    with pytest.raises(sm.OptionError, match="holds scores"):
        sm.evaluate(BASKETS).transform(BASKETS)
