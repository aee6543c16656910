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
from spark_mining.engine.counts import Answer, Attempt, Miner, at_chosen_count, at_given_count
from spark_mining.engine.encoding import choose_vocabulary
from spark_mining.engine.limits import within_limits
from spark_mining.engine.rounds import Rounds
from spark_mining.engine.runner import Runner
from spark_mining.engine.search import Search
from spark_mining.engine.summary.margins import Margins, longest_ordinary
from spark_mining.engine.summary.summarising import summarise
from spark_mining.model.arrow import to_arrow, to_numpy
from spark_mining.model.baskets import Census, Vocabulary
from spark_mining.model.errors import InputError
from spark_mining.model.execution import Execution
from spark_mining.model.patterns import Patterns
from spark_mining.model.query import Dofia, Mini, Query
from spark_mining.model.report import Mined, Report

TOP_ITEMS = 20
_PATIENCE = {"dofia": 3_000, "mini": 600}
"""DOFIA's lowest count is its paper's support, and so worth a longer try than MINI's count of 2."""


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
    if isinstance(query.goal, Mini) and query.goal.null_model == "margins":
        search = _with_margins(search, query.goal, census)
    advice = explaining.long_basket_advice(census.basket_lengths) if execution.progress else ""
    rounds = Rounds(runner, execution, advice=advice)
    if execution.checkpoint is not None and search.is_ranked:
        rounds.checkpoints = Checkpoints(execution.checkpoint, query, vocabulary, runner.fingerprint())
    elif execution.checkpoint is not None:
        report.notes.append("Only dofia and mini write checkpoints, so `checkpoint` was not used.")

    run = _summarise if isinstance(query.goal, Mini) else _rank if search.keep else _enumerate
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
    return Mined(rows, report)


def _rank(rounds: Rounds, search: Search, query: Query, vocabulary: Vocabulary, report: Report) -> Mined:
    goal = search.goal
    assert isinstance(goal, Dofia)
    # The bound must not change the result, so the count is always chosen with the same one.
    choosing = replace(search, goal=replace(goal, bound="auto")) if query.chooses_count else search
    with _phase("search", report, rounds.execution):
        best = _answer(_top_k, rounds, choosing, query, report)
        if choosing.goal != goal and report.stop_reason != "time_limit":
            again = _top_k(rounds, replace(search, min_count=report.min_count), None)
            best = again.answer if again.is_finished else best
    with _phase("decode", report, rounds.execution):
        table = decoding.dofia_table(best, search, vocabulary)
    report.patterns = len(table)
    if report.stop_reason != "time_limit" and report.patterns == search.keep:
        report.stop_reason = "k_reached"
    return Mined(table, report)


def _top_k(rounds: Rounds, search: Search, seed: Attempt[Patterns] | None) -> Attempt[Patterns]:
    standing = rounds.explore(search, seed.answer if seed else None)
    return Attempt(standing.found[0], search.min_count, standing.work, not standing.pending)


def _summarise(rounds: Rounds, search: Search, query: Query, vocabulary: Vocabulary, report: Report) -> Mined:
    with _phase("search", report, rounds.execution):
        summary = _answer(summarise, rounds, search, query, report)
    report.patterns = len(summary.picks)
    if report.stop_reason != "time_limit":
        report.stop_reason = summary.stop_reason
    if outsized := sum(n for length, n in report.basket_lengths.items() if length > search.longest_ordinary):
        report.notes.append(
            f"{outsized:,} baskets have over {search.longest_ordinary:,} items, and share many by their size "
            "alone. An itemset that is found mostly in those was not picked, unless it nearly fills them."
        )
    rounds.counters["steps"] = summary.steps
    table = decoding.mini_table(summary, search, vocabulary)
    return Mined(table, report, details=decoding.mini_details(summary, search, vocabulary, rounds.runner))


def _answer(miner: Miner[Answer], rounds: Rounds, search: Search, query: Query, report: Report) -> Answer:
    """What a top-k miner finds at the count that it was given, or that it chooses."""
    chooses = query.chooses_count and not (rounds.checkpoints and rounds.checkpoints.fixes_count)
    patience = _PATIENCE[report.miner]
    attempt = (
        at_chosen_count(miner, rounds, search, patience) if chooses else at_given_count(miner, rounds, search)
    )
    report.min_count = max(report.min_count, attempt.count)
    if not attempt.is_finished or (attempt.count > search.min_count and search.is_overdue):
        report.stop_reason = "time_limit"
    elif attempt.count > search.min_count:
        report.notes.append(
            f"{report.miner.upper()} chose a `min_count` of {report.min_count:,}, as lower ones would not "
            "fit its budget of work. Give a lower one to search further."
        )
    return attempt.answer


def _with_margins(search: Search, goal: Mini, census: Census) -> Search:
    search = replace(search, margins=Margins.fit(census, search.item_counts))
    if goal.significance is None:
        return search
    return replace(search, longest_ordinary=longest_ordinary(census.basket_lengths))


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
