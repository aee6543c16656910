"""What a run does to the caller's session, and how it ends when something goes wrong."""

import os
import signal
import subprocess
import sys
import sysconfig
import threading
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import spark_mining as sm
from spark_mining.backends.spark import executors, frames, shuffled
from tests.inputs.reading import dataset
from tests.spark.parity import messy_baskets, spread
from tests.spark.standalone import wait_for

pytestmark = pytest.mark.spark

TABLE = messy_baskets()
# Some 2^60 itemsets, few of them with the same baskets, and no bound to prune them.
ENDLESS = pa.table({"items": [[item for item in range(60) if item != left_out] for left_out in range(60)]})
ENDLESSLY = {"bound": "none", "min_count": 1, "task_budget": 10**15, "tasks": 2}


def cached(spark):
    return set(spark.sparkContext._jsc.getPersistentRDDs().keys())


def lose(spark, cached_ids):
    """Drop cached blocks as a lost executor does, behind the back of the plans that use them."""
    for each in cached_ids:
        spark.sparkContext._jsc.getPersistentRDDs().get(each).unpersist(True)


def broadcast_files(spark):
    return set(Path(spark.sparkContext._temp_dir).iterdir())


def job_descriptions(spark):
    jobs = spark.sparkContext._jsc.sc().statusStore().jobsList(None).iterator()
    while jobs.hasNext():
        description = jobs.next().description()
        yield description.get() if description.isDefined() else ""


def running_tasks(spark):
    return spark.sparkContext._jsc.sc().taskScheduler().rootPool().runningTasks()


def counted_source(session, folder, changes=False, kind=int):
    """Baskets whose every reading leaves a file in the folder."""

    def read(batches):
        readings = len(list(folder.iterdir()))
        (folder / str(readings)).touch()
        # The same items, as often and in baskets as long, so that no count gives the change away.
        pairs = [[1, 3], [2, 4]] if changes and readings else [[1, 2], [3, 4]]
        yield pa.record_batch({"key": [1] * 100, "items": [list(map(kind, pair)) for pair in pairs] * 50})

    schema = pa.schema({"key": pa.int64(), "items": pa.array([[kind(1)]]).type})
    return executors.map_batches(session.range(1, numPartitions=1), read, schema)


@pytest.mark.parametrize("count", [1, 7, 16])
def test_each_key_gets_a_task_of_its_own(spark, count):
    keys = executors.partition_keys(count)
    routed = executors.route(frames.from_arrow(spark, pa.table({"key": keys})), count)
    assert [tuple(row) for row in routed.selectExpr("spark_partition_id()", "key").collect()] == [
        *enumerate(keys)
    ]


def test_slots_are_counted(session):
    assert executors.count_slots(session) == 2


@pytest.mark.parametrize("shipping", ["whole", "shuffled"])
def test_the_session_is_left_as_found(spark, shipping):
    context, frame = spark.sparkContext, spread(spark, TABLE, 2).cache()
    frame.count()
    context.setJobDescription("the caller's")

    def state():
        jobs = (context.getLocalProperty("spark.job.description"), context.getJobTags())
        settings = sorted(spark.sql("SET").collect())
        return cached(spark), broadcast_files(spark), settings, jobs, signal.getsignal(signal.SIGINT)

    before = state()
    try:
        sm.dofia(frame, min_count=3, shipping=shipping, tasks=2)
        assert state() == before
        with sm.closed(frame, shipping=shipping, tasks=2) as result:
            assert len(cached(spark) - before[0]) == result.report.counters["rounds"]
        assert state() == before
        with pytest.raises(sm.LimitError, match="mine closed or maximal"):
            sm.frequent(frame, max_patterns=10, shipping=shipping, tasks=2)
        assert state() == before
    finally:
        context.setLocalProperty("spark.job.description", None)
        frame.unpersist()
    assert "spark-mining dofia: search, round 1 at count 3" in job_descriptions(spark)


@pytest.mark.parametrize(("null_model", "most_a_pick"), [("paper", 1), ("margins", 4)])
def test_mini_makes_few_passes_for_each_pick_however_many_candidates(spark, null_model, most_a_pick):
    def passes():
        return sum(
            "mini: count the baskets of a pick" in description for description in job_descriptions(spark)
        )

    before, options = passes(), {"k": 3, "min_count": 2, "null_model": null_model}
    report = sm.mini(spread(spark, TABLE, 1), shipping="shuffled", tasks=1, **options).report
    assert report.counters["steps"] > 4 * report.patterns
    assert report.patterns <= passes() - before <= most_a_pick * report.patterns + report.counters["rounds"]


