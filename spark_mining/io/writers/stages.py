"""Replacing a file or a folder so that no failure or kill costs what was there.

A run works in a hidden folder of its own beside the target:

    .NAME.staged-ID/new         the output, while it is written
    .NAME.staged-ID/previous    the earlier output, between the two renames that swap a folder
    .NAME.staged-ID/claim       gone once a later run has cleared this folder away

So `new` and `previous` together mean a kill mid-swap. An object store renames file by file, and a kill can
part the two there, so all of a target's stages are judged together, before any is renamed or deleted.
"""

import os
import posixpath
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from spark_mining.data.errors import MiningError


class Listing(Protocol):
    """What a file system holds. Paths are absolute, with forward slashes."""

    def exists(self, path: str) -> bool: ...

    def is_folder(self, path: str) -> bool: ...

    def names(self, folder: str) -> list[str]:
        """What a folder holds, sorted. Anything else holds nothing."""


class Store(Listing, Protocol):
    """A file system that can be changed."""

    def resolve(self, path: str) -> str:
        """The one spelling of a path that a user gave."""

    def touch(self, path: str) -> None:
        """Make an empty file, and the folders above it."""

    def settle(self, new: str, target: str) -> None:
        """Make `new` durable, and no more readable than the `target` that it will replace."""

    def rename(self, source: str, target: str) -> None:
        """Atomically, where the file system can. Only a local file may be renamed over another."""

    def delete(self, folder: str) -> None: ...


class LocalStore:
    exists = staticmethod(os.path.lexists)
    is_folder = staticmethod(os.path.isdir)

    def resolve(self, path: str) -> str:
        return Path(path).expanduser().resolve().as_posix()

    def names(self, folder: str) -> list[str]:
        return sorted(os.listdir(folder)) if os.path.isdir(folder) else []

    def touch(self, path: str) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).touch()

    def settle(self, new: str, target: str) -> None:
        for file in filter(Path.is_file, [Path(new), *Path(new).rglob("*")]):
            with file.open("rb+") as opened:
                os.fsync(opened.fileno())
        if os.path.exists(target) and os.path.isdir(target) == os.path.isdir(new):
            shutil.copymode(target, new)

    def rename(self, source: str, target: str) -> None:
        os.replace(source, target)

    def delete(self, folder: str) -> None:
        shutil.rmtree(folder)


@contextmanager
def staged(store: Store, target: str) -> Iterator[str]:
    """A path to write a file or a folder at. It becomes `target` if the block ends without an error.

    Call `recover` first, before looking at whether `target` exists.
    """
    stage = _new_stage(target)
    store.touch(f"{stage}/claim")
    try:
        try:
            yield f"{stage}/new"
        except Exception:
            _check_claim(store, stage, target)
            raise
        _check_claim(store, stage, target)
        _publish(store, stage, target)
    except BaseException:
        with suppress(Exception):  # The first error is the one to report, and the next run clears up.
            _clear(store, stage, target)
        raise
    _clear(store, stage, target)


def recover(store: Store, target: str) -> bool:
    """Clear away the stages of killed runs. True if that put an earlier output back."""
    folder, name = posixpath.split(target)
    missing = not store.exists(target)
    prefix = f".{name}.staged-"
    stages = [posixpath.join(folder, each) for each in store.names(folder) if each.startswith(prefix)]
    _undo_swap(store, stages, target)
    for stage in stages:
        # Renamed first, so that a run which is still alive cannot publish half-deleted files.
        taken = _new_stage(target)
        store.rename(stage, taken)
        _clear(store, taken, target)
    return missing and store.exists(target)


def _check_claim(store: Store, stage: str, target: str) -> None:
    """Spark would make a deleted stage again, and commit only the rest of its files to it."""
    if not store.exists(f"{stage}/claim"):
        raise MiningError(f"A later run is writing {target}, so this one's result was dropped.")


def _new_stage(target: str) -> str:
    folder, name = posixpath.split(target)
    return posixpath.join(folder, f".{name}.staged-{uuid.uuid4().hex[:12]}")


def _publish(store: Store, stage: str, target: str) -> None:
    new = f"{stage}/new"
    store.settle(new, target)
    if store.exists(target) and (store.is_folder(new) or store.is_folder(target)):
        store.rename(target, f"{stage}/previous")
    store.rename(new, target)


def _undo_swap(store: Store, stages: list[str], target: str) -> None:
    earlier = [stage for stage in stages if store.exists(f"{stage}/previous")]
    if not earlier or not any(store.exists(f"{stage}/new") for stage in stages):
        return
    if len(earlier) > 1 or store.exists(target):  # Any of them may then be only a part.
        raise MiningError(
            f"A run was killed while it moved files into or out of {target}, which may be incomplete. "
            f"The other files are in {' and '.join(stages)}. Keep what you need, and delete the rest."
        )
    store.rename(f"{earlier[0]}/previous", target)


def _clear(store: Store, stage: str, target: str) -> None:
    _undo_swap(store, [stage], target)
    if store.exists(stage):
        store.delete(stage)
