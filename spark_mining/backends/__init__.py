"""Where the work runs: in this process, or on Spark."""

from typing import TYPE_CHECKING, Any

from spark_mining.data.dataset import is_spark

if TYPE_CHECKING:
    from spark_mining.backends.interface import Backend


def backend_for(data: Any) -> "Backend":
    """The backend that holds these rows, or that was named for reading these files."""
    if is_spark(data):
        from spark_mining.backends.spark.backend import SparkBackend

        return SparkBackend(data.sparkSession)
    from spark_mining.backends.local import LocalBackend

    return LocalBackend()
