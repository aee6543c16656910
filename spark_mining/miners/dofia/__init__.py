"""DOFIA: the itemsets that are common and fill most of their baskets."""

from dataclasses import dataclass
from typing import ClassVar

from spark_mining.data import checks
from spark_mining.data.query import Goal

OCCUPANCIES = ("harmonic", "arithmetic")
QUALITIES = ("sum", "f1", "product", "occupancy")
BOUNDS = ("auto", "efficient", "tightest", "interval", "none")


@dataclass(kw_only=True)
class Dofia(Goal):
    """The k qualified itemsets of highest quality, or all of them if k is None."""

    k: int | None = 10
    min_occupancy: float = 0.0
    occupancy_weight: float = 5.0
    occupancy: str = "harmonic"
    quality: str = "sum"
    closed_only: bool = False
    bound: str = "auto"
    interval_length: int = 4

    name = "dofia"
    objective = "spark_mining.miners.dofia.objective:DofiaObjective"
    default_support = 0.005
    measures: ClassVar = {"occupancy": float, "quality": float}
    filters = ("min_occupancy",)

    def __post_init__(self) -> None:
        if self.k is not None:
            self.k = checks.whole_number("k", self.k)
        self.min_occupancy = checks.number("min_occupancy", self.min_occupancy, most=1)
        self.occupancy_weight = checks.number("occupancy_weight", self.occupancy_weight)
        self.closed_only = checks.flag("closed_only", self.closed_only)
        self.interval_length = checks.whole_number("interval_length", self.interval_length)
        checks.choice("occupancy", self.occupancy, OCCUPANCIES)
        checks.choice("quality", self.quality, QUALITIES)
        checks.choice("bound", self.bound, BOUNDS)
