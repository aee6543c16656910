"""Association rules from frequent itemsets. Only the lookup of counts is left to the backend."""

import math
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import combinations, islice

import numpy as np
import pyarrow as pa

from spark_mining.backends import backend_for
from spark_mining.backends.sides import Counts, Cuts
from spark_mining.backends.tables import Resources, Tables
from spark_mining.data.cleaning import clean, is_among
from spark_mining.data.dataset import ITEMS, BasketRecords, Rows
from spark_mining.data.errors import LimitError
from spark_mining.data.execution import Execution
from spark_mining.data.group_keys import split_groups
from spark_mining.data.query import Constraints, Query
from spark_mining.data.results import Mined
from spark_mining.kernels.arrays import Ragged
from spark_mining.kernels.binomial import log_tails
from spark_mining.miners.itemsets.limits import ALLOWANCE, Advice, memory_left, trial_limit
from spark_mining.miners.rules import RuleItemsets, Rules
from spark_mining.miners.rules.objective import WORDING, cost_with_rules
from spark_mining.search.groups import group_name
from spark_mining.search.matches import Catalog, Matcher
from spark_mining.search.tasks import Cost

CELLS_PER_BATCH = 1 << 21
_USUAL_LABEL_BYTES = 16


def _conviction(counts: Counts) -> np.ndarray:
    expected_misses = counts.antecedent * (counts.baskets - counts.consequent)
    misses = counts.baskets * (counts.antecedent - counts.both)
    return np.divide(expected_misses, misses, out=np.full(len(misses), np.inf), where=misses > 0)


def _log10_p(counts: Counts) -> np.ndarray:
    """The chance of so many of the antecedent's baskets holding the consequent, at its overall rate."""
    log_rates = np.log(counts.consequent / counts.baskets)
    return log_tails(np.array(counts.both), np.array(counts.antecedent), log_rates) / math.log(10)


# Each ratio is one division of whole numbers, so one that equals a limit is never rounded below it.
_FORMULAS: dict[str, Callable[[Counts], np.ndarray]] = {
    "count": lambda n: n.both,
    "support": lambda n: n.both / n.baskets,
    "confidence": lambda n: n.both / n.antecedent,
    "lift": lambda n: n.both * n.baskets / (n.antecedent * n.consequent),
    "leverage": lambda n: (n.both * n.baskets - n.antecedent * n.consequent) / n.baskets**2,
    "conviction": _conviction,
    "log10_p": _log10_p,
    "antecedent_count": lambda n: n.antecedent,
    "consequent_count": lambda n: n.consequent,
}
_MEASURES = pa.schema({name: pa.int64() if name.endswith("count") else pa.float64() for name in _FORMULAS})
# A rule's measures, the offsets of its sides and its own three numbers. The labels come on top.
_RULE_BYTES = 8 * len(_MEASURES) + 8 + 12


