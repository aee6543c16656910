"""Where the work runs: in this process, or on Spark."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from spark_mining.data.dataset import is_spark

if TYPE_CHECKING:
    from spark_mining.backends.interface import Backend


def backend_for(data: Any) -> "Backend":
    """The backend that holds these rows, or that was named for reading these files."""
    from spark_mining.io.readers.sources import Source

    if type(data).__module__.startswith("pyspark.pandas") and hasattr(data, "to_spark"):
        data = data.to_spark()
    session = data.spark if isinstance(data, Source) else data.sparkSession if is_spark(data) else data
    if hasattr(type(session), "createDataFrame"):
        from spark_mining.backends.spark.backend import SparkBackend

        return SparkBackend(session)
    from spark_mining.backends.local import LocalBackend

    return LocalBackend()


@contextmanager
def command_session(master: str | None, catalog: bool) -> Iterator[Any]:
    """A Spark session for one command. Leaving the block early cancels the jobs that it started."""
    from spark_mining.backends.spark.frames import without_pandas_warning
    from spark_mining.backends.spark.jobs import cancellable
    from spark_mining.backends.spark.session import running_or_new

    with without_pandas_warning(), running_or_new(master, catalog) as session, cancellable(session):
        yield session
