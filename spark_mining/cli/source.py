"""Where a command's data comes from, and the Spark session that reads it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from spark_mining.backends.spark.session import check_master, start_session, under_spark_submit
from spark_mining.data.errors import OptionError


@dataclass(kw_only=True)
class InputPlace:
    input: tuple[str, ...] = ()
    input_table: str | None = None
    queries: str | None = None

    def __post_init__(self) -> None:
        if bool(self.input) == bool(self.input_table):
            raise OptionError(
                "Give an INPUT (files, folders, globs, or - for standard input) or else `input_table`."
            )
        if self.queries == "-" and "-" in self.input:
            raise OptionError("Standard input can be read only once. Give `queries` a file.")

    def read(self, spark: Any, options: dict[str, Any]) -> Any:
        from spark_mining.io.readers import sources as inputs

        if self.input_table is not None:
            return inputs.read_table(self.input_table, spark, **options)
        return inputs.read(self.input, spark=spark, **options)

    def paths(self) -> list[str]:
        """For standard input, the file behind `< FILE`, where the system tells."""
        given = filter(None, (*self.input, self.queries))
        return [os.path.realpath("/dev/stdin") if path == "-" else path for path in given]

    def places(self, spark: Any) -> list[str]:
        """All that is read, which no output may touch."""
        if self.input_table is None:
            return self.paths()
        from spark_mining.backends.spark.catalog import files_of_table

        return [*self.paths(), *files_of_table(spark, self.input_table)]


@dataclass(kw_only=True)
class Spark:
    master: str | None = None

    def __post_init__(self) -> None:
        check_master(self.master)

    @property
    def wanted(self) -> bool:
        return self.master is not None or under_spark_submit()

    @contextmanager
    def session(self, catalog: bool) -> Iterator[Any]:
        """None in process. Leaving the block early cancels the jobs that it started."""
        if not self.wanted:
            yield None
            return
        from pyspark.sql import SparkSession

        from spark_mining.backends.spark.frames import without_pandas_warning
        from spark_mining.backends.spark.jobs import cancellable

        with ExitStack() as stack:
            stack.enter_context(without_pandas_warning())
            was_running = SparkSession.getActiveSession() is not None
            spark = start_session(
                self.master, self._catalog_settings() if catalog and not was_running else {}
            )
            if not was_running:
                stack.callback(spark.stop)
            stack.enter_context(cancellable(spark))
            yield spark

    def _catalog_settings(self) -> dict[str, str]:
        """Spark's default catalog forgets its tables when the run ends, so Hive's is used unless set."""
        from pyspark import SparkConf, SparkContext

        key = "spark.sql.catalogImplementation"
        if under_spark_submit():
            SparkContext._ensure_initialized()  # Or else SparkConf cannot see what was submitted.
        connect = (self.master or "").startswith("sc://")
        return {} if connect or SparkConf().contains(key) else {key: "hive"}
