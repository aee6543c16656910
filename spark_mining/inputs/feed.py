"""Rows with named columns, wherever they are, and the means to apply one Arrow function to them all.

Every reading rule is such a function, so it exists once and serves both runners.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import pyarrow as pa

from spark_mining.model.dataset import Rows

SHORT_ROWS, TOTAL_ROWS = "short rows", "total rows"


@dataclass
class Facts:
    """What a pass over the rows saw."""

    dropped: Counter[str] = field(default_factory=Counter)
    seen: Counter[Any] = field(default_factory=Counter)
    spellings: dict[str, list[pa.Array]] = field(default_factory=dict)
    """Of the items and of each group column, text values, among them all that look like another."""
    histograms: dict[str, Any] = field(default_factory=dict)
    """The numbers of each column that may be binned."""
    surveyed: Counter[Any] = field(default_factory=Counter)
    """In a pass that follows a survey, the survey's `seen`."""

    def add(self, other: "Facts") -> None:
        self.dropped += other.dropped
        self.seen += other.seen
        for name, spellings in other.spellings.items():
            self.spellings.setdefault(name, []).extend(spellings)
        for name, histogram in other.histograms.items():
            self.histograms[name] = (
                self.histograms[name] + histogram if name in self.histograms else histogram
            )


Step = Callable[[pa.Table, Facts], pa.Table]


class Feed(Protocol):
    names: list[str]
    from_text: bool
    """Whether the cells were read from text, and so have no type of their own."""
    read_as: dict[str, Any]
    """What was decided about a file, for `describe`. A layout here takes the place of the option."""
    select_is_cheap: bool
    """Whether `select` runs no Spark job."""

    def schema(self, columns: Sequence[str]) -> pa.Schema: ...

    def apply(self, columns: Sequence[str], step: Step) -> tuple[Rows, Facts]:
        """`step` over these columns, a piece at a time. Whatever it refuses is raised here."""
        ...

    def select(self, sources: Mapping[str, str]) -> tuple[Rows, Facts]:
        """The columns `sources.values()` as they are, under the names `sources.keys()`."""
        ...


def renaming(sources: Mapping[str, str]) -> tuple[list[str], Step]:
    """The arguments with which `apply` does the work of `select`."""
    columns = list(dict.fromkeys(sources.values()))
    return columns, lambda table, _: pa.table({name: table[source] for name, source in sources.items()})


def scan(feed: Feed, columns: Sequence[str], look: Callable[[pa.Table, Facts], None]) -> Facts:
    """A pass that is made only for what `look` records."""

    def step(table: pa.Table, facts: Facts) -> pa.Table:
        look(table, facts)
        return pa.Table.from_batches([], table.schema)

    return feed.apply(columns, step)[1]


def empty_output(schema: pa.Schema, step: Step) -> pa.Table:
    return step(pa.Table.from_batches([], schema), Facts())


@dataclass
class LocalFeed:
    """Rows in this process. Only the columns asked for are converted, a piece at a time."""

    names: list[str]
    schema: Callable[[Sequence[str]], pa.Schema]
    pieces: Callable[[Sequence[str], Facts], Iterable[pa.Table]]
    from_text: bool = False
    read_as: dict[str, Any] = field(default_factory=dict)
    select_is_cheap = True

    def apply(self, columns: Sequence[str], step: Step) -> tuple[pa.Table, Facts]:
        facts = Facts()
        outputs = [step(piece, facts) for piece in self.pieces(columns, facts)]
        return pa.concat_tables(outputs) if outputs else empty_output(self.schema(columns), step), facts

    def select(self, sources: Mapping[str, str]) -> tuple[pa.Table, Facts]:
        return self.apply(*renaming(sources))
