import gzip

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import spark_mining as sm
from spark_mining.data.quest import BLOCK_BASKETS


def lengths_of(table):
    return pc.list_value_length(table["items"]).to_numpy()


def falling_counts(items):
    return np.sort(np.unique(items, return_counts=True)[1])[::-1]


def test_baskets_are_ascending_sets_of_known_items():
    baskets = sm.generate(3_000, items=50, mean_length=8)["items"].to_pylist()
    assert len(baskets) == 3_000
    assert all(basket == sorted(set(basket)) and basket[0] >= 0 and basket[-1] < 50 for basket in baskets)


def test_the_seed_decides_the_rows():
    assert sm.generate(500, seed=1) == sm.generate(500, seed=1)
    assert sm.generate(500, seed=1) != sm.generate(500, seed=2)


def test_a_seed_keeps_its_rows_from_release_to_release():
    assert sm.generate(2, mean_length=5, seed=7)["items"].to_pylist() == [
        [248, 665, 851],
        [94, 364, 519, 641, 960],
    ]


def test_fewer_baskets_are_a_prefix_and_blocks_do_not_repeat():
    large = sm.generate(2 * BLOCK_BASKETS)
    assert large.slice(0, BLOCK_BASKETS + 5) == sm.generate(BLOCK_BASKETS + 5)
    assert large.slice(0, 100) != large.slice(BLOCK_BASKETS, 100)


def test_batches_give_the_same_rows_and_are_made_on_demand():
    assert sm.generate_batches(40_000, seed=3).read_all() == sm.generate(40_000, seed=3)
    assert len(sm.generate_batches(10**12).read_next_batch()) == BLOCK_BASKETS


@pytest.mark.parametrize("mean_length", [10, 20, 60])
def test_mean_length_is_met(mean_length):
    assert lengths_of(sm.generate(5_000, mean_length=mean_length)).mean() == pytest.approx(mean_length, abs=1)


def test_patterns_and_their_length_set_how_many_items_occur():
    def items_in_use(**options):
        return len(pc.unique(pc.list_flatten(sm.generate(5_000, items=100_000, **options)["items"])))

    assert (
        items_in_use(patterns=20) < items_in_use(patterns=200) < items_in_use(patterns=200, pattern_length=10)
    )


def test_a_pool_that_cannot_fill_every_basket_still_ends():
    baskets = sm.generate(2_000, items=3, mean_length=3, pattern_length=3, patterns=5)
    assert set(lengths_of(baskets)) <= {1, 2, 3}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baskets": 0}, "`baskets`"),
        ({"seed": -1}, "`seed`"),
        ({"items": 10**12}, "`items` must be at most"),
        ({"mean_length": 0.5}, "`mean_length` must be from 1"),
        ({"items": 10, "mean_length": 2, "pattern_length": 11}, "`pattern_length` must be from 1"),
        ({"patterns": 1}, "too few for a `mean_length`"),
        ({"partitions": 2}, "Give `spark` too"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(sm.OptionError, match=message):
        sm.generate(**options)


@pytest.mark.parametrize("mean_length", [10, 20, 30])
def test_it_resembles_the_output_of_ibms_program(data_folder, mean_length):
    with gzip.open(data_folder / f"quest-L{mean_length}.dat.gz", "rt") as lines:
        theirs = pa.table({"items": [[int(item) for item in line.split()] for line in lines]})
    ours = sm.generate(mean_length=mean_length)
    assert lengths_of(ours).mean() == pytest.approx(lengths_of(theirs).mean(), rel=0.03)
    assert lengths_of(ours).std() == pytest.approx(lengths_of(theirs).std(), rel=0.05)
    our_counts, their_counts = (falling_counts(pc.list_flatten(each["items"])) for each in (ours, theirs))
    assert len(our_counts) == pytest.approx(len(their_counts), rel=0.15)
    assert our_counts[[5, 20, 50, 100]] == pytest.approx(their_counts[[5, 20, 50, 100]], rel=0.25)


@pytest.mark.spark
def test_spark_gives_the_same_rows_in_the_same_order(spark):
    from spark_mining.backends.spark.frames import to_arrow

    options = {"baskets": 3 * BLOCK_BASKETS + 7, "mean_length": 4, "seed": 5}
    frame = sm.generate(spark=spark, partitions=3, **options)
    assert to_arrow(frame)["items"].to_pylist() == sm.generate(**options)["items"].to_pylist()
