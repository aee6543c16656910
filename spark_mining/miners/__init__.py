"""A folder for each miner. Its `__init__.py` holds the specification, which is registered here."""

from typing import TypeVar

from spark_mining.data.query import Goal
from spark_mining.miners.dofia import Dofia
from spark_mining.miners.itemsets import Closed, Frequent, Maximal
from spark_mining.miners.mini import Mini
from spark_mining.miners.recommend import Evaluate, Recommend
from spark_mining.miners.rules import Rules

Specification = TypeVar("Specification", bound=type[Goal])

SPECIFICATIONS: dict[str, type[Goal]] = {
    each.name: each for each in (Dofia, Mini, Closed, Maximal, Frequent, Rules, Recommend, Evaluate)
}
"""By the name of the function, the command and `report.miner`."""


def register(specification: Specification) -> Specification:
    """A class decorator for a miner that lives outside this package."""
    SPECIFICATIONS[specification.name] = specification
    return specification


def spec_of(name: str) -> type[Goal]:
    return SPECIFICATIONS[name]
