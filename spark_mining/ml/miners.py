"""DOFIA, MINI and closed itemsets as estimators."""

from typing import Any

from pyspark.sql import DataFrame

from spark_mining.api import miners
from spark_mining.api.apply import OUTPUTS
from spark_mining.data import checks
from spark_mining.data.checks import declared
from spark_mining.data.execution import Execution
from spark_mining.data.query import Constraints
from spark_mining.miners.dofia import Dofia
from spark_mining.miners.mini import Mini
from spark_mining.ml.params import HasOptions, OptionParam, several, text
from spark_mining.ml.stages import MinedModel, Miner

_NEW = "_spark_mining_new_"
_RUNNING = [option for option in declared(Execution) if option.name in ("time_limit", "checkpoint")]


class _SharedParams(HasOptions, declared=[*declared(Constraints), *_RUNNING]):
    groupCols = OptionParam(several, None, "Columns whose every group is mined on its own.", "group_by")
    output = OptionParam(
        text,
        "patterns",
        "What transform gives: patterns, ids (their positions) or features (a sparse vector).",
        applying=True,
    )


class _DOFIAParams(_SharedParams, declared=declared(Dofia)):
    pass


class _MINIParams(_SharedParams, declared=declared(Mini)):
    _format_1_options = Mini.format_1_options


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
    _miner = staticmethod(miners.dofia)


class MINI(Miner[MINIModel], _MINIParams, public=True):
    """Up to k itemsets that chance explains worst, without repeats. It needs no threshold."""

    _model_class = MINIModel
    _miner = staticmethod(miners.mini)


class ClosedItemsets(Miner[ClosedItemsetsModel], _SharedParams, public=True):
    """Every frequent itemset that has no superset of the same count. The default support is 0.01."""

    _model_class = ClosedItemsetsModel
    _miner = staticmethod(miners.closed)
