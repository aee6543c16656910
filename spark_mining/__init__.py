"""Finds the few itemsets worth reading in basket, click and text data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spark_mining.data import __version__
from spark_mining.data.errors import IncompleteResultWarning, InputError, LimitError, MiningError, OptionError

if TYPE_CHECKING:
    from spark_mining.api.describe import Description, describe
    from spark_mining.api.generate import generate, generate_batches
    from spark_mining.api.miners import closed, dofia, frequent, maximal, mini
    from spark_mining.api.recommend import Evaluation, evaluate, recommend
    from spark_mining.api.result import Result
    from spark_mining.api.rules import rules
    from spark_mining.api.saving import load, read_table
    from spark_mining.data.results import Report
    from spark_mining.io.readers.sources import read

# Loaded on first use, so that `--help` and Spark's workers do not pay for every layer's imports.
_HOMES = {
    "Description": "api.describe",
    "Evaluation": "api.recommend",
    "Report": "data.results",
    "Result": "api.result",
    "closed": "api.miners",
    "describe": "api.describe",
    "dofia": "api.miners",
    "evaluate": "api.recommend",
    "frequent": "api.miners",
    "generate": "api.generate",
    "generate_batches": "api.generate",
    "load": "api.saving",
    "maximal": "api.miners",
    "mini": "api.miners",
    "read": "io.readers.sources",
    "read_table": "api.saving",
    "recommend": "api.recommend",
    "rules": "api.rules",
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
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in import_module(f"{__name__}.miners").SPECIFICATIONS:  # Registered from outside the package.
        return import_module(f"{__name__}.api.miners").function_for(name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
