"""Mining in this process."""

from spark_mining.backends.interface import Backend
from spark_mining.backends.tables import LocalTables
from spark_mining.data.dataset import ITEMS, Dataset
from spark_mining.data.execution import Execution
from spark_mining.data.query import Query
from spark_mining.data.results import Mined
from spark_mining.io.storage import LocalStorage
from spark_mining.search.groups import mine_groups
from spark_mining.search.job import mine
from spark_mining.search.runner import ThreadRunner


class LocalBackend(LocalStorage, LocalTables, Backend):
    def mine(self, dataset: Dataset, query: Query, execution: Execution) -> tuple[Mined, None]:
        if dataset.group_by:
            return mine_groups(dataset.rows, dataset.group_by, query, execution), None
        return mine(ThreadRunner(dataset.rows[ITEMS], execution.threads), query, execution), None
