"""Results on standard output."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from spark_mining.model.report import Mined
from spark_mining.outputs.streaming import batches_of, schema_of
from spark_mining.outputs.text import chunks


@contextmanager
def until_the_reader_leaves() -> Iterator[None]:
    """A closed pipe, as after `| head`, only means that enough was read."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_rows(rows: Any, file_format: str) -> None:
    with until_the_reader_leaves():
        sys.stdout.buffer.writelines(chunks(batches_of(rows), schema_of(rows), file_format))


def print_text(lines: Iterable[str]) -> None:
    text = "".join(f"{line.rstrip()}\n" for line in lines)
    with until_the_reader_leaves():
        sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "backslashreplace"))


def print_table(mined: Mined, max_rows: int) -> None:
    from spark_mining.cli.table import render

    print_text(render(mined, max_rows))
