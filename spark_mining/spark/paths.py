"""Paths as Spark's readers take them."""

import re
from collections.abc import Callable

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession


def literal(path: str) -> str:
    """A path that Spark will not take for a glob."""
    return re.sub(r"[\\\[\]{}*?]", r"\\\g<0>", path)


def if_there(read: Callable[[], DataFrame]) -> DataFrame | None:
    """What `read` gives, or None if there are no files for it to read."""
    try:
        frame = read()
        return frame if frame.columns else None  # Connect looks only when it is asked something.
    except AnalysisException as error:
        if "PATH_NOT_FOUND" in str(error) or "UNABLE_TO_INFER_SCHEMA" in str(error):
            return None
        raise


def all_files(spark: SparkSession, path: str, glob: str = "") -> DataFrame | None:
    """The `path` and `content` of each file at or under a path, without hidden ones."""
    reader = spark.read.format("binaryFile").option("recursiveFileLookup", True)
    return if_there(lambda: reader.load(f"{literal(path)}/{glob}"))


def files_under(spark: SparkSession, path: str, glob: str = "") -> list[str]:
    """The URIs of `all_files`. Connect cannot list a folder in any other way."""
    frame = all_files(spark, path, glob)
    return [] if frame is None else frame.inputFiles()
