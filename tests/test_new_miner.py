"""A miner that is registered from one file gets every interface, runner and output."""

import inspect
import json

import pyarrow as pa
import pytest

import spark_mining as sm
from spark_mining import miners
from spark_mining.api.miners import MoreOptions
from spark_mining.cli import main
from spark_mining.data.checks import declared
from spark_mining.data.execution import Execution
from spark_mining.data.query import Constraints
from spark_mining.io.options import InputOptions
from tests import oracle
from tests.comparing import rows_of
from tests.toy_miner import Area

ROWS = [
    {"shop": shop, "items": [item for item in range(8) if (row * row + step) * (item + 3) % 11 < 6]}
    for shop, step in (("north", 1), ("south", 2))
    for row in range(40)
]


@pytest.fixture(autouse=True)
def registered():
    miners.register(Area)
    yield
    del miners.SPECIFICATIONS[Area.name]


def expected(shop, k=3, power=2):
    closed = oracle.closed([row["items"] for row in ROWS if row["shop"] == shop], min_count=2)
    scored = [
        row | {"support": float(row["support"]), "score": row["count"] * len(row["items"]) ** power}
        for row in closed
    ]
    best = sorted(scored, key=lambda row: (-row["score"], *oracle.tie_break(row)))[:k]
    return [{"shop": shop, **row} for row in oracle.ranked(best)]


EXPECTED = expected("north") + expected("south")


def run_command(tmp_path, *more):
    source, output = tmp_path / "shops.jsonl", tmp_path / "tiles.jsonl"
    source.write_text("".join(json.dumps(row) + "\n" for row in ROWS))
    assert (
        main(
            [
                "area",
                str(source),
                "--k",
                "3",
                "--power",
                "2",
                "--group-by",
                "shop",
                "--output",
                str(output),
                *more,
            ]
        )
        == 0
    )
    return [json.loads(line) for line in output.read_text().splitlines()]


def test_from_python_on_threads(tmp_path):
    result = sm.area(pa.Table.from_pylist(ROWS), k=3, power=2, group_by="shop", threads=2)
    assert rows_of(result) == EXPECTED
    assert str(result).startswith("6 tiles from 80 baskets in 2 groups")
    assert "The count times a power of the size." in result.explain(1, "south")
    result.to_html(tmp_path / "page.html")
    result.save(tmp_path / "saved")
    assert rows_of(sm.load(tmp_path / "saved")) == EXPECTED
    with pytest.raises(sm.OptionError, match="Did you mean `power`"):
        sm.area([[1]], powr=2)
    with pytest.raises(sm.OptionError, match="`group_by` cannot use 'score'"):
        sm.area(pa.table({"score": [1], "items": [[1]]}), group_by="score")


def test_from_the_command_line_on_threads(tmp_path, capsys):
    assert run_command(tmp_path) == EXPECTED
    assert main(["area", "--help"]) == 0
    assert "How much the size counts" in capsys.readouterr().out


@pytest.mark.spark
@pytest.mark.parametrize("options", [{}, {"shipping": "shuffled", "min_count": 2, "tasks": 2}], ids=str)
def test_from_python_on_spark(spark, options):
    frame = spark.createDataFrame([tuple(row.values()) for row in ROWS], "shop string, items array<bigint>")
    with sm.area(frame, k=3, power=2, group_by="shop", **options) as result:
        assert (result.report.runner, rows_of(result)) == ("spark", EXPECTED)


@pytest.mark.spark
def test_from_the_command_line_on_spark(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(type(spark), "stop", lambda session: None)
    report = tmp_path / "report.json"
    assert run_command(tmp_path, "--master", "local[2]", "--run-report", str(report)) == EXPECTED
    assert json.loads(report.read_text())["runner"] == "spark"


@pytest.mark.parametrize("name", ["dofia", "mini", "closed", "maximal", "frequent", "rules"])
def test_a_function_s_signature_agrees_with_the_declared_options(name):
    parameters = inspect.signature(getattr(sm, name)).parameters
    for option in [*declared(miners.spec_of(name)), *declared(Constraints)]:
        assert parameters[option.name].default == option.default
        assert f"{option.name}: " in getattr(sm, name).__doc__
    assert {"basket", "item", "group_by"} <= set(parameters)
    assert {*vars(InputOptions()), *vars(Execution())} <= {*parameters, *MoreOptions.__annotations__}
    assert not {"tasks", "task_budget"} & set(parameters)
