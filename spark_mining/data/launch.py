"""Whether Spark was asked for, and can be had. Finding that out must not import PySpark."""

import os
import re
from importlib.util import find_spec
from typing import Any

from spark_mining.data.errors import OptionError

_MASTER = re.compile(
    r"local(\[(\*|[1-9]\d*)(, *\d+)?\])?|local-cluster\[\d+, *\d+, *\d+\]|yarn|(spark|k8s|sc)://.+"
)


def under_spark_submit() -> bool:
    """Whether a JVM started this process, and so has already chosen the master and the settings."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def check_master(master: str | None) -> None:
    if master is not None and not _MASTER.fullmatch(master):
        raise OptionError(
            f"`master` must be like local[*], spark://HOST:7077, yarn, k8s://URL or sc://HOST, "
            f"not {master!r}."
        )


def require_pyspark(subject: str) -> None:
    """PySpark is an optional extra. This looks for it without importing it."""
    if find_spec("pyspark") is None:
        raise OptionError(
            f"{subject} needs PySpark, which is not installed, so run "
            'pip install ".[spark]" in a clone of spark-mining, or use spark-submit, which brings its own.'
        )


def check_session(spark: Any) -> None:
    if spark is not None and not hasattr(spark, "createDataFrame"):
        require_pyspark("`spark`")
        raise OptionError(f"`spark` must be a SparkSession, not {spark!r}.")
