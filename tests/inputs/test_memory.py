import datetime
import math
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import spark_mining as sm
from tests.inputs.reading import baskets, dataset

NAN = math.nan
LISTS = [[1, 2], [], [2, 3, 3]]


@pytest.mark.parametrize(
    "make",
    [
        lambda: LISTS,
        lambda: tuple(map(tuple, LISTS)),
        lambda: (iter(basket) for basket in LISTS),
        lambda: [np.array(basket, np.int32) for basket in LISTS],
        lambda: [[np.int64(item) for item in basket] for basket in LISTS],
        lambda: pd.DataFrame({"items": LISTS, "mixed": [1, "a", None]}),
        lambda: pd.DataFrame({"Items": LISTS, "other": LISTS}),
        lambda: pd.DataFrame({"products": LISTS}),
        lambda: pd.Series(LISTS),
        lambda: pa.table({"items": LISTS}).to_pandas(),
        lambda: pa.table({"items": LISTS}).to_pandas(types_mapper=pd.ArrowDtype),
        lambda: pl.DataFrame({"items": LISTS}),
        lambda: pl.LazyFrame({"items": LISTS}),
        lambda: pl.Series(LISTS),
        lambda: pa.array(LISTS),
        lambda: pa.record_batch({"items": LISTS}),
        lambda: pa.table({"items": pa.array([[9], *LISTS], pa.large_list(pa.uint8()))[1:]}),
        lambda: pa.table({"items": pa.array(LISTS, pa.list_view(pa.int64()))}),
    ],
)
def test_every_container_gives_the_same_baskets(make):
    rows = dataset(make()).rows
    assert rows.to_pydict() == {"items": LISTS}
    assert rows.schema.types == [pa.list_(pa.int64())]


@pytest.mark.parametrize(
    "items",
    [
        [1, -(2**31)],
        [1, 2**31],
        [1, 2**63 - 1],
        [1, 2.5],
        ["007", "7", " a"],
        [True, False],
        [b"\xff"],
        [datetime.date(2024, 1, 2)],
        [Decimal("1.5")],
    ],
)
def test_items_keep_their_value(items):
    assert baskets([items]) == [items]


def test_sets_are_baskets():
    assert baskets([{"a"}, frozenset({"b"})]) == [["a"], ["b"]]


@pytest.mark.parametrize("kind", [pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())])
def test_text_of_any_arrow_type_is_plain_text(kind):
    values = pa.array(["a", "b", "a"]).cast(kind)
    table = pa.table({"items": pa.ListArray.from_arrays([0, 2, 3], values), "shop": values[:2]})
    rows = dataset(table, group_by="shop").rows
    assert rows.schema.types == [pa.string(), pa.list_(pa.string())]
    assert rows["items"].to_pylist() == [["a", "b"], ["a"]]


@pytest.mark.parametrize(
    "items",
    [[1, "a"], ["a", 1], [1, True], [1.5, True], ["a", b"a"], [datetime.date(2024, 1, 2), 3], ["a", 1.5]],
)
def test_mixed_types_are_refused(items):
    with pytest.raises(sm.InputError, match="mixed types"):
        dataset([[items[0]], items[1:]])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (["milk", "bread"], "must be a list of items, but one is 'milk'"),
        ([[1], 2], "must be a list"),
        ([{"a": 1}], "must be a list"),
        ([[[1, 2]]], "single value"),
        ([[2**70]], "cannot be used"),
        ([["\ud800"]], "cannot be used"),
        ({"a": [1]}, "type dict"),
        (None, "type NoneType"),
        (pa.table({"items": pa.array([[2**63]], pa.list_(pa.uint64()))}), "Convert it to text"),
        (pd.DataFrame({"order": [1], "product": ["a"]}), "'order', 'product'.*`basket` with `item`"),
        (np.eye(3), "`layout`"),
    ],
)
def test_what_is_not_baskets_is_refused(data, message):
    with pytest.raises(sm.InputError, match=message):
        dataset(data)


