"""The backend that runs on a Spark session."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame

from spark_mining.backends.interface import Backend, is_spark
from spark_mining.backends.spark import saves
from spark_mining.backends.spark.catalog import CatalogTable, files_of_table
from spark_mining.backends.spark.file_reader import spark_file_feed
from spark_mining.backends.spark.file_writer import SparkFiles, spark_stream
from spark_mining.backends.spark.frame_feed import SparkFeed, analysed, filtered, first_line, spark_errors
from spark_mining.backends.spark.frames import arrow_schema, portable_schema, quoted
from spark_mining.backends.spark.grouped import mine_groups_on_spark
from spark_mining.backends.spark.jobs import cancellable
from spark_mining.backends.spark.resources import SparkResources
from spark_mining.backends.spark.runner import SparkRunner, whole_limit
from spark_mining.backends.spark.scans import CleanBlocks, TableSource
from spark_mining.backends.spark.session import driver_is_remote
from spark_mining.backends.spark.tables import SparkTables
from spark_mining.backends.spark.task_output import RowsOnCluster
from spark_mining.data.arrow import sizes_of
from spark_mining.data.cleaning import ItemCounts
from spark_mining.data.dataset import ITEMS, Dataset, Rows, record_columns
from spark_mining.data.errors import OptionError
from spark_mining.data.execution import Execution
from spark_mining.data.query import Constraints, Query
from spark_mining.data.results import Mined
from spark_mining.io.feed import Feed
from spark_mining.io.options import InputOptions, refuse_file_options
from spark_mining.io.readers.sources import Source
from spark_mining.io.writers.destination import Destination
from spark_mining.io.writers.local_files import LocalFiles
from spark_mining.io.writers.saved import Contents
from spark_mining.io.writers.writer import RowStream, Writer
from spark_mining.search.job import mine

_COUNTING = "describe: count the items"


class SparkBackend(SparkTables, Backend):
    def mine(
        self, dataset: Dataset, query: Query, execution: Execution
    ) -> tuple[Mined, Callable[[], None] | None]:
        with self.result_resources() as resources, cancellable(self.session):
            if dataset.group_by:
                frame = self.as_frame(dataset.rows)
                mined = mine_groups_on_spark(frame, dataset.group_by, query, execution, resources)
            else:
                runner = SparkRunner(self._source(dataset, execution), execution, RowsOnCluster(resources))
                mined = mine(runner, query, execution)
                mined.report.counters |= runner.counters
        if isinstance(mined.rows, pa.Table):  # Ranked rows are on the driver, and need nothing kept.
            resources.release()
            return replace(mined, rows=mined.rows.cast(portable_schema(mined.rows.schema))), None
        return mined, resources.release

    def count_items(self, dataset: Dataset, constraints: Constraints) -> ItemCounts:
        with SparkResources(self.session) as resources, self.working(_COUNTING):
            return CleanBlocks(resources, self._on_cluster(dataset), constraints).count_items(math.inf)

    def count_groups(self, dataset: Dataset) -> int:
        with self.working(_COUNTING):
            return self.as_frame(dataset.rows).select(*map(quoted, dataset.group_by)).distinct().count()

    def _source(self, dataset: Dataset, execution: Execution) -> TableSource | pa.Table:
        """Baskets that are on the driver stay there, unless they are too many to broadcast."""
        rows, limit = dataset.rows, whole_limit(execution)
        if isinstance(rows, pa.Table) and max(len(rows), sizes_of(rows[ITEMS]).sum()) <= limit:
            return rows.cast(portable_schema(rows.schema))
        return self._on_cluster(dataset)

    def _on_cluster(self, dataset: Dataset) -> TableSource:
        frame = self.as_frame(dataset.rows)
        frame = frame.select(record_columns(frame.columns))
        return TableSource(frame, arrow_schema(frame))

    @contextmanager
    def open_feed(self, data: Any, options: InputOptions, keep: Sequence[str]) -> Iterator[Feed]:
        try:
            if isinstance(data, Source) and data.frame is None:
                with self.working("open the input"):
                    feed = spark_file_feed(data, options, keep)
                yield feed
            else:
                refuse_file_options(options)
                frame = data.frame if isinstance(data, Source) else data
                # What is not a DataFrame here is a frame of pandas-on-Spark.
                yield SparkFeed(filtered(frame if is_spark(frame) else frame.to_spark(), options.where))
        except PySparkException as error:  # A condition that Spark accepted can still fail on a value.
            has_condition = options.where is not None and isinstance(data, Source)
            if not has_condition or "CAST_INVALID_INPUT" not in str(error):
                raise
            raise OptionError(
                f"`where` compares text with another type: {first_line(error).partition(' Correct')[0]} "
                "Columns of text files are text, so write, for example, try_cast(price as double) > 0."
            ) from None

    def open_table(self, name: str) -> DataFrame:
        with spark_errors(f"the table {name}"):
            return analysed(self.session.table(name))

    def adopt(self, rows: Rows) -> Rows:
        return self.as_frame(rows)

    def stream(self, rows: Any) -> RowStream:
        return spark_stream(rows)

    def writer_for(self, destination: Destination, paths: Sequence[str], table: str | None) -> Writer:
        writer: Writer
        if destination.output_table is not None:
            writer = CatalogTable(destination, self.session)
        elif destination.needs_spark:
            writer = SparkFiles(destination, self.session)
        elif driver_is_remote(self.session):
            raise OptionError("In cluster mode a local file is lost with the driver. Give `output` a URI.")
        else:
            writer = LocalFiles(destination, spark_stream)
        writer.prepare([*paths, *(files_of_table(self.session, table) if table else ())])
        return writer

    def save(self, contents: Contents, path: str, overwrite: bool) -> None:
        saves.write_on_spark(self.session, contents, path, overwrite)

    def load(self, path: str) -> tuple[Contents, Any]:
        return saves.read_on_spark(self.session, path)
