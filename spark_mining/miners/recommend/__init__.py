"""DOFIA's application: the best itemset within each of many offers, and its leave-one-out evaluation."""

from dataclasses import dataclass
from typing import Any, ClassVar

from spark_mining.data import checks
from spark_mining.data.checks import option
from spark_mining.data.query import Goal

METHODS = ("dofia", "maximal")


@dataclass(kw_only=True)
class Recommend(Goal):
    """It also takes DOFIA's options, except `k`."""

    method: str = option("dofia", METHODS, "The best pattern by DOFIA, or the largest maximal one.")

    name = "recommend"
    is_ranked = False
    summary = "The best pattern of INPUT within each of --queries."
    noun = "recommendation"
    question = "Of the items on offer in each query, which set would past baskets suggest?"
    figure = "answers"
    caption = "The sets that were recommended most often."
    leading_columns: ClassVar[tuple[tuple[str, str], ...]] = ()

    def __post_init__(self) -> None:
        checks.choice("method", self.method, METHODS)

    @property
    def columns(self) -> dict[str, type]:
        """Without those that are carried over from the queries."""
        return {"query": list} | super().columns | {"occupancy": float, "quality": float}


@dataclass(kw_only=True)
class Evaluate(Recommend):
    available: str | None = option(
        None, "COLUMN", "The list of what was on offer to each basket. By default, every item."
    )
    weights: Any = option(None, "ITEM=X...", "How much an item counts. The others count 1.")

    name = "evaluate"
    summary = "Leave-one-out precision, recall and F1 of recommend."
    headline = "Recommendations tested on {baskets}"
    question = "If each basket is hidden in turn, how well does a recommendation from the others match it?"
    figure = "scores"
    caption = "Each measure runs from 0% to 100%, and higher is better."
    leading_columns = (("baskets", "descending"),)

    @property
    def columns(self) -> dict[str, type]:
        return {"baskets": int, "answered": int, "precision": float, "recall": float, "f1": float}
