"""Sorting the rows of many groups into packs of neighbouring groups, with each giant group by itself."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from spark_mining.engine.cleaning import clean
from spark_mining.engine.groups import split_groups
from spark_mining.model.dataset import ITEMS
from spark_mining.model.execution import Execution
from spark_mining.model.query import Constraints
from spark_mining.spark import blobs
from spark_mining.spark.frames import arrow_schema
from spark_mining.spark.holdings import Holdings
from spark_mining.spark.placement import count_slots, partition_keys
from spark_mining.spark.projections import BLOCK_CELLS
from spark_mining.spark.remote import Batches, map_batches
from spark_mining.spark.runner import whole_limit
from spark_mining.spark.scanning import Block, digest_of, hashes_of, scan, tables_of

# What starting on a group costs, in cells mined: inside a task, and as Spark jobs of its own.
_SMALL_GROUP_COST, _GIANT_GROUP_COST = 2_000, 500_000
_PACKS_PER_SLOT = 4
_LARGEST_PACK = 4 * BLOCK_CELLS


@dataclass(frozen=True)
class Packs:
    keys: pa.Table
    """The groups in order. A group's number is its row here."""
    frame: DataFrame
    """Tables of input rows. `key` is a pack's, for `route`, or else -1 less a giant group's number."""
    firsts: dict[int, int]
    """The first group of each pack, by key."""
    giants: list[int]
    slots: int

    def rows_of(self, giant: int) -> DataFrame:
        return self.frame.where(f"key = {-1 - giant}").select("blob")


def sort_into_packs(
    holdings: Holdings, frame: DataFrame, constraints: Constraints, execution: Execution
) -> Packs:
    """`frame` has the group columns and then `items`."""
    schema = arrow_schema(frame)

    def blocks_of(batches: Batches) -> Iterator[Block]:
        return (_block(table, constraints) for table in tables_of(batches, schema))

    scanned = scan(holdings, frame, blocks_of, lambda one, other: _sizes(pa.concat_tables([one, other])))
    sizes = _sizes(pa.concat_tables([_block(schema.empty_table(), constraints)[2], *scanned.summaries]))
    keys, cells, slots = sizes.drop_columns(ITEMS), sizes[ITEMS].to_numpy(), count_slots(holdings.session)
    giants = choose_giants(cells, slots, whole_limit(execution))
    firsts, costs = cut_into_packs(cells, giants, execution.tasks or _PACKS_PER_SLOT * slots)

    is_small, pack_keys = ~np.isin(firsts, giants), -1 - firsts
    if is_small.any():  # The costliest packs get the first partitions, and so start first.
        small = np.flatnonzero(is_small)
        pack_keys[small[np.argsort(-costs[small], kind="stable")]] = partition_keys(len(small))
    shipment, read = holdings.ship((keys.take(firsts), pack_keys)), scanned.reader()

    def deal(batches: Batches) -> Batches:
        for table in read(blobs.values_in(batches)):
            yield from _dealt(table, *shipment.value)

    dealt = map_batches(scanned.frame.select("blob"), deal, blobs.KEYED)
    first_of = dict(zip(pack_keys[is_small].tolist(), firsts[is_small].tolist(), strict=True))
    return Packs(keys, holdings.persist(dealt) if len(giants) else dealt, first_of, giants.tolist(), slots)


def choose_giants(cells: np.ndarray, slots: int, limit: float) -> np.ndarray:
    """The largest groups: all above `limit`, and as many more as would end the job soonest."""
    order = np.argsort(-cells, kind="stable")
    costs = cells[order] + _SMALL_GROUP_COST
    # Entry k is the time that it takes if the k largest get the whole cluster, one after another.
    done = np.concatenate([[0], np.cumsum(costs)])
    packed = np.maximum(np.append(costs, 0), (done[-1] - done) / slots)
    times = done / slots + np.arange(len(done)) * _GIANT_GROUP_COST + packed
    least = int(np.count_nonzero(cells > limit))
    return order[: least + int(times[least:].argmin())]


def cut_into_packs(cells: np.ndarray, giants: np.ndarray, packs: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pack's first group and its cost. A giant is a pack by itself."""
    costs = cells + _SMALL_GROUP_COST
    costs[giants] = 0
    share = min(max(costs.sum() / packs, 1), _LARGEST_PACK)
    starts = np.diff((np.cumsum(costs) - costs / 2) // share, prepend=-1) != 0
    starts[giants] = starts[giants[giants + 1 < len(cells)] + 1] = True
    firsts = np.flatnonzero(starts)
    return firsts, np.add.reduceat(costs, firsts)


def _numbered(keys: pa.Table) -> tuple[pa.Table, np.ndarray]:
    """The distinct keys in the engine's order, and the number of each row's."""
    distinct, groups = split_groups(keys.append_column(ITEMS, [np.arange(len(keys))]), keys.column_names)
    numbers = np.empty(len(keys), np.int64)
    if groups:
        rows = pa.concat_tables(groups)[ITEMS].to_numpy()
        numbers[rows] = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    return distinct, numbers


def _sizes(table: pa.Table) -> pa.Table:
    """Add up by group a table whose `items` are numbers of cells."""
    keys, numbers = _numbered(table.drop_columns(ITEMS))
    cells = np.zeros(len(keys), np.int64)
    np.add.at(cells, numbers, table[ITEMS].to_numpy())
    return keys.append_column(ITEMS, [cells])


def _block(table: pa.Table, constraints: Constraints) -> Block:
    keys, cleaned = table.drop_columns(ITEMS), clean(table[ITEMS], constraints)
    salts = np.zeros(len(table), np.uint64)
    for column in keys.columns:
        values = pc.dictionary_encode(column.combine_chunks(), null_encoding="encode")
        salts = salts * np.uint64(3) + hashes_of(values.dictionary)[values.indices.to_numpy()]
    # A basket without items still takes room, and one that is dropped still makes its group exist.
    cells = pc.max_element_wise(pc.list_value_length(table[ITEMS]), 1)
    digest = digest_of(cleaned, salts[cleaned.kept]) + int(salts.sum())
    return table, digest, _sizes(keys.append_column(ITEMS, cells))


def _dealt(table: pa.Table, first_keys: pa.Table, pack_keys: np.ndarray) -> Batches:
    _, numbers = _numbered(pa.concat_tables([first_keys, table.drop_columns(ITEMS)]))
    packs = np.searchsorted(numbers[: len(first_keys)], numbers[len(first_keys) :], side="right") - 1
    order = np.argsort(packs, kind="stable")
    present, starts = np.unique(packs[order], return_index=True)
    for pack, rows in zip(present, np.split(order, starts[1:]), strict=False):
        yield blobs.row(blobs.KEYED, key=int(pack_keys[pack]), blob=blobs.pack(table.take(rows)))
