"""Results on standard output."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from spark_mining.cli.messages import respell, terminal_width
from spark_mining.model.report import Mined
from spark_mining.outputs.streaming import batches_of, schema_of
from spark_mining.outputs.text import chunks
from spark_mining.report.wording import label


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
    pieces = chunks(batches_of(rows), schema_of(rows), file_format)
    with until_the_reader_leaves():
        sys.stdout.buffer.writelines(map(_for_terminal, pieces) if sys.stdout.isatty() else pieces)


def _for_terminal(lines: bytes) -> bytes:
    """A terminal would obey the data's control characters. They get JSON's escapes, so JSON stays valid."""

    def shown(match: re.Match[str]) -> str:
        return match[0] if label(match[0]) == match[0] else f"\\u{ord(match[0]):04x}"

    return re.sub(r"[^\n -~]", shown, lines.decode()).encode()


def print_table(mined: Mined, max_rows: int) -> None:
    from spark_mining.cli.table import render

    _print("\n".join(render(mined, max_rows, terminal_width(sys.stdout))))


def print_description(description: Any, file_format: str) -> None:
    _print(
        respell(repr(description))
        if file_format == "table"
        else json.dumps(description.to_dict(), default=str)
    )


def _print(text: str) -> None:
    """For a person, in the terminal's own encoding. CSV and JSON Lines are always UTF-8."""
    if text:
        styled = (
            text if terminal_width(sys.stdout) and not os.environ.get("NO_COLOR") else click.unstyle(text)
        )
        with until_the_reader_leaves():
            sys.stdout.buffer.write(f"{styled}\n".encode(sys.stdout.encoding, "backslashreplace"))
