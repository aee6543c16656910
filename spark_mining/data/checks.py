"""Declaring options, and checking them. Each check of a value returns it as a plain Python object."""

import dataclasses
import difflib
import math
import numbers
import re
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from typing import Any

from spark_mining.data.errors import OptionError


def option(default: Any, metavar: str | Iterable[str], help: str) -> Any:
    """A dataclass field from which a command's option, a job file's key and an estimator's Param derive.

    `metavar` says what it takes: N a whole number, X or SECONDS any number, nothing a flag, a collection
    one of its members, and any other word text. `|none` lets it be None, and a final `...` lets it repeat.
    """
    shown = metavar if isinstance(metavar, str) else "{" + ",".join(metavar) + "}"
    return dataclasses.field(default=default, metadata={"metavar": shown, "help": help})


def declared(owner: Any) -> list[dataclasses.Field[Any]]:
    """The fields of a dataclass that were made by `option`."""
    return [field for field in dataclasses.fields(owner) if field.metadata]


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise OptionError(f"`{name}` must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def number(name: str, value: Any, most: float = math.inf, zero: bool = True) -> float:
    """A finite number from 0 (allowed only if `zero`) to `most`."""
    if isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool):
        # Through text, so that a float32 0.07 stays the decimal that the user wrote.
        real = float(value) if isinstance(value, numbers.Rational) else float(str(value))
        if math.isfinite(real) and 0 <= real <= most and (zero or real > 0):
            return real
    lower = "at least 0" if zero else "above 0"
    upper = f" and at most {most:g}" if math.isfinite(most) else ""
    raise OptionError(f"`{name}` must be a number {lower}{upper}, not {value!r}.")


def flag(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise OptionError(f"`{name}` must be true or false, not {value!r}.")
    return bool(value)


def choice(name: str, value: Any, choices: Iterable[str]) -> str:
    if value not in tuple(choices):
        raise OptionError(f"`{name}` must be one of {', '.join(choices)}, not {value!r}.")
    return value


def optional(check: Callable[..., Any], name: str, value: Any, *limits: float, **named: Any) -> Any:
    """A check of an option that may also be None."""
    return None if value is None else check(name, value, *limits, **named)


def several(value: Any) -> tuple[Any, ...]:
    """A list option as a tuple. One value, text too, stands for a list of one."""
    if value is None:
        return ()
    values = value if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]
    return tuple(each.item() if hasattr(each, "item") else each for each in values)


def refuse_unknown(given: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    for name in given:
        if name not in known:
            nearest = difflib.get_close_matches(name, known, n=1)
            hint = f" Did you mean `{nearest[0]}`?" if nearest else ""
            raise OptionError(f"There is no option `{name}`.{hint}")


def split_keywords(options: Mapping[str, Any], *owners: type) -> list[Any]:
    """One instance of each dataclass in `owners`, built from the options that name its fields."""
    fields = [[field.name for field in dataclasses.fields(owner)] for owner in owners]
    refuse_unknown(options, (name for names in fields for name in names))
    return [
        owner(**{name: options[name] for name in names if name in options})
        for owner, names in zip(owners, fields, strict=True)
    ]


def is_uri(path: str) -> bool:
    """A scheme has two letters or more, so that C:/data is a path."""
    return re.match(r"[a-zA-Z][a-zA-Z0-9+.-]+:/", path) is not None
