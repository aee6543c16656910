"""DOFIA's application: recommending a whole itemset, and measuring how well that works."""

import dataclasses
import math
import time
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from spark_mining.api.applying_input import read_target
from spark_mining.api.named_items import named_in, unknown_item_notes
from spark_mining.api.recommend_input import (
    checked_available,
    checked_weights,
    own_columns,
    respelled_weights,
    with_offers,
)
from spark_mining.api.result import Result
from spark_mining.engine.mining import deadline_of
from spark_mining.engine.recommending import evaluating
from spark_mining.engine.recommending.history import METHODS
from spark_mining.engine.recommending.recommender import NODES, Group, Recommender, index_groups, report_on
from spark_mining.engine.recommending.searching import Effort
from spark_mining.engine.threads import available_cores
from spark_mining.inputs.options import InputOptions
from spark_mining.inputs.reading import all_options, as_dataset, require_rows, respelled
from spark_mining.model import checks
from spark_mining.model.dataset import ITEMS, is_spark
from spark_mining.model.errors import OptionError
from spark_mining.model.execution import Execution
from spark_mining.model.keywords import split_keywords
from spark_mining.model.query import Constraints, Dofia, Query
from spark_mining.model.report import Mined

_OF_MINERS = ("k", "checkpoint", "max_patterns", "shipping", "task_budget")
_INAPPLICABLE = {"evaluate": _OF_MINERS, "recommend": (*_OF_MINERS, "tasks")}


class Evaluation(Result):
    """One row a group, and the means over all baskets. With no basket at all those are NaN."""

    def __init__(self, mined: Mined, precision: float, recall: float, f1: float) -> None:
        super().__init__(mined)
        self.precision, self.recall, self.f1 = precision, recall, f1


def recommend(history: Any, queries: Any, method: str = "dofia", **options: Any) -> Result:
    """The queries, each with the best qualified itemset of `history` that lies within its items.

    It takes the options of `dofia`, except `k`. `method="maximal"` is the paper's baseline, the largest
    frequent itemset within the query. A query for which nothing qualifies gets nulls.
    """
    job = _Job("recommend", history, method, options)
    keys, groups = job.index(job.gather(ITEMS), held_out=0)
    histories, group_by = [group.history for group in groups], job.reading.group_by
    target = read_target(queries, Mined(keys, job.report, group_by), histories[0].vocabulary.labels.type, {})
    asking = target.dataset.rows
    session = asking.sparkSession if is_spark(asking) else job.session
    recommender = Recommender(keys, histories, job.goal, 1 if session else job.threads, job.deadline)
    own, shown = own_columns(target, job.reading, recommender.schema.names[:-1])
    release = None
    if session is None:
        answers = pa.Table.from_batches((batch for _, batch in recommender.apply(asking)), recommender.schema)
        totals = (
            len(answers),
            len(answers) - answers["count"].null_count,
            sum(answers[NODES][:1].to_pylist()),
        )
        columns = {name: own[source] for source, name in shown}
        rows = pa.table(columns | {name: answers[name] for name in answers.column_names[:-1]})
    else:
        from spark_mining.spark.frames import from_arrow
        from spark_mining.spark.recommending import recommend_on_spark

        own = own if is_spark(own) else from_arrow(session, own)
        rows, totals, release = recommend_on_spark(own, group_by, shown, recommender)
    job.finish(session, *totals)
    job.report.patterns = totals[0]
    return Result(Mined(rows, job.report, group_by), release)


