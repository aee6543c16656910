"""The question that a run answers. Nothing here affects how the work is divided."""

import math
from dataclasses import asdict, dataclass, field
from fractions import Fraction
from pkgutil import resolve_name
from typing import Any, ClassVar

from spark_mining.data.checks import number, option, optional, several, whole_number
from spark_mining.data.errors import OptionError

LOWEST_DEFAULT_COUNT = 2


def as_decimal(value: float) -> Fraction:
    """The decimal that the user wrote, rather than the float nearest to it."""
    return Fraction(repr(value))


def count_for_support(support: float, baskets: int) -> int:
    """The fewest of `baskets` that reach `support`. A float that is exactly c / n means c."""
    nearest = round(support * baskets)
    if baskets and nearest / baskets == support:
        return nearest
    return max(1, math.ceil(as_decimal(support) * baskets))


@dataclass(kw_only=True)
class Constraints:
    """The options that every miner shares and that change its result."""

    min_support: float | None = option(
        None, "X", "The least share of baskets that hold a pattern, such as 0.01."
    )
    min_count: int | None = option(None, "N", "The same as a number of baskets.")
    min_size: int = option(1, "N", "The fewest items in a pattern.")
    max_size: int | None = option(None, "N", "The most items in a pattern.")
    must_contain: tuple[Any, ...] = option((), "ITEM...", "An item that every pattern holds.")
    within: tuple[Any, ...] | None = option(None, "ITEM...", "Patterns hold only these items.")
    exclude: tuple[Any, ...] = option((), "ITEM...", "Remove this item from the data first.")
    max_basket_size: int | None = option(None, "N", "Drop baskets with more items than this.")

    def __post_init__(self) -> None:
        if self.min_support is not None and self.min_count is not None:
            raise OptionError("Give `min_support` or `min_count`, not both.")
        self.min_support = optional(number, "min_support", self.min_support, most=1, zero=False)
        self.min_count = optional(whole_number, "min_count", self.min_count)
        self.min_size = whole_number("min_size", 1 if self.min_size is None else self.min_size)
        self.max_size = optional(whole_number, "max_size", self.max_size, least=self.min_size)
        self.max_basket_size = optional(whole_number, "max_basket_size", self.max_basket_size)
        self.must_contain = several(self.must_contain)
        self.exclude = several(self.exclude)
        if self.within is not None:
            self.within = several(self.within)
        for item in self.must_contain:
            if item in self.exclude:
                raise OptionError(f"{item!r} is in both `must_contain` and `exclude`. Remove it from one.")


@dataclass(kw_only=True)
class Goal:
    """A miner's specification. Its fields are the miner's own options, with their defaults and checks.

    Commands, job keys, Params and the report page all derive from it, so it must be quick to import.
    """

    name: ClassVar[str]
    objective: ClassVar[str]
    """Its `search.objective.Objective`, as module:class, which is imported only to mine."""
    is_ranked: ClassVar[bool] = True
    default_support: ClassVar[float] = 0.0
    """Without a threshold it is this or, for a top k, the lowest that fits a budget and is at least this."""
    measures: ClassVar[dict[str, type]] = {}
    """The columns that follow `items`, `count` and `support`. `list` stands for a list of items."""
    filters: ClassVar[tuple[str, ...]] = ()
    """Its options that can leave a result empty."""
    format_1_options: ClassVar[dict[str, Any]] = {}
    """Options that stored files of format 1 lack, with the values that then applied."""

    summary: ClassVar[str]
    """A line for the command's help."""
    threshold_help: ClassVar[str] = "It needs no threshold, and says which --min-count it chose."
    noun: ClassVar[str] = "pattern"
    """What one row is."""
    headline: ClassVar[str] = "{rows} from {baskets}"
    question: ClassVar[str] = ""
    """What it answers, for the top of the report page."""
    meanings: ClassVar[dict[str, str]] = {}
    """Of its columns, where report/wording.py has none or another."""
    figure: ClassVar[str] = "bars"
    """One of the kinds in report/figures.py."""
    caption: ClassVar[str] = (
        "The first itemsets with their counts, and how many itemsets there are of each size."
    )
    leading_columns: ClassVar[tuple[tuple[str, str], ...]] = (("rank", "ascending"),)
    """The sort keys that put the rows most worth seeing first."""
    suggestion_scores: ClassVar[tuple[str, ...]] = ("support", "count")
    """The columns that `suggest` can go by, the default first."""

    def check(self, constraints: Constraints) -> None:
        """Refuse shared options that conflict with its own, before a long read."""

    @property
    def top_k(self) -> int | None:
        return getattr(self, "k", None)

    @property
    def columns(self) -> dict[str, type]:
        rank: dict[str, type] = {"rank": int} if self.is_ranked else {}
        return rank | {"items": list, "count": int, "support": float} | self.measures

    def objective_class(self) -> Any:
        return resolve_name(self.objective)

    def options(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Query:
    goal: Goal
    constraints: Constraints = field(default_factory=Constraints)

    @property
    def chooses_count(self) -> bool:
        """Whether a top-k miner is left to find its own `min_count`."""
        thresholds = (self.constraints.min_count, self.constraints.min_support)
        return self.goal.top_k is not None and thresholds == (None, None)

    def min_count(self, baskets: int) -> int:
        """The threshold for data of this size. If the query chooses its own, the lowest that it may."""
        if self.constraints.min_count is not None:
            return self.constraints.min_count
        if self.constraints.min_support is not None:
            return count_for_support(self.constraints.min_support, baskets)
        return max(LOWEST_DEFAULT_COUNT, count_for_support(self.goal.default_support, baskets))

    def options(self) -> dict[str, Any]:
        """The query as the keywords that would ask it again."""
        return self.goal.options() | asdict(self.constraints)
