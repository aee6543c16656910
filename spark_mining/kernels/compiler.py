"""The decorators that compile kernels."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from spark_mining.kernels.caching import KernelCache, writable_folder

Function = TypeVar("Function", bound=Callable[..., Any])


class _CompileNotice(event.Listener):
    """Says once why the first run is slow."""

    said = False

    def on_start(self, started: event.Event) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.said = True
            later = "Later runs load them from disk." if writable_folder() else "No folder can cache them."
            logging.getLogger("spark_mining").warning("Compiling kernels, for up to half a minute. %s", later)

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
