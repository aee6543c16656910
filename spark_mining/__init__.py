"""Finds the few itemsets worth reading in basket, click and text data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spark_mining.data import __version__
from spark_mining.data.errors import IncompleteResultWarning, InputError, LimitError, MiningError, OptionError

if TYPE_CHECKING:
    from spark_mining.api.describe import Description, describe
    from spark_mining.api.miners import closed, dofia, frequent, maximal, mini
    from spark_mining.api.recommend import Evaluation, evaluate, recommend
    from spark_mining.api.result import Result, load
    from spark_mining.api.rules import rules
    from spark_mining.api.sources import generate, generate_batches, read_table
    from spark_mining.data.results import Report
    from spark_mining.io.readers.sources import read

# Loaded on first use, so that `--help` and Spark's workers do not pay for every layer's imports.
_HOMES = {
    "api.describe": ("Description", "describe"),
    "api.miners": ("closed", "dofia", "frequent", "maximal", "mini"),
    "api.recommend": ("Evaluation", "evaluate", "recommend"),
    "api.result": ("Result", "load"),
    "api.rules": ("rules",),
    "api.sources": ("generate", "generate_batches", "read_table"),
    "data.results": ("Report",),
    "io.readers.sources": ("read",),
}

__all__ = [
    "Description",
    "Evaluation",
    "IncompleteResultWarning",
    "InputError",
    "LimitError",
    "MiningError",
    "OptionError",
    "Report",
    "Result",
    "__version__",
    "closed",
    "describe",
    "dofia",
    "evaluate",
    "frequent",
    "generate",
    "generate_batches",
    "load",
    "maximal",
    "mini",
    "read",
    "read_table",
    "recommend",
    "rules",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    if goal := import_module(f"{__name__}.miners").SPECIFICATIONS.get(name):  # Registered from outside.
        return lambda data, **options: import_module(f"{__name__}.api.miners").mine(data, goal, options)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
