"""Data that is stored under a name: saved results, and the tables of a catalog."""

import os
from typing import Any

from spark_mining.api.result import Result, as_path
from spark_mining.backends import backend_for
from spark_mining.data import checks
from spark_mining.data.launch import check_session
from spark_mining.io.options import InputOptions
from spark_mining.io.readers.sources import Source
from spark_mining.io.storage import Storage
from spark_mining.io.writers import saved


def load(path: str | os.PathLike[str], *, spark: Any = None) -> Result:
    """The result that `Result.save` or a Spark ML model wrote.

    With a SparkSession as `spark`, its executors read the path and `patterns` is a Spark DataFrame.
    Otherwise the path is a local folder, and no JVM is needed wherever the result was mined.
    """
    path = as_path(path)
    contents, release = _storage_of(spark).load(path)
    return Result(saved.unpack(contents, path), release)


def read_table(name: str, spark: Any, **options: Any) -> Source:
    """A table or view of the session's catalog, as data for any miner."""
    [reading] = checks.split_keywords(options, InputOptions)
    return Source((name,), reading, spark, _storage_of(spark).open_table(name))


def _storage_of(spark: Any) -> Storage:
    if spark is not None:
        check_session(spark)
    return backend_for(spark)