@dataclass
class Derivation:
    """The `RulePlan` that turns the itemsets of `goal.itemsets_needed(asked)` into rules."""

    goal: Rules
    asked: Constraints = field(default_factory=Constraints)
    max_patterns: int = Execution.max_patterns
    _room: float = field(default=np.inf, init=False)
    """The bytes of memory that were left once the itemsets were indexed."""

    schema = _MEASURES
    ranking = tuple(name for name, _ in Rules.leading_columns)

    def derive(self, backend: Tables, itemsets: Mined, baskets: Rows, held: Resources) -> tuple[Rows, int]:
        """The rules and their number. A `LimitError` says what would fit."""
        try:
            with backend.working("rules: count both sides"):
                return self._derive(backend, itemsets, baskets, held)
        except (LimitError, MemoryError) as error:
            traceback.clear_frames(error.__traceback__)  # Frees the rules that were made.
            cause = error if isinstance(error, LimitError) else "The rules would not fit in memory."
            raise LimitError(f"{cause} {self._advice(itemsets)}") from None

    def _derive(self, backend: Tables, itemsets: Mined, baskets: Rows, held: Resources) -> tuple[Rows, int]:
        sides, complete = backend.side_counts(itemsets, self), itemsets.report.complete
        if not (complete and self.mines_every_side):
            sides.count_missing(baskets, single_items_only=not complete)  # Time is up, so only the cheapest.
        self._room = memory_left()
        rules, (found,) = backend.keep(sides.rules(), held)
        self.check_size(found)
        return rules, found

    @property
    def mines_every_side(self) -> bool:
        """Whether a search that runs to its end finds each side of every rule among its itemsets."""
        mined = self.goal.itemsets_needed(self.asked)
        return not mined.must_contain and mined.min_size == 1

    @property
    def bounds(self) -> tuple[float, int | None]:
        return self.goal.min_confidence, self.goal.max_consequent_size

    def cuts(self, catalog: Catalog) -> Iterator[Cuts]:
        return _cuts_of(catalog, self.goal, self.asked.min_size)

    def count_in(self, baskets: pa.Table, sides: Matcher) -> np.ndarray:
        """How many baskets hold each side, out of those that were mined."""
        if self.asked.max_basket_size is not None:
            baskets = baskets.filter(clean(BasketRecords.of(baskets), self.asked).kept)
        return sides.count(baskets)

    def passing(self, counts: Counts) -> np.ndarray:
        kept = np.arange(len(counts.both))
        for name in ("confidence", "lift", "leverage", "conviction"):
            if (least := getattr(self.goal, f"min_{name}")) is not None:
                kept = kept[_FORMULAS[name](counts.take(kept)) >= least]
        if self.goal.max_log10_p is not None:
            kept = kept[_log10_p(counts.take(kept)) <= self.goal.max_log10_p]
        return kept

    def measure(self, name: str, counts: Counts) -> np.ndarray:
        return _FORMULAS[name](counts)

    def check_size(self, rules: int, label_bytes: float | None = None) -> None:
        if rules > self.max_patterns:
            raise LimitError(f"There are more than {self.max_patterns:,} rules, the limit of `max_patterns`.")
        if label_bytes is not None and rules * _RULE_BYTES + label_bytes > self._room:
            raise MemoryError

    def _advice(self, itemsets: Mined) -> str:
        """What fits, where the itemsets did and their rules do not."""
        shapes = backend_for(itemsets.rows).count_by_size(itemsets.rows, [*itemsets.group_by, "count"])
        counts, sizes, numbers = (column.to_numpy() for column in shapes.columns[-3:])
        limit = Cost(patterns=self.max_patterns, memory=memory_left())

        def cost_of(kept: np.ndarray) -> Cost:
            return cost_with_rules(self.goal, np.bincount(sizes[kept], numbers[kept]), _USUAL_LABEL_BYTES)

        def trial(min_count: int, max_size: int, share: float) -> Cost | None:
            cost = cost_of((counts >= min_count) & (sizes <= max_size))
            return None if cost.exceeds(trial_limit(limit, ALLOWANCE * share)) else cost

        query = Query(RuleItemsets(rules=self.goal), self.goal.itemsets_needed(self.asked))
        baskets = None if itemsets.group_by else itemsets.report.baskets
        advice = Advice(trial, query, WORDING, itemsets.report.min_count, int(counts.max(initial=0)), baskets)
        sentence = f"{advice.sentence()} Or raise `min_confidence`."
        if not itemsets.group_by:
            return sentence
        rows = pa.table([*shapes.columns[:-3], np.arange(len(shapes))], [*itemsets.group_by, ITEMS])
        keys, groups = split_groups(rows, itemsets.group_by)
        largest = int(np.argmax([cost_of(group[ITEMS].to_numpy()).rules for group in groups]))
        return f"The group {group_name(keys, largest)} has the most candidates. {sentence}"


def _cuts_of(catalog: Catalog, goal: Rules, min_size: int) -> Iterator[Cuts]:
    """Every cut that the goal allows, in batches of bounded size. All itemsets hold its required items."""
    itemsets = catalog.lists[ITEMS]
    sizes = itemsets.sizes
    barred_left = is_among(catalog.codebook.labels, goal.consequent_contains)
    barred_right = is_among(catalog.codebook.labels, goal.antecedent_contains)
    for size in (min_size + np.flatnonzero(np.bincount(sizes)[min_size:])).tolist():
        rows = np.flatnonzero(sizes == size)
        for left, right in _column_choices(size, goal):
            step = max(1, CELLS_PER_BATCH // (len(left) * size))
            for start in range(0, len(rows), step):
                some = rows[start : start + step]
                matrix = itemsets.values[itemsets.offsets[some, None] + np.arange(size)]
                antecedents = matrix[:, left].reshape(-1, left.shape[1])
                consequents = matrix[:, right].reshape(-1, right.shape[1])
                sources = np.repeat(some, len(left))
                if goal.antecedent_contains or goal.consequent_contains:
                    allowed = ~(barred_left[antecedents].any(1) | barred_right[consequents].any(1))
                    sources = sources[allowed]
                    antecedents, consequents = antecedents[allowed], consequents[allowed]
                yield Cuts(sources, _as_ragged(antecedents), _as_ragged(consequents))


def _column_choices(size: int, goal: Rules) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pairs of matrices, whose rows are the positions that go to the antecedent and to the consequent."""
    for width in goal.consequent_sizes(size):
        choices = combinations(range(size), width)
        while some := list(islice(choices, max(1, CELLS_PER_BATCH // size))):
            right = np.array(some)
            others = np.ones((len(right), size), bool)
            np.put_along_axis(others, right, False, axis=1)
            yield np.nonzero(others)[1].reshape(len(right), size - width), right


def _as_ragged(matrix: np.ndarray) -> Ragged:
    return Ragged(np.arange(len(matrix) + 1) * matrix.shape[1], np.ascontiguousarray(matrix).reshape(-1))
