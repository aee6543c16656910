"""What a run found, beside its rows."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from spark_mining.data import __version__
from spark_mining.data.dataset import Rows


@dataclass(kw_only=True)
class Report:
    """What was mined, how, and whether the result is whole.

    With `group_by`, counts are summed over the groups, while `items` and `min_count` are the largest
    of any group.
    """

    miner: str
    version: str = __version__
    runner: str = "threads"
    options: dict[str, Any] = field(default_factory=dict)
    baskets: int = 0
    items: int = 0
    groups: int | None = None
    min_count: int = 0
    patterns: int = 0
    nodes: int = 0
    """Search nodes opened."""
    complete: bool = True
    stop_reason: str = "exhausted"
    """exhausted, k_reached, none_eligible, max_candidates, max_steps or time_limit."""
    dropped: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """Sentences for the user, such as why the result is empty."""
    timings: dict[str, float] = field(default_factory=dict)
    """Seconds by phase."""
    counters: dict[str, int] = field(default_factory=dict)
    """Rounds, tasks and other measures of the work."""
    top_items: list[tuple[Any, int]] = field(default_factory=list)
    """The commonest items with their counts. Empty with `group_by`."""
    basket_lengths: dict[int, int] = field(default_factory=dict)
    """How many baskets have each length."""


@dataclass(frozen=True)
class Mined:
    """A finished run.

    `details` holds small tables, each led by the group columns:

    - "groups", with `group_by`: baskets, distinct_items, min_count, complete, stop_reason.
    - "picks", for MINI: rank, log10_cutoff, penalised_by (the ranks of the picks that raised its p-value).
      Under the margins model: also_counts (how many of its baskets hold each of `also`), near_misses,
      key_items and key_count. Under the paper's: null_model ("items" or "baskets"), log10_p_items and
      log10_p_baskets.
    - "all_picks", for a selection of MINI's picks: the rows before it, which explain those that are left.
    - "tiles", for MINI: ranks (a set of picks), baskets (how many hold exactly those picks).
    """

    rows: Rows
    report: Report
    group_by: tuple[str, ...] = ()
    details: dict[str, pa.Table] = field(default_factory=dict)
