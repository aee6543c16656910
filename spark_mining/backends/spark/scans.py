"""Reading the input once into persisted blocks, and noticing if it has changed when Spark reads it again."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from spark_mining.backends.spark import blobs
from spark_mining.backends.spark.executors import Batches, map_batches, this_partition
from spark_mining.backends.spark.frames import arrow_schema, quoted
from spark_mining.backends.spark.resources import SparkResources
from spark_mining.backends.spark.shuffle import BLOCK_CELLS
from spark_mining.data.arrow import to_numpy
from spark_mining.data.cleaning import TOP_ITEMS, Cleaned, ItemCounts, clean, count_items_in, histogram_of
from spark_mining.data.dataset import ITEMS
from spark_mining.data.errors import InputError
from spark_mining.data.query import Constraints
from spark_mining.kernels.arrays import Ragged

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
    resources: SparkResources,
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

    scanned = resources.persist(map_batches(frame, read, SCANNED))
    reports = list(blobs.collect(scanned, "summary"))
    summaries = [summary for _, _, each in reports for summary in each]
    digests = defaultdict(int, {partition: digest for partition, digest, _ in reports})
    return Scanned(scanned, len(reports), summaries, digests)


def pinned(resources: SparkResources, baskets: DataFrame) -> DataFrame:
    """The same rows, for several passes: they are read now, and fail if Spark later reads other ones."""
    columns, schema = list(map(quoted, baskets.columns)), arrow_schema(baskets)
    # Sorted, as the items of a gathered basket come in any order.
    hashes = sql.xxhash64(*(sql.sort_array(name) if name == quoted(ITEMS) else name for name in columns))

    def blocks_of(batches: Batches) -> Iterator[Block]:
        for table in tables_of(batches, schema.append(pa.field(_HASH, pa.int64()))):
            yield table.drop_columns(_HASH), int(table[_HASH].to_numpy().sum()), None

    scanned = scan(resources, baskets.withColumn(_HASH, hashes), blocks_of, lambda *_: None)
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


@dataclass(frozen=True)
class TableSource:
    """Baskets on the cluster: a DataFrame, and how its batches give tables of the one column `items`."""

    frame: DataFrame
    schema: pa.Schema
    read: Callable[[Batches], Iterable[pa.RecordBatch | pa.Table]] = iter


@dataclass(frozen=True)
class Totals:
    lengths: Counter[int]
    dropped: Counter[str]

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(self.lengths + other.lengths, self.dropped + other.dropped)

    @property
    def cells(self) -> int:
        return sum(length * baskets for length, baskets in self.lengths.items())


def scan_baskets(
    resources: SparkResources, source: TableSource, constraints: Constraints
) -> tuple[Scanned, Totals]:
    """Blocks of `Cleaned` baskets."""
    read, schema = source.read, source.schema

    def blocks_of(batches: Batches) -> Iterator[Block]:
        for table in tables_of(read(batches), schema):
            cleaned = clean(table[ITEMS], constraints)
            totals = Totals(Counter(count_items_in(cleaned).basket_lengths), Counter(cleaned.dropped))
            yield replace(cleaned, kept=cleaned.kept[:0]), digest_of(cleaned), totals

    scanned = scan(resources, source.frame, blocks_of, Totals.__add__)
    return scanned, reduce(Totals.__add__, scanned.summaries, Totals(Counter(), Counter()))


def gather(scanned: Scanned, empty: Cleaned, totals: Totals) -> Cleaned:
    """All the blocks as one, on the driver."""
    parts = [empty, *scanned.gather()]
    encoded = pc.dictionary_encode(pa.concat_arrays([part.labels for part in parts]))
    codes = np.split(to_numpy(encoded.indices), np.cumsum([len(part.labels) for part in parts]))
    baskets = Ragged.concat(
        [
            Ragged(part.baskets.offsets, own[part.baskets.values])
            for part, own in zip(parts, codes, strict=False)
        ]
    )
    counts = np.zeros(len(encoded.dictionary), np.int64)
    np.add.at(counts, to_numpy(encoded.indices), np.concatenate([part.counts for part in parts]))
    return Cleaned(encoded.dictionary, counts, baskets, empty.kept, dict(totals.dropped))


def count_items(scanned: Scanned, label_type: pa.DataType, totals: Totals, min_count: int) -> ItemCounts:
    """The census, for which only the frequent and the commonest items come to the driver."""
    schema, read = pa.schema({"label": label_type, "count": pa.int64()}), scanned.reader()

    def list_counts(batches: Batches) -> Batches:
        for cleaned in read(blobs.values_in(batches)):
            yield pa.record_batch([cleaned.labels, pa.array(cleaned.counts)], schema=schema)

    def drop_rare(batches: Batches) -> Batches:
        for table in tables_of(batches, schema):
            kept = table["count"].to_numpy() >= min_count
            order = [("count", "descending"), ("label", "ascending")]
            kept[pc.select_k_unstable(table, TOP_ITEMS, order).to_numpy()] = True
            by_count = Counter(histogram_of(table["count"].to_numpy()))
            yield blobs.row(blobs.BLOBS, blob=blobs.pack((by_count, table.filter(kept))))

    counts = map_batches(scanned.frame.select("blob"), list_counts, schema).groupBy("label").sum("count")
    parts = list(blobs.collect(map_batches(counts.toDF(*schema.names), drop_rare, blobs.BLOBS)))
    table = pa.concat_tables([each for _, each in parts])
    items_by_count = sum((each for each, _ in parts), Counter[int]())
    return ItemCounts(
        baskets=totals.lengths.total(),
        distinct_items=items_by_count.total(),
        labels=table["label"].combine_chunks(),
        counts=table["count"].to_numpy(),
        items_by_count=dict(items_by_count),
        basket_lengths=dict(totals.lengths),
        dropped=dict(totals.dropped),
    )
