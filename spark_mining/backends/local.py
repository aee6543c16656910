"""Mining in this process."""

import pyarrow as pa

from spark_mining.backends.interface import Backend
from spark_mining.backends.tables import LocalTables
from spark_mining.data.cleaning import ItemCounts, clean, count_items_in
from spark_mining.data.dataset import BasketRecords, Dataset
from spark_mining.data.execution import Execution
from spark_mining.data.query import Constraints, Query
from spark_mining.data.results import Mined
from spark_mining.io.storage import LocalStorage
from spark_mining.search.groups import mine_groups
from spark_mining.search.job import mine
from spark_mining.search.runner import ThreadRunner


class LocalBackend(LocalStorage, LocalTables, Backend):
    def mine(self, dataset: Dataset, query: Query, execution: Execution) -> tuple[Mined, None]:
        if dataset.group_by:
            return mine_groups(dataset.rows, dataset.group_by, query, execution), None
        return mine(ThreadRunner(BasketRecords.of(dataset.rows), execution.threads), query, execution), None

    def count_items(self, dataset: Dataset, constraints: Constraints) -> ItemCounts:
        return count_items_in(clean(BasketRecords.of(dataset.rows), constraints))

    def count_groups(self, dataset: Dataset) -> int:
        rows: pa.Table = dataset.rows
        return len(rows.group_by(list(dataset.group_by)).aggregate([]))
