"""The estimators as members of `pyspark.ml`."""

import dataclasses
import inspect
from pathlib import Path

import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import Tokenizer

import spark_mining as sm
from spark_mining import ml
from spark_mining.data.query import Constraints
from spark_mining.miners.dofia import Dofia
from spark_mining.miners.mini import Mini
from tests.comparing import rows_of

SHOP = [["a", "b"], ["a", "b", "c"], ["a", "c"], ["b", "c"], ["a", "b", "c"], ["d"]]


def baskets_on(session):
    return session.createDataFrame(list(enumerate(SHOP)), "id int, cart array<string>")


def by_id(frame):
    return [row[-1] for row in sorted(frame.collect(), key=lambda row: row.id)]


@pytest.mark.parametrize("name", ml.__all__)
def test_every_param_is_documented_and_has_a_getter(name):
    stage = getattr(ml, name)(None) if name.endswith("Model") else getattr(ml, name)()
    for param in stage.params:
        getter = getattr(stage, f"get{param.name[0].upper()}{param.name[1:]}")
        assert getter() == param.default
        assert param.doc in inspect.getdoc(type(stage))
        assert param.doc in stage.explainParam(param)


@pytest.mark.parametrize(("estimator", "goal"), [(ml.DOFIA, Dofia), (ml.MINI, Mini)])
def test_every_option_of_a_miner_is_a_param(estimator, goal):
    keywords = {param.keyword for param in estimator().params}
    assert {field.name for owner in (goal, Constraints) for field in dataclasses.fields(owner)} <= keywords


def test_params_are_set_converted_and_copied():
    first = ml.DOFIA(k=3, mustContain="milk").setMinOccupancy(1)
    second = first.copy({first.k: None})
    assert (first.getK(), second.getK(), second.uid) == (3, None, first.uid)
    assert (second.getMustContain(), second.getMinOccupancy()) == (["milk"], 1.0)
    assert second._keywords()["k"] is None
    assert not second.isSet("minCount")
    assert not hasattr(ml.DOFIAModel, "setK")
    with pytest.raises(TypeError, match="minCount"):
        first.setMinCount(2.5)
    with pytest.raises(sm.OptionError, match="Did you mean `minSupport`"):
        ml.MINI(min_support=0.1)


@pytest.mark.spark
def test_a_model_gives_the_functions_results(spark):
    baskets, estimator = baskets_on(spark), ml.MINI(itemsCol="cart", significance=None, minCount=2)
    model, expected = (
        estimator.fit(baskets, {estimator.k: 3}),
        sm.mini(SHOP, 3, significance=None, min_count=2),
    )
    assert rows_of(model.result) == rows_of(expected)
    assert (model.getK(), estimator.getK()) == (3, 20)
    held = model.transform(baskets)
    assert held.columns == ["id", "cart", "prediction"]
    assert by_id(held) == expected.transform(SHOP)["patterns"].tolist()
    ids = model.transform(baskets, {model.output: "ids"})
    assert by_id(ids) == expected.transform(SHOP)["pattern_ids"].tolist()
    assert model.suggest(baskets, 1).count() == len(expected.suggest(SHOP, 1))
    model.close()
    with pytest.raises(sm.OptionError, match="`minSupport` or `minCount`"):
        estimator.setMinSupport(0.5).fit(baskets)


@pytest.mark.spark
def test_a_pipeline_is_fitted_saved_and_loaded(spark, tmp_path):
    titles = spark.createDataFrame(
        [(i, " ".join(words)) for i, words in enumerate(SHOP)], "id int, title string"
    )
    closed = ml.ClosedItemsets(itemsCol="words", minCount=2, output="features", predictionCol="features")
    fitted = Pipeline(stages=[Tokenizer(inputCol="title", outputCol="words"), closed]).fit(titles)
    fitted.save(str(tmp_path / "fitted"))
    fitted.stages[1].close()
    loaded = PipelineModel.load(str(tmp_path / "fitted"))
    expected = sm.closed(SHOP, min_count=2).transform(SHOP, output="features").toarray().tolist()
    assert [vector.toArray().tolist() for vector in by_id(loaded.transform(titles))] == expected
    assert loaded.stages[1].uid == closed.uid
    loaded.stages[1].close()


@pytest.mark.spark
def test_estimators_and_models_are_saved_over_each_other_on_connect(connect, tmp_path):
    path, estimator = str(tmp_path / "stage"), ml.DOFIA(itemsCol="cart", k=None, exclude=["d"])
    estimator.write().session(connect).save(path)
    loaded = ml.DOFIA.read().session(connect).load(path)
    assert (loaded.uid, loaded.extractParamMap()) == (estimator.uid, estimator.extractParamMap())
    with pytest.raises(sm.InputError, match="DOFIA, not a MINI"):
        ml.MINI.read().session(connect).load(path)

    model = loaded.fit(baskets_on(connect))
    with pytest.raises(sm.OptionError, match="exists"):
        model.save(path)
    model.write().overwrite().save(path)
    model.close()
    again = ml.DOFIAModel.read().session(connect).load(path)
    assert again.extractParamMap() == model.extractParamMap()
    assert rows_of(again.result) == rows_of(sm.load(path)) == rows_of(sm.dofia(SHOP, None, exclude="d"))
    again.close()


@pytest.mark.spark
def test_a_model_of_format_1_is_of_the_paper_s_null_model(spark):
    """The folder was written by version 0.1.0. Never write it again."""
    model = ml.MINIModel.load(str(Path(__file__).parent / "mini_model_format_1"))
    assert (model.getNullModel(), model.report.options["null_model"], model.getK()) == ("paper", "paper", 2)
    assert [(row["items"], row["count"]) for row in rows_of(model.result)] == [
        (["egg", "ham"], 15),
        (["jam", "tea"], 20),
    ]
    assert "also" not in model.patterns.columns
    model.close()


@pytest.mark.spark
@pytest.mark.parametrize("null_model", ["margins", "paper"])
def test_mini_takes_its_null_model(spark, null_model):
    model = ml.MINI(itemsCol="cart", nullModel=null_model, significance=None, k=2).fit(baskets_on(spark))
    assert rows_of(model.result) == rows_of(sm.mini(SHOP, 2, null_model=null_model, significance=None))
    assert ml.MINI().getNullModel() == "margins"
