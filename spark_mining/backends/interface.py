"""All that the rest of the package may ask of a place to run."""

from abc import abstractmethod
from collections.abc import Callable

from spark_mining.backends.tables import Tables
from spark_mining.data.dataset import Dataset
from spark_mining.data.execution import Execution
from spark_mining.data.query import Query
from spark_mining.data.results import Mined
from spark_mining.io.storage import Storage


class Backend(Storage, Tables):
    @abstractmethod
    def mine(
        self, dataset: Dataset, query: Query, execution: Execution
    ) -> tuple[Mined, Callable[[], None] | None]:
        """The result, and the function that releases whatever is held for it."""
