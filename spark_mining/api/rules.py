"""Association rules."""

import dataclasses
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

import pyarrow as pa

from spark_mining.api.miners import mine
from spark_mining.api.result import Result
from spark_mining.backends import backend_for
from spark_mining.data.checks import split_keywords
from spark_mining.data.dataset import Dataset, Rows, is_spark
from spark_mining.data.errors import LimitError
from spark_mining.data.execution import Execution
from spark_mining.data.query import Constraints
from spark_mining.data.results import Mined, Report
from spark_mining.io.inputs import all_options, as_dataset, respelled, spelled_as_in
from spark_mining.io.options import InputOptions
from spark_mining.miners.rules import RuleItemsets, Rules
from spark_mining.miners.rules.derivation import Derivation, derive_rules, shapes_of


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
    reading = all_options(data, reading)
    goal.itemsets_needed(asked)  # Refuses options that conflict, before a long read.
    started = time.perf_counter()
    dataset = as_dataset(data, reading, storage=backend_for(data))
    derivation = Derivation(_respelled(goal, dataset), respelled(asked, dataset), execution.max_patterns)
    needed = derivation.goal.itemsets_needed(derivation.asked)
    options |= dataclasses.asdict(reading) | dataclasses.asdict(needed)
    with _steady(dataset, needed, execution) as dataset:
        read_at = time.perf_counter()
        itemsets = mine(dataset, RuleItemsets(rules=derivation.goal), options)
        mined_at = time.perf_counter()
        result = _derive(itemsets, dataset, derivation)
    ended = time.perf_counter()
    timings = result.report.timings
    del timings["total"]
    timings |= {"read": read_at - started, "rules": ended - mined_at, "total": ended - started}
    return result


def _respelled(goal: Rules, dataset: Dataset) -> Rules:
    """With its items spelled as reading spells the data's."""
    left, right = (
        spelled_as_in(dataset, items) for items in (goal.antecedent_contains, goal.consequent_contains)
    )
    return dataclasses.replace(goal, antecedent_contains=left, consequent_contains=right)


def _steady(dataset: Dataset, needed: Constraints, execution: Execution) -> AbstractContextManager[Dataset]:
    """Sides that were not mined are counted in a second pass, by which time Spark's source may differ."""
    mines_every_side = not needed.must_contain and needed.min_size == 1 and execution.time_limit is None
    if mines_every_side or not is_spark(dataset.rows):
        return nullcontext(dataset)
    from spark_mining.backends.spark.rules import read_once

    return read_once(dataset)


def _derive(itemsets: Result, dataset: Dataset, derivation: Derivation) -> Result:
    def with_rows(rows: Rows, found: int) -> Mined:
        return dataclasses.replace(
            itemsets.mined, rows=rows, report=_report(itemsets.report, derivation, found)
        )

    if not is_spark(dataset.rows):
        with _advising(itemsets.mined, derivation, shapes_of):
            table = derive_rules(itemsets.mined, dataset.rows, derivation)
        return Result(with_rows(table, len(table)))
    from spark_mining.backends.spark.rules import derive_rules_on_spark, shapes_on_spark

    with ExitStack() as owned:
        # Spark makes lost rules again from the itemsets, so the result owns those too.
        owned.enter_context(itemsets)
        with _advising(itemsets.mined, derivation, shapes_on_spark):
            rows, found, release = derive_rules_on_spark(itemsets.mined, dataset.rows, derivation)
        owned.callback(release)
        return Result(with_rows(rows, found), owned.pop_all().close)


@contextmanager
def _advising(itemsets: Mined, derivation: Derivation, shapes: Callable[[Mined], pa.Table]) -> Iterator[None]:
    try:
        yield
    except (LimitError, MemoryError) as error:
        traceback.clear_frames(error.__traceback__)  # Frees the rules that were made.
        cause = error if isinstance(error, LimitError) else "The rules would not fit in memory."
        raise LimitError(f"{cause} {derivation.advice(itemsets, shapes(itemsets))}") from None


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
