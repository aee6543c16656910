"""The commands, and one of them with its options, checked whole before any work starts."""

import dataclasses
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from spark_mining.cli import options
from spark_mining.cli.options import InputPlace, Option, Section, Spark
from spark_mining.data import checks
from spark_mining.data.checks import is_uri, refuse_unknown
from spark_mining.data.dataset import ITEMS
from spark_mining.data.errors import OptionError
from spark_mining.data.launch import require_pyspark
from spark_mining.data.query import Constraints, Goal
from spark_mining.io.options import InputOptions
from spark_mining.io.writers.destination import Destination
from spark_mining.io.writers.guards import refuse_shared_columns
from spark_mining.miners import SPECIFICATIONS
from spark_mining.miners.dofia import Dofia
from spark_mining.miners.recommend import Evaluate, Recommend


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
_RECOMMENDING = options.EXECUTION.only("threads", "time_limit", "allow_empty", "max_projection_cells")
_DESCRIBE = Command(
    "What was understood of INPUT, and what thresholds keep.",
    (
        _SOURCE,
        options.READING,
        options.CONSTRAINTS.only("exclude", "max_basket_size"),
        Section("Output", Destination, (Option("format", "{table,jsonl}", "Tables, or one JSON object."),)),
        options.SPARK,
        options.EXECUTION.only("allow_empty"),
    ),
)
_GENERATE = Command(
    "Synthetic baskets with planted patterns.", (options.QUEST, options.GENERATED, options.SPARK)
)


def commands() -> dict[str, Command]:
    """One for each registered miner, and the two that do not mine."""
    mining = {name: _command_of(specification) for name, specification in SPECIFICATIONS.items()}
    return mining | {"describe": _DESCRIBE, "generate": _GENERATE}


def _command_of(specification: type[Goal]) -> Command:
    own = options.section_of(f"Options of {specification.name}", specification)
    if not issubclass(specification, Recommend):
        return Command(specification.summary, (own, *_MINING), specification.threshold_help)
    best_pattern = options.section_of("Options of dofia", Dofia).without("k")
    source = _SOURCE if specification is Evaluate else options.SOURCE
    sections = (own, best_pattern, options.CONSTRAINTS, source, *_COMMON, _RECOMMENDING)
    return Command(specification.summary, sections)


class Job:
    def __init__(self, name: str, given: Mapping[str, Any], file: str | None = None) -> None:
        self.name, self.given, self.file = name, dict(given), file
        self.command = commands()[name]
        refuse_unknown(given, [*self.command.options, *(["input"] if self.command.reads else [])])
        self.destination = Destination(**self._given_for(Destination))
        self.spark = Spark(**self._given_for(Spark))
        self.source = InputPlace(**self._given_for(InputPlace)) if self.command.reads else None
        self.reading = self._given_for(InputOptions) if self.command.reads else {}
        own = self._given_for(Destination, Spark, InputPlace) | self.reading
        self.keywords = {key: value for key, value in given.items() if key not in own}
        """For the function of the same name."""
        for section in self.command.sections:
            section.owner(**self._given_for(section.owner))
        InputOptions(**self.reading).check_complete()
        goal = SPECIFICATIONS.get(name)
        self.goal = goal(**self._given_for(goal)) if goal else None
        if self.goal is not None:
            self.goal.check(Constraints(**self._given_for(Constraints)))
        if name == "recommend" and "queries" not in given:
            raise OptionError("Give `queries`, a file of what is on offer in each query.")
        if "weights" in self.keywords:
            self.keywords["weights"] = dict(map(_weight, self.keywords["weights"]))
        self._check_format()
        self._check_runner()
        if self.destination.partition:
            refuse_shared_columns(self.destination.partition_values, self.columns())

    def _given_for(self, *owners: type) -> dict[str, Any]:
        names = {field.name for owner in owners for field in dataclasses.fields(owner)}
        return {key: value for key, value in self.given.items() if key in names}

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
            subject = f"`{needing[0]}` {self.given[needing[0]]}"
            require_pyspark(subject)
            raise OptionError(f"{subject} needs Spark. Add `master`, or use spark-submit.")

    def columns(self) -> list[str]:
        """The result's, known before mining so that an output can be refused early."""
        return [*InputOptions(**self.reading).group_by, *(self.goal.columns if self.goal else [ITEMS])]

    @property
    def uses_catalog(self) -> bool:
        return "input_table" in self.given or "output_table" in self.given


def _weight(text: str) -> tuple[str, float]:
    item, _, number = text.rpartition("=")
    with suppress(ValueError):
        if item:
            return item, checks.number("weights", float(number))
    raise OptionError(f"`weights` takes ITEM=X, where X is a number of at least 0, not {text!r}.")
