import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.spark

MASTER = "--master local[2]"


@pytest.fixture
def on(request, monkeypatch):
    """Hands the command a shared session, in place of the one that it would start and stop."""

    def use(name):
        session = request.getfixturevalue(name)
        monkeypatch.setattr("spark_mining.backends.spark.session.start_session", lambda *_: session)
        monkeypatch.setattr("pyspark.sql.SparkSession.getActiveSession", lambda: session)
        return session

    return use


@pytest.mark.parametrize("session", ["spark", "connect"])
def test_spark_prints_what_threads_print(cli, on, session):
    line = "closed examples/baskets.csv --format csv"
    expected = cli(line).out
    on(session)
    assert cli(f"{line} {MASTER}").out == expected


def test_the_limit_on_a_history_can_be_set(cli, on):
    on("spark")
    run = cli(f"evaluate tiny.csv {MASTER} --max-projection-cells 5")
    assert run.code == 4
    assert "raise --max-projection-cells from 5" in run.err


def test_the_store_bundles_example(cli, on):
    on("spark")
    for date in ("2025-03-03", "2025-03-04"):
        run = cli(f"run conf/store-bundles.toml {MASTER} --set date={date}")
        assert run.code == 0, run.err
    rows = pq.read_table("results/store_bundles.parquet").to_pylist()
    stores = [row["store"] for row in rows if row["items"] == ["coffee", "croissant", "newspaper"]]
    assert (len(rows), stores) == (30, ["station", "station"])
    assert json.loads(Path("reports/store_bundles-2025-03-04.json").read_text())["baskets"] == 450


def test_the_checkout_clicks_example_and_a_late_partition(cli, on):
    spark = on("spark")
    line = f"run conf/checkout-clicks.toml {MASTER} --set"
    run = cli(f"{line} date=2025-03-03")
    assert run.code == 0, run.err
    assert cli(f"{line} date=2025-03-05").code == 3
    rows = spark.table("checkout_clicks").collect()
    spark.sql("DROP TABLE checkout_clicks")
    assert all("checkout" in row["items"] and row["date"] == "2025-03-03" for row in rows)
    assert ["cart", "checkout", "shoes", "size guide"] in [row["items"] for row in rows]


def test_a_table_is_mined_but_never_written_over(cli, on):
    spark = on("spark")
    assert cli(f"generate --baskets 200 --mean-length 5 --output-table made {MASTER}").code == 0
    assert cli(f"closed --input-table made --output-table made --overwrite {MASTER}").code == 2
    rows = cli(f"dofia --input-table made --k 3 --format jsonl {MASTER}").rows
    spark.sql("DROP TABLE made")
    cli("generate --baskets 200 --mean-length 5 --output made.dat")
    assert rows == cli("dofia made.dat --k 3 --format jsonl").rows


def test_spark_submit_from_a_checkout_that_is_not_installed(cli, root, outside_spark):
    # A Python that finds the dependencies but reads no .pth file, and so not this project.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    environment = outside_spark | {
        "PYSPARK_PYTHON": os.path.abspath("bare/bin/python"),
        "PYTHONPATH": sysconfig.get_path("purelib"),
        "SPARK_HOME": os.path.dirname(pytest.importorskip("pyspark").__file__),
    }
    submit = f"{environment['SPARK_HOME']}/bin/spark-submit {MASTER} --conf spark.ui.enabled=false".split()
    line = "closed examples/baskets.csv"
    arguments = ["--properties-file", "conf/spark.properties", root / "jobs/mine.py", *line.split()]
    outputs = ["--output", "out.csv", "--run-report", "run.json"]
    run = subprocess.run([*submit, *arguments, *outputs], env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert json.loads(Path("run.json").read_text())["runner"].startswith("spark")
    assert Path("out.csv").read_text() == cli(f"{line} --format csv").out


@pytest.mark.parametrize(
    "settings", [{"spark.submit.deployMode": "cluster"}, {"spark.kubernetes.submitInDriver": "true"}]
)
def test_a_local_output_is_refused_where_it_would_vanish_with_the_driver(cli, on, monkeypatch, settings):
    kind = type(on("spark").conf)
    get = kind.get
    monkeypatch.setattr(kind, "get", lambda conf, key, *rest: settings.get(key) or get(conf, key, *rest))
    run = cli(f"closed tiny.csv {MASTER} --output out.csv")
    assert (run.code, Path("out.csv").exists()) == (2, False)
    assert "lost with the driver" in run.err
