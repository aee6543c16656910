"""Where the work runs: in this process, or on Spark."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from spark_mining.backends.interface import Backend, is_instance, is_spark
from spark_mining.data.dataset import Dataset
from spark_mining.io.readers.sources import Source
from spark_mining.kernels.arrays import Baskets
from spark_mining.kernels.projections import Destinations
from spark_mining.search.tasks import Branch


def backend_for(data: Any) -> Backend:
    """Spark for a DataFrame, a SparkSession or files read with `spark`, and otherwise this process."""
    if (session := _session_of(data)) is None:
        return Backend()
    from spark_mining.backends.spark.backend import SparkBackend

    return SparkBackend(session)


@contextmanager
def command_session(master: str | None, catalog: bool) -> Iterator[Any]:
    """A Spark session for one command. Leaving the block early cancels the jobs that it started."""
    from spark_mining.backends.spark.frames import without_pandas_warning
    from spark_mining.backends.spark.jobs import cancellable
    from spark_mining.backends.spark.session import running_or_new

    with without_pandas_warning(), running_or_new(master, catalog) as session, cancellable(session):
        yield session


def compile_shuffle() -> None:
    """Run the kernels of Spark's shuffled path once. They need neither a JVM nor PySpark."""
    from spark_mining.backends.spark.child_counts import Counting, families_of
    from spark_mining.backends.spark.shuffle import Projection

    one = np.ones(1, np.int64)
    blocks = [Baskets(np.arange(2), np.zeros(1, np.int32), one, np.ones(1, np.int32))]
    families = families_of([Branch(blocks[0].items, 0, 1)], item_counts=one)
    list(Counting(families, tallied=one - 1, lengths=one)(blocks))
    list(Projection(families, Destinations(one - 1, one - 1, one), partitions=1, lengths=one)(blocks))


def _session_of(data: Any) -> Any:
    if isinstance(data, Source):
        return data.spark
    if isinstance(data, Dataset):
        data = data.rows
    if is_instance(data, "DataFrame", "pyspark.pandas.frame"):
        data = data.spark.frame()
    if is_spark(data):
        return data.sparkSession
    sessions = ("pyspark.sql.session", "pyspark.sql.connect.session")
    return data if is_instance(data, "SparkSession", *sessions) else None
