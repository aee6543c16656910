"""The backend that runs on a Spark session."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa
from pyspark.sql import DataFrame

from spark_mining.backends.interface import Backend
from spark_mining.backends.spark.frames import arrow_schema, from_arrow, portable_schema, quoted
from spark_mining.backends.spark.grouped import mine_groups_on_spark
from spark_mining.backends.spark.jobs import cancellable, described
from spark_mining.backends.spark.resources import SparkResources, result_resources
from spark_mining.backends.spark.runner import SparkRunner, whole_limit
from spark_mining.backends.spark.scans import CleanBlocks, TableSource
from spark_mining.backends.spark.storage import SparkStorage
from spark_mining.backends.spark.tables import SparkTables
from spark_mining.backends.spark.task_output import RowsOnCluster
from spark_mining.data.arrow import sizes_of
from spark_mining.data.cleaning import ItemCounts
from spark_mining.data.dataset import ITEMS, Dataset, record_columns
from spark_mining.data.execution import Execution
from spark_mining.data.query import Constraints, Query
from spark_mining.data.results import Mined
from spark_mining.search.job import mine


class SparkBackend(SparkStorage, SparkTables, Backend):
    def mine(
        self, dataset: Dataset, query: Query, execution: Execution
    ) -> tuple[Mined, Callable[[], None] | None]:
        with result_resources(self.session) as resources, cancellable(self.session):
            if dataset.group_by:
                frame = self._frame(dataset)
                mined = mine_groups_on_spark(frame, dataset.group_by, query, execution, resources)
            else:
                runner = SparkRunner(self._source(dataset, execution), execution, RowsOnCluster(resources))
                mined = mine(runner, query, execution)
                mined.report.counters |= runner.counters
        if isinstance(mined.rows, pa.Table):  # Ranked rows are on the driver, and need nothing kept.
            resources.release()
            return replace(mined, rows=mined.rows.cast(portable_schema(mined.rows.schema))), None
        return mined, resources.release

    def count_items(self, dataset: Dataset, constraints: Constraints) -> ItemCounts:
        with SparkResources(self.session) as resources, self._counting():
            return CleanBlocks(resources, self._on_cluster(dataset), constraints).count_items(math.inf)

    def count_groups(self, dataset: Dataset) -> int:
        with self._counting():
            return self._frame(dataset).select(*map(quoted, dataset.group_by)).distinct().count()

    @contextmanager
    def _counting(self) -> Iterator[None]:
        with cancellable(self.session), described(self.session, "describe: count the items"):
            yield

    def _source(self, dataset: Dataset, execution: Execution) -> TableSource | pa.Table:
        """Baskets that are on the driver stay there, unless they are too many to broadcast."""
        rows, limit = dataset.rows, whole_limit(execution)
        if isinstance(rows, pa.Table) and max(len(rows), sizes_of(rows[ITEMS]).sum()) <= limit:
            return rows.cast(portable_schema(rows.schema))
        return self._on_cluster(dataset)

    def _on_cluster(self, dataset: Dataset) -> TableSource:
        frame = self._frame(dataset)
        frame = frame.select(record_columns(frame.columns))
        return TableSource(frame, arrow_schema(frame))

    def _frame(self, dataset: Dataset) -> DataFrame:
        return from_arrow(self.session, dataset.rows) if isinstance(dataset.rows, pa.Table) else dataset.rows
