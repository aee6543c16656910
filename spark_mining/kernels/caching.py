"""Where compiled kernels are kept.

Numba's own cache notices an edit only in a kernel's own file, is tied to the package's path, and fails
on a folder that it cannot write. This one is named after all the kernels' sources, can be moved with the
package, and reads from a read-only image. A cache that is missing, damaged or full only costs a compile.
"""

import hashlib
import os
import pickle
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import numba
from numba.core import caching

_UNUSABLE = (OSError, EOFError, pickle.UnpicklingError)


@cache
def _source_hash() -> str:
    digest = hashlib.sha256(numba.__version__.encode())
    for package in ("spark_mining.kernels", "spark_mining.model"):
        for source in sorted(resources.files(package).iterdir(), key=lambda each: each.name):
            if source.name.endswith(".py"):
                digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


def _roots() -> Iterator[Path]:
    if chosen := os.environ.get("SPARK_MINING_CACHE"):
        yield Path(chosen)
        return
    yield Path(__file__).parent / "__pycache__"
    yield Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "spark-mining"
    with suppress(OSError, AttributeError):
        # Cached code is executed, so a folder that another user could have made or filled is no use.
        private = Path(tempfile.gettempdir()) / f"spark-mining-{os.getuid()}"
        private.mkdir(mode=0o700, exist_ok=True)
        if private.lstat().st_uid == os.getuid() and not private.lstat().st_mode & 0o077:
            yield private


def _folders() -> Iterator[Path]:
    return (root / f"kernels-{_source_hash()}" for root in _roots())


@cache
def writable_folder() -> Path | None:
    """Where newly compiled kernels go, or None if every process must compile them."""
    for folder in _folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


@cache
def _cache_type(folder: Path) -> type:
    class Locator(caching._CacheLocator):
        get_cache_path = staticmethod(lambda: str(folder))
        get_source_stamp = staticmethod(_source_hash)
        get_disambiguator = staticmethod(lambda: "kernel")
        from_function = classmethod(lambda cls, function, file: cls())

    files = type("Files", (caching.CompileResultCacheImpl,), {"_locator_classes": [Locator]})
    return type("FolderCache", (caching.FunctionCache,), {"_impl_class": files})


class KernelCache(caching.NullCache):
    """Loads a kernel from any of the folders, and saves it to the first that can be written."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        for folder in _folders():
            with suppress(*_UNUSABLE):
                if compiled := _cache_type(folder)(self._function).load_overload(signature, context):
                    return compiled
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if (folder := writable_folder()) is None:
            return
        files = _cache_type(folder)(self._function)
        with suppress(OSError):
            try:
                files.save_overload(signature, compiled)
            except _UNUSABLE:
                files.flush()  # Replaces a damaged index.
                files.save_overload(signature, compiled)
