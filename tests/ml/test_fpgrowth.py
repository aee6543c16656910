"""Our FPGrowth against MLlib's."""

import pytest
from pyspark.ml import fpm
from pyspark.sql import functions as sql

import spark_mining as sm
from spark_mining.backends.spark.frames import to_arrow
from spark_mining.ml import FPGrowth, FPGrowthModel

pytestmark = pytest.mark.spark

SHOP = [[1, 2, 5], [1, 2, 3, 5], [1, 2], [], None, [3, 5], [9]]


def contents(frame):
    """MLlib's order, of rows and within lists, depends on its partitions."""
    lists = [field.name for field in frame.schema if field.dataType.typeName() == "array"]
    frame = frame.withColumns({name: sql.sort_array(name) for name in lists})
    return sorted(map(repr, zip(*(column.to_pylist() for column in to_arrow(frame).columns), strict=True)))


def assert_as_mllib(baskets, **params):
    ours, theirs = FPGrowth(**params).fit(baskets), fpm.FPGrowth(**params).fit(baskets)
    sizes = []
    for view in (lambda m: m.freqItemsets, lambda m: m.associationRules, lambda m: m.transform(baskets)):
        assert view(ours).schema == view(theirs).schema
        rows = contents(view(ours))
        assert rows == contents(view(theirs))
        sizes.append(len(rows))
    ours.close()
    return sizes


@pytest.mark.parametrize(
    ("name", "separator", "support", "confidence"),
    [
        ("groceries.csv", ",", 0.002, 0.3),
        pytest.param("retail.dat", " ", 0.003, 0.5, marks=pytest.mark.slow),
        pytest.param("mushroom.dat", " ", 0.3, 0.9, marks=pytest.mark.slow),
    ],
)
def test_public_data_gives_mllibs_results(spark, data_folder, name, separator, support, confidence):
    lines = spark.read.text(str(data_folder / f"{name}.gz"))
    baskets = lines.select(sql.split(sql.trim("value"), separator).alias("items"))
    assert min(assert_as_mllib(baskets, minSupport=support, minConfidence=confidence)) > 500


def test_null_and_empty_baskets_and_no_threshold_are_as_in_mllib(spark):
    baskets = spark.createDataFrame(list(enumerate(SHOP)), "id long, cart array<int>")
    params = {"itemsCol": "cart", "predictionCol": "next", "numPartitions": 2}
    assert assert_as_mllib(baskets, minSupport=0.0, minConfidence=0.5, **params) == [16, 25, 7]


def test_it_has_mllibs_params_defaults_and_accessors(spark):
    ours, theirs = FPGrowth(), fpm.FPGrowth()
    for param in theirs.params:
        assert ours.hasParam(param.name)
        if theirs.hasDefault(param):
            assert ours.getOrDefault(param.name) == theirs.getOrDefault(param)
    for mine, original in [(FPGrowth, fpm.FPGrowth), (FPGrowthModel, fpm.FPGrowthModel)]:
        assert {name for name in dir(original) if not name.startswith("_")} <= set(dir(mine))


def test_repeats_count_once_and_the_threshold_is_exact(connect):
    rows = [(["a", "a", "b"],)] * 7 + [(["b"],)] * 93
    baskets = connect.createDataFrame(rows, "items array<string>").coalesce(2)
    model = FPGrowth(minSupport=0.07).fit(baskets)
    assert contents(model.freqItemsets) == ["(['a', 'b'], 7)", "(['a'], 7)", "(['b'], 100)"]
    new = connect.sql("SELECT array('b', 'unseen') AS items")
    assert model.transform(new).first().prediction == []
    assert model.setMinConfidence(0.07).transform(new).first().prediction == ["a"]
    with pytest.raises(sm.OptionError, match="`predictionCol`"):
        model.transform(new.withColumn("prediction", sql.lit(1)))
    model.close()


def test_mistakes_name_the_param(spark):
    baskets = spark.sql("SELECT array(1) AS items, 1 AS id")
    for params in ({"minSupport": 2}, {"minConfidence": -1}, {"numPartitions": 0}, {"itemsCol": "id"}):
        with pytest.raises(ValueError, match=f"`{next(iter(params))}`"):
            FPGrowth(**params).fit(baskets)
