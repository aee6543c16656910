"""Text files on Spark's executors.

Spark only cuts the files into lines of bytes, and our own parsers read each split. Its CSV reader would
cut ragged rows, replace bytes that are not UTF-8, and read a file with quoted line ends in one task.
"""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession, functions

from spark_mining.backends.spark.executors import Batches
from spark_mining.backends.spark.frame_feed import FeedOnSpark, Finding, mapped, refusal_of, survey, total
from spark_mining.backends.spark.frames import literal
from spark_mining.data.errors import InputError, MiningError
from spark_mining.io.feed import Facts, Step, empty_output, renaming
from spark_mining.io.readers import lines
from spark_mining.io.readers.locations import File
from spark_mining.io.readers.parsers import Delimited, Stretch, TextFormat, refuse_unfinished
from spark_mining.io.readers.records import unfinished_row

# A line is cut to this length before it is sent to Python, which still finds it too long.
_SENT_BYTES = 4 * lines.LONGEST_LINE + 4


class Split(NamedTuple):
    file: int
    start: int
    length: int


@dataclass
class SplitFinding(Finding):
    split: Split
    unfinished: bytes


@dataclass(frozen=True)
class Seams:
    """The rows that run from one split into the next, because of a line end inside quotes."""

    carried: dict[Split, bytes] = field(default_factory=dict)
    """The start of such a row, by the split that must finish it."""
    handing_on: frozenset[Split] = frozenset()

    @classmethod
    def of(cls, findings: Sequence[SplitFinding]) -> "Seams":
        in_one_file = ((one, then) for one, then in pairwise(findings) if one.split.file == then.split.file)
        pairs = [(one, then) for one, then in in_one_file if one.unfinished]
        carried = {then.split: one.unfinished for one, then in pairs}
        return cls(carried, frozenset(one.split for one, _ in pairs))


def lines_frame(spark: SparkSession, files: Sequence[File]) -> DataFrame:
    reader = spark.read.option("recursiveFileLookup", "true")  # So that it looks for no partitions.
    return reader.text([literal(file.path) for file in files]).selectExpr(
        f"substring(cast(value as binary), 1, {_SENT_BYTES}) as line",
        "_metadata.file_path as path",
        "_metadata.file_block_start as start",
        "_metadata.file_block_length as length",
    )


