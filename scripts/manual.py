"""The parts of a docs page that a script writes."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from spark_mining.report import canvas


class Manual:
    def __init__(self, page: Path) -> None:
        self.page = page
        self.images = page.parent / "images"

    def replace(self, name: str, text: str) -> None:
        """Put `text` between the comments `<!-- name -->` and `<!-- /name -->`."""
        opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
        block = re.compile(f"{re.escape(opening)}.*?{re.escape(closing)}", re.DOTALL)
        page, found = block.subn(lambda _: f"{opening}\n\n{text}\n\n{closing}", self.page.read_text("utf-8"))
        if found != 1:
            raise LookupError(f"{self.page} must have one block from {opening} to {closing}.")
        self.page.write_text(page, "utf-8")

    def table(
        self, name: str, headings: Sequence[str], rows: Iterable[Sequence[object]], text: int = 1
    ) -> str:
        """The first `text` columns are aligned left, and the others right."""
        rule = ["---"] * text + ["--:"] * (len(headings) - text)
        table = "\n".join(f"| {' | '.join(map(str, row))} |" for row in (headings, rule, *rows))
        self.replace(name, table)
        return table

    def figure(self, name: str, chart: Figure) -> None:
        self.images.mkdir(exist_ok=True)
        canvas.finished(chart).savefig(self.images / f"{name}.png", dpi=110, metadata={"Software": None})
