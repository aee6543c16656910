"""A table as files: one file, a folder of parts, or folders of parts named COLUMN=VALUE."""

import logging
import posixpath
from collections.abc import Iterator, Sequence

from spark_mining.data.errors import OptionError
from spark_mining.io.writers import guards
from spark_mining.io.writers.destination import Destination
from spark_mining.io.writers.stages import Listing, Store, recover

logger = logging.getLogger(__name__)

# Spark and Arrow both pass over names that start so.
_HIDDEN = (".", "_")
_SPARK_SCRATCH = "_temporary"


def make_way(store: Store, target: str, option: str, inputs: Sequence[str]) -> None:
    guards.refuse_overlap(option, target, [*inputs, *map(store.resolve, inputs)])
    if recover(store, target):
        logger.warning(f"A run was killed while it replaced {target}. The earlier output is back in place.")


def check_replaceable(store: Listing, root: str, destination: Destination, shown: str) -> None:
    """Only a result's own files are ever deleted, and only the named partition's."""
    target = destination.folder_in(root)
    _check_partitioning(store, root, list(destination.partition_values))
    for name in store.names(target):
        if not _is_part_of_result(store, target, name):
            remedy = "Name the part to replace with `partition`" if "=" in name else "Choose another `output`"
            raise OptionError(f"{shown} is a folder that holds {name}, so it is not replaced. {remedy}.")


def _is_part_of_result(store: Listing, folder: str, name: str) -> bool:
    """A hidden file is a marker or a checksum, but a hidden folder may be a Delta log or a repository."""
    if store.is_folder(posixpath.join(folder, name)):
        return name == _SPARK_SCRATCH
    return name.startswith(("part-", *_HIDDEN))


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
