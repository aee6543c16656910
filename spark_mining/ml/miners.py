"""DOFIA, MINI and closed itemsets as estimators."""

from typing import Any

from pyspark.sql import DataFrame

from spark_mining.api import miners
from spark_mining.api.apply import OUTPUTS
from spark_mining.api.result import Result
from spark_mining.data import checks
from spark_mining.data.query import Constraints
from spark_mining.miners.dofia import Dofia
from spark_mining.miners.mini import Mini
from spark_mining.ml.params import HasOptions, OptionParam, flag, real, several, text, whole
from spark_mining.ml.stages import MinedModel, Miner

_NEW = "_spark_mining_new_"


class _SharedParams(HasOptions):
    minSupport = OptionParam(real, None, "The least share of baskets that hold a pattern. Not with minCount.")
    minCount = OptionParam(
        whole, None, "The least number of baskets that hold a pattern. Not with minSupport."
    )
    minSize = OptionParam(whole, Constraints.min_size, "The fewest items in a pattern.")
    maxSize = OptionParam(whole, None, "The most items in a pattern.")
    mustContain = OptionParam(several, None, "Items that every pattern holds.")
    within = OptionParam(several, None, "The only items that a pattern may hold.")
    exclude = OptionParam(several, None, "Items to remove from the baskets first.")
    maxBasketSize = OptionParam(whole, None, "Baskets with more items than this are left out.")
    groupCols = OptionParam(several, None, "Columns whose every group is mined on its own.", "group_by")
    timeLimit = OptionParam(real, None, "Seconds after which the search stops with what it has found.")
    checkpoint = OptionParam(text, None, "A folder from which an interrupted fit resumes.")
    output = OptionParam(
        text,
        "patterns",
        "What transform gives: patterns, ids (their positions) or features (a sparse vector).",
        applying=True,
    )


class _DOFIAParams(_SharedParams):
    k = OptionParam(whole, Dofia.k, "How many patterns to keep. None keeps all that qualify.")
    minOccupancy = OptionParam(
        real, Dofia.min_occupancy, "The least share of its baskets that a pattern fills."
    )
    occupancyWeight = OptionParam(real, Dofia.occupancy_weight, "λ in support + λ × occupancy.")
    occupancy = OptionParam(text, Dofia.occupancy, "The mean that occupancy is: harmonic or arithmetic.")
    quality = OptionParam(text, Dofia.quality, "What patterns are ranked by: sum, f1, product or occupancy.")
    closedOnly = OptionParam(flag, Dofia.closed_only, "Whether to rank closed itemsets only.")
    bound = OptionParam(
        text, Dofia.bound, "auto, efficient, tightest, interval or none. It changes only the work."
    )
    intervalLength = OptionParam(whole, Dofia.interval_length, "The step of the interval bound.")


class _MINIParams(_SharedParams):
    k = OptionParam(whole, Mini.k, "The most patterns to pick.")
    nullModel = OptionParam(
        text, Mini.null_model, "What chance keeps: margins, or paper for the paper's two tests."
    )
    significance = OptionParam(
        real, Mini.significance, "The level of the test. None also ranks likely noise."
    )
    maxCandidates = OptionParam(
        whole, None, "Re-rank only this many candidates, which may change later picks."
    )
    maxSteps = OptionParam(whole, None, "Stop re-ranking after this many steps.")


class _PatternsModel(MinedModel):
    @property
    def patterns(self) -> DataFrame:
        return self.result.patterns

    def suggest(self, dataset: DataFrame, n: int = 5, **options: Any) -> DataFrame:
        """Up to n items to add to each basket, as `Result.suggest` gives them."""
        return self.result.suggest(dataset, n, item_list=self.getOrDefault("itemsCol"), **options)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        with self._errors_naming_params():
            name, output = self._check_free(dataset), checks.choice("output", self.getOutput(), OUTPUTS)
            frame = self.result.transform(dataset, output=output, prefix=_NEW, item_list=self.getItemsCol())
        return frame.drop(*frame.columns[len(dataset.columns) : -1]).toDF(*dataset.columns, name)


class DOFIAModel(_PatternsModel, _DOFIAParams, public=True):
    """The patterns that DOFIA ranked. `transform` adds those that each basket holds."""


class MINIModel(_PatternsModel, _MINIParams, public=True):
    """The patterns that MINI picked. `transform` adds those that each basket holds."""


class ClosedItemsetsModel(_PatternsModel, _SharedParams, public=True):
    """Closed itemsets. `transform` adds those that each basket holds."""


class DOFIA(Miner[DOFIAModel], _DOFIAParams, public=True):
    """The k itemsets that are common and fill most of their baskets. It needs no threshold."""

    _model_class = DOFIAModel

    def _mine(self, dataset: DataFrame, keywords: dict[str, Any]) -> Result:
        return miners.dofia(dataset, **keywords)


class MINI(Miner[MINIModel], _MINIParams, public=True):
    """Up to k itemsets that chance explains worst, without repeats. It needs no threshold."""

    _model_class = MINIModel

    def _mine(self, dataset: DataFrame, keywords: dict[str, Any]) -> Result:
        return miners.mini(dataset, **keywords)


class ClosedItemsets(Miner[ClosedItemsetsModel], _SharedParams, public=True):
    """Every frequent itemset that has no superset of the same count. The default support is 0.01."""

    _model_class = ClosedItemsetsModel

    def _mine(self, dataset: DataFrame, keywords: dict[str, Any]) -> Result:
        return miners.closed(dataset, **keywords)
