"""Every miner by brute force, straight from the definitions.

It imports nothing from the product and shares none of its shortcuts: every frequent itemset is listed,
scores are exact fractions, and MINI visits the data cell by cell. Functions take lists of lists and the
product's keywords, and return one dict a row under the product's column names.
"""

import math
from collections import Counter, defaultdict
from fractions import Fraction
from functools import cache

import mpmath

DIGITS = 50
RANKING_DECIMALS = 9
DOFIA_SUPPORT = 0.005
ITEMSET_SUPPORT = 0.01


def decimal(value):
    return Fraction(str(value))


def is_item(value):
    return value is not None and value == value and value != ""


def clean(baskets, exclude=(), max_basket_size=None):
    sets = [frozenset(filter(is_item, basket)) - set(exclude) for basket in baskets if basket is not None]
    return [basket for basket in sets if max_basket_size is None or len(basket) <= max_basket_size]


def count_for(support, n):
    exactly = [count for count in range(1, n + 1) if count / n == support]
    return exactly[0] if exactly else max(1, math.ceil(decimal(support) * n))


class Problem:
    """Clean baskets, the constraints that all miners share, and every frequent itemset with its baskets."""

    def __init__(
        self,
        baskets,
        default_support,
        *,
        min_support=None,
        min_count=None,
        min_size=1,
        max_size=None,
        must_contain=(),
        within=None,
        exclude=(),
        max_basket_size=None,
    ):
        self.baskets = clean(baskets, exclude, max_basket_size)
        self.counts = Counter(item for basket in self.baskets for item in basket)
        self.n, self.m = len(self.baskets), len(self.counts)
        if min_count is None and min_support is None:
            min_count = max(2, count_for(default_support, self.n))
        self.min_count = min_count or count_for(min_support, self.n)
        self.min_size, self.max_size, self.must_contain = min_size, max_size or math.inf, set(must_contain)
        common = (item for item, count in self.counts.items() if count >= self.min_count)
        self.allowed = sorted(item for item in common if within is None or item in within)
        self.holders, self._holders_of_item = {}, defaultdict(set)
        for t, basket in enumerate(self.baskets):
            for item in basket:
                self._holders_of_item[item].add(t)
        self._list_supersets((), set(range(self.n)), self.allowed)

    def _list_supersets(self, itemset, holders, later_items):
        for position, item in enumerate(later_items):
            remaining = holders & self._holders_of_item[item]
            if len(remaining) >= self.min_count:
                self.holders[(*itemset, item)] = remaining
                self._list_supersets((*itemset, item), remaining, later_items[position + 1 :])

    def _counts_of_frequent_supersets(self, itemset):
        supersets = (tuple(sorted((*itemset, item))) for item in self.allowed if item not in itemset)
        return [len(self.holders[superset]) for superset in supersets if superset in self.holders]

    def frequent(self):
        return [
            itemset
            for itemset in self.holders
            if self.min_size <= len(itemset) <= self.max_size and self.must_contain <= set(itemset)
        ]

    def closed(self):
        return [x for x in self.frequent() if self.count(x) not in self._counts_of_frequent_supersets(x)]

    def maximal(self):
        return [x for x in self.frequent() if not self._counts_of_frequent_supersets(x)]

    def count(self, itemset):
        return len(self.holders[itemset])

    def row(self, itemset):
        count = self.count(itemset)
        return {"items": list(itemset), "count": count, "support": Fraction(count, self.n)}


def tie_break(row):
    return -row["count"], -len(row["items"]), row["items"]


def ranked(rows):
    return [{"rank": rank, **row} for rank, row in enumerate(rows, start=1)]


def frequent(baskets, **constraints):
    problem = Problem(baskets, ITEMSET_SUPPORT, **constraints)
    return [problem.row(itemset) for itemset in problem.frequent()]


def closed(baskets, **constraints):
    problem = Problem(baskets, ITEMSET_SUPPORT, **constraints)
    return [problem.row(itemset) for itemset in problem.closed()]


def maximal(baskets, **constraints):
    problem = Problem(baskets, ITEMSET_SUPPORT, **constraints)
    return [problem.row(itemset) for itemset in problem.maximal()]


# DOFIA


def occupancy_of(size, lengths, kind):
    if kind == "harmonic":
        return Fraction(size * len(lengths), sum(lengths))
    return sum(Fraction(size * times, length) for length, times in Counter(lengths).items()) / len(lengths)


