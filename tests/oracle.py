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
import numpy as np
from scipy.sparse import bmat
from scipy.sparse.csgraph import connected_components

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


def log_correction(problem, size):
    return math.log(2**size * math.comb(problem.m, size))


class PaperModel:
    """The paper's two tests. `covers` has the covered cells after each number of picks."""

    def __init__(self, problem, significance):
        self.problem, self.covers = problem, [frozenset()]
        self.log_level = math.inf if significance is None else math.log(significance)

    def candidates(self):
        return self.problem.closed()

    def log_p(self, itemset, picks):
        return log_p_value(self.problem, itemset, self.covers[picks])

    def cutoff(self, itemset):
        return self.log_level - log_correction(self.problem, len(itemset))

    def pick(self, candidate):
        problem, itemset = self.problem, candidate.itemset
        self.covers.append(self.covers[-1] | {(t, i) for t in problem.holders[itemset] for i in itemset})
        return problem.row(itemset) | {
            "expected_count": problem.n * math.prod(Fraction(problem.counts[i], problem.n) for i in itemset),
            "log10_p_initial": float(candidate.first) / math.log(10),
            "log10_p": float(candidate.largest) / math.log(10),
            "exact": candidate.exact,
        }


def cell_chances(cells):
    """The Rasch model of a matrix of baskets by items.

    A cell can change, with all margins kept, only if it lies on a cycle of present and absent cells.
    """
    n = len(cells)
    _, parts = connected_components(bmat([[None, cells], [~cells.T, None]]), connection="strong")
    free = parts[:n, None] == parts[n:]
    _, of_basket = np.unique(cells.sum(axis=1), return_inverse=True)
    _, of_item = np.unique(cells.sum(axis=0), return_inverse=True)
    of_item = of_item + of_basket.max() + 1
    logits = np.zeros(of_item.max() + 1)
    t, i = np.nonzero(free)
    ends = (of_basket[t], of_item[i])
    for _ in range(200):
        p = 1 / (1 + np.exp(-logits[ends[0]] - logits[ends[1]]))
        gradient = sum(np.bincount(end, cells[t, i] - p, len(logits)) for end in ends)
        pairs = (one * len(logits) + other for one in ends for other in ends)
        hessian = sum(np.bincount(pair, p * (1 - p), len(logits) ** 2) for pair in pairs)
        step = np.linalg.lstsq(hessian.reshape(len(logits), -1), gradient, rcond=1e-11)[0]
        if np.abs(step).max() < 1e-12:
            break
        logits += step / max(1, np.abs(step).max())
    chances = cells.astype(float)
    chances[t, i] = p
    return chances