def test_closing_a_result_leaves_its_twin_alone(spark, connect):
    frame, before = spread(connect, TABLE, 1), cached(spark)
    first, second = (sm.closed(frame, tasks=1) for _ in range(2))
    first.close()
    assert len(cached(spark) - before) == 1
    assert second.patterns.count() == len(second)
    second.close()
    assert cached(spark) == before


@pytest.mark.parametrize("options", [{"shipping": "shuffled"}, {"group_by": "key"}], ids=str)
def test_the_input_is_read_once(session, tmp_path, options):
    with sm.closed(counted_source(session, tmp_path), tasks=1, **options) as result:
        assert result.to_pandas()["count"].tolist() == [50, 50]
    assert len(list(tmp_path.iterdir())) == 1


def test_text_items_are_read_twice(spark, tmp_path):
    with sm.closed(counted_source(spark, tmp_path, kind=str), tasks=1, shipping="shuffled") as result:
        assert result.to_pandas()["count"].tolist() == [50, 50]
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(("options", "passes"), [({"item_separator": ","}, 2), ({}, 3)], ids=str)
def test_lists_in_a_cell_take_a_pass_for_their_separator(spark, tmp_path, options, passes):
    cells = counted_source(spark, tmp_path, kind=str).selectExpr("array_join(items, ',') as cell")
    sm.dofia(cells, 1, item_list="cell", tasks=1, **options)
    assert len(list(tmp_path.iterdir())) == passes


def test_text_that_appears_after_the_survey_fails_the_run(spark, tmp_path, monkeypatch):
    monkeypatch.setattr("spark_mining.backends.spark.file_reader.DRIVER_BYTES", 0)
    (path := tmp_path / "a.csv").write_text("cell\n7 107\n")
    sources = (sm.read(path, spark=spark), spark.read.csv(str(path), header=True))
    surveyed = [dataset(each, item_list="cell", item_separator=" ") for each in sources]
    path.write_text("cell\n7 007\n")
    for each in surveyed:
        with pytest.raises(sm.InputError, match="changed while it was being mined"):
            sm.dofia(each, 1, tasks=1)


@pytest.mark.parametrize("options", [{}, {"group_by": "key"}], ids=str)
def test_rules_count_their_sides_in_the_baskets_that_were_mined(session, tmp_path, options):
    source = counted_source(session, tmp_path, changes=True)
    with sm.rules(source, must_contain=2, min_size=2, tasks=1, **options) as result:
        assert result.to_pandas()["antecedent_count"].tolist() == [50, 50]
    assert len(list(tmp_path.iterdir())) == 1


def test_rules_fail_if_lost_baskets_come_back_changed(spark, tmp_path):
    before = cached(spark)

    def progress(phase, _):
        if phase == "search":
            lose(spark, cached(spark) - before)

    with pytest.raises(sm.InputError, match="changed while it was being mined"):
        sm.rules(counted_source(spark, tmp_path, changes=True), must_contain=2, progress=progress, tasks=1)


@pytest.mark.parametrize("changes", [False, True])
def test_lost_baskets_are_read_again_and_checked(spark, tmp_path, changes):
    before = cached(spark)

    def progress(phase, _):
        if phase == "search":
            lose(spark, cached(spark) - before)

    def mine():
        return sm.dofia(
            counted_source(spark, tmp_path, changes), 2, shipping="shuffled", progress=progress, tasks=1
        )

    if changes:
        with pytest.raises(sm.InputError, match="changed while it was being mined"):
            mine()
    else:
        assert mine().to_arrow()["items"].to_pylist() == [[1, 2], [3, 4]]
    assert len(list(tmp_path.iterdir())) > 1


@pytest.mark.parametrize("shipping", ["whole", "shuffled"])
def test_lost_result_rows_are_found_again(spark, shipping):
    before = cached(spark)
    options = {"min_count": 9, "shipping": shipping, "tasks": 2, "task_budget": 8000}
    with sm.frequent(spread(spark, TABLE, 2), **options) as result:
        assert result.report.counters["rounds"] > 1
        lose(spark, cached(spark) - before)
        assert result.to_arrow().to_pylist() == sm.frequent(TABLE, min_count=9).to_arrow().to_pylist()


def test_time_limit_stops_tasks_that_are_running(spark):
    with pytest.warns(sm.IncompleteResultWarning):
        result = sm.dofia(spread(spark, ENDLESS, 1), time_limit=4, **ENDLESSLY)
    assert (result.report.complete, result.report.stop_reason) == (False, "time_limit")
    assert result.patterns.count() == len(result)


