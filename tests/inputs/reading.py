"""Reading data the way a miner does, and giving the baskets in a form that is easy to compare."""

import pyarrow as pa

from spark_mining.backends import backend_for
from spark_mining.io.inputs import as_dataset
from spark_mining.io.options import InputOptions


def dataset(data, keep=(), **options):
    return as_dataset(data, InputOptions(**options), keep, storage=backend_for(data))


def table_of(read):
    if isinstance(read.rows, pa.Table):
        return read.rows
    from spark_mining.backends.spark.frames import to_arrow

    return to_arrow(read.rows)


def baskets(data, **options):
    return table_of(dataset(data, **options))["items"].to_pylist()


def summary(read):
    """All that a miner is given, without the order of rows or of items, which Spark does not keep."""
    table = table_of(read)
    rows = [row | {"items": row["items"] and sorted(row["items"], key=repr)} for row in table.to_pylist()]
    return sorted(rows, key=repr), table["items"].type.value_type, read.group_by, read.dropped, read.notes
