"""Mining a Spark DataFrame on its own session."""

from collections.abc import Callable
from dataclasses import replace

import pyarrow as pa

from spark_mining.backends.interface import Backend
from spark_mining.backends.spark.frames import arrow_schema, from_arrow
from spark_mining.backends.spark.grouped import mine_groups_on_spark
from spark_mining.backends.spark.jobs import cancellable
from spark_mining.backends.spark.resources import SparkResources
from spark_mining.backends.spark.runner import SparkRunner
from spark_mining.backends.spark.scans import TableSource
from spark_mining.backends.spark.storage import SparkStorage
from spark_mining.backends.spark.tables import SparkTables
from spark_mining.backends.spark.task_output import RowsOnCluster
from spark_mining.data.dataset import ITEMS, Dataset
from spark_mining.data.execution import Execution
from spark_mining.data.query import Query
from spark_mining.data.results import Mined
from spark_mining.search.job import mine


class SparkBackend(SparkStorage, SparkTables, Backend):
    def mine(
        self, dataset: Dataset, query: Query, execution: Execution
    ) -> tuple[Mined, Callable[[], None] | None]:
        return mine_on_spark(dataset, query, execution)


def mine_on_spark(
    dataset: Dataset, query: Query, execution: Execution
) -> tuple[Mined, Callable[[], None] | None]:
    """The result, and the function that releases any persisted rows. All else is released on return."""
    session = dataset.rows.sparkSession
    resources = SparkResources(session)
    try:
        with cancellable(session):
            run = mine_groups_on_spark if dataset.group_by else _mine_one
            mined = run(dataset, query, execution, resources)
        if isinstance(mined.rows, pa.Table):
            resources.release()
            return replace(mined, rows=from_arrow(session, mined.rows)), None
        resources.keep_results_only()
    except BaseException:
        resources.release()
        raise
    return mined, resources.release


def _mine_one(dataset: Dataset, query: Query, execution: Execution, resources: SparkResources) -> Mined:
    frame = dataset.rows.select(ITEMS)
    runner = SparkRunner(
        TableSource(frame, arrow_schema(frame)), execution, resources, RowsOnCluster(resources)
    )
    mined = mine(runner, query, execution)
    mined.report.counters |= runner.counters
    return mined
