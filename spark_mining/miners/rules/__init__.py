"""Association rules: if these items, then that one."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from spark_mining.data import checks
from spark_mining.data.checks import option
from spark_mining.data.dataset import SIDES
from spark_mining.data.errors import OptionError
from spark_mining.data.query import Constraints, Goal
from spark_mining.miners.itemsets import Frequent

SIDE_OPTIONS = ("antecedent_contains", "consequent_contains")


@dataclass(kw_only=True)
class Rules(Goal):
    """Every rule whose two sides together are frequent, and that passes these inclusive limits."""

    min_confidence: float = option(0.5, "X", "The least confidence, from 0 to 1.")
    min_lift: float | None = option(None, "X", "The least lift.")
    min_leverage: float | None = option(None, "X", "The least leverage.")
    min_conviction: float | None = option(None, "X", "The least conviction.")
    max_log10_p: float | None = option(None, "X", "The largest p-value, as a power of ten such as -6.")
    antecedent_contains: tuple[Any, ...] = option((), "ITEM...", "An item that the 'if' side must hold.")
    consequent_contains: tuple[Any, ...] = option((), "ITEM...", "An item that the 'then' side must hold.")
    max_consequent_size: int | None = option(1, "N|none", "The most items on the 'then' side.")

    name = "rules"
    is_ranked = False
    measures: ClassVar = {
        **dict.fromkeys(("confidence", "lift", "leverage", "conviction", "log10_p"), float),
        **dict.fromkeys(("antecedent_count", "consequent_count"), int),
    }
    summary = "Association rules: if these items, then that one."
    threshold_help = Frequent.threshold_help
    noun = "rule"
    question = "When a basket holds these items, what else does it tend to hold?"
    meanings: ClassVar = {
        "log10_p": "The chance of seeing the pattern this often by luck, as a power of ten: -6 is one in a "
        "million. Lower is more surprising."
    }
    figure = "confidence"
    caption = (
        "Each dot is a rule. Further right, it is seen in more baskets. Higher up, it is right more often."
    )
    leading_columns = (("confidence", "descending"), ("count", "descending"))
    suggestion_scores = ("confidence", "lift", "leverage", "conviction", "log10_p", "support", "count")

    @property
    def columns(self) -> dict[str, type]:
        return dict.fromkeys(SIDES, list) | {"count": int, "support": float} | self.measures

    def check(self, constraints: Constraints) -> None:
        self.itemsets_needed(constraints)

    def __post_init__(self) -> None:
        self.min_confidence = checks.number("min_confidence", self.min_confidence, most=1)
        for name in ("min_lift", "min_conviction"):
            setattr(self, name, checks.optional(checks.number, name, getattr(self, name)))
        self.min_leverage = checks.optional(_between, "min_leverage", self.min_leverage, -0.25, 0.25)
        self.max_log10_p = checks.optional(_between, "max_log10_p", self.max_log10_p, float("-inf"), 0)
        self.antecedent_contains = tuple(dict.fromkeys(checks.several(self.antecedent_contains)))
        self.consequent_contains = tuple(dict.fromkeys(checks.several(self.consequent_contains)))
        for item in self.antecedent_contains:
            if item in self.consequent_contains:
                raise OptionError(
                    f"{item!r} is in both `antecedent_contains` and `consequent_contains`. "
                    "Remove it from one, or use `must_contain` to allow either side."
                )
        if (most := self.max_consequent_size) is not None:
            least = max(1, len(self.consequent_contains))
            self.max_consequent_size = checks.whole_number("max_consequent_size", most, least)

    def itemsets_needed(self, asked: Constraints) -> Constraints:
        """What to mine: the itemsets that rules are cut from, and the next smaller for their counts."""
        if asked.max_size == 1:
            raise OptionError("A rule has an item on each side, so `max_size` must be at least 2.")
        for name in SIDE_OPTIONS:
            for item in getattr(self, name):
                if item in asked.exclude:
                    raise OptionError(f"{item!r} is in both `{name}` and `exclude`. Remove it from one.")
        required = (*asked.must_contain, *self.antecedent_contains, *self.consequent_contains)
        smallest = asked.min_size - (self.max_consequent_size or asked.min_size)
        return replace(asked, must_contain=tuple(dict.fromkeys(required)), min_size=max(1, smallest))

    def consequent_sizes(self, size: int) -> range:
        """Of the rules that may be cut from an itemset of this size."""
        most = min(size - max(1, len(self.antecedent_contains)), self.max_consequent_size or size)
        return range(max(1, len(self.consequent_contains)), most + 1)


@dataclass(kw_only=True)
class RuleItemsets(Frequent):
    """Frequent itemsets that are mined for their rules, whose cost then counts against the limits."""

    objective = "spark_mining.miners.rules.objective:RuleItemsetsObjective"
    rules: Rules

    def options(self) -> dict[str, Any]:
        return {}


def _between(name: str, value: Any, least: float, most: float) -> float:
    """As `checks.number`, for a measure that can be negative."""
    try:
        real = checks.number(name, value) if value >= 0 else -checks.number(name, -value)
    except (OptionError, TypeError):
        real = float("nan")
    if not least <= real <= most:
        raise OptionError(f"`{name}` must be a number from {least:g} to {most:g}, not {value!r}.")
    return real