@pytest.mark.filterwarnings("ignore::spark_mining.IncompleteResultWarning")
def test_rows_that_cannot_be_found_again_are_an_error(spark):
    before = cached(spark)
    for seconds in (2, 6, 18, 54):  # The shortest limit that this machine can meet.
        with sm.closed(spread(spark, TABLE, 1), time_limit=seconds, tasks=1) as result:
            if result.report.complete:
                lose(spark, cached(spark) - before)
                time.sleep(seconds)
                with pytest.raises(sm.MiningError, match="could not be found again"):
                    result.to_arrow()
                return
    pytest.fail("No search ended within its limit.")


def test_one_long_basket_fails_early(spark):
    with pytest.raises(sm.LimitError, match="mine closed or maximal itemsets, or the top k"):
        sm.frequent(spread(spark, pa.table({"items": [np.arange(40)]}), 1), min_count=1, tasks=1)


def test_splitting_without_end_is_a_limit_error(spark, monkeypatch):
    monkeypatch.setattr(shuffled, "MAX_SPLITS", 5)
    with pytest.raises(sm.LimitError, match="Raise `max_projection_cells`"):
        sm.closed(spread(spark, TABLE, 1), max_projection_cells=2)


def test_another_version_on_an_executor_is_named(session, monkeypatch):
    monkeypatch.setattr(executors, "__version__", "99.0")
    with pytest.raises(
        sm.MiningError, match=rf"executor has spark-mining {sm.__version__}.*driver has 99\.0"
    ):
        sm.closed(spread(session, TABLE, 1))


def test_a_missing_package_on_an_executor_is_named(spark, tmp_path, monkeypatch):
    packages, python = tmp_path / "packages", tmp_path / "python"
    packages.mkdir()
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if "spark_mining" not in package.name:
            (packages / package.name).symlink_to(package)
    python.write_text(f'#!/bin/sh\ncd "{packages}" && PYTHONPATH=. exec "{sys.executable}" -S "$@"\n')
    python.chmod(0o755)
    monkeypatch.setattr(spark.sparkContext, "pythonExec", str(python))
    with pytest.raises(sm.MiningError, match=r"cannot import spark_mining.*--archives"):
        sm.closed(spread(spark, TABLE, 1))


def searching_endlessly(spark, has_started):
    return wait_for(lambda: has_started() and running_tasks(spark), "the search")


def test_ctrl_c_stops_the_workers(spark, session):
    before, started = cached(spark), threading.Event()

    def interrupt():
        try:
            searching_endlessly(spark, started.is_set)
            time.sleep(1)  # By now the driver is waiting for rows, which is where PySpark holds on longest.
        finally:
            os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        sm.dofia(
            spread(session, ENDLESS, 1),
            progress=lambda phase, _: phase == "search" and started.set(),
            **ENDLESSLY,
        )
    wait_for(lambda: not running_tasks(spark), "the workers to stop", seconds=15)
    assert cached(spark) == before
    assert session.range(3).count() == 3


def test_sigterm_stops_the_workers_of_a_server_that_lives_on(spark, connect):
    program = f"""
import spark_mining as sm
from spark_mining.backends.spark.session import start_session
session = start_session("sc://{connect.client._builder.endpoint}")
frame = session.range(60, numPartitions=1).selectExpr("array_remove(sequence(0L, 59L), id) as items")
sm.dofia(frame, progress=lambda phase, _: print(phase, flush=True), **{ENDLESSLY})
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True) as client:
        try:
            assert "search\n" in client.stdout
            searching_endlessly(spark, lambda: True)
        finally:
            client.terminate()
    assert client.returncode == -signal.SIGTERM
    wait_for(lambda: not running_tasks(spark), "the workers to stop", seconds=15)


def test_the_jobs_that_read_are_named_and_can_be_cancelled(spark, tmp_path, monkeypatch):
    def jobs():
        listed = spark.sparkContext._jsc.sc().statusStore().jobsList(None).iterator()
        while listed.hasNext():
            job = listed.next()
            yield job.jobId(), job.description().toString(), job.jobTags().toString()

    monkeypatch.setattr("spark_mining.backends.spark.file_reader.DRIVER_BYTES", 0)
    (path := tmp_path / "a.txt").write_text("a b\nb c\n")
    spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
    before = set(jobs())
    sm.describe(sm.read(path, spark=spark))
    spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
    started = set(jobs()) - before
    assert all("spark-mining-" in tags for _, _, tags in started)
    assert {name for _, name, _ in started} == {
        f"Some(spark-mining {step})"
        for step in ("open the input", "survey the input", "describe: count the items")
    }
