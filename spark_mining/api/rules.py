"""Association rules."""

import dataclasses
import time
from collections.abc import Iterable
from typing import Any

from spark_mining.api.miners import mine
from spark_mining.api.result import Result
from spark_mining.engine.rules import Derivation, derive_rules
from spark_mining.inputs import all_options, as_dataset
from spark_mining.inputs.options import InputOptions
from spark_mining.model.dataset import Dataset, is_spark
from spark_mining.model.execution import Execution
from spark_mining.model.keywords import split_keywords
from spark_mining.model.query import Constraints, Itemsets
from spark_mining.model.report import Mined, Report
from spark_mining.model.rules import Rules


def rules(
    data: Any,
    min_confidence: float = Rules.min_confidence,
    *,
    min_lift: float | None = None,
    min_leverage: float | None = None,
    min_conviction: float | None = None,
    max_log10_p: float | None = None,
    antecedent_contains: Iterable[Any] | Any = (),
    consequent_contains: Iterable[Any] | Any = (),
    max_consequent_size: int | None = Rules.max_consequent_size,
    **options: Any,
) -> Result:
    """Rules "baskets with the antecedent also hold the consequent", the most confident first.

    The threshold (a support of 0.01 by default), `min_size`, `max_size`, `must_contain` and `within`
    apply to both sides together. A consequent is one item unless `max_consequent_size` allows more, and
    None allows any number.
    """
    goal = Rules(
        min_confidence=min_confidence,
        min_lift=min_lift,
        min_leverage=min_leverage,
        min_conviction=min_conviction,
        max_log10_p=max_log10_p,
        antecedent_contains=antecedent_contains,  # type: ignore[arg-type]
        consequent_contains=consequent_contains,  # type: ignore[arg-type]
        max_consequent_size=max_consequent_size,
    )
    reading, asked, execution, _ = split_keywords(options, InputOptions, Constraints, Execution, Rules)
    needed = goal.itemsets_needed(asked)
    options |= dataclasses.asdict(all_options(data, reading)) | dataclasses.asdict(needed)
    started = time.perf_counter()
    dataset = as_dataset(data, reading)
    read_seconds = time.perf_counter() - started
    with mine(dataset, Itemsets("frequent"), options) as itemsets:
        mined_at = time.perf_counter()
        result = _derive(itemsets.mined, dataset, Derivation(goal, asked, execution.max_patterns))
    ended = time.perf_counter()
    result.report.timings |= {"read": read_seconds, "rules": ended - mined_at, "total": ended - started}
    return result


def _derive(itemsets: Mined, dataset: Dataset, derivation: Derivation) -> Result:
    release = None
    if is_spark(dataset.rows):
        from spark_mining.spark.rules import derive_rules_on_spark

        rows, found, release = derive_rules_on_spark(itemsets, dataset.rows, derivation)
    else:
        rows = derive_rules(itemsets, dataset.rows, derivation)
        found = len(rows)
    report = _report(itemsets.report, derivation, found)
    return Result(dataclasses.replace(itemsets, rows=rows, report=report), release)


def _report(mined: Report, derivation: Derivation, found: int) -> Report:
    asked = dataclasses.asdict(derivation.goal) | dataclasses.asdict(derivation.asked)
    # The itemsets were mined with all required items as `must_contain`, so notes name only that.
    required = [
        name for name in ("must_contain", "antecedent_contains", "consequent_contains") if asked[name]
    ]
    notes = [
        note.replace("`must_contain`", " and ".join(map("`{}`".format, required))) for note in mined.notes
    ]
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
