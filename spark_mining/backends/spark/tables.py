"""Parts and small reductions of a result's rows, so that showing or selecting never gathers them."""

from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from spark_mining.backends.spark.executors import Batches, map_as, map_batches, this_partition
from spark_mining.backends.spark.failures import is_from_spark
from spark_mining.backends.spark.frames import from_arrow, quoted, to_arrow
from spark_mining.backends.tables import Tables
from spark_mining.data.dataset import Rows
from spark_mining.data.errors import MiningError

_POSITION = "_spark_mining_position"
_SIZES = pa.schema({"partition": pa.int64(), "rows": pa.int64()})


class SparkTables(Tables):
    session: SparkSession

    def adopt(self, rows: Rows) -> DataFrame:
        return from_arrow(self.session, rows) if isinstance(rows, pa.Table) else rows

    def as_frame(self, rows: Rows) -> DataFrame:
        return self.adopt(rows)

    def to_arrow(self, rows: Rows) -> pa.Table:
        return rows if isinstance(rows, pa.Table) else to_arrow(rows)

    def is_own_failure(self, error: Exception) -> bool:
        return is_from_spark(error)


def first_rows(frame: DataFrame, keys: list[tuple[str, str]], limit: int) -> tuple[pa.Table, np.ndarray]:
    """The first rows by Arrow-style sort keys and then by position, and numbers that rise with position."""
    order = [sql.asc(name) if direction == "ascending" else sql.desc(name) for name, direction in keys]
    numbered = frame.withColumn(_POSITION, sql.monotonically_increasing_id())
    rows = to_arrow(numbered.orderBy(*order, _POSITION).limit(limit))
    return rows.drop_columns([_POSITION]), rows[_POSITION].to_numpy()


def list_length_counts(frame: DataFrame, column: str) -> dict[int, int]:
    return dict(frame.groupBy(sql.size(column)).count().collect())


def rows_matching(frame: DataFrame, key: pa.Table) -> DataFrame:
    """The key goes as a row, since a literal would lose the type of a timestamp or a decimal."""
    wanted = sql.broadcast(from_arrow(frame.sparkSession, key))
    same = [frame[quoted(name)].eqNullSafe(wanted[quoted(name)]) for name in key.column_names]
    return frame.join(wanted, same, "left_semi")


def is_condition(value: Any) -> bool:
    """By name, as Spark Connect 3.5 has a Column class of its own."""
    return type(value).__name__ == "Column" and type(value).__module__.startswith("pyspark")


def masked(frame: DataFrame, mask: np.ndarray) -> DataFrame:
    """The rows at whose positions `mask` is true, in order. One pass finds where each partition starts."""

    def measure(batches: Batches) -> Batches:
        yield pa.record_batch([[this_partition()], [sum(map(len, batches))]], schema=_SIZES)

    measured = to_arrow(map_batches(frame, measure, _SIZES)).sort_by("partition").to_pydict()
    ends = list(accumulate(measured["rows"]))
    spans = dict(zip(measured["partition"], zip([0, *ends], ends, strict=False), strict=True))
    bits = np.packbits(mask)

    def keep(batches: Batches) -> Batches:
        start, end = spans.get(this_partition(), (0, 0))
        wanted, seen = np.unpackbits(bits, count=end)[start:].view(bool), 0
        for batch in batches:
            seen += len(batch)
            if seen <= len(wanted):
                yield batch.filter(wanted[seen - len(batch) : seen])
        if seen != len(wanted):
            raise MiningError("Spark has divided the result's rows anew since `select`. Select them again.")

    return map_as(frame, keep, frame.schema)
