"""The one order of ranked results."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.model.arrow import as_bytes, to_arrow, to_numpy
from spark_mining.model.patterns import Patterns
from spark_mining.model.ragged import Ragged


def rank_order(patterns: Patterns, score: np.ndarray) -> np.ndarray:
    """Indices by higher score, then higher count, then more items, then the item lists ascending."""
    order = np.argsort(-score)
    if not (score[order[1:]] == score[order[:-1]]).any():
        return order
    descending = {"score": score, "count": patterns.counts, "size": patterns.items.sizes}
    columns = [*map(to_arrow, descending.values()), as_bytes(patterns.items)]
    keys = [(name, "descending") for name in descending] + [("items", "ascending")]
    table = pa.RecordBatch.from_arrays(columns, [*descending, "items"])
    return to_numpy(pc.sort_indices(table, sort_keys=keys)).astype(np.int64)


def are_among(itemsets: Ragged, others: Ragged) -> np.ndarray:
    if not itemsets.rows or not others.rows:
        return np.zeros(itemsets.rows, bool)
    return to_numpy(pc.is_in(as_bytes(itemsets), value_set=as_bytes(others)))


def rounded(score: np.ndarray) -> np.ndarray:
    """MINI's score as it is compared: to nine decimals, so that rounding noise cannot break a tie."""
    return score.round(9) + 0.0
