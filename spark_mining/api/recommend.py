"""DOFIA's application: recommending a whole itemset, and measuring how well that works."""

import dataclasses
import math
import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from spark_mining.api.apply import read_target
from spark_mining.api.miners import Columns, MoreOptions, documented, given
from spark_mining.api.named_items import named_in, unknown_item_notes
from spark_mining.api.result import Result
from spark_mining.backends import backend_for
from spark_mining.backends.interface import Backend
from spark_mining.backends.tables import Target
from spark_mining.data import checks
from spark_mining.data.dataset import ITEMS, Dataset
from spark_mining.data.errors import OptionError
from spark_mining.data.execution import Execution
from spark_mining.data.query import Constraints, Query
from spark_mining.data.results import Mined
from spark_mining.io.feed import loose
from spark_mining.io.inputs import all_options, as_dataset, require_rows, respelled, spelled_as_in
from spark_mining.io.options import InputOptions
from spark_mining.io.readers.memory import memory_feed
from spark_mining.miners.dofia import Dofia
from spark_mining.miners.recommend import Evaluate, Recommend, recommender
from spark_mining.miners.recommend.recommender import TALLIES, Group, Recommender, index_groups
from spark_mining.search.groups import join_reports
from spark_mining.search.job import deadline_of, require_baskets

QUERY = "query"
_OF_MINERS = ("k", "checkpoint", "max_patterns", "shipping", "task_budget")
_INAPPLICABLE = {"evaluate": _OF_MINERS, "recommend": (*_OF_MINERS, "tasks")}


class Evaluation(Result):
    """One row a group, and the means over all baskets. With no basket at all those are NaN."""

    def __init__(self, mined: Mined, backend: Backend, precision: float, recall: float, f1: float) -> None:
        super().__init__(mined, backend=backend)
        self.precision, self.recall, self.f1 = precision, recall, f1


@documented
def recommend(
    history: Any,
    queries: Any,
    method: str = Recommend.method,
    *,
    min_occupancy: float = Dofia.min_occupancy,
    occupancy_weight: float = Dofia.occupancy_weight,
    occupancy: str = Dofia.occupancy,
    quality: str = Dofia.quality,
    closed_only: bool = Dofia.closed_only,
    bound: str = Dofia.bound,
    interval_length: int = Dofia.interval_length,
    min_support: float | None = None,
    min_count: int | None = None,
    min_size: int = 1,
    max_size: int | None = None,
    must_contain: Any = (),
    within: Any = None,
    exclude: Any = (),
    max_basket_size: int | None = None,
    basket: Columns = (),
    item: str | None = None,
    item_list: str | None = None,
    text: str | None = None,
    layout: str | None = None,
    group_by: Columns = (),
    time_limit: float | None = None,
    **options: Unpack[MoreOptions],
) -> Result:
    """The queries, each with the best qualified itemset of `history` that lies within its items.

    It takes the options of `dofia`, except `k`. `method="maximal"` is the paper's baseline, the largest
    frequent itemset within the query. A query for which nothing qualifies gets nulls.
    """
    job = _Job(Recommend, history, given(recommend, locals()))
    _, keys, groups = job.index(held_out=0)
    histories, group_by = [group.history for group in groups], job.reading.group_by
    target = read_target(queries, Mined(keys, job.report, group_by), histories[0].vocabulary.labels.type, {})
    backend = backend_for(target.dataset.rows).shared_with(job.backend)
    applier = Recommender(keys, histories, job.goal, backend.task_threads(job.execution), job.deadline)
    names = applier.schema.names
    own, shown = _own_columns(target, job.reading, names)
    with backend.result_resources() as held, backend.working("recommend"):
        target = Target(Dataset(backend.adopt(own), group_by), shown)
        rows = backend.answer_rows(applier, target, names, held)
        rows, totals = backend.keep(rows, held, TALLIES.names)
    job.finish(backend, *totals)
    job.report.patterns = totals[0]
    return Result(Mined(rows, job.report, group_by), held.release if held else None, backend)


