"""Reads every layout and source into a Dataset."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from spark_mining.inputs.options import InputOptions
from spark_mining.model.dataset import ITEMS, Dataset, is_spark


def as_dataset(data: Any, options: InputOptions, keep: Sequence[str] = ()) -> Dataset:
    carried = list(dict.fromkeys([*options.group_by, *keep]))
    keys = list(dict.fromkeys([*carried, *options.basket]))
    if is_spark(data):
        from pyspark.sql import functions

        if options.item:
            data = data.groupBy(*keys).agg(functions.collect_list(options.item).alias(ITEMS))
        return Dataset(data.select(*carried, data[options.item_list or ITEMS].alias(ITEMS)), options.group_by)
    if not hasattr(data, "columns"):
        return Dataset(pa.table({ITEMS: pa.array([list(basket) for basket in data])}))
    table = pa.table(data)
    if options.item:
        table = table.group_by(keys, use_threads=False).aggregate([(options.item, "list")])
    items = table[f"{options.item}_list" if options.item else options.item_list or ITEMS]
    return Dataset(pa.table({name: table[name] for name in carried} | {ITEMS: items}), options.group_by)
