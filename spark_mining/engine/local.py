"""Mining in this process."""

from spark_mining.engine.groups import mine_groups
from spark_mining.engine.mining import mine
from spark_mining.engine.threads import ThreadRunner
from spark_mining.model.dataset import ITEMS, Dataset
from spark_mining.model.execution import Execution
from spark_mining.model.query import Query
from spark_mining.model.report import Mined


def mine_locally(dataset: Dataset, query: Query, execution: Execution) -> Mined:
    if dataset.group_by:
        return mine_groups(dataset.rows, dataset.group_by, query, execution)
    return mine(ThreadRunner(dataset.rows[ITEMS], execution.threads), query, execution)
