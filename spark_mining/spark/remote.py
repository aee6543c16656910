"""Running our functions on executors, once those are known to have this version of the package."""

import pickle
from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import DataFrame

from spark_mining.model import errors
from spark_mining.model.version import __version__
from spark_mining.spark.failures import INSTALL_ADVICE
from spark_mining.spark.frames import portable_schema, spark_schema, without_pandas_warning

Batches = Iterable[pa.RecordBatch]


def map_batches(frame: DataFrame, function: Callable[[Batches], Batches], schema: pa.Schema) -> DataFrame:
    """`mapInArrow`, with the version check and with the output cast to types that Spark takes.

    `function` must not hold a kernel itself, which would lose its cache. Functions that call one are fine.
    """
    schema = portable_schema(schema)
    with without_pandas_warning():
        return frame.mapInArrow(_checked(cloudpickle.dumps(function), schema), spark_schema(schema))


def _checked(pickled: bytes, schema: pa.Schema) -> Callable[[Batches], Iterator[pa.RecordBatch]]:
    """A function that refers to nothing of ours, so that it loads on an executor without the package."""
    version, advice, errors_module = __version__, INSTALL_ADVICE, errors.__name__

    def spark_mining_task(batches: Batches) -> Iterator[pa.RecordBatch]:
        import gc

        import spark_mining

        if (found := getattr(spark_mining, "__version__", "of no known version")) != version:
            error = type("MiningError", (Exception,), {"__module__": errors_module})
            raise error(f"An executor has spark-mining {found}, but the driver has {version}. {advice}")
        for batch in pickle.loads(pickled)(batches):
            yield batch if batch.schema == schema else batch.cast(schema)
        # Spark collects garbage after every task, which takes 50 ms over the objects of Numba and pandas.
        if not getattr(spark_mining, "_frozen", False):
            spark_mining._frozen = True  # type: ignore[attr-defined]
            gc.collect()
            gc.freeze()

    return spark_mining_task
