"""Association rules."""

import dataclasses
import time
from contextlib import nullcontext
from typing import Any, Unpack

from spark_mining.api.miners import Columns, MoreOptions, documented, given, mine
from spark_mining.api.result import Result
from spark_mining.backends import backend_for
from spark_mining.data.checks import split_keywords
from spark_mining.data.dataset import Dataset
from spark_mining.data.execution import Execution
from spark_mining.data.query import Constraints
from spark_mining.data.results import Report
from spark_mining.io.inputs import all_options, as_dataset, respelled, spelled_as_in
from spark_mining.io.options import InputOptions
from spark_mining.miners.rules import RuleItemsets, Rules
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
    derivation = Derivation(_respelled(goal, dataset), respelled(asked, dataset), execution.max_patterns)
    needed = derivation.goal.itemsets_needed(derivation.asked)
    keywords = {name: value for name, value in keywords.items() if name not in goal.options()}
    keywords |= dataclasses.asdict(reading) | dataclasses.asdict(needed)
    backend = backend_for(dataset.rows)
    # Sides that were not mined are counted in a second pass, by which time the source may differ.
    is_one_pass = derivation.mines_every_side and execution.time_limit is None
    steady = nullcontext(dataset) if is_one_pass else backend.steady(dataset)
    with backend.result_resources() as held, steady as dataset:
        read_at = time.perf_counter()
        itemsets = mine(dataset, RuleItemsets(rules=derivation.goal), keywords)
        itemsets._hand_over(held)  # Rules that a cluster loses are made again from their itemsets.
        mined_at = time.perf_counter()
        rows, found = derivation.derive(backend, itemsets.mined, dataset.rows, held)
    report = _report(itemsets.report, derivation, found)
    ended = time.perf_counter()
    del report.timings["total"]
    report.timings |= {"read": read_at - started, "rules": ended - mined_at, "total": ended - started}
    return Result(
        dataclasses.replace(itemsets.mined, rows=rows, report=report), held.release if held else None, backend
    )


def _respelled(goal: Rules, dataset: Dataset) -> Rules:
    """With its items spelled as reading spells the data's."""
    left, right = (
        spelled_as_in(dataset, items) for items in (goal.antecedent_contains, goal.consequent_contains)
    )
    return dataclasses.replace(goal, antecedent_contains=left, consequent_contains=right)


def _report(mined: Report, derivation: Derivation, found: int) -> Report:
    asked = dataclasses.asdict(derivation.goal) | dataclasses.asdict(derivation.asked)
    # The itemsets were mined with all required items as `must_contain`, so an empty result blames that.
    required = [
        name for name in ("must_contain", "antecedent_contains", "consequent_contains") if asked[name]
    ]
    notes = list(mined.notes)
    if notes and notes[-1].startswith("There are no patterns"):
        notes[-1] = notes[-1].replace("`must_contain`", " and ".join(map("`{}`".format, required)))
    if mined.patterns and not found:
        notes.append(
            f"No rule from the {mined.patterns:,} frequent itemsets passes. "
            "Lower `min_confidence` or `min_support`, or loosen the other limits."
        )
    return dataclasses.replace(
        mined,
        miner="rules",
        options=mined.options | asked,
        patterns=found,
        notes=notes,
        counters=mined.counters | {"itemsets": mined.patterns},
    )
