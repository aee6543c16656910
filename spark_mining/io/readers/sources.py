"""What `sm.read` returns, and the reading of its files in this process."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from spark_mining.data.checks import split_keywords
from spark_mining.data.errors import InputError, OptionError
from spark_mining.data.launch import check_session, require_pyspark
from spark_mining.io.feed import Feed
from spark_mining.io.options import InputOptions
from spark_mining.io.readers import locations
from spark_mining.io.readers.files import LOCAL_FORMATS, local_feed
from spark_mining.io.readers.locations import File, Spool

Path = str | os.PathLike[str]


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
