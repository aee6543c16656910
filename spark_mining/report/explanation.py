"""Why a ranked pattern is where it is."""

import sys
from typing import Any, Self

import pyarrow as pa

from spark_mining.data import checks
from spark_mining.data.dataset import ITEMS
from spark_mining.data.errors import OptionError
from spark_mining.data.results import Mined, Report
from spark_mining.miners import spec_of
from spark_mining.report import excerpt, wording
from spark_mining.report.wording import amount, counted, itemset, label, percent, probability

Row = dict[str, Any]

_NULL_MODELS = {
    "items": "the item model (are these items just common?)",
    "baskets": "the basket model (are these baskets just long?)",
}


class Explanation(str):
    """Text that shows as it is at a prompt. `facts` holds the values behind it, by column name."""

    facts: Row

    def __new__(cls, text: str, facts: Row | None = None) -> Self:
        explanation = super().__new__(cls, text)
        explanation.facts = facts or {}
        return explanation

    def __repr__(self) -> str:
        return str(self)


def explain(mined: Mined, rank: int, group: Any = ...) -> Explanation:
    if not spec_of(mined.report.miner).is_ranked:
        raise OptionError(
            f"A result of {mined.report.miner} has no `rank`. Miners such as mini and dofia rank theirs."
        )
    rank = checks.whole_number("rank", rank)
    place = ""
    if mined.group_by or group is not ...:
        found = excerpt.find_group(mined, group)
        place = f" for {excerpt.group_names(found, mined)[0]}"
        mined = excerpt.one_group(mined, found)
    # By value, as `select` leaves gaps in the ranks.
    row = excerpt.row_with(mined, pa.table({"rank": [min(rank, sys.maxsize)]}))
    if row is None:
        raise OptionError(
            f"There is no `rank` {rank:,}{place}, among {counted(mined.report.patterns, 'pattern')}."
        )
    if "picks" in mined.details:
        rows = picks(excerpt.before_selection(mined), rank)
        row, sentences = rows[-1], reasons(rows, rank, mined.report)
    else:
        sentences = (_quality_reasons if "quality" in row else _plain_reasons)(row, mined.report)
    return Explanation("\n".join([f"Rank {rank}{place}: {itemset(row[ITEMS])}", *sentences]), row)


def picks(mined: Mined, limit: int) -> list[Row]:
    """The first rows of an ungrouped MINI result, each with its details."""
    details = {row["rank"]: row for row in mined.details["picks"].to_pylist()}
    return [row | details[row["rank"]] for row in excerpt.top_rows(mined, limit).to_pylist()]


def reasons(rows: list[Row], rank: int, report: Report) -> list[str]:
    """The sentences about one of MINI's picks. `rows` holds it and all before it."""
    pick = rows[rank - 1]
    cutoff = probability(pick["log10_cutoff"])
    if wording.keeps_margins(report):
        sentences = [_observed(pick, report), *_surroundings(pick), _penalties(pick, rows)]
        level = f"That allows for the number of itemsets of this size, and had to be at most {cutoff}."
    else:
        sentences = [_observed(pick, report), _penalties(pick, rows), *_decided(pick)]
        level = f"To be significant at this size, p had to be at most {cutoff}."
    if report.options["significance"] is not None:
        sentences.append(level)
    if not pick["exact"]:
        sentences.append("A limit cut the search short, so a better pick may exist.")
    return sentences


def _held(row: Row, report: Report) -> str:
    return f"Seen in {row['count']:,} of {counted(report.baskets, 'basket')} ({percent(row['support'])})"


def _observed(pick: Row, report: Report) -> str:
    expected = pick["expected_count"]
    keeps_margins = wording.keeps_margins(report)
    if expected < 0.001:
        chance = "chance would put it" if keeps_margins else "independent items would be expected"
        return f"{_held(pick, report)}, where {chance} in fewer than 0.001."
    margins = "from how common its items are and how long the baskets are"
    basis = margins if keeps_margins else "if its items were independent"
    times = amount(pick["count"] / expected)
    return f"{_held(pick, report)}: {times} times the {amount(expected)} expected {basis}."


def _surroundings(pick: Row) -> list[str]:
    """What identifies a long pick, what comes with it, and which other baskets it stands for."""
    sentences = []
    if len(pick["key_items"]) < len(pick[ITEMS]):
        holders, share = counted(pick["key_count"], "basket"), percent(pick["count"] / pick["key_count"])
        sentences.append(
            f"Key items: {itemset(pick['key_items'])}. Of the {holders} with these, {share} hold all "
            f"{len(pick[ITEMS]):,} items."
        )
    if pick["also"]:
        shares = sorted(zip(pick["also_counts"], pick["also"], strict=True), key=lambda each: -each[0])
        named = [f"{label(item)} ({percent(count / pick['count'])})" for count, item in shares]
        sentences.append(f"Its baskets often also hold {itemset(named)}.")
    if pick["near_misses"]:
        sentences.append(
            f"It also accounts for {counted(pick['near_misses'], 'other basket')} with most of these items."
        )
    return sentences


def _penalties(pick: Row, rows: list[Row]) -> str:
    first, last = probability(pick["log10_p_initial"]), probability(pick["log10_p"])
    if not pick["penalised_by"]:
        return f"The chance of that by luck is p = {last}, and no earlier pick penalised it."
    earlier = "; ".join(_overlap(pick, rows[rank - 1]) for rank in pick["penalised_by"])
    return f"The chance of that by luck was p = {first}, and rose to {last} when penalised by {earlier}."


def _overlap(pick: Row, earlier: Row) -> str:
    theirs = {*earlier[ITEMS], *earlier.get("also", ())}
    shared = [item for item in pick[ITEMS] if item in theirs]
    return f"pick {earlier['rank']} (shares {itemset(shared, 50) if shared else 'baskets but no item'})"


def _decided(pick: Row) -> list[str]:
    (other,) = set(_NULL_MODELS) - {pick["null_model"]}
    return [
        f"The null model with the larger p decides: {_NULL_MODELS[pick['null_model']]}.",
        f"The other, {_NULL_MODELS[other]}, gave {probability(pick[f'log10_p_{other}'])}.",
    ]


def _plain_reasons(row: Row, report: Report) -> list[str]:
    own = [name for name in spec_of(report.miner).measures if wording.is_measure(name, report)]
    values = (
        f"Its {name} is {wording.written(name, row[name])}. {wording.meaning(name, report)}" for name in own
    )
    return [f"{_held(row, report)}.", *values]


def _quality_reasons(row: Row, report: Report) -> list[str]:
    return [
        f"{_held(row, report)}, and it fills {percent(row['occupancy'])} of those.",
        f"Its quality is {row['quality']:.3f}: {wording.quality_formula(report)}.",
    ]
