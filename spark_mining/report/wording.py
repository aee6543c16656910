"""Values, runs and the meanings of columns put into words."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from spark_mining.data.results import Mined, Report
from spark_mining.miners import spec_of

# Control characters and those that reorder the text after them. SVG cannot hold the former at all.
_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")

ENDINGS = {
    "k_reached": "The list ends at `k`, the number of picks asked for. There may be more.",
    "none_eligible": "No other itemset is significant once these are known.",
    "max_candidates": "The list ends because the `max_candidates` best candidates ran out.",
    "max_steps": "The list ends because `max_steps` was reached.",
}
INCOMPLETE = "Incomplete: the search stopped at its time limit, so these are only the patterns found by then."


def label(value: Any) -> str:
    """An item or a group's value, with invisible characters written as escapes."""
    text = "(null)" if value is None else str(value)
    return _UNSEEN.sub(lambda match: match.group().encode("unicode_escape").decode(), text)


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def itemset(items: Sequence[Any], width: int = 200) -> str:
    """As many of the items as fit in `width` characters, and how many do not."""
    names = [label(item) for item in items[:width]]
    if len(items) == 1 or len(", ".join(names)) <= width:
        return shortened(", ".join(names), width)
    room = width - len(f" +{len(items)} more")
    while len(names) > 1 and len(", ".join(names)) > room:
        names.pop()
    return f"{shortened(', '.join(names), room)} +{len(items) - len(names)} more"


def group_name(row: Mapping[str, Any], group_by: Sequence[str]) -> str:
    return ", ".join(f"{label(name)} = {label(row[name])}" for name in group_by)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def dropped(counts: Mapping[str, int]) -> str:
    """What was left out of the data, by cause. Empty if nothing was."""
    return ", ".join(f"{count:,} {cause.replace('_', ' ')}" for cause, count in counts.items() if count)


def amount(value: float) -> str:
    """Three significant digits, but never fewer than the whole part has."""
    if math.isinf(value):
        return "∞"
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.01 or share == 0 else f"{share * 100:#.2g}%"


def probability(log10: float) -> str:
    """From its logarithm, as the value itself may be far below the least float."""
    if log10 >= -3 or math.isinf(log10):
        return f"{10**log10:.2g}"
    whole = math.floor(log10)
    digits, carry = f"{10 ** (log10 - whole):.1e}".split("e")
    return f"{digits}e{whole + int(carry)}"


def headline(report: Report) -> str:
    groups = f" in {counted(report.groups, 'group')}" if report.groups is not None else ""
    spec = spec_of(report.miner)
    rows, baskets = counted(report.patterns, spec.noun), counted(report.baskets, "basket")
    return spec.headline.format(rows=rows, baskets=baskets) + groups


def remarks(mined: Mined) -> list[str]:
    """What a reader must know before trusting the rows."""
    report = mined.report
    sentences = [*([] if report.complete else [INCOMPLETE]), *map(label, report.notes)]
    if not report.patterns and not sentences:
        sentences.append("Nothing met the thresholds. Try a lower `min_support` or `min_count`.")
    return sentences


_WRITERS: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(("rank", "size", "count", "baskets", "answered"), "{:,}".format),
    **dict.fromkeys(("support", "occupancy", "confidence", "precision", "recall", "f1"), percent),
    **dict.fromkeys(("log10_p_initial", "log10_p"), "{:,.1f}".format),
    "quality": "{:.3f}".format,
    "leverage": "{:.4f}".format,
    "exact": lambda exact: "yes" if exact else "no",
}

MEANINGS = {
    "rank": "The place in the result, from 1, the best.",
    "size": "How many items the pattern has.",
    "count": "How many baskets hold every item of the pattern.",
    "support": "The count as a share of all baskets (with groups, of its group's).",
    "occupancy": "How much of its baskets the pattern fills. At 100%, those baskets hold nothing else.",
    "quality": "The score that ranks the patterns, higher first:",
    "expected_count": "How many baskets would hold the pattern if items fell into baskets independently.",
    "log10_p_initial": "The chance of seeing the pattern this often by luck, as a power of ten: -6 is one "
    "in a million. Lower is more surprising.",
    "log10_p": "The same chance once the picks above it are known. It is higher than log10_p_initial if "
    "they explain part of the pattern.",
    "exact": "Whether the pick is proven the best of all closed itemsets that reach the minimum count.",
    "confidence": "Of the baskets that hold the antecedent, the share that hold the consequent too.",
    "lift": "How many times likelier the consequent is with the antecedent than overall. 1 means no link.",
    "leverage": "The support, less what it would be if the sides were independent.",
    "conviction": "How many times more often the rule would fail with independent sides. ∞ if it never "
    "fails.",
    "baskets": "How many baskets were hidden in turn.",
    "answered": "How many of them got a recommendation. The others score 0.",
    "precision": "How much of a recommendation was in the hidden basket, on average.",
    "recall": "How much of the hidden basket was recommended, on average.",
    "f1": "The harmonic mean of each basket's precision and recall, on average.",
}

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


def written(column: str, value: Any) -> str:
    return _WRITERS.get(column, amount)(value)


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
        return f"{MEANINGS[column]} {quality_formula(report)}."
    return spec_of(report.miner).meanings.get(column) or MEANINGS.get(column, "")
