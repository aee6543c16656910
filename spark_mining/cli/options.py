"""The options of the command line and of job files. A miner's own come from its specification.

An option only turns text into a value. Its default and its checks belong to the dataclass that owns it.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import click

import spark_mining
from spark_mining.data.checks import declared
from spark_mining.data.errors import OptionError
from spark_mining.data.execution import Execution
from spark_mining.data.launch import check_master, require_pyspark, under_spark_submit
from spark_mining.data.query import Constraints
from spark_mining.data.quest import Quest
from spark_mining.io.options import ITEM_TYPES, LAYOUTS, InputOptions
from spark_mining.io.storage import Storage
from spark_mining.io.writers.destination import Destination

_KINDS: dict[str, Any] = {"N": click.INT, "X": click.FLOAT, "SECONDS": click.FLOAT, "": click.BOOL}


@dataclass(kw_only=True)
class InputPlace:
    input: tuple[str, ...] = ()
    input_table: str | None = None
    queries: str | None = None

    def __post_init__(self) -> None:
        if bool(self.input) == bool(self.input_table):
            raise OptionError(
                "Give an INPUT (files, folders, globs, or - for standard input) or else `input_table`."
            )
        if self.queries == "-" and "-" in self.input:
            raise OptionError("Standard input can be read only once. Give `queries` a file.")

    def read(self, spark: Any, options: dict[str, Any]) -> Any:
        if self.input_table is not None:
            return spark_mining.read_table(self.input_table, spark, **options)
        return spark_mining.read(self.input, spark=spark, **options)

    def paths(self) -> list[str]:
        """For standard input, the file behind `< FILE`, where the system tells."""
        given = filter(None, (*self.input, self.queries))
        return [os.path.realpath("/dev/stdin") if path == "-" else path for path in given]


@dataclass(kw_only=True)
class Spark:
    master: str | None = None

    def __post_init__(self) -> None:
        check_master(self.master)

    @property
    def wanted(self) -> bool:
        return self.master is not None or under_spark_submit()

    @contextmanager
    def started(self, catalog: bool) -> Iterator[tuple[Any, Storage]]:
        """What the package's functions take as `spark`, and the storage of the backend that it stands for."""
        from spark_mining.backends import backend_for, command_session  # Not for `--help` to import.

        if self.wanted:
            require_pyspark("`master`")
        with command_session(self.master, catalog) if self.wanted else nullcontext() as spark:
            yield spark, backend_for(spark)


class OrNone(click.ParamType):
    """A number, or a word that lifts the limit."""

    def __init__(self, kind: click.ParamType) -> None:
        self.kind, self.name = kind, kind.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return None if str(value).lower() in ("none", "all") else self.kind.convert(value, param, ctx)


@dataclass(frozen=True)
class Option:
    name: str
    metavar: str
    """As in `checks.option`."""
    help: str

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def repeats(self) -> bool:
        return self.metavar.endswith("...")

    @property
    def kind(self) -> click.ParamType:
        number, _, word = self.metavar.partition("|")
        if number not in _KINDS:
            return click.STRING
        return OrNone(_KINDS[number]) if word else _KINDS[number]


@dataclass(frozen=True)
class Section:
    title: str
    owner: type
    options: tuple[Option, ...]

    def without(self, *names: str) -> "Section":
        return Section(self.title, self.owner, tuple(each for each in self.options if each.name not in names))

    def only(self, *names: str) -> "Section":
        return Section(self.title, self.owner, tuple(each for each in self.options if each.name in names))


def _section(title: str, owner: type, *options: tuple[str, str, str]) -> Section:
    return Section(title, owner, tuple(Option(*option) for option in options))


def section_of(title: str, owner: type) -> Section:
    """The options that a dataclass declares on its own fields."""
    return Section(title, owner, tuple(Option(field.name, **field.metadata) for field in declared(owner)))


def _choice(choices: tuple[str, ...]) -> str:
    return "{" + ",".join(choices) + "}"


CONSTRAINTS = section_of("Thresholds and constraints", Constraints)
SOURCE = _section(
    "Input",
    InputPlace,
    ("input_table", "NAME", "Read this catalog table in place of INPUT (Spark)."),
    ("queries", "PATH", "The queries: what is on offer in each, laid out as INPUT is."),
)
READING = _section(
    "Input",
    InputOptions,
    ("basket", "COLUMN...", "The column that names a basket, in a table of one item a row."),
    ("item", "COLUMN", "The column that holds that item."),
    ("item_list", "COLUMN", "The column that holds a whole basket, as an array or in one cell."),
    ("text", "COLUMN", "A column of text. Each row is a basket of words."),
    ("layout", _choice(LAYOUTS), "A basket a line, flags, column=value items, or amounts by item."),
    ("bins", "[COLUMN=]N|none...", "Quantile bins for a table's columns of numbers. Fractions get 4."),
    ("ignore_columns", "COLUMN...", "A column that holds no item, such as an id."),
    ("group_by", "COLUMN...", "Mine each value of this column apart."),
    ("where", "SQL", "Keep only the rows that meet this condition (Spark)."),
    ("item_type", _choice(ITEM_TYPES), "The type of the items."),
    ("item_separator", "TEXT", "What stands between the items in one cell."),
    ("ignore_case", "", "Join items that differ only in letter case."),
    ("stop_words", "LANGUAGE|FILE|none", "Words to leave out of text. English by default."),
    ("input_format", "FORMAT", "csv, tsv, text, jsonl, parquet, orc, xlsx, arff, or any of Spark's."),
    ("separator", "CHARACTER", "The file's separator, or tab, space, comma, semicolon or pipe."),
    ("encoding", "NAME", "The file's encoding, if it is not UTF-8."),
    ("header", "", "Whether the first row names the columns."),
    ("skip_lines", "N", "Lines at the top of each file that are not data."),
    ("sheet", "NAME", "The sheet of a workbook."),
)
OUTPUT = _section(
    "Output",
    Destination,
    ("format", "{table,csv,jsonl}", "How standard output is written. A table by default."),
    ("max_rows", "N", "The most rows that a table shows."),
    ("output", "PATH", "A .parquet, .csv, .jsonl or .html file, or a URI for Spark to write."),
    ("output_table", "NAME", "A catalog table (Spark)."),
    ("partition", "COLUMN=VALUE...", "The one partition of the output to write."),
    ("overwrite", "", "Replace an earlier output, once the new one is whole."),
    ("unsafe_overwrite", "", "Replace it even where a failed run could cost the earlier rows."),
    ("run_report", "PATH", "Write a JSON record of the run."),
)
SPARK = _section(
    "Running",
    Spark,
    ("master", "URL", "Run on Spark: local[*], spark://HOST:7077, yarn, or sc://HOST for Connect."),
)
EXECUTION = section_of("Running", Execution)
QUEST = _section(
    "Data",
    Quest,
    ("baskets", "N", "How many baskets."),
    ("mean_length", "X", "Their mean number of items."),
    ("items", "N", "How many distinct items there may be."),
    ("pattern_length", "X", "The mean size of a planted pattern."),
    ("patterns", "N", "How many patterns are planted."),
    ("seed", "N", "The same seed gives the same baskets."),
)
_GENERATED = (
    Option("format", "{baskets,csv,jsonl}", "How standard output is written. A basket a line by default."),
    Option("output", "PATH", "A .dat, .parquet, .csv or .jsonl file, or a URI for Spark to write."),
    *OUTPUT.only("output_table", "partition", "overwrite", "unsafe_overwrite").options,
)
GENERATED = Section("Output", Destination, _GENERATED)
