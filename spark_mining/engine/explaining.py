"""Why a result is empty, or slow to come."""

import math
from dataclasses import replace

import numpy as np

from spark_mining.engine.counts import BUDGET
from spark_mining.engine.objectives import eligible_scores
from spark_mining.engine.rounds import Rounds
from spark_mining.engine.search import Search
from spark_mining.engine.summary.summarising import no_picks
from spark_mining.model.baskets import Vocabulary
from spark_mining.model.query import Dofia, Mini, Query
from spark_mining.model.report import Report


def long_basket_advice(basket_lengths: dict[int, int]) -> str:
    """Names `max_basket_size` if the longest 5% of the baskets hold most of the triples of items."""
    lengths, baskets = np.array(sorted(basket_lengths.items()), float).reshape(-1, 2).T
    is_long = np.cumsum(baskets) - baskets >= 0.95 * baskets.sum()
    triples = baskets * lengths**3
    if triples[is_long].sum() <= 0.6 * triples.sum():
        return ""
    usual = int(lengths[~is_long].max())
    return (
        f"The {int(baskets[is_long].sum()):,} baskets of over {usual:,} items hold most of the itemsets. "
        f"A `max_basket_size` of {usual} would leave them out, and shorten the search."
    )


def why_empty(rounds: Rounds, search: Search, query: Query, vocabulary: Vocabulary, report: Report) -> str:
    goal, threshold = query.goal, f"the threshold of {report.min_count:,}"
    if not report.top_items:
        return "There are no patterns, because the input has no items."
    item, count = report.top_items[0]
    if count < report.min_count:
        return (
            f"There are no patterns: the commonest item, {item!r}, is in {count:,} of "
            f"{report.baskets:,} baskets, below {threshold}. Lower `min_count` or `min_support`."
        )
    if isinstance(goal, Mini) and goal.significance is not None and len(vocabulary.labels):
        reason = _none_significant(rounds, replace(search, min_count=report.min_count), goal)
        if reason:
            return reason
    options = query.options()
    limits = [name for name in ("must_contain", "max_size") if options[name]]
    limits += ["within"] * (options["within"] is not None) + ["min_size"] * (search.min_size > 1)
    limits += ["min_occupancy"] * (isinstance(goal, Dofia) and goal.min_occupancy > 0)
    named = " and ".join(f"`{name}`" for name in limits)
    return f"There are no patterns: no itemset that reaches {threshold} also meets {named}."


def _none_significant(rounds: Rounds, search: Search, goal: Mini) -> str | None:
    unchecked = replace(search, goal=replace(goal, significance=None), keep=1, cover=no_picks(search))
    standing = replace(rounds, allowance=BUDGET / 8).explore(unchecked)
    best = standing.found[0]
    if not len(best):
        return None
    log10_p = -best.scores["score"][0] / math.log(10)
    cutoff = -eligible_scores(search, best.items.sizes)[0] / math.log(10)
    best_found = "best p-value found" if standing.pending else "best p-value"
    values = f"10^{log10_p:.2f}, and the cutoff for its size is 10^{cutoff:.2f}"
    if search.margins is not None:
        values = f"{10 ** min(0, log10_p):.2g}, after the correction for the number of itemsets"
    return (
        f"No itemset is significant: the {best_found} is {values}. "
        "To rank them anyway, give `significance` none."
    )
