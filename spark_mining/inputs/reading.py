"""The way in for every kind of data."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from spark_mining.inputs.columns import refuse_result_names
from spark_mining.inputs.feed import Feed
from spark_mining.inputs.files.sources import Source, file_feed, read
from spark_mining.inputs.memory import memory_feed
from spark_mining.inputs.options import FILE_OPTIONS, InputOptions
from spark_mining.inputs.shaping import shape
from spark_mining.model.dataset import Dataset, is_spark
from spark_mining.model.errors import OptionError


def as_dataset(data: Any, options: InputOptions, keep: Sequence[str] = ()) -> Dataset:
    """`keep` names other columns to carry, which have one value a basket.

    Except in a long table, and for blank lines, each row of the input gives one row, in order.
    """
    if isinstance(data, Dataset):
        return data
    data = read(data) if isinstance(data, str | os.PathLike) else data
    options = all_options(data, options)
    options.check_complete()
    refuse_result_names(options.group_by)
    dataset = shape(_open(data, options, keep), options, keep)
    if isinstance(data, Source) and data.spark is not None and not is_spark(dataset.rows):
        from spark_mining.spark.frames import from_arrow

        dataset = replace(dataset, rows=from_arrow(data.spark, dataset.rows))
    return dataset


def all_options(data: Any, options: InputOptions) -> InputOptions:
    """The options given to `sm.read`, if the data came from it, under those given since."""
    return data.options.overlaid(options) if isinstance(data, Source) else options


def columns_of(data: Any, options: InputOptions) -> list[str]:
    """The names that `keep` can use."""
    data = read(data) if isinstance(data, str | os.PathLike) else data
    names = _open(data, replace(all_options(data, options), where=None), ()).names
    return [name for name in names if name]


def _open(data: Any, options: InputOptions, keep: Sequence[str]) -> Feed:
    if isinstance(data, Source) and data.frame is None:
        return file_feed(data, options, keep)
    if misplaced := [name for name in FILE_OPTIONS if getattr(options, name) is not None]:
        raise OptionError(f"`{misplaced[0]}` applies only to files, and this data is not read from one.")
    data = data.frame if isinstance(data, Source) else data
    if type(data).__module__.startswith("pyspark.pandas") and hasattr(data, "to_spark"):
        data = data.to_spark()
    if is_spark(data):
        from spark_mining.inputs.spark_feed import SparkFeed, filtered

        return SparkFeed(filtered(data, options.where))
    if options.where is not None:
        raise OptionError("`where` is Spark SQL, so it needs Spark. Filter the data before mining it.")
    return memory_feed(data, options, keep)
