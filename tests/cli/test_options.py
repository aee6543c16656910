import dataclasses
import subprocess
import sys
from types import SimpleNamespace

import pytest

import spark_mining as sm
from spark_mining import __version__
from spark_mining.cli import messages
from spark_mining.cli.job import commands
from spark_mining.cli.messages import respell
from spark_mining.data.execution import Phase

# Hooks for Python callers and for tests.
NOT_OPTIONS = {"progress", "tasks", "task_budget", "input", "partition_values"}


def test_every_keyword_of_the_library_is_an_option():
    declared = {}
    for command in commands().values():
        for section in command.sections:
            declared.setdefault(section.owner, set()).update(option.name for option in section.options)
    for owner, names in declared.items():
        assert names == {field.name for field in dataclasses.fields(owner)} - NOT_OPTIONS, owner


@pytest.mark.parametrize("name", [*commands(), "run", "compile"])
def test_help(cli, name):
    assert f"  {name} " in cli("--help").out
    run = cli(f"{name} --help")
    assert (run.code, run.out.split()[:3]) == (0, ["Usage:", "spark-mining", name])


def test_version(cli):
    assert __version__ in cli("--version").out


def test_help_imports_nothing_heavy():
    script = "import sys; from spark_mining.cli import main; main(['mini', '-h']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numba", "pandas", "pyspark", "matplotlib", "scipy"} & set(loaded)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("closed", "Give an INPUT"),
        ("closed tiny.csv --min-cuont 2", "--min-count"),
        ("closed tiny.csv --min-count two", "not a valid integer"),
        ("closed tiny.csv --min-support 0", "--min-support must be a number above 0"),
        ("closed tiny.csv --min-support 10", "at most 1"),
        ("closed tiny.csv --min-support nan", "--min-support must be"),
        ("closed tiny.csv --min-support 0.1 --min-count 2", "Give --min-support or --min-count, not both"),
        ("closed tiny.csv --format xml", "--format must be one of table, csv, jsonl, not"),
        ("closed tiny.csv --output out.txt", "must end in"),
        ("closed tiny.csv --output out.dat", "cannot write out.dat"),
        ("closed tiny.csv --output out.csv --format jsonl", "leave out --format"),
        ("closed tiny.csv --output tiny.csv/out.csv", "Nothing can be written"),
        ("closed tiny.csv --output tiny.csv --overwrite", "overlaps the input"),
        ("closed tiny.csv --run-report tiny.csv --overwrite", "overlaps the input"),
        ("closed tiny.csv --run-report out.csv --output out.csv", "overlaps --output"),
        ("closed tiny.csv --run-report conf/spark.properties", "Add --overwrite"),
        ("closed tiny.csv --output examples/baskets.csv", "Add --overwrite"),
        ("closed tiny.csv --partition day=1", "--output or --output-table"),
        ("closed tiny.csv --output out.csv --partition day", "COLUMN=VALUE"),
        ("closed tiny.csv --output out.csv --partition day=1 --group-by DAY", "needs another name"),
        ("closed tiny.csv --output-table t", "needs Spark"),
        ("closed tiny.csv --output-table a;b", "must be like"),
        ("closed tiny.csv --master nowhere", "--master must be like"),
        ("dofia tiny.csv --k 0", "--k must be a whole number"),
        ("dofia tiny.csv --bound best", "--bound must be one of auto"),
        ("mini tiny.csv --k all", "not a valid integer"),
        ("recommend tiny.csv", "Give --queries"),
        ("evaluate tiny.csv --weights milk", "ITEM=X"),
        ("generate --baskets 0", "--baskets must be"),
    ],
)
def test_a_bad_option_is_a_sentence_and_exit_code_2(cli, line, message):
    run = cli(line)
    assert (run.code, run.out) == (2, "")
    assert message in run.err


def test_keywords_are_respelled_and_other_names_are_not():
    text = "Try `min_count`, `significance=None`, `header=False` or `overwrite=True` on `order_id`."
    assert respell(text) == "Try --min-count, --significance none, --no-header or --overwrite on `order_id`."


def test_the_manual_names_every_option(root):
    manual = (root / "docs/command-line.md").read_text()
    flags = {option.flag for command in commands().values() for option in command.options.values()}
    assert [flag for flag in flags if f"`{flag}" not in manual] == []


def test_a_path_that_needs_spark_names_master_once():
    with pytest.raises(sm.OptionError) as refusal:
        sm.read("hdfs:///baskets")
    assert respell(str(refusal.value)).endswith("Use --master to say where it runs.")


def test_advice_comes_once_and_only_after_a_long_search(monkeypatch, capsys):
    clock, search = [0.0], Phase("search", "at count 2", "Set `max_basket_size`.")
    monkeypatch.setattr(messages, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    advised = []
    with messages.watching() as progress:
        for now, phase in [(0, "read"), (60, search), (65, search), (71, search), (90, search)]:
            clock[0] = now
            progress(phase, None)
            advised.append("--max-basket-size" in capsys.readouterr().err)
    assert advised == [False, False, False, True, False]
