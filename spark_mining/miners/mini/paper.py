"""MINI under the paper's null model, whose two tests take the items and the baskets one at a time."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_mining.data.arrow import to_arrow
from spark_mining.data.patterns import Patterns
from spark_mining.kernels import state
from spark_mining.kernels.arrays import IndexedBaskets, Ragged
from spark_mining.kernels.binomial import log_corrections
from spark_mining.miners.mini.objective import LN_10, MiniObjective
from spark_mining.miners.mini.paper_cover import (
    BASKETS_MODEL,
    ITEMS_MODEL,
    Cover,
    Profiler,
    Profiles,
    history_of,
    rescore,
)
from spark_mining.miners.mini.pool import MiniSearch, Pool, Summary
from spark_mining.search.job import Run


class PaperPool(Pool):
    _profiled: tuple[Cover, np.ndarray, Profiles] | None = None
    _profiler: Profiler | None = None

    def _rescore(self, indices: np.ndarray, summary: Summary) -> tuple[np.ndarray, int]:
        batch, cover = self.candidates.take(indices), summary.cover
        since, floors = batch.scores["picks_seen"] + 1, self.floors[indices]
        return rescore(batch, cover, since, floors, lambda alive: self._profiles(indices[alive], cover))

    def _cover(self, index: int, summary: Summary) -> None:
        cover, pick = summary.cover, self.candidates.row(index)
        profile = self._profiles(np.array([index]), cover)
        summary.picks.append(Patterns(pick.items, pick.counts))
        summary.histories.append(history_of(pick, profile, cover))
        summary.cover = cover.after(pick.items.values, profile.entries)

    def _profiles(self, indices: np.ndarray, cover: Cover) -> Profiles:
        """Where a pass over the baskets is a job, one pass for each pick serves the whole pool."""
        if self._profiled is None or self._profiled[0] is not cover or not self._profiled[1][indices].all():
            wanted = np.zeros_like(self.alive) if self.runner.scans_locally else self.alive.copy()
            wanted[indices] = True
            self._profiler = self._profiler or Profiler()
            profile = partial(self._profiler, self.candidates.items.take(np.flatnonzero(wanted)), cover)
            self._profiled = (cover, wanted, self.runner.scan(profile, Profiles.add))
        _, wanted, profiles = self._profiled
        places = np.cumsum(wanted) - 1
        return profiles if len(indices) == places[-1] + 1 else profiles.take(places[indices])


class PaperObjective(MiniObjective):
    kernel = state.MINI_PAPER
    pool_class = PaperPool
    candidates_a_step = 1

    def own_search(self, run: Run) -> MiniSearch:
        return MiniSearch(**vars(self.search))

    def no_picks(self) -> Cover:
        return Cover.empty(self.search.baskets, self.search.distinct_items, self.search.item_counts)

    def eligible_scores(self, sizes: np.ndarray) -> np.ndarray:
        return log_corrections(self.search.distinct_items, sizes) - self.log_significance

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"by_length": True}

    def tables(self) -> dict[str, Any]:
        search = self.search
        return {
            "surprisal": -np.log(search.item_counts / search.baskets),
            "weights": search.cover.weightings,
            "cutoffs": self.eligible_scores(np.arange(max(2, min(search.longest, search.max_size)) + 1)),
        }

    def items_to_ship(self) -> np.ndarray:
        """Rescoring must see which picks each basket holds."""
        return self.search.cover.picks.values

    def rescorer(self, data: IndexedBaskets | None) -> Any:
        cover, profiler = self.search.cover, Profiler()

        def after_picks(found: Patterns, floors: np.ndarray) -> tuple[np.ndarray, int, int]:
            if data is None or not len(cover):  # Without their true baskets, finds are left to the driver.
                return found.scores["score"], 0, 0
            since = np.ones(len(found), np.int64)
            lowest, work = rescore(
                found, cover, since, floors, lambda alive: profiler(found.items.take(alive), cover, data)
            )
            return np.minimum(found.scores["score"], lowest), len(cover), work

        return after_picks

    def own_columns(self, summary: Summary) -> dict[str, Any]:
        baskets = self.search.baskets
        rates = self.search.item_counts / max(1, baskets)
        return {
            "expected_count": np.array(
                [baskets * rates[each.items.values].prod() for each in summary.picks], float
            )
        }

    def own_details(self, summary: Summary, run: Run) -> tuple[dict[str, pa.Array], Ragged, np.ndarray]:
        worst = np.array([history.max(axis=1) for history in summary.histories], float).reshape(-1, 2)
        own = {
            "null_model": pa.array(["items", "baskets"]).take(to_arrow(worst.argmax(axis=1))),
            "log10_p_items": to_arrow(worst[:, ITEMS_MODEL] / LN_10),
            "log10_p_baskets": to_arrow(worst[:, BASKETS_MODEL] / LN_10),
        }
        overlaps, baskets = summary.cover.tiles()
        return own, overlaps, baskets

    def shortfall(self, log10_p: float, log10_cutoff: float) -> str:
        return f"10^{log10_p:.2f}, and the cutoff for its size is 10^{log10_cutoff:.2f}"
