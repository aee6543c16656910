"""What a run has cached or shipped, so that all of it is released."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self, TypeVar

from pyspark.sql import DataFrame, SparkSession

from spark_mining.spark.blobs import persisted
from spark_mining.spark.session import is_running
from spark_mining.spark.shipping import Shipment, ship

Value = TypeVar("Value")


class Holdings:
    def __init__(self, session: SparkSession) -> None:
        self.session = session
        self._scratch: list[DataFrame] = []
        self._results: list[DataFrame] = []
        self._shipments: list[Shipment[Any]] = []

    def persist(self, frame: DataFrame, is_result: bool = False, copies: int = 1) -> DataFrame:
        (self._results if is_result else self._scratch).append(frame)
        return persisted(frame, copies)

    def ship(self, value: Value) -> Shipment[Value]:
        self._shipments.append(ship(self.session, value))
        return self._shipments[-1]

    def discard(self, frame: DataFrame) -> None:
        """Unpersist scratch early. What was persisted from it stays."""
        self._scratch = [each for each in self._scratch if each is not frame]
        frame.unpersist()

    def keep_results_only(self) -> None:
        """What was shipped stays too, as recomputing a lost result needs it.

        It is not evicted: a reused Python worker may know a broadcast only by its file, which would go.
        """
        while self._scratch:
            self.discard(self._scratch[-1])

    def release(self) -> None:
        # Latest first, or Spark would plan each cache again as the one beneath it went.
        steps: list[Callable[[], Any]] = [
            frame.unpersist for frame in reversed(self._scratch + self._results)
        ]
        steps += [shipment.release for shipment in self._shipments]
        self._scratch, self._results, self._shipments = [], [], []
        for step in steps if is_running(self.session) else ():
            with suppress(Exception):  # A session that has failed must not hide why, nor stop the rest.
                step()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()
