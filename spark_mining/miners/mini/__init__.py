"""MINI: a short summary of the itemsets that chance explains worst."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, ClassVar

from spark_mining.data import checks
from spark_mining.data.query import Goal

NULL_MODELS = {
    "margins": "spark_mining.miners.mini.margins:MarginsObjective",
    "paper": "spark_mining.miners.mini.paper:PaperObjective",
}


@dataclass(kw_only=True)
class Mini(Goal):
    """Up to k surprising closed itemsets, each judged after those before it."""

    k: int = 20
    null_model: str = "margins"
    significance: float | None = 0.05
    max_candidates: int | None = None
    max_steps: int | None = None

    name = "mini"
    measures: ClassVar = {"expected_count": float, "log10_p_initial": float, "log10_p": float, "exact": bool}
    format_1_options: ClassVar = {"null_model": "paper"}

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
