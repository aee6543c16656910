"""What a miner returns."""

import os
from collections.abc import Callable, Sized
from dataclasses import replace
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast
from weakref import WeakSet

import pyarrow as pa

from spark_mining.backends import backend_for
from spark_mining.backends.interface import Backend
from spark_mining.backends.tables import Resources, to_pandas
from spark_mining.data import checks
from spark_mining.data.errors import MiningError, OptionError
from spark_mining.data.results import Mined
from spark_mining.io.writers import saved

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from spark_mining.api.apply import Application
    from spark_mining.report.explanation import Explanation

Method = TypeVar("Method", bound=Callable[..., Any])

_CLOSED = (
    "This result is closed, so Spark no longer has its rows: use them before `close()`, "
    "or inside the `with` block."
)
_USE_SELECT = "For a result with fewer rows, use `select`, as in result = result.select(mask)."


class _ReadOnlyError(OptionError, AttributeError):
    """Python's own error for a property that cannot be set is an AttributeError."""


def _reads_rows(method: Method) -> Method:
    """Some rows outlive `close()`, so it is blamed only once Spark has failed to give them."""

    @wraps(method)
    def explained(result: "Result", *arguments: Any, **keywords: Any) -> Any:
        try:
            return method(result, *arguments, **keywords)
        except Exception as error:
            if result._released and result.backend.is_own_failure(error):
                raise MiningError(_CLOSED) from None
            raise

    return cast(Method, explained)


class Result:
    """The patterns that a miner found, and its report.

    A result on Spark owns persisted rows until `close()`, which leaving a `with` block also calls.
    """

    def __init__(
        self, mined: Mined, release: Callable[[], None] | None = None, backend: Backend | None = None
    ) -> None:
        """`backend` is where it was mined. Its rows are held there, or are an Arrow table in this process."""
        self.mined = mined
        self.backend = backend or backend_for(mined.rows)
        self.report = mined.report
        self._release = release
        self._released = False
        self._sharing: WeakSet[Result] | None = None if release is None else WeakSet([self])
        """This result and its selections, while they are open. The last to close releases the rows."""
        self._frame: Any = None

    @property
    def patterns(self) -> Any:
        """A Spark DataFrame for Spark input, otherwise a pandas DataFrame."""
        if self._released:
            raise MiningError(_CLOSED)
        if self._frame is None:
            self._frame = self.backend.as_frame(self.mined.rows)
        return self._frame

    @patterns.setter
    def patterns(self, rows: Any) -> None:
        raise _ReadOnlyError(f"`patterns` cannot be assigned to. {_USE_SELECT}")

    def _refuse_edited_patterns(self) -> None:
        """pandas can drop rows in place, and those would still be used."""
        if isinstance(self._frame, Sized) and len(self._frame) != len(self):
            self._frame = None
            raise OptionError(
                f"Adding or dropping rows of `patterns` does not change the result. {_USE_SELECT}"
            )

    @_reads_rows
    def select(self, mask: Any) -> "Result":
        """A new result with the rows for which `mask` is true. Ranks stay as they were.

        `mask` is a Series, array or list of booleans in the order of `to_pandas()` or, on Spark, also a
        condition on `patterns`. There the two results share their rows until both are closed.
        """
        from spark_mining.api.selecting import select

        if self._released:
            raise MiningError(_CLOSED)
        # A condition names the columns of `patterns`, which may be a copy of rows that are held here.
        rows = self.patterns if self.backend.is_condition(mask) else self.mined.rows
        selection = Result(select(replace(self.mined, rows=rows), mask), self._release, self.backend)
        if self._sharing is not None:
            selection._sharing = self._sharing
            self._sharing.add(selection)
        return selection

    @_reads_rows
    def to_arrow(self) -> pa.Table:
        """The rows in this process, in the same order on every runner."""
        return self.backend.to_arrow(self.mined.rows)

    def to_pandas(self) -> "pd.DataFrame":
        """The rows in pandas, ranked results in rank order."""
        return to_pandas(self.to_arrow())

    @_reads_rows
    def transform(self, data: Any, *, output: str = "patterns", prefix: str = "", **options: Any) -> Any:
        """The rows of `data`, with the patterns that each basket holds.

        `output` is "patterns" (the columns `pattern_ids` and `patterns`), "ids" (the first alone) or
        "features" (a sparse matrix, or on Spark a column of vectors). An id is a position in
        `to_pandas()`. `prefix` goes before the new columns' names, and `options` say how to read `data`
        if it is not laid out as the mined data was.
        """
        self._refuse_edited_patterns()
        return self._application.transform(data, output, prefix, options)

    @_reads_rows
    def suggest(
        self, data: Any, n: int = 5, *, score: str | None = None, prefix: str = "", **options: Any
    ) -> Any:
        """Up to n items to add to each basket, a row each, after the columns of `data`.

        A rule scores its confidence once a basket holds its antecedent. An itemset scores its quality,
        surprise or support, times the share of its items that the basket holds. `score` names another
        column to use.
        """
        self._refuse_edited_patterns()
        return self._application.suggest(data, n, score, prefix, options)

    @cached_property
    def _application(self) -> "Application":
        from spark_mining.api.apply import Application

        if self.report.miner == "evaluate":
            raise OptionError("An evaluation holds scores, not patterns. Use the result of a miner.")
        return Application(self.mined, self.to_arrow())

    @_reads_rows
    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a folder for `sm.load`. A save that fails leaves the earlier one as it was."""
        self._refuse_edited_patterns()
        self.backend.save(saved.pack(self.mined), saved.as_path(path), checks.flag("overwrite", overwrite))

    @_reads_rows
    def explain(self, rank: int, group: Any = ...) -> "Explanation":
        """Why the MINI pick, or DOFIA pattern, of this rank is there.

        With `group_by`, `group` is the group's value, or a tuple or dict of its values.
        """
        from spark_mining.report.explanation import explain

        return explain(self.mined, rank, group)

    @_reads_rows
    def plot(self, group: Any = ...) -> "Figure":
        """The page's main figure, for the whole result or for one group."""
        from spark_mining.report.figures import plot

        self._refuse_edited_patterns()
        return plot(self.mined, group)

    @_reads_rows
    def to_html(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write one page that works offline. It replaces an earlier page, but no other file unasked."""
        from spark_mining.report.page import write

        self._refuse_edited_patterns()
        write(self.mined, path, overwrite)

    def __repr__(self) -> str:
        from spark_mining.report.table import as_text

        return as_text(self.mined, self._released)

    def _repr_html_(self) -> str | None:
        from spark_mining.report.table import for_notebook

        return None if self._released else for_notebook(self.mined)

    def close(self) -> None:
        """Release whatever Spark holds for this result."""
        if application := self.__dict__.get("_application"):
            application.forget()
        release, self._release = self._release, None
        if release is not None and self._sharing is not None:
            self._released = True
            self._sharing.discard(self)
            if not self._sharing:
                release()

    def _hand_over(self, held: Resources) -> None:
        """Make these rows part of what is kept for another result."""
        if self._release is not None:
            held.on_release(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self.report.patterns
