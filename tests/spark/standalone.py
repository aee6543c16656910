"""A standalone Spark cluster on loopback: one master and two one-core workers."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pyspark

SPARK_HOME = Path(pyspark.__file__).parent
HOST = "127.0.0.1"
WORKERS = 2


def spark_environment(**changes):
    fixed = {"SPARK_HOME": str(SPARK_HOME), "SPARK_LOCAL_IP": HOST, "PYSPARK_PYTHON": sys.executable}
    return os.environ | fixed | {"PYSPARK_DRIVER_PYTHON": sys.executable} | changes


def wait_for(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.05)
    return found


def kill_tree(pid):
    """End a process that a test started, with all its descendants."""
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


@contextmanager
def running(command, log, environment, folder=None):
    with log.open("wb") as output:
        arguments = [str(each) for each in command]
        process = subprocess.Popen(arguments, stdout=output, stderr=output, env=environment, cwd=folder)
        try:
            yield process
        finally:
            if process.poll() is None:
                kill_tree(process.pid)
            process.wait()


def submitted(master, arguments, log, **environment):
    """spark-submit, running in the log's folder."""
    settings = ["--conf", f"spark.driver.host={HOST}", "--conf", "spark.ui.enabled=false"]
    command = [SPARK_HOME / "bin" / "spark-submit", "--master", master, *settings, *arguments]
    return running(command, log, spark_environment(**environment), log.parent)


@dataclass
class Cluster:
    url: str
    workers: list[subprocess.Popen]
    folders: list[Path]

    def executors(self):
        """The executor JVMs that the workers have started. Their start script can leave other children."""
        children = [child for worker in self.workers for child in psutil.Process(worker.pid).children()]
        return [child for child in children if child.name() == "java"]


@contextmanager
def standalone_cluster(folder):
    port, status_port = _free_port(), _free_port()
    url = f"spark://{HOST}:{port}"
    # Executors inherit the workers' environment. The home folder is a file, so nothing can be written in it.
    (folder / "home").touch()
    environment = spark_environment(SPARK_DAEMON_MEMORY="256m", HOME=str(folder / "home"))

    def daemon(name, role, *arguments):
        command = [SPARK_HOME / "bin" / "spark-class", f"org.apache.spark.deploy.{role}", "--host", HOST]
        return running([*command, *arguments], folder / f"{name}.log", environment, folder)

    with ExitStack() as stack:
        stack.enter_context(daemon("master", "master.Master", "--port", port, "--webui-port", status_port))
        wait_for(lambda: _status(status_port), "the master")
        names = [f"worker-{index}" for index in range(WORKERS)]
        workers = [
            stack.enter_context(daemon(name, "worker.Worker", "-c", 1, "-m", "1g", "-d", folder / name, url))
            for name in names
        ]
        wait_for(lambda: _status(status_port).get("aliveworkers") == WORKERS, "the workers")
        yield Cluster(url, workers, [folder / name for name in names])


def _free_port():
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


def _status(port):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"http://{HOST}:{port}/json/", timeout=5) as answer:
            return json.load(answer)
    except OSError:
        return {}
