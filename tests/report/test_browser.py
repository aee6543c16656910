"""The page in headless Chromium, opened from a file."""

import os
import shutil

import pytest

import spark_mining as sm
from tests.report.samples import AWKWARD, awkward, mined

QUIET = ("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic")


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium, driver = (
        shutil.which("chromium") or shutil.which("chromium-browser"),
        shutil.which("chromedriver"),
    )
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for argument in ("--headless", "--disable-gpu", "--no-first-run", "--window-size=1200,2000", *QUIET):
        options.add_argument(argument)
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # Chromium will not start as root otherwise.
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield session


@pytest.fixture
def show(browser, tmp_path):
    def open_page(result):
        result.to_html(tmp_path / "page.html")
        browser.get((tmp_path / "page.html").as_uri())

    yield open_page
    assert browser.get_log("browser") == []


def visible(browser, name):
    return browser.execute_script(
        """const table = document.getElementById("patterns");
        const place = [...table.rows[0].cells].findIndex((cell) => cell.textContent === arguments[0]);
        return [...table.tBodies[0].rows].filter((row) => row.offsetHeight)
            .map((row) => row.cells[place].textContent.trim());""",
        name,
    )


def click(browser, name):
    browser.find_element("xpath", f"//th/button[.='{name}']").click()


def search(browser, text):
    box = browser.find_element("id", "search")
    box.clear()
    box.send_keys(text)


def test_sorting_is_by_value_and_turns_round(browser, show):
    show(mined("closed"))
    counts = sorted(mined("closed").to_arrow()["count"].to_pylist())
    click(browser, "size")
    assert int(visible(browser, "size")[0]) == max(map(len, mined("closed").to_arrow()["items"].to_pylist()))
    click(browser, "count")
    assert visible(browser, "count") == [f"{count:,}" for count in reversed(counts)]
    click(browser, "count")
    assert visible(browser, "count") == [f"{count:,}" for count in counts]
    click(browser, "items")
    assert visible(browser, "items")[0].startswith("a")


def test_infinite_conviction_sorts_highest(browser, show):
    show(sm.rules([[1, 2]] * 3 + [[2], [3], [3]], min_count=1))
    click(browser, "conviction")
    assert visible(browser, "conviction")[0] == "∞"
    click(browser, "conviction")
    assert visible(browser, "conviction")[-1] == "∞"


def test_search_keeps_the_rows_with_every_word(browser, show):
    show(mined("closed"))
    itemsets = mined("closed").to_arrow()["items"].to_pylist()
    search(browser, "SALSA, avoc")
    expected = sorted(" ".join(items) for items in itemsets if {"salsa", "avocado"} <= set(items))
    assert sorted(visible(browser, "items")) == expected != []
    assert browser.find_element("id", "status").text == f"{len(expected)} of {len(itemsets)} rows match."
    search(browser, "no such thing")
    assert visible(browser, "items") == []


def test_a_number_finds_only_that_item(browser, show):
    show(sm.closed([[1], [1], [12], [12], [21, 1], [21, 1]]))
    search(browser, "1")
    assert visible(browser, "items") == ["1", "1 21"]


def test_names_are_not_run_and_every_figure_loads(browser, show):
    show(awkward("mini"))
    assert browser.title.endswith("baskets")
    assert (
        browser.execute_script("return [...document.images].map((image) => image.naturalWidth > 0)")
        == [True] * 2
    )
    for text, name in (("<script>", AWKWARD[0]), ("$x^$", "$x^$"), ("牛", "_牛乳")):
        search(browser, text)
        (row,) = visible(browser, "items")
        assert name in row


def test_the_page_reads_without_javascript(browser, show):
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    try:
        show(mined("dofia"))
        assert not browser.find_element("id", "search").is_displayed()
        assert len(browser.find_element("css selector", "#patterns tbody").text.splitlines()) >= 10
    finally:
        browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})
