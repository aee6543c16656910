"""Leave-one-out precision, recall and F1 of recommendations (§5 and Equation 30 of the DOFIA paper)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.arrow import indices_or, to_arrow
from spark_mining.data.cleaning import as_labels, recoded
from spark_mining.data.errors import OptionError
from spark_mining.kernels.arrays import Ragged, offsets_of
from spark_mining.miners.recommend.answers import answer
from spark_mining.miners.recommend.history import (
    NO_ANSWER,
    History,
    Requests,
    filtered,
    holds_all,
    is_in_row,
    owners,
)
from spark_mining.miners.recommend.recommender import Coder, Group
from spark_mining.miners.recommend.walks import Effort

MEASURES = ("precision", "recall", "f1")
COLUMNS = ("baskets", "answered", *MEASURES)
SCORES = pa.schema({"answered": pa.float64()} | dict.fromkeys(MEASURES, pa.float64()))
SCORED = SCORES.append(pa.field("nodes", pa.int64()))
"""The last column adds up to the search nodes opened."""


class Weights:
    """What each item weighs: 1, unless it was given a weight."""

    def __init__(self, given: Mapping[Any, float], labels: pa.ChunkedArray) -> None:
        named = zip(as_labels(list(given), labels.type), given.values(), strict=True)
        usable = [(label, weight) for label, weight in named if label is not None]
        self._labels = pa.concat_arrays([pa.nulls(0, labels.type), *(label for label, _ in usable)])
        self._weights = np.array([*(weight for _, weight in usable), 1.0])
        if given and len(labels) and not pc.any(pc.is_in(labels, value_set=self._labels)).as_py():
            raise OptionError(f"No item of `weights`, such as {next(iter(given))!r}, is in the history.")

    def of(self, labels: pa.Array) -> np.ndarray:
        return self._weights[indices_or(pc.index_in(labels, value_set=self._labels), -1)]


@dataclass(frozen=True)
class Trials:
    """Each basket of a group as a request to the rest of it."""

    history: History
    requests: Requests
    item_weights: np.ndarray
    truth_weights: np.ndarray
    """The weight of each basket, which includes the items that cannot be recommended."""
    truths: Ragged

    def score(self, first: int, stop: int, effort: Effort) -> np.ndarray:
        """The columns of `SCORES` for a range of baskets."""
        rows = np.arange(first, stop)
        patterns, choices = answer(self.history, self.requests.take(rows), effort)
        answered = choices != NO_ANSWER
        rows, recommended = rows[answered], patterns.items.take(choices[answered])
        right = filtered(recommended, is_in_row(recommended, self.truths, rows))
        overlap = _weigh(right, self.item_weights)
        given, truth = _weigh(recommended, self.item_weights), self.truth_weights[rows]
        scores = np.zeros((len(SCORES), stop - first))
        scores[0] = answered
        for score, whole in zip(scores[1:], (given, truth, (given + truth) / 2), strict=True):
            score[answered] = np.divide(overlap, whole, out=np.zeros(len(rows)), where=overlap > 0)
        return scores


def prepare(
    keys: pa.Table, groups: Sequence[Group], available: str | None, given_weights: Mapping[Any, float]
) -> list[Trials]:
    weights = Weights(given_weights, pa.chunked_array([group.cleaned.labels for group in groups]))
    coder = Coder(keys, [group.history for group in groups])
    prepared = []
    for number, group in enumerate(groups):
        cleaned, history = group.cleaned, group.history
        labels, baskets = history.vocabulary.labels, cleaned.baskets.rows
        if available is None or not baskets:
            everything = Requests.of(Ragged.of([np.arange(len(labels))]))
            requests = replace(everything, offer_of=np.zeros(baskets, np.int64))
        else:
            offers = group.rows[available].filter(to_arrow(cleaned.kept))
            requests = Requests.of(coder.within(number, coder.codebook.baskets(offers)))
        truths, _ = recoded(cleaned.baskets, indices_or(pc.index_in(cleaned.labels, value_set=labels), -1))
        truths = Ragged(truths.offsets, np.sort(owners(truths) << 32 | truths.values).astype(np.int32))
        requests = _leaving_out(requests, truths, cleaned.baskets.sizes, history)
        truth_weights = _weigh(cleaned.baskets, weights.of(cleaned.labels))
        prepared.append(Trials(history, requests, weights.of(labels), truth_weights, truths))
    return prepared


def _leaving_out(requests: Requests, baskets: Ragged, lengths: np.ndarray, history: History) -> Requests:
    held = filtered(baskets, is_in_row(baskets, requests.offers, requests.offer_of))
    # A basket that lacks an item of `must_contain` was never indexed.
    held = filtered(held, np.repeat(holds_all(held, history.search.required), held.sizes))
    lengths = np.where(held.sizes > 0, history.common_length or lengths, 0)
    return replace(requests, held=held, held_lengths=lengths)


def _weigh(lists: Ragged, weights: np.ndarray) -> np.ndarray:
    """Each list's total, added from the lightest item up so that the order of items cannot change it."""
    cells = weights[lists.values]
    order = np.argsort(cells, kind="stable")
    return np.bincount(owners(lists)[order], cells[order], lists.rows)


def score_range(
    trials: Sequence[Trials], first: int, stop: int, threads: int, deadline: float
) -> pa.RecordBatch:
    """`SCORED` for a range of the baskets of all groups, taken end to end."""
    effort = Effort(threads, deadline)
    starts = offsets_of(np.array([len(each.requests) for each in trials]))
    parts = [np.zeros((len(SCORES), 0))]
    for group in np.flatnonzero(np.minimum(starts[1:], stop) > np.maximum(starts[:-1], first)).tolist():
        start, end = starts[group : group + 2]
        parts.append(trials[group].score(max(first, start) - start, min(stop, end) - start, effort))
    columns = [*np.concatenate(parts, axis=1), effort.nodes_as_column(stop - first)]
    return pa.record_batch(list(map(to_arrow, columns)), schema=SCORED)


def means_by_group(keys: pa.Table, trials: Sequence[Trials], scores: np.ndarray) -> pa.Table:
    """One row a group. A group with no basket has null measures."""
    sizes = np.array([len(each.requests) for each in trials], np.int64)
    totals = np.array(
        [[math.fsum(row) for row in part] for part in np.split(scores, np.cumsum(sizes)[:-1], axis=1)]
    )
    means = [pa.array(total / np.maximum(sizes, 1), mask=sizes == 0) for total in totals.T[1:]]
    columns = [to_arrow(sizes), to_arrow(totals[:, 0].astype(np.int64)), *means]
    columns = [column[: len(keys)] for column in columns] if keys.num_columns else columns
    return pa.table([*keys.columns, *columns], names=[*keys.column_names, *COLUMNS])
