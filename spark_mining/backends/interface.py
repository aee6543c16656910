"""All that the rest of the package may ask of a place to run, and how this process answers."""

import sys
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from spark_mining.backends.tables import Tables
from spark_mining.data.cleaning import ItemCounts, clean, count_items_in
from spark_mining.data.dataset import BasketRecords, Dataset
from spark_mining.data.execution import Execution
from spark_mining.data.query import Constraints, Query
from spark_mining.data.results import Mined
from spark_mining.io.storage import LocalStorage
from spark_mining.search.groups import mine_groups
from spark_mining.search.job import mine
from spark_mining.search.runner import ThreadRunner


class Backend(LocalStorage, Tables):
    """This process, which Spark's backend overrides. `Storage` has the files, and `Tables` the rows."""

    def mine(
        self, dataset: Dataset, query: Query, execution: Execution
    ) -> tuple[Mined, Callable[[], None] | None]:
        """The result, and the function that releases whatever is held for it.

        The baskets may be an Arrow table on any backend, and ranked rows always come back as one.
        """
        if dataset.group_by:
            return mine_groups(dataset.rows, dataset.group_by, query, execution), None
        return mine(ThreadRunner(BasketRecords.of(dataset.rows), execution.threads), query, execution), None

    def count_items(self, dataset: Dataset, constraints: Constraints) -> ItemCounts:
        """Clean the baskets of all groups together, and count their items."""
        return count_items_in(clean(BasketRecords.of(dataset.rows), constraints))

    def count_groups(self, dataset: Dataset) -> int:
        """How many distinct keys the `group_by` columns hold."""
        rows: pa.Table = dataset.rows
        return len(rows.group_by(list(dataset.group_by)).aggregate([]))


def is_spark(data: Any) -> bool:
    """Whether this is a Spark DataFrame, classic or Connect."""
    return is_instance(data, "DataFrame", "pyspark.sql.dataframe", "pyspark.sql.connect.dataframe")


def is_instance(data: Any, name: str, *modules: str) -> bool:
    """`isinstance` without importing PySpark: a class that was never imported has no instances."""
    return any(isinstance(data, getattr(sys.modules.get(module), name, ())) for module in modules)
