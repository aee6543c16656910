"""Every feature on Spark and through Spark Connect, at one size and at ten times it."""

import os
import tempfile
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet
from pyspark.sql import DataFrame, SparkSession

import spark_mining as sm
from scripts.benchmarks import growth
from scripts.benchmarks.basket_files import FILES
from scripts.benchmarks.growth import MIN_SUPPORT, MINERS, SIZES, Cases
from scripts.benchmarks.measuring import Table
from spark_mining.backends.spark.catalog import CatalogTable
from spark_mining.backends.spark.file_writer import SparkFiles, spark_stream
from spark_mining.backends.spark.session import LOOPBACK, start_session
from spark_mining.io.writers.destination import Destination
from spark_mining.io.writers.local_files import LocalFiles

# One of each parser, and the layout that shuffles. The others differ only in code that is timed in process.
READ = ("ragged CSV", "long CSV", "JSON Lines", "Parquet")
CONNECT_SERVICE = "org.apache.spark.sql.connect.service.SparkConnectService"


def _computed(frame: DataFrame) -> None:
    """A hash of every column, so that Spark can leave none of them out."""
    frame.selectExpr("max(hash(*))").collect()


def _finished(call: Callable[..., sm.Result], *arguments: Any, **options: Any) -> Callable[[], None]:
    def run() -> None:
        with call(*arguments, **options) as result:
            _computed(result.patterns)

    return run


def _reading(session: SparkSession, baskets: pa.Table, folder: Path) -> Cases:
    for name in READ:
        path, options = FILES[name](baskets, folder)
        source = sm.read(path, spark=session, **options)
        yield f"Read {name}, and count", _finished(sm.closed, source, min_support=1.0)


def _mining(baskets: DataFrame) -> Cases:
    for miner in MINERS:
        yield f"`{miner.__name__}`", _finished(miner, baskets, min_support=MIN_SUPPORT)
    for miner in (sm.closed, sm.dofia, sm.mini):
        shuffled = _finished(miner, baskets, min_support=MIN_SUPPORT, shipping="shuffled")
        yield f"`{miner.__name__}`, shuffled", shuffled


def _applying(baskets: DataFrame) -> Cases:
    with sm.closed(baskets, min_support=MIN_SUPPORT) as result:
        yield "`transform`", lambda: _computed(result.transform(baskets))
        yield "`suggest`", lambda: _computed(result.suggest(baskets))


def _writing(session: SparkSession, baskets: DataFrame, folder: Path) -> Cases:
    with sm.frequent(baskets, min_count=1) as result:
        writers = {
            f"to .{suffix} from the executors": SparkFiles(
                Destination(output=f"file://{folder}/out.{suffix}"), session
            )
            for suffix in ("parquet", "csv")
        }
        writers["to .jsonl through the driver"] = LocalFiles(
            Destination(output=f"{folder}/out.jsonl"), spark_stream
        )
        writers["to a table"] = CatalogTable(Destination(output_table="patterns"), session)
        for name, writer in writers.items():
            yield f"Write up to a million patterns {name}", partial(growth.write, writer, result)
        session.sql("drop table patterns")


def _cases(session: SparkSession, size: int, folder: Path) -> Cases:
    with ExitStack() as held:

        def cached(table: pa.Table) -> DataFrame:
            # From a file, as rows that are part of a plan slow the planning of every job.
            path = folder / f"{uuid.uuid4()}.parquet"
            pyarrow.parquet.write_table(table, path)
            frame = session.read.parquet(path.as_uri()).repartition(4).cache()
            held.callback(frame.unpersist)
            frame.count()
            return frame

        table = growth.text_baskets(size)
        baskets = cached(table)
        yield from _reading(session, table, folder)
        yield from _mining(baskets)
        stores = cached(growth.in_groups(table, 300))
        yield "`closed`, groups of 300", _finished(sm.closed, stores, group_by="store", min_count=10)
        yield from _applying(baskets)
        history, queries = cached(table[: SIZES[0]]), cached(table[: size // 30])
        yield "`recommend`, a query to 30 baskets", _finished(sm.recommend, history, queries)
        sites = cached(growth.in_groups(table[: size // 30], 20))
        yield (
            "`evaluate`, a trial to 30 baskets",
            _finished(sm.evaluate, sites, group_by="store", min_count=2),
        )
        yield from _writing(session, cached(growth.disjoint_baskets(size)), folder)


def connect_to(spark: Any) -> SparkSession:
    """A client of a server in the session's own JVM. Connecting sets a switch in the environment."""
    service = getattr(getattr(spark._jvm, f"{CONNECT_SERVICE}$"), "MODULE$")
    service.start(spark.sparkContext._jsc.sc())
    return SparkSession.builder.remote(f"sc://{LOOPBACK}:{service.server().getPort()}").create()


def on_spark(data: Path) -> Table:
    settings = {"spark.connect.grpc.binding.address": LOOPBACK, "spark.connect.grpc.binding.port": "0"}
    with (
        tempfile.TemporaryDirectory() as warehouse,
        start_session("local[2]", settings | {"spark.sql.warehouse.dir": warehouse}) as spark,
    ):
        rows = growth.growth_rows(partial(_cases, spark))
        with patch.dict(os.environ), connect_to(spark) as client:
            connect = growth.seconds_of(partial(_cases, client), SIZES[1])
    return Table(
        [*growth.HEADINGS, f"Connect, {SIZES[1]:,} (s)"], [[*row, f"{connect[row[0]]:.2f}"] for row in rows]
    )
