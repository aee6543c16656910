"""The templates, and the notebook display, which needs no figures."""

import re
from functools import cache

import jinja2
from markupsafe import Markup, escape

from spark_mining.model.report import Mined
from spark_mining.report import excerpt, wording
from spark_mining.report.table import tabulate

NOTEBOOK_ROWS = 20


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("spark_mining.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"label": wording.label, "prose": _with_code}
    return environment


def _with_code(sentence: str) -> Markup:
    """Messages name options in backticks."""
    return Markup(re.sub(r"`(\w+)`", r"<code>\1</code>", str(escape(sentence))))


def for_notebook(mined: Mined) -> str:
    table = tabulate(mined, excerpt.top_rows(mined, NOTEBOOK_ROWS)) if mined.report.patterns else None
    return (
        templates()
        .get_template("notebook.html")
        .render(headline=wording.headline(mined.report), remarks=wording.remarks(mined), table=table)
    )
