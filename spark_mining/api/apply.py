"""Using a result on baskets: the patterns that each holds, and items to add to it."""

import threading
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.api.result import Result
from spark_mining.api.targets import Target, read_target
from spark_mining.backends.tables import to_pandas
from spark_mining.data import checks
from spark_mining.data.arrow import sizes_of
from spark_mining.data.dataset import is_spark
from spark_mining.data.errors import OptionError
from spark_mining.data.results import Mined
from spark_mining.kernels.arrays import offsets_of
from spark_mining.search.matches import Applier, Catalog, Matcher
from spark_mining.search.runner import available_cores, map_on_threads
from spark_mining.search.suggestions import Chooser, Suggester

if TYPE_CHECKING:
    from spark_mining.backends.spark.resources import Shipment


Value = TypeVar("Value")

OUTPUTS = ("patterns", "ids", "features")
# What a suggestion can be scored by, the default first.
SCORES = {
    "rules": ("confidence", "lift", "leverage", "conviction", "log10_p", "support", "count"),
    "dofia": ("quality", "occupancy", "support", "count"),
    "mini": ("log10_p", "log10_p_initial", "support", "count"),
}
OTHER_SCORES = ("support", "count")
BASKETS_PER_TASK = 16_384


class Application:
    """The indexes over one result's patterns. Each is built on first use, and kept for the next."""

    def __init__(self, mined: Mined) -> None:
        self._mined = mined
        self._scores = SCORES.get(mined.report.miner, OTHER_SCORES)
        table = Result(mined).to_arrow()
        self._catalog = Catalog.of(table, mined.group_by, rules=mined.report.miner == "rules")
        self._measures = table.select(self._scores)
        self._built: dict[Hashable, Any] = {}
        self._shipments: dict[Hashable, Shipment] = {}

    def transform(self, data: Any, output: str, prefix: str, options: dict[str, Any]) -> Any:
        checks.choice("output", output, OUTPUTS)
        target, threads = self._read(data, options)
        shows = output == "patterns"
        matcher = self._once(shows, lambda: Matcher(self._catalog, with_patterns=shows))
        patterns = len(self._catalog.groups)
        if not is_spark(target.dataset.rows):
            if output == "features":
                return _as_matrix(_answers(matcher, target, threads)[1][0], patterns)
            return _apply_locally(matcher, target, prefix, threads)
        from spark_mining.backends.spark.apply import Vectoriser

        applier = Vectoriser(matcher, patterns) if output == "features" else matcher
        return self._apply_on_spark(output, applier, target, prefix)

    def suggest(self, data: Any, n: int, score: str | None, prefix: str, options: dict[str, Any]) -> Any:
        n = checks.whole_number("n", n)
        column = checks.choice("score", self._scores[0] if score is None else score, self._scores)
        target, threads = self._read(data, options)
        suggester = Suggester(self._once(column, lambda: Chooser(self._catalog, self._weights(column))), n)
        if is_spark(target.dataset.rows):
            return self._apply_on_spark((column, n), suggester, target, prefix)
        return _apply_locally(suggester, target, prefix, threads)

    def forget_shipments(self) -> None:
        """Spark frees each one when no DataFrame refers to it. Until then, one may yet be computed."""
        self._shipments.clear()

    def _read(self, data: Any, options: dict[str, Any]) -> tuple[Target, int | None]:
        threads = options.pop("threads", None)
        target = read_target(data, self._mined, self._catalog.codebook.labels.type, options)
        return target, None if threads is None else checks.whole_number("threads", threads)

    def _once(self, key: Hashable, build: Callable[[], Value]) -> Value:
        if key not in self._built:
            self._built[key] = build()
        return self._built[key]

    def _weights(self, column: str) -> np.ndarray:
        """Higher is better, so a log p-value changes its sign."""
        values = self._measures[column].to_numpy().astype(np.float64)
        return 0.0 - values if column.startswith("log10_p") else values

    def _apply_on_spark(self, key: Hashable, applier: Applier, target: Target, prefix: str) -> Any:
        from spark_mining.backends.spark.apply import added_fields, apply_on_spark, check_types
        from spark_mining.backends.spark.resources import ship

        baskets, group_by = target.dataset.rows, self._mined.group_by
        added = added_fields(applier, _new_names(applier, target, prefix))
        check_types(self._catalog.codebook, baskets, group_by)
        key = (key, baskets.sparkSession)
        if key not in self._shipments:
            self._shipments[key] = ship(baskets.sparkSession, applier)
        return apply_on_spark(baskets, group_by, target.shown, self._shipments[key], added)


def _new_names(applier: Applier, target: Target, prefix: str) -> list[str]:
    if not isinstance(prefix, str):
        raise OptionError(f"`prefix` must be text, not {prefix!r}.")
    names = [prefix + name for name in applier.schema.names]
    taken = set(map(str.lower, target.names))
    for name in names:
        if name.lower() in taken:
            raise OptionError(f"The data has a column {name!r} already. Set `prefix` to rename the new ones.")
    return names


def _answers(applier: Applier, target: Target, threads: int | None) -> tuple[np.ndarray, pa.Table]:
    """The new columns, and the basket that each of their rows belongs to."""
    baskets: pa.Table = target.dataset.rows
    step = max(BASKETS_PER_TASK, applier.codebook.least_rows)

    def answer(start: int) -> list[tuple[np.ndarray, pa.RecordBatch]]:
        return [(start + rows, batch) for rows, batch in applier.apply(baskets.slice(start, step))]

    starts = range(0, len(baskets), step)
    tasks = map_on_threads(answer, starts, threads or available_cores(), threading.Event())
    parts = [part for task in tasks for part in task]
    rows = np.concatenate([np.empty(0, np.int64), *(rows for rows, _ in parts)])
    return rows, pa.Table.from_batches([batch for _, batch in parts], applier.schema)


def _apply_locally(applier: Applier, target: Target, prefix: str, threads: int | None) -> Any:
    """A pandas DataFrame whose index is the caller's, or else each basket's position."""
    import pandas as pd

    names = _new_names(applier, target, prefix)
    rows, answers = _answers(applier, target, threads)
    own = target.dataset.rows if target.frame is None else target.frame
    own = (to_pandas(own) if isinstance(own, pa.Table) else own).iloc[rows]
    return pd.concat([own, to_pandas(answers.rename_columns(names)).set_axis(own.index)], axis=1)


def _as_matrix(ids: pa.ChunkedArray, patterns: int) -> Any:
    from scipy.sparse import csr_array

    columns = pc.list_flatten(ids).to_numpy().copy()
    offsets = offsets_of(sizes_of(ids))
    if offsets[-1] <= np.iinfo(np.int32).max:  # scikit-learn's solvers take only 32-bit indices.
        offsets = offsets.astype(np.int32)
    return csr_array((np.ones(len(columns), np.float32), columns, offsets), shape=(len(ids), patterns))
