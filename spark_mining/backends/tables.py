"""The part of a backend that works on tables of rows."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from spark_mining.data.dataset import Rows

if TYPE_CHECKING:
    import pandas as pd


class Tables(ABC):
    @abstractmethod
    def adopt(self, rows: Rows) -> Rows:
        """The rows as this backend holds them. They are its own already, or an Arrow table."""

    @abstractmethod
    def as_frame(self, rows: Rows) -> Any:
        """Such rows as the kind of DataFrame that this backend's users work with."""

    @abstractmethod
    def to_arrow(self, rows: Rows) -> pa.Table:
        """Every row, in order, in this process."""

    def is_own_failure(self, error: Exception) -> bool:
        """Whether the error came from the system that holds the rows."""
        return False


class LocalTables(Tables):
    def adopt(self, rows: pa.Table) -> pa.Table:
        return rows

    def as_frame(self, rows: pa.Table) -> "pd.DataFrame":
        return to_pandas(rows)

    def to_arrow(self, rows: pa.Table) -> pa.Table:
        return rows


def to_pandas(table: pa.Table) -> "pd.DataFrame":
    """Lists stay in Arrow's memory, as a Python list per row would cost more than mining it did."""
    import pandas as pd

    return table.to_pandas(
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_nested(kind) else None
    )
