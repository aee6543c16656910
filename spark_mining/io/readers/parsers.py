"""Turning the blocks of a text file into tables, once its layout is known."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.arrow import sizes_of, to_arrow
from spark_mining.data.dataset import ITEMS
from spark_mining.data.errors import InputError
from spark_mining.io import items
from spark_mining.io.columns import as_mask, by_distinct, is_empty, map_values, take, texts, without_nulls
from spark_mining.io.feed import SHORT_ROWS, TOTAL_ROWS, Facts, listed, loose
from spark_mining.io.readers import lines
from spark_mining.io.readers.locations import File
from spark_mining.io.readers.records import Records, split_records, stray_quote

BLANK_LINES = "blank_lines"
HEADER_SEARCH_ROWS = 100
_TOTALS = ("Total", "TOTAL", "Totals", "Grand Total", "Grand total", "Subtotal")


@dataclass
class Stretch:
    """Where a parser is in a run of lines of one file."""

    file: File
    facts: Facts
    at_start: bool = True
    """Whether the top of the file, with its header, is still to come."""
    unfinished: bytes = b""
    """The lines so far of a row whose quotes are still open."""

    def records(self, block: bytes, separator: str) -> Records:
        records, self.unfinished = split_records(self.unfinished + block, separator, self.file.name)
        lines.refuse_long_line(len(self.unfinished), self.file.name)
        return records


class Parser(Protocol):
    @property
    def fields(self) -> list[tuple[str, pa.DataType]]: ...

    def parse(self, block: bytes, columns: Sequence[str], stretch: Stretch) -> pa.Table: ...


@dataclass(frozen=True)
class TextFormat:
    """All that is needed to read any run of lines of any of the input's files."""

    parser: Parser
    encoding: str | None
    skip_lines: int
    partition_columns: list[str]
    from_text: bool
    read_as: dict[str, Any]

    @property
    def names(self) -> list[str]:
        return [*(name for name, _ in self.parser.fields), *self.partition_columns]

    def schema(self, columns: Sequence[str]) -> pa.Schema:
        kinds = dict(self.parser.fields) | dict.fromkeys(self.partition_columns, pa.string())
        return pa.schema([(name, kinds[name]) for name in columns])

    def tables(self, chunks: Iterable[bytes], columns: Sequence[str], stretch: Stretch) -> Iterator[pa.Table]:
        own = [name for name in columns if name not in self.partition_columns]
        folders = self.schema([name for name in columns if name not in own])
        skip = self.skip_lines if stretch.at_start else 0
        for block in lines.blocks(chunks, self.encoding, stretch.file.name):
            if skip:
                block, skip = lines.without_lines(block, skip), max(0, skip - block.count(b"\n"))
            if block:
                table = self.parser.parse(block, own or self.names[:1], stretch)
                yield with_partition(table, stretch.file, folders).select(columns)


def with_partition(table: pa.Table, file: File, schema: pa.Schema) -> pa.Table:
    for column in schema:
        value = pa.scalar(file.partition.get(column.name), pa.string()).cast(column.type)
        table = table.append_column(column.name, pa.repeat(value, table.num_rows))
    return table


def refuse_unfinished(unfinished: bytes, name: str) -> None:
    """At the end of a file."""
    if unfinished:
        raise stray_quote(name, unfinished[:400].decode(errors="ignore"))


@dataclass(frozen=True)
class Delimited:
    """What the parsers of tables and of baskets share: the rows below the header."""

    separator: str
    header: list[str] | None

    def rows(self, block: bytes, stretch: Stretch) -> Records:
        records = stretch.records(block, self.separator)
        if b"```" in block:  # What is left around a table that was copied from Markdown.
            fences = pc.match_substring_regex(records.columns(np.array([0])), r"^```\w*$")
            records = records.take(~as_mask(fences) | (records.sizes > 1))
        if self.header is None:
            return records
        if stretch.at_start and records.filled().any():
            stretch.at_start = False
            records = self._below_header(records, stretch)
        return self._without_repeated_headers(records, stretch.facts)

    def _below_header(self, records: Records, stretch: Stretch) -> Records:
        wanted = list(map(loose, self.header or ()))
        for place in range(min(len(records), HEADER_SEARCH_ROWS)):
            if list(map(loose, names_in(records.take(slice(place, place + 1)).lists()[0].as_py()))) == wanted:
                stretch.facts.dropped["lines_above_header"] += place
                return records.take(slice(place + 1, None))
        raise InputError(
            f"{stretch.file.name} does not have the header of the first file, {listed(self.header or ())}. "
            "Every file must have the same columns in the same order."
        )

    def _without_repeated_headers(self, records: Records, facts: Facts) -> Records:
        """As where files were joined end to end. One name, or numbers, could as well be a row of data."""
        header = self.header or []
        if len(header) < 2 or all(not name or name.isdigit() for name in header):
            return records
        same_end = pc.equal(records.columns(np.array([len(header) - 1])), header[-1])
        suspects = np.flatnonzero(as_mask(same_end))
        if len(suspects):
            cells = records.take(suspects).columns(np.arange(len(header))).fill_null("")
            names = take(texts(header), np.repeat(np.arange(len(header)), len(suspects)))
            repeats = suspects[as_mask(pc.equal(cells, names)).reshape(len(header), -1).all(axis=0)]
            facts.dropped["repeated_headers"] += len(repeats)
            records = records.take(np.delete(np.arange(len(records)), repeats))
        return records


