"""Recommendation and its evaluation, in process."""

import math
import random
from unittest.mock import patch

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import spark_mining as sm
from scripts.planting import planted_baskets
from spark_mining.kernels.offers import _cut
from spark_mining.miners.recommend import answers
from tests import oracle
from tests.comparing import assert_close, rows_of
from tests.engine.worked import TABLE_2, TABLE_2_OPTIONS
from tests.strategies import cases, seeded

COLUMNS = ["items", "count", "support", "occupancy", "quality"]
MEASURES = ["precision", "recall", "f1"]

methods = st.sampled_from(["dofia", "dofia", "maximal"])
# No shortlist, the usual ones, and some so short that they prove only a part of the answers.
shortlists = st.sampled_from([(2, 5), answers.SHORTLISTS, (8,), ()])
# With so little work, a shared walk gives way to a walk for each request.
ways = st.tuples(shortlists, st.sampled_from([answers.WORK_TOGETHER, 1]))


def answered_by(sizes, work_together=answers.WORK_TOGETHER):
    return patch.multiple(answers, SHORTLISTS=sizes, WORK_TOGETHER=work_together, LEAST_SHORTLISTED=0)


def without_k(options):
    return {name: value for name, value in options.items() if name != "k"}


def offers_over(baskets, number):
    generator = random.Random(number)
    items = sorted({item for basket in baskets for item in basket})
    unseen = type(items[0])(999)
    shares = generator.choices([0.4, 0.7, 0.9, 1], k=number)
    offers = [[item for item in [unseen, *items] if generator.random() < share] for share in shares]
    return [generator.sample(offer, len(offer)) for offer in generator.choices(offers, k=number)]


def recommended(result):
    return result.to_arrow()["items"].to_pylist()


def measures(evaluation):
    return {name: getattr(evaluation, name) for name in MEASURES}


@seeded(60)
@given(cases("dofia"), methods, ways)
def test_recommendations_equal_the_oracle(case, method, way):
    options, queries = without_k(case.options), [*offers_over(case.baskets, 12), [], None]
    with answered_by(*way):
        rows = rows_of(sm.recommend(case.baskets, queries, method, allow_empty=True, **options))
    assert [row["query"] for row in rows] == queries
    for row, expected in zip(rows, oracle.recommend(case.baskets, queries, method, **options), strict=True):
        assert_close(row, expected or dict.fromkeys(COLUMNS))


@seeded(60)
@given(cases("dofia"), methods, ways, st.booleans(), st.lists(st.sampled_from([0, 0.1, 2.5]), max_size=3))
def test_evaluations_equal_the_oracle(case, method, way, has_offers, weights):
    baskets, options = case.baskets, without_k(case.options)
    remaining = oracle.clean(baskets, options.get("exclude", ()), options.get("max_basket_size"))
    assume(remaining)
    options["weights"] = dict(zip(sorted(set().union(*remaining)), weights, strict=False))
    offers = offers_over(baskets, len(baskets))
    table = pa.table({"items": baskets, "offer": offers})
    with answered_by(*way):
        evaluation = sm.evaluate(table, method, "offer" if has_offers else None, **options)
    expected = oracle.evaluate(baskets, method, offers if has_offers else None, **options)
    assert_close(measures(evaluation), expected)
    assert_close(rows_of(evaluation)[0], expected | {"baskets": len(remaining)})


@pytest.mark.parametrize(
    "options",
    [{}, {"min_occupancy": 0.3, "occupancy": "arithmetic"}, {"method": "maximal"}, {"max_size": 2}],
)
def test_shortlists_and_shared_walks_change_no_answer_on_larger_data(options):
    baskets, _ = planted_baskets(seed=3, baskets=250)
    queries = [first + second for first, second in zip(baskets, baskets[::-1], strict=True)]

    def run():
        evaluation = sm.evaluate(baskets, min_count=4, **options)
        return rows_of(sm.recommend(baskets, queries, min_count=4, **options)), rows_of(evaluation)

    with answered_by((), 1):
        one_by_one = run()
    assert run() == one_by_one
    for sizes in ((), (3,)):
        with answered_by(sizes):
            assert run() == one_by_one


@pytest.mark.parametrize("occupancy", ["harmonic", "arithmetic"])
@pytest.mark.parametrize("min_occupancy", [0, 0.7])
def test_leaving_out_a_long_basket_can_lift_an_itemset_past_the_shortlist(occupancy, min_occupancy):
    """{1, 2} ranks low while the long basket counts, and first without it."""
    rivals = [
        [*range(10 * rival, 10 * rival + 9 - rival), -9 * rival - copy]
        for rival in (1, 2, 3)
        for copy in range(3)
    ]
    baskets = [*rivals, [1, 2], [1, 2], [1, 2, *range(100, 200)]]
    options = {"occupancy": occupancy, "min_occupancy": min_occupancy, "min_count": 2}
    with answered_by((2,)):
        assert_close(measures(sm.evaluate(baskets, **options)), oracle.evaluate(baskets, **options))


