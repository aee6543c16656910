"""Real executor processes, started through spark-submit. Every run must give the undisturbed result."""

import json
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import spark_mining as sm
from tests.spark import cluster_job
from tests.spark.standalone import kill_tree, standalone_cluster, submitted, wait_for

pytestmark = pytest.mark.spark

PROJECT = Path(__file__).parents[2]
BASKETS = sm.generate(**cluster_job.DATA)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with standalone_cluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started


def undisturbed(miner):
    return getattr(sm, miner)(BASKETS, **cluster_job.QUESTIONS[miner]).to_arrow().to_pylist()


def finish(process, log):
    assert process.wait(timeout=600) == 0, log.read_text()[-4000:]


def answer_of(process, folder):
    finish(process, folder / "log")
    return json.loads((folder / "answer.json").read_text())


def mine_by_command(master, folder, settings=(), **environment):
    expected = undisturbed("closed")
    pq.write_table(BASKETS, folder / "baskets.parquet", row_group_size=5000)
    command = [PROJECT / "jobs" / "mine.py", "closed", folder / "baskets.parquet", "--min-count", 60]
    arguments = [*settings, *command, "--output", folder / "closed.parquet"]
    with submitted(master, arguments, folder / "log", **environment) as process:
        finish(process, folder / "log")
    assert pq.read_table(folder / "closed.parquet").to_pylist() == expected


def test_the_job_file_on_local_cluster(tmp_path):
    mine_by_command("local-cluster[2,1,1024]", tmp_path)


@pytest.mark.slow
def test_a_packed_environment(cluster, tmp_path):
    archive = tmp_path / "environment.tar.gz"
    subprocess.run([sys.executable, PROJECT / "scripts" / "pack_environment.py", archive], check=True)
    settings = ["--archives", f"{archive}#environment", "--conf", "spark.executorEnv.PYTHONPATH="]
    mine_by_command(cluster.url, tmp_path, settings, PYSPARK_PYTHON="./environment/bin/python")
    for folder in cluster.folders:
        assert any(folder.glob("*/*/environment/lib/*/site-packages/spark_mining/kernels/*/*/*.nbi"))


@pytest.mark.slow
def test_an_executor_killed_mid_search(cluster, tmp_path):
    with submitted(cluster.url, [cluster_job.__file__, "closed", tmp_path, 2], tmp_path / "log") as process:
        wait_for((tmp_path / "reached").exists, "the second round")
        kill_tree(cluster.executors()[0].pid)
        (tmp_path / "go-on").touch()
        answer = answer_of(process, tmp_path)
    assert "Lost executor" in (tmp_path / "log").read_text()
    assert answer["counters"]["rounds"] > 2
    assert answer["rows"] == undisturbed("closed")


@pytest.mark.slow
def test_a_driver_killed_and_resumed(cluster, tmp_path):
    job = [cluster_job.__file__, "dofia", tmp_path]
    with submitted(cluster.url, [*job, 3], tmp_path / "log") as process:
        wait_for((tmp_path / "reached").exists, "the third round")
        kill_tree(process.pid)
    assert not (tmp_path / "answer.json").exists()
    with submitted(cluster.url, job, tmp_path / "log") as process:
        resumed = answer_of(process, tmp_path)
    afresh = tmp_path / "afresh"
    afresh.mkdir()
    with submitted(cluster.url, [cluster_job.__file__, "dofia", afresh], afresh / "log") as process:
        whole = answer_of(process, afresh)
    assert resumed["rows"] == whole["rows"] == undisturbed("dofia")
    assert 0 < resumed["counters"]["rounds"] <= whole["counters"]["rounds"] - 2
