"""The commands, and one of them with its options, checked whole before any work starts."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from spark_mining.cli import options
from spark_mining.cli.options import Option, Section
from spark_mining.cli.source import InputPlace, Spark
from spark_mining.data import checks
from spark_mining.data.checks import is_uri, refuse_unknown
from spark_mining.data.errors import OptionError
from spark_mining.data.launch import require_pyspark
from spark_mining.data.query import Constraints
from spark_mining.io.options import InputOptions
from spark_mining.io.writers.destination import Destination
from spark_mining.io.writers.guards import refuse_shared_columns
from spark_mining.miners.rules import Rules


@dataclass(frozen=True)
class Command:
    summary: str
    sections: tuple[Section, ...]
    detail: str = ""

    @property
    def options(self) -> dict[str, Option]:
        return {option.name: option for section in self.sections for option in section.options}

    @property
    def reads(self) -> bool:
        return any(section.owner is InputPlace for section in self.sections)


_SOURCE = options.SOURCE.without("queries")
_COMMON = (options.READING, options.OUTPUT, options.SPARK)
_MINING = (options.CONSTRAINTS, _SOURCE, *_COMMON, options.EXECUTION)
_BEST_PATTERN = (options.DOFIA.without("k"), options.CONSTRAINTS)
_RECOMMENDING = (
    *_COMMON,
    options.EXECUTION.only("threads", "time_limit", "allow_empty", "max_projection_cells"),
)
_ONE_PERCENT = "The default --min-support is 0.01."

COMMANDS = {
    "dofia": Command(
        "Patterns that are common and fill most of their baskets.",
        (options.DOFIA, *_MINING),
        "The default --min-support is 0.005, or more where that would take too long.",
    ),
    "mini": Command(
        "Patterns that chance explains worst, without repeats.",
        (options.MINI, *_MINING),
        "It needs no threshold, and says which --min-count it chose.",
    ),
    "closed": Command("Frequent itemsets with no superset of the same count.", _MINING, _ONE_PERCENT),
    "maximal": Command("Frequent itemsets with no frequent superset.", _MINING, _ONE_PERCENT),
    "frequent": Command("Every itemset that reaches the threshold.", _MINING, _ONE_PERCENT),
    "rules": Command(
        "Association rules: if these items, then that one.", (options.RULES, *_MINING), _ONE_PERCENT
    ),
    "recommend": Command(
        "The best pattern of INPUT within each of --queries.",
        (options.METHOD, *_BEST_PATTERN, options.SOURCE, *_RECOMMENDING),
    ),
    "evaluate": Command(
        "Leave-one-out precision, recall and F1 of recommend.",
        (options.METHOD, options.EVALUATION, *_BEST_PATTERN, _SOURCE, *_RECOMMENDING),
    ),
    "describe": Command(
        "What was understood of INPUT, and what thresholds keep.",
        (
            _SOURCE,
            options.READING,
            options.CONSTRAINTS.only("exclude", "max_basket_size"),
            Section(
                "Output", Destination, (Option("format", "{table,jsonl}", "Tables, or one JSON object."),)
            ),
            options.SPARK,
            options.EXECUTION.only("allow_empty"),
        ),
    ),
    "generate": Command(
        "Synthetic baskets with planted patterns.", (options.QUEST, options.GENERATED, options.SPARK)
    ),
}


class Job:
    def __init__(self, name: str, given: Mapping[str, Any], file: str | None = None) -> None:
        self.name, self.given, self.file = name, dict(given), file
        self.command = COMMANDS[name]
        refuse_unknown(given, [*self.command.options, *(["input"] if self.command.reads else [])])
        self.destination = Destination(**self._given_for(Destination))
        self.spark = Spark(**self._given_for(Spark))
        self.source = InputPlace(**self._given_for(InputPlace)) if self.command.reads else None
        self.reading = self._given_for(InputOptions) if self.command.reads else {}
        own = {
            *self._given_for(Destination),
            *self._given_for(Spark),
            *self._given_for(InputPlace),
            *self.reading,
        }
        self.keywords = {key: value for key, value in given.items() if key not in own}
        """For the function of the same name."""
        for section in self.command.sections:
            if section.owner is not None:
                section.owner(**self._given_for(section.owner))
        InputOptions(**self.reading).check_complete()
        self._check_rules()
        self._check_recommending()
        self._check_format()
        self._check_runner()
        if self.destination.partition:
            refuse_shared_columns(self.destination.partition_values, self.columns())

    def _given_for(self, owner: type) -> dict[str, Any]:
        names = {field.name for field in dataclasses.fields(owner)}
        return {key: value for key, value in self.given.items() if key in names}

    def _check_rules(self) -> None:
        if self.name == "rules":
            Rules(**self._given_for(Rules)).itemsets_needed(Constraints(**self._given_for(Constraints)))

    def _check_recommending(self) -> None:
        if self.name == "recommend" and "queries" not in self.given:
            raise OptionError("Give `queries`, a file of what is on offer in each query.")
        if "method" in self.keywords:
            checks.choice("method", self.keywords["method"], ("dofia", "maximal"))
        if "weights" in self.keywords:
            self.keywords["weights"] = dict(map(_weight, self.keywords["weights"]))

    def _check_format(self) -> None:
        chosen = self.destination.format
        offered = self.command.options["format"].metavar.strip("{}").split(",")
        if self.destination.is_printed:
            self.destination.format = checks.choice("format", chosen or offered[0], offered)
        elif chosen == ("html" if self.name == "generate" else "baskets"):
            raise OptionError(
                f"{self.name} cannot write {self.destination.output}. Give `output` a .parquet."
            )

    def _check_runner(self) -> None:
        needing: list[str] = [key for key in ("input_table", "output_table") if key in self.given]
        needing += ["output"] if is_uri(self.destination.output or "") else []
        if needing and not self.spark.wanted:
            require_pyspark(f"`{needing[0]}` {self.given[needing[0]]}")
            raise OptionError(
                f"`{needing[0]}` {self.given[needing[0]]} needs Spark. Add `master`, or use spark-submit."
            )

    def columns(self) -> list[str]:
        """The result's, as far as the options tell. This imports the engine, which `--help` must not."""
        from spark_mining.cli.columns import result_columns

        return [*InputOptions(**self.reading).group_by, *result_columns(self.name, self.keywords)]

    @property
    def uses_catalog(self) -> bool:
        return "input_table" in self.given or "output_table" in self.given


def _weight(text: str) -> tuple[str, float]:
    item, _, number = text.rpartition("=")
    try:
        if item:
            return item, checks.number("weights", float(number))
    except ValueError:
        pass
    raise OptionError(f"`weights` takes ITEM=X, where X is a number of at least 0, not {text!r}.")
