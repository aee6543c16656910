"""Binomial tails against mpmath, from near 1 down to 10^-100000 and beyond."""

import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_mining.kernels.binomial import log_tails
from tests import oracle
from tests.strategies import seeded


def check(k, trials, log_p):
    (found,) = log_tails(np.array([k], np.int64), np.array([trials], np.int64), np.array([log_p], np.float64))
    with mpmath.workdps(oracle.DIGITS):
        expected = float(oracle.log_tail(k, trials, mpmath.exp(log_p)))
    # Ranking rounds to nine decimals, so the error must be well below that wherever a float allows it.
    assert found == pytest.approx(expected, abs=1e-10, rel=1e-13)
    assert found <= 0
    return expected / math.log(10)


@pytest.mark.parametrize("trials", [1, 2, 10, 169, 8124, 88_162])
@pytest.mark.parametrize("p", [1e-300, 1e-9, 0.003, 0.5, 0.97, 1 - 1e-9])
def test_from_one_end_to_the_other(trials, p):
    mean, deviation = trials * p, math.sqrt(trials * p * (1 - p))
    near_the_mean = {round(mean + distance * deviation) for distance in (-9, -2, -0.5, 0, 0.5, 2, 9)}
    for k in near_the_mean | {round(mean) + 1, max(trials // 2, round(mean)), trials - 1, trials}:
        if 0 <= k <= trials:
            check(k, trials, math.log(p))


@pytest.mark.parametrize(
    ("k", "trials", "log_p", "below"),
    [
        (1728, 8124, -8.0, -4000),
        (15, 119, -16_000.0, -100_000),  # The basket side, where p itself is far below the least float.
        (60_000, 1_000_000, -8.0, -100_000),
        (2, 3_000_000_000, -40.0, -15),
        (3_100, 3_000_000_000, math.log(1e-6), -1),
        (5_004_000, 10_000_000, math.log(0.5), -2),
    ],
)
def test_far_tails_and_many_trials(k, trials, log_p, below):
    assert check(k, trials, log_p) < below


def test_certain_and_impossible_events():
    found = log_tails(np.array([0, 5, 5]), np.array([9, 9, 9]), np.array([-np.inf, 0.0, -np.inf]))
    assert found.tolist() == [0.0, 0.0, -np.inf]


@seeded(150)
@given(trials=st.integers(1, 3000), share=st.floats(0, 1), exponent=st.floats(-12, 5))
def test_anywhere(trials, share, exponent):
    check(round(share * trials), trials, -(10**exponent))
