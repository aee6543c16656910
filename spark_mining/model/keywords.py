"""Dealing flat keyword options out to the dataclasses that own them."""

import dataclasses
import difflib
from collections.abc import Iterable, Mapping
from typing import Any

from spark_mining.model.errors import OptionError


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
