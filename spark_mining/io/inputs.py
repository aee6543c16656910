"""The way in for every kind of data."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from spark_mining.data.dataset import Dataset
from spark_mining.data.errors import InputError
from spark_mining.data.execution import Execution
from spark_mining.data.query import Constraints
from spark_mining.io.columns import texts
from spark_mining.io.feed import refuse_result_names
from spark_mining.io.items import composed, lower_case
from spark_mining.io.layouts.shapes import Shaped, shape
from spark_mining.io.options import InputOptions
from spark_mining.io.readers.sources import Source, read
from spark_mining.io.storage import LocalStorage, Storage

_LOCAL = LocalStorage()


def as_dataset(
    data: Any,
    options: InputOptions,
    keep: Sequence[str] = (),
    with_notes: bool = True,
    storage: Storage = _LOCAL,
) -> Dataset:
    """The baskets in `data`, which `storage` must be able to read, and then holds.

    `keep` names other columns to carry, which have one value a basket.
    Except in a long table, and for blank lines, each row of the input gives one row, in order.
    The edges of any bins are put in `options.bins`, from where the result records them.
    `with_notes` can cost a pass over a Spark DataFrame, so turn it off where nobody will see them.
    """
    dataset = examine(data, options, keep, with_notes, storage)[0]
    return replace(dataset, rows=storage.adopt(dataset.rows))


def examine(
    data: Any,
    options: InputOptions,
    keep: Sequence[str] = (),
    with_notes: bool = True,
    storage: Storage = _LOCAL,
) -> tuple[Dataset, dict[str, Any]]:
    """`as_dataset`, and what was decided in reading. Rows that were read in this process stay here."""
    if isinstance(data, Dataset):
        return data, {}
    data = read(data) if isinstance(data, str | os.PathLike) else data
    given, options = options, all_options(data, options)
    options.check_complete()
    refuse_result_names(options.group_by)
    with storage.open_feed(data, options, keep) as feed:
        dataset, read_as, edges = shape(feed, options, keep, with_notes)
    if edges:
        given.bins = (options.bins if isinstance(options.bins, dict) else {}) | edges
    return dataset, read_as


def require_rows(dataset: Dataset, execution: Execution) -> None:
    """The engine would only find that there are no baskets, and not why."""
    if isinstance(dataset, Shaped) and dataset.why_empty and not execution.allow_empty:
        raise InputError(f"{dataset.why_empty} Check its name, or set `allow_empty` if that is expected.")


def all_options(data: Any, options: InputOptions) -> InputOptions:
    """The options given to `sm.read`, if the data came from it, under those given since."""
    return data.options.overlaid(options) if isinstance(data, Source) else options


def respelled(constraints: Constraints, dataset: Dataset) -> Constraints:
    named = {name: getattr(constraints, name) for name in ("must_contain", "within", "exclude")}
    changed: dict[str, Any] = {name: spelled_as_in(dataset, each) for name, each in named.items() if each}
    return replace(constraints, **changed)


def spelled_as_in(dataset: Dataset, named: Iterable[Any]) -> tuple[Any, ...]:
    """Items named in an option, changed as reading changed the data's."""
    if not isinstance(dataset, Shaped) or not (dataset.composed or dataset.lowered):
        return tuple(named)

    def spelled(item: str) -> str:
        text = composed(texts([item])) if dataset.composed else texts([item])
        return (lower_case(text) if dataset.lowered else text)[0].as_py()

    return tuple(spelled(item) if isinstance(item, str) else item for item in named)


def columns_of(data: Any, options: InputOptions, storage: Storage = _LOCAL) -> list[str]:
    """The names that `keep` can use."""
    data = read(data) if isinstance(data, str | os.PathLike) else data
    with storage.open_feed(data, replace(all_options(data, options), where=None), ()) as feed:
        return [name for name in feed.names if name]
