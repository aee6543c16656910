"""Refusing an unranked result that is too large, and finding a threshold or a size that fits.

Every search is held to `max_patterns` and, in process, to the memory that is left. One that was given no
threshold is also held to a budget of work, as nobody has yet asked for whatever time it takes.
"""

import math
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, cast

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.arrow import to_numpy
from spark_mining.data.encoding import Vocabulary
from spark_mining.data.errors import LimitError
from spark_mining.data.query import Query, count_for_support
from spark_mining.search.objective import Search
from spark_mining.search.rounds import Rounds
from spark_mining.search.runner import Runner
from spark_mining.search.tasks import Cost, Outcome, Task

ALLOWANCE = 12_000_000_000
"""The work of a search at the default threshold. Data so large that its passes alone cost that gets more."""
_ALLOWANCE_A_CELL = 2_000
# The share of that which one trial may take, and the last one if no other found a way.
_TRIAL_SHARE, _LAST_TRIAL_SHARE = 1 / 32, 1 / 4
# Tasks may together pass what is left by this share of a limit, or rounds would only ever approach it.
_OVERSHOOT = 0.05
# Bisecting a threshold ends once its odds are known to within this factor.
_CLOSE_ENOUGH = 1.15
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@dataclass(frozen=True)
class Wording:
    """How a refusal speaks of what the itemsets are mined for."""

    subject: str = "The patterns"
    other_ways: str = ""
    """The end of the sentence that offers ways out."""
    amount: str = "{:,.0f} patterns"
    counted: str = "patterns"
    """The field of a `Cost` that `amount` shows."""
    least_size: int = 1
    """No shorter itemset gives a row."""


class _OverLimit(Exception):
    pass


class _Meter:
    """A runner whose rounds end, with `_OverLimit`, soon after their cost passes a limit."""

    def __init__(self, runner: Runner, vocabulary: Vocabulary, limit: Cost, is_trial: bool) -> None:
        self._runner, self._limit, self._is_trial = runner, limit, is_trial
        self._label_bytes = _bytes_of_labels(vocabulary.labels)
        self.spent = Cost()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._runner, name)

    def run(self, search: Search, tasks: Sequence[Task]) -> list[Outcome]:
        left = self._limit * (1 + _OVERSHOOT) + self.spent * -1
        metered = replace(
            search,
            max_patterns=sys.maxsize,
            label_bytes=self._label_bytes,
            quota=left * (1 / max(1, sum(task.budget for task in tasks))),
            is_trial=self._is_trial,
        )
        outcomes = self._runner.run(metered, tasks)
        self.spent = sum((outcome.cost for outcome in outcomes), self.spent)
        if self.spent.exceeds(self._limit):
            raise _OverLimit
        return outcomes


@contextmanager
def within_limits(
    rounds: Rounds, search: Search, query: Query, vocabulary: Vocabulary, wording: Wording
) -> Iterator[Rounds]:
    """The rounds with which to run `search` and make its rows. A `LimitError` says what would fit."""
    execution, asked = rounds.execution, query.constraints
    allowance = max(ALLOWANCE, _ALLOWANCE_A_CELL * int(vocabulary.counts.sum()))
    is_default = asked.min_count is None and asked.min_support is None and execution.time_limit is None
    limit = Cost(
        patterns=execution.max_patterns,
        rules=math.inf,
        memory=memory_left() if rounds.runner.holds_rows_in_memory else math.inf,
        work=allowance if is_default else math.inf,
    )
    meter = _Meter(rounds.runner, vocabulary, limit, is_trial=False)

    def trial(min_count: int, max_size: int, share: float) -> Cost | None:
        tried = _Meter(rounds.runner, vocabulary, trial_limit(limit, allowance * share), is_trial=True)
        narrower = replace(search, min_count=min_count, max_size=max_size)
        with suppress(_OverLimit):
            if not replace(rounds, runner=cast(Runner, tried)).explore(narrower).pending:
                return tried.spent
        return None

    try:
        yield replace(rounds, runner=cast(Runner, meter))
    except (_OverLimit, MemoryError) as error:
        traceback.clear_frames(error.__traceback__)  # Frees the rows that were made.
        counts = vocabulary.counts
        highest = counts[vocabulary.required].min(initial=counts.max(initial=0))
        advice = Advice(trial, query, wording, search.min_count, int(highest), search.baskets)
        cause, remedy = _cause(wording, search, meter.spent, limit)
        raise LimitError(f"{cause} {advice.sentence()} {remedy}") from None


