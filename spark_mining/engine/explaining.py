"""Why a result is empty."""

import math
from dataclasses import replace

from spark_mining.engine.objectives import eligible_scores
from spark_mining.engine.rounds import Rounds
from spark_mining.engine.search import Search
from spark_mining.engine.summary.summarising import ALLOWANCE
from spark_mining.model.baskets import Vocabulary
from spark_mining.model.query import Dofia, Mini, Query
from spark_mining.model.report import Report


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
    standing = rounds.explore(
        replace(search, goal=replace(goal, significance=None), keep=1), allowance=ALLOWANCE / 4
    )
    best = standing.found[0]
    if not len(best):
        return None
    log10_p = -best.scores["score"][0] / math.log(10)
    cutoff = -eligible_scores(search, best.items.sizes)[0] / math.log(10)
    best_found = "best p-value found" if standing.pending else "best p-value"
    return (
        f"No itemset is significant: the {best_found} is 10^{log10_p:.2f}, and the cutoff for its size is "
        f"10^{cutoff:.2f}. To rank them anyway, give `significance` none."
    )
