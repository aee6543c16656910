"""Naming the Spark jobs of one run, and cancelling them when the run is interrupted."""

import signal
import threading
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType
from typing import Any

from pyspark.sql import SparkSession

from spark_mining.spark.failures import own_errors
from spark_mining.spark.session import is_connect

_DESCRIPTION = "spark.job.description"


class _Terminated(BaseException):
    """SIGTERM, held back until the jobs are cancelled."""


@contextmanager
def described(session: SparkSession, description: str) -> Iterator[None]:
    """Name the jobs started inside for the Spark UI, then put the caller's description back."""
    with ExitStack() as stack, own_errors():
        if not is_connect(session):  # A Connect server writes the descriptions itself.
            context: Any = session.sparkContext
            stack.callback(context.setLocalProperty, _DESCRIPTION, context.getLocalProperty(_DESCRIPTION))
            context.setLocalProperty(_DESCRIPTION, f"spark-mining {description}")
        yield


@contextmanager
def cancellable(session: SparkSession) -> Iterator[None]:
    """Cancel the jobs started inside, and no others, on Ctrl-C, SIGTERM or any error."""
    tag = f"spark-mining-{uuid.uuid4().hex[:12]}"
    if is_connect(session):
        add, remove, cancel = session.addTag, session.removeTag, session.interruptTag
    else:
        context: Any = session.sparkContext
        add, remove, cancel = context.addJobTag, context.removeJobTag, context.cancelJobsWithTag
    with _signals_as_exceptions():
        add(tag)
        try:
            yield
        except BaseException:
            with suppress(Exception):  # The session may be what failed, and that error matters more.
                cancel(tag)
            raise
        finally:
            with suppress(Exception):
                remove(tag)


@contextmanager
def _signals_as_exceptions() -> Iterator[None]:
    """Handlers that the caller installed stay in place, and only the main thread gets signals."""
    replaced = {}
    if threading.current_thread() is threading.main_thread():
        # PySpark's own handler would cancel every job of the application, and fails inside a JVM call.
        if getattr(signal.getsignal(signal.SIGINT), "__module__", "").startswith("pyspark"):
            replaced[signal.SIGINT] = signal.signal(signal.SIGINT, signal.default_int_handler)
        if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
            replaced[signal.SIGTERM] = signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    except _Terminated:
        if signal.SIGTERM in replaced:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)
        raise
    finally:
        for number, handler in replaced.items():
            signal.signal(number, handler)


def _terminate(number: int, frame: FrameType | None) -> None:
    raise _Terminated
