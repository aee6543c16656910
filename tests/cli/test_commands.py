import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

import spark_mining as sm

BASKETS = "examples/baskets.csv"


@pytest.mark.parametrize(
    ("name", "line", "keywords"),
    [
        ("closed", "--must-contain lime --exclude milk", {"must_contain": "lime", "exclude": "milk"}),
        ("maximal", "--min-support 0.02", {"min_support": 0.02}),
        ("frequent", "--within basil --within milk", {"within": ["basil", "milk"]}),
        ("dofia", "--k all --min-occupancy 0.5", {"k": None, "min_occupancy": 0.5}),
        ("mini", "--significance none --min-count 20", {"significance": None, "min_count": 20}),
    ],
)
def test_a_miner_prints_the_library_s_rows(cli, name, line, keywords):
    expected = getattr(sm, name)(sm.read(BASKETS), **keywords).to_arrow().to_pylist()
    assert expected
    assert cli(f"{name} {BASKETS} {line} --format jsonl").rows == expected


def test_the_demo_finds_what_was_planted(cli):
    trips = [row["items"] for row in cli(f"dofia {BASKETS} --k 5 --closed-only --format jsonl").rows]
    surprises = [row["items"] for row in cli(f"mini {BASKETS} --format jsonl").rows]
    assert ["coffee", "croissant", "newspaper"] in trips
    assert ["avocado", "lime", "salsa", "tortillas"] in [items for items in surprises if items not in trips]


def test_items_given_as_text_match_integer_items(cli):
    Path("numbers.dat").write_text("1 2 3\n1 2\n2 3\n1 2 3\n")
    rows = cli("closed numbers.dat --must-contain 1 --exclude 3 --format jsonl").rows
    assert rows == [{"items": [1, 2], "count": 3, "support": 0.75}]


def test_rules(cli):
    run = cli("rules tiny.csv --min-confidence 1 --consequent-contains bread --max-size 2 --format csv")
    rules = [(row["antecedent"], row["conviction"]) for row in csv.DictReader(io.StringIO(run.out))]
    assert rules == [('["milk"]', "inf"), ('["eggs"]', "inf")]


def test_recommend(cli):
    Path("offers.csv").write_text("milk,bread,tea\ncaviar\n")
    rows = cli("recommend tiny.csv --queries offers.csv --format jsonl").rows
    assert [row["items"] for row in rows] == [["bread", "milk"], None]
    assert "bread, milk" in cli("recommend tiny.csv --queries offers.csv").out


def test_evaluate(cli):
    expected = sm.evaluate(sm.read("tiny.csv"), method="maximal", weights={"milk": 3})
    [row] = cli("evaluate tiny.csv --method maximal --weights milk=3 --format jsonl").rows
    assert row["f1"] == pytest.approx(expected.f1)
    assert "precision" in cli("evaluate tiny.csv").out


def test_describe(cli):
    [facts] = cli("describe tiny.csv --format jsonl").rows
    assert (facts["baskets"], facts["items"]) == (5, 5)
    assert "bread" in cli("describe tiny.csv").out


@pytest.mark.parametrize("file", ["made.dat", "made.parquet", "made.csv", "made.jsonl"])
def test_generated_baskets_can_be_mined(cli, file):
    assert cli(f"generate --baskets 300 --mean-length 6 --seed 4 --output {file}").code == 0
    expected = sm.closed(sm.generate(300, mean_length=6, seed=4), min_count=9).to_arrow().to_pylist()
    layout = "--item-list items" if file == "made.csv" else ""
    assert cli(f"closed {file} {layout} --min-count 9 --format jsonl").rows == expected


def test_compile(cli):
    run = cli("compile")
    assert (run.code, run.out) == (0, "")
    assert "kernels are compiled" in run.err


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("closed missing.csv", 3, "missing.csv"),
        ("closed examples/order_lines.csv", 3, "--basket"),
        ("closed empty.csv", 3, "--allow-empty"),
        ("closed empty.csv --allow-empty", 0, "0 closed itemsets"),
        ("closed tiny.csv --min-count 5", 0, "Note: "),
        ("mini tiny.csv", 0, "--significance none"),
        (f"frequent {BASKETS} --max-patterns 5", 4, "--max-patterns"),
    ],
)
def test_no_rows_come_with_a_reason(cli, line, code, message):
    Path("empty.csv").touch()
    run = cli(line)
    assert (run.code, run.out) == (code, "")
    assert message in run.err


def test_an_error_raised_by_an_interrupt_is_reported_as_the_interrupt(cli, monkeypatch):
    def interrupted(job):
        try:
            raise KeyboardInterrupt
        finally:
            raise RuntimeError("the JVM's pipe broke")

    monkeypatch.setattr("spark_mining.cli.run.run", interrupted)
    run = cli("closed tiny.csv")
    assert (run.code, run.err) == (1, "Error: Interrupted.\n")


def test_what_was_dropped_is_said(cli):
    assert "Dropped: 2 " in cli("closed tiny.csv --max-basket-size 2").err


def test_a_long_table_shows_the_highest_counts_and_says_it_is_cut(cli):
    counts = sorted((row["count"] for row in cli(f"closed {BASKETS} --format jsonl").rows), reverse=True)
    heading, _, *rows, last = cli(f"closed {BASKETS} --max-rows 4").out.splitlines()
    assert heading.split() == ["items", "count", "support"]
    assert [row.split()[-2] for row in rows] == [f"{count:,}" for count in counts[:4]]
    assert f"4 of {len(counts):,}" in last
    assert "--format csv" in last


def test_item_names_are_only_text_in_a_table(cli):
    basket = json.dumps({"items": ["[bold]a[/]", "\x1b[2Jb", ":smile:", "c\nd"]})
    Path("odd.jsonl").write_text(f"{basket}\n{basket}\n")
    assert r"\x1b[2Jb, :smile:, [bold]a[/], c\nd" in cli("closed odd.jsonl").out


def test_a_small_file_imports_nothing_heavy():
    script = "import sys; from spark_mining.cli import main; main(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, "mini", BASKETS], text=True).split()
    assert "tortillas" in loaded
    assert not {"pandas", "pyspark", "matplotlib"} & set(loaded)
