"""Saving a result, and loading it again."""

import os
from typing import TYPE_CHECKING

from spark_mining.api.result import Result
from spark_mining.data import checks
from spark_mining.data.dataset import is_spark
from spark_mining.data.errors import OptionError
from spark_mining.data.results import Mined
from spark_mining.io.writers import saved

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def save(mined: Mined, path: str | os.PathLike[str], overwrite: bool) -> None:
    path, overwrite = as_path(path), checks.flag("overwrite", overwrite)
    if is_spark(mined.rows):
        from spark_mining.backends.spark.saves import write_on_spark

        write_on_spark(mined.rows.sparkSession, saved.pack(mined), path, overwrite)
    else:
        saved.write_locally(saved.pack(mined), path, overwrite)


def load(path: str | os.PathLike[str], *, spark: "SparkSession | None" = None) -> Result:
    """The result that `Result.save` or a Spark ML model wrote.

    With a session as `spark`, its executors read the path and `patterns` is a Spark DataFrame.
    Otherwise the path is a local folder, and no JVM is needed wherever the result was mined.
    """
    path = as_path(path)
    if spark is None:
        return Result(saved.unpack(saved.read_locally(path), path))
    from spark_mining.backends.spark.saves import read_on_spark

    contents, release = read_on_spark(spark, path)
    return Result(saved.unpack(contents, path), release)


def as_path(path: str | os.PathLike[str]) -> str:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise OptionError(f"`path` must name a folder, not {path!r}.")
    return os.fspath(path)
