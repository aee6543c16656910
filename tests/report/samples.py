"""Small results of every kind, and a reader of the HTML that shows them."""

import base64
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pyarrow as pa

import spark_mining as sm

BASKETS = [
    line.split(",") for line in (Path(__file__).parents[2] / "examples/baskets.csv").read_text().splitlines()
]
SHOPS = pa.table(
    {"shop": [("north", "north", "south", None)[row % 4] for row in range(3000)], "items": BASKETS}
)
AWKWARD = [
    "<script>document.title='ran'</script>",
    '"><img src=x onerror="document.title=\'ran\'">',
    "$x^$",
    "{{ 7 * 7 }}",
    "&amp;",
    "_牛乳",
    "חלב",
]
MINERS = ("closed", "maximal", "frequent", "dofia", "mini", "rules")


@cache
def mined(miner, grouped=False):
    options = {"min_count": 20, "group_by": "shop", "max_size": 3} if grouped else {"min_count": 70}
    return getattr(sm, miner)(SHOPS, **options)


def awkward(miner, grouped=False):
    """Each awkward name is in a pattern of two, and is the name of a group as well."""
    baskets = [[name, f"plain {index}"] for index, name in enumerate(AWKWARD)] * 20
    if not grouped:
        return getattr(sm, miner)(baskets)
    table = pa.table(
        {"<b>$^$": [AWKWARD[0]] * len(baskets) + [AWKWARD[2]] * len(baskets), "items": baskets * 2}
    )
    return getattr(sm, miner)(table, group_by="<b>$^$")


class Page(HTMLParser):
    """What a browser without JavaScript would find. `rows` is the first table, as the text of its cells."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.rows, self.text = [], [], [], ""
        self._in_cell = False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]
        if self.tags.count("table") == 1 and tag == "tr":
            self.rows.append([])
        if self.tags.count("table") == 1 and tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.text += data
        if self._in_cell:
            self.rows[-1][-1] += data

    def column(self, name):
        return [row[self.rows[0].index(name)].strip() for row in self.rows[1:]]

    def figure_texts(self):
        images = [ElementTree.fromstring(base64.b64decode(each.partition(",")[2])) for each in self.addresses]
        return [" | ".join(text.text or "" for text in image.findall(".//{*}text")) for image in images]
