"""Recommending and evaluating on Spark. The history is shipped whole, and the questions are spread."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from spark_mining.backends.spark.apply import added_fields, apply_on_spark, check_types
from spark_mining.backends.spark.executors import Batches, map_batches, numbered_tasks
from spark_mining.backends.spark.frames import quoted, to_arrow
from spark_mining.backends.spark.jobs import cancellable, described
from spark_mining.backends.spark.resources import Shipment, SparkResources
from spark_mining.data.errors import LimitError
from spark_mining.data.execution import Execution
from spark_mining.miners.recommend.evaluation import SCORES, Trials, score_range
from spark_mining.miners.recommend.recommender import NODES, Recommender
from spark_mining.miners.recommend.walks import Effort

# Each task makes its own shortlist, which many baskets must share to repay.
_BASKETS_A_TASK = 4096
_MOST_TASKS = 1024


def gather_history(history: DataFrame, lists: Sequence[str], execution: Execution) -> pa.Table:
    """The history on the driver, unless its `lists` columns hold too many items to send to every worker."""
    session, limit = history.sparkSession, execution.max_projection_cells
    sizes = [sql.sum(sql.greatest(sql.size(quoted(name)), sql.lit(1))) for name in lists]
    with cancellable(session), described(session, "gather the history"):
        cells = sum(size or 0 for size in history.agg(*sizes).collect()[0])
        if cells > limit:
            raise LimitError(
                f"The history has {cells:,} items in its baskets, and every worker needs them all. Use a "
                f"sample or fewer groups at a time, or raise `max_projection_cells` from {limit:,}."
            )
        return to_arrow(history)


def recommend_on_spark(
    queries: DataFrame, group_by: Sequence[str], shown: Sequence[tuple[str, str]], recommender: Recommender
) -> tuple[DataFrame, tuple[int, int, int], Callable[[], None]]:
    """The persisted rows, the numbers of queries, answers and search nodes, and the rows' release."""
    session = queries.sparkSession
    check_types(recommender.codebook, queries, group_by)
    names = [*recommender.schema.names[:-1], nodes := f"_spark_mining_{NODES}"]
    with ExitStack() as on_failure, cancellable(session), described(session, "recommend"):
        resources = on_failure.enter_context(SparkResources(session))
        shipment: Shipment = resources.ship(recommender)
        rows = apply_on_spark(queries, group_by, shown, shipment, added_fields(recommender, names))
        rows = resources.persist(rows, is_result=True)
        total, answered, opened = rows.agg(sql.count("*"), sql.count("count"), sql.sum(nodes)).collect()[0]
        resources.keep_results_only()
        on_failure.pop_all()
    return rows.drop(nodes), (total, answered, opened or 0), resources.release


def score_on_spark(
    session: SparkSession, trials: Sequence[Trials], execution: Execution, deadline: float
) -> tuple[np.ndarray, int]:
    """`evaluating.score_range` over every basket, and the search nodes opened."""
    baskets = sum(len(each.requests) for each in trials)
    tasks = execution.tasks or min(_MOST_TASKS, 2 + baskets // _BASKETS_A_TASK)
    edges = [baskets * task // tasks for task in range(tasks + 1)]
    schema = SCORES.append(pa.field(NODES, pa.int64()))
    with SparkResources(session) as resources, cancellable(session), described(session, "evaluate"):
        scoring = partial(
            _score, shipment=resources.ship(trials), edges=edges, deadline=deadline, schema=schema
        )
        *scores, nodes = to_arrow(map_batches(numbered_tasks(session, tasks), scoring, schema)).columns
    return np.array(scores), int(np.sum(nodes))


def _score(
    batches: Batches,
    shipment: Shipment[Sequence[Trials]],
    edges: list[int],
    deadline: float,
    schema: pa.Schema,
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for task in batch.column(0).to_pylist():
            effort = Effort(1, deadline)
            scores = score_range(shipment.value, edges[task], edges[task + 1], effort)
            yield pa.record_batch([*scores, effort.nodes_as_column(scores.shape[1])], schema=schema)
