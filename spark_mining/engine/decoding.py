"""From encoded patterns to the rows of a result."""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from spark_mining.engine import quality
from spark_mining.engine.objectives import eligible_scores
from spark_mining.engine.ranking import rounded
from spark_mining.engine.runner import Runner
from spark_mining.engine.search import UNLIMITED, Search
from spark_mining.engine.summary import refining
from spark_mining.engine.summary.reranking import Summary
from spark_mining.engine.summary.rescoring import BASKETS_MODEL, ITEMS_MODEL
from spark_mining.engine.summary.tiles import TileCover
from spark_mining.kernels import cubes
from spark_mining.model.arrow import labelled, to_arrow
from spark_mining.model.baskets import Vocabulary
from spark_mining.model.patterns import Patterns
from spark_mining.model.ragged import Ragged

_CELLS_PER_BATCH = 1 << 21
_LN_10 = math.log(10)
_MEASURES = {
    "dofia": {"occupancy": pa.float64(), "quality": pa.float64()},
    "mini": dict.fromkeys(("expected_count", "log10_p_initial", "log10_p"), pa.float64())
    | {"exact": pa.bool_()},
}


def result_schema(miner: str, item_type: pa.DataType) -> pa.Schema:
    rank = {"rank": pa.int64()} if miner in _MEASURES else {}
    shared = {"items": pa.list_(item_type), "count": pa.int64(), "support": pa.float64()}
    return pa.schema(rank | shared | _MEASURES.get(miner, {}))


def itemset_batches(patterns: Patterns, search: Search, vocabulary: Vocabulary) -> Iterator[pa.RecordBatch]:
    """The rows that an unranked search's patterns stand for, in batches of bounded size."""
    if not search.emits_cubes:
        yield from _batches(patterns, search, vocabulary, {})
        return
    _, cells = cubes.measure(patterns.items, search.min_size, search.max_size, UNLIMITED)
    for first, stop in _runs(np.cumsum(cells)):
        items, given = cubes.expand(
            patterns.items.slice(first, stop), search.min_size, search.max_size, UNLIMITED
        )
        yield from _batches(
            Patterns(items, np.repeat(patterns.counts[first:stop], given)), search, vocabulary, {}
        )


def dofia_table(found: Patterns, search: Search, vocabulary: Vocabulary) -> pa.Table:
    """DOFIA's result. `found` is the top k or, without a k, all that the walker reported."""
    if search.keep is None and search.emits_cubes:
        found, _ = quality.expanded(found, search, UNLIMITED)
    order, occupancy, score = quality.ranked(found, search)
    return _ranked_table(
        found.take(order), search, vocabulary, occupancy=occupancy[order], quality=score[order]
    )


def mini_table(summary: Summary, search: Search, vocabulary: Vocabulary) -> pa.Table:
    picks, margins = _picks_of(summary), search.margins
    rows = [pick.items.values for pick in summary.picks]
    rates = vocabulary.counts / max(1, search.baskets)
    expected = np.array(
        [margins.expected_count(row) if margins else search.baskets * rates[row].prod() for row in rows],
        float,
    )
    first = np.array([history[:, 0].max() for history in summary.histories], float)
    last = np.array([history.max() for history in summary.histories], float)
    table = _ranked_table(
        picks,
        search,
        vocabulary,
        expected_count=expected,
        log10_p_initial=np.minimum(0, first) / _LN_10,
        log10_p=np.minimum(0, last) / _LN_10,
        exact=np.array(summary.exact, bool),
    )
    if margins is None:
        return table
    with np.errstate(divide="ignore", over="ignore"):
        table = table.append_column("lift", to_arrow(picks.counts / expected))
    return table.append_column("also", labelled(Ragged.of(summary.also), vocabulary.labels))


def _picks_of(summary: Summary) -> Patterns:
    return Patterns.concat([Patterns(Ragged.of([]), np.empty(0, np.int64)), *summary.picks])


def mini_details(
    summary: Summary, search: Search, vocabulary: Vocabulary, runner: Runner
) -> dict[str, pa.Table]:
    """The tables "picks" and "tiles" of `Mined.details`."""
    cover, ranks = summary.cover, to_arrow(np.arange(1, len(summary.picks) + 1))
    so_far = [rounded(np.maximum.accumulate(history.max(axis=0))) for history in summary.histories]
    if isinstance(cover, TileCover):
        keys = refining.key_items(_picks_of(summary), search, runner)
        held, baskets = refining.overlaps(cover.picks, search, runner)
        also = Ragged.of(summary.also_counts, np.int64)
        own = {
            "also_counts": pa.ListArray.from_arrays(
                to_arrow(also.offsets.astype(np.int32)), to_arrow(also.values)
            ),
            "near_misses": to_arrow(np.array(summary.near_misses, np.int64)),
            "key_items": labelled(keys.items, vocabulary.labels),
            "key_count": to_arrow(keys.counts),
        }
    else:
        held, baskets = cover.tiles()
        worst = np.array([history.max(axis=1) for history in summary.histories], float).reshape(-1, 2)
        models = pa.StringArray.from_buffers(
            2, pa.py_buffer(np.array([0, 5, 12], np.int32)), pa.py_buffer(b"itemsbaskets")
        )
        own = {
            "null_model": models.take(to_arrow(worst.argmax(axis=1))),
            "log10_p_items": to_arrow(worst[:, ITEMS_MODEL] / _LN_10),
            "log10_p_baskets": to_arrow(worst[:, BASKETS_MODEL] / _LN_10),
        }
    picks = {
        "rank": ranks,
        **own,
        "log10_cutoff": to_arrow(np.minimum(0, -eligible_scores(search, cover.picks.sizes) / _LN_10)),
        "penalised_by": labelled(Ragged.of([np.flatnonzero(np.diff(each) > 0) for each in so_far]), ranks),
    }
    return {
        "picks": pa.table(picks),
        "tiles": pa.table({"ranks": labelled(held, ranks), "baskets": to_arrow(baskets)}),
    }


def _ranked_table(
    patterns: Patterns, search: Search, vocabulary: Vocabulary, **measures: np.ndarray
) -> pa.Table:
    measures["rank"] = np.arange(1, len(patterns) + 1)
    schema = result_schema(search.goal.name, vocabulary.labels.type)
    return pa.Table.from_batches(_batches(patterns, search, vocabulary, measures), schema)


def _batches(
    patterns: Patterns, search: Search, vocabulary: Vocabulary, measures: dict[str, np.ndarray]
) -> Iterator[pa.RecordBatch]:
    schema = result_schema(search.goal.name, vocabulary.labels.type)
    numbers = measures | {"count": patterns.counts, "support": patterns.counts / search.baskets}
    for first, stop in _runs(patterns.items.offsets[1:]):
        columns = {name: to_arrow(values[first:stop]) for name, values in numbers.items()}
        columns["items"] = labelled(patterns.items.slice(first, stop), vocabulary.labels)
        yield pa.RecordBatch.from_arrays([columns[name] for name in schema.names], schema=schema)


def _runs(cells_so_far: np.ndarray) -> Iterator[tuple[int, int]]:
    """Ranges of rows with about `_CELLS_PER_BATCH` items each, as Arrow's lists have 32-bit offsets."""
    first = 0
    while first < len(cells_so_far):
        stop = int(np.searchsorted(cells_so_far, cells_so_far[first] + _CELLS_PER_BATCH))
        yield first, stop
        first = stop
