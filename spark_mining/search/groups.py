"""Mining each group of a table as a data set of its own."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from spark_mining.data.arrow import sizes_of
from spark_mining.data.dataset import ITEMS, BasketRecords
from spark_mining.data.errors import InputError, LimitError
from spark_mining.data.execution import Execution
from spark_mining.data.group_keys import split_groups, with_keys
from spark_mining.data.query import Query
from spark_mining.data.results import Mined, Report
from spark_mining.search.job import deadline_of, mine, require_baskets
from spark_mining.search.runner import Runner, ThreadRunner, available_cores, map_on_threads

_LIGHT_WORK = 1_000_000
_LONGEST_WAIT = 0.05


class _Turns:
    """Threads that are mostly in Python only slow each other, so while searches are light they take turns."""

    def __init__(self) -> None:
        self._lock, self._excess = threading.Lock(), 0

    def record(self, work: int) -> None:
        self._excess += work - _LIGHT_WORK

    @contextmanager
    def take(self) -> Iterator[None]:
        has_turn = self._excess < 0 and self._lock.acquire(timeout=_LONGEST_WAIT)
        try:
            yield
        finally:
            if has_turn:
                self._lock.release()


class GroupedJob:
    """The results of the groups so far, wherever they were mined. A group's number is its row in `keys`."""

    def __init__(self, keys: pa.Table, query: Query, execution: Execution, deadline: float) -> None:
        self.parts: dict[int, Mined] = {}
        self._keys, self._query, self._execution, self._deadline = keys, query, execution, deadline
        self._patterns, self._lock = 0, threading.Lock()

    def mine(self, number: int, runner: Runner) -> Mined:
        """Mine one group, whose baskets the runner holds. Several threads may call this at once."""
        folder = self._execution.checkpoint and Path(self._execution.checkpoint, f"group-{number}")
        alone = replace(self._execution, allow_empty=True, progress=None, checkpoint=folder)
        try:
            mined = mine(runner, self._query, alone, self._deadline)
        except (InputError, LimitError) as error:
            raise type(error)(f"In the group {group_name(self._keys, number)}: {error}") from None
        self.add({number: mined})
        return mined

    def add(self, parts: dict[int, Mined]) -> None:
        with self._lock:
            self.parts |= parts
            self._patterns += sum(part.report.patterns for part in parts.values())
        if self._patterns > (limit := self._execution.max_patterns):
            raise LimitError(
                f"The groups together have more than {limit:,} patterns. Raise the threshold or "
                "`max_patterns`, or mine closed or maximal itemsets, or the top k."
            )
        if self._execution.progress and parts:
            self._execution.progress("groups", len(self.parts) / len(self._keys))

    def result(self, schema: pa.Schema) -> Mined:
        """All groups as one result. `schema` is the input's."""
        parts = [self.parts[number] for number in range(len(self._keys))]
        if not parts:  # One empty data set still gives the columns.
            empty = ThreadRunner(BasketRecords.of(pa.Table.from_batches([], schema)), 1)
            parts = [mine(empty, self._query, self._execution)]
        mined = _join(self._keys, parts)
        require_baskets(mined.report.baskets, self._execution)
        return mined


def mine_groups(table: pa.Table, group_by: Sequence[str], query: Query, execution: Execution) -> Mined:
    """Small groups get a thread each, and a group too large for that gets them all in turn."""
    deadline = deadline_of(execution)
    keys, groups = split_groups(table, group_by)
    job, turns = GroupedJob(keys, query, execution, deadline), _Turns()
    threads, stop = execution.threads or available_cores(), threading.Event()

    def mine_small(number: int) -> None:
        with turns.take():
            mined = job.mine(number, ThreadRunner(BasketRecords.of(groups[number]), 1, stop))
        turns.record(mined.report.counters["work"])

    cells = np.array([sizes_of(group[ITEMS]).sum() for group in groups], np.int64)
    is_large = cells * 4 * threads > cells.sum()
    by_size = np.argsort(-cells, kind="stable")
    for number in by_size[is_large[by_size]].tolist():
        job.mine(number, ThreadRunner(BasketRecords.of(groups[number]), threads, stop))
    map_on_threads(mine_small, by_size[~is_large[by_size]].tolist(), threads, stop)
    return job.result(table.schema)


def group_name(keys: pa.Table, index: int) -> str:
    """Such as store='north', day=2025-03-03. Text is quoted, which also keeps the name on one line."""
    values = keys.slice(index, 1).to_pylist()[0]
    return ", ".join(
        f"{name}={value!r}" if isinstance(value, str) else f"{name}={value}" for name, value in values.items()
    )


def _join(keys: pa.Table, parts: Sequence[Mined]) -> Mined:
    """One result from those of single groups, given in the order of `keys`."""
    reports = [part.report for part in parts]
    details = {name: with_keys(keys, [part.details[name] for part in parts]) for name in parts[0].details}
    facts = {"baskets": "baskets", "distinct_items": "items", "min_count": "min_count"}
    facts |= {"complete": "complete", "stop_reason": "stop_reason"}
    columns = [pa.array([getattr(report, field) for report in reports]) for field in facts.values()]
    own = [column[: len(keys)] for column in columns]
    details["groups"] = pa.table(keys.columns + own, names=keys.column_names + list(facts))
    report = join_reports(reports, groups=len(keys))
    if empty := sum(not each.patterns for each in reports[: len(keys)]):
        example = next(each for each in reports if not each.patterns)
        summary = f"{empty:,} of {len(keys):,} groups have no patterns. In the first:"
        report.notes = [summary, *example.notes[-1:]]
    return Mined(with_keys(keys, [part.rows for part in parts]), report, tuple(keys.column_names), details)


def join_reports(reports: Sequence[Report], groups: int | None) -> Report:
    """The report of several groups together."""

    def added(field: str) -> dict:
        total: Counter = Counter()
        for report in reports:
            total.update(getattr(report, field))
        return dict(total)

    reasons = Counter(report.stop_reason for report in reports)
    complete = "time_limit" not in reasons
    return Report(
        miner=reports[0].miner,
        runner=reports[0].runner,
        baskets=sum(report.baskets for report in reports),
        items=max(report.items for report in reports),
        groups=groups,
        min_count=max(report.min_count for report in reports),
        patterns=sum(report.patterns for report in reports),
        nodes=sum(report.nodes for report in reports),
        complete=complete,
        stop_reason=max(sorted(reasons), key=reasons.__getitem__) if complete else "time_limit",
        dropped=added("dropped"),
        timings=added("timings"),
        counters=added("counters"),
        basket_lengths=dict(sorted(added("basket_lengths").items())),
    )