@pytest.mark.parametrize("padding", [None, NAN, np.float32(NAN), pd.NA])
@pytest.mark.parametrize("items", [(1, 2), ("a", "b")])
def test_padding_is_no_item_and_leaves_the_type_alone(padding, items):
    a, b = items
    described = sm.describe([[a, b], [a, padding], padding])
    assert described.top_items == [(a, 2), (b, 1)]
    assert described.item_type == ("integer" if a == 1 else "text")
    assert described.dropped == {"missing_items": 1, "null_baskets": 1}


@pytest.mark.parametrize("lists", [[[1, 2, 3], [4], [5, 6]], [["a", "b", "c"], ["d"], ["e", "f"]]])
def test_a_frame_padded_with_nan(lists):
    frame = pd.DataFrame([basket + [NAN] * (4 - len(basket)) for basket in lists])
    assert repr(baskets(frame, layout="baskets")) == repr(lists)


FLAGS = np.array([[1, 0, 1], [0, 0, 0], [0, 1, 1]])


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (FLAGS.astype(bool), {}),
        (FLAGS, {"layout": "onehot"}),
        (sparse.csr_array(FLAGS * 3), {}),
        (sparse.csc_matrix(FLAGS), {"layout": "onehot"}),
        (sparse.coo_array(([1, 0, 1, 1, 1, NAN], ([0, 1, 0, 2, 2, 1], [0, 1, 2, 1, 2, 2]))), {}),
        (pd.DataFrame(FLAGS.astype(bool)), {}),
        (pd.DataFrame(FLAGS), {"layout": "onehot"}),
        (pd.DataFrame(FLAGS).astype(pd.SparseDtype(bool, False)), {}),
    ],
)
def test_matrices_give_column_numbers(data, options):
    assert baskets(data, **options) == [[0, 2], [], [1, 2]]


def test_a_matrix_of_items():
    assert baskets(np.array([[4, 5], [5, 6]])) == [[4, 5], [5, 6]]
    assert baskets(np.array([["a", "b"]])) == [["a", "b"]]


def test_a_sparse_matrix_is_left_as_it_was():
    matrix = sparse.csr_array(([1, 0], [0, 1], [0, 2]))
    assert baskets(matrix) == [[0]]
    assert matrix.nnz == 2


def test_an_index_is_a_column_only_when_named():
    frame = pd.DataFrame({"a": [True, False], "b": [True, True]}, pd.Index(["x", "y"], name="shop"))
    assert baskets(frame) == [["a", "b"], ["b"]]
    assert dataset(frame, group_by="shop").rows.to_pydict() == {
        "shop": ["x", "y"],
        "items": [["a", "b"], ["b"]],
    }


@pytest.mark.parametrize("source", ["matrix", "file"])
def test_memory_follows_the_cells_present(source, save):
    """100,000 baskets over 200,000 items would be 2.5 GB even as bits."""
    items = np.arange(200_000).repeat(2).reshape(4, -1).T
    if source == "matrix":
        data = sparse.csr_array((np.ones(items.size), items.ravel(), np.arange(0, items.size + 1, 4)))
    else:
        data = sm.read(save("wide.dat", "".join("{} {} {} {}\n".format(*row) for row in items.tolist())))
    sm.describe([[1]])
    default, pool = pa.default_memory_pool(), pa.proxy_memory_pool(pa.default_memory_pool())
    POOLS.append(pool)
    pa.set_memory_pool(pool)
    tracemalloc.start()
    try:
        described = sm.describe(data)
        peak = tracemalloc.get_traced_memory()[1] + pool.max_memory()
    finally:
        tracemalloc.stop()
        pa.set_memory_pool(default)
    assert (described.baskets, described.items) == (100_000, 200_000)
    assert peak < 100 << 20


# A pool must outlive every buffer that it gave out.
POOLS = []
