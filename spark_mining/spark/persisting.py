"""Rows that Spark keeps for a result."""

from collections.abc import Callable

from pyspark.sql import DataFrame

from spark_mining.spark.holdings import Holdings


def computed(frame: DataFrame, check: Callable[[int], None]) -> tuple[int, Callable[[], None]]:
    """Compute and keep the rows, and give their number and their release. If `check` raises, none stay."""
    holdings = Holdings(frame.sparkSession)
    try:
        found = holdings.persist(frame, is_result=True).count()
        check(found)
    except BaseException:
        holdings.release()
        raise
    return found, holdings.release
