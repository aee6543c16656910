"""Rows that Spark keeps for a result."""

from collections.abc import Callable

from pyspark.sql import DataFrame

from spark_mining.spark.session import is_running


def persisted(frame: DataFrame, check: Callable[[int], None]) -> tuple[int, Callable[[], None]]:
    """Compute and keep the rows, and give their number and their release. If `check` raises, none stay."""

    def release() -> None:
        if is_running(frame.sparkSession):
            frame.unpersist()

    frame.persist()
    try:
        found = frame.count()
        check(found)
    except BaseException:
        release()
        raise
    return found, release
