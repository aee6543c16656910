"""Reads every layout and source into a Dataset.

A source (`memory`, `files`, `spark_feed`) gives a Feed of named columns. `shaping` applies a layout to it.
"""

from spark_mining.inputs.files.sources import Source, read, read_table
from spark_mining.inputs.reading import all_options, as_dataset, columns_of, require_rows, respelled

__all__ = [
    "Source",
    "all_options",
    "as_dataset",
    "columns_of",
    "read",
    "read_table",
    "require_rows",
    "respelled",
]
