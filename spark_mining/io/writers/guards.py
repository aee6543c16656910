"""What a run checks before it writes: that it spares its input, and that its rows fit the table."""

import glob
import os
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from spark_mining.data.arrow import is_list
from spark_mining.data.checks import is_uri
from spark_mining.data.dataset import ANTECEDENT, ITEMS
from spark_mining.data.errors import InputError, OptionError
from spark_mining.io.writers.text import is_text

ITEM_COLUMNS = (ITEMS, ANTECEDENT)


def refuse_overlap(option: str, target: str, inputs: Iterable[str]) -> None:
    """An input may not be the target or lie in it, nor be a folder or a glob that would take it in."""
    written = _parts(target)
    for path in inputs:
        # A URI may be percent-encoded, and a glob's matches may be links that lead to the target.
        others = [unquote(path)] if is_uri(path) else glob.glob(os.path.expanduser(path))
        for read in map(_parts, [path, *others]):
            if _overlap(written, read):
                raise OptionError(f"{target} overlaps the input {path}. Give `{option}` another place.")


def _parts(path: str) -> list[str]:
    path = re.sub(r"^file:(//[^/]*)?", "", path)
    if is_uri(path):
        return posixpath.normpath(path).split("/")
    return os.path.normcase(os.path.realpath(os.path.expanduser(path))).rstrip(os.sep).split(os.sep)


def _overlap(written: list[str], read: list[str]) -> bool:
    for place, (name, pattern) in enumerate(zip(written, read, strict=False)):
        if pattern == "**":
            return any(fnmatchcase(below, read[-1]) for below in written[place:])
        if name != pattern and not fnmatchcase(name, pattern):
            return False
    return True


def item_kind(schema: pa.Schema) -> str | None:
    """The kind of a result's items, in the words of `item_type`."""
    for field in schema:
        if field.name in ITEM_COLUMNS and is_list(field.type):
            return "integer" if pa.types.is_integer(field.type.value_type) else _name(field.type.value_type)
    return None


def record_item_kind(record: Mapping[str, Any]) -> str | None:
    """The same from a row of CSV or JSON Lines, whose list may still be JSON text."""
    for column in ITEM_COLUMNS:
        if match := re.match(r"""\[ ?(?:(["'])|-?\d+[,\]])""", str(record.get(column))):
            return "text" if match[1] else "integer"
    return None


def refuse_other_items(what: str, stored: str | None, new: str | None) -> None:
    if stored and new and stored != new:
        raise InputError(
            f"{what} holds {stored} items but this result has {new} items, and a run never changes that. "
            "Check the input, pin the type with `item_type`, or write somewhere new."
        )


def typed_names(schema: pa.Schema) -> list[str]:
    return [f"{field.name} {_name(field.type)}" for field in schema]


def refuse_other_columns(what: str, stored: Sequence[str], new: Sequence[str]) -> None:
    if sorted(stored) != sorted(new):
        raise OptionError(
            f"{what} has the columns ({', '.join(stored)}) but this result has ({', '.join(new)}). "
            "Write it somewhere new."
        )


def refuse_shared_columns(partition: Iterable[str], columns: Iterable[str]) -> None:
    taken = {column.lower() for column in columns}
    for column in partition:
        if column.lower() in taken:
            raise OptionError(f"The result has a column {column!r}, so `partition` needs another name.")


def _name(kind: pa.DataType) -> str:
    """The same for types that differ only in how Arrow lays them out."""
    if pa.types.is_dictionary(kind):
        return _name(kind.value_type)
    if is_list(kind):
        return f"list of {_name(kind.value_type)}"
    return "text" if is_text(kind) else str(kind)
