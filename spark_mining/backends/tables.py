"""The part of a backend that works on tables of rows."""

import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.backends.sides import RulePlan, SideCounts, TreeSideCounts
from spark_mining.data.arrow import sizes_of
from spark_mining.data.dataset import ITEMS, Dataset, Rows
from spark_mining.data.errors import OptionError
from spark_mining.data.execution import Execution
from spark_mining.data.results import Mined
from spark_mining.kernels.arrays import offsets_of
from spark_mining.search.matches import Applier, Matcher
from spark_mining.search.runner import Value, available_cores, map_on_threads

if TYPE_CHECKING:
    import pandas as pd

Other = TypeVar("Other", bound="Tables")
SortKeys = Sequence[tuple[str, str]]
"""Pairs of a column and "ascending" or "descending"."""
Choice = Callable[[pa.Array], pa.Array]
"""Picks some of any distinct items. Picking again from the picks of all parts gives those of the whole."""
Naming = Callable[[Sequence[str]], list[str]]
"""Gives new columns their names in the output, or refuses them."""
RangeWork = Callable[[Value, int, int, int], pa.RecordBatch]
"""Takes a shared value, the start and the stop of a range, and the number of threads that it may use."""
Resources = Any
"""What a backend keeps for a result, until `release()`. This process keeps nothing, so here it is None."""

BASKETS_PER_TASK = 16_384


@dataclass(frozen=True)
class Target:
    """Baskets to answer for, and the caller's columns that go before the answers."""

    dataset: Dataset
    shown: Sequence[tuple[str, str]] = ()
    """Pairs of a column of `dataset` and its name in the output."""
    frame: Any = None
    """In place of those, a pandas DataFrame or an Arrow table with a row for each basket."""

    @property
    def names(self) -> list[str]:
        if self.frame is None:
            return [name for _, name in self.shown]
        names = self.frame.column_names if isinstance(self.frame, pa.Table) else self.frame.columns
        return list(map(str, names))


