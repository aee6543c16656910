"""The manual's examples run, page by page, in a scratch folder that holds a copy of examples/."""

import contextlib
import inspect
import io
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import spark_mining as sm
from spark_mining.data.execution import Execution
from spark_mining.data.query import Constraints
from spark_mining.io.options import InputOptions

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
USES_SPARK = re.compile(r"\bpyspark\b|\bspark\.|\bspark_mining\.ml\b|=spark\b")
# These start a JVM of their own, which the tests of the command line do once for all.
STARTS_JAVA = re.compile(r"--master|--output-table|--input-table|\btable:|://")


def blocks(page):
    return [token for token in MarkdownIt().parse(page.read_text("utf-8")) if token.type == "fence"]


def python_of(page):
    return [block for block in blocks(page) if block.info == "python"]


def commands_of(page):
    """The `spark-mining` lines that read the examples."""
    text = "".join(block.content for block in blocks(page) if block.info in ("bash", "sh", "console"))
    lines = [line.removeprefix("$ ") for line in text.replace("\\\n", " ").splitlines()]
    return [
        line
        for line in lines
        if line.startswith("spark-mining ") and "examples/" in line and not STARTS_JAVA.search(line)
    ]


def with_python():
    for page in filter(python_of, PAGES):
        needs_spark = any(USES_SPARK.search(block.content) for block in python_of(page))
        yield pytest.param(page, needs_spark, id=page.name, marks=[pytest.mark.spark] * needs_spark)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    for folder in ("examples", "conf"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("page", "needs_spark"), list(with_python()))
def test_python_blocks_run_and_print_what_the_page_shows(page, needs_spark, scratch, request, monkeypatch):
    """A block marked `text` that directly follows one that prints is taken as its output."""
    names = {"__name__": "__main__"}
    if needs_spark:
        names["spark"] = request.getfixturevalue("spark")
        monkeypatch.setattr(type(names["spark"]), "stop", lambda session: None)
    every = blocks(page)
    for block, following in zip(every, [*every[1:], None], strict=True):
        if block.info != "python":
            continue
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            # Blank lines in front make a traceback's line numbers those of the page.
            exec(compile("\n" * (block.map[0] + 1) + block.content, str(page), "exec"), names)
        if (
            printed.getvalue()
            and following
            and following.info == "text"
            and following.map[0] <= block.map[1] + 1
        ):
            assert printed.getvalue().split() == following.content.split(), printed.getvalue()


@pytest.mark.parametrize("page", list(filter(commands_of, PAGES)), ids=lambda page: page.name)
def test_commands_run(page, scratch):
    command = f"{shlex.quote(sys.executable)} -m spark_mining"
    for line in commands_of(page):
        script = line.replace("spark-mining", command, 1)
        done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, f"{line}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    tokens = [
        child for token in MarkdownIt().parse(page.read_text("utf-8")) for child in token.children or ()
    ]
    addresses = [token.attrs.get("href") or token.attrs.get("src") for token in tokens if token.attrs]
    for address in addresses:
        if address and "://" not in address:
            path, _, anchor = address.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), address
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_python_reference_has_every_public_name_and_keyword():
    functions = [each for name in sm.__all__ if inspect.isfunction(each := getattr(sm, name))]
    names = {
        *sm.__all__,
        *(name for function in functions for name in inspect.signature(function).parameters),
        *(
            field.name
            for owner in (InputOptions, Constraints, Execution, sm.Report)
            for field in fields(owner)
        ),
        *(name for name in vars(sm.Result) if not name.startswith("_")),
    }
    code = " ".join(re.findall(r"`([^`\n]+)`", (ROOT / "docs/python.md").read_text("utf-8")))
    assert names - set(re.findall(r"\w+", code)) == set()
