"""Small reductions of a result's rows, so that showing it never gathers it."""

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from spark_mining.spark.frames import from_arrow, quoted, to_arrow

_POSITION = "_spark_mining_position"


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
