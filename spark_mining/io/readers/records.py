"""Splitting delimited text into rows of cells, as the csv module would but on whole arrays.

Arrow's CSV reader cannot serve: it takes only rows of one width, and no space before an opening quote.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.arrow import indices_or, lists_of, sizes_of
from spark_mining.data.errors import InputError
from spark_mining.io import items
from spark_mining.io.columns import as_mask, bytes_of, first_where, is_empty, take, without_nulls
from spark_mining.io.feed import quote
from spark_mining.io.items import SPACE
from spark_mining.kernels.arrays import offsets_of

WHOLE_LINE = "\n"
_QUOTE, _LINE_END, _SPACE = b'"\n '
_WELL_QUOTED = r'^"(?:[^"]|"")*"$'


@dataclass(frozen=True)
class Records:
    """Row i is the `sizes[i]` cells from `starts[i]`. Cells still have their quotes and padding."""

    cells: pa.Array
    starts: np.ndarray
    sizes: np.ndarray

    def __len__(self) -> int:
        return len(self.sizes)

    def take(self, rows: np.ndarray | slice) -> "Records":
        return Records(self.cells, self.starts[rows], self.sizes[rows])

    def columns(self, places: np.ndarray) -> pa.Array:
        """The values at these places, column after column. They are null where a row is too short."""
        indices, absent = places[:, None] + self.starts, places[:, None] >= self.sizes
        return values_of(take(self.cells, indices.ravel(), absent.ravel()))

    def lists(self, skipped: np.ndarray | None = None) -> pa.ListArray:
        """Each row's values, null where a cell is empty or at a place to be skipped."""
        offsets = offsets_of(self.sizes)
        cells = self.cells
        if offsets[-1] < len(cells) or skipped is not None:
            places = np.arange(offsets[-1]) - np.repeat(offsets[:-1], self.sizes)
            mask = None if skipped is None else np.isin(places, skipped)
            cells = take(cells, places + np.repeat(self.starts, self.sizes), mask)
        return lists_of(self.sizes, values_of(cells))

    def filled(self) -> np.ndarray:
        """How many cells of each row are not empty."""
        return sizes_of(without_nulls(self.lists()))

    def shown(self, row: int, separator: str) -> str:
        return quote(separator.join(self.cells.slice(self.starts[row], min(self.sizes[row], 50)).to_pylist()))


def split_records(block: bytes, separator: str, name: str) -> tuple[Records, bytes]:
    """The finished rows of a block of lines, and the last row if it ends inside quotes."""
    data = np.frombuffer(block.replace(b"\t", b" ") if separator == SPACE else block, np.uint8)
    ends = np.flatnonzero((data == ord(separator)) | (data == _LINE_END))
    holders = ends[:0]  # The cells that hold a separator or a line end.
    if b'"' in block:
        outside = np.flatnonzero(~_inside_quotes(data, ends, ord(separator)))
        ends, holders = ends[outside], np.flatnonzero(np.diff(outside, prepend=-1) > 1)
    last_cells = np.flatnonzero(data[ends] == _LINE_END)
    ends = ends[: last_cells[-1] + 1] if len(last_cells) else ends[:0]
    length = int(ends[-1]) + 1 if len(ends) else 0

    cells = _cells(data[:length], ends)
    _refuse_stray_quotes(take(cells, holders[holders < len(cells)]), name)
    row_ends = last_cells + 1
    if separator == SPACE:
        present = pc.invert(is_empty(cells))
        cells, row_ends = cells.filter(present), offsets_of(as_mask(present))[row_ends]
    sizes = np.diff(row_ends, prepend=0)
    return Records(cells, row_ends - sizes, sizes), block[length:]


def unfinished_row(block: bytes, separator: str) -> bytes:
    """The second half of `split_records`' answer, whatever is wrong with the rows before it."""
    data = np.frombuffer(block, np.uint8)
    line_ends = np.flatnonzero(data == _LINE_END)
    row_ends = line_ends[~_inside_quotes(data, line_ends, ord(separator))]
    return block[row_ends.max(initial=-1) + 1 :]


def _inside_quotes(data: np.ndarray, positions: np.ndarray, separator: int) -> np.ndarray:
    """Whether each position is within a quoted cell.

    An even run of quotes changes nothing. An odd run closes an open cell. Otherwise it opens one if it
    starts a cell, and else is only text, as in 12" pizza. So an odd run at the start of a cell flips the
    state and any other odd run leaves it outside, and the state is the parity of flips since then.
    """
    quotes = np.flatnonzero(data == _QUOTE)
    firsts = np.flatnonzero(np.diff(quotes, prepend=-2) > 1)
    runs = quotes[firsts[np.diff(firsts, append=len(quotes)) % 2 == 1]]
    before = runs - 1  # At the very start this is the block's last byte, which is a line end.
    if separator != _SPACE and (data[before] == _SPACE).any():
        solid = np.flatnonzero(data != _SPACE)
        before = solid[np.searchsorted(solid, runs) - 1]
    flips = (data[before] == separator) | (data[before] == _LINE_END)
    count = np.cumsum(flips)
    inside = (count - np.maximum.accumulate(np.where(flips, 0, count))) % 2 == 1
    between_runs = np.diff(np.searchsorted(positions, runs), prepend=0, append=len(positions))
    return np.repeat(np.concatenate([[False], inside]), between_runs)


def _cells(data: np.ndarray, ends: np.ndarray) -> pa.StringArray:
    text = np.ones(len(data), bool)
    text[ends] = False
    offsets = np.concatenate([[0], ends - np.arange(len(ends))]).astype(np.int32)
    return pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(data[text]))


def _refuse_stray_quotes(cells: pa.Array, name: str) -> None:
    """These cells hold a separator or a line end, so a quote that is out of place has swallowed others."""
    broken = pc.invert(pc.match_substring_regex(pc.utf8_trim(cells, items.PADDING), _WELL_QUOTED))
    if broken.true_count:
        raise stray_quote(name, str(first_where(broken, cells)))


def stray_quote(name: str, text: str) -> InputError:
    return InputError(
        f"{name} has a quote that is not closed at the end of its cell, in {quote(text)}. "
        'Close it, and write a quote inside a quoted cell as "".'
    )


def values_of(cells: pa.Array) -> pa.Array:
    values = items.tidy(cells)
    quotes = np.count_nonzero(bytes_of(values) == _QUOTE)
    if not quotes:
        return values
    wrapped = as_mask(pc.and_(pc.starts_with(values, '"'), pc.ends_with(values, '"')))
    if quotes == 2 * np.count_nonzero(wrapped & (indices_or(pc.binary_length(values), 0) > 1)):
        return items.tidy(pc.ascii_trim(values, '"'))  # No quote is anywhere but around a cell.
    quoted = pc.and_kleene(pc.match_substring_regex(values, _WELL_QUOTED), values.is_valid())
    inner = pc.binary_slice(values.filter(quoted).cast(pa.binary()), 1, -1).cast(pa.string())
    return pc.replace_with_mask(values, quoted, items.tidy(pc.replace_substring(inner, '""', '"')))
