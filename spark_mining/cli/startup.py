"""Savings for a process that exists only to run one command. A small job's time is nearly all imports."""

import atexit
import gc
import sys


def collect_garbage_less() -> None:
    """Importing Numba makes a great many objects that stay, and Python would search them over and over."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def keep_pandas_from_arrow() -> None:
    """Arrow imports pandas when it first meets a Python value, only to ask whether it is one of pandas'.

    If that fails it does not ask again, though `to_pandas` would still import it.
    """
    import pyarrow as pa

    class NoPandas:
        def find_spec(self, name: str, *_: object, **__: object) -> None:
            if name == "pandas":
                raise ImportError(name)

    sys.meta_path.insert(0, finder := NoPandas())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(finder)
