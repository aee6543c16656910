"""Cleaning baskets on the cluster and counting their items, there or, if they are few, on the driver."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from spark_mining.engine.cleaning import Cleaned, census_of, clean, histogram_of
from spark_mining.engine.mining import TOP_ITEMS
from spark_mining.model.arrow import to_numpy
from spark_mining.model.baskets import Census
from spark_mining.model.dataset import ITEMS
from spark_mining.model.query import Constraints
from spark_mining.model.ragged import Ragged
from spark_mining.spark import blobs
from spark_mining.spark.holdings import Holdings
from spark_mining.spark.remote import Batches, map_batches
from spark_mining.spark.scanning import Block, Scanned, digest_of, scan, tables_of


@dataclass(frozen=True)
class Source:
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


def scan_baskets(holdings: Holdings, source: Source, constraints: Constraints) -> tuple[Scanned, Totals]:
    """Blocks of `Cleaned` baskets."""
    read, schema = source.read, source.schema

    def blocks_of(batches: Batches) -> Iterator[Block]:
        for table in tables_of(read(batches), schema):
            cleaned = clean(table[ITEMS], constraints)
            totals = Totals(Counter(census_of(cleaned).basket_lengths), Counter(cleaned.dropped))
            yield replace(cleaned, kept=cleaned.kept[:0]), digest_of(cleaned), totals

    scanned = scan(holdings, source.frame, blocks_of, Totals.__add__)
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


def count_items(scanned: Scanned, label_type: pa.DataType, totals: Totals, min_count: int) -> Census:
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
    return Census(
        baskets=totals.lengths.total(),
        distinct_items=items_by_count.total(),
        labels=table["label"].combine_chunks(),
        counts=table["count"].to_numpy(),
        items_by_count=dict(items_by_count),
        basket_lengths=dict(totals.lengths),
        dropped=dict(totals.dropped),
    )
