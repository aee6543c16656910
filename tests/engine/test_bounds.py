"""The bounds, as the compiled kernels compute them.

A kernel only ever says whether a subtree can reach a threshold, so a bound's value is found by bisection.
"""

from fractions import Fraction
from itertools import pairwise

import pyarrow as pa
from hypothesis import assume, given
from hypothesis import strategies as st

from spark_mining.data import encoding
from spark_mining.data.cleaning import clean, count_items_in
from spark_mining.data.dataset import BasketRecords
from spark_mining.data.query import Constraints, Query
from spark_mining.miners.dofia import QUALITIES, Dofia
from spark_mining.search.objective import Search
from spark_mining.search.tasks import Branch
from spark_mining.search.walker import Walker
from tests import oracle
from tests.strategies import INTEGERS, seeded, small_baskets, themed_baskets

ALPHABET = INTEGERS[:8]
SLACK = 1e-9


def bound_below(itemset, tail, baskets, min_count, scoring):
    """The highest threshold at which the walker goes on below the node `itemset`, or 0 if it never does."""
    query = Query(Dofia(**scoring), Constraints(min_count=min_count))
    cleaned = clean(BasketRecords(pa.array(baskets, pa.list_(pa.int64()))), query.constraints)
    vocabulary = encoding.choose_vocabulary(count_items_in(cleaned), query.constraints, min_count)
    data = encoding.index(encoding.encode(cleaned, vocabulary), len(vocabulary.labels))
    search = Search.of(query, vocabulary, min_count)
    codes = vocabulary.labels.to_numpy().searchsorted([*itemset, *tail]).astype("int32")
    walker = Walker(data, search.objective.settings(), search.required)

    def goes_on(threshold):
        walker.configure({"threshold": threshold})
        walker.start(Branch(codes[len(itemset) - 1 :], 0, 1, prefix=codes[: len(itemset) - 1]), min_count)
        walker.advance(1)
        walker.take_patterns()
        return walker.hand_back() is not None

    low, high = 0.0, 64.0
    assert not goes_on(high)
    while high - low > SLACK / 10:
        middle = (low + high) / 2
        low, high = (middle, high) if goes_on(middle) else (low, middle)
    return low


@st.composite
def subtrees(draw):
    """Baskets, a threshold, a frequent itemset, and the tail items that cost it baskets but stay frequent."""
    baskets = draw(small_baskets(ALPHABET) | themed_baskets(ALPHABET, sizes=(20, 70, 300)))
    min_count = draw(st.integers(2, max(2, len(baskets) // 8)))
    problem = oracle.Problem(baskets, 0, min_count=min_count)
    roots = [itemset for itemset in problem.holders if len(itemset) <= 2]
    assume(roots)
    itemset = draw(st.sampled_from(roots))
    larger = {item: tuple(sorted((*itemset, item))) for item in ALPHABET if item not in itemset}
    counts = {item: problem.count(each) for item, each in larger.items() if each in problem.holders}
    tail = [item for item, count in counts.items() if count < problem.count(itemset)]
    assume(tail)
    return baskets, min_count, itemset, tail


scorings = st.fixed_dictionaries(
    {
        "min_occupancy": st.sampled_from([0.0, 0.3, 0.5]),
        "occupancy_weight": st.sampled_from([5.0, 0.0, 0.3]),
        "occupancy": st.sampled_from(["harmonic", "arithmetic"]),
        "quality": st.sampled_from(QUALITIES),
        "interval_length": st.integers(2, 4),
    }
)


@seeded(60)
@given(subtrees(), scorings)
def test_each_bound_covers_its_subtree_and_they_are_ordered(subtree, scoring):
    baskets, min_count, itemset, tail = subtree
    allowed = {"must_contain": itemset, "within": [*itemset, *tail], "min_size": len(itemset) + 1}
    best = [row["quality"] for row in oracle.dofia(baskets, 1, min_count=min_count, **allowed, **scoring)]
    values = [float(max(best, default=0))] + [
        bound_below(itemset, tail, baskets, min_count, scoring | {"bound": bound})
        for bound in ("auto", "tightest", "interval", "efficient")
    ]
    assert all(lower <= upper + SLACK for lower, upper in pairwise(values)), values


@seeded(30)
@given(subtrees())
def test_no_bound_is_looser_than_the_paper_prints_it(subtree):
    """Equations 7 and 18. The kernel adds Remark 1, so it may be tighter."""
    baskets, min_count, itemset, tail = subtree
    holders = [basket for basket in oracle.clean(baskets) if basket >= set(itemset)]
    rows = sorted((len(basket), len(basket & set(tail))) for basket in holders)

    def quality(u, v, usable):
        return Fraction(u, len(baskets)) + 5 * Fraction(u * (len(itemset) + v), sum(usable[:u]))

    lengths, extensions = [length for length, _ in rows], sorted((v for _, v in rows), reverse=True)
    efficient = max(quality(u, extensions[u - 1], lengths) for u in range(min_count, len(rows) + 1))
    by_extension = {v: [length for length, extension in rows if extension >= v] for v in range(len(tail) + 1)}
    tightest = max(
        quality(u, v, usable) for v, usable in by_extension.items() for u in range(min_count, len(usable) + 1)
    )
    assert 0 < bound_below(itemset, tail, baskets, min_count, {"bound": "efficient"}) <= efficient + SLACK
    assert 0 < bound_below(itemset, tail, baskets, min_count, {"bound": "tightest"}) <= tightest + SLACK
