"""Values and runs put into words."""

import math
import re
from collections.abc import Mapping, Sequence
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
    return (
        spec.headline.format(
            rows=counted(report.patterns, spec.noun), baskets=counted(report.baskets, "basket")
        )
        + groups
    )


def remarks(mined: Mined) -> list[str]:
    """What a reader must know before trusting the rows."""
    report = mined.report
    sentences = [*([] if report.complete else [INCOMPLETE]), *map(label, report.notes)]
    if not report.patterns and not sentences:
        sentences.append("Nothing met the thresholds. Try a lower `min_support` or `min_count`.")
    return sentences
