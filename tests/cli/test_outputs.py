import csv
import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from spark_mining import __version__
from spark_mining.cli import commands

NIGHTLY = "--output out.parquet --partition day=1 --overwrite"


def report():
    return json.loads(Path("run.json").read_text())


def test_every_format_holds_the_printed_rows(cli):
    rows = cli("closed tiny.csv --format jsonl").rows
    for extension in ("parquet", "csv", "jsonl", "html"):
        run = cli(f"closed tiny.csv --output new/out.{extension}")
        assert (run.code, run.out) == (0, "")
    assert pq.read_table("new/out.parquet").to_pylist() == rows
    assert list(map(json.loads, Path("new/out.jsonl").read_text().splitlines())) == rows
    cells = csv.DictReader(Path("new/out.csv").read_text().splitlines())
    assert [{name: json.loads(cell) for name, cell in row.items()} for row in cells] == rows
    assert "bread" in Path("new/out.html").read_text()


def test_an_empty_result_keeps_its_columns(cli):
    assert cli("dofia tiny.csv --min-count 5 --output out.parquet").code == 0
    assert pq.read_schema("out.parquet").names == [
        "rank",
        "items",
        "count",
        "support",
        "occupancy",
        "quality",
    ]


@pytest.mark.parametrize(
    "line",
    [
        *(f"{name} tiny.csv" for name in ("closed", "dofia", "mini", "rules", "evaluate")),
        "recommend tiny.csv --queries tiny.csv",
        "generate --baskets 5",
    ],
)
def test_a_command_s_columns_are_known_before_it_runs(cli, line):
    assert cli(f"{line} --output out.parquet").code == 0
    assert (
        commands.group.main(line.split(), standalone_mode=False).columns()
        == pq.read_schema("out.parquet").names
    )


@pytest.mark.parametrize(
    ("partition", "message"), [("quality=1", "needs another name"), ("day=2", "has the columns")]
)
def test_columns_that_do_not_fit_are_refused_before_the_input_is_read(cli, partition, message):
    cli(f"closed tiny.csv {NIGHTLY}")
    run = cli(f"dofia missing.csv --output out.parquet --partition {partition}")
    assert run.code == 2
    assert message in run.err


def test_an_incomplete_result_is_printed_but_never_stored(cli, endless):
    Path("out.csv").write_text("earlier")
    run = cli(f"{endless} --time-limit 0.2 --output out.csv --overwrite --run-report run.json")
    assert (run.code, Path("out.csv").read_text()) == (4, "earlier")
    assert "out.csv was not written" in run.err
    assert (report()["complete"], report()["stop_reason"], report()["exit_code"]) == (False, "time_limit", 4)

    run = cli(f"{endless} --time-limit 0.2 --format csv")
    assert run.code == 4
    assert run.out.startswith('"rank"')


def test_a_run_that_fails_still_recovers_from_the_killed_one(cli):
    cli(f"closed tiny.csv {NIGHTLY}")
    earlier = pq.read_table("out.parquet")
    stage = Path("out.parquet/.day=1.staged-killed")
    (stage / "new").mkdir(parents=True)
    Path("out.parquet/day=1").rename(stage / "previous")
    Path("late.csv").touch()

    run = cli(f"closed late.csv {NIGHTLY}")
    assert run.code == 3
    assert "back in place" in run.err
    assert pq.read_table("out.parquet") == earlier


def test_a_day_of_numbers_does_not_change_a_table_of_text(cli):
    Path("numbers.csv").write_text("1,2\n1,2\n")
    cli(f"closed tiny.csv {NIGHTLY}")
    assert cli(f"closed numbers.csv {NIGHTLY} --item-type integer").code == 3
    assert cli(f"closed numbers.csv {NIGHTLY}").code == 0
    assert pq.read_table("out.parquet")["items"].to_pylist() == [["1", "2"]]


def test_a_day_of_text_does_not_change_a_table_of_numbers(cli):
    Path("numbers.csv").write_text("1,2\n1,2\n")
    cli("closed numbers.csv --output out.parquet")
    run = cli("closed tiny.csv --output out.parquet --overwrite")
    assert run.code == 3
    assert "--item-type" in run.err
    assert pq.read_table("out.parquet")["items"].to_pylist() == [[1, 2]]


def test_the_run_report_records_success_and_then_failure(cli):
    assert cli("dofia tiny.csv --max-basket-size 2 --output out.csv --run-report run.json").code == 0
    facts = report()
    assert (facts["version"], facts["complete"], facts["exit_code"]) == (__version__, True, 0)
    assert (facts["baskets"], facts["min_count"], sum(facts["dropped"].values())) == (3, 2, 2)
    assert facts["options"].items() >= {"input": ["tiny.csv"], "output": "out.csv", "k": 10}.items()
    assert facts["timings"].keys() >= {"read", "write", "total"}

    assert cli("dofia missing.csv --run-report run.json").code == 3
    assert (report()["complete"], report()["exit_code"]) == (False, 3)
    assert "missing.csv" in report()["error"]


@pytest.mark.parametrize(
    ("given", "recorded"),
    [
        ("s3a://key:secret@shop/orders", "s3a://shop/orders"),
        ("sc://127.0.0.1/;token=secret", "sc://127.0.0.1/"),
    ],
)
def test_the_run_report_holds_no_secret(cli, given, recorded):
    cli(f"closed {given} --run-report run.json")  # Refused unopened, as there is no Spark.
    assert report()["options"]["input"] == [recorded]
    assert recorded in report()["error"]
    assert "secret" not in Path("run.json").read_text()


@pytest.mark.parametrize("file_format", ["csv", "jsonl"])
def test_control_characters_reach_a_pipe_but_not_a_terminal(cli, monkeypatch, file_format):
    store = "é\x1b[2J\x9b1m\u202e\x7f\r"
    Path("in.jsonl").write_text(json.dumps({"store": store, "items": ["a\x9b"]}))
    line = f"closed in.jsonl --item-list items --group-by store --min-count 1 --format {file_format}"
    piped = cli(line).out
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    shown = cli(line).out
    assert "\x9b1m\u202e" in piped
    assert r"é\u001b[2J\u009b1m\u202e\u007f" in shown
    assert shown.replace("\n", "").isprintable()
    assert file_format == "csv" or json.loads(shown) == json.loads(piped)
