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

from spark_mining.backends.spark import blobs
from spark_mining.backends.spark.executors import Batches, map_batches, this_partition
from spark_mining.backends.spark.frames import arrow_schema
from spark_mining.backends.spark.resources import SparkResources
from spark_mining.backends.spark.shuffle import BLOCK_CELLS
from spark_mining.data.arrow import sums_by, to_numpy
from spark_mining.data.cleaning import MAX_BASKET_SIZE, TOP_ITEMS, Cleaned, ItemCounts, clean, histogram_of
from spark_mining.data.dataset import AMOUNTS, ITEMS, BasketRecords
from spark_mining.data.encoding import fingerprint
from spark_mining.data.errors import InputError
from spark_mining.data.query import Constraints
from spark_mining.kernels.arrays import Baskets, Ragged

SCANNED = pa.schema({"blob": pa.binary(), "summary": pa.binary()})
_WORD = 1 << 64
_BLOCK_BYTES = 6 * BLOCK_CELLS

Block = tuple[Any, int, Any]
"""What is kept of some rows: their content, their `digest_of`, and a summary for the driver."""


@dataclass(frozen=True)
class TableSource:
    """Baskets on the cluster: a DataFrame, and how its batches give rows of this schema."""

    frame: DataFrame
    schema: pa.Schema
    read: Callable[[Batches], Iterable[pa.RecordBatch | pa.Table]] = iter


@dataclass(frozen=True)
class Scanned:
    """The persisted blocks of one reading of the input."""

    frame: DataFrame
    partitions: int
    summaries: list[Any]
    """One for each partition that has any rows."""
    digests: dict[int, int]

    def map(self, function: Callable[[Iterator[Any]], Batches], schema: pa.Schema) -> DataFrame:
        """Apply a function to each partition's blocks. It fails if they are not those first read.

        Every later pass starts here, so recomputing anything from a changed source fails too.
        """
        digests = self.digests

        def read(batches: Batches) -> Iterator[Any]:
            total = 0
            for content, digest in blobs.values_in(batches):
                total += digest
                yield content
            _check(total, digests[this_partition()])

        return map_batches(self.frame.select("blob"), lambda batches: function(read(batches)), schema)

    def gather(self) -> list[Any]:
        """Every block, on the driver."""
        values = list(blobs.collect(self.frame))
        _check(sum(digest for _, digest in values), sum(self.digests.values()))
        return [content for content, _ in values]


def _check(digest: int, expected: int) -> None:
    if (digest - expected) % _WORD:
        raise InputError(
            "The input changed while it was being mined: a second reading gave other baskets. "
            "Save it first, or mine a fixed version of the table."
        )


def scan(
    resources: SparkResources,
    source: TableSource,
    block_of: Callable[[pa.Table], Block],
    combine: Callable[[Any, Any], Any],
) -> Scanned:
    """Read the rows and persist them as blocks. `combine` joins the summaries of two blocks."""
    parts_of, schema = source.read, source.schema

    def read(batches: Batches) -> Batches:
        total = 0
        summaries: list[Any] = []
        for content, digest, summary in map(block_of, tables_of(parts_of(batches), schema)):
            total, summaries = total + digest, [reduce(combine, summaries, summary)]
            yield blobs.row(SCANNED, blob=blobs.pack((content, digest)))
        yield blobs.row(SCANNED, summary=blobs.pack((this_partition(), total % _WORD, summaries)))

    scanned = resources.persist(map_batches(source.frame, read, SCANNED))
    reports = list(blobs.collect(scanned, "summary"))
    summaries = [summary for _, _, each in reports for summary in each]
    digests = defaultdict(int, {partition: digest for partition, digest, _ in reports})
    return Scanned(scanned, len(reports), summaries, digests)


def pinned(resources: SparkResources, baskets: DataFrame) -> DataFrame:
    """The same rows, for several passes: they are read now, and fail if Spark later reads other ones."""
    schema, lenient = arrow_schema(baskets), Constraints(max_basket_size=MAX_BASKET_SIZE)

    def block_of(table: pa.Table) -> Block:
        return table, digest_of(table, clean(BasketRecords.of(table), lenient)), None

    scanned = scan(resources, TableSource(baskets, schema), block_of, lambda *_: None)
    return scanned.map(lambda tables: (batch for table in tables for batch in table.to_batches()), schema)


def tables_of(parts: Iterable[pa.RecordBatch | pa.Table], schema: pa.Schema) -> Iterator[pa.Table]:
    """Spark's small batches, joined into tables of about a block each."""
    waiting, size = [], 0
    for part in parts:
        waiting.append(pa.table(part).cast(schema))
        size += part.nbytes
        if size >= _BLOCK_BYTES:
            yield pa.concat_tables(waiting)
            waiting, size = [], 0
    if waiting:
        yield pa.concat_tables(waiting)


