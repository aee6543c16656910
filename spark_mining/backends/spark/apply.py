"""Using a result on baskets that stay on Spark."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import StructField, StructType

from spark_mining.backends.spark.executors import Batches, map_as
from spark_mining.backends.spark.frames import arrow_schema, portable_schema, quoted, spark_schema
from spark_mining.backends.spark.resources import Shipment, SparkResources, ship
from spark_mining.backends.tables import Target
from spark_mining.data.codebook import Codebook
from spark_mining.data.dataset import ITEMS
from spark_mining.search.matches import Applier, Matcher

Finish = Callable[[Any, pa.RecordBatch], list[pa.Array]]
"""Turns an applier's answers into the columns that Spark is given."""

_SPARSE_VECTOR = 0
_MOST_BYTES_JOINED = 64 << 20
# Spark frees a shipment once its applier is gone and no lazy DataFrame refers to it.
_SHIPMENTS: WeakKeyDictionary[Applier, dict[SparkSession, Shipment[Applier]]] = WeakKeyDictionary()


def with_copies(frame: DataFrame) -> tuple[DataFrame, list[tuple[str, str]]]:
    """The frame with a copy of each column, which reading baskets leaves as it is, and `Target.shown`."""
    copies = [f"_spark_mining_{position}" for position in range(len(frame.columns))]
    both = frame.toDF(*copies).select(*copies, *copies)
    return both.toDF(*frame.columns, *copies), list(zip(copies, frame.columns, strict=True))


def added_fields(applier: Applier, names: Sequence[str]) -> list[StructField]:
    fields = spark_schema(applier.schema).fields
    return [StructField(name, field.dataType) for name, field in zip(names, fields, strict=True)]


def _as_portable(applier: Applier, answers: pa.RecordBatch) -> list[pa.Array]:
    return answers.cast(portable_schema(applier.schema)).columns


def as_vectors(matcher: Matcher, answers: pa.RecordBatch) -> list[pa.Array]:
    """The ids of each basket's patterns, as the fields that Spark ML keeps a sparse vector in."""
    ids = answers.column(0)
    kinds, sizes = np.full(len(ids), _SPARSE_VECTOR, np.int8), np.full(len(ids), matcher.patterns, np.int32)
    ones = pa.ListArray.from_arrays(ids.offsets, np.ones(len(ids.values)))
    return [pa.StructArray.from_arrays([kinds, sizes, ids, ones], ["type", "size", "indices", "values"])]


def answered(
    applier: Applier,
    target: Target,
    added: Sequence[StructField],
    owner: SparkResources | None = None,
    finish: Finish = _as_portable,
) -> DataFrame:
    """The target's `shown` columns and then `added`, lazily. With no `owner`, an applier is shipped once."""
    baskets: DataFrame = target.dataset.rows
    read, shown = [*target.dataset.group_by, ITEMS], len(target.shown)
    # Wrong types would otherwise fail later, in whichever job first reads the output.
    applier.codebook.check_types(arrow_schema(baskets.select(*map(quoted, read))))
    shipment = owner.ship(applier) if owner else _shipped_once(baskets.sparkSession, applier)
    sources = [*(name for name, _ in target.shown), *read]
    # Positions stand in for names, as the caller's may repeat or hold dots.
    frame = baskets.select(*(sql.col(quoted(name)).alias(f"c{place}") for place, name in enumerate(sources)))
    fields = enumerate([*frame.schema.fields[:shown], *added])
    renamed = [StructField(f"c{at}", each.dataType, each.nullable, each.metadata) for at, each in fields]
    applying = partial(_apply, shipment=shipment, shown=shown, names=read, finish=finish)
    return map_as(frame, applying, StructType(renamed)).toDF(*target.names, *(each.name for each in added))


def _shipped_once(session: SparkSession, applier: Applier) -> Shipment[Applier]:
    by_session = _SHIPMENTS.setdefault(applier, {})
    if session not in by_session:
        by_session[session] = ship(session, applier)
    return by_session[session]


def joined_for(codebook: Codebook, batches: Batches) -> Iterator[pa.RecordBatch]:
    """Spark's batches, joined until they repay the cost of a call to the codebook."""
    waiting, rows, size = [], 0, 0
    for batch in batches:
        waiting.append(batch)
        rows, size = rows + batch.num_rows, size + batch.nbytes
        if rows >= codebook.least_rows or size >= _MOST_BYTES_JOINED:
            yield from pa.Table.from_batches(waiting).combine_chunks().to_batches()
            waiting, rows, size = [], 0, 0
    if waiting:
        yield from pa.Table.from_batches(waiting).combine_chunks().to_batches()


def _apply(
    batches: Batches, shipment: Shipment[Applier], shown: int, names: list[str], finish: Finish
) -> Batches:
    applier = shipment.value
    for batch in joined_for(applier.codebook, batches):
        for rows, answers in applier.apply(pa.table(batch.columns[shown:], names)):
            columns = [*(column.take(rows) for column in batch.columns[:shown]), *finish(applier, answers)]
            yield pa.record_batch(columns, [f"c{place}" for place in range(len(columns))])
