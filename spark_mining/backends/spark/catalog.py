"""Outputs in a catalog table.

Spark's own overwrite of a file-based table deletes the old rows before it has the new ones. So a plain
Parquet table's files are staged and swapped, a table with transactions is left to them, and any other
is replaced only on request.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from operator import and_
from typing import Any
from urllib.parse import unquote

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession, functions

from spark_mining.backends.spark import file_writer
from spark_mining.backends.spark.file_writer import HadoopStore, check_written, read_by_executors, read_parts
from spark_mining.backends.spark.frames import arrow_schema, quoted
from spark_mining.backends.spark.session import is_connect, jvm_of
from spark_mining.data.errors import MiningError, OptionError
from spark_mining.io.writers import guards
from spark_mining.io.writers.destination import Destination
from spark_mining.io.writers.stages import staged
from spark_mining.io.writers.writer import Writer

TRANSACTIONAL = ("delta", "iceberg")


def files_of_table(spark: SparkSession, name: str) -> list[str]:
    """The folders that hold a table's files, or those of the tables under a view."""
    if not spark.catalog.tableExists(name):
        return []
    return sorted({unquote(file).rpartition("/")[0] for file in spark.table(name).inputFiles()})


class CatalogTable(Writer):
    def __init__(self, destination: Destination, spark: SparkSession) -> None:
        super().__init__(destination, file_writer.spark_stream)
        self.spark = spark
        self.sql_name = ".".join(map(quoted, str(destination.output_table).split(".")))
        self.table = f"The table {destination.output_table}"
        self.name = f"the table {destination.output_table}"
        if self.values:
            self.name = f"partition {', '.join(destination.partition)} of {self.name}"
        self._subject = self.name[0].upper() + self.name[1:]
        self._replace: Callable[[DataFrame, int], None] | None = None
        """How the rows get in. None until the table exists."""

    @property
    def values(self) -> dict[str, str]:
        return self.destination.partition_values

    def prepare(self, inputs: Sequence[str]) -> None:
        if not self.spark.catalog.tableExists(self.sql_name):
            database = self.sql_name.rpartition(".")[0]
            if database and not self.spark.catalog.databaseExists(database):
                missing = database.replace("`", "")
                raise OptionError(f"There is no database {missing}. Create it, or correct `output_table`.")
            return
        details = self._describe()
        if details.get("Type") == "VIEW" or "Provider" not in details:
            raise OptionError(f"{self.destination.output_table} is a view. Give `output_table` a table.")
        self._check_partitioning()
        self._spell_values_as_spark_does()
        self.schema = arrow_schema(self.spark.table(self.sql_name).drop(*self.values))
        self.item_kind = guards.item_kind(self.schema)
        provider = details["Provider"].lower()
        with read_by_executors(self.name):
            if provider == "parquet" and "Num Buckets" not in details and not is_connect(self.spark):
                self._prepare_swap(details, inputs)
            else:
                if location := details.get("Location"):
                    for spelling in {location, unquote(location)}:
                        guards.refuse_overlap("output_table", self.destination.folder_in(spelling), inputs)
                self._prepare_insert(provider)

    def _check_partitioning(self) -> None:
        columns = [each.name for each in self.spark.catalog.listColumns(self.sql_name) if each.isPartition]
        if columns != list(self.values):
            remedy = f"Give `partition` for {', then '.join(columns)}" if columns else "Leave out `partition`"
            raise OptionError(f"{self.table} is partitioned by {', '.join(columns) or 'nothing'}. {remedy}.")

    def _spell_values_as_spark_does(self) -> None:
        """In a column of numbers 03 is the partition 3, whose folder is named so."""
        schema = self.spark.table(self.sql_name).schema
        partition = []
        for column, value in self.values.items():
            kind = schema[column].dataType.simpleString()
            [(spelt,)] = self.spark.sql(f"SELECT string(try_cast({_literal(value)} AS {kind}))").collect()
            if spelt is None:
                raise OptionError(
                    f"{self.table} has {column} of type {kind}, which {value!r} is not. Correct `partition`."
                )
            declared = schema[column].metadata.get("__CHAR_VARCHAR_TYPE_STRING", "")
            if width := re.fullmatch(r"char\((\d+)\)", declared):  # Spark pads these, but not in a cast.
                spelt = spelt.ljust(int(width[1]))
            partition.append(f"{column}={spelt}")
        self.destination = replace(self.destination, partition=tuple(partition))

    def _prepare_swap(self, details: dict[str, str], inputs: Sequence[str]) -> None:
        self.store = HadoopStore(self.spark)
        # A partition that the catalog knows may be anywhere, and a new one goes where Spark would put it.
        is_known = bool(self.values and self._describe(self._partition_clause()))
        if self.values and not is_known and not self._stored().isEmpty():
            raise OptionError(
                f"{self._subject} is in the catalog under another spelling, whose rows would stay. "
                "Find it with SHOW PARTITIONS, and drop it."
            )
        location = self._location(details, of_partition=is_known)
        self.target = self.store.resolve(location if is_known else self.destination.folder_in(location))
        guards.make_way(self.store, self.target, "output_table", inputs)
        if any(guards.data_files(self.store, self.target)):
            self.destination.require_overwrite(self._subject)
        self._replace = self._swap

    def _location(self, details: dict[str, str], of_partition: bool) -> str:
        """From the catalog itself, as DESCRIBE percent-encodes it in only some releases of Spark."""
        if "Database" not in details:  # A catalog plug-in's table, whose location is shown as it was given.
            return details["Location"]
        jvm, state = jvm_of(self.spark)
        name = state.sqlParser().parseTableIdentifier(
            f"{quoted(details['Database'])}.{quoted(details['Table'])}"
        )
        if of_partition:
            entry = state.catalog().getPartition(name, jvm.PythonUtils.toScalaMap(self.values))
        else:
            entry = state.catalog().getTableMetadata(name)
        return jvm.org.apache.hadoop.fs.Path(entry.location()).toString()

    def _prepare_insert(self, provider: str) -> None:
        """An empty partition is replaced too, as another run may have filled it by the end of this one."""
        self._replace = self._replace_in_transaction if provider in TRANSACTIONAL else self._replace_in_place
        if self._stored().isEmpty():
            return
        if provider in TRANSACTIONAL:
            self.destination.require_overwrite(self._subject)
        else:
            route = "over Spark Connect" if provider == "parquet" else f"in this {provider} table"
            self.destination.require_unsafe_overwrite(self._subject, f"new rows cannot be staged {route}")

    def _store(self, rows: Any, count: int | None) -> None:
        frame, count = file_writer.as_frame(self.spark, rows), file_writer.count_of(rows, count)
        with read_by_executors(self.name):
            if self._replace is None:
                if not self.values and not self.spark.catalog.tableExists(self.sql_name):
                    self._create_filled(frame, count)
                    return
                self._create_empty(frame)
            assert self._replace is not None
            self._replace(frame, count)
            self.spark.catalog.refreshTable(self.sql_name)
            if (found := self._stored().count()) != count:
                raise MiningError(
                    f"{self._subject} has {found:,} rows after {count:,} were written. Either another run "
                    "is writing it, or the executors do not share the driver's disk."
                )

    def _create_filled(self, frame: DataFrame, count: int) -> None:
        frame.write.saveAsTable(self.sql_name)
        try:
            check_written(self._stored(), count, self.name)
        except Exception:
            self.spark.sql(f"DROP TABLE {self.sql_name}")
            raise

    def _create_empty(self, frame: DataFrame) -> None:
        """So that the first partition is written as safely as every later one."""
        columns = {column: functions.lit(value) for column, value in self.values.items()}
        empty = frame.limit(0).withColumns(columns)
        empty.write.mode("ignore").partitionBy(*self.values).saveAsTable(self.sql_name)
        # Any rows in it are those of a run that started with this one, and the last to finish stays.
        self.destination = replace(self.destination, unsafe_overwrite=True)
        self.prepare([])
        self._check_fit(arrow_schema(frame))

    def _swap(self, frame: DataFrame, count: int) -> None:
        with staged(self.store, self.target) as new:
            frame.write.parquet(new)
            check_written(read_parts(self.spark, new, "parquet"), count, self.name)
        if self.values:
            partition = f"{self._partition_clause()} LOCATION {_literal(self.target)}"
            self.spark.sql(f"ALTER TABLE {self.sql_name} ADD IF NOT EXISTS {partition}")

    def _replace_in_transaction(self, frame: DataFrame, count: int) -> None:
        columns = self.spark.table(self.sql_name).columns
        rows = frame.withColumns(self._typed_values()).select(*map(quoted, columns))
        rows.writeTo(self.sql_name).overwrite(self._in_partition())

    def _replace_in_place(self, frame: DataFrame, count: int) -> None:
        columns = [quoted(name) for name in self.spark.table(self.sql_name).drop(*self.values).columns]
        place = f"{self.sql_name} {self._partition_clause()}"
        self.spark.sql(f"INSERT OVERWRITE TABLE {place} SELECT * FROM {{rows}}", rows=frame.select(*columns))

    def _stored(self) -> DataFrame:
        return self.spark.table(self.sql_name).where(self._in_partition())

    def _typed_values(self) -> dict[str, Column]:
        schema = self.spark.table(self.sql_name).schema
        return {name: functions.lit(value).cast(schema[name].dataType) for name, value in self.values.items()}

    def _in_partition(self) -> Column:
        equal = (functions.col(quoted(column)) == value for column, value in self._typed_values().items())
        return reduce(and_, equal, functions.lit(True))

    def _partition_clause(self) -> str:
        pairs = ", ".join(f"{quoted(column)} = {_literal(value)}" for column, value in self.values.items())
        return f"PARTITION ({pairs})" if pairs else ""

    def _describe(self, partition: str = "") -> dict[str, str]:
        """Of a partition that the catalog lacks, nothing."""
        try:
            rows = self.spark.sql(f"DESCRIBE TABLE EXTENDED {self.sql_name} {partition}").collect()
        except AnalysisException as error:
            if "PARTITIONS_NOT_FOUND" in str(error):
                return {}
            raise
        names = [row[0] for row in rows]
        start = next((place for place, name in enumerate(names) if name.startswith("# Detailed")), len(rows))
        # A partition's details come before its table's, under the same names.
        return {row[0]: row[1] for row in reversed(rows[start:])}


def _literal(text: str) -> str:
    """Partition clauses take no parameters. Escaped, no quote ends the text and no ${name} is expanded."""
    return "'" + re.sub(r"""['"\\${}\x00-\x1f]""", lambda match: f"\\u{ord(match[0]):04x}", text) + "'"
