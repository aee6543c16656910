"""MINI: a short summary of the itemsets that chance explains worst."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, ClassVar

from spark_mining.data import checks
from spark_mining.data.checks import option
from spark_mining.data.query import Goal

NULL_MODELS = {
    "margins": "spark_mining.miners.mini.margins:MarginsObjective",
    "paper": "spark_mining.miners.mini.paper:PaperObjective",
}


@dataclass(kw_only=True)
class Mini(Goal):
    """Up to k surprising closed itemsets, each judged after those before it."""

    k: int = option(20, "N", "The most patterns to pick.")
    null_model: str = option(
        "margins", NULL_MODELS, "What chance keeps. The paper's finds false patterns in shop data."
    )
    significance: float | None = option(0.05, "X|none", "Skip patterns that could be noise at this level.")
    max_candidates: int | None = option(
        None, "N", "Re-rank only this many candidates. The result may not be exact."
    )
    max_steps: int | None = option(None, "N", "Stop re-ranking after this many steps.")

    name = "mini"
    measures: ClassVar = {"expected_count": float, "log10_p_initial": float, "log10_p": float, "exact": bool}
    format_1_options: ClassVar = {"null_model": "paper"}
    summary = "Patterns that chance explains worst, without repeats."
    noun = "MINI pick"
    question = (
        "Which items go together far more often than chance explains? Each pick is judged after those "
        "above it are known, so it does not repeat them."
    )
    figure = "tiles"
    caption = (
        "Left: the baskets stand side by side, and blue marks those that hold the pick, so blue above "
        "blue means the same baskets. Right: a line shows how much of a pick's surprise the "
        "earlier picks explain."
    )
    suggestion_scores = ("log10_p", "log10_p_initial", "support", "count")

    @property
    def columns(self) -> dict[str, type]:
        return super().columns | ({"lift": float, "also": list} if self.null_model == "margins" else {})

    def objective_class(self) -> Any:
        return resolve_name(NULL_MODELS[self.null_model])

    def __post_init__(self) -> None:
        self.k = checks.whole_number("k", self.k)
        checks.choice("null_model", self.null_model, NULL_MODELS)
        if self.significance is not None:
            self.significance = checks.number("significance", self.significance, most=1, zero=False)
        if self.max_candidates is not None:
            self.max_candidates = checks.whole_number("max_candidates", self.max_candidates)
        if self.max_steps is not None:
            self.max_steps = checks.whole_number("max_steps", self.max_steps, least=0)
