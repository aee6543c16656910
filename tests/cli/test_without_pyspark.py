"""The light install, which lacks the `spark` extra."""

import json
import subprocess
import sys

ADVICE = 'pip install ".[spark]"'
PROGRAM = """
import json, runpy, sys
sys.modules["pyspark"] = sys.modules["py4j"] = None
import spark_mining as sm
from spark_mining.cli import main

refusals = []
for ask in (
    lambda: sm.read("tiny.csv", spark="local[2]"),
    lambda: sm.read("hdfs:///baskets.csv"),
    lambda: sm.read_table("orders", None),
    lambda: sm.closed("tiny.csv", where="1 = 1"),
    lambda: sm.load("hdfs:///saved"),
    lambda: sm.load("saved", spark="local[2]"),
    lambda: sm.generate(5, spark="local[2]"),
):
    try:
        ask()
    except sm.OptionError as error:
        refusals.append(str(error))
sm.closed("tiny.csv").save("saved")
patterns = len(sm.load("saved").patterns)
codes = [
    main(line.split())
    for line in (
        "closed tiny.csv --output out.csv",
        "closed tiny.csv --master local[2]",
        "closed hdfs:///baskets.csv",
        "closed --input-table orders",
        "closed tiny.csv --output hdfs:///out.csv",
    )
]
print(json.dumps([refusals, patterns, codes]))
sys.argv = [sys.argv[1], "closed", "tiny.csv", "--master", "local[2]"]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def test_mining_in_process_works_and_asking_for_spark_names_the_extra(root, outside_spark):
    arguments = [sys.executable, "-c", PROGRAM, root / "jobs/mine.py"]
    run = subprocess.run(arguments, env=outside_spark, capture_output=True, text=True, check=False)
    assert "Traceback" not in run.stderr
    refusals, patterns, codes = json.loads(run.stdout)
    assert [ADVICE in each for each in refusals] == [True] * 7
    assert (patterns, codes, run.returncode) == (3, [0, 2, 2, 2, 2], 2)
    assert run.stderr.count(ADVICE) == 5
