"""The functions that mine itemsets, and the keywords that every miner shares."""

import dataclasses
import inspect
import os
import time
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypedDict, TypeVar, Unpack, cast

from spark_mining.api.named_items import notes_on_mined
from spark_mining.api.result import Result
from spark_mining.backends import backend_for
from spark_mining.data.checks import declared, split_keywords
from spark_mining.data.errors import IncompleteResultWarning, OptionError
from spark_mining.data.execution import Execution, Progress
from spark_mining.data.query import Constraints, Goal, Query
from spark_mining.io.inputs import all_options, examine, require_rows, respelled
from spark_mining.io.options import InputOptions
from spark_mining.miners import spec_of
from spark_mining.miners.dofia import Dofia
from spark_mining.miners.itemsets import Closed, Frequent, Maximal
from spark_mining.miners.mini import Mini

Columns = str | Sequence[str]
Function = TypeVar("Function", bound=Callable[..., Any])

_LAYOUT_HELP = {
    "basket, item": "In a table of one item a row, the columns that name the basket and hold the item.",
    "item_list": "The column that holds a whole basket. It is `items` by default.",
    "text": "A column of text, each row of which is a basket of words.",
    "layout": "baskets, onehot, quantities or table, where the items lie across the columns.",
    "group_by": "Columns whose every group is mined on its own.",
    "time_limit": "Seconds, after which the rows found so far are returned with a warning.",
}


class MoreOptions(TypedDict, total=False):
    """The rarer keywords that every miner takes. docs/python.md describes them."""

    bins: Any
    ignore_columns: Columns
    where: str | None
    item_type: str
    item_separator: str | None
    ignore_case: bool
    stop_words: Columns | None
    input_format: str | None
    separator: str | None
    encoding: str | None
    header: bool | None
    skip_lines: int | None
    sheet: str | None
    threads: int | None
    max_patterns: int
    checkpoint: str | os.PathLike[str] | None
    allow_empty: bool
    progress: Progress | None
    shipping: str
    max_projection_cells: int
    tasks: int | None
    task_budget: int | None


def documented(function: Function) -> Function:
    """Add each keyword's meaning to the docstring, from where the option is declared."""
    options = [*declared(spec_of(function.__name__)), *declared(Constraints)]
    meanings = {option.name: option.metadata["help"] for option in options} | _LAYOUT_HELP
    lines = (f"    {name}: {meaning}" for name, meaning in meanings.items())
    function.__doc__ = "\n".join([inspect.cleandoc(function.__doc__ or ""), "", "Keywords:", *lines])
    return function


def given(function: Callable[..., Any], arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments that have a default, and the rarer keywords, from a function's `locals()`."""
    parameters = inspect.signature(function).parameters.values()
    named = {each.name: arguments[each.name] for each in parameters if each.default is not each.empty}
    return named | arguments["options"]


@documented
def closed(
    data: Any,
    *,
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
    """Every frequent itemset that has no superset of the same count. The default support is 0.01."""
    return mine(data, Closed, given(closed, locals()))


@documented
def maximal(
    data: Any,
    *,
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
    """Every frequent itemset that has no frequent superset. The default support is 0.01."""
    return mine(data, Maximal, given(maximal, locals()))


@documented
def frequent(
    data: Any,
    *,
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
    """Every itemset that reaches the threshold. The default support is 0.01."""
    return mine(data, Frequent, given(frequent, locals()))


@documented
def dofia(
    data: Any,
    k: int | None = Dofia.k,
    *,
    min_occupancy: float = Dofia.min_occupancy,
    occupancy_weight: float = Dofia.occupancy_weight,
    occupancy: str = Dofia.occupancy,
    quality: str = Dofia.quality,
    closed_only: bool = Dofia.closed_only,
    bound: str = Dofia.bound,
    interval_length: int = Dofia.interval_length,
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
    """The k itemsets that are both common and fill most of the baskets they are in.

    Occupancy is the share of its baskets that an itemset fills, and quality is by default
    `support + occupancy_weight * occupancy`. The default support is 0.005, or more where that would take
    too long: see `report.min_count`. `k=None` gives every itemset that reaches the support threshold and
    `min_occupancy`. `bound` changes the work, never the result.
    """
    return mine(data, Dofia, given(dofia, locals()))


@documented
def mini(
    data: Any,
    k: int = Mini.k,
    *,
    null_model: str = Mini.null_model,
    significance: float | None = Mini.significance,
    max_candidates: int | None = None,
    max_steps: int | None = None,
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
    """Up to k itemsets that chance explains worst, each judged after those before it are known.

    Chance keeps every basket's length and every item's count. `null_model="paper"` tests those one at a
    time, as the paper does, and then also reports items that are merely common in long baskets.
    It needs no threshold, and reports the one it chose as `report.min_count`. `significance=None` also
    ranks itemsets that could be noise. `max_candidates` and `max_steps` trade exactness for time.
    """
    return mine(data, Mini, given(mini, locals()))


def mine(data: Any, goal: Goal | type[Goal], options: dict[str, Any]) -> Result:
    """Mine on the backend that holds the data. Given a specification, `options` has its keywords too."""
    owners = (goal,) if isinstance(goal, type) else ()
    reading, constraints, execution, *asked = split_keywords(
        options, InputOptions, Constraints, Execution, *owners
    )
    started = time.perf_counter()
    backend = backend_for(data)
    dataset, _ = examine(data, reading, storage=backend)
    require_rows(dataset, execution)
    read_seconds = time.perf_counter() - started
    query = Query(asked[0] if asked else cast(Goal, goal), respelled(constraints, dataset))
    for name in dataset.group_by:
        if name.lower() in query.goal.columns:
            raise OptionError(
                f"`group_by` cannot use {name!r}, as the result has a column of that name. Rename it."
            )
    result = Result(*backend.mine(dataset, query, execution), backend)

    report = result.report
    report.options = query.options() | dataclasses.asdict(all_options(data, reading))
    report.options |= {"time_limit": execution.time_limit, "max_patterns": execution.max_patterns}
    report.dropped = dataset.dropped | report.dropped
    report.notes = [*dataset.notes, *notes_on_mined(dataset, query, report), *report.notes]
    report.timings = {"read": read_seconds, **report.timings, "total": time.perf_counter() - started}
    if not report.complete:
        message = f"The search stopped at `time_limit`, so these {report.patterns:,} patterns are not all."
        warnings.warn(message, IncompleteResultWarning, stacklevel=3)
    return result
