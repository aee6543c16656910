"""Hypothesis strategies for baskets and options, drawn to provoke ties and edge cases.

    @seeded(200)
    @given(cases("dofia"))
    def test_dofia(case):
        assert_same(sm.dofia(case.baskets, **case.options), oracle.dofia(case.baskets, **case.options))

Runs are derandomised. SPARK_MINING_FUZZ=50 draws fifty times the examples instead, from a fresh seed.
"""

import os
import random
from typing import NamedTuple

from hypothesis import HealthCheck, assume, settings
from hypothesis import strategies as st

from tests import oracle

MINERS = ("closed", "maximal", "frequent", "dofia", "mini")
FUZZ = int(os.environ.get("SPARK_MINING_FUZZ", "0"))

# Each sorts differently by value, as text, by case and in UTF-16.
INTEGERS = (10, 2, 0, -1, 33, 100, 7, 2**40, 9, -20, 1, 64)
WORDS = ("b", "a", "Z", "é", "ab", "10", "9", "\U0001f34e", "\uff21", "a b", "B", "NA")


class Case(NamedTuple):
    baskets: list
    options: dict


def seeded(examples):
    return settings(
        max_examples=examples * max(FUZZ, 1),
        derandomize=not FUZZ,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def alphabets(least=1, most=7):
    sizes = st.sampled_from([*range(most, least - 1, -1), most, most - 1])
    return st.builds(lambda labels, size: labels[:size], st.sampled_from([INTEGERS, WORDS]), sizes)


def subsets(alphabet):
    masks = st.integers(0, 2 ** len(alphabet) - 1)
    return masks.map(lambda mask: [item for bit, item in enumerate(alphabet) if mask >> bit & 1])


@st.composite
def small_baskets(draw, alphabet):
    """Up to about 25 baskets, with copies, empty baskets, repeats, twin items and a universal item."""
    size = draw(st.integers(1, 12))
    rows = draw(st.lists(subsets(alphabet), min_size=size, max_size=size))
    rows += draw(st.lists(st.sampled_from([*rows, []]), max_size=12))
    oddities = draw(st.sets(st.sampled_from(["twins", "mirror", "universal", "repeats"]), max_size=2))
    first, last = alphabet[0], alphabet[-1]
    if "twins" in oddities:
        rows = [[item for item in row if item != last] + [last] * (first in row) for row in rows]
    if "mirror" in oddities:  # Every itemset then ties with its mirror image.
        mirror = dict(zip(alphabet, reversed(alphabet), strict=True))
        rows = rows[:12] + [[mirror[item] for item in row] for row in rows[:12]]
    if "universal" in oddities:
        rows = [[*row, alphabet[len(alphabet) // 2]] for row in rows]
    if "repeats" in oddities:
        rows = [row + row[:2] for row in rows]
        rows += [[]] * (len(set(map(len, rows))) == 1)  # Or else they would be taken for a matrix.
    return rows if any(rows) else [*rows, [first]]


@st.composite
def themed_baskets(draw, alphabet, sizes=(12, 20, 40), rare_items=(0, 6, 30)):
    """Noisy copies of a few themes. Items seen only once vary the lengths without adding itemsets."""
    themes = draw(st.lists(subsets(alphabet), min_size=1, max_size=5))
    size = draw(st.sampled_from(sizes))
    kept = draw(st.sampled_from([0.9, 1.0, 0.7]))
    noise = draw(st.sampled_from([0.2, 0.0, 0.05, 0.5, 0.85]))
    padding = draw(st.sampled_from(rare_items))
    generator = random.Random(draw(st.integers(0, 2**16)))
    label = type(alphabet[0])
    rows = []
    for number in range(size):
        theme = generator.choice(themes)
        row = [item for item in alphabet if generator.random() < (kept if item in theme else noise)]
        rare = int(padding * generator.random() ** 4)
        rows.append(row + [label(1000 * (number + 1) + each) for each in range(rare)])
    return rows if any(rows) else [*rows, [alphabet[0]]]


def some_of(draw, choices):
    """Each option is left to its default about half of the time."""
    return {name: draw(values) for name, values in choices.items() if draw(st.booleans())}


@st.composite
def thresholds(draw, baskets, lowest=1):
    n = len(baskets)
    counts = st.sampled_from([2, lowest, 3, *(max(2, n // share) for share in (20, 10, 5, 3, 2)), max(n, 2)])
    supports = st.sampled_from([0.1, 0.2, 0.28, 0.07, 1 / 3, 0.5, 1.0]) | counts.map(lambda c: min(c / n, 1))
    supports = supports.filter(lambda support: support * n > lowest - 1)
    choices = [{"min_count": counts}] * 3 + [{"min_support": supports}, {}]
    return draw(st.fixed_dictionaries(draw(st.sampled_from(choices))))


@st.composite
def constraints(draw, alphabet):
    few = st.lists(st.sampled_from(alphabet), min_size=1, max_size=2, unique=True)
    choices = {
        "min_size": st.integers(2, 4),
        "max_size": st.integers(1, 4),
        "must_contain": few,
        "within": subsets(alphabet) | few.map(lambda out: [item for item in alphabet if item not in out]),
        "exclude": few,
        "max_basket_size": st.integers(3, 6),
    }
    names = draw(st.lists(st.sampled_from(list(choices)), max_size=3, unique=True))
    chosen = {name: draw(choices[name]) for name in names}
    if "max_size" in chosen:
        chosen["max_size"] = max(chosen["max_size"], chosen.get("min_size", 1))
    if "exclude" in chosen:
        chosen["exclude"] = [item for item in chosen["exclude"] if item not in chosen.get("must_contain", ())]
    return chosen


@st.composite
def dofia_scoring(draw):
    return some_of(
        draw,
        {
            "min_occupancy": st.sampled_from([0.5, 0.25, 0.3, 1 / 3, 0.4, 0.6, 2 / 3, 0.75, 1.0]),
            "occupancy_weight": st.sampled_from([0.0, 1.0, 0.1, 0.5, 2.0, 1e-12, 1e12]),
            "occupancy": st.just("arithmetic"),
            "quality": st.sampled_from(["f1", "product", "occupancy"]),
            "closed_only": st.just(True),
            "bound": st.sampled_from(["efficient", "tightest", "interval", "none"]),
            "interval_length": st.integers(1, 3),
        },
    )


@st.composite
def miner_options(draw, miner):
    if miner == "dofia":
        return {"k": draw(st.sampled_from([5, 1, 2, 3, 10, 40, None]))} | draw(dofia_scoring())
    if miner == "mini":
        limits = {"max_candidates": st.integers(1, 12), "max_steps": st.integers(0, 15)}
        return {
            "k": draw(st.sampled_from([6, 1, 2, 3, 20])),
            "null_model": draw(st.sampled_from(["margins", "margins", "paper"])),
            "significance": draw(st.sampled_from([None, None, None, 1.0, 0.5, 0.05])),
            **(some_of(draw, limits) if draw(st.booleans()) else {}),
        }
    return {}


@st.composite
def cases_over(draw, miner, alphabet, baskets, lowest_count):
    shared = draw(thresholds(baskets, lowest_count)) | draw(constraints(alphabet))
    # Left alone, half of all draws would have next to no result. One in eight of those is enough.
    assume(len(oracle.closed(baskets, **shared)) > 3 or len(repr((baskets, shared))) % 8 == 0)
    return Case(baskets, shared | draw(miner_options(miner)))


@st.composite
def cases(draw, miner):
    """Small baskets, and options that both the product and the oracle take."""
    alphabet = draw(alphabets())
    themed = draw(st.sampled_from([False, miner == "mini", True]))
    baskets = draw(themed_baskets(alphabet) if themed else small_baskets(alphabet))
    return draw(cases_over(miner, alphabet, baskets, lowest_count=2 if themed else 1))


@st.composite
def medium_cases(draw, miner, sizes=(63, 65, 129, 255, 257, 600, 2000)):
    """Many baskets over few items, in numbers on both sides of those where the search changes its form."""
    alphabet = draw(alphabets(least=5, most=6 if miner == "mini" else 10))
    sizes = [size for size in sizes if size < 1000 or miner != "mini"]  # Its oracle visits every cell.
    return draw(cases_over(miner, alphabet, draw(themed_baskets(alphabet, sizes)), lowest_count=2))


@st.composite
def schedules(draw):
    """Ways to divide the work, none of which may change a result. A budget of 1 hands back every node."""
    choices = {"threads": st.integers(1, 3), "tasks": st.sampled_from([1, 2, 5, 64])}
    return some_of(draw, choices | {"task_budget": st.sampled_from([1, 1, 300, 5000])})
