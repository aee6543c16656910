"""MLlib's FPGrowth, on this package's engine."""

from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import ArrayType, NumericType, StringType, StructField

from spark_mining.api.miners import frequent
from spark_mining.api.result import Result
from spark_mining.backends.spark.apply import answered, with_copies
from spark_mining.backends.spark.frames import quoted, to_arrow
from spark_mining.backends.spark.sides import JoinedSideCounts
from spark_mining.backends.tables import Target
from spark_mining.data import checks
from spark_mining.data.dataset import ITEMS, SIDES, Dataset
from spark_mining.data.errors import InputError
from spark_mining.data.results import Mined
from spark_mining.miners.rules import Rules
from spark_mining.miners.rules.derivation import Derivation
from spark_mining.ml.params import HasOptions, OptionParam, real, whole
from spark_mining.ml.stages import MinedModel, Miner
from spark_mining.search.matches import Catalog
from spark_mining.search.suggestions import Predictor


class _FPGrowthParams(HasOptions):
    minSupport = OptionParam(
        real, 0.3, "The least share of baskets that hold a frequent itemset, from 0 to 1."
    )
    minConfidence = OptionParam(real, 0.8, "The least confidence of a rule, from 0 to 1.", applying=True)
    numPartitions = OptionParam(
        whole, None, "Tasks in a round of the search. By default it follows the cores.", "tasks"
    )

    def _goal(self) -> Rules:
        return Rules(min_confidence=self.getOrDefault("minConfidence"))

    def _items_type(self, dataset: DataFrame) -> ArrayType:
        name = self.getOrDefault("itemsCol")
        column = next((field for field in dataset.schema if field.name.lower() == name.lower()), None)
        if column is None or not isinstance(column.dataType, ArrayType):
            found = "missing" if column is None else column.dataType.simpleString()
            raise InputError(f"`itemsCol` must name a column of arrays, but {name!r} is {found}.")
        return column.dataType


class FPGrowthModel(MinedModel, _FPGrowthParams, public=True):
    """Frequent itemsets and their rules. `transform` adds the consequents that each basket lacks."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self._predictors: dict[float, Predictor] = {}

    @property
    def freqItemsets(self) -> DataFrame:
        """The columns `items` and `freq`."""
        return self.result.patterns.select(self._as_input(ITEMS), _required("count", 0).alias("freq"))

    @property
    def associationRules(self) -> DataFrame:
        """The columns `antecedent`, `consequent`, `confidence`, `lift` and `support`. It is lazy."""
        baskets = sql.lit(self.report.baskets)
        confidence = sql.col("count") / sql.col("antecedent_count")
        return self._counted_rules().select(
            *map(self._as_input, SIDES),
            _required(confidence, 0.0).alias("confidence"),
            # Divided in MLlib's order, so that the last digit is the same too.
            (confidence / (sql.col("consequent_count") / baskets)).alias("lift"),
            _required(sql.col("count") / baskets, 0.0).alias("support"),
        )

    def close(self) -> None:
        self._predictors.clear()  # Their copies on the executors go with them.
        super().close()

    def _counted_rules(self) -> DataFrame:
        with self._errors_naming_params():
            goal = self._goal()
        return JoinedSideCounts(Mined(self.result.patterns, self.report), Derivation(goal)).candidates()

    def _as_input(self, name: str) -> Column:
        """A list column with the schema that MLlib gives it: the training column's type, never null."""
        kind = self.result.patterns.schema[ITEMS].dataType.elementType
        column = sql.col(name)
        if not self.report.options["contains_null"] and isinstance(kind, StringType | NumericType):
            column = sql.transform(column, lambda item: sql.coalesce(item, sql.lit(0).cast(kind)))
        return sql.coalesce(column, sql.array()).alias(name)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        name, items_type = self._check_free(dataset), self._items_type(dataset)
        frame, shown = with_copies(dataset)
        baskets = frame.select(*(copy for copy, _ in shown), sql.col(quoted(self.getItemsCol())).alias(ITEMS))
        trained = self.result.patterns.schema[ITEMS].dataType.elementType
        added = StructField(name, ArrayType(trained, items_type.containsNull))
        return answered(self._predictor(), Target(Dataset(baskets), shown), [added])

    def _predictor(self) -> Predictor:
        if (key := self.getMinConfidence()) not in self._predictors:
            confidence = (sql.col("count") / sql.col("antecedent_count")).alias("confidence")
            rules = to_arrow(self._counted_rules().select(*SIDES, confidence))
            catalog = Catalog.of(rules, (), rules=True)
            self._predictors[key] = Predictor(catalog, rules["confidence"].to_numpy())
        return self._predictors[key]


def _required(column: Column | str, filler: float) -> Column:
    """The same values, which are never null, under a schema that says so."""
    return sql.coalesce(column, sql.lit(filler))


class FPGrowth(Miner[FPGrowthModel], _FPGrowthParams, public=True):
    """Frequent itemsets and association rules, with the Params and results of `pyspark.ml.fpm.FPGrowth`."""

    _model_class = FPGrowthModel

    def _mine(self, dataset: DataFrame, keywords: dict[str, Any]) -> Result:
        self._goal()
        items_type = self._items_type(dataset)
        if checks.number("min_support", keywords["min_support"], most=1) == 0:
            keywords |= {"min_support": None, "min_count": 1}
        baskets = dataset.select(sql.col(quoted(keywords.pop("item_list"))).alias(ITEMS))
        result = frequent(Dataset(baskets), allow_empty=True, **keywords)
        result.report.options["contains_null"] = items_type.containsNull
        return result
