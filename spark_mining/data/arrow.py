"""NumPy arrays as Arrow arrays and back, without copying.

`pa.array` and `to_numpy` would do the same, but they import pandas, which takes longer than a small job.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.kernels.arrays import Ragged, offsets_of


def is_list(kind: pa.DataType) -> bool:
    return isinstance(
        kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType | pa.ListViewType | pa.LargeListViewType
    )


def to_arrow(values: np.ndarray) -> pa.Array:
    """Numbers or booleans, with no nulls."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(data)])


def to_numpy(array: pa.Array) -> np.ndarray:
    """A read-only view of numbers with no nulls, or a copy of booleans."""
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.uint8())).astype(bool)
    kind = "f" if pa.types.is_floating(array.type) else "i" if pa.types.is_signed_integer(array.type) else "u"
    dtype = np.dtype(f"{kind}{array.type.byte_width}")
    view = np.frombuffer(array.buffers()[1] or b"", dtype, len(array), array.offset * dtype.itemsize)
    view.flags.writeable = False
    return view


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The column as one array, which is a copy only if it has several chunks."""
    if isinstance(column, pa.Array):
        return column
    if column.num_chunks == 1:
        return column.chunk(0)
    return pa.concat_arrays([pa.nulls(0, column.type), *column.chunks])


def indices_or(indices: pa.Array, missing: int) -> np.ndarray:
    """Indices as a new int32 array, with `missing` for null."""
    numbers = to_numpy(indices).astype(np.int32)
    if indices.null_count:
        numbers[to_numpy(indices.is_null())] = missing
    return numbers


def sums_by(places: np.ndarray, numbers: np.ndarray, size: int) -> np.ndarray:
    """The sum of the numbers at each place. Unlike `np.bincount`, it keeps integers exact."""
    sums = np.zeros(size, numbers.dtype)
    np.add.at(sums, places, numbers)
    return sums


def sizes_of(lists: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """0 for a null list."""
    return indices_or(whole(pc.list_value_length(lists)), 0)


def lists_of(sizes: np.ndarray, values: pa.Array, absent: pa.Array | None = None) -> pa.ListArray:
    return pa.ListArray.from_arrays(to_arrow(offsets_of(sizes)).cast(pa.int32()), values, mask=absent)


def labelled(itemsets: Ragged, labels: pa.Array) -> pa.ListArray:
    """Lists of codes as lists of the labels that they index."""
    if pa.types.is_integer(labels.type):
        values = to_arrow(to_numpy(labels).take(itemsets.values, mode="wrap"))
    else:
        values = labels.take(to_arrow(itemsets.values))
    return pa.ListArray.from_arrays(to_arrow(itemsets.offsets.astype(np.int32)), values)


def as_bytes(lists: Ragged) -> pa.Array:
    """Lists of non-negative integers as byte strings that compare as the lists do."""
    width = lists.values.itemsize
    buffers = [None, pa.py_buffer(lists.offsets * width), pa.py_buffer(lists.values.astype(f">i{width}"))]
    return pa.Array.from_buffers(pa.large_binary(), lists.rows, buffers)
