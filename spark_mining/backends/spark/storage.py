"""Reading and writing through a Spark session."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from spark_mining.backends.interface import is_spark
from spark_mining.backends.spark import saves
from spark_mining.backends.spark.catalog import CatalogTable, files_of_table
from spark_mining.backends.spark.file_reader import spark_file_feed
from spark_mining.backends.spark.file_writer import SparkFiles, spark_stream
from spark_mining.backends.spark.frame_feed import SparkFeed, analysed, filtered, first_line, spark_errors
from spark_mining.backends.spark.frames import from_arrow
from spark_mining.backends.spark.session import driver_is_remote
from spark_mining.data.dataset import Rows
from spark_mining.data.errors import OptionError
from spark_mining.io.feed import Feed
from spark_mining.io.options import InputOptions, refuse_file_options
from spark_mining.io.readers.sources import Source
from spark_mining.io.storage import Storage
from spark_mining.io.writers.destination import Destination
from spark_mining.io.writers.local_files import LocalFiles
from spark_mining.io.writers.saved import Contents
from spark_mining.io.writers.writer import RowStream, Writer


class SparkStorage(Storage):
    def __init__(self, session: SparkSession) -> None:
        self.session = session

    @contextmanager
    def open_feed(self, data: Any, options: InputOptions, keep: Sequence[str]) -> Iterator[Feed]:
        try:
            if isinstance(data, Source) and data.frame is None:
                yield spark_file_feed(data, options, keep)
            else:
                refuse_file_options(options)
                frame = data.frame if isinstance(data, Source) else data
                # What is not a DataFrame here is a frame of pandas-on-Spark.
                yield SparkFeed(filtered(frame if is_spark(frame) else frame.to_spark(), options.where))
        except PySparkException as error:  # A condition that Spark accepted can still fail on a value.
            if (
                options.where is None
                or not isinstance(data, Source)
                or "CAST_INVALID_INPUT" not in str(error)
            ):
                raise
            raise OptionError(
                f"`where` compares text with another type: {first_line(error).partition(' Correct')[0]} "
                "Columns of text files are text, so write, for example, try_cast(price as double) > 0."
            ) from None

    def open_table(self, name: str) -> DataFrame:
        with spark_errors(f"the table {name}"):
            return analysed(self.session.table(name))

    def adopt(self, rows: Rows) -> Rows:
        return rows if is_spark(rows) else from_arrow(self.session, rows)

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

    def load(self, path: str) -> tuple[Contents, Callable[[], None] | None]:
        return saves.read_on_spark(self.session, path)
