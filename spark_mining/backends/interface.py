"""All that the rest of the package may ask of a place to run."""

import sys
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from spark_mining.backends.tables import Tables
from spark_mining.data.cleaning import ItemCounts
from spark_mining.data.dataset import Dataset
from spark_mining.data.execution import Execution
from spark_mining.data.query import Constraints, Query
from spark_mining.data.results import Mined
from spark_mining.io.storage import Storage


class Backend(Storage, Tables):
    """Mining is declared here, reading and writing in `Storage`, and work on rows in `Tables`."""

    @abstractmethod
    def mine(
        self, dataset: Dataset, query: Query, execution: Execution
    ) -> tuple[Mined, Callable[[], None] | None]:
        """The result, and the function that releases whatever is held for it.

        The baskets may be an Arrow table on any backend, and ranked rows always come back as one.
        """

    @abstractmethod
    def count_items(self, dataset: Dataset, constraints: Constraints) -> ItemCounts:
        """Clean the baskets of all groups together, and count their items."""

    @abstractmethod
    def count_groups(self, dataset: Dataset) -> int:
        """How many distinct keys the `group_by` columns hold."""


def is_spark(data: Any) -> bool:
    """Whether this is a Spark DataFrame, classic or Connect."""
    return is_instance(data, "DataFrame", "pyspark.sql.dataframe", "pyspark.sql.connect.dataframe")


def is_instance(data: Any, name: str, *modules: str) -> bool:
    """`isinstance` without importing PySpark: a class that was never imported has no instances."""
    return any(isinstance(data, getattr(sys.modules.get(module), name, ())) for module in modules)
