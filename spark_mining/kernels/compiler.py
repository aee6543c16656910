"""The decorators that compile kernels, and the cache that keeps them."""

import hashlib
import logging
import os
import pickle
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event

_UNUSABLE = (OSError, EOFError, pickle.UnpicklingError)


@cache
def _source_hash() -> str:
    digest = hashlib.sha256(numba.__version__.encode())
    for source in sorted(resources.files("spark_mining.kernels").iterdir(), key=lambda each: each.name):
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


Function = TypeVar("Function", bound=Callable[..., Any])


class _CompileNotice(event.Listener):
    """Says once why the first run is slow."""

    said = False

    def on_start(self, started: event.Event) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.said = True
            later = "Later runs load them from disk." if writable_folder() else "No folder can cache them."
            logging.getLogger("spark_mining").warning("Compiling kernels, for up to a minute. %s", later)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())

# NumPy's error model leaves out the checks that would raise, which also lets Numba drop reference counts.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and runs without the GIL.

    Call it with one signature only: writable, contiguous arrays of fixed types.
    """
    compiled: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    compiled._cache = KernelCache(function)
    return compiled


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate, and so counts no references."""
    return cast(Function, numba.njit(**_HELPER_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A helper so short, or called so often, that the call would cost as much as the work."""
    return cast(Function, numba.njit(forceinline=True, **_HELPER_OPTIONS)(function))
