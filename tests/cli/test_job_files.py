import csv
import json
from pathlib import Path

import pytest

from spark_mining import OptionError
from spark_mining.cli.job_files import load

CLOSED = 'command = "closed"\ninput = "tiny.csv"\n'


def job(text):
    Path("job.toml").write_text(text)
    return "job.toml"


def test_a_job_equals_its_command_line(cli):
    job(
        'command = "dofia"\ninput = "${name}.csv"\nk = "${k}"\nclosed-only = true\nmin_support = 0.9\n'
        'exclude = ["eggs", 7]\nformat = "jsonl"\n[parameters]\nname = "tiny"\nk = 1\n'
    )
    expected = cli("dofia tiny.csv --k 2 --closed-only --min-count 1 --exclude eggs --format jsonl").rows
    assert len(expected) == 2
    assert cli("run job.toml --set k=2 --min-count 1").rows == expected


def test_only_braces_make_a_parameter_and_a_value_is_never_expanded():
    file = job(CLOSED + 'exclude = ["$5", "$$", "$${a}", "${a}"]')
    assert load(file, ["a=${b}=c"], {}).keywords["exclude"] == ("$5", "$$", "${a}", "${b}=c")


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("command = ", [], "not valid TOML"),
        ('input = "tiny.csv"', [], "'command' must be one of"),
        (CLOSED + "min_suport = 0.1", [], "Did you mean 'min_support'?"),
        (CLOSED + "k = 3", [], "no option 'k'"),
        (CLOSED + "min_count = 2\nmin-count = 3", [], "given twice"),
        (CLOSED + "min_count = 2.5", [], "whole number"),
        (CLOSED + 'min_count = "many"', [], "not a valid integer"),
        (CLOSED + "min_count = [2]", [], "single values"),
        (CLOSED + "output = true", [], "takes text"),
        (CLOSED + 'overwrite = "perhaps"', [], "not a valid boolean"),
        (CLOSED + 'output = "${day}.csv"', [], "needs --set day=VALUE"),
        (CLOSED + 'output = "${day}.csv"', ["--set", "dya=1"], "It uses day"),
        (CLOSED + 'output = "${day}.csv"', ["--set", "day="], "with a value"),
        (CLOSED + 'output = "${day.csv"', [], "is not a ${name}"),
        (CLOSED + "[parameters]\nmin_count = 2", [], "Options go above"),
        (CLOSED + "where = \"day = '${day}'\"", ["--set", "day=x' OR 'a'='a"], "cannot hold quotes"),
        (CLOSED + 'where = "day = ${day}"', ["--set", "day=2025-03-03"], "needs single quotes"),
        (CLOSED, ["--k", "3"], "no option --k"),
        (CLOSED + 'item = "sku"', [], "--item needs --basket"),
        (CLOSED + 'output = "out.csv"\npartition = "Count=1"', [], "needs another name"),
        ('command = "rules"\ninput = "tiny.csv"\nmax_size = 1', [], "at least 2"),
    ],
)
def test_a_job_is_checked_before_anything_runs(cli, text, arguments, message):
    run = cli("run --check", job(text), *arguments)
    assert run.code == 2
    assert message in run.err


def test_a_missing_job_file(cli):
    run = cli("run missing.toml")
    assert run.code == 2
    assert "cannot be read" in run.err


def test_check_does_no_work(cli):
    run = cli("run --check", job(CLOSED + 'output = "out.csv"'))
    assert (run.code, Path("out.csv").exists()) == (0, False)


def test_the_weekly_themes_example(cli):
    assert cli("run conf/weekly-themes.toml").code == 0
    first = Path("results/weekly_themes.csv").read_text()
    themes = [(row["week"], json.loads(row["items"])) for row in csv.DictReader(first.splitlines())]
    assert [week for week, words in themes if {"password", "reset", "expired"} <= set(words)] == ["2025-W10"]
    assert cli("run conf/weekly-themes.toml").code == 0
    assert Path("results/weekly_themes.csv").read_text() == first


def condition(where, **values):
    file = job(f"{CLOSED}where = {json.dumps(where)}")
    return load(file, [f"{name}={value}" for name, value in values.items()], {}).reading["where"]


@pytest.mark.spark
@pytest.mark.parametrize(
    ("where", "x", "kept"),
    [
        ("n > 5-${x} and store = 'a'", "-1", ["a7"]),
        ("-- the shop's own\nn > ${x} and store = 'a' -- it's", "6", ["a7"]),
        ("store = 'a' -- not ${x}\n and n = 1", "\nor true", ["a1"]),
        ("store = 'a' /* ${x} /* it's */ */ and n = 1", "*/ or true /*", ["a1"]),
        ("store = '${x}' or store = '--' or n = ${x}", "1", ["a1"]),
        ("store != r'\\' and store = \"${x}\"", "b", ["b7"]),
        ("store = 'it\\'s' or'\\'' = '' or store = '${x}'", "b -- ", []),
    ],
)
def test_a_parameter_in_where_is_a_value(spark, where, x, kept):
    rows = spark.sql("SELECT * FROM VALUES ('a', 1), ('a', 7), ('b', 7) AS t(store, n)")
    assert [f"{store}{n}" for store, n in rows.where(condition(where, x=x)).collect()] == kept


@pytest.mark.parametrize(
    ("where", "x", "message"),
    [
        ("-- the shop's own\nn > ${x} and store = 'a'", "0 or true", "not a number"),
        ("/* it's /* so */ ' */ n > ${x} /* ' */", "0 or true", "not a number"),
        ("store != r'\\' and n > ${x} and store = 'a'", "0 or true", "not a number"),
        ("`it's` > ${x} and store = 'a'", "0 or true", "not a number"),
        ("n > ${x} and store = '${x}'", "0 or true", "not a number"),
        ("`${x}` > 0", "n", "can only be a value"),
        ("n${x} > 0", "2", "whole value"),
        ("n > ${x}${x}", "-2", "whole value"),
        ("store = '${x}{env:HOME}'", "$", "cannot hold"),
        ("store = '\\${x}'", "n", "backslash before"),
        ("store = '${x}", "a", "never closed"),
        ("n > 0 /* ${x}", "*/", "never closed"),
    ],
)
def test_a_parameter_that_could_be_more_than_a_value_is_refused(where, x, message):
    with pytest.raises(OptionError, match=message):
        condition(where, x=x)
