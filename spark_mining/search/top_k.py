"""What the miners that rank have in common: finding their best k at a count that is given or chosen."""

from typing import ClassVar

import pyarrow as pa

from spark_mining.data.encoding import Vocabulary
from spark_mining.data.patterns import Patterns
from spark_mining.data.results import Mined
from spark_mining.search.count_chooser import Answer, Attempt, Solver, at_chosen_count, at_given_count
from spark_mining.search.job import Run
from spark_mining.search.objective import Objective, OwnGoal, Search
from spark_mining.search.rounds import Rounds


class TopK(Objective[OwnGoal]):
    """A miner whose answer is the `goal.k` best patterns of one search."""

    patience: ClassVar[int] = 600
    """The work that each cell of the data adds to the try at the lowest count."""

    def mine(self, run: Run) -> Mined:
        with run.phase("search"):
            best = self.search_best(run)
        with run.phase("decode"):
            table = self.decode(best, run.vocabulary)
        run.report.patterns = len(table)
        if run.report.stop_reason != "time_limit" and len(table) == self.search.keep:
            run.report.stop_reason = "k_reached"
        return Mined(table, run.report)

    def search_best(self, run: Run) -> Patterns:
        return self.solve(best_patterns, run, self.search)

    def decode(self, best: Patterns, vocabulary: Vocabulary) -> pa.Table:
        """By default, each of the miner's own columns is the score of the same name."""
        return self.table(best, vocabulary, **best.scores)

    def solve(self, solver: Solver[Answer], run: Run, search: Search) -> Answer:
        """What `solver` finds at the count that was asked for, or else at the lowest that fits the budget."""
        rounds, report = run.rounds, run.report
        if run.query.chooses_count and not (rounds.checkpoints and rounds.checkpoints.fixes_count):
            attempt = at_chosen_count(solver, rounds, search, self.patience)
        else:
            attempt = at_given_count(solver, rounds, search)
        report.min_count = max(report.min_count, attempt.count)
        if not attempt.is_finished or (attempt.count > search.min_count and search.is_overdue):
            report.stop_reason = "time_limit"
        elif attempt.count > search.min_count:
            report.notes.append(
                f"{report.miner.upper()} chose a `min_count` of {report.min_count:,}, as lower ones would "
                "not fit its budget of work. Give a lower one to search further."
            )
        return attempt.answer


def best_patterns(rounds: Rounds, search: Search, seed: Attempt[Patterns] | None) -> Attempt[Patterns]:
    standing = rounds.explore(search, seed.answer if seed else None)
    return Attempt(Patterns.concat(standing.found), search.min_count, standing.work, not standing.pending)
