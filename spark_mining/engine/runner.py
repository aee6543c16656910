"""What the engine needs from a place to run."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from spark_mining.engine.search import Search
from spark_mining.model.baskets import Baskets, Census, IndexedBaskets, Vocabulary
from spark_mining.model.dataset import Rows
from spark_mining.model.query import Query
from spark_mining.model.tasks import Outcome, Task

Value = TypeVar("Value")


class Runner(Protocol):
    """Holds one data set, and runs the engine's functions where its baskets are."""

    name: str
    slots: int
    """How many tasks run at once."""
    round_cost: int
    """The work that one slot could do in the time it takes to start a round."""
    scans_locally: bool
    """Whether `scan` is cheap enough to call for a few itemsets at a time."""

    def census(self, query: Query) -> Census:
        """Clean the baskets and count their items."""

    def load(self, vocabulary: Vocabulary) -> None:
        """Encode the baskets. It is called once, after `census`."""

    def fingerprint(self) -> int:
        """The sum, modulo 2^64, of `encoding.fingerprint` over the loaded baskets."""

    def gather(self, cells: int) -> Baskets:
        """The loaded baskets, merged: all of them, or a `sampling.below` of more than this many cells."""

    def on_driver(self, baskets: Baskets) -> "Runner":
        """A runner that holds these baskets, from `gather`, in this process."""

    def run(self, search: Search, tasks: Sequence[Task]) -> list[Outcome]:
        """Apply `worker.run_task` to every task. The first tasks are the heaviest.

        For an unranked search the runner keeps `Outcome.found`, for `itemsets`, and need not return it.
        """

    def itemsets(self, search: Search, vocabulary: Vocabulary) -> Rows:
        """All that unranked rounds found, through `decoding.itemset_batches`, in order of position."""

    def scan(self, measure: Callable[[IndexedBaskets], Value], add: Callable[[Value, Value], Value]) -> Value:
        """`measure` of each part of the loaded baskets, added up."""
