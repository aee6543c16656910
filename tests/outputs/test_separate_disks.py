"""Executors that do not share the driver's disk. Each process has a /proc/self/cwd of its own."""

import json
import sys

import pyarrow.parquet as pq
import pytest

import spark_mining as sm
from tests.spark.standalone import submitted

pytestmark = [
    pytest.mark.spark,
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="It needs /proc"),
]

JOB = """
import json, pathlib
from pyspark.sql import SparkSession
import spark_mining as sm
from spark_mining.cli import main

spark = SparkSession.builder.getOrCreate()
mine = ["closed", "in.csv", "--min-count", "1", "--overwrite"]
outputs = [["--output", f"file:///proc/self/cwd/{name}"] for name in ("out.csv", "out.parquet", "new.jsonl")]
codes = [main([*mine, *output]) for output in [*outputs, ["--output-table", "new"]]]
codes.append(main([*mine, "--output-table", "parted", "--partition", "day=1"]))
try:
    result = sm.closed(spark.sql("SELECT array(1) AS items"), min_count=1)
    result.save("file:///proc/self/cwd/saved", overwrite=True)
except sm.MiningError as error:
    codes.append(error.exit_code)
pathlib.Path("answer.json").write_text(json.dumps([codes, spark.catalog.tableExists("new")]))
"""


def test_no_output_is_replaced_by_files_that_stayed_on_an_executor(tmp_path):
    earlier = sm.closed([["tea"], ["tea"]])
    earlier.save(tmp_path / "saved")
    (tmp_path / "out.csv").write_text("earlier")
    pq.write_table(earlier.to_arrow(), tmp_path / "out.parquet")
    (tmp_path / "in.csv").write_text("tea,jam\ntea\n")
    (tmp_path / "job.py").write_text(JOB)
    arguments = ["--conf", "spark.sql.warehouse.dir=file:///proc/self/cwd/warehouse", "job.py"]
    with submitted("local-cluster[1,1,1024]", arguments, tmp_path / "log") as process:
        assert process.wait(timeout=600) == 0, (tmp_path / "log").read_text()[-4000:]
    assert json.loads((tmp_path / "answer.json").read_text()) == [[1] * 6, False]
    assert (tmp_path / "log").read_text().count("every executor share") == 5
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert pq.read_table(tmp_path / "out.parquet")["items"].to_pylist() == [["tea"]]
    assert sm.load(tmp_path / "saved").mined == earlier.mined
    assert not (tmp_path / "new.jsonl").exists()
