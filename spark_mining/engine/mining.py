"""One mining job on any runner, phase by phase."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.engine import decoding, explaining
from spark_mining.engine.checkpoints import Checkpoints
from spark_mining.engine.cleaning import MAX_DISTINCT_ITEMS
from spark_mining.engine.encoding import choose_vocabulary
from spark_mining.engine.limits import within_limits
from spark_mining.engine.rounds import Rounds
from spark_mining.engine.runner import Runner
from spark_mining.engine.search import Search
from spark_mining.engine.summary.probing import summarise_at_lowest_count
from spark_mining.engine.summary.summarising import summarise
from spark_mining.model.arrow import to_arrow, to_numpy
from spark_mining.model.baskets import Census, Vocabulary
from spark_mining.model.errors import InputError
from spark_mining.model.execution import Execution
from spark_mining.model.patterns import Patterns
from spark_mining.model.query import Dofia, Mini, Query
from spark_mining.model.report import Mined, Report

TOP_ITEMS = 20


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
        census = runner.census(query)
        _record_census(census, query, report, execution)
    with _phase("encode", report, execution):
        vocabulary = choose_vocabulary(census, query.constraints, report.min_count)
        runner.load(vocabulary)

    search = Search.of(query, vocabulary, report.min_count)
    longest = min(search.longest, max(census.basket_lengths, default=0))
    search = replace(search, longest=longest, max_patterns=execution.max_patterns, deadline=deadline)
    if isinstance(query.goal, Dofia) and (search.keep or 0) > execution.max_patterns:
        search = replace(search, keep=None)  # Either all fit, or counting them fails sooner than ranking.
    rounds = Rounds(runner, execution)
    if execution.checkpoint is not None and search.is_ranked:
        rounds.checkpoints = Checkpoints(execution.checkpoint, query, vocabulary, runner.fingerprint())
    elif execution.checkpoint is not None:
        report.notes.append("Only dofia and mini write checkpoints, so `checkpoint` was not used.")

    run = _summarise if isinstance(query.goal, Mini) else _enumerate
    with within_limits(rounds, search, query, vocabulary) as limited:
        mined = run(limited, search, query, vocabulary, report)
    report.complete = report.stop_reason != "time_limit"
    if not report.patterns and report.complete:
        report.notes.append(explaining.why_empty(rounds, search, query, vocabulary, report))
    report.nodes, report.counters = rounds.counters.pop("nodes"), rounds.counters
    return mined


def _enumerate(rounds: Rounds, search: Search, query: Query, vocabulary: Vocabulary, report: Report) -> Mined:
    with _phase("search", report, rounds.execution):
        standing = rounds.explore(search)
    with _phase("decode", report, rounds.execution):
        if search.is_ranked:
            table = decoding.dofia_table(Patterns.concat(standing.found), search, vocabulary)
            rows, report.patterns = table, len(table)
        else:
            rows, report.patterns = rounds.runner.itemsets(search, vocabulary), standing.patterns
    if standing.pending:
        report.stop_reason = "time_limit"
    elif report.patterns == search.keep:
        report.stop_reason = "k_reached"
    return Mined(rows, report)


def _summarise(rounds: Rounds, search: Search, query: Query, vocabulary: Vocabulary, report: Report) -> Mined:
    with _phase("search", report, rounds.execution):
        if query.chooses_count:
            summary, report.min_count = summarise_at_lowest_count(rounds, search)
        else:
            summary = summarise(rounds, search)
    if report.min_count > search.min_count:
        report.notes.append(
            f"MINI chose a `min_count` of {report.min_count:,}, as lower ones would not fit its budget of "
            "work. Give a lower one to search further."
        )
    report.patterns, report.stop_reason = len(summary.picks), summary.stop_reason
    rounds.counters["steps"] = summary.steps
    table = decoding.mini_table(summary, search, vocabulary)
    return Mined(table, report, details=decoding.mini_details(summary, search))


def _record_census(census: Census, query: Query, report: Report, execution: Execution) -> None:
    require_baskets(census.baskets, execution)
    if census.distinct_items > MAX_DISTINCT_ITEMS:
        raise InputError(
            f"The input has {census.distinct_items:,} distinct items, and the limit is "
            f"{MAX_DISTINCT_ITEMS:,}. Check that the item column does not hold row ids."
        )
    report.baskets, report.items = census.baskets, census.distinct_items
    report.min_count = query.min_count(census.baskets)
    report.dropped, report.basket_lengths = dict(census.dropped), dict(sorted(census.basket_lengths.items()))
    report.top_items = commonest(census, TOP_ITEMS)


def commonest(census: Census, limit: int) -> list[tuple[object, int]]:
    """Items with their counts, by falling count and then by label."""
    least = np.sort(census.counts)[-limit:].min(initial=np.iinfo(np.int64).max)
    common = census.counts >= least
    table = pa.table(
        {"label": census.labels.filter(to_arrow(common)), "count": to_arrow(census.counts[common])}
    )
    order = pc.sort_indices(table, sort_keys=[("count", "descending"), ("label", "ascending")])[:limit]
    return list(
        zip(
            table["label"].take(order).to_pylist(),
            census.counts[common][to_numpy(order)].tolist(),
            strict=True,
        )
    )


@contextmanager
def _phase(name: str, report: Report, execution: Execution) -> Iterator[None]:
    if execution.progress:
        execution.progress(name, None)
    started = time.perf_counter()
    yield
    report.timings[name] = time.perf_counter() - started
