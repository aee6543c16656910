"""Which files a path means, and what their names say."""

import glob
import os
import re
import sys
import tempfile
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import BinaryIO
from urllib.parse import unquote

import pyarrow as pa

from spark_mining.data.checks import is_uri
from spark_mining.data.errors import InputError
from spark_mining.io.readers.lines import CHUNK_BYTES, LONGEST_LINE

STANDARD_INPUT = "-"
FORMATS = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls"), "xlsx"),
    **dict.fromkeys((".tsv", ".tab"), "tsv"),
    **{".csv": "csv", ".orc": "orc", ".avro": "avro", ".arff": "arff"},
}
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_ARCHIVES = (".zip", ".tar", ".tgz", ".7z", ".xz", ".rar")
_COLUMNAR = ("parquet", "orc", "avro")
# The log that says which of a table's files and rows count, as a glob within the table's folder.
TABLE_LOGS = {"_delta_log": "delta", ".hoodie": "hudi", "metadata/*.metadata.json": "iceberg"}
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class File:
    path: str
    size: int
    partition: dict[str, str | None]
    """The `column=value` folders between the input's path and this file."""
    name: str
    """What messages call it."""
    content: bytes | None = None
    """The bytes, if Spark fetched them."""

    @property
    def extension(self) -> str:
        """In lower case, and from before any extension of compression."""
        path = PurePath(self.path.lower())
        return (path.with_suffix("") if path.suffix in _COMPRESSIONS else path).suffix

    @property
    def compression(self) -> str | None:
        return _COMPRESSIONS.get(PurePath(self.path).suffix.lower())

    def chunks(self) -> Iterator[bytes]:
        source = self.path if self.content is None else pa.BufferReader(self.content)
        with readable(self.name), pa.input_stream(source, self.compression) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                yield chunk


class Spool:
    """A pipe's bytes in a temporary file, as they are read more than once."""

    def __init__(self, stream: BinaryIO, name: str) -> None:
        handle, path = tempfile.mkstemp(prefix="spark-mining-input-")
        weakref.finalize(self, os.unlink, path)
        with open(handle, "wb") as copy:
            unbroken = 0
            # An endless line is cut short here, for the reader to refuse before it fills the disk.
            while unbroken <= 4 * LONGEST_LINE and (chunk := stream.read(CHUNK_BYTES)):
                unbroken = 0 if b"\n" in chunk or b"\r" in chunk else unbroken + len(chunk)
                copy.write(chunk)
        self.file = File(path, os.path.getsize(path), {}, name)


@contextmanager
def readable(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowInvalid) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else str(error)
        raise InputError(
            f"Cannot read {name}: {cause.strip().rstrip('.')}. Check that it is whole and readable."
        ) from None


def local_path(path: str) -> str | None:
    """None for the URI of another file system."""
    if path.startswith("file:/"):
        plain = re.sub(r"^file:(//)?", "", path)
        return plain if os.path.lexists(plain) else unquote(plain)
    return None if is_uri(path) else os.path.expanduser(path)


def spool(path: str) -> Spool | None:
    """A copy of standard input or of a named pipe. None for any other path."""
    if path == STANDARD_INPUT:
        return Spool(sys.stdin.buffer, "standard input")
    if not os.path.exists(path) or os.path.isfile(path) or os.path.isdir(path):
        return None
    with readable(path), open(path, "rb") as stream:
        return Spool(stream, path)


def matches(path: str) -> list[str]:
    """A path that exists is itself, whatever characters it has. Any other is a glob."""
    if os.path.exists(path):
        return [path]
    return [each for each in sorted(glob.glob(path, recursive=True)) if not is_hidden(os.path.basename(each))]


def files_under(root: str) -> Iterator[File]:
    with readable(root):
        if not os.path.isdir(root):
            yield File(root, os.path.getsize(root), {}, root)
            return
        for folder, folders, names in os.walk(root, onerror=_raise, followlinks=True):
            folders[:] = sorted(name for name in folders if not is_hidden(name))
            partition = partition_of(Path(folder).relative_to(root).parts)
            for path in (os.path.join(folder, name) for name in sorted(names) if not is_hidden(name)):
                yield File(path, os.path.getsize(path), partition, path)


def with_content(files: Iterable[File], input_format: str | None) -> list[File]:
    """Text may be empty. Any other format has a header even with no rows, so its write was cut short."""
    filled = []
    for file in files:
        if file.size:
            filled.append(file)
        elif (input_format or FORMATS.get(file.extension)) in (*_COLUMNAR, "xlsx") or file.compression:
            raise InputError(f"{file.name} has no bytes, so it was not written whole. Replace or remove it.")
    return filled


def refuse_tables(
    files: Iterable[File], logs_in: Callable[[Collection[str]], Iterable[tuple[str, str]]]
) -> None:
    """`logs_in` gives the folders, at or above some, that hold one of `TABLE_LOGS`, and their formats."""
    parents = {os.path.dirname(file.path) for file in files if FORMATS.get(file.extension) in _COLUMNAR}
    for folder, table_format in logs_in(parents):
        raise InputError(
            f"{folder} is a table in the {table_format.title()} format, whose files include deleted and "
            f"replaced rows. Read that folder on Spark, with `input_format={table_format}`."
        )


def local_logs(parents: Collection[str]) -> Iterator[tuple[str, str]]:
    resolved = {Path(parent).resolve() for parent in parents}
    for folder in sorted(resolved.union(*(path.parents for path in resolved))):
        for log, table_format in TABLE_LOGS.items():
            if glob.glob(log, root_dir=folder):
                yield str(folder), table_format


def _raise(error: OSError) -> None:
    raise error


def is_hidden(name: str) -> bool:
    """Spark's markers and staging folders, and the lock that Excel leaves beside an open workbook."""
    return name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)


def partition_of(folders: Sequence[str]) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    return {unquote(key): None if value == _NULL_PARTITION else unquote(value) for key, value in pairs}


def partition_columns(files: Sequence[File]) -> list[str]:
    return list(dict.fromkeys(key for file in files for key in file.partition))


def format_of(files: Sequence[File]) -> str:
    examples = {FORMATS.get(file.extension, "text"): file.name for file in reversed(files)}
    if archive := next((file for file in files if file.extension in _ARCHIVES), None):
        raise InputError(f"{archive.name} is an archive. Unpack it, or compress each file with gzip.")
    if len(examples) > 1:
        one, other, *_ = sorted(examples.values())
        raise InputError(
            f"The input has files of different formats, such as {one} and {other}. "
            "Pick some with a glob such as '*.csv', or name their format with `input_format`."
        )
    return next(iter(examples), "text")