def head_of(spark: SparkSession, file: File, skip: int) -> Iterator[bytes]:
    """The file's first lines. More are fetched only if the reader asks for more."""
    frame, sent, wanted = lines_frame(spark, [file]).where("start = 0").select("line"), 0, 16
    while True:
        rows = frame.limit(wanted).collect()
        yield b"".join(bytes(line) + b"\n" for (line,) in rows[sent:])
        if len(rows) < wanted:
            return
        mean_length = 1 + sum(len(line) for (line,) in rows) // len(rows)
        sent, wanted = wanted, 2 * wanted + skip + min(lines.SAMPLE_LINES, lines.SAMPLE_BYTES // mean_length)


def lines_starting(frame: DataFrame, prefix: str, encoding: str | None, name: str) -> list[str]:
    found = frame.where(functions.col("line").cast("string").startswith(prefix)).select("line").collect()
    text = b"".join(lines.blocks([b"\n".join(bytes(line) for (line,) in found)], encoding, name))
    return lines.lines_of(text).to_pylist()


def path_key(uri: str) -> str:
    """Spark spells a URI that has no host with one slash or with three."""
    return re.sub(r"^([\w+.-]+):///", r"\1:/", uri)


@dataclass(frozen=True)
class _SplitReader:
    """What an executor needs. It holds no DataFrame, so it can be pickled."""

    files: Sequence[File]
    text: TextFormat
    columns: Sequence[str]
    step: Step
    seams: Seams
    surveyed: Counter[Any] = field(default_factory=Counter)

    def survey(self, batches: Batches) -> Iterator[SplitFinding]:
        for split, stretch, chunks in self._splits(batches):
            last: deque[bytes] = deque(maxlen=2)
            remembered = _remembering(chunks, last)
            refusal = refusal_of(self._tables(remembered, stretch), stretch.facts)
            if refusal is not None:
                deque(remembered, maxlen=0)
                stretch.unfinished = self._likely_unfinished(last)
            yield SplitFinding(stretch.facts, refusal, split, stretch.unfinished)

    def _likely_unfinished(self, last_chunks: Iterable[bytes]) -> bytes:
        """A split that wrongly took itself to start outside quotes is soon refused.

        Its last lines still show how it ends, as the first closing quote puts the reader right. Without
        this guess, each pass would mend only one of a run of such splits.
        """
        if not isinstance(self.text.parser, Delimited):
            return b""
        try:
            block = b"".join(lines.blocks(last_chunks, self.text.encoding, ""))
        except InputError:
            return b""
        unfinished = unfinished_row(block, self.text.parser.separator)
        return unfinished if len(unfinished) <= lines.LONGEST_LINE else b""

    def tables(self, batches: Batches) -> Iterator[pa.Table]:
        for split, stretch, chunks in self._splits(batches):
            yield from self._tables(chunks, stretch)
            if stretch.unfinished and split not in self.seams.handing_on:
                raise MiningError(
                    f"Spark split {stretch.file.name} differently from one job to the next, or the "
                    "file changed. Set spark.sql.files.minPartitionNum, so that splits do "
                    "not follow the number of executors."
                )

    def _splits(self, batches: Batches) -> Iterator[tuple[Split, Stretch, Iterator[bytes]]]:
        numbers = {path_key(file.path): number for number, file in enumerate(self.files)}
        carried = {split[:2]: text for split, text in self.seams.carried.items()}
        for (path, start, length), runs in groupby(_runs(batches), itemgetter(0)):
            split = Split(numbers[path_key(unquote(path))], start, length)
            facts = Facts(surveyed=self.surveyed)
            stretch = Stretch(self.files[split.file], facts, start == 0, carried.get(split[:2], b""))
            yield split, stretch, _joined(map(itemgetter(1), runs))

    def _tables(self, chunks: Iterable[bytes], stretch: Stretch) -> Iterator[pa.Table]:
        return (self.step(table, stretch.facts) for table in self.text.tables(chunks, self.columns, stretch))


def _joined(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """A batch of short lines is too little to repay a parser's calls."""
    waiting = bytearray()
    for chunk in chunks:
        if waiting and len(waiting) + len(chunk) > lines.CHUNK_BYTES:
            yield bytes(waiting)
            waiting.clear()
        waiting += chunk
    yield bytes(waiting)


def _remembering(chunks: Iterable[bytes], last: deque[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        last.append(chunk)
        yield chunk


def _runs(batches: Batches) -> Iterator[tuple[tuple[str, int, int], bytes]]:
    """Each run of lines that come from one split, as bytes."""
    for batch in batches:
        paths, starts = batch["path"].dictionary_encode().indices.to_numpy(), batch["start"].to_numpy()
        firsts = np.flatnonzero((np.diff(paths, prepend=-1) != 0) | (np.diff(starts, prepend=-1) != 0))
        for first, end in zip(firsts, [*firsts[1:], batch.num_rows], strict=False):
            place = tuple(batch[name][first].as_py() for name in ("path", "start", "length"))
            yield place, lines.block_of(batch["line"][first:end])


class SplitFeed(FeedOnSpark):
    select_is_cheap = False

    def __init__(self, frame: DataFrame, files: Sequence[File], text: TextFormat) -> None:
        self.frame, self.files, self.text = frame, files, text
        self.names, self.from_text, self.read_as = text.names, text.from_text, text.read_as
        self.seams = Seams()

    def schema(self, columns: Sequence[str]) -> pa.Schema:
        return self.text.schema(columns)

    def select(self, sources: Mapping[str, str]) -> tuple[DataFrame, Facts]:
        return self.apply(*renaming(sources))

    def apply(self, columns: Sequence[str], step: Step) -> tuple[DataFrame, Facts]:
        """Each split is first taken to start outside quotes. Where one did not, the survey runs again."""
        while True:
            reader = _SplitReader(self.files, self.text, columns, step, self.seams)
            findings, variants = survey(self.frame, reader.survey)
            findings.sort(key=lambda finding: finding.split)
            self.seams = Seams.of(findings)
            if self.seams == reader.seams:
                break
        facts = total(findings, variants)
        for finding in findings:
            if finding.split not in self.seams.handing_on:
                refuse_unfinished(finding.unfinished, self.files[finding.split.file].name)
        reader = replace(reader, surveyed=facts.seen)
        return mapped(self.frame, reader.tables, empty_output(self.schema(columns), step).schema), facts
