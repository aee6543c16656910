"""The templates, and the notebook display, which needs no figures."""

from functools import cache

import jinja2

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
    environment.filters["label"] = wording.label
    return environment


def for_notebook(mined: Mined) -> str:
    table = tabulate(mined, excerpt.top_rows(mined, NOTEBOOK_ROWS)) if mined.report.patterns else None
    return (
        templates()
        .get_template("notebook.html")
        .render(headline=wording.headline(mined.report), remarks=wording.remarks(mined), table=table)
    )
