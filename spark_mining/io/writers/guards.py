"""What a run checks before it writes: that it spares its input and others' files, and that its rows fit.

A stored table is one file, a folder of parts, or folders of parts named COLUMN=VALUE.
"""

import glob
import logging
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from spark_mining.data.arrow import is_list
from spark_mining.data.checks import is_uri
from spark_mining.data.dataset import ANTECEDENT, ITEMS
from spark_mining.data.errors import InputError, OptionError
from spark_mining.io.writers.destination import Destination
from spark_mining.io.writers.stages import Listing, Store, recover
from spark_mining.io.writers.text import is_text

ITEM_COLUMNS = (ITEMS, ANTECEDENT)
# Spark and Arrow both pass over names that start so.
_HIDDEN = (".", "_")
_SPARK_SCRATCH = "_temporary"

logger = logging.getLogger(__name__)


def refuse_overlap(option: str, target: str, inputs: Iterable[str]) -> None:
    """An input may not be the target or lie in it, nor be a folder or a glob that would take it in."""
    written = _parts(target)
    for path in inputs:
        # A URI may be percent-encoded, and a glob's matches may be links that lead to the target.
        others = [unquote(path)] if is_uri(path) else glob.glob(os.path.expanduser(path))
        if any(_overlap(written, _parts(read)) for read in [path, *others]):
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


def make_way(store: Store, target: str, option: str, inputs: Sequence[str]) -> None:
    refuse_overlap(option, target, [*inputs, *map(store.resolve, inputs)])
    if recover(store, target):
        logger.warning(f"A run was killed while it replaced {target}. The earlier output is back in place.")


def check_replaceable(store: Listing, root: str, destination: Destination, shown: str) -> None:
    """Only a result's own files are ever deleted, and only the named partition's."""
    target = destination.folder_in(root)
    _check_partitioning(store, root, list(destination.partition_values))
    for name in store.names(target):
        # A hidden file is a marker or a checksum, but a hidden folder may be a Delta log or a repository.
        is_folder = store.is_folder(posixpath.join(target, name))
        if not (name == _SPARK_SCRATCH if is_folder else name.startswith(("part-", *_HIDDEN))):
            remedy = "Name the part to replace with `partition`" if "=" in name else "Choose another `output`"
            raise OptionError(f"{shown} is a folder that holds {name}, so it is not replaced. {remedy}.")


def data_files(store: Store, path: str) -> Iterator[str]:
    if store.is_folder(path):
        for name in _visible(store, path):
            yield from data_files(store, posixpath.join(path, name))
    elif store.exists(path):
        yield path


def _check_partitioning(store: Listing, folder: str, columns: list[str]) -> None:
    """Readers refuse a table whose folders do not all name the same columns in the same order."""
    for column in columns:
        if store.exists(folder) and not store.is_folder(folder):
            raise OptionError(f"{folder} is a file, so it has no partitions. Choose another `output`.")
        names = _visible(store, folder)
        for name in names:
            if not name.startswith(f"{column}="):
                raise OptionError(
                    f"{folder} holds {name}, so it is not partitioned by {column}. "
                    "Correct `partition`, or choose another `output`."
                )
        if not names:
            return
        folder = posixpath.join(folder, names[0])
    if columns and (deeper := [name for name in _visible(store, folder) if "=" in name]):
        raise OptionError(
            f"{folder} is also partitioned by {deeper[0].split('=')[0]}. Add it to `partition`."
        )


def _visible(store: Listing, folder: str) -> list[str]:
    return [name for name in store.names(folder) if not name.startswith(_HIDDEN)]
