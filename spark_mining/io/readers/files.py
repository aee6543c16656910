"""Reading files in this process."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from io import BytesIO
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.dataset import ITEMS
from spark_mining.io.feed import Facts, LocalFeed
from spark_mining.io.options import InputOptions
from spark_mining.io.readers import dialects, lines
from spark_mining.io.readers.arff import arff_feed
from spark_mining.io.readers.columnar import columnar_feed
from spark_mining.io.readers.locations import File, partition_columns
from spark_mining.io.readers.memory import table_feed
from spark_mining.io.readers.parsers import Stretch, TextFormat, refuse_unfinished
from spark_mining.io.readers.sniffer import Sample, sniff

TEXT_FORMATS = ("csv", "tsv", "text", "jsonl")
LOCAL_FORMATS = (*TEXT_FORMATS, "xlsx", "arff", "parquet", "orc")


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