def _bytes_of_labels(labels: pa.Array) -> np.ndarray:
    """What each label takes in a column of items. Text has an offset as well."""
    try:
        return np.full(len(labels), max(1, labels.type.bit_width // 8))
    except ValueError:
        return to_numpy(pc.binary_length(labels)) + 4


def memory_left() -> float:
    """The bytes that this process could still take. Others' use is left out, so a rerun decides alike."""
    process = psutil.Process()
    used = process.memory_info()
    left = _capacity() - used.rss
    if sys.platform == "linux":
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.rss)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                left = min(left, limit - taken)
    return max(0, left)


@cache
def _capacity() -> int:
    """The machine's memory and swap, or less in a container."""
    limits = [path.read_text().strip() for path in map(Path, _CONTAINER_LIMITS) if path.is_file()]
    whole = psutil.virtual_memory().total + psutil.swap_memory().total
    return min([whole, *(int(limit) for limit in limits if limit.isdigit())])


def trial_limit(limit: Cost, work: float) -> Cost:
    """Well inside every limit, so that trials are quick and their advice holds even if all rules pass."""
    return replace(limit, rules=limit.patterns, memory=limit.memory / 4, work=work)


def _cause(wording: Wording, search: Search, spent: Cost, limit: Cost) -> tuple[str, str]:
    """What was passed, and the other ways out."""
    subject, shorter = wording.subject, wording.other_ways
    if spent.patterns > limit.patterns:
        return f"{subject} number more than {limit.patterns:,}.", f"Or raise `max_patterns`{shorter}."
    if spent.work > limit.work:
        return (
            f"At the default threshold, a count of {search.min_count:,}, this would take too long.",
            f"Or give any threshold of your own, to lift the limit on work{shorter}.",
        )
    return (
        f"{subject} would not fit in the {limit.memory / 1e9:,.1f} GB of memory that is left.",
        f"Or run on Spark{shorter}.",
    )


@dataclass(frozen=True)
class Advice:
    """It names only what a trial has shown to fit, and to give a result that is not empty."""

    trial: Callable[[int, int, float], Cost | None]
    """The cost at a `min_count` and a `max_size`, or None if that takes over a share of the allowance."""
    query: Query
    wording: Wording
    min_count: int
    """The one that did not fit."""
    highest_count: int
    baskets: int | None
    """None if groups of different sizes must share the threshold."""

    def sentence(self) -> str:
        fitting: str | None = " or with ".join(filter(None, (self._threshold(), self._size(_TRIAL_SHARE))))
        if fitting := fitting or self._size(_LAST_TRIAL_SHARE):
            return f"It fits with {fitting}."
        return "Raise the threshold, or narrow the items with `within`."

    @property
    def _max_size(self) -> int:
        return self.query.constraints.max_size or sys.maxsize - 1

    def _rows(self, cost: Cost | None) -> str | None:
        rows = getattr(cost, self.wording.counted, 0)
        return f"({self.wording.amount.format(rows)})" if rows else None

    def _threshold(self) -> str | None:
        """It bisects the odds, as dense data turns on the last few counts and sparse data on the first."""
        end = self.highest_count + 2
        too_low, enough, cost = self.min_count, end - 1, None
        while too_low + 1 < enough:
            low_odds, high_odds = too_low / (end - too_low), enough / (end - enough)
            if self._rows(cost) and high_odds < low_odds * _CLOSE_ENOUGH:
                break
            odds = math.sqrt(low_odds * high_odds)
            count = min(max(round(end * odds / (1 + odds)), too_low + 1), enough - 1)
            if (tried := self.trial(count, self._max_size, _TRIAL_SHARE)) is None:
                too_low = count
            else:
                enough, cost = count, tried
        return (rows := self._rows(cost)) and f"{self._as_option(enough)} {rows}"

    def _as_option(self, count: int) -> str:
        if self.query.constraints.min_support is None:
            return f"`min_count={count}`"
        if self.baskets is None:
            return f"`min_count={count}` in place of `min_support`"
        decimals = (count * 10**digits // self.baskets / 10**digits for digits in range(1, 18))
        support = next(each for each in decimals if each and count_for_support(each, self.baskets) == count)
        return f"`min_support={support}`"

    def _size(self, share: float) -> str | None:
        """Sizes are tried upwards, until together they have cost as much as a short one may."""
        if self.query.goal.name == "maximal":
            return None  # A limit on size would drop its itemsets, and not shorten them.
        asked, best, work = self.query.constraints, None, 0.0
        smallest = max(self.wording.least_size, asked.min_size, len(asked.must_contain))
        for size in range(smallest, self._max_size):
            if work > ALLOWANCE * _TRIAL_SHARE or (cost := self.trial(self.min_count, size, share)) is None:
                break
            work += cost.work + ALLOWANCE * _TRIAL_SHARE / 16
            if rows := self._rows(cost):
                best = f"`max_size={size}` {rows}"
        return best
