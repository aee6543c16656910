import csv
import json
from pathlib import Path

import pytest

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
