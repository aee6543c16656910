"""Rules, matches and suggestions by brute force, and small random baskets to try them on."""

import math
import random
from fractions import Fraction
from itertools import combinations

from tests import oracle

ALPHABETS = ([0, 1, 2, 3, 10, 25, -4], ["a", "B", "ab", "é", "z z", "10", "9"])


def random_baskets(seed, most=25):
    chance = random.Random(seed)
    alphabet = chance.choice(ALPHABETS)
    density = chance.choice([0.25, 0.5, 0.8])
    baskets = [
        [item for item in alphabet if chance.random() < density] for _ in range(chance.randint(2, most))
    ]
    return chance, alphabet, [chance.sample(basket * 2, len(basket) * 2) for basket in [*baskets, alphabet]]


def rules(
    baskets,
    min_confidence=0.5,
    antecedent_contains=(),
    consequent_contains=(),
    max_consequent_size=1,
    **constraints,
):
    sets = oracle.clean(baskets, constraints.get("exclude", ()), constraints.get("max_basket_size"))
    found = []
    for row in oracle.frequent(baskets, **constraints):
        items = row["items"]
        for size in range(1, min(len(items) - 1, max_consequent_size or len(items)) + 1):
            for right in combinations(items, size):
                left = [item for item in items if item not in right]
                if set(antecedent_contains) <= set(left) and set(consequent_contains) <= set(right):
                    found.append(_rule(sets, left, list(right), row["count"]))
    found = [rule for rule in found if rule["confidence"] >= min_confidence]
    return sorted(found, key=lambda r: (-r["confidence"], -r["count"], r["antecedent"], r["consequent"]))


def _rule(sets, left, right, both):
    n, x, y = len(sets), *(sum(set(side) <= set(basket) for basket in sets) for side in (left, right))
    confidence, rate = Fraction(both, x), Fraction(y, n)
    tail = sum(math.comb(x, k) * rate**k * (1 - rate) ** (x - k) for k in range(both, x + 1))
    return {
        "antecedent": left,
        "consequent": right,
        "count": both,
        "support": both / n,
        "confidence": float(confidence),
        "lift": float(confidence / rate),
        "leverage": float(Fraction(both, n) - Fraction(x, n) * rate),
        "conviction": float((1 - rate) / (1 - confidence)) if confidence < 1 else math.inf,
        "log10_p": math.log10(tail),
        "antecedent_count": x,
        "consequent_count": y,
    }


def items_of(row):
    return row["items"] if "items" in row else row["antecedent"] + row["consequent"]


def held(patterns, basket, **group):
    return [
        position
        for position, row in enumerate(patterns)
        if set(items_of(row)) <= set(basket or ()) and group.items() <= row.items()
    ]


def suggestions(patterns, basket, n, weight, **group):
    """(item, score, pattern id), best first."""
    basket, offers = set(basket or ()), []
    for position, row in enumerate(patterns):
        if not group.items() <= row.items():
            continue
        if "items" in row:
            offered, share = row["items"], len(basket & set(row["items"])) / len(row["items"])
        else:
            offered, share = row["consequent"], set(row["antecedent"]) <= basket
        offers += [(-weight(row) * share, position, item) for item in offered if share and item not in basket]
    best = {}
    for score, position, item in sorted(offers):
        best.setdefault(item, (item, -score, position))
    return list(best.values())[:n]
