"""What `sm.read` returns, and the reading of its files in this process."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from io import BytesIO
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.checks import split_keywords
from spark_mining.data.dataset import ITEMS
from spark_mining.data.errors import InputError, OptionError
from spark_mining.data.launch import check_session, require_pyspark
from spark_mining.io.feed import Facts, Feed, LocalFeed
from spark_mining.io.options import InputOptions
from spark_mining.io.readers import dialects, lines, locations
from spark_mining.io.readers.arff import arff_feed
from spark_mining.io.readers.columnar import columnar_feed
from spark_mining.io.readers.locations import File, Spool, partition_columns
from spark_mining.io.readers.memory import table_feed
from spark_mining.io.readers.parsers import Stretch, TextFormat, refuse_unfinished
from spark_mining.io.readers.sniffer import Sample, sniff

Path = str | os.PathLike[str]
TEXT_FORMATS = ("csv", "tsv", "text", "jsonl")
LOCAL_FORMATS = (*TEXT_FORMATS, "xlsx", "arff", "parquet", "orc")


@dataclass(frozen=True)
class Source:
    """Files, or a catalog table, with the options for reading them. The miner that is given it reads it."""

    paths: tuple[str, ...]
    options: InputOptions = field(repr=False)
    spark: Any = field(default=None, repr=False)
    frame: Any = field(default=None, repr=False)
    """The rows of a catalog table."""
    pipe: Spool | None = field(default=None, repr=False)

    def local_roots(self) -> list[str] | None:
        """The files and folders on this machine that the paths mean, or None if any path is not here."""
        roots: list[str] = []
        for path in self.paths:
            local = locations.local_path(path)
            if local is None or not (found := locations.matches(local)):
                return None
            roots += found
        return roots

    def local_files(self) -> list[File] | None:
        if self.pipe is not None:
            return [self.pipe.file] if self.pipe.file.size else []
        if (roots := self.local_roots()) is None:
            return None
        files: dict[str, File] = {}
        for root in roots:
            for file in locations.files_under(root):
                files.setdefault(os.path.abspath(file.path), file)
        locations.refuse_tables(files.values(), locations.local_logs)
        return list(files.values())


def read(path: Path | Sequence[Path], *, spark: Any = None, **options: Any) -> Source:
    """A file, folder or glob, a list of them, or "-" for standard input, as data for any miner.

    The options are those of the command line, and the miner may add more. With a SparkSession as `spark`
    the data is mined on its cluster, and the path may be any URI that Spark can read.
    """
    [reading] = split_keywords(options, InputOptions)
    given: Sequence[Any] = path if isinstance(path, list | tuple) else [path]
    if not given or not all(isinstance(each, str | os.PathLike) and each != "" for each in given):
        raise OptionError(f"The input must be the path of a file or a folder, or a glob, not {path!r}.")
    if spark is not None:
        check_session(spark)
    paths = tuple(map(os.fspath, given))
    source = Source(paths, reading, spark, pipe=locations.spool(paths[0]) if len(paths) == 1 else None)
    if spark is None and source.pipe is None:
        _refuse_absent(paths)
    return source


def _refuse_absent(paths: Sequence[str]) -> None:
    for path in paths:
        if (local := locations.local_path(path)) is None:
            require_pyspark(f"Reading {path}")
            raise OptionError(f"Only Spark can read {path}. Use `spark` to say where it runs.")
        if not locations.matches(local):
            raise InputError(f"There is no file or folder {path}. Check the path.")


def file_feed(source: Source, options: InputOptions, keep: Sequence[str]) -> Feed:
    if options.where is not None:
        require_pyspark("`where`")
        raise OptionError(
            "`where` is Spark SQL, so it needs Spark. Give a `master`, or filter the data first."
        )
    if (files := source.local_files()) is None:
        _refuse_absent(source.paths)
    files = locations.with_content(files or [], options.input_format)
    file_format = options.input_format or locations.format_of(files)
    if file_format not in LOCAL_FORMATS:
        raise OptionError(
            f"Without Spark, `input_format` must be one of {', '.join(LOCAL_FORMATS)}, not {file_format!r}."
        )
    return local_feed(files, file_format, options, keep)


def local_feed(
    files: Sequence[File], file_format: str, options: InputOptions, keep: Sequence[str]
) -> LocalFeed:
    if not files:
        return empty_feed(options, keep)
    if is_workbook := file_format == "xlsx":
        files = [dialects.sheet_as_csv(file, options.sheet, options.named_columns(keep)) for file in files]
        file_format, options = "csv", replace(options, separator=",", encoding=None)
    if file_format == "arff":
        return arff_feed(files, options, keep)
    if file_format not in TEXT_FORMATS:
        return columnar_feed(files, file_format)

    def lines_starting(prefix: str) -> Iterator[str]:
        for file in files:
            for block in lines.blocks(file.chunks(), options.encoding, file.name):
                found = lines.lines_of(block)
                yield from found.filter(pc.starts_with(found, prefix)).to_pylist()

    text = text_format(files, file_format, options, keep, File.chunks, lines_starting)
    if text is None:
        return empty_feed(options, keep)

    def pieces(columns: Sequence[str], facts: Facts) -> Iterator[pa.Table]:
        for file in files:
            stretch = Stretch(file, facts)
            yield from text.tables(file.chunks(), columns, stretch)
            refuse_unfinished(stretch.unfinished, file.name)

    read_as = dict(text.read_as)
    if is_workbook:
        read_as = {key: value for key, value in read_as.items() if key == "layout"} | {"format": "xlsx"}
    return LocalFeed(text.names, text.schema, pieces, text.from_text, read_as)


def text_format(
    files: Sequence[File],
    file_format: str,
    options: InputOptions,
    keep: Sequence[str],
    head: Callable[[File], Iterable[bytes]],
    lines_starting: Callable[[str], Iterable[str]],
) -> TextFormat | None:
    """From the first file that is not blank, or None if all are. `head` gives a file's first bytes."""
    skip = options.skip_lines or 0

    def blocks_of(file: File) -> Iterable[bytes]:
        return lines.blocks(head(file), options.encoding, file.name)

    def all_lines() -> Iterator[bytes]:
        for file in files:
            yield from islice(chain.from_iterable(map(BytesIO, blocks_of(file))), skip, None)

    for file in files:
        text = lines.sample_of(blocks_of(file), skip)
        sample = Sample(text, file.name, file_format, lines_starting, all_lines())
        if (found := sniff(sample, options, keep, partition_columns(files))) is not None:
            return found
    return None


def empty_feed(options: InputOptions, keep: Sequence[str]) -> LocalFeed:
    """No rows, under every column that was asked for, so that `allow_empty` can still apply."""
    schema = {ITEMS: pa.list_(pa.string())} | dict.fromkeys(options.named_columns(keep), pa.string())
    return table_feed(pa.schema(schema).empty_table())
