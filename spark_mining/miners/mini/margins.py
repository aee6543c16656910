"""MINI under its default null model, which keeps every basket's length and every item's count."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from spark_mining.data.arrow import labelled, to_arrow
from spark_mining.data.patterns import Patterns, are_among
from spark_mining.kernels import state
from spark_mining.kernels.arrays import IndexedBaskets, Ragged
from spark_mining.kernels.binomial import log_corrections
from spark_mining.miners.mini import refinement
from spark_mining.miners.mini.margins_cover import TileCover
from spark_mining.miners.mini.objective import MiniObjective
from spark_mining.miners.mini.pool import MiniSearch, Pool, Summary
from spark_mining.miners.mini.rasch import Margins, longest_ordinary
from spark_mining.search.job import Run
from spark_mining.search.objective import UNLIMITED

_SCAN_WORK = 4


@dataclass(frozen=True, kw_only=True)
class MarginsSearch(MiniSearch):
    margins: Margins
    longest_ordinary: int
    """Longer baskets cannot carry a candidate alone."""


class MarginsPool(Pool):
    def _rescore(self, indices: np.ndarray, summary: Summary) -> tuple[np.ndarray, int]:
        batch = self.candidates.take(indices)
        return summary.cover.rescore(batch, batch.scores["picks_seen"] + 1, self.floors[indices])

    def _cover(self, index: int, summary: Summary) -> None:
        cover, candidate, search = summary.cover, self.candidates.row(index), self.search
        pick, holders = refinement.trimmed(candidate, cover, search, self.runner)
        items, also = pick.items.values, refinement.companions(pick, holders, cover, search, self.runner)
        summary.cover = cover.after(
            candidate.items.values, items, also, holders.by_item[also], search.required, self.runner.scan
        )
        summary.picks.append(Patterns(pick.items, pick.counts))
        summary.histories.append(cover.history_of(pick)[None])
        summary.work += _SCAN_WORK * int(search.item_counts[items].sum())
        if pick is not candidate:
            self.alive &= ~are_among(self.candidates.items, pick.items)


class MarginsObjective(MiniObjective):
    search: MarginsSearch
    kernel = state.MINI_MARGINS
    pool_class = MarginsPool
    candidates_a_step = 2
    """A pick that is trimmed also retires the candidate that it then equals."""

    def own_search(self, run: Run) -> MarginsSearch:
        lengths = run.counts.basket_lengths
        longest = UNLIMITED if self.goal.significance is None else longest_ordinary(lengths)
        if outsized := sum(baskets for length, baskets in lengths.items() if length > longest):
            run.report.notes.append(
                f"{outsized:,} baskets have over {longest:,} items, and share many by their size alone. "
                "An itemset that is found mostly in those is not picked, unless it nearly fills them."
            )
        margins = Margins.fit(run.counts, self.search.item_counts)
        return MarginsSearch(**vars(self.search), margins=margins, longest_ordinary=longest)

    def for_sample(self, baskets: int) -> dict[str, Any]:
        return {"margins": self.search.margins.for_sample(baskets)}

    def no_picks(self) -> TileCover:
        return TileCover.empty(self.search.margins, self.search.item_counts, self.search.distinct_items)

    def eligible_scores(self, sizes: np.ndarray) -> np.ndarray:
        """The scores are already corrected for their size."""
        return np.full(len(sizes), -self.log_significance)

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"longest_ordinary": self.search.longest_ordinary}

    def threshold(self, cutoff: Patterns | None) -> dict[str, Any]:
        return {"threshold": max(super().threshold(cutoff)["threshold"], -self.log_significance)}

    def tables(self) -> dict[str, Any]:
        search = self.search
        corrections = log_corrections(
            search.distinct_items, np.arange(min(search.longest, search.max_size) + 1)
        )
        # Past two thirds of the items the correction falls again. The bound needs one that never does.
        return {"weights": search.cover.weightings, "cutoffs": np.minimum(corrections, corrections[-1])}

    def rescorer(self, data: IndexedBaskets | None) -> Any:
        cover = self.search.cover

        def exactly(found: Patterns, floors: np.ndarray) -> tuple[np.ndarray, int, int]:
            scores, work = cover.rescore(found, np.zeros(len(found), np.int64), floors)
            return scores, len(cover), work

        return exactly

    def own_columns(self, summary: Summary) -> dict[str, Any]:
        expected = np.array(
            [self.search.margins.expected_count(each.items.values) for each in summary.picks], float
        )
        with np.errstate(divide="ignore", over="ignore"):
            lift = summary.patterns().counts / expected
        return {
            "expected_count": expected,
            "lift": lift,
            "also": Ragged.of([each.also for each in summary.cover.surroundings]),
        }

    def own_details(self, summary: Summary, run: Run) -> tuple[dict[str, pa.Array], Ragged, np.ndarray]:
        picks, runner, around = summary.patterns(), run.rounds.runner, summary.cover.surroundings
        keys = refinement.key_items(picks, self.search, runner)
        own = {
            "also_counts": pa.array([each.also_counts.tolist() for each in around], pa.list_(pa.int64())),
            "near_misses": pa.array([each.near_misses for each in around], pa.int64()),
            "key_items": labelled(keys.items, run.vocabulary.labels),
            "key_count": to_arrow(keys.counts),
        }
        return own, *refinement.overlaps(picks.items, self.search, runner)

    def shortfall(self, log10_p: float, log10_cutoff: float) -> str:
        return f"{10 ** min(0, log10_p):.2g}, after the correction for the number of itemsets"
