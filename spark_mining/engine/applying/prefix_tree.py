"""Prefix trees over itemsets: building them, and asking which itemsets a basket holds."""

from collections.abc import Iterator

import numpy as np

from spark_mining.kernels import matching
from spark_mining.kernels.matching import Forest, Scratch
from spark_mining.model.ragged import Ragged, offsets_of

MATCHES_PER_CALL = 1 << 21


def build_forest(groups: np.ndarray, itemsets: Ragged, group_count: int) -> Forest:
    """Sort the itemsets an item at a time. Each run that shares a prefix becomes a node."""
    width = int(itemsets.values.max(initial=0)) + 2
    order = np.argsort(groups, kind="stable").astype(np.int32)
    roots = offsets_of(np.bincount(groups, minlength=group_count))
    items, firsts = [np.zeros(group_count, np.int32)], [roots[:-1]]
    fan_outs, endings = [], []
    # The places in `order` of the itemsets that reach this depth, and their nodes within the level.
    slots, nodes = np.arange(len(order)), groups[order].astype(np.int64)
    cells, ends = itemsets.offsets[order], itemsets.offsets[order + 1]
    while len(slots):
        going = cells < ends
        endings.append(np.bincount(nodes[~going], minlength=len(items[-1])))
        keys = nodes * width
        keys[going] += itemsets.values[cells[going]] + 1
        moves = np.argsort(keys, kind="stable")
        order[slots] = order[slots[moves]]
        going = going[moves]
        moves = moves[going]
        slots, keys, cells, ends = slots[going], keys[moves], cells[moves] + 1, ends[moves]
        starts = np.diff(keys, prepend=-1) != 0
        parents, labels = np.divmod(keys[starts], width)
        fan_outs.append(np.bincount(parents, minlength=len(items[-1])))
        items.append((labels - 1).astype(np.int32))
        firsts.append(slots[starts])
        nodes = np.cumsum(starts) - 1
    leaves = np.zeros(len(items[-1]), np.int64)
    first = np.concatenate(firsts)
    return Forest(
        np.concatenate(items),
        (group_count + offsets_of(np.concatenate([*fan_outs, leaves]))).astype(np.int32),
        first.astype(np.int32),
        (first + np.concatenate([*endings, leaves])).astype(np.int32),
        order,
    )


def places_of(forest: Forest, groups: np.ndarray, itemsets: Ragged) -> np.ndarray:
    """Each itemset's place in `forest.order`, or -1 if it is not stored."""
    found = np.empty(len(groups), np.int32)
    matching.find(forest, groups, itemsets, found)
    return found


def held_patterns(
    forest: Forest, groups: np.ndarray, baskets: Ragged, item_count: int
) -> Iterator[tuple[int, Ragged]]:
    """Runs of baskets, as the first one's row and the patterns that each one holds, ascending."""
    patterns = len(forest.order)
    flags = (np.zeros((patterns >> shift) + 1, np.int64) for shift in (6, 12))
    scratch = Scratch(np.zeros(item_count, np.int32), np.empty(len(forest.item) + 1, np.int32), *flags)
    room = Ragged(np.zeros(baskets.rows + 1, np.int64), np.empty(patterns + MATCHES_PER_CALL, np.int32))
    start = 0
    while start < baskets.rows:
        stop = matching.match(forest, groups, baskets, start, scratch, room)
        offsets = room.offsets[: stop - start + 1].copy()
        yield start, Ragged(offsets, room.values[: offsets[-1]].copy())
        start = stop
