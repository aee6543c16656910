"""The miners as `pyspark.ml` estimators, for classic Spark and Spark Connect."""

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
