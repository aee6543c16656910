"""Starting a Spark session for callers that have none, and asking about one that exists."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyspark
from pyspark.sql import SparkSession

from spark_mining.data.errors import MiningError
from spark_mining.data.launch import check_master, under_spark_submit

LOOPBACK = "127.0.0.1"
_LOCAL_SETTINGS = {
    "spark.driver.host": LOOPBACK,
    "spark.driver.bindAddress": LOOPBACK,
    "spark.ui.enabled": "false",
    # A failure reaches the caller as an exception, so Spark's own trace of it would only be noise.
    "spark.log.level": "FATAL",
    # From PySpark 4.1. Over TCP, every Python task waits 40 ms for a delayed acknowledgement.
    "spark.python.unix.domain.socket.enabled": str(os.name == "posix").lower(),
}


def is_connect(session: SparkSession) -> bool:
    return type(session).__module__.startswith("pyspark.sql.connect")


def driver_is_remote(session: SparkSession) -> bool:
    """Whether this process runs on a cluster's node, whose disk is gone when the run ends."""
    if is_connect(session):
        return False
    # In cluster mode, Kubernetes submits the application again inside the driver's pod, in client mode.
    in_pod = str(session.conf.get("spark.kubernetes.submitInDriver", "false")).strip().lower() == "true"
    return in_pod or session.conf.get("spark.submit.deployMode", "client") == "cluster"


def is_running(session: SparkSession) -> bool:
    if is_connect(session):
        return not session.is_stopped  # type: ignore[attr-defined]
    return session.sparkContext._jsc is not None


def jvm_of(session: Any) -> tuple[Any, Any]:
    """A classic session's JVM and its SessionState there, which PySpark keeps private."""
    return session._jvm, session._jsparkSession.sessionState()


def submitted_settings() -> pyspark.SparkConf:
    """A SparkConf sees what spark-submit was given only once this process is joined to the JVM."""
    if under_spark_submit():
        pyspark.SparkContext._ensure_initialized()
    return pyspark.SparkConf()


@contextmanager
def running_or_new(master: str | None, catalog: bool) -> Iterator[SparkSession]:
    """The running session, or else a new one that is stopped at the end of the block."""
    was_running = SparkSession.getActiveSession() is not None
    # Spark's default catalog forgets its tables when the run ends, so Hive's is used unless one is set.
    key = "spark.sql.catalogImplementation"
    may_choose = catalog and not was_running and not (master or "").startswith("sc://")
    session = start_session(
        master, {key: "hive"} if may_choose and not submitted_settings().contains(key) else {}
    )
    try:
        yield session
    finally:
        if not was_running:
            session.stop()


def start_session(master: str | None = None, settings: Mapping[str, str] | None = None) -> SparkSession:
    """A session on `master`: by default spark-submit's, or else all of this machine's cores."""
    check_master(master)
    builder = SparkSession.builder
    if master is not None and master.startswith("sc://"):
        return builder.remote(master).config(map=dict(settings or {})).getOrCreate()
    if not under_spark_submit():
        master = master or "local[*]"
        builder = builder.appName("spark-mining").config(map=dict(_prepare_launch(master)))
    if master is not None:
        builder = builder.master(master)
    return builder.config(map=dict(settings or {})).getOrCreate()


def _prepare_launch(master: str) -> dict[str, str]:
    """Set what the JVM reads from the environment, unless the user has, and return its settings."""
    check_java()
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    settings = {"spark.ui.showConsoleProgress": "false"}
    if master.startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", LOOPBACK)
        # The driver is also the executor here, and Spark's 1 GB is little for that.
        os.environ.setdefault("SPARK_DRIVER_MEMORY", "3g")
        settings |= _LOCAL_SETTINGS
    return settings


def check_java() -> None:
    # The Arrow library in Spark 3 fails from Java 21 on.
    least, most = (8, 20) if pyspark.__version__.startswith("3.") else (17, None)
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=str(Path(home, "bin")) if home else None)
    version = _java_version(java) if java else None
    if version is not None and least <= version <= (most or version):
        return
    place = f"in JAVA_HOME ({home})" if home else "on the PATH"
    found = f"the Java {place} is version {version}" if version else f"there is no working Java {place}"
    raise MiningError(
        f"Spark {pyspark.__version__} needs Java 17 but {found}, so install it (the package "
        "openjdk-17-jre-headless, or from https://adoptium.net) and point JAVA_HOME at it."
    )


def _java_version(java: str) -> int | None:
    try:
        answer = subprocess.run([java, "-version"], capture_output=True, check=False)
    except OSError:
        return None
    match = re.search(rb'version "(?:1\.)?(\d+)', answer.stderr + answer.stdout)
    return int(match[1]) if match else None
