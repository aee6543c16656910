"""The `spark-mining` command as a file for spark-submit, with the same arguments.

spark-submit jobs/mine.py mini baskets.csv --output themes.parquet
"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]


def share_checkout() -> None:
    """Let this process import a package that is not installed, and any worker that sees the same disk."""
    sys.path.insert(0, str(CHECKOUT))
    os.environ["PYTHONPATH"] = with_checkout(os.environ.get("PYTHONPATH"))
    from spark_mining.data.launch import under_spark_submit

    if under_spark_submit():  # The JVM started first, so it has not seen that variable.
        from pyspark import SparkContext

        from spark_mining.backends.spark.session import submitted_settings

        key = "spark.executorEnv.PYTHONPATH"
        SparkContext.setSystemProperty(key, with_checkout(submitted_settings().get(key)))


def with_checkout(search_path: str | None) -> str:
    return os.pathsep.join(filter(None, [search_path, str(CHECKOUT)]))


if __name__ == "__main__":
    if find_spec("spark_mining") is None and (CHECKOUT / "spark_mining").is_dir():
        share_checkout()
    from spark_mining.cli import main

    sys.exit(main())
