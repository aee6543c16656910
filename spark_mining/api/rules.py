"""Association rules."""

import time
from contextlib import nullcontext
from dataclasses import asdict, replace
from typing import Any, Unpack

from spark_mining.api.miners import Columns, MoreOptions, documented, given, mine
from spark_mining.api.result import Result
from spark_mining.backends import backend_for
from spark_mining.data.checks import split_keywords
from spark_mining.data.execution import Execution
from spark_mining.data.query import Constraints
from spark_mining.data.results import Report
from spark_mining.io.inputs import all_options, as_dataset, respelled, spelled_as_in
from spark_mining.io.options import InputOptions
from spark_mining.miners.rules import SIDE_OPTIONS, RuleItemsets, Rules
from spark_mining.miners.rules.derivation import Derivation


@documented
def rules(
    data: Any,
    min_confidence: float = Rules.min_confidence,
    *,
    min_lift: float | None = None,
    min_leverage: float | None = None,
    min_conviction: float | None = None,
    max_log10_p: float | None = None,
    antecedent_contains: Any = (),
    consequent_contains: Any = (),
    max_consequent_size: int | None = Rules.max_consequent_size,
    min_support: float | None = None,
    min_count: int | None = None,
    min_size: int = 1,
    max_size: int | None = None,
    must_contain: Any = (),
    within: Any = None,
    exclude: Any = (),
    max_basket_size: int | None = None,
    basket: Columns = (),
    item: str | None = None,
    item_list: str | None = None,
    text: str | None = None,
    layout: str | None = None,
    group_by: Columns = (),
    time_limit: float | None = None,
    **options: Unpack[MoreOptions],
) -> Result:
    """Rules "baskets with the antecedent also hold the consequent", the most confident first.

    The threshold (a support of 0.01 by default), `min_size`, `max_size`, `must_contain` and `within`
    apply to both sides together. A consequent is one item unless `max_consequent_size` allows more, and
    None allows any number.
    """
    keywords = given(rules, locals())
    reading, asked, execution, goal = split_keywords(keywords, InputOptions, Constraints, Execution, Rules)
    reading = all_options(data, reading)
    goal.check(asked)
    started = time.perf_counter()
    dataset = as_dataset(data, reading, storage=backend_for(data))
    sides: dict[str, Any] = {name: spelled_as_in(dataset, getattr(goal, name)) for name in SIDE_OPTIONS}
    goal, asked = replace(goal, **sides), respelled(asked, dataset)
    derivation = Derivation(goal, asked, execution.max_patterns)
    keywords = {name: value for name, value in keywords.items() if name not in goal.options()}
    keywords |= asdict(reading) | asdict(goal.itemsets_needed(asked))
    backend = backend_for(dataset.rows)
    # Sides that were not mined are counted in a second pass, by which time the source may differ.
    is_one_pass = derivation.mines_every_side and execution.time_limit is None
    steady = nullcontext(dataset) if is_one_pass else backend.steady(dataset)
    with backend.result_resources() as held, steady as dataset:
        read_at = time.perf_counter()
        itemsets = mine(dataset, RuleItemsets(rules=goal), keywords)
        if itemsets._release is not None:  # Rules that a cluster loses are made again from their itemsets.
            held.on_release(itemsets.close)
        mined_at = time.perf_counter()
        rows, found = derivation.derive(backend, itemsets.mined, dataset.rows, held)
    report, ended = itemsets.report, time.perf_counter()
    _report_rules(report, derivation, found)
    del report.timings["total"]
    report.timings |= {"read": read_at - started, "rules": ended - mined_at, "total": ended - started}
    return Result(replace(itemsets.mined, rows=rows), held.release if held else None, backend)


def _report_rules(report: Report, derivation: Derivation, found: int) -> None:
    """Turn the report on the itemsets into one on their rules."""
    asked = asdict(derivation.goal) | asdict(derivation.asked)
    # The itemsets were mined with all required items as `must_contain`, so an empty result blames that.
    required = [name for name in ("must_contain", *SIDE_OPTIONS) if asked[name]]
    if (notes := report.notes) and notes[-1].startswith("There are no patterns"):
        notes[-1] = notes[-1].replace("`must_contain`", " and ".join(map("`{}`".format, required)))
    if report.patterns and not found:
        notes.append(
            f"No rule from the {report.patterns:,} frequent itemsets passes. "
            "Lower `min_confidence` or `min_support`, or loosen the other limits."
        )
    report.options |= asked
    report.counters["itemsets"] = report.patterns
    report.miner, report.patterns = "rules", found
