"""Naming the Spark jobs of one run, and cancelling them when the run is interrupted."""

import signal
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from types import FrameType
from typing import Any

from pyspark.sql import SparkSession

from spark_mining.backends.spark.failures import own_errors
from spark_mining.backends.spark.session import is_connect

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

    def stop() -> None:
        with suppress(Exception):  # The session may be what failed, and that error matters more.
            cancel(tag)

    with _stopping_on_signals(stop):
        add(tag)
        try:
            yield
        except BaseException:
            stop()
            raise
        finally:
            with suppress(Exception):
                remove(tag)


@contextmanager
def working(session: SparkSession, description: str) -> Iterator[None]:
    with cancellable(session), described(session, description):
        yield


@contextmanager
def _stopping_on_signals(stop: Callable[[], None]) -> Iterator[None]:
    """Call `stop` as soon as a signal's handler raises: PySpark waits for its job before it lets that out."""
    raised: list[BaseException] = []

    def handle(handler: Callable[..., Any], number: int, frame: FrameType | None) -> None:
        try:
            handler(number, frame)
        except BaseException as interruption:
            raised.append(interruption)
            # This thread's connection to Spark is in the middle of a call.
            threading.Thread(target=stop, daemon=True).start()
            raise

    replaced = {number: signal.signal(number, partial(handle, each)) for number, each in _handlers().items()}
    try:
        yield
    except BaseException as error:
        if raised and isinstance(raised[0], _Terminated) and replaced[signal.SIGTERM] is signal.SIG_DFL:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)
        if raised and error is not raised[0]:  # The cancelled job's own failure took its place.
            raise raised[0] from None
        raise
    finally:
        for number, handler in replaced.items():
            signal.signal(number, handler)


def _handlers() -> dict[int, Callable[..., Any]]:
    """What each signal is to do during a run. Only the main thread gets signals."""
    if threading.current_thread() is not threading.main_thread():
        return {}
    interrupt, terminate = signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
    # PySpark's own handler would cancel every job of the application, and fails inside a JVM call.
    if (getattr(interrupt, "__module__", None) or "").startswith("pyspark"):
        interrupt = signal.default_int_handler
    terminate = _terminate if terminate is signal.SIG_DFL else terminate
    chosen = {signal.SIGINT: interrupt, signal.SIGTERM: terminate}
    return {number: handler for number, handler in chosen.items() if callable(handler)}


def _terminate(number: int, frame: FrameType | None) -> None:
    raise _Terminated
