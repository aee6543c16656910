"""From encoded patterns to the rows of a result."""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from spark_mining.engine import quality
from spark_mining.engine.objectives import eligible_scores, nothing
from spark_mining.engine.ranking import rounded
from spark_mining.engine.search import UNLIMITED, Search
from spark_mining.engine.summary.reranking import Summary
from spark_mining.engine.summary.rescoring import BASKETS_MODEL, ITEMS_MODEL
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
    picks = Patterns.concat([nothing(search), *summary.picks])
    rates = vocabulary.counts / max(1, search.baskets)
    return _ranked_table(
        picks,
        search,
        vocabulary,
        expected_count=np.array(
            [search.baskets * rates[pick.items.values].prod() for pick in summary.picks], float
        ),
        log10_p_initial=np.array([history[:, 0].max() for history in summary.histories], float) / _LN_10,
        log10_p=np.array([history.max() for history in summary.histories], float) / _LN_10,
        exact=np.array(summary.exact, bool),
    )


def mini_details(summary: Summary, search: Search) -> dict[str, pa.Table]:
    """The tables "picks" and "tiles" of `Mined.details`."""
    worst = np.array([history.max(axis=1) for history in summary.histories], float).reshape(-1, 2)
    so_far = [rounded(np.maximum.accumulate(history.max(axis=0))) for history in summary.histories]
    penalised_by = Ragged.of([np.flatnonzero(np.diff(each) > 0) for each in so_far])
    ranks = to_arrow(np.arange(1, len(worst) + 1))
    models = pa.StringArray.from_buffers(
        2, pa.py_buffer(np.array([0, 5, 12], np.int32)), pa.py_buffer(b"itemsbaskets")
    )
    picks = {
        "rank": ranks,
        "null_model": models.take(to_arrow(worst.argmax(axis=1))),
        "log10_p_items": to_arrow(worst[:, ITEMS_MODEL] / _LN_10),
        "log10_p_baskets": to_arrow(worst[:, BASKETS_MODEL] / _LN_10),
        "log10_cutoff": to_arrow(np.minimum(0, -eligible_scores(search, summary.cover.picks.sizes) / _LN_10)),
        "penalised_by": labelled(penalised_by, ranks),
    }
    held, baskets = summary.cover.tiles()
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
