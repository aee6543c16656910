"""Fixtures for every test. One JVM serves both the classic session and Spark Connect."""

import os
from pathlib import Path

import pytest

CONNECT_MODE = "SPARK_CONNECT_MODE_ENABLED"


@pytest.fixture(scope="session")
def data_folder():
    """The public data sets, which are not part of the project."""
    if not (folder := os.environ.get("SPARK_MINING_DATA")):
        pytest.skip("SPARK_MINING_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """A local[2] session that all tests share, so none may stop it or leave it changed."""
    from spark_mining.backends.spark.session import LOOPBACK, start_session

    settings = {
        "spark.sql.shuffle.partitions": "4",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.connect.grpc.binding.address": LOOPBACK,
        "spark.connect.grpc.binding.port": "0",
        # Short runs spend more on the optimising compiler than it gives back.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m",
    }
    session = start_session("local[2]", settings)
    yield session
    session.stop()


@pytest.fixture(scope="session")
def connect_client(spark):
    pytest.importorskip("grpc", reason="Spark Connect needs pyspark[connect]")
    if spark.version.startswith("3."):
        pytest.skip("PySpark has a Spark Connect server only from 4.0")
    from scripts.benchmarks.spark_features import connect_to

    session = connect_to(spark)
    os.environ.pop(CONNECT_MODE, None)
    yield session
    session.stop()


@pytest.fixture
def connect(connect_client, monkeypatch):
    """A shared Spark Connect session.

    PySpark's functions follow one switch for the whole process, which is on only during this test.
    """
    monkeypatch.setenv(CONNECT_MODE, "1")
    return connect_client
