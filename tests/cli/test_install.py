"""The project as users get it: in a new environment, away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pyspark
import pytest

pytestmark = [pytest.mark.slow, pytest.mark.spark]

JOB = "mini examples/baskets.csv --min-count 20"


def requirement(source, root):
    if source == "git":
        return f"git+{root.as_uri()}"
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", "dist", root], check=True)
    return next(Path("dist").glob("*.whl"))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_mines_in_process_and_through_spark_submit(source, root, outside_spark):
    subprocess.run([sys.executable, "-m", "venv", "clean"], check=True)
    environment = outside_spark | {"PATH": f"{Path('clean/bin').resolve()}{os.pathsep}{os.environ['PATH']}"}
    for name in ("PYTHONPATH", "SPARK_HOME"):
        environment.pop(name, None)

    def run(line, *more):
        subprocess.run([*line.split(), *more], env=environment, check=True)

    run("pip install --quiet", requirement(source, root))
    [package] = Path("clean").glob("lib/*/site-packages/spark_mining")
    assert (package / "py.typed").is_file()
    assert sorted(os.listdir(package / "report/templates")) == sorted(
        os.listdir(root / "spark_mining/report/templates")
    )

    Path("mine.py").write_bytes((root / "jobs/mine.py").read_bytes())
    run(f"spark-mining {JOB} --output threads.csv")
    run(f"spark-mining {JOB} --output page.html")
    assert not (package.parent / "pyspark").exists()
    asked = subprocess.run(f"spark-mining {JOB} --master local".split(), env=environment, capture_output=True)
    assert b"[spark]" in asked.stderr

    # As on a cluster, spark-submit brings its own PySpark.
    environment |= {
        "SPARK_HOME": pyspark.__path__[0],
        "PYSPARK_PYTHON": str(Path("clean/bin/python").absolute()),
    }
    run(f"spark-submit --master local[2] --conf spark.ui.enabled=false mine.py {JOB} --output spark.csv")
    assert "tortillas" in Path("page.html").read_text()
    assert Path("spark.csv").read_text() == Path("threads.csv").read_text()
