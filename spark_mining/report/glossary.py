"""What each column means, in plain words, and how it is written."""

from collections.abc import Callable
from typing import Any, NamedTuple

from spark_mining.data.results import Report
from spark_mining.miners import spec_of
from spark_mining.report import wording


class Measure(NamedTuple):
    write: Callable[[Any], str]
    meaning: str


class _Measures(dict[str, Measure]):
    def __missing__(self, column: str) -> Measure:
        """A miner's own column, whose meaning is in its specification."""
        return Measure(wording.amount, "")


_whole = "{:,}".format
_logarithm = "{:,.1f}".format

MEASURES = _Measures(
    {
        "rank": Measure(_whole, "The place in the result, from 1, the best."),
        "size": Measure(_whole, "How many items the pattern has."),
        "count": Measure(_whole, "How many baskets hold every item of the pattern."),
        "support": Measure(
            wording.percent, "The count as a share of all baskets (with groups, of its group's)."
        ),
        "occupancy": Measure(
            wording.percent,
            "How much of its baskets the pattern fills. At 100%, those baskets hold nothing else.",
        ),
        "quality": Measure("{:.3f}".format, "The score that ranks the patterns, higher first:"),
        "expected_count": Measure(
            wording.amount,
            "How many baskets would hold the pattern if items fell into baskets independently.",
        ),
        "log10_p_initial": Measure(
            _logarithm,
            "The chance of seeing the pattern this often by luck, as a power of ten: -6 is one in a million. "
            "Lower is more surprising.",
        ),
        "log10_p": Measure(
            _logarithm,
            "The same chance once the picks above it are known. It is higher than log10_p_initial if they "
            "explain part of the pattern.",
        ),
        "exact": Measure(
            lambda exact: "yes" if exact else "no",
            "Whether the pick is proven the best of all closed itemsets that reach the minimum count.",
        ),
        "confidence": Measure(
            wording.percent,
            "Of the baskets that hold the antecedent, the share that hold the consequent too.",
        ),
        "lift": Measure(
            wording.amount,
            "How many times likelier the consequent is with the antecedent than overall. 1 means no link.",
        ),
        "leverage": Measure(
            "{:.4f}".format, "The support, less what it would be if the sides were independent."
        ),
        "conviction": Measure(
            wording.amount,
            "How many times more often the rule would fail with independent sides. ∞ if it never fails.",
        ),
        "baskets": Measure(_whole, "How many baskets were hidden in turn."),
        "answered": Measure(_whole, "How many of them got a recommendation. The others score 0."),
        "precision": Measure(
            wording.percent, "How much of a recommendation was in the hidden basket, on average."
        ),
        "recall": Measure(wording.percent, "How much of the hidden basket was recommended, on average."),
        "f1": Measure(
            wording.percent, "The harmonic mean of each basket's precision and recall, on average."
        ),
    }
)

LISTS = {
    "also": "Other items that often come with the pattern. The other columns leave them out.",
    "antecedent": "The rule's “if” side: the items that a basket is known to hold.",
    "consequent": "The rule's “then” side: the items that such a basket tends to hold too.",
}

_UNDER_MARGINS = {
    "expected_count": "How many baskets would hold the pattern by chance, given how common each item is and "
    "how long each basket is.",
    "lift": "The count over the expected count. 1 means no link.",
    "log10_p_initial": "The chance that luck gives any pattern of this size so high a count, as a power of "
    "ten: -6 is one in a million. Lower is more surprising.",
}

_QUALITIES = {
    "sum": "support + {occupancy_weight:g} × occupancy",
    "f1": "the harmonic mean of support and occupancy",
    "product": "support × occupancy",
    "occupancy": "occupancy alone",
}


def is_measure(column: str, report: Report) -> bool:
    """A recommendation also carries its query's own columns, which may have any name."""
    return spec_of(report.miner)().columns.get(column, list) is not list


def keeps_margins(report: Report) -> bool:
    return report.options.get("null_model") == "margins"


def quality_formula(report: Report) -> str:
    return _QUALITIES[report.options["quality"]].format_map(report.options)


def meaning(column: str, report: Report) -> str:
    if column in _UNDER_MARGINS and keeps_margins(report):
        return _UNDER_MARGINS[column]
    if column == "quality":
        return f"{MEASURES[column].meaning} {quality_formula(report)}."
    return spec_of(report.miner).meanings.get(column) or MEASURES[column].meaning
