"""Bytes as blocks of whole lines, in UTF-8 and with one kind of line end."""

import codecs
import io
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.errors import InputError

LONGEST_LINE = 16 << 20
CHUNK_BYTES = 2 << 20
SAMPLE_LINES = 1000
SAMPLE_BYTES = 1 << 20
_BLANK = b" \t\n,;|"


def blocks(chunks: Iterable[bytes], encoding: str | None, name: str) -> Iterator[bytes]:
    pending = b""
    for text in _decoded(chunks, encoding, name):
        first_end = text.find(b"\n")
        refuse_long_line(len(pending) + (first_end if first_end >= 0 else len(text)), name)
        end = text.rfind(b"\n") + 1
        if end:
            yield pending + text[:end]
        pending = text[end:] if end else pending + text
    if pending:
        yield pending + b"\n"


def _decoded(chunks: Iterable[bytes], encoding: str | None, name: str) -> Iterator[bytes]:
    characters = codecs.getincrementaldecoder(encoding or "utf-8")()
    decoder = io.IncrementalNewlineDecoder(characters, translate=True)
    # In pieces, so that only a line that spans several can be too long.
    pieces = (chunk[at : at + CHUNK_BYTES] for chunk in chunks for at in range(0, len(chunk), CHUNK_BYTES))
    try:
        for number, piece in enumerate(chain(pieces, [b""])):
            text = decoder.decode(piece, final=not piece)
            yield (text if number else text.removeprefix("\ufeff")).encode()
    except UnicodeError as error:
        near = ""
        if isinstance(error, UnicodeDecodeError):
            near = f" (near {error.object[max(0, error.start - 12) : error.end + 12]!r})"
        raise InputError(
            f"{name} is not {encoding or 'UTF-8'} text{near}. Name its encoding with `encoding`, "
            "such as cp1252 or utf-16. If it is not text, name its format with `input_format`."
        ) from None


def refuse_long_line(length: int, name: str) -> None:
    if length > LONGEST_LINE:
        raise InputError(
            f"{name} has a line longer than {LONGEST_LINE >> 20} MiB, which is the limit. "
            "Look for missing line ends or a quote that is never closed."
        )


def is_wide_encoding(encoding: str | None) -> bool:
    """Whether a line end is not simply the byte 10, so that Spark cannot split the file into lines."""
    return encoding is not None and "\n\n".encode(encoding).removeprefix(codecs.BOM_UTF8) != b"\n\n"


def sample_of(file_blocks: Iterable[bytes], skip: int) -> bytes:
    """The first lines after `skip`, however long the blocks are. Empty if all the lines are blank."""
    head, start = b"", 0
    for block in file_blocks:
        head, skip = head + without_lines(block, skip), max(0, skip - block.count(b"\n"))
        start = head.rfind(b"\n", 0, len(head) - len(head.lstrip(_BLANK))) + 1
        if start > SAMPLE_BYTES:
            head, start = head[start:], 0
        if len(head) - start >= SAMPLE_BYTES or head.count(b"\n", start) >= SAMPLE_LINES:
            break
    body = head[start : head.find(b"\n", start + SAMPLE_BYTES - 1) + 1 or None]
    return body and head[:start] + b"".join(line + b"\n" for line in body.split(b"\n", SAMPLE_LINES)[:-1])


def is_blank(text: bytes) -> bool:
    return not text.strip(_BLANK)


def lines_of(block: bytes) -> pa.StringArray:
    ends = pa.py_buffer(np.array([0, len(block)], np.int32))  # The block is UTF-8, and need not be copied.
    return pc.split_pattern(pa.StringArray.from_buffers(1, ends, pa.py_buffer(block)), "\n").flatten()[:-1]


def without_lines(block: bytes, count: int) -> bytes:
    parts = block.split(b"\n", count)
    return parts[count] if len(parts) > count else b""


def block_of(lines: pa.Array) -> bytes:
    """The lines, as text or as bytes, each with its line end."""
    if not len(lines):
        return b""
    one_list = pa.LargeListArray.from_arrays([0, len(lines)], lines.cast(pa.large_binary()))
    return pc.binary_join(one_list, pa.scalar(b"\n", pa.large_binary()))[0].as_py() + b"\n"