@documented
def evaluate(
    history: Any,
    method: str = Evaluate.method,
    available: str | None = None,
    weights: Mapping[Any, float] | None = None,
    *,
    min_occupancy: float = Dofia.min_occupancy,
    occupancy_weight: float = Dofia.occupancy_weight,
    occupancy: str = Dofia.occupancy,
    quality: str = Dofia.quality,
    closed_only: bool = Dofia.closed_only,
    bound: str = Dofia.bound,
    interval_length: int = Dofia.interval_length,
    min_support: float | None = None,
    min_count: int | None = None,
    min_size: int = 1,
    max_size: int | None = None,
    must_contain: Any = (),
    within: Any = None,
    exclude: Any = (),
    max_basket_size: int | None = None,
    basket: Columns = (),
    item: str | None = None,
    item_list: str | None = None,
    text: str | None = None,
    layout: str | None = None,
    group_by: Columns = (),
    time_limit: float | None = None,
    **options: Unpack[MoreOptions],
) -> Evaluation:
    """Leave each basket out in turn, recommend from the rest of its group, and compare the two.

    `available` names the column of what was on offer to each basket, which by default is every item of its
    group. `weights` maps items to their weights in precision and recall, and any other item weighs 1.
    """
    item_weights = _checked_weights(weights)
    job = _Job(Evaluate, history, given(evaluate, locals()), available)
    item_weights = _respelled_weights(item_weights, job.dataset)
    shown_weights = {str(item): weight for item, weight in item_weights.items()}
    job.options |= {"available": available, "weights": shown_weights or None}
    for name in set(job.reading.group_by) & set(recommender.EVALUATION_COLUMNS):
        raise OptionError(f"An evaluation has a column {name!r} of its own. Rename the `group_by` column.")
    table, keys, groups = job.index(held_out=1, available=available)
    job.report.notes += unknown_item_notes(table, {"weights": list(item_weights)})
    trials = recommender.trials_of(keys, groups, available, item_weights)
    backend, baskets = job.backend, job.report.baskets
    with backend.working("evaluate"):
        scoring = partial(recommender.score_range, deadline=job.deadline)
        scored = backend.map_ranges(scoring, trials, baskets, recommender.SCORED, job.execution)
    *columns, nodes = scored.columns
    scores = np.array(columns)
    rows = recommender.means_by_group(keys, trials, scores)
    job.finish(backend, baskets, int(scores[0].sum()), int(np.sum(nodes)))
    job.report.patterns = len(keys) if job.reading.group_by else 1
    means = (math.fsum(each) / (len(each) or math.nan) for each in scores[1:])
    return Evaluation(Mined(rows, job.report, job.reading.group_by), backend, *means)


class _Job:
    """What both functions do around their searches: check options, read and index the history, report."""

    def __init__(
        self, specification: type[Recommend], history: Any, options: dict[str, Any], keep: str | None = None
    ) -> None:
        self.started, self.miner = time.perf_counter(), specification.name
        for name in (name for name in _INAPPLICABLE[self.miner] if options.get(name) is not None):
            raise OptionError(
                f"`{name}` does not apply to {self.miner}, which finds one itemset a query. Leave it out."
            )
        owners = (specification, InputOptions, Dofia, Constraints, Execution)
        own, reading, self.goal, constraints, self.execution = checks.split_keywords(options, *owners)
        self.method = own.method
        self.reading = all_options(history, reading)
        self.deadline = deadline_of(self.execution)
        kept = [] if keep is None else [_checked_available(keep, self.reading)]
        self.dataset = as_dataset(history, reading, kept, storage=backend_for(history))
        self.backend = backend_for(self.dataset.rows)
        require_rows(self.dataset, self.execution)
        self.query = Query(self.goal, respelled(constraints, self.dataset))
        self.options = {"method": self.method} | self.query.options() | dataclasses.asdict(self.reading)
        self.options |= {"time_limit": self.execution.time_limit}
        del self.options["k"]

    def index(self, held_out: int, available: str | None = None) -> tuple[pa.Table, pa.Table, list[Group]]:
        """The whole history, and the keys and indexes of its groups."""
        lists = (ITEMS, available) if available else (ITEMS,)
        table = self.backend.gather_history(self.dataset.rows, lists, self.execution)
        table = _with_offers(table, available, self.reading) if available else table
        read = time.perf_counter()
        keys, groups = index_groups(table, self.reading.group_by, self.query, self.method, held_out)
        reports = [group.report(self.miner) for group in groups]
        self.report = join_reports(reports, groups=len(keys) if self.reading.group_by else None)
        require_baskets(self.report.baskets, self.execution)
        self.report.options = self.options
        self.report.notes = [*self.dataset.notes, *unknown_item_notes(table, named_in(self.query))]
        self.report.timings = {"read": read - self.started, "encode": time.perf_counter() - read}
        if self.execution.progress:
            self.execution.progress("search", None)
        return table, keys, groups

    def finish(self, backend: Backend, queries: int, answered: int, nodes: int) -> None:
        report, total = self.report, time.perf_counter() - self.started
        report.runner = backend.name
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


