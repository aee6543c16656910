"""What both ways of holding the baskets share: running a round's tasks and bringing back their outcomes."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from spark_mining.engine.search import Search
from spark_mining.engine.worker import count_rows
from spark_mining.model.tasks import Outcome
from spark_mining.spark import blobs
from spark_mining.spark.found import REPORTS, Found, Piece, report_rows
from spark_mining.spark.frames import from_arrow
from spark_mining.spark.holdings import Holdings
from spark_mining.spark.remote import Batches, map_batches


@dataclass(frozen=True)
class Round:
    search: Search
    holdings: Holdings
    """It lasts as long as the result does, if the round leaves rows on the cluster."""
    found: Found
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
        if self.search.is_ranked:
            return [each for each, _ in blobs.collect(reports, "report")]
        return self.found.keep(reports, is_repeatable=self.search.deadline == math.inf)

    def keep(self, outcomes: list[Outcome]) -> list[Outcome]:
        """Treat the outcomes of tasks that the driver ran as those of any other."""
        runs = [run for outcome in outcomes for run in outcome.found]
        if not self.search.is_ranked and runs:
            rows = pa.Table.from_batches(_report_rows(self.search, self.group, Outcome(runs), None))
            self.found.keep(from_arrow(self.holdings.session, rows), is_repeatable=True)
        return outcomes


def _report_rows(search: Search, group: int, outcome: Outcome, measures: Any) -> Iterator[pa.RecordBatch]:
    if search.is_ranked:
        return report_rows((outcome, measures))
    pieces = (
        Piece(group, position, count_rows(patterns, search), patterns) for position, patterns in outcome.found
    )
    return report_rows((replace(outcome, found=[]), measures), pieces)
