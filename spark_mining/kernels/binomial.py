"""Binomial tails in logarithms, accurate from near 1 to far below the smallest float."""

import math

import numpy as np

from spark_mining.kernels.compiler import helper, kernel

_NEGLIGIBLE = 1e-17


@helper
def _stirling_error(n: float) -> float:
    """ln n! less Stirling's approximation of it."""
    if n < 20:
        return math.lgamma(n + 1) - (n + 0.5) * math.log(n) + n - 0.5 * math.log(2 * math.pi)
    square = n * n
    return (1 / 12 - (1 / 360 - (1 / 1260 - (1 / 1680 - 1 / 1188 / square) / square) / square) / square) / n


@helper
def _deviance(observed: float, mean: float, log_mean: float) -> float:
    """observed · ln(observed / mean) + mean − observed, also where the mean underflows."""
    if abs(observed - mean) < 0.5 * mean:
        return observed * math.log1p((observed - mean) / mean) + (mean - observed)
    return observed * (math.log(observed) - log_mean) + (mean - observed)


@helper
def _log_mass(k: float, n: float, log_p: float, q: float) -> float:
    """ln P(X = k) in saddle-point form, as a difference of log-gammas loses digits when n is large."""
    if k == 0:
        return n * (math.log1p(-math.exp(log_p)) if q > 0.5 else math.log(q))
    if k == n:
        return n * log_p
    successes = _deviance(k, n * math.exp(log_p), math.log(n) + log_p)
    failures = _deviance(n - k, n * q, math.log(n * q))
    correction = _stirling_error(n) - _stirling_error(k) - _stirling_error(n - k)
    return correction - successes - failures + 0.5 * math.log(n / (2 * math.pi * k * (n - k)))


@helper
def _falling_sum(k: float, n: float, odds: float) -> float:
    """P(X ≥ k) / P(X = k), for k beyond the mode."""
    total = term = 1.0
    while k < n and term > _NEGLIGIBLE * total:
        term *= (n - k) / (k + 1) * odds
        total += term
        k += 1
    return total


@helper
def log_tail(k: int, n: int, log_p: float) -> float:
    """ln P(X ≥ k) for X ~ Binomial(n, e^log_p)."""
    if k > n:
        return -math.inf
    if k <= 0 or log_p >= 0:
        return 0.0
    successes, trials = float(k), float(n)
    p, q = math.exp(log_p), -math.expm1(log_p)
    if successes >= (trials + 1) * p:
        return _log_mass(successes, trials, log_p, q) + math.log(_falling_sum(successes, trials, p / q))
    below = math.exp(_log_mass(successes - 1, trials, log_p, q))
    return math.log1p(-below * _falling_sum(trials - successes + 1, trials, q / p))


@kernel
def _log_tails(ks: np.ndarray, ns: np.ndarray, log_ps: np.ndarray, tails: np.ndarray) -> None:
    for index in range(len(tails)):
        tails[index] = log_tail(ks[index], ns[index], log_ps[index])


def log_tails(ks: np.ndarray | int, ns: np.ndarray | int, log_ps: np.ndarray | float) -> np.ndarray:
    """`log_tail` over arrays, broadcast against each other."""
    ks, ns, log_ps = np.broadcast_arrays(ks, ns, log_ps)
    tails = np.empty(ks.size)
    _log_tails(ks.astype(np.int64).ravel(), ns.astype(np.int64).ravel(), log_ps.astype(float).ravel(), tails)
    return tails


@kernel
def _log_corrections(items: int, sizes: np.ndarray, corrections: np.ndarray) -> None:
    for index in range(len(sizes)):
        size = min(sizes[index], items)
        choices = math.lgamma(items + 1.0) - math.lgamma(size + 1.0) - math.lgamma(items - size + 1.0)
        corrections[index] = size * math.log(2.0) + choices


def log_corrections(distinct_items: int, sizes: np.ndarray) -> np.ndarray:
    """ln(2^size · C(m, size)), which corrects a p-value for the number of itemsets of each size."""
    corrections = np.empty(len(sizes))
    _log_corrections(distinct_items, sizes, corrections)
    return corrections
