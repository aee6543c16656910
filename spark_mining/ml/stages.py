"""What every estimator and model shares: fitting through the one engine, saving and loading."""

import json
import time
from collections.abc import Callable
from typing import Any, ClassVar, Generic, Self, TypeVar

from pyspark.ml import Estimator, Model
from pyspark.ml.util import DefaultParamsReader, MLReadable, MLReader, MLWritable, MLWriter
from pyspark.sql import DataFrame

from spark_mining.api.result import Result
from spark_mining.backends.interface import is_spark
from spark_mining.backends.spark.saves import read_on_spark, write_on_spark
from spark_mining.data.checks import refuse_unknown
from spark_mining.data.errors import InputError, OptionError
from spark_mining.data.execution import Execution
from spark_mining.data.results import Report
from spark_mining.io.writers import saved
from spark_mining.ml.params import HasOptions, OptionParam, camel_case, text, whole


class Stage(HasOptions, MLReadable, MLWritable):
    itemsCol = OptionParam(
        text, "items", "The column of arrays that holds the baskets.", "item_list", applying=True
    )
    predictionCol = OptionParam(text, "prediction", "The column that transform adds.", applying=True)
    maxPatterns = OptionParam(
        whole, Execution.max_patterns, "Fitting fails if there are more patterns than this."
    )

    def write(self) -> MLWriter:
        return _Writer(self)

    @classmethod
    def read(cls) -> MLReader:
        return _Reader(cls)


class MinedModel(Model, Stage):
    """A fitted miner. It and its copies share rows that Spark persists until `close()`."""

    _fitted = True

    def __init__(self, result: Result) -> None:
        super().__init__()
        self._result = result

    @property
    def result(self) -> Result:
        """The result as the functions of `spark_mining` give it, with its page and its figure."""
        return self._result

    @property
    def report(self) -> Report:
        return self._result.report

    def close(self) -> None:
        """Release the rows that Spark holds."""
        self._result.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}: uid={self.uid}, numTrainingRecords={self.report.baskets}"

    def _check_free(self, dataset: DataFrame) -> str:
        name = self.getOrDefault("predictionCol")
        if not name or name.lower() in map(str.lower, dataset.columns):
            raise OptionError(f"`predictionCol` must name a new column, which {name!r} does not.")
        return name


Fitted = TypeVar("Fitted", bound=MinedModel)


class Miner(Estimator[Fitted], Stage, Generic[Fitted]):
    _model_class: ClassVar[type[MinedModel]]
    _miner: Callable[..., Result]

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self.setParams(**params)

    def setParams(self, **params: Any) -> Self:
        """Set any Params by name."""
        refuse_unknown(params, (option.name for option in self._options()))
        return self._set(**params)

    def _mine(self, dataset: DataFrame, keywords: dict[str, Any]) -> Result:
        return self._miner(dataset, **keywords)

    def _fit(self, dataset: DataFrame) -> Any:
        if not is_spark(dataset):
            raise InputError(f"An estimator fits a Spark DataFrame, not a {type(dataset).__name__}.")
        with self._errors_naming_params():
            model = self._model_class(self._mine(dataset, self._keywords()))
        # As in MLlib, so that the estimator's Params also address its model.
        return self._copyValues(model._resetUid(self.uid))


def _class_name(stage: type) -> str:
    """By the package, which stays the same if a class moves between its files."""
    ours = stage.__module__.startswith(f"{__package__}.")
    return f"{__package__ if ours else stage.__module__}.{stage.__name__}"


class _Writer(MLWriter):
    def __init__(self, stage: Stage) -> None:
        super().__init__()
        self._stage = stage

    def save(self, path: str) -> None:
        """Unlike Spark's writers, this deletes nothing until the new save is whole."""
        stage = self._stage
        if isinstance(stage, MinedModel):
            spark, contents = stage.result.patterns.sparkSession, saved.pack(stage.result.mined)
        else:
            spark, contents = self.sparkSession, saved.Contents({}, {})
        metadata = {
            "class": _class_name(type(stage)),
            "timestamp": round(time.time() * 1000),
            "sparkVersion": spark.version,
            "uid": stage.uid,
            "paramMap": {param.name: value for param, value in stage._paramMap.items()},
            "defaultParamMap": {param.name: value for param, value in stage._defaultParamMap.items()},
        }
        try:
            line = json.dumps(metadata)
        except TypeError as error:
            raise OptionError(f"Only numbers and text can be saved in a Param ({error}).") from None
        contents.facts["stage"] = metadata
        write_on_spark(spark, contents, saved.as_path(path), self.shouldOverwrite, line)


class _Reader(MLReader):
    def __init__(self, wanted: type[Stage]) -> None:
        super().__init__()
        self._wanted = wanted

    def load(self, path: str) -> Stage:
        path = saved.as_path(path)
        contents, release = read_on_spark(self.sparkSession, path)
        metadata = contents.facts.get("stage", {"class": "result"})
        if metadata["class"] != _class_name(self._wanted):
            if release is not None:
                release()
            found = metadata["class"].rpartition(".")[2]
            raise InputError(f"{path} holds a saved {found}, not a {self._wanted.__name__}.")
        if issubclass(self._wanted, MinedModel):
            stage: Stage = self._wanted(Result(saved.unpack(contents, path), release))
        else:
            stage = self._wanted()
        for name, value in getattr(self._wanted, "_format_1_options", {}).items():
            metadata["defaultParamMap"].setdefault(camel_case(name), value)
        DefaultParamsReader.getAndSetParams(stage._resetUid(metadata["uid"]), metadata)
        return stage