def _own_columns(
    target: Target, reading: InputOptions, added: Sequence[str]
) -> tuple[Any, list[tuple[str, str]]]:
    """The queries' rows, and the columns to show from them as pairs of a name there and in the result.

    The items are shown as they were read, and as `query`, since `items` is the recommendation.
    """
    rows: Any = target.dataset.rows
    sources = {loose(ITEMS), loose(reading.item_list or ITEMS)}
    shown = [(source, name) for source, name in target.shown if loose(name) not in sources]
    if (frame := target.frame) is not None:
        index = [str(name) for name in frame.index.names if name] if hasattr(frame, "index") else []
        names = [name for name in dict.fromkeys([*index, *target.names]) if loose(name) not in sources]
        own, _ = memory_feed(frame, InputOptions(), names).select({name: name for name in names})
        for place, name in enumerate(names):
            rows = rows.append_column(f"_spark_mining_{place}", own[name])
            shown.append((f"_spark_mining_{place}", name))
    for _, name in shown:
        if name.lower() in (QUERY, *added):
            raise OptionError(
                f"A recommendation has a column {name!r} of its own. Rename that of the queries."
            )
    return rows, [*shown, (ITEMS, QUERY)]


def _checked_available(available: Any, reading: InputOptions) -> str:
    if not isinstance(available, str) or not available:
        raise OptionError(f"`available` must name a column of the history, not {available!r}.")
    if loose(available) == loose(reading.item_list or reading.item or reading.text or ITEMS):
        raise OptionError(
            "`available` names the baskets themselves, which would make every recommendation right. "
            "Name the column of what was on offer, or leave it out."
        )
    return available


def _with_offers(table: pa.Table, available: str, reading: InputOptions) -> pa.Table:
    """The table with `available` read as the baskets were, since it too may hold lists written as text."""
    is_text = pa.types.is_string(table[ITEMS].type.value_type) and pa.types.is_string(table[available].type)
    options = InputOptions(
        item_list=available,
        item_type="text" if is_text else reading.item_type,
        item_separator=reading.item_separator,
        ignore_case=reading.ignore_case or reading.text is not None,
    )
    offers = as_dataset(table.select([available]), options).rows[ITEMS]
    return table.set_column(table.column_names.index(available), available, offers)


def _checked_weights(weights: Any) -> dict[Any, float]:
    if weights is None:
        return {}
    if not hasattr(weights, "items"):
        raise OptionError(f"`weights` must map items to numbers, as a dict does, not be {weights!r}.")
    return {item: checks.number("weights", weight) for item, weight in weights.items()}


def _respelled_weights(weights: dict[Any, float], history: Dataset) -> dict[Any, float]:
    respelled: dict[Any, float] = {}
    for item, weight in zip(spelled_as_in(history, weights), weights.values(), strict=True):
        if respelled.setdefault(item, weight) != weight:
            raise OptionError(f"`weights` gives two spellings of {item!r} different weights. Keep one.")
    return respelled
