"""Where a command's data comes from, and the Spark session that reads it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import spark_mining
from spark_mining.data.errors import OptionError
from spark_mining.data.launch import check_master, require_pyspark, under_spark_submit
from spark_mining.io.storage import Storage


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
        if self.input_table is not None:
            return spark_mining.read_table(self.input_table, spark, **options)
        return spark_mining.read(self.input, spark=spark, **options)

    def paths(self) -> list[str]:
        """For standard input, the file behind `< FILE`, where the system tells."""
        given = filter(None, (*self.input, self.queries))
        return [os.path.realpath("/dev/stdin") if path == "-" else path for path in given]


@dataclass(kw_only=True)
class Spark:
    master: str | None = None

    def __post_init__(self) -> None:
        check_master(self.master)

    @property
    def wanted(self) -> bool:
        return self.master is not None or under_spark_submit()

    @contextmanager
    def started(self, catalog: bool) -> Iterator[tuple[Any, Storage]]:
        """What the package's functions take as `spark`, and the storage of the backend that it stands for."""
        from spark_mining.backends import backend_for, command_session  # Not for `--help` to import.

        if self.wanted:
            require_pyspark("`master`")
        with command_session(self.master, catalog) if self.wanted else nullcontext() as spark:
            yield spark, backend_for(spark)
