"""What a run has cached or shipped to the executors, so that all of it is released."""

import hashlib
import pickle
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Generic, Self

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession

from spark_mining.backends.spark.session import is_connect, is_running
from spark_mining.search.runner import Value

# A Connect server copies a closure many times over, so a larger value travels as a file.
INLINE_BYTES = 2 << 20
_FEWER_PARTITIONS = "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning"
_SETTING_LOCK = threading.Lock()


class Shipment(Generic[Value]):
    """A value sent once to each executor: a broadcast variable that also works under Spark Connect."""

    @property
    def value(self) -> Value:
        """The value, on an executor. Tasks of one worker share it, so none may change it."""
        raise NotImplementedError

    def release(self) -> None:
        """Free the copies, once nothing will compute with them again. A second call does nothing."""


class SparkResources:
    """Persisted DataFrames and shipped values that are released together."""

    def __init__(self, session: SparkSession) -> None:
        self.session = session
        self._scratch: list[DataFrame] = []
        self._results: list[DataFrame] = []
        self._others: list[Callable[[], None]] = []

    def persist(self, frame: DataFrame, is_result: bool = False, copies: int = 1) -> DataFrame:
        """Unlike a local checkpoint, a persisted DataFrame is computed again if an executor is lost."""
        (self._results if is_result else self._scratch).append(frame)
        with _coalescing_caches(self.session):
            return frame.persist(
                StorageLevel(True, True, useOffHeap=False, deserialized=True, replication=copies)
            )

    def ship(self, value: Value) -> Shipment[Value]:
        shipment = ship(self.session, value)
        self.on_release(shipment.release)
        return shipment

    def on_release(self, step: Callable[[], None]) -> None:
        self._others.append(step)

    def discard(self, frame: DataFrame) -> None:
        """Unpersist scratch early. What was persisted from it stays."""
        self._scratch = [each for each in self._scratch if each is not frame]
        frame.unpersist()

    def keep_results_only(self) -> None:
        """What was shipped stays too, as computing a lost result again needs it.

        It is not even evicted, as a reused Python worker may know a broadcast only by its file.
        """
        while self._scratch:
            self.discard(self._scratch[-1])

    def release(self) -> None:
        # Latest first, or Spark would plan each cache again as the one beneath it went.
        frames = reversed(self._scratch + self._results)
        steps: list[Callable[[], Any]] = [*(frame.unpersist for frame in frames), *self._others]
        self._scratch, self._results, self._others = [], [], []
        for step in steps if is_running(self.session) else ():
            with suppress(Exception):  # A session that has failed must not hide why, nor stop the rest.
                step()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()


@contextmanager
def result_resources(session: SparkSession) -> Iterator[SparkResources]:
    """Around the making of a result. What it needs outlives the block, but an error releases everything."""
    resources = SparkResources(session)
    try:
        yield resources
        resources.keep_results_only()
    except BaseException:
        resources.release()
        raise


@contextmanager
def _coalescing_caches(session: SparkSession) -> Iterator[None]:
    """Spark 4 would keep all 200 partitions of a small shuffle under a cache, at one Python task each.

    It reads the setting only while `persist` plans. Without the lock, one thread could take another's
    value for the user's, and leave it in the session.
    """
    with _SETTING_LOCK:
        before = session.conf.get(_FEWER_PARTITIONS, None)
        session.conf.set(_FEWER_PARTITIONS, "true")
        try:
            yield
        finally:
            if before is None:
                session.conf.unset(_FEWER_PARTITIONS)
            else:
                session.conf.set(_FEWER_PARTITIONS, before)


def ship(session: SparkSession, value: Value) -> Shipment[Value]:
    if not is_connect(session):
        return _Broadcast(session, value)
    pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    packed = pa.compress(pickled, "zstd", asbytes=True)
    if len(packed) <= INLINE_BYTES:
        return _Inline(packed, len(pickled))
    return _Artifact(session, packed, len(pickled))


class _Broadcast(Shipment[Value]):
    def __init__(self, session: SparkSession, value: Value) -> None:
        self._broadcast = session.sparkContext.broadcast(value)
        self._session: SparkSession | None = session

    def __getstate__(self) -> dict[str, Any]:
        return {"_broadcast": self._broadcast, "_session": None}

    @property
    def value(self) -> Value:
        return self._broadcast.value

    def release(self) -> None:
        session, self._session = self._session, None
        if session is not None and is_running(session):
            self._broadcast.destroy()


class _Inline(Shipment[Value]):
    """Part of the query plan, which the server forgets with the plan."""

    def __init__(self, packed: bytes, size: int) -> None:
        self._packed, self._size = packed, size

    @property
    def value(self) -> Value:
        return _unpack(self._packed, self._size)


class _Artifact(Shipment[Value]):
    """A file of the Connect session. Connect cannot remove one, so equal values share a name."""

    def __init__(self, session: SparkSession, packed: bytes, size: int) -> None:
        self._name, self._size = f"spark-mining-{hashlib.sha256(packed).hexdigest()[:32]}.bin", size
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, self._name)
            path.write_bytes(packed)
            session.addArtifacts(str(path), file=True)

    @property
    def value(self) -> Value:
        return _unpack_file(self._name, self._size)


@lru_cache(maxsize=2)
def _unpack(packed: bytes, size: int) -> Any:
    return pickle.loads(pa.decompress(packed, size, "zstd"))


@lru_cache(maxsize=2)
def _unpack_file(name: str, size: int) -> Any:
    from pyspark import SparkFiles

    return _unpack.__wrapped__(Path(SparkFiles.get(name)).read_bytes(), size)
