"""How strong a rule X → Y is, from four counts: X with Y, X, Y, and all baskets."""

import math

import numpy as np
import pyarrow as pa

from spark_mining.kernels.binomial import log_tails
from spark_mining.model.rules import Rules

MEASURES = pa.schema(
    {
        "count": pa.int64(),
        **dict.fromkeys(("support", "confidence", "lift", "leverage", "conviction", "log10_p"), pa.float64()),
        "antecedent_count": pa.int64(),
        "consequent_count": pa.int64(),
    }
)


def measure(counts: np.ndarray, goal: Rules) -> tuple[np.ndarray, pa.Table]:
    """Which rules pass the goal's limits, and their measures. `counts` has the four counts as its rows.

    Each ratio is one division of whole numbers, so one that equals a limit is never rounded below it.
    """
    kept = np.flatnonzero(counts[0] / counts[1] >= goal.min_confidence)
    both, antecedent, consequent, baskets = counts[:, kept]
    misses = baskets * (antecedent - both)
    unbounded = np.full(len(kept), np.inf)
    columns = {
        "count": both,
        "support": both / baskets,
        "confidence": both / antecedent,
        "lift": both * baskets / (antecedent * consequent),
        "leverage": (both * baskets - antecedent * consequent) / (baskets * baskets),
        "conviction": np.divide(antecedent * (baskets - consequent), misses, out=unbounded, where=misses > 0),
        "log10_p": _log10_p(both, antecedent, consequent / baskets),
        "antecedent_count": antecedent,
        "consequent_count": consequent,
    }
    passing = np.ones(len(kept), bool)
    for name in ("lift", "leverage", "conviction"):
        if (least := getattr(goal, f"min_{name}")) is not None:
            passing &= columns[name] >= least
    if goal.max_log10_p is not None:
        passing &= columns["log10_p"] <= goal.max_log10_p
    return kept[passing], pa.table(columns, schema=MEASURES).filter(passing)


def _log10_p(both: np.ndarray, antecedent: np.ndarray, rate: np.ndarray) -> np.ndarray:
    """The chance of so many of X's baskets holding Y, if each did at Y's overall rate."""
    tails = log_tails(np.ascontiguousarray(both), np.ascontiguousarray(antecedent), np.log(rate))
    return tails / math.log(10)