class MarginsModel:
    """The default model, on the whole matrix. `chances` has every cell's after each number of picks."""

    def __init__(self, problem, significance, outsized=(100, 10)):
        self.problem, self.significance, self.picked = problem, significance, []
        self.column = {item: column for column, item in enumerate(problem.counts)}
        self.cells = np.zeros((problem.n, problem.m), bool)
        for t, basket in enumerate(problem.baskets):
            self.cells[t, self.columns(basket)] = True
        self.covered = np.zeros_like(self.cells)
        self.chances = [cell_chances(self.cells) if problem.m else self.cells]
        self.lengths = self.cells.sum(axis=1)
        self.is_outsized = (self.lengths > outsized[0]) & (
            self.lengths * problem.n > outsized[1] * self.cells.sum()
        )

    def columns(self, items):
        return [self.column[item] for item in items]

    def holders(self, items):
        return self.cells[:, self.columns(items)].all(axis=1)

    def candidates(self):
        def is_vouched_for(itemset):
            vouches = ~self.is_outsized | (4 * len(itemset) >= 3 * self.lengths)
            return 2 * vouches[self.holders(itemset)].sum() >= self.problem.count(itemset)

        return [x for x in self.problem.closed() if self.significance is None or is_vouched_for(x)]

    def expected(self, itemset, picks):
        return self.chances[picks][:, self.columns(itemset)].prod(axis=1).sum()

    def log_p(self, itemset, picks):
        n, rate = self.problem.n, min(1, self.expected(itemset, picks) / self.problem.n)
        tail = log_tail(self.problem.count(itemset), n, mpmath.mpf(rate))
        return float(tail) + log_correction(self.problem, len(itemset))

    def largest(self, itemset):
        return max(self.log_p(itemset, picks) for picks in range(len(self.chances)))

    def cutoff(self, itemset):
        return math.inf if self.significance is None else math.log(self.significance)

    def trim(self, itemset):
        problem = self.problem
        while len(itemset) > problem.min_size:
            smaller = [
                tuple(i for i in itemset if i != out) for out in itemset if out not in problem.must_contain
            ]
            better = [
                x
                for x in smaller
                if 100 * problem.count(x) < 111 * problem.count(itemset)
                and rounded(self.largest(x)) < rounded(self.largest(itemset))
                and rounded(self.log_p(x, 0)) < rounded(self.log_p(itemset, 0))
                and x not in self.picked
            ]
            if not better:
                break
            itemset = min(better, key=lambda x: (rounded(self.largest(x)), *tie_break(problem.row(x))))
        return itemset

    def complete(self, itemset):
        holders, count = self.holders(itemset), self.problem.count(itemset)
        also, endings = [], []
        for item in (item for item in self.problem.allowed if item not in itemset):
            held, expected = (
                each[holders, self.column[item]].sum() for each in (self.cells, self.chances[0])
            )
            if held < 2 * expected - 1e-9 or 10 * held < 4 * count:
                continue
            if log_tail(int(held), count, mpmath.mpf(expected / count)) < math.log(0.05 / self.problem.m):
                if 10 * held >= 6 * count:
                    also.append(item)
                elif held >= 4 * expected - 1e-9:
                    endings.append(item)
        if not also and len(endings) == 2:
            held = self.cells[holders][:, self.columns(endings)]
            if 10 * (held.sum(axis=1) == 1).sum() >= 8 * count:
                return [endings[held.sum(axis=0).argmax()]]
        return also

    def cover(self, itemset, whole):
        required, plain = self.problem.must_contain, self.chances[0]
        hits = self.cells[:, self.columns(whole)].sum(axis=1) * self.holders(required)
        by_hits = np.zeros((len(whole) + 1, self.problem.n))
        by_hits[0] = 1
        for item in whole:
            chance = plain[:, self.column[item]]
            by_hits = np.roll(by_hits, 1, axis=0) * chance + (item not in required) * by_hits * (1 - chance)
        tiles = self.holders(itemset)
        for least in range(len(whole) // 2 + 1, len(whole)):
            if (hits >= least).sum() >= 2 * by_hits[least:].sum() - 1e-9:
                tiles = tiles | (hits >= least)
                break
        self.covered |= self.cells & tiles[:, None] & np.isin(np.arange(self.problem.m), self.columns(whole))
        left, open_chances = (self.cells & ~self.covered).sum(axis=0), (plain * ~self.covered).sum(axis=0)
        scales = left / np.where(open_chances > 0, open_chances, 1)
        self.chances.append(np.where(self.covered, 1, np.minimum(1, scales * plain)))

    def pick(self, candidate):
        itemset = self.trim(candidate.itemset)
        also = self.complete(itemset)
        row = self.problem.row(itemset) | {
            "expected_count": self.expected(itemset, 0),
            "log10_p_initial": min(0, self.log_p(itemset, 0)) / math.log(10),
            "log10_p": min(0, self.largest(itemset)) / math.log(10),
            "exact": candidate.exact,
            "lift": self.problem.count(itemset) / self.expected(itemset, 0),
            "also": also,
        }
        self.picked.append(itemset)
        self.cover(itemset, [*itemset, *also])
        return row


class Candidate:
    def __init__(self, model, itemset):
        self.model, self.itemset = model, itemset
        self.first = self.largest = model.log_p(itemset, 0)
        self.picks_seen = 0

    def key(self):
        return rounded(self.largest), *tie_break(self.model.problem.row(self.itemset))

    def eligible(self):
        return rounded(self.largest) <= rounded(self.model.cutoff(self.itemset))

    def bring_up_to_date(self, picks):
        missed = range(self.picks_seen + 1, picks + 1)
        self.largest = max([self.largest, *(self.model.log_p(self.itemset, each) for each in missed)])
        self.picks_seen = picks


def mini(
    baskets,
    k=20,
    *,
    null_model="margins",
    significance=0.05,
    max_candidates=None,
    max_steps=None,
    outsized=None,
    **constraints,
):
    """With no threshold it uses a count of 2, which the product also reaches on data this small.

    Without `max_steps` it follows the definition, and scores every candidate again after each pick. With it,
    it follows the paper's loop, in which a step is one stale head brought up to date.
    """
    problem = Problem(baskets, 0.0, **constraints)
    model = {"paper": PaperModel, "margins": MarginsModel}[null_model](
        problem, significance, *[outsized] * bool(outsized)
    )
    everyone = sorted((Candidate(model, x) for x in model.candidates()), key=Candidate.key)
    pool = everyone[:max_candidates]
    left_out = [candidate.key() for candidate in everyone[len(pool) :]]
    rows, steps = [], 0
    while len(rows) < k and (pool := [candidate for candidate in pool if candidate.eligible()]):
        head = min(pool, key=Candidate.key)
        if head.picks_seen == len(rows):
            head.exact = all(row["exact"] for row in rows) and all(head.key() < key for key in left_out)
            rows.append(model.pick(head))
            pool = [each for each in pool if each is not head and list(each.itemset) != rows[-1]["items"]]
        elif steps == max_steps:
            break
        else:
            steps += 1
            for candidate in pool if max_steps is None else [head]:
                candidate.bring_up_to_date(len(rows))
    return ranked(rows)
