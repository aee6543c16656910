"""How strong a rule X → Y is, from four counts: X with Y, X, Y, and all baskets."""

import math
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from spark_mining.backends.sides import Counts
from spark_mining.kernels.binomial import log_tails
from spark_mining.miners.rules import Rules


def _conviction(counts: Counts) -> np.ndarray:
    expected_misses = counts.antecedent * (counts.baskets - counts.consequent)
    misses = counts.baskets * (counts.antecedent - counts.both)
    return np.divide(expected_misses, misses, out=np.full(len(misses), np.inf), where=misses > 0)


def _log10_p(counts: Counts) -> np.ndarray:
    """The chance of so many of X's baskets holding Y, if each did at Y's overall rate."""
    log_rates = np.log(counts.consequent / counts.baskets)
    return log_tails(np.array(counts.both), np.array(counts.antecedent), log_rates) / math.log(10)


# Each ratio is one division of whole numbers, so one that equals a limit is never rounded below it.
FORMULAS: dict[str, Callable[[Counts], np.ndarray]] = {
    "count": lambda n: n.both,
    "support": lambda n: n.both / n.baskets,
    "confidence": lambda n: n.both / n.antecedent,
    "lift": lambda n: n.both * n.baskets / (n.antecedent * n.consequent),
    "leverage": lambda n: (n.both * n.baskets - n.antecedent * n.consequent) / n.baskets**2,
    "conviction": _conviction,
    "log10_p": _log10_p,
    "antecedent_count": lambda n: n.antecedent,
    "consequent_count": lambda n: n.consequent,
}
MEASURES = pa.schema({name: pa.int64() if name.endswith("count") else pa.float64() for name in FORMULAS})


def passing(counts: Counts, goal: Rules) -> np.ndarray:
    """The positions of the rules that pass the goal's limits."""
    kept = np.arange(len(counts.both))
    for name in ("confidence", "lift", "leverage", "conviction"):
        if (least := getattr(goal, f"min_{name}")) is not None:
            kept = kept[FORMULAS[name](counts.take(kept)) >= least]
    if goal.max_log10_p is not None:
        kept = kept[_log10_p(counts.take(kept)) <= goal.max_log10_p]
    return kept
