"""The decorators that compile kernels, and the place where compiled code is cached."""

import hashlib
import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def _source_hash() -> str:
    """Numba notices an edit only in a kernel's own file, so the cache is named after all of them."""
    digest = hashlib.sha256(numba.__version__.encode())
    for package in ("spark_mining.kernels", "spark_mining.model"):
        for source in sorted(resources.files(package).iterdir(), key=lambda each: each.name):
            if source.name.endswith(".py"):
                digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


def _cache_roots() -> Iterator[Path]:
    if chosen := os.environ.get("SPARK_MINING_CACHE"):
        yield Path(chosen)
    yield Path(__file__).parent / "__pycache__"
    yield Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "spark-mining"
    if hasattr(os, "getuid"):
        # Cached code is executed, so a folder that another user could have made or filled is no use.
        private = Path(tempfile.gettempdir()) / f"spark-mining-{os.getuid()}"
        private.mkdir(mode=0o700, exist_ok=True)
        if private.lstat().st_uid == os.getuid() and not private.lstat().st_mode & 0o077:
            yield private


def _cache_folder() -> Path | None:
    """The first folder that can be written, or None to compile in every process."""
    if not Path(__file__).is_file():  # Numba cannot cache code that was imported from an archive.
        return None
    name = f"kernels-{_source_hash()}"
    try:
        return next((root / name for root in _cache_roots() if _writable(root / name)), None)
    except OSError:
        return None


def _writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


CACHE_FOLDER = _cache_folder()


class _CompileNotice(event.Listener):
    """Says once why the first run is slow."""

    said = False

    def on_start(self, started: event.Event) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.said = True
            later = "Later runs load them from disk." if CACHE_FOLDER else "No folder can cache them."
            logging.getLogger("spark_mining").warning("Compiling kernels, for up to half a minute. %s", later)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())

# NumPy's error model leaves out the checks that would raise, which also lets Numba drop reference counts.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and runs without the GIL.

    Call it with one signature only: writable, contiguous arrays of fixed types.
    """
    setting = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    numba.config.CACHE_DIR = str(CACHE_FOLDER)  # type: ignore[attr-defined]
    try:
        return numba.njit(cache=CACHE_FOLDER is not None, nogil=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = setting  # type: ignore[attr-defined]


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate, and so counts no references."""
    return numba.njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """A helper so short, or called so often, that the call would cost as much as the work."""
    return numba.njit(no_cpython_wrapper=True, _nrt=False, forceinline=True, **_OPTIONS)(function)
