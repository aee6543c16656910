"""The miners as `pyspark.ml` estimators, for classic Spark and Spark Connect."""

from importlib.util import find_spec

if find_spec("pyspark") is None:
    raise ModuleNotFoundError(
        'The estimators need PySpark. Install the extra, with `pip install ".[spark]"` in a clone, or run '
        "through spark-submit, which brings its own.",
        name="pyspark",
    )

from spark_mining.ml.fpgrowth import FPGrowth, FPGrowthModel
from spark_mining.ml.miners import DOFIA, MINI, ClosedItemsets, ClosedItemsetsModel, DOFIAModel, MINIModel

__all__ = [
    "DOFIA",
    "MINI",
    "ClosedItemsets",
    "ClosedItemsetsModel",
    "DOFIAModel",
    "FPGrowth",
    "FPGrowthModel",
    "MINIModel",
]