def quality_of(support, occupancy, kind, weight):
    return {
        "sum": support + decimal(weight) * occupancy,
        "f1": 2 * support * occupancy / (support + occupancy),
        "product": support * occupancy,
        "occupancy": occupancy,
    }[kind]


def dofia(
    baskets,
    k=10,
    *,
    min_occupancy=0.0,
    occupancy_weight=5.0,
    occupancy="harmonic",
    quality="sum",
    closed_only=False,
    bound=None,
    interval_length=None,
    **constraints,
):
    """`bound` and `interval_length` are taken and ignored, since they may not change a result."""
    problem = Problem(baskets, DOFIA_SUPPORT, **constraints)
    rows = []
    for itemset in problem.closed() if closed_only else problem.frequent():
        row = problem.row(itemset)
        lengths = [len(problem.baskets[t]) for t in problem.holders[itemset]]
        row["occupancy"] = occupancy_of(len(itemset), lengths, occupancy)
        row["quality"] = quality_of(row["support"], row["occupancy"], quality, occupancy_weight)
        if row["occupancy"] >= decimal(min_occupancy):
            rows.append(row)
    return ranked(sorted(rows, key=lambda row: (-row["quality"], *tie_break(row)))[:k])


def recommend(history, queries, method="dofia", **options):
    """For each query, its best row without `rank`, or None."""
    allowed = options.pop("within", None)
    if method == "maximal":
        options["min_occupancy"], options["closed_only"] = 0, False
    answers = []
    for query in queries:
        offer = [item for item in query or () if allowed is None or item in allowed]
        rows = dofia(history, None, within=offer, **options)
        if method == "maximal":
            rows.sort(key=lambda row: (-len(row["items"]), *tie_break(row)))
        answers.append({name: rows[0][name] for name in rows[0] if name != "rank"} if rows else None)
    return answers


def evaluate(history, method="dofia", available=None, weights=None, **options):
    """Mean leave-one-out precision, recall and F1. `available` holds one list of items a basket."""
    reading = {name: options[name] for name in ("exclude", "max_basket_size") if name in options}
    everything = set().union(*clean(history))
    scores = []
    for position, basket in enumerate(history):
        for truth in clean([basket], **reading):
            offer = everything if available is None else available[position]
            (answer,) = recommend(history[:position] + history[position + 1 :], [offer], method, **options)
            scores.append(overlap_scores(set(answer["items"] if answer else ()), truth, weights or {}))
    means = (sum(column) / Fraction(len(scores)) for column in zip(*scores, strict=True))
    return dict(zip(("precision", "recall", "f1"), means, strict=True))


def overlap_scores(recommended, truth, weights):
    def weigh(items):
        return sum(decimal(weights.get(item, 1)) for item in items)

    if not weigh(recommended & truth):
        return 0, 0, 0
    precision, recall = (weigh(recommended & truth) / weigh(whole) for whole in (recommended, truth))
    return precision, recall, 2 * precision * recall / (precision + recall)


# MINI


def as_real(value):
    return mpmath.mpf(value.numerator) / value.denominator if isinstance(value, Fraction) else value


@cache
def log_tail(k, trials, p):
    """ln P(Binomial(trials, p) >= k), summed term by term. `p` is a Fraction or an mpmath number."""
    if k <= 0 or p == 1:
        return mpmath.mpf(0)
    with mpmath.workdps(DIGITS):
        success, failure = as_real(p), as_real(1 - p)
        if k > trials * success:
            return mpmath.log(falling_sum(k, trials, success, failure))
        return mpmath.log1p(-falling_sum(trials - k + 1, trials, failure, success))


def falling_sum(k, trials, success, failure):
    """A tail that starts beyond the mean, where terms only fall, up to the first that is negligible."""
    term = total = mpmath.binomial(trials, k) * success**k * failure ** (trials - k)
    odds, negligible = success / failure, term * 1e-22
    for successes in range(k, trials):
        term = term * odds * (trials - successes) / (successes + 1)
        total += term
        if term <= negligible:
            break
    return total


def rounded(log_p):
    return round(float(log_p), RANKING_DECIMALS)


def product(factors):
    return math.prod(factor**times for factor, times in Counter(factors).items())