def test_a_recommendation_can_lie_outside_the_global_top_1000():
    history = [list(range(20))] * 50 + [[100, 101, *range(10 * row, 10 * row + 8)] for row in range(20, 25)]
    assert [100, 101] not in recommended(sm.dofia(history, 100_000))
    queries = [[100, 101, 200 + row] for row in range(50)] + [list(range(row, 20)) for row in range(15)]
    expected = [[100, 101]] * 50 + queries[50:]
    assert recommended(sm.recommend(history, queries)) == expected


@pytest.mark.parametrize("method", ["dofia", "maximal"])
def test_a_long_offer_does_not_explode(method):
    history, offers = [list(range(400))] * 3, [list(range(first, 400)) for first in range(8)]
    assert recommended(sm.recommend(history, offers, method, time_limit=60)) == offers
    limited = sm.recommend(history, offers, method, max_size=5, time_limit=60)
    assert recommended(limited) == [offer[:5] for offer in offers]
    assert sm.evaluate(history, method, time_limit=60).f1 == 1


def test_cutting_has_one_signature():
    sm.recommend(TABLE_2, [["a"], ["a", "b"]])
    with answered_by((2,)):
        sm.evaluate(planted_baskets(seed=3, baskets=50)[0], min_count=1)
    assert len(_cut.signatures) == 1


def test_table_2_of_the_paper():
    queries = [list("abcd"), list("bcd"), list("cd"), ["d"]]
    assert recommended(sm.recommend(TABLE_2, queries, **TABLE_2_OPTIONS)) == [["a", "b"], ["b"], ["c"], None]
    largest = sm.recommend(TABLE_2, queries, "maximal", **TABLE_2_OPTIONS)
    assert recommended(largest) == [["a", "b", "c"], ["b", "c"], ["c"], ["d"]]
    assert any("`min_occupancy`" in note for note in largest.report.notes)


def test_the_held_out_basket_leaves_every_count():
    # Were it counted, each pair would be frequent and match itself.
    assert sm.evaluate([[1, 2], [1, 2], [3, 4], [3, 4]], min_count=2, exclude=[3, 4]).f1 == 0
    # Two of the other four baskets reach a support of 0.5, where two of five would not.
    assert sm.evaluate([[1], [1], [1], [2], [3]], min_support=0.5).f1 == pytest.approx(3 / 5)


def test_groups_have_their_own_histories_and_scores():
    sites = {"a": TABLE_2, None: [["x", "b"]] * 3 + [["b"]], "c": [["b"]]}
    rows = [{"site": site, "items": basket} for site, baskets in sites.items() for basket in baskets]
    history = pa.Table.from_pylist(random.Random(0).sample(rows, len(rows)))
    queries = pa.table({"site": [None, "a", "new", "c", "a"], "items": [["a", "b", "x"]] * 4 + [["c"]]})
    result = sm.recommend(history, queries, group_by="site")
    assert recommended(result) == [["b", "x"], ["a", "b"], None, None, ["c"]]
    assert result.report.counters == {"queries": 5, "answered": 3}

    evaluation = sm.evaluate(history, group_by="site")
    assert len(evaluation) == 3
    for row in rows_of(evaluation):
        assert_close(row, oracle.evaluate(sites[row["site"]]) | {"baskets": len(sites[row["site"]])})
    overall = sum(row["f1"] * row["baskets"] for row in rows_of(evaluation)) / len(rows)
    assert evaluation.f1 == pytest.approx(overall)


def test_queries_keep_their_own_columns():
    queries = pd.DataFrame(
        {"clips": [["b", "a"], ["z"]], "url": ["/one", "/two"]}, pd.Index([7, 9], name="page")
    )
    frame = sm.recommend(pd.DataFrame({"clips": TABLE_2}), queries, item_list="clips").patterns
    assert list(frame.columns) == ["page", "url", "query", *COLUMNS]
    assert (frame["page"].tolist(), frame["query"][0], frame["items"][0]) == ([7, 9], ["b", "a"], ["a", "b"])
    assert frame["count"].isna().tolist() == [False, True]