class Tables:
    """`rows` are a table that this backend holds, unless a method says otherwise. Here it is Arrow's."""

    name = "threads"
    """What a report calls this backend."""

    # Moving rows.

    def as_frame(self, rows: Rows) -> Any:
        """Its own rows, or an Arrow table, as the kind of DataFrame that its users work with."""
        return to_pandas(rows)

    def to_arrow(self, rows: Rows) -> pa.Table:
        """Its own rows, or an Arrow table, all and in order in this process."""
        return rows

    def gather_history(self, rows: Rows, lists: Sequence[str], execution: Execution) -> pa.Table:
        """`to_arrow`, unless the `lists` columns hold too many items to send to every worker."""
        return self.to_arrow(rows)

    def shared_with(self, other: Other) -> "Self | Other":
        """The backend for work on the rows of both. Rows move to a cluster, and never off it."""
        return other

    # Reductions, which are made where the rows are.

    def count(self, rows: pa.Table) -> int:
        return len(rows)

    def first_rows(self, rows: pa.Table, keys: SortKeys, limit: int) -> tuple[pa.Table, np.ndarray]:
        """The first rows by the keys and then by position, and numbers that rise with their positions."""
        positions = np.arange(min(limit, len(rows)))
        if keys and len(rows):
            columns = rows.select([name for name, _ in keys])
            columns = columns.append_column("position", [np.arange(len(rows))])
            chosen = pc.select_k_unstable(columns, limit, [*keys, ("position", "ascending")])
            positions = chosen.to_numpy().astype(np.int64)
        # Arrow's own `take` would first join every chunk, which copies a huge result and can overflow.
        slices = [rows.slice(position, 1) for position in positions]
        return pa.concat_tables([rows.schema.empty_table(), *slices]).combine_chunks(), positions

    def matching(self, rows: pa.Table, key: pa.Table, drop_key: bool = False) -> Rows:
        """The rows that agree with the one row of `key`, null with null."""
        for name in key.column_names:
            rows = rows.filter(pc.is_in(rows[name], key[name].combine_chunks()))
        return rows.drop_columns(key.column_names) if drop_key else rows

    def filtered(self, rows: pa.Table, mask: Any) -> Rows:
        """The rows that a NumPy array of booleans, or a condition, keeps."""
        return rows.filter(mask)

    def is_condition(self, mask: Any) -> bool:
        """Whether this is an expression over the columns of a DataFrame from `as_frame`."""
        return False

    def count_by_size(self, rows: pa.Table, by: Sequence[str] = ()) -> pa.Table:
        """The distinct values of `by`, then a size of `items`, and last how many rows have those."""
        names = [f"key{position}" for position in range(len(by) + 1)]
        keys = pa.table([*(rows[name] for name in by), pc.list_value_length(rows[ITEMS])], names)
        counted = keys.group_by(names, use_threads=False).aggregate([([], "count_all")])
        return counted.select([*names, "count_all"])

    def pick_items(self, rows: pa.Table, choice: Choice) -> pa.Array:
        """What `choice` picks from the distinct items of the baskets."""
        return choice(distinct_items(rows))

    # Answers for baskets.

    def whole_rows(self, data: Any, read: Callable[..., Dataset], list_name: str) -> Target | None:
        """A target that shows every column of the caller's table, or None if `data` is no such table.

        `read` takes data and `keep`, and gives its baskets. `list_name` is for a column that has no name.
        """
        is_pandas = type(data).__module__.partition(".")[0] == "pandas"
        if is_pandas and not hasattr(type(data), "columns"):
            return Target(read(data), frame=data.to_frame(data.name or list_name))
        return Target(read(data), frame=data) if is_pandas or isinstance(data, pa.Table) else None

    def answer_frame(self, applier: Applier, target: Target, names: Naming, threads: int | None) -> Any:
        """The target's own columns and then the applier's. The index is the caller's, or else a position."""
        import pandas as pd

        new_names = names(applier.schema.names)
        rows, answers = _answers(applier, target.dataset.rows, threads)
        own = target.dataset.rows if target.frame is None else target.frame
        own = (to_pandas(own) if isinstance(own, pa.Table) else own).iloc[rows]
        return pd.concat([own, to_pandas(answers.rename_columns(new_names)).set_axis(own.index)], axis=1)

    def features(self, matcher: Matcher, target: Target, names: Naming, threads: int | None) -> Any:
        """A sparse vector for each basket, with a 1 for each pattern that it holds: here a SciPy matrix."""
        from scipy.sparse import csr_array

        ids = _answers(matcher, target.dataset.rows, threads)[1][0]
        columns, offsets = pc.list_flatten(ids).to_numpy().copy(), offsets_of(sizes_of(ids))
        if offsets[-1] <= np.iinfo(np.int32).max:  # scikit-learn's solvers take only 32-bit indices.
            offsets = offsets.astype(np.int32)
        ones = np.ones(len(columns), np.float32)
        return csr_array((ones, columns, offsets), shape=(len(ids), matcher.patterns))

    def answer_rows(self, applier: Applier, target: Target, names: Sequence[str], held: Resources) -> Rows:
        """The target's `shown` columns and then the applier's, for a result. Each basket gets one row."""
        baskets: pa.Table = target.dataset.rows
        answers = pa.Table.from_batches((batch for _, batch in applier.apply(baskets)), applier.schema)
        own = [baskets[source] for source, _ in target.shown]
        return pa.table([*own, *answers.columns], [*target.names, *names])

    # Longer work.

    def working(self, description: str) -> AbstractContextManager[None]:
        """Names the work that is started inside, and stops it on an interruption."""
        return nullcontext()

    def is_own_failure(self, error: Exception) -> bool:
        """Whether the error came from the system that holds the rows."""
        return False

    def task_threads(self, execution: Execution) -> int:
        """How many threads one task may use."""
        return execution.threads or available_cores()

    def steady(self, dataset: Dataset) -> AbstractContextManager[Dataset]:
        """Baskets that are the same in every pass, though their source may change."""
        return nullcontext(dataset)

    def result_resources(self) -> AbstractContextManager[Resources]:
        """Around the making of a result. What it needs outlives the block, unless that fails."""
        return nullcontext()

    def keep(self, rows: pa.Table, held: Resources, tallies: Sequence[str] = ()) -> tuple[Rows, list[int]]:
        """Compute rows for a result. It gives them less the `tallies` columns, their number, and each sum."""
        sums = [pc.sum(rows[name]).as_py() or 0 for name in tallies]
        return rows.drop_columns(list(tallies)), [len(rows), *sums]

    def from_blocks(
        self, block: Callable[[int], pa.RecordBatch], count: int, schema: pa.Schema, partitions: int | None
    ) -> Rows:
        """The rows of the blocks with the numbers below `count`, in order."""
        if partitions is not None:
            raise OptionError("`partitions` divides a Spark DataFrame. Give `spark` too, or leave it out.")
        return pa.Table.from_batches(map(block, range(count)), schema)

    def map_ranges(
        self, work: RangeWork[Value], value: Value, count: int, schema: pa.Schema, execution: Execution
    ) -> pa.Table:
        """What `work` gives for ranges that together are `range(count)`, in order."""
        return pa.table(work(value, 0, count, self.task_threads(execution)))

    def side_counts(self, itemsets: Mined, plan: RulePlan) -> SideCounts:
        """The means to look up, among these itemsets, the sides of the rules that are cut from them."""
        return TreeSideCounts(itemsets, plan)


def _answers(applier: Applier, baskets: pa.Table, threads: int | None) -> tuple[np.ndarray, pa.Table]:
    """The basket that each row of the answers belongs to, and the answers."""
    step = max(BASKETS_PER_TASK, applier.codebook.least_rows)

    def answer(start: int) -> list[tuple[np.ndarray, pa.RecordBatch]]:
        return [(start + rows, batch) for rows, batch in applier.apply(baskets.slice(start, step))]

    starts = range(0, len(baskets), step)
    tasks = map_on_threads(answer, starts, threads or available_cores(), threading.Event())
    parts = [part for task in tasks for part in task]
    rows = np.concatenate([np.empty(0, np.int64), *(rows for rows, _ in parts)])
    return rows, pa.Table.from_batches([batch for _, batch in parts], applier.schema)


def distinct_items(baskets: pa.Table) -> pa.Array:
    return pc.unique(pc.list_flatten(baskets[ITEMS])).drop_null()


def to_pandas(table: pa.Table) -> "pd.DataFrame":
    """Lists stay in Arrow's memory, as a Python list per row would cost more than mining it did."""
    import pandas as pd

    return table.to_pandas(
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_nested(kind) else None
    )
