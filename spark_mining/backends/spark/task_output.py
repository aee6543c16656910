"""The rows of an unranked result, which stay on the cluster.

Tasks leave what they find in persisted pieces, still encoded, and tell the driver only where each piece
belongs. The result's DataFrame sorts the pieces, which are few, and expands them into rows.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from spark_mining.backends.spark import blobs
from spark_mining.backends.spark.executors import Batches, map_batches, partition_keys, route
from spark_mining.backends.spark.frames import from_arrow
from spark_mining.backends.spark.resources import SparkResources
from spark_mining.data.errors import MiningError
from spark_mining.data.patterns import Patterns
from spark_mining.search.objective import Search
from spark_mining.search.tasks import Outcome, Position

REPORTS = pa.schema({"place": pa.binary(), "blob": pa.binary(), "report": pa.binary()})
_LEAST_ROWS_A_TASK, _MOST_ROWS_A_TASK = 20_000, 8_000_000

Decoder = Callable[[Patterns], Batches]


class Piece(NamedTuple):
    """Neighbouring rows of a result, with their group and their position in its search tree."""

    group: int
    position: Position
    rows: int
    content: Patterns | pa.Table
    """Patterns for the group's decoder, or finished rows."""


def report_rows(report: Any, pieces: Iterable[Piece] = ()) -> Iterator[pa.RecordBatch]:
    """A task's output: its pieces, which stay on the cluster, and a report for the driver."""
    listing = []
    for number, piece in enumerate(pieces):
        # As bytes these sort as the positions do, and pieces at one position keep their order.
        steps = [piece.group, *(step + 1 for step in piece.position), 0, number]
        place = np.array(steps, ">u4").tobytes()
        listing.append((place, piece.rows))
        yield blobs.row(REPORTS, place=place, blob=blobs.pack(piece))
    yield blobs.row(REPORTS, report=blobs.pack((report, listing)))


class RowsOnCluster:
    """The pieces of one result."""

    def __init__(self, resources: SparkResources) -> None:
        self.decoders: dict[int, Decoder] = {}
        self.resources = resources
        self._frames: list[DataFrame] = []
        self._listing: list[tuple[bytes, int]] = []

    def collect(self, frame: DataFrame, is_ranked: bool, deadline: float = math.inf) -> list[Any]:
        """Compute a DataFrame of `report_rows` and return its reports. An unranked search's pieces persist.

        Tasks that have a deadline would not find the same again, so their pieces are kept on two executors.
        """
        if not is_ranked:
            frame = self.resources.persist(frame, is_result=True, copies=1 if deadline == math.inf else 2)
        reports = list(blobs.collect(frame, "report"))
        if listing := [entry for _, entries in reports for entry in entries]:
            self._frames.append(frame)
            self._listing += listing
        return [report for report, _ in reports]

    def rows(self, schema: pa.Schema, slots: int) -> DataFrame:
        """Every piece's rows, by group and then by position."""
        session = self.resources.session
        if not self._listing:
            return from_arrow(session, schema.empty_table())
        starts, totals = self._divide(slots)
        keys = partition_keys(len(totals)).tolist()
        expected, decoders = dict(zip(keys, totals, strict=True)), self.resources.ship(self.decoders)

        key_list = f"array({', '.join(map(str, keys))})"
        start_list = "array(" + ", ".join(f"X'{start.hex()}'" for start in starts) + ")"
        key = f"{key_list}[size(filter({start_list}, start -> start <= place)) - 1] as key"
        pieces = reduce(lambda one, other: one.union(other), self._frames).where("place is not null")
        # One empty row for each partition, so that even one that lost all its pieces notices.
        nothing = "cast(null as binary)"
        markers = session.range(1, numPartitions=1).selectExpr(nothing, nothing, f"explode({key_list})")
        routed = route(pieces.selectExpr("place", "blob", key).union(markers), len(keys))
        ordered = routed.sortWithinPartitions("place")
        return map_batches(ordered, lambda batches: _expand(batches, decoders.value, expected), schema)

    def _divide(self, slots: int) -> tuple[list[bytes], list[int]]:
        """Runs of pieces with about equal rows: the place at which each starts, and its rows."""
        places, sizes = zip(*sorted(self._listing), strict=True)
        rows = np.array(sizes, np.int64)
        total = int(rows.sum())
        tasks = max(1, min(slots, total // _LEAST_ROWS_A_TASK), total // _MOST_ROWS_A_TASK)
        middles = np.cumsum(rows) - rows / 2
        _, firsts = np.unique(np.minimum(middles * tasks // max(total, 1), tasks - 1), return_index=True)
        return [places[first] for first in firsts], np.add.reduceat(rows, firsts).tolist()


def _expand(batches: Batches, decoders: dict[int, Decoder], expected: dict[int, int]) -> Batches:
    for partition in blobs.routed(batches):
        rows = 0
        for group, _, size, content in partition:
            rows += size
            yield from content.to_batches() if isinstance(content, pa.Table) else decoders[group](content)
        if rows != expected[partition.key]:
            raise MiningError("Result rows that Spark lost could not be found again. Repeat the search.")


@dataclass(frozen=True)
class Round:
    """One round of search tasks, and where its output goes."""

    search: Search
    resources: SparkResources
    """It lasts as long as the result does, if the round leaves rows on the cluster."""
    found: RowsOnCluster
    group: int

    def run(
        self, frame: DataFrame, work: Callable[[Batches], Iterator[tuple[Search, Outcome, Any]]]
    ) -> list[tuple[Outcome, Any]]:
        """Apply `work` to each partition. Each outcome comes back with whatever `work` gave beside it."""
        group = self.group

        def report(batches: Batches) -> Iterator[pa.RecordBatch]:
            for search, outcome, measures in work(batches):
                yield from _report_rows(search, group, outcome, measures)

        reports = map_batches(frame, report, REPORTS)
        return self.found.collect(reports, self.search.goal.is_ranked, self.search.deadline)

    def keep(self, outcomes: list[Outcome]) -> list[Outcome]:
        """Treat the outcomes of tasks that the driver ran as those of any other."""
        runs = [run for outcome in outcomes for run in outcome.found]
        if not self.search.goal.is_ranked and runs:
            rows = pa.Table.from_batches(_report_rows(self.search, self.group, Outcome(runs), None))
            self.found.collect(from_arrow(self.resources.session, rows), is_ranked=False)
        return outcomes


def _report_rows(search: Search, group: int, outcome: Outcome, measures: Any) -> Iterator[pa.RecordBatch]:
    if search.goal.is_ranked:
        return report_rows((outcome, measures))
    pieces = (
        Piece(group, position, int(search.objective.cost_of(patterns).patterns), patterns)
        for position, patterns in outcome.found
    )
    return report_rows((replace(outcome, found=[]), measures), pieces)