def names_in(row: Sequence[str | None]) -> list[str]:
    """A header row's names, without the empty cells that a trailing separator leaves."""
    names = [cell or "" for cell in row]
    while names and not names[-1]:
        names.pop()
    return names


def _columns_at(records: Records, places: Sequence[int]) -> list[pa.Array]:
    values = records.columns(np.array(places, np.int64))
    return [values.slice(number * len(records), len(records)) for number in range(len(places))]


@dataclass(frozen=True)
class TableParser(Delimited):
    names: list[str]

    @property
    def fields(self) -> list[tuple[str, pa.DataType]]:
        return [(name, pa.string()) for name in self.names]

    def parse(self, block: bytes, columns: Sequence[str], stretch: Stretch) -> pa.Table:
        records = self._without_blanks(self.rows(block, stretch), stretch.facts)
        self._refuse_wide_rows(records, stretch.file.name)
        stretch.facts.seen[SHORT_ROWS] += int((records.sizes < len(self.names)).sum())
        places = {name: place for place, name in enumerate(self.names)}
        return pa.table(_columns_at(records, [places[name] for name in columns]), names=list(columns))

    def _without_blanks(self, records: Records, facts: Facts) -> Records:
        firsts = records.columns(np.array([0]))
        facts.seen[TOTAL_ROWS] += pc.is_in(firsts, texts(_TOTALS)).true_count
        suspects = np.flatnonzero(as_mask(firsts.is_null()))
        blank = suspects[records.take(suspects).filled() == 0]
        facts.dropped[BLANK_LINES] += len(blank)
        return records.take(np.delete(np.arange(len(records)), blank)) if len(blank) else records

    def _refuse_wide_rows(self, records: Records, name: str) -> None:
        width = len(self.names)
        wide = records.take(records.sizes > width)
        spilled = Records(wide.cells, wide.starts + width, wide.sizes - width).filled() > 0
        if spilled.any():
            raise InputError(
                f"{name} has a row with more cells than its {width} columns: "
                f"{wide.shown(int(spilled.argmax()), self.separator)}. Put quotes around cells that hold "
                f"{self.separator!r}, or name the file's separator with `separator`."
            )


@dataclass(frozen=True)
class BasketParser(Delimited):
    """A basket a line. The cells at `places` are columns, and all others are items."""

    places: Mapping[str, int] = field(default_factory=dict)
    comment_marks: str = ""
    item_names: Mapping[str, str] = field(default_factory=dict)

    @property
    def fields(self) -> list[tuple[str, pa.DataType]]:
        return [*((name, pa.string()) for name in self.places), (ITEMS, pa.list_(pa.string()))]

    def parse(self, block: bytes, columns: Sequence[str], stretch: Stretch) -> pa.Table:
        records = self.rows(self._without_comments(block, stretch.facts), stretch)
        places = list(self.places.values())
        baskets = without_nulls(records.lists(np.array(places) if places else None))
        present = (records.filled() if places else sizes_of(baskets)) > 0
        if self.item_names:
            baskets = map_values(baskets, lambda values: by_distinct(values, self._named))
        table = pa.table([*_columns_at(records, places), baskets], names=[*self.places, ITEMS])
        stretch.facts.dropped[BLANK_LINES] += int((~present).sum())
        return (table if present.all() else table.filter(to_arrow(present))).select(columns)

    def _without_comments(self, block: bytes, facts: Facts) -> bytes:
        if not any(mark.encode() in block for mark in self.comment_marks):
            return block
        all_lines = lines.lines_of(block)
        comments = pc.match_substring_regex(all_lines, f"^[{self.comment_marks}]")
        facts.dropped["comment_lines"] += comments.true_count
        return lines.block_of(all_lines.filter(pc.invert(comments)))

    def _named(self, numbers: pa.Array) -> pa.Array:
        return texts([self.item_names.get(number, number) for number in numbers.to_pylist()])


@dataclass(frozen=True)
class LineParser:
    """Each line as one cell, in which quotes and separators mean nothing."""

    name: str

    @property
    def fields(self) -> list[tuple[str, pa.DataType]]:
        return [(self.name, pa.string())]

    def parse(self, block: bytes, columns: Sequence[str], stretch: Stretch) -> pa.Table:
        return pa.table({self.name: filled_lines(block, stretch.facts)})


def filled_lines(block: bytes, facts: Facts) -> pa.Array:
    trimmed = pc.utf8_trim(lines.lines_of(block), items.PADDING)
    filled = pc.invert(is_empty(trimmed))
    facts.dropped[BLANK_LINES] += filled.false_count
    return trimmed.filter(filled)
