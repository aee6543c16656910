"""Reading the input once into persisted blocks, and noticing if it has changed when Spark reads it again."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from spark_mining.engine.cleaning import Cleaned
from spark_mining.model.dataset import ITEMS
from spark_mining.model.errors import InputError
from spark_mining.spark import blobs
from spark_mining.spark.frames import arrow_schema, quoted
from spark_mining.spark.holdings import Holdings
from spark_mining.spark.projections import BLOCK_CELLS
from spark_mining.spark.remote import Batches, map_batches, this_partition

SCANNED = pa.schema({"blob": pa.binary(), "summary": pa.binary()})
_WORD = 1 << 64
_HASH = "_spark_mining_hash"

Block = tuple[Any, int, Any]
"""A block's content, its digest, and its summary for the driver."""


@dataclass(frozen=True)
class Scanned:
    frame: DataFrame
    partitions: int
    summaries: list[Any]
    """One for each partition that has any rows."""
    digests: dict[int, int]

    def reader(self) -> Callable[[Iterable[Any]], Iterator[Any]]:
        """A function from a partition's values to its blocks, which fails if they are not those first read.

        Every later pass starts here, so recomputing anything from a changed source fails too.
        """
        digests = self.digests

        def read(values: Iterable[tuple[Any, int]]) -> Iterator[Any]:
            total = 0
            for content, digest in values:
                total += digest
                yield content
            _check(total, digests[this_partition()])

        return read

    def gather(self) -> list[Any]:
        """Every block, on the driver."""
        values = list(blobs.collect(self.frame))
        _check(sum(digest for _, digest in values), sum(self.digests.values()))
        return [content for content, _ in values]


def _check(digest: int, expected: int) -> None:
    if (digest - expected) % _WORD:
        raise changed_input()


def changed_input() -> InputError:
    return InputError(
        "The input changed while it was being mined: a second reading gave other baskets. "
        "Save it first, or mine a fixed version of the table."
    )


def scan(
    holdings: Holdings,
    frame: DataFrame,
    blocks_of: Callable[[Batches], Iterable[Block]],
    combine: Callable[[Any, Any], Any],
) -> Scanned:
    def read(batches: Batches) -> Batches:
        total = 0
        summaries: list[Any] = []
        for content, digest, summary in blocks_of(batches):
            total, summaries = total + digest, [reduce(combine, summaries, summary)]
            yield blobs.row(SCANNED, blob=blobs.pack((content, digest)))
        yield blobs.row(SCANNED, summary=blobs.pack((this_partition(), total % _WORD, summaries)))

    scanned = holdings.persist(map_batches(frame, read, SCANNED))
    reports = list(blobs.collect(scanned, "summary"))
    summaries = [summary for _, _, each in reports for summary in each]
    digests = defaultdict(int, {partition: digest for partition, digest, _ in reports})
    return Scanned(scanned, len(reports), summaries, digests)


def pinned(holdings: Holdings, baskets: DataFrame) -> DataFrame:
    """The same rows, for several passes: they are read now, and fail if Spark later reads other ones."""
    columns, schema = list(map(quoted, baskets.columns)), arrow_schema(baskets)
    # Sorted, as the items of a gathered basket come in any order.
    hashes = sql.xxhash64(*(sql.sort_array(name) if name == quoted(ITEMS) else name for name in columns))

    def blocks_of(batches: Batches) -> Iterator[Block]:
        for table in tables_of(batches, schema.append(pa.field(_HASH, pa.int64()))):
            yield table.drop_columns(_HASH), int(table[_HASH].to_numpy().sum()), None

    scanned = scan(holdings, baskets.withColumn(_HASH, hashes), blocks_of, lambda *_: None)
    read = scanned.reader()

    def rows(batches: Batches) -> Batches:
        return (batch for table in read(blobs.values_in(batches)) for batch in table.to_batches())

    return map_batches(scanned.frame.select("blob"), rows, schema)


def tables_of(parts: Iterable[pa.RecordBatch | pa.Table], schema: pa.Schema) -> Iterator[pa.Table]:
    """Spark's small batches, put together into tables of about a block each."""
    waiting, size = [], 0
    for part in parts:
        waiting.append(pa.table(part).cast(schema))
        size += part.nbytes
        if size >= 6 * BLOCK_CELLS:
            yield pa.concat_tables(waiting)
            waiting, size = [], 0
    if waiting:
        yield pa.concat_tables(waiting)


def hashes_of(values: pa.Array) -> np.ndarray:
    from pandas.util import hash_array

    # As text, a value hashes alike whatever its neighbours are. NumPy's type would depend on the nulls.
    is_binary = pa.types.is_binary(values.type)
    text = values.fill_null(b"") if is_binary else values.cast(pa.string()).fill_null("")
    return hash_array(text.to_numpy(zero_copy_only=False), categorize=False)


def digest_of(cleaned: Cleaned, salts: np.ndarray | int = 0) -> int:
    """A hash that ignores the order of baskets and of items, and adds up over blocks modulo 2^64."""
    from pandas.util import hash_array

    sums = np.zeros(len(cleaned.baskets.values) + 1, np.uint64)
    np.cumsum(hashes_of(cleaned.labels)[cleaned.baskets.values], out=sums[1:])
    return int(hash_array(np.diff(sums[cleaned.baskets.offsets]) + np.uint64(1) + salts).sum())
