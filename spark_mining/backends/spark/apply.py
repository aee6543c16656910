"""Using a result on baskets that stay on Spark."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import StructField, StructType

from spark_mining.backends.spark.executors import Batches, map_as
from spark_mining.backends.spark.frames import arrow_schema, portable_schema, quoted, spark_schema
from spark_mining.backends.spark.resources import Shipment
from spark_mining.data.codebook import Codebook
from spark_mining.data.dataset import ITEMS
from spark_mining.search.matches import Answers, Applier

SPARSE_VECTOR = 0
_MOST_BYTES_JOINED = 64 << 20


def with_copies(frame: DataFrame) -> tuple[DataFrame, list[str]]:
    """The frame with a second copy of each column, which reading it as baskets leaves as it is."""
    copies = [f"_spark_mining_{position}" for position in range(len(frame.columns))]
    both = frame.toDF(*copies).select(*copies, *copies)
    return both.toDF(*frame.columns, *copies), copies


def check_types(codebook: Codebook, baskets: DataFrame, group_by: Sequence[str]) -> None:
    """Refuse now what would otherwise fail later, in whichever job first reads the lazy output."""
    codebook.check_types(arrow_schema(baskets.select(*map(quoted, group_by), ITEMS)))


def added_fields(applier: Applier, names: Sequence[str]) -> list[StructField]:
    if isinstance(applier, Vectoriser):
        from pyspark.ml.linalg import VectorUDT

        return [StructField(names[0], VectorUDT(), metadata={"ml_attr": {"num_attrs": applier.patterns}})]
    fields = spark_schema(applier.schema).fields
    return [StructField(name, field.dataType) for name, field in zip(names, fields, strict=True)]


def apply_on_spark(
    baskets: DataFrame,
    group_by: Sequence[str],
    shown: Sequence[tuple[str, str]],
    shipment: Shipment[Applier],
    added: Sequence[StructField],
) -> DataFrame:
    """The `shown` columns, as pairs of a name in `baskets` and a new name, and then the applier's."""
    sources = [*(name for name, _ in shown), *group_by, ITEMS]
    # Positions stand in for names, as the caller's may repeat or hold dots.
    frame = baskets.select(*(sql.col(quoted(name)).alias(f"c{place}") for place, name in enumerate(sources)))
    fields = [*frame.schema.fields[: len(shown)], *added]
    schema = StructType(
        [
            StructField(f"c{place}", each.dataType, each.nullable, each.metadata)
            for place, each in enumerate(fields)
        ]
    )
    applying = partial(_apply, shipment=shipment, shown=len(shown), names=[*group_by, ITEMS])
    return map_as(frame, applying, schema).toDF(*(name for _, name in shown), *(each.name for each in added))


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
    batches: Batches, shipment: Shipment[Applier], shown: int, names: list[str]
) -> Iterator[pa.RecordBatch]:
    applier = shipment.value
    for batch in joined_for(applier.codebook, batches):
        for rows, answers in applier.apply(pa.table(batch.columns[shown:], names)):
            columns = [column.take(rows) for column in batch.columns[:shown]]
            columns += answers.cast(portable_schema(applier.schema)).columns
            yield pa.record_batch(columns, [f"c{place}" for place in range(len(columns))])


class Vectoriser:
    """Turns a matcher's ids into the fields that Spark ML keeps a sparse vector in."""

    def __init__(self, matcher: Applier, patterns: int) -> None:
        self._matcher, self.patterns, self.codebook = matcher, patterns, matcher.codebook
        vector = {"type": pa.int8(), "size": pa.int32(), "indices": pa.list_(pa.int32())}
        self.schema = pa.schema({"features": pa.struct(vector | {"values": pa.list_(pa.float64())})})

    def apply(self, baskets: pa.Table) -> Answers:
        for rows, answers in self._matcher.apply(baskets):
            ids = answers.column(0)
            kinds = np.full(len(rows), SPARSE_VECTOR, np.int8)
            sizes = np.full(len(rows), self.patterns, np.int32)
            ones = pa.ListArray.from_arrays(ids.offsets, np.ones(len(ids.values)))
            vectors = pa.StructArray.from_arrays([kinds, sizes, ids, ones], fields=list(self.schema[0].type))
            yield rows, pa.record_batch([vectors], schema=self.schema)
