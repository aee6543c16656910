"""A whole ranked miner in one file, as docs/architecture.md describes it."""

from dataclasses import dataclass
from typing import ClassVar

from spark_mining.data import checks
from spark_mining.data.checks import option
from spark_mining.data.query import Goal
from spark_mining.search.top_k import TopK


@dataclass(kw_only=True)
class Area(Goal):
    k: int = option(5, "N", "How many tiles.")
    power: float = option(1.0, "X", "How much the size counts against the count.")

    name = "area"
    objective = "tests.toy_miner:AreaObjective"
    measures: ClassVar = {"score": float}
    meanings: ClassVar = {"score": "The count times a power of the size."}
    summary = "The closed itemsets that cover most cells."
    noun = "tile"

    def __post_init__(self):
        self.k, self.power = checks.whole_number("k", self.k), checks.number("power", self.power)


class AreaObjective(TopK[Area]):
    def scorer(self, data):
        return lambda found, threshold: (
            found.scored(score=found.counts * found.items.sizes**self.goal.power),
            0,
        )
