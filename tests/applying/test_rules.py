"""Association rules in process, against brute force and mlxtend."""

import gzip
import math
from dataclasses import replace

import mpmath
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import spark_mining as sm
from spark_mining.backends import backend_for
from spark_mining.data.query import Constraints
from spark_mining.miners.rules import Rules
from spark_mining.miners.rules import derivation as cuts
from spark_mining.miners.rules.derivation import Derivation
from tests.applying import naive
from tests.comparing import assert_close, rows_of

SHOP = [["a", "b"], ["a", "b", "c"], ["a", "c"], ["b", "c"], ["a", "b", "c"], ["d"]]


def assert_rules(result, expected):
    rows = rows_of(result)
    assert [list(row) for row in rows] == [list(row) for row in expected]
    for row, wanted in zip(rows, expected, strict=True):
        assert_close(row, wanted)
    assert len(result) == len(expected)


def random_options(chance, alphabet):
    first, second, third, fourth = chance.sample(alphabet, 4)
    choices = {
        "max_consequent_size": chance.choice([2, None]),
        "min_size": chance.randint(1, 4),
        "max_size": chance.randint(4, 5),
        "must_contain": [first],
        "antecedent_contains": [second],
        "consequent_contains": [third],
        "exclude": [fourth],
        "within": [first, second, third, fourth],
        "max_basket_size": 5,
    }
    options = {name: value for name, value in choices.items() if chance.random() < 0.25}
    return options | {"min_count": chance.randint(1, 3), "min_confidence": chance.choice([0, 0.5, 0.6, 1])}


def test_rules_equal_brute_force_under_every_constraint():
    found = 0
    for seed in range(100):
        chance, alphabet, baskets = naive.random_baskets(seed)
        options = random_options(chance, alphabet)
        expected = naive.rules(baskets, **options)
        assert_rules(sm.rules(baskets, allow_empty=True, **options), expected)
        found += bool(expected)
    assert found > 65


def test_small_batches_give_the_same_rules(monkeypatch):
    monkeypatch.setattr(cuts, "CELLS_PER_BATCH", 12)
    baskets = naive.random_baskets(5)[2]
    options = {"min_count": 1, "max_consequent_size": None, "min_size": 3}
    assert_rules(sm.rules(baskets, **options), naive.rules(baskets, **options))


@pytest.mark.parametrize("options", [{}, {"consequent_contains": ["a"]}, {"min_size": 3}])
def test_each_group_has_its_own_counts(options):
    groups = {(None, 1): SHOP[1:], ("x", None): SHOP[:3] * 2, ("x", 1): SHOP, ("y", 1): [["q"]]}
    rows = [(*key, basket) for key, baskets in reversed(groups.items()) for basket in baskets]
    frame = pd.DataFrame(rows, columns=["shop", "day", "items"]).astype({"day": "Int64"})
    expected = [
        {"shop": shop, "day": day} | rule
        for (shop, day), baskets in groups.items()
        for rule in naive.rules(baskets, min_support=0.3, **options)
    ]
    assert_rules(sm.rules(frame, group_by=["shop", "day"], min_support=0.3, **options), expected)


