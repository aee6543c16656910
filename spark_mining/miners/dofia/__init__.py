"""DOFIA: the itemsets that are common and fill most of their baskets."""

from dataclasses import dataclass
from typing import ClassVar

from spark_mining.data import checks
from spark_mining.data.checks import option
from spark_mining.data.query import Goal

OCCUPANCIES = ("harmonic", "arithmetic")
QUALITIES = ("sum", "f1", "product", "occupancy")
BOUNDS = ("auto", "efficient", "tightest", "interval", "none")


@dataclass(kw_only=True)
class Dofia(Goal):
    """The k qualified itemsets of highest quality, or all of them if k is None."""

    k: int | None = option(10, "N|all", "How many patterns.")
    min_occupancy: float = option(
        0.0, "X", "The least share of its baskets that a pattern fills, from 0 to 1."
    )
    occupancy_weight: float = option(5.0, "X", "How much occupancy counts against support.")
    occupancy: str = option("harmonic", OCCUPANCIES, "How occupancy is averaged over baskets.")
    quality: str = option("sum", QUALITIES, "How support and occupancy make one score.")
    closed_only: bool = option(False, "", "Leave out a pattern if a larger one has the same count.")
    bound: str = option("auto", BOUNDS, "The pruning bound. It changes the work, never the result.")
    interval_length: int = option(4, "N", "The step of the interval bound.")

    name = "dofia"
    objective = "spark_mining.miners.dofia.objective:DofiaObjective"
    default_support = 0.005
    measures: ClassVar = {"occupancy": float, "quality": float}
    filters = ("min_occupancy",)
    summary = "Patterns that are common and fill most of their baskets."
    threshold_help = "The default --min-support is 0.005, or more where that would take too long."
    noun = "DOFIA pattern"
    question = "Which sets of items are common and also make up most of the baskets they are in?"
    figure = "occupancy"
    caption = (
        "Each dot is a pattern. Further right, more baskets hold it. "
        "Higher up, those baskets hold little else."
    )
    suggestion_scores = ("quality", "occupancy", "support", "count")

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
