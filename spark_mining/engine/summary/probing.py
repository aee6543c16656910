"""Choosing MINI's threshold: the lowest count at which a summary fits a fixed allowance of work.

The probe runs on the driver, on a fixed schedule and a sample of fixed size, so that no runner, machine
or order of rows can change its choice.
"""

from bisect import bisect_right
from dataclasses import replace

import numpy as np

from spark_mining.engine import sampling
from spark_mining.engine.rounds import Rounds
from spark_mining.engine.schedule import Schedule
from spark_mining.engine.search import Search
from spark_mining.engine.summary.reranking import Summary
from spark_mining.engine.summary.summarising import ALLOWANCE, OVER_ALLOWANCE, summarise
from spark_mining.model.baskets import Baskets
from spark_mining.model.query import LOWEST_DEFAULT_COUNT

SAMPLE_CELLS = 9_000_000
_SCHEDULE = Schedule(2, first_round=10_000_000, shortest_round=100_000_000, longest_round=10**9)


def ladder(highest: int) -> list[int]:
    """2 to 8, then four rungs to each doubling (10, 12, 14, 16, 20), up to the first above `highest`."""
    counts = [LOWEST_DEFAULT_COUNT]
    while counts[-1] <= highest:
        counts.append(counts[-1] + (1 << max(0, counts[-1].bit_length() - 3)))
    return counts


def summarise_at_lowest_count(rounds: Rounds, search: Search) -> tuple[Summary, int]:
    sample, share = sampling.cut_to(rounds.runner.gather(SAMPLE_CELLS), SAMPLE_CELLS)
    is_final = share == 1 and rounds.runner.profiles_locally
    local = rounds.runner.on_driver(sample)
    probing = replace(rounds, runner=local, checkpoints=rounds.checkpoints if is_final else None)
    summary, count = _bisect(probing, search if share == 1 else _scaled(search, sample, share))
    if is_final or (share == 1 and summary.stop_reason == "time_limit"):
        return summary, count
    counts = ladder(int(search.item_counts.max(initial=0)))
    count = counts[bisect_right(counts, count / share) - 1]
    return summarise(rounds, replace(search, min_count=count)), count


def _bisect(rounds: Rounds, search: Search) -> tuple[Summary, int]:
    counts = ladder(int(search.item_counts.max(initial=0)))
    fitted: list[tuple[Summary, int]] = []
    too_low, high_enough, rung = -1, len(counts), 0
    while too_low + 1 < high_enough:
        attempt = summarise(rounds, replace(search, min_count=counts[rung]), _SCHEDULE, ALLOWANCE)
        if attempt.stop_reason == "time_limit":
            summary, count = fitted[-1] if fitted else (attempt, counts[rung])
            return replace(summary, stop_reason="time_limit"), count
        if attempt.stop_reason == OVER_ALLOWANCE:
            too_low = rung
        else:
            high_enough = rung
            fitted.append((attempt, counts[rung]))
        rung = (too_low + high_enough) // 2
    return fitted[-1]


def _scaled(search: Search, sample: Baskets, share: float) -> Search:
    """The search as if the sample were all the data. Baskets that lack a required item are not in it."""
    weights = np.repeat(sample.weights, np.diff(sample.offsets))
    held = np.bincount(sample.items, weights, len(search.item_counts))
    counts = np.ceil(np.maximum(held, search.item_counts * share)).astype(np.int64)
    baskets = max(int(search.baskets * share), int(sample.weights.sum()), int(counts.max()))
    return replace(search, baskets=baskets, item_counts=counts)
