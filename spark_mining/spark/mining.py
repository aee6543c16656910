"""Mining a Spark DataFrame on its own session."""

from collections.abc import Callable
from dataclasses import replace

import pyarrow as pa

from spark_mining.engine.mining import mine
from spark_mining.model.dataset import ITEMS, Dataset
from spark_mining.model.execution import Execution
from spark_mining.model.query import Query
from spark_mining.model.report import Mined
from spark_mining.spark.census import Source
from spark_mining.spark.found import Found
from spark_mining.spark.frames import arrow_schema, from_arrow
from spark_mining.spark.groups import mine_groups_on_spark
from spark_mining.spark.holdings import Holdings
from spark_mining.spark.jobs import cancellable
from spark_mining.spark.runner import SparkRunner


def mine_on_spark(
    dataset: Dataset, query: Query, execution: Execution
) -> tuple[Mined, Callable[[], None] | None]:
    """The result, and the function that releases any persisted rows. All else is released on return."""
    session = dataset.rows.sparkSession
    holdings = Holdings(session)
    try:
        with cancellable(session):
            run = mine_groups_on_spark if dataset.group_by else _mine_one
            mined = run(dataset, query, execution, holdings)
        if isinstance(mined.rows, pa.Table):
            holdings.release()
            return replace(mined, rows=from_arrow(session, mined.rows)), None
        holdings.keep_results_only()
    except BaseException:
        holdings.release()
        raise
    return mined, holdings.release


def _mine_one(dataset: Dataset, query: Query, execution: Execution, holdings: Holdings) -> Mined:
    frame = dataset.rows.select(ITEMS)
    runner = SparkRunner(Source(frame, arrow_schema(frame)), execution, holdings, Found(holdings))
    mined = mine(runner, query, execution)
    mined.report.counters |= runner.counters
    return mined