def mean_product(rates, lines, touched, is_covered):
    """The mean over all `lines` (baskets, or items) of a product over the cells that `rates` names.

    A covered cell gives 1, and any other its rate over `lines`. Only `touched` lines have covered cells.
    """
    total = (lines - len(touched)) * product(rates.values())
    for line in touched:
        total += product(lines if is_covered(line, cell) else rate for cell, rate in rates.items())
    return Fraction(total, lines * lines ** len(rates))


def log_p_value(problem, itemset, covered):
    """ln p when the cells `covered`, pairs of basket and item, are present for certain."""
    n, m, holders = problem.n, problem.m, problem.holders[itemset]
    by_basket, by_item = Counter(t for t, _ in covered), Counter(i for _, i in covered)
    item_rates = {i: problem.counts[i] - by_item[i] for i in itemset}
    basket_rates = {t: len(problem.baskets[t]) - by_basket[t] for t in holders}
    p_items = mean_product(item_rates, n, by_basket, lambda t, i: (t, i) in covered)
    p_baskets = mean_product(basket_rates, m, by_item, lambda i, t: (t, i) in covered)
    return max(log_tail(len(holders), n, p_items), log_tail(len(itemset), m, p_baskets))


class Candidate:
    def __init__(self, problem, itemset, significance):
        self.problem, self.itemset, self.row = problem, itemset, problem.row(itemset)
        self.first = self.largest = log_p_value(problem, itemset, frozenset())
        self.picks_seen = 0
        tests = 2 ** len(itemset) * math.comb(problem.m, len(itemset))
        self.cutoff = math.inf if significance is None else math.log(significance) - math.log(tests)

    def key(self):
        return rounded(self.largest), *tie_break(self.row)

    def eligible(self):
        return rounded(self.largest) <= rounded(self.cutoff)

    def bring_up_to_date(self, covers):
        """`covers` has the covered cells after each pick so far."""
        for covered in covers[self.picks_seen :]:
            self.largest = max(self.largest, log_p_value(self.problem, self.itemset, covered))
        self.picks_seen = len(covers)

    def cells(self):
        return {(t, i) for t in self.problem.holders[self.itemset] for i in self.itemset}

    def columns(self):
        n, counts = self.problem.n, self.problem.counts
        return self.row | {
            "expected_count": n * math.prod(Fraction(counts[item], n) for item in self.itemset),
            "log10_p_initial": float(self.first) / math.log(10),
            "log10_p": float(self.largest) / math.log(10),
        }


def mini(baskets, k=20, *, significance=0.05, max_candidates=None, max_steps=None, **constraints):
    """With no threshold it uses a count of 2, which the product also reaches on data this small."""
    problem = Problem(baskets, 0.0, **constraints)
    everyone = sorted((Candidate(problem, x, significance) for x in problem.closed()), key=Candidate.key)
    pool = everyone[:max_candidates]
    left_out = [candidate.key() for candidate in everyone[len(pool) :]]
    pool = [candidate for candidate in pool if candidate.eligible()]
    picks = pick_eagerly(pool, k) if max_steps is None else pick_lazily(pool, k, max_steps)
    rows, exact = [], True
    for pick in picks:
        exact = exact and all(pick.key() < key for key in left_out)
        rows.append(pick.columns() | {"exact": exact})
    return ranked(rows)


def pick_eagerly(pool, k):
    """The definition: after each pick, every candidate is scored again."""
    picks, covers = [], []
    while pool and len(picks) < k:
        _pick(min(pool, key=Candidate.key), pool, picks, covers)
        for candidate in pool:
            candidate.bring_up_to_date(covers)
        pool = [candidate for candidate in pool if candidate.eligible()]
    return picks


def pick_lazily(pool, k, max_steps):
    """The paper's loop, in which a step is one stale head brought up to date."""
    picks, covers, steps = [], [], 0
    while pool and len(picks) < k:
        head = min(pool, key=Candidate.key)
        if head.picks_seen == len(picks):
            _pick(head, pool, picks, covers)
        elif steps == max_steps:
            break
        else:
            steps += 1
            head.bring_up_to_date(covers)
            if not head.eligible():
                pool.remove(head)
    return picks


def _pick(candidate, pool, picks, covers):
    pool.remove(candidate)
    picks.append(candidate)
    covers.append(candidate.cells().union(*covers[-1:]))
