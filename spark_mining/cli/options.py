"""Every option, declared once for the command line and for job files.

An option only turns text into a value. Its default and its checks belong to the dataclass that owns it.
"""

from dataclasses import dataclass
from typing import Any

import click

from spark_mining.cli.source import InputPlace, Spark
from spark_mining.data.execution import SHIPPING, Execution
from spark_mining.data.query import Constraints
from spark_mining.data.quest import Quest
from spark_mining.io.options import ITEM_TYPES, LAYOUTS, InputOptions
from spark_mining.io.writers.destination import Destination
from spark_mining.miners.dofia import BOUNDS, OCCUPANCIES, QUALITIES, Dofia
from spark_mining.miners.mini import NULL_MODELS, Mini
from spark_mining.miners.rules import Rules

_KINDS: dict[str, click.ParamType] = {
    "N": click.INT,
    "X": click.FLOAT,
    "SECONDS": click.FLOAT,
    "": click.BOOL,
}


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
    """N is a whole number, X or SECONDS any number, and nothing a flag. A final ... lets it repeat."""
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
    owner: type | None
    options: tuple[Option, ...]

    def without(self, *names: str) -> "Section":
        return Section(self.title, self.owner, tuple(each for each in self.options if each.name not in names))

    def only(self, *names: str) -> "Section":
        return Section(self.title, self.owner, tuple(each for each in self.options if each.name in names))


def _section(title: str, owner: type | None, *options: tuple[str, str, str]) -> Section:
    return Section(title, owner, tuple(Option(*option) for option in options))


def _choice(choices: tuple[str, ...]) -> str:
    return "{" + ",".join(choices) + "}"


DOFIA = _section(
    "DOFIA",
    Dofia,
    ("k", "N|all", "How many patterns."),
    ("min_occupancy", "X", "The least share of its baskets that a pattern fills, from 0 to 1."),
    ("occupancy_weight", "X", "How much occupancy counts against support."),
    ("occupancy", _choice(OCCUPANCIES), "How occupancy is averaged over baskets."),
    ("quality", _choice(QUALITIES), "How support and occupancy make one score."),
    ("closed_only", "", "Leave out a pattern if a larger one has the same count."),
    ("bound", _choice(BOUNDS), "The pruning bound. It changes the work, never the result."),
    ("interval_length", "N", "The step of the interval bound."),
)
MINI = _section(
    "MINI",
    Mini,
    ("k", "N", "The most patterns to pick."),
    (
        "null_model",
        _choice(tuple(NULL_MODELS)),
        "What chance keeps. The paper's finds false patterns in shop data.",
    ),
    ("significance", "X|none", "Skip patterns that could be noise at this level."),
    ("max_candidates", "N", "Re-rank only this many candidates. The result may not be exact."),
    ("max_steps", "N", "Stop re-ranking after this many steps."),
)
RULES = _section(
    "Rules",
    Rules,
    ("min_confidence", "X", "The least confidence, from 0 to 1."),
    ("min_lift", "X", "The least lift."),
    ("min_leverage", "X", "The least leverage."),
    ("min_conviction", "X", "The least conviction."),
    ("max_log10_p", "X", "The largest p-value, as a power of ten such as -6."),
    ("antecedent_contains", "ITEM...", "An item that the 'if' side must hold."),
    ("consequent_contains", "ITEM...", "An item that the 'then' side must hold."),
    ("max_consequent_size", "N|none", "The most items on the 'then' side."),
)
METHOD = _section(
    "Method",
    None,
    ("method", "{dofia,maximal}", "The best pattern by DOFIA (the default), or the largest maximal one."),
)
EVALUATION = _section(
    "Evaluation",
    None,
    ("available", "COLUMN", "The list of what was on offer to each basket. By default, every item."),
    ("weights", "ITEM=X...", "How much an item counts. The others count 1."),
)
CONSTRAINTS = _section(
    "Thresholds and constraints",
    Constraints,
    ("min_support", "X", "The least share of baskets that hold a pattern, such as 0.01."),
    ("min_count", "N", "The same as a number of baskets."),
    ("min_size", "N", "The fewest items in a pattern."),
    ("max_size", "N", "The most items in a pattern."),
    ("must_contain", "ITEM...", "An item that every pattern holds."),
    ("within", "ITEM...", "Patterns hold only these items."),
    ("exclude", "ITEM...", "Remove this item from the data first."),
    ("max_basket_size", "N", "Drop baskets with more items than this."),
)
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
EXECUTION = _section(
    "Running",
    Execution,
    ("threads", "N", "How many threads mine in process. One a core by default."),
    ("time_limit", "SECONDS", "Stop searching after this long, with exit code 4."),
    ("max_patterns", "N", "Fail, with exit code 4, rather than find more patterns."),
    ("checkpoint", "FOLDER", "Save a ranked search between rounds, and resume from it."),
    ("allow_empty", "", "Take an input with no baskets as an empty result."),
    ("shipping", _choice(SHIPPING), "How baskets reach Spark's workers."),
    ("max_projection_cells", "N", "The most items, over all baskets, that one Spark worker is sent."),
)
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
GENERATED = Section(
    "Output",
    Destination,
    (
        Option(
            "format", "{baskets,csv,jsonl}", "How standard output is written. A basket a line by default."
        ),
        Option("output", "PATH", "A .dat, .parquet, .csv or .jsonl file, or a URI for Spark to write."),
        *OUTPUT.only("output_table", "partition", "overwrite", "unsafe_overwrite").options,
    ),
)
