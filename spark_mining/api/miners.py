"""The five miners."""

import dataclasses
import time
import warnings
from typing import Any

from spark_mining.api.named_items import notes_on_mined
from spark_mining.api.result import Result
from spark_mining.backends import backend_for
from spark_mining.data.checks import split_keywords
from spark_mining.data.errors import IncompleteResultWarning
from spark_mining.data.execution import Execution
from spark_mining.data.query import Constraints, Goal, Query
from spark_mining.io.inputs import all_options, as_dataset, require_rows, respelled
from spark_mining.io.options import InputOptions
from spark_mining.miners.dofia import Dofia
from spark_mining.miners.itemsets import Closed, Frequent, Itemsets, Maximal
from spark_mining.miners.mini import Mini


def closed(data: Any, **options: Any) -> Result:
    """Every frequent itemset that has no superset of the same count. The default support is 0.01."""
    return mine(data, Closed(), options)


def maximal(data: Any, **options: Any) -> Result:
    """Every frequent itemset that has no frequent superset. The default support is 0.01."""
    return mine(data, Maximal(), options)


def frequent(data: Any, **options: Any) -> Result:
    """Every itemset that reaches the threshold. The default support is 0.01."""
    return mine(data, Frequent(), options)


def dofia(
    data: Any,
    k: int | None = Dofia.k,
    *,
    min_occupancy: float = Dofia.min_occupancy,
    occupancy_weight: float = Dofia.occupancy_weight,
    occupancy: str = Dofia.occupancy,
    quality: str = Dofia.quality,
    closed_only: bool = Dofia.closed_only,
    bound: str = Dofia.bound,
    interval_length: int = Dofia.interval_length,
    **options: Any,
) -> Result:
    """The k itemsets that are both common and fill most of the baskets they are in.

    Occupancy is the share of its baskets that an itemset fills, and quality is by default
    `support + occupancy_weight * occupancy`. The default support is 0.005, or more where that would take
    too long: see `report.min_count`. `k=None` gives every itemset that reaches the support threshold and
    `min_occupancy`. `bound` changes the work, never the result.
    """
    goal = Dofia(
        k=k,
        min_occupancy=min_occupancy,
        occupancy_weight=occupancy_weight,
        occupancy=occupancy,
        quality=quality,
        closed_only=closed_only,
        bound=bound,
        interval_length=interval_length,
    )
    return mine(data, goal, options)


def mini(
    data: Any,
    k: int = Mini.k,
    *,
    null_model: str = Mini.null_model,
    significance: float | None = Mini.significance,
    max_candidates: int | None = None,
    max_steps: int | None = None,
    **options: Any,
) -> Result:
    """Up to k itemsets that chance explains worst, each judged after those before it are known.

    Chance keeps every basket's length and every item's count. `null_model="paper"` tests those one at a
    time, as the paper does, and then also reports items that are merely common in long baskets.
    It needs no threshold, and reports the one it chose as `report.min_count`. `significance=None` also
    ranks itemsets that could be noise. `max_candidates` and `max_steps` trade exactness for time.
    """
    goal = Mini(
        k=k,
        null_model=null_model,
        significance=significance,
        max_candidates=max_candidates,
        max_steps=max_steps,
    )
    return mine(data, goal, options)


def mine(data: Any, goal: Goal, options: dict[str, Any]) -> Result:
    """Mine a Spark DataFrame on its session's cluster, and anything else in this process."""
    # The goal's keywords were taken already, but a misspelt one should still suggest them.
    own = () if isinstance(goal, Itemsets) else (type(goal),)
    reading, constraints, execution, *_ = split_keywords(options, InputOptions, Constraints, Execution, *own)
    started = time.perf_counter()
    dataset = as_dataset(data, reading, storage=backend_for(data))
    require_rows(dataset, execution)
    read_seconds = time.perf_counter() - started
    query = Query(goal, respelled(constraints, dataset))
    result = Result(*backend_for(dataset.rows).mine(dataset, query, execution))

    report = result.report
    report.options = query.options() | dataclasses.asdict(all_options(data, reading)) | execution.limits()
    report.dropped = dataset.dropped | report.dropped
    report.notes = [*dataset.notes, *notes_on_mined(dataset, query, report), *report.notes]
    report.timings = {"read": read_seconds, **report.timings, "total": time.perf_counter() - started}
    if not report.complete:
        message = f"The search stopped at `time_limit`, so these {report.patterns:,} patterns are not all."
        warnings.warn(message, IncompleteResultWarning, stacklevel=3)
    return result
