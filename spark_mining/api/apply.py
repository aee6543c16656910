"""Using a result on baskets: the patterns that each holds, and items to add to it."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from spark_mining.api.targets import read_target
from spark_mining.backends import backend_for
from spark_mining.backends.tables import Naming, Target
from spark_mining.data import checks
from spark_mining.data.errors import OptionError
from spark_mining.data.results import Mined
from spark_mining.miners import spec_of
from spark_mining.miners.rules import Rules
from spark_mining.search.matches import Catalog, Matcher
from spark_mining.search.suggestions import Chooser, Suggester

Value = TypeVar("Value")

OUTPUTS = ("patterns", "ids", "features")


class Application:
    """The indexes over one result's patterns. Each is built on first use, and kept for the next."""

    def __init__(self, mined: Mined, table: pa.Table) -> None:
        self._mined = mined
        specification = spec_of(mined.report.miner)
        self._scores = specification.suggestion_scores
        self._catalog = Catalog.of(table, mined.group_by, rules=issubclass(specification, Rules))
        self._measures = table.select(self._scores)
        self._built: dict[Hashable, Any] = {}

    def transform(self, data: Any, output: str, prefix: str, options: dict[str, Any]) -> Any:
        checks.choice("output", output, OUTPUTS)
        target, names, threads = self._read(data, prefix, options)
        shows = output == "patterns"
        matcher = self._once(shows, lambda: Matcher(self._catalog, with_patterns=shows))
        backend = backend_for(target.dataset.rows)
        answer = backend.features if output == "features" else backend.answer_frame
        return answer(matcher, target, names, threads)

    def suggest(self, data: Any, n: int, score: str | None, prefix: str, options: dict[str, Any]) -> Any:
        n = checks.whole_number("n", n)
        column = checks.choice("score", self._scores[0] if score is None else score, self._scores)
        target, names, threads = self._read(data, prefix, options)
        chooser = self._once(column, lambda: Chooser(self._catalog, self._weights(column)))
        suggester = self._once((column, n), lambda: Suggester(chooser, n))
        return backend_for(target.dataset.rows).answer_frame(suggester, target, names, threads)

    def forget(self) -> None:
        """Drop the indexes, and with them any copies that a backend keeps on its workers."""
        self._built.clear()

    def _read(self, data: Any, prefix: str, options: dict[str, Any]) -> tuple[Target, Naming, int | None]:
        threads = options.pop("threads", None)
        target = read_target(data, self._mined, self._catalog.codebook.labels.type, options)
        threads = None if threads is None else checks.whole_number("threads", threads)
        return target, partial(_new_names, target, prefix), threads

    def _once(self, key: Hashable, build: Callable[[], Value]) -> Value:
        if key not in self._built:
            self._built[key] = build()
        return self._built[key]

    def _weights(self, column: str) -> np.ndarray:
        """Higher is better, so a log p-value changes its sign."""
        values = self._measures[column].to_numpy().astype(np.float64)
        return 0.0 - values if column.startswith("log10_p") else values


def _new_names(target: Target, prefix: str, added: Sequence[str]) -> list[str]:
    if not isinstance(prefix, str):
        raise OptionError(f"`prefix` must be text, not {prefix!r}.")
    names = [prefix + name for name in added]
    taken = set(map(str.lower, target.names))
    for name in names:
        if name.lower() in taken:
            raise OptionError(f"The data has a column {name!r} already. Set `prefix` to rename the new ones.")
    return names
