"""Mining frequent itemsets for their rules, whose cost then counts against the limits."""

import math
from collections.abc import Iterable

import numpy as np

from spark_mining.data.patterns import Patterns
from spark_mining.miners.itemsets.limits import Wording
from spark_mining.miners.itemsets.objective import CELL_WORK, ItemsetsObjective, cost_of_itemsets
from spark_mining.miners.rules import RuleItemsets, Rules
from spark_mining.search.tasks import Cost

WORDING = Wording(
    subject="The frequent itemsets behind the rules",
    amount="up to {:,.0f} rules",
    counted="rules",
    least_size=2,
)
# Rules are made on one thread, so their work counts twice. An itemset is indexed, and each cut looked up.
_INDEXED_CELL_WORK, _CUT_WORK, _CUT_CELL_WORK, _MATCH_WORK = 200, 800, 60, 30
_INDEXED_ROW_BYTES, _INDEXED_CELL_BYTES = 100, 12
_COUNTLESS = 1 << 60


class RuleItemsetsObjective(ItemsetsObjective):
    goal: RuleItemsets
    wording = WORDING

    def cost_of_rows(self, found: Patterns) -> Cost:
        cost = cost_with_rules(self.goal.rules, *self.sizes_of(found))
        if len(self.search.required):
            # Each itemset has a side that was not mined, to be indexed and then matched with its baskets.
            matches = cost.patterns * float(found.counts.mean())
            cost += Cost(memory=cost.memory / 2, work=matches * _MATCH_WORK)
        return cost


def cost_with_rules(rules: Rules, by_size: np.ndarray, label_bytes: float) -> Cost:
    """`by_size` is how many itemsets have each size. The memory leaves out the rules, as none may pass."""
    rows, cells = float(by_size.sum()), float(by_size @ np.arange(len(by_size)))
    cost = cost_of_itemsets(by_size, label_bytes) + Cost(
        memory=rows * _INDEXED_ROW_BYTES + cells * _INDEXED_CELL_BYTES, work=cells * _INDEXED_CELL_WORK
    )
    for size in np.flatnonzero(by_size).tolist():
        cost += _cost_of_cuts(rules, size) * float(by_size[size])
    return cost


def _cost_of_cuts(rules: Rules, size: int) -> Cost:
    """Of one itemset. The sides of a rule with required items are not mined, so they are cut twice."""
    widths, right = rules.consequent_sizes(size), len(rules.consequent_contains)
    free = size - right - len(rules.antecedent_contains)
    tried = _bounded_sum(math.comb(size, width) for width in widths)
    allowed = _bounded_sum(math.comb(free, width - right) for width in widths)
    work = allowed * (_CUT_WORK + size * _CUT_CELL_WORK) + tried * size * CELL_WORK
    return Cost(rules=allowed, work=work * (1 if free == size else 2))


def _bounded_sum(terms: Iterable[int]) -> int:
    total = 0
    for term in terms:
        if (total := total + term) > _COUNTLESS:
            return _COUNTLESS
    return total