@pytest.mark.parametrize("measure", ["confidence", "lift", "leverage", "conviction", "log10_p"])
def test_each_limit_is_inclusive(measure):
    baskets = naive.random_baskets(7, most=40)[2]
    every = rows_of(sm.rules(baskets, 0, min_count=2))
    values = sorted({rule[measure] for rule in every})
    for limit in (values[1], values[len(values) // 2], values[-2]):
        if measure == "log10_p":
            options, expected = {"max_log10_p": limit}, [rule for rule in every if rule[measure] <= limit]
        else:
            options, expected = {f"min_{measure}": limit}, [rule for rule in every if rule[measure] >= limit]
        assert rows_of(sm.rules(baskets, **{"min_confidence": 0, "min_count": 2} | options)) == expected
        assert 0 < len(expected) < len(every)


def test_the_p_value_is_accurate_far_out():
    baskets = [[1, 2]] * 3000 + [[1]] * 20 + [[3]] * 100_000
    rule = rows_of(sm.rules(baskets, consequent_contains=2))[0]
    rate = mpmath.mpf(3000) / len(baskets)
    tail = sum(mpmath.binomial(3020, k) * rate**k * (1 - rate) ** (3020 - k) for k in range(3000, 3021))
    assert rule["log10_p"] < -4000
    assert math.isclose(rule["log10_p"], mpmath.log10(tail), rel_tol=1e-12)


def test_a_required_item_prunes_the_search():
    """Without it there would be 2^60 itemsets."""
    baskets = [list(range(60))] * 3 + [[0, 1, 100]] * 2
    result = sm.rules(baskets, 0, min_count=2, consequent_contains=100, max_patterns=100)
    assert [(rule["antecedent"], rule["antecedent_count"]) for rule in rows_of(result)] == [
        ([0], 5),
        ([0, 1], 5),
        ([1], 5),
    ]


def test_required_items_are_spelled_as_the_datas_are():
    titles = pd.DataFrame({"title": ["Oil Prices", "The price of OIL", "oil prices"]})
    rules = rows_of(sm.rules(titles, text="title", antecedent_contains="Oil"))
    assert [(rule["antecedent"], rule["consequent"]) for rule in rules] == [(["oil"], ["prices"])]
    assert [rule["consequent"] for rule in rows_of(sm.rules([[7, 8]] * 2, consequent_contains="7"))] == [[7]]


def test_a_search_cut_short_gives_some_of_the_true_rules():
    baskets = naive.random_baskets(7, most=40)[2]
    mined = sm.frequent(baskets, min_count=2).mined
    found = mined.rows.filter(pc.greater(pc.list_value_length(mined.rows["items"]), 1))[::2]
    partial = replace(mined, rows=found, report=replace(mined.report, complete=False))
    derivation = Derivation(Rules(min_confidence=0), Constraints(min_count=2), 10_000)
    table = pa.table({"items": baskets})
    rules = derivation.derive(backend_for(table), partial, table, None)[0].to_pylist()
    every = rows_of(sm.rules(baskets, 0, min_count=2))
    assert 0 < len(rules) < len(every)
    assert rules == [rule for rule in every if rule in rules]


def test_the_report_is_of_rules_and_of_what_was_asked():
    report = sm.rules(iter(SHOP), 0.7, min_count=2, antecedent_contains="a", min_size=2).report
    assert (report.miner, report.patterns, report.baskets) == ("rules", 2, 6)
    assert (report.options["min_size"], report.options["must_contain"]) == (2, ())
    assert report.options["antecedent_contains"] == ("a",)


def test_no_rules_have_the_usual_columns_and_a_reason():
    result = sm.rules(SHOP, 1.0, min_count=2)
    assert result.to_arrow().schema == sm.rules(SHOP, min_count=2).to_arrow().schema
    assert len(result.patterns) == 0
    assert "min_confidence" in result.report.notes[-1]


def test_too_many_rules_are_refused():
    with pytest.raises(sm.LimitError, match="more than 100 rules"):
        sm.rules([list(range(6))], min_count=1, max_consequent_size=None, max_patterns=100)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"min_confidence": 1.5}, "min_confidence"),
        ({"max_log10_p": 0.05}, "max_log10_p"),
        ({"min_leverage": "high"}, "min_leverage"),
        ({"min_lift": -1}, "min_lift"),
        ({"max_size": 1}, "max_size"),
        ({"consequent_contains": ["a", "b"]}, "max_consequent_size"),
        ({"antecedent_contains": "a", "consequent_contains": "a"}, "both"),
        ({"antecedent_contains": "a", "exclude": "a"}, "antecedent_contains"),
        ({"min_confidense": 0.5}, "Did you mean `min_confidence`"),
    ],
)
def test_bad_options_are_named(options, named):
    with pytest.raises(sm.OptionError, match=named):
        sm.rules(SHOP, **options)


@pytest.mark.parametrize(
    ("name", "separator", "support"),
    [("groceries.csv", ",", 0.003), ("retail.dat", None, 0.007), ("mushroom.dat", None, 0.4)],
)
@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning:mlxtend")
def test_measures_agree_with_mlxtend(data_folder, name, separator, support):
    patterns = pytest.importorskip("mlxtend.frequent_patterns")
    with gzip.open(data_folder / f"{name}.gz", "rt") as lines:
        baskets = [line.strip().split(separator) for line in lines]
    cells = pd.Series(baskets).explode()
    cells = cells[cells.map(cells.value_counts()) >= support * len(baskets) / 2]
    codes, labels = pd.factorize(cells)
    flags = np.zeros((len(baskets), len(labels)), bool)
    flags[cells.index, codes] = True
    itemsets = patterns.apriori(
        pd.DataFrame(flags, columns=labels), support, use_colnames=True, low_memory=True
    )
    theirs = patterns.association_rules(itemsets, metric="confidence", min_threshold=0)
    theirs.index = list(zip(theirs["antecedents"], theirs["consequents"], strict=True))

    ours = rows_of(sm.rules(baskets, 0, min_support=support, max_consequent_size=None))
    keys = [(frozenset(rule["antecedent"]), frozenset(rule["consequent"])) for rule in ours]
    assert len(keys) == len(theirs) > 500
    theirs = theirs.iloc[theirs.index.get_indexer(keys)]
    assert list(theirs.index) == keys
    for measure in ("support", "confidence", "lift", "leverage", "conviction"):
        np.testing.assert_allclose([rule[measure] for rule in ours], theirs[measure], rtol=1e-9, atol=1e-12)
