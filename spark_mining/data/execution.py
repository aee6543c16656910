"""How a run is carried out. Short of ending it early, nothing here changes a result."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from spark_mining.data import checks
from spark_mining.data.checks import is_uri, option
from spark_mining.data.errors import OptionError

SHIPPING = ("auto", "whole", "shuffled")

Progress = Callable[[str, float | None], None]
"""Called on the driver with a phase ("search", say) and the fraction done, or None if that is unknown."""


class Phase(str):
    """The name of a phase, with a `detail` of how far it has come and any `advice` if it drags on."""

    detail: str
    advice: str

    def __new__(cls, name: str, detail: str = "", advice: str = "") -> "Phase":
        phase = super().__new__(cls, name)
        phase.detail, phase.advice = detail, advice
        return phase


@dataclass(kw_only=True)
class Execution:
    threads: int | None = option(None, "N", "How many threads mine in process. One a core by default.")
    time_limit: float | None = option(
        None, "SECONDS", "Stop searching after this long, with an incomplete result."
    )
    max_patterns: int = option(50_000_000, "N", "Fail rather than find more patterns.")
    checkpoint: str | os.PathLike[str] | None = option(
        None, "FOLDER", "Save a ranked search between rounds, and resume from it."
    )
    allow_empty: bool = option(False, "", "Take an input with no baskets as an empty result.")
    progress: Progress | None = None
    shipping: str = option("auto", SHIPPING, "How baskets reach Spark's workers.")
    max_projection_cells: int = option(
        32_000_000, "N", "The most items, over all baskets, that one Spark worker is sent."
    )
    tasks: int | None = None
    """How many tasks a round has. By default it follows the cores."""
    task_budget: int | None = None
    """The work after which a task hands back what it has not explored. By default it grows by round."""

    def __post_init__(self) -> None:
        for name in ("threads", "tasks", "task_budget"):
            setattr(self, name, checks.optional(checks.whole_number, name, getattr(self, name)))
        self.time_limit = checks.optional(checks.number, "time_limit", self.time_limit, zero=False)
        if self.checkpoint is not None:
            if is_uri(os.fspath(self.checkpoint)):
                raise OptionError(
                    f"`checkpoint` must be a folder that the driver opens as a local path, such as a mounted "
                    f"volume, and not a URI like {self.checkpoint}."
                )
            self.checkpoint = os.path.expanduser(self.checkpoint)
        self.max_patterns = checks.whole_number("max_patterns", self.max_patterns)
        self.max_projection_cells = checks.whole_number("max_projection_cells", self.max_projection_cells)
        self.allow_empty = checks.flag("allow_empty", self.allow_empty)
        checks.choice("shipping", self.shipping, SHIPPING)