def test_a_long_history_takes_long_queries_or_lists():
    lines = pd.DataFrame(
        [(n, item) for n, basket in enumerate(TABLE_2) for item in basket], columns=["id", "clip"]
    )
    rows = rows_of(sm.recommend(lines, lines[lines["id"] < 2], basket="id", item="clip"))
    assert {row["id"]: row["items"] for row in rows} == {0: ["b", "c"], 1: ["a", "b"]}
    assert recommended(sm.recommend(lines, [["a", "b"]], basket="id", item="clip")) == [["a", "b"]]


def test_offers_and_weights_written_as_text(tmp_path):
    baskets, offers = [[1, 2], [1, 2], [1, 2, 3], [1, 3]], [[1, 2, 3], [1, 2], [2, 3], [1, 3]]
    cells = {"chosen": baskets, "shown": offers}
    frame = pd.DataFrame(
        {name: [" ".join(map(str, each)) for each in lists] for name, lists in cells.items()}
    )
    frame.to_csv(tmp_path / "log.csv", index=False)
    history = sm.read(tmp_path / "log.csv", item_list="chosen", item_separator=" ")
    evaluation = sm.evaluate(history, available="shown", weights={"3": 4})
    assert_close(measures(evaluation), oracle.evaluate(baskets, available=offers, weights={3: 4}))


def test_no_queries_and_no_history():
    assert sm.recommend(TABLE_2, []).to_arrow().column_names == ["query", *COLUMNS]
    with pytest.raises(sm.InputError, match="no baskets"):
        sm.recommend([], [["a"]])
    assert recommended(sm.recommend([], [["a"]], allow_empty=True)) == [None]
    assert math.isnan(sm.evaluate([], allow_empty=True).f1)
    nothing = pa.table({"site": ["a"], "items": [["a"]]})[:0]
    assert rows_of(sm.evaluate(nothing, group_by="site", allow_empty=True)) == []


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"method": "best"}, "`method`"),
        ({"k": 3}, "`k`"),
        ({"available": "items"}, "baskets themselves"),
        ({"available": [["a"]]}, "`available`"),
        ({"available": "missing"}, "missing"),
        ({"weights": [1, 2]}, "`weights`"),
        ({"weights": {"a": -1}}, "`weights`"),
        ({"weights": {"A": 2}}, "`weights`"),
        ({"min_ocupancy": 0.5}, "`min_occupancy`"),
    ],
)
def test_a_bad_option_is_named(options, named):
    with pytest.raises(sm.MiningError, match=named):
        sm.evaluate(pa.table({"items": TABLE_2}), **options)


@pytest.mark.parametrize("name", ["shipping", "max_patterns", "task_budget", "checkpoint"])
def test_options_that_would_do_nothing_are_refused(name):
    option = {name: {"shipping": "shuffled", "checkpoint": "saved"}.get(name, 5)}
    with pytest.raises(sm.OptionError, match=f"`{name}` does not apply to recommend"):
        sm.recommend(TABLE_2, TABLE_2, **option)
    with pytest.raises(sm.OptionError, match=f"`{name}` does not apply to evaluate"):
        sm.evaluate(TABLE_2, **option)


def test_queries_that_could_only_mislead_are_refused():
    with pytest.raises(sm.InputError, match="type"):
        sm.recommend([[1, 2]] * 2, [["1", "2"]])
    with pytest.raises(sm.OptionError, match="'count'"):
        sm.recommend(TABLE_2, pa.table({"count": [1], "items": [["a"]]}))


def test_a_time_limit_is_an_error_as_a_missing_answer_would_read_as_none():
    with pytest.raises(sm.LimitError, match="`time_limit`"):
        sm.recommend(TABLE_2, [["a", "b"]], time_limit=1e-9)


@pytest.mark.parametrize("option", [{"ignore_case": True}, {"text": "line"}], ids=str)
def test_weights_and_offers_are_spelled_as_the_history_is(option):
    baskets = [["Milk", "bun"], ["Milk", "bun"], ["Milk", "cod"], ["bun", "cod"], ["bun"]]
    lowered = [[item.lower() for item in basket] for basket in baskets]
    column = {"line": list(map(" ".join, baskets))} if "text" in option else {"items": baskets}
    history = pa.table(column | {"shown": [["MILK", "bun", "cod"]] * 5})
    options = option | {"min_count": 1} | ({"stop_words": ["the"]} if "text" in option else {})
    words = pa.table({"items": lowered})
    expected = measures(sm.evaluate(words, weights={"milk": 9, "bun": 1}, min_count=1))
    assert (
        measures(sm.evaluate(history, available="shown", weights={"Milk": 9, "bun": 1}, **options))
        == expected
    )
    with pytest.raises(sm.OptionError, match="two spellings of 'milk'"):
        sm.evaluate(history, weights={"Milk": 9, "milk": 1}, **options)
