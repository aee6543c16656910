"""Turning a failed Spark job back into the error that a worker raised."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from spark_mining.data import errors

# Spark hands back only the text of a worker's traceback, whose last line names the class.
_OWN_ERROR = re.compile(rf"\b{re.escape(errors.__name__)}\.(\w+Error): (.+)")
_NO_PYTHON = re.compile(r'Cannot run program "([^"]*python[^"]*)"')
_NO_PACKAGE = re.compile(r"No module named '(spark_mining|pyarrow|numpy|pandas|numba|scipy)\b")
_NEW_JAVA = "sun.misc.Unsafe or java.nio.DirectByteBuffer.<init>(long, int) not available"
_NO_ZSTD = "native zStandard library not available"

INSTALL_ADVICE = (
    "Install the same spark-mining on every executor, or ship an environment made by "
    "scripts/pack_environment.py with --archives."
)


@contextmanager
def own_errors() -> Iterator[None]:
    """Around a Spark action: a `MiningError` raised on an executor is raised here, as itself."""
    try:
        yield
    except Exception as failure:
        # A reader may have put Spark's first line in an error of ours, and the cause is further down.
        cause = failure.__cause__ if isinstance(failure, errors.MiningError) else failure
        if cause is None or (error := _explained(str(cause))) is None:
            raise
        raise error from cause


@contextmanager
def reported_as(error: errors.MiningError, pattern: str) -> Iterator[None]:
    """Raise `error` in place of a failure of Spark's whose text holds the pattern."""
    try:
        yield
    except Exception as failure:
        if is_from_spark(failure) and re.search(pattern, str(failure)):
            raise error from failure
        raise


def is_from_spark(error: BaseException) -> bool:
    """Spark's exceptions have no common class across versions and Connect."""
    return type(error).__module__.startswith(("pyspark", "py4j"))


def _explained(text: str) -> errors.MiningError | None:
    if match := _OWN_ERROR.search(text):
        return getattr(errors, match[1], errors.MiningError)(match[2].strip())
    if match := _NO_PYTHON.search(text):
        return errors.MiningError(
            f"An executor has no Python at {match[1]}. Set PYSPARK_PYTHON to one that every executor has."
        )
    if match := _NO_PACKAGE.search(text):
        return errors.MiningError(f"An executor's Python cannot import {match[1]}. {INSTALL_ADVICE}")
    if _NEW_JAVA in text:
        return errors.MiningError(
            "Spark's Arrow library does not work on this Java, as happens to Spark 3.5 from Java 21 on. "
            "Point JAVA_HOME at Java 17, on the driver and every executor."
        )
    if _NO_ZSTD in text:
        return errors.InputError(
            "This Spark cannot read .zst files, because its Hadoop has no native Zstandard library. "
            "Decompress them, use .gz or .bz2, or upgrade Spark."
        )
    return None
