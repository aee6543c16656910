"""One mining job on any runner, phase by phase."""

import math
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace

import numpy as np

from spark_mining.data.cleaning import MAX_DISTINCT_ITEMS, TOP_ITEMS, ItemCounts
from spark_mining.data.encoding import Vocabulary, choose_vocabulary
from spark_mining.data.errors import InputError
from spark_mining.data.execution import Execution
from spark_mining.data.query import Query
from spark_mining.data.results import Mined, Report
from spark_mining.search.checkpoints import Checkpoints
from spark_mining.search.objective import Search
from spark_mining.search.rounds import Rounds
from spark_mining.search.runner import Runner


@dataclass
class Run:
    """A job whose baskets are counted and loaded, as a miner's objective gets it."""

    query: Query
    counts: ItemCounts
    vocabulary: Vocabulary
    rounds: Rounds
    report: Report
    why_empty: str = ""
    """A miner sets this if it knows a better reason for an empty result than the thresholds."""

    def phase(self, name: str) -> AbstractContextManager[None]:
        return _phase(name, self.report, self.rounds.execution)


def deadline_of(execution: Execution) -> float:
    return time.time() + (execution.time_limit or math.inf)


def require_baskets(baskets: int, execution: Execution) -> None:
    if not baskets and not execution.allow_empty:
        raise InputError("The input has no baskets. If that is expected, set `allow_empty`.")


def mine(runner: Runner, query: Query, execution: Execution, deadline: float | None = None) -> Mined:
    """Mine the runner's baskets as one data set. Groups of one job pass the `deadline` they share."""
    deadline = deadline or deadline_of(execution)
    report = Report(miner=query.goal.name, runner=runner.name)
    with _phase("count", report, execution):
        counts = runner.count_items(query)
        _record_counts(counts, query, report, execution)
    with _phase("encode", report, execution):
        vocabulary = choose_vocabulary(counts, query.constraints, report.min_count)
        runner.load(vocabulary)

    search = Search.of(query, vocabulary, report.min_count)
    longest = min(search.longest, max(counts.basket_lengths, default=0))
    search = replace(search, longest=longest, max_patterns=execution.max_patterns, deadline=deadline)
    rounds = Rounds(runner, execution, advice=_advice(counts.basket_lengths) if execution.progress else "")
    if execution.checkpoint is not None and query.goal.is_ranked:
        rounds.checkpoints = Checkpoints(execution.checkpoint, query, vocabulary, runner.fingerprint())
    elif execution.checkpoint is not None:
        report.notes.append("Only ranked miners write checkpoints, so `checkpoint` was not used.")

    run = Run(query, counts, vocabulary, rounds, report)
    mined = search.objective.mine(run)
    report.complete = report.stop_reason != "time_limit"
    if not report.patterns and report.complete:
        report.notes.append(run.why_empty or _why_empty(query, report))
    report.nodes, report.counters = rounds.counters.pop("nodes"), rounds.counters
    return mined


def _record_counts(counts: ItemCounts, query: Query, report: Report, execution: Execution) -> None:
    require_baskets(counts.baskets, execution)
    if counts.distinct_items > MAX_DISTINCT_ITEMS:
        raise InputError(
            f"The input has {counts.distinct_items:,} distinct items, and the limit is "
            f"{MAX_DISTINCT_ITEMS:,}. Check that the item column does not hold row ids."
        )
    report.baskets, report.items = counts.baskets, counts.distinct_items
    report.min_count = query.min_count(counts.baskets)
    report.dropped, report.basket_lengths = dict(counts.dropped), dict(sorted(counts.basket_lengths.items()))
    report.top_items = counts.commonest(TOP_ITEMS)


@contextmanager
def _phase(name: str, report: Report, execution: Execution) -> Iterator[None]:
    if execution.progress:
        execution.progress(name, None)
    started = time.perf_counter()
    yield
    report.timings[name] = time.perf_counter() - started


def _advice(basket_lengths: dict[int, int]) -> str:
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


def _why_empty(query: Query, report: Report) -> str:
    threshold = f"the threshold of {report.min_count:,}"
    if not report.top_items:
        return "There are no patterns, because the input has no items."
    item, count = report.top_items[0]
    if count < report.min_count:
        return (
            f"There are no patterns: the commonest item, {item!r}, is in {count:,} of "
            f"{report.baskets:,} baskets, below {threshold}. Lower `min_count` or `min_support`."
        )
    options = query.options()
    limits = [name for name in ("must_contain", "max_size") if options[name]]
    limits += ["within"] * (options["within"] is not None) + ["min_size"] * (options["min_size"] > 1)
    limits += [name for name in query.goal.filters if options[name]]
    named = " and ".join(f"`{name}`" for name in limits)
    return f"There are no patterns: no itemset that reaches {threshold} also meets {named}."