def digest_of(table: pa.Table, cleaned: Cleaned) -> int:
    """A hash of rows that ignores the order of baskets and of items, and adds up over blocks modulo 2^64.

    It is the `fingerprint` of the clean baskets, with the hashes of their labels as codes. The hash of a
    row's other columns, such as its group or weight, stands in for its length.
    """
    others = np.zeros(len(table), np.int32)
    for name in table.column_names:
        if name not in (ITEMS, AMOUNTS):
            values = pc.dictionary_encode(table[name].combine_chunks(), null_encoding="encode")
            others = others * np.int32(3) + _hashes_of(values.dictionary)[values.indices.to_numpy()]
    offsets, codes = cleaned.baskets
    ones = np.ones(cleaned.baskets.rows, np.int64)
    hashed = Baskets(offsets, _hashes_of(cleaned.labels)[codes], ones, others[cleaned.kept])
    return fingerprint(hashed) + int(others.sum())


def _hashes_of(values: pa.Array) -> np.ndarray:
    from pandas.util import hash_array

    # As text, a value hashes alike whatever its neighbours are. NumPy's type would depend on the nulls.
    is_binary = pa.types.is_binary(values.type)
    text = values.fill_null(b"") if is_binary else values.cast(pa.string()).fill_null("")
    return hash_array(text.to_numpy(zero_copy_only=False), categorize=False).astype(np.int32)


@dataclass(frozen=True)
class Totals:
    """`lengths` and `dropped` count a basket as often as its weight. `rows` and `cells` measure memory."""

    lengths: Counter[int]
    dropped: Counter[str]
    rows: int
    cells: int

    @classmethod
    def of(cls, cleaned: Cleaned) -> "Totals":
        lengths = Counter(histogram_of(cleaned.baskets.sizes, cleaned.weights))
        return cls(lengths, Counter(cleaned.dropped), cleaned.baskets.rows, len(cleaned.baskets.values))

    def __add__(self, other: "Totals") -> "Totals":
        lengths, dropped = self.lengths + other.lengths, self.dropped + other.dropped
        return Totals(lengths, dropped, self.rows + other.rows, self.cells + other.cells)


class CleanBlocks:
    """The input, read once and persisted as blocks of `Cleaned` baskets."""

    def __init__(self, resources: SparkResources, source: TableSource, constraints: Constraints) -> None:
        def block_of(table: pa.Table) -> Block:
            cleaned = clean(BasketRecords.of(table), constraints)
            return replace(cleaned, kept=cleaned.kept[:0]), digest_of(table, cleaned), Totals.of(cleaned)

        self.scanned = scan(resources, source, block_of, Totals.__add__)
        self._empty = clean(BasketRecords.of(source.schema.empty_table()), constraints)
        self.totals = sum(self.scanned.summaries, Totals.of(self._empty))

    def gather(self) -> Cleaned:
        """All the blocks as one, on the driver."""
        parts = [empty := self._empty, *self.scanned.gather()]
        encoded = pc.dictionary_encode(pa.concat_arrays([part.labels for part in parts]))
        places = to_numpy(encoded.indices)
        ends = np.cumsum([len(part.labels) for part in parts])
        pairs = zip((part.baskets for part in parts), np.split(places, ends), strict=False)
        return Cleaned(
            encoded.dictionary,
            sums_by(places, np.concatenate([part.counts for part in parts]), len(encoded.dictionary)),
            Ragged.concat([Ragged(own.offsets, codes[own.values]) for own, codes in pairs]),
            None if empty.weights is None else np.concatenate([part.weights for part in parts]),
            None if empty.amounts is None else np.concatenate([part.amounts for part in parts]),
            None if empty.classes is None else pa.concat_arrays([part.classes for part in parts]),
            empty.kept,
            dict(self.totals.dropped),
        )

    def count_items(self, min_count: float) -> ItemCounts:
        """Only the items that reach `min_count`, and the commonest, come from the cluster to the driver."""
        schema = pa.schema({"label": self._empty.labels.type, "count": pa.int64()})

        def list_counts(blocks: Iterator[Cleaned]) -> Batches:
            for cleaned in blocks:
                yield pa.record_batch([cleaned.labels, pa.array(cleaned.counts)], schema=schema)

        def drop_rare(batches: Batches) -> Batches:
            for table in tables_of(batches, schema):
                kept = table["count"].to_numpy() >= min_count
                order = [("count", "descending"), ("label", "ascending")]
                kept[pc.select_k_unstable(table, TOP_ITEMS, order).to_numpy()] = True
                by_count = Counter(histogram_of(table["count"].to_numpy()))
                yield blobs.row(blobs.BLOBS, blob=blobs.pack((by_count, table.filter(kept))))

        counts = self.scanned.map(list_counts, schema).groupBy("label").sum("count")
        parts = list(blobs.collect(map_batches(counts.toDF(*schema.names), drop_rare, blobs.BLOBS)))
        table = pa.concat_tables([schema.empty_table(), *(each for _, each in parts)])
        items_by_count = sum((each for each, _ in parts), Counter[int]())
        return ItemCounts(
            baskets=self.totals.lengths.total(),
            distinct_items=items_by_count.total(),
            labels=table["label"].combine_chunks(),
            counts=table["count"].to_numpy(),
            items_by_count=dict(items_by_count),
            basket_lengths=dict(sorted(self.totals.lengths.items())),
            dropped=dict(self.totals.dropped),
        )
