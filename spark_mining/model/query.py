"""The question that a run answers. Nothing here affects how the work is divided."""

import math
from dataclasses import asdict, dataclass, field
from fractions import Fraction
from typing import Any, ClassVar

from spark_mining.model import checks
from spark_mining.model.errors import OptionError

OCCUPANCIES = ("harmonic", "arithmetic")
QUALITIES = ("sum", "f1", "product", "occupancy")
BOUNDS = ("auto", "efficient", "tightest", "interval", "none")
NULL_MODELS = ("margins", "paper")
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

    min_support: float | None = None
    min_count: int | None = None
    min_size: int = 1
    max_size: int | None = None
    must_contain: tuple[Any, ...] = ()
    within: tuple[Any, ...] | None = None
    exclude: tuple[Any, ...] = ()
    max_basket_size: int | None = None

    def __post_init__(self) -> None:
        if self.min_support is not None and self.min_count is not None:
            raise OptionError("Give `min_support` or `min_count`, not both.")
        if self.min_support is not None:
            self.min_support = checks.number("min_support", self.min_support, most=1, zero=False)
        if self.min_count is not None:
            self.min_count = checks.whole_number("min_count", self.min_count)
        self.min_size = checks.whole_number("min_size", 1 if self.min_size is None else self.min_size)
        if self.max_size is not None:
            self.max_size = checks.whole_number("max_size", self.max_size, least=self.min_size)
        if self.max_basket_size is not None:
            self.max_basket_size = checks.whole_number("max_basket_size", self.max_basket_size)
        self.must_contain = checks.several(self.must_contain)
        self.exclude = checks.several(self.exclude)
        if self.within is not None:
            self.within = checks.several(self.within)
        for item in self.must_contain:
            if item in self.exclude:
                raise OptionError(f"{item!r} is in both `must_contain` and `exclude`. Remove it from one.")


@dataclass
class Itemsets:
    """Every closed, maximal or frequent itemset, unranked."""

    name: str
    default_support: ClassVar[float | None] = 0.01


@dataclass(kw_only=True)
class Dofia:
    """The k qualified itemsets of highest quality, or all of them if k is None."""

    k: int | None = 10
    min_occupancy: float = 0.0
    occupancy_weight: float = 5.0
    occupancy: str = "harmonic"
    quality: str = "sum"
    closed_only: bool = False
    bound: str = "auto"
    interval_length: int = 4
    name: ClassVar[str] = "dofia"
    default_support: ClassVar[float | None] = 0.005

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


@dataclass(kw_only=True)
class Mini:
    """Up to k surprising closed itemsets, each judged after those before it."""

    k: int = 20
    null_model: str = "margins"
    significance: float | None = 0.05
    max_candidates: int | None = None
    max_steps: int | None = None
    name: ClassVar[str] = "mini"
    default_support: ClassVar[float | None] = None

    def __post_init__(self) -> None:
        self.k = checks.whole_number("k", self.k)
        checks.choice("null_model", self.null_model, NULL_MODELS)
        if self.significance is not None:
            self.significance = checks.number("significance", self.significance, most=1, zero=False)
        if self.max_candidates is not None:
            self.max_candidates = checks.whole_number("max_candidates", self.max_candidates)
        if self.max_steps is not None:
            self.max_steps = checks.whole_number("max_steps", self.max_steps, least=0)


Goal = Itemsets | Dofia | Mini


@dataclass(frozen=True)
class Query:
    goal: Goal
    constraints: Constraints = field(default_factory=Constraints)

    @property
    def chooses_count(self) -> bool:
        """Whether a top-k miner is left to find its own `min_count`."""
        is_top_k = not isinstance(self.goal, Itemsets) and self.goal.k is not None
        return is_top_k and self.constraints.min_count is None and self.constraints.min_support is None

    def min_count(self, baskets: int) -> int:
        """The threshold for data of this size. If the query chooses its own, the lowest that it may."""
        if self.constraints.min_count is not None:
            return self.constraints.min_count
        if self.constraints.min_support is not None:
            return count_for_support(self.constraints.min_support, baskets)
        return max(LOWEST_DEFAULT_COUNT, count_for_support(self.goal.default_support or 0.0, baskets))

    def options(self) -> dict[str, Any]:
        """The query as the keywords that would ask it again."""
        goal = {} if isinstance(self.goal, Itemsets) else asdict(self.goal)
        return goal | asdict(self.constraints)
