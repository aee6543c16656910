"""What a miner returns."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from spark_mining.model.dataset import is_spark
from spark_mining.model.report import Mined

if TYPE_CHECKING:
    import pandas as pd


def to_pandas(table: pa.Table) -> "pd.DataFrame":
    """Lists stay in Arrow's memory, as a Python list per row would cost more than mining it did."""
    import pandas as pd

    return table.to_pandas(types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_nested(kind) else None)


class Result:
    """The patterns that a miner found, and its report.

    A result on Spark owns persisted rows until `close()`, which leaving a `with` block also calls.
    """

    def __init__(self, mined: Mined, release: Callable[[], None] | None = None) -> None:
        self.mined = mined
        self.report = mined.report
        self._release = release

    @cached_property
    def patterns(self) -> Any:
        """A Spark DataFrame for Spark input, otherwise a pandas DataFrame."""
        return self.mined.rows if is_spark(self.mined.rows) else self.to_pandas()

    def to_arrow(self) -> pa.Table:
        """The rows in this process, in the same order on every runner."""
        if is_spark(self.mined.rows):
            from spark_mining.spark.frames import to_arrow

            return to_arrow(self.mined.rows)
        return self.mined.rows

    def to_pandas(self) -> "pd.DataFrame":
        """The rows in pandas, ranked results in rank order."""
        return to_pandas(self.to_arrow())

    def close(self) -> None:
        """Release whatever Spark holds for this result."""
        release, self._release = self._release, None
        if release is not None:
            release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self.report.patterns