def evaluate(
    history: Any,
    method: str = "dofia",
    available: str | None = None,
    weights: Mapping[Any, float] | None = None,
    **options: Any,
) -> Evaluation:
    """Leave each basket out in turn, recommend from the rest of its group, and compare the two.

    `available` names the column of what was on offer to each basket, which by default is every item of its
    group. `weights` maps items to their weights in precision and recall, and any other item weighs 1.
    """
    item_weights = checked_weights(weights)
    job = _Job("evaluate", history, method, options, available)
    item_weights = respelled_weights(item_weights, job.dataset)
    job.options |= {
        "available": available,
        "weights": {str(item): w for item, w in item_weights.items()} or None,
    }
    for name in set(job.reading.group_by) & set(evaluating.COLUMNS):
        raise OptionError(f"An evaluation has a column {name!r} of its own. Rename the `group_by` column.")
    table = job.gather(ITEMS, *([available] if available else []))
    table = with_offers(table, available, job.reading) if available else table
    keys, groups = job.index(table, held_out=1)
    job.report.notes += unknown_item_notes(table, {"weights": list(item_weights)})
    trials = evaluating.prepare(keys, groups, available, item_weights)
    if job.session is None:
        effort = Effort(job.threads, job.deadline)
        scores, nodes = evaluating.score_range(trials, 0, job.report.baskets, effort), sum(effort.nodes)
        rows = evaluating.means_by_group(keys, trials, scores)
    else:
        from spark_mining.spark.frames import from_arrow
        from spark_mining.spark.recommending import score_on_spark

        scores, nodes = score_on_spark(job.session, trials, job.execution, job.deadline)
        rows = from_arrow(job.session, evaluating.means_by_group(keys, trials, scores))
    job.finish(job.session, job.report.baskets, int(scores[0].sum()), nodes)
    job.report.patterns = len(keys) if job.reading.group_by else 1
    means = (math.fsum(each) / (len(each) or math.nan) for each in scores[1:])
    return Evaluation(Mined(rows, job.report, job.reading.group_by), *means)


class _Job:
    """What both functions do around their searches: check options, read and index the history, report."""

    def __init__(
        self, miner: str, history: Any, method: str, options: dict[str, Any], keep: str | None = None
    ) -> None:
        self.started = time.perf_counter()
        self.miner, self.method = miner, checks.choice("method", method, METHODS)
        for name in (name for name in _INAPPLICABLE[miner] if options.get(name) is not None):
            raise OptionError(
                f"`{name}` does not apply to {miner}, which finds one itemset a query. Leave it out."
            )
        owners = (InputOptions, Dofia, Constraints, Execution)
        reading, self.goal, constraints, self.execution = split_keywords(options, *owners)
        self.reading = all_options(history, reading)
        self.threads, self.deadline = self.execution.threads or available_cores(), deadline_of(self.execution)
        self.dataset = as_dataset(
            history, reading, [] if keep is None else [checked_available(keep, self.reading)]
        )
        require_rows(self.dataset, self.execution)
        self.query = Query(self.goal, respelled(constraints, self.dataset))
        self.options = {"method": method} | self.query.options() | dataclasses.asdict(self.reading)
        self.options |= {"time_limit": self.execution.time_limit}
        del self.options["k"]
        self.session = self.dataset.rows.sparkSession if is_spark(self.dataset.rows) else None

    def gather(self, *lists: str) -> pa.Table:
        if self.session is None:
            return self.dataset.rows
        from spark_mining.spark.recommending import gather_history

        return gather_history(self.dataset.rows, lists, self.execution)

    def index(self, table: pa.Table, held_out: int) -> tuple[pa.Table, list[Group]]:
        read = time.perf_counter()
        keys, groups = index_groups(table, self.reading.group_by, self.query, self.method, held_out)
        self.report = report_on(self.miner, keys, groups, self.execution)
        self.report.options = self.options
        self.report.notes = [*self.dataset.notes, *unknown_item_notes(table, named_in(self.query))]
        self.report.timings = {"read": read - self.started, "encode": time.perf_counter() - read}
        if self.execution.progress:
            self.execution.progress("search", None)
        return keys, groups

    def finish(self, session: Any, queries: int, answered: int, nodes: int) -> None:
        report, total = self.report, time.perf_counter() - self.started
        report.runner = "threads" if session is None else "spark"
        report.nodes, report.counters = nodes, {"queries": queries, "answered": answered}
        report.dropped = self.dataset.dropped | report.dropped
        report.timings |= {"search": total - sum(report.timings.values()), "total": total}
        if self.method == "maximal" and self.goal.min_occupancy:
            report.notes.append("The maximal baseline goes by size alone, so `min_occupancy` was not used.")
        if answered < queries:
            report.notes.append(
                f"Nothing qualified for {queries - answered:,} of {queries:,} queries. An itemset must lie "
                f"within the query, and reach `min_occupancy` and a count of {report.min_count:,}."
            )
