import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from spark_mining.cli import main

ROOT = Path(__file__).parents[2]


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.code == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Every test runs in a folder of its own, with the examples and a tiny file."""
    monkeypatch.chdir(tmp_path)
    for folder in ("examples", "conf"):
        shutil.copytree(ROOT / folder, folder)
    Path("tiny.csv").write_text("milk,bread,eggs\nmilk,bread\nbread,jam\nmilk,bread,eggs\ntea\n")


@pytest.fixture
def cli(capsys):
    """Runs the command in this process. The first argument is split at spaces, and the rest are not."""

    def run(line, *more):
        code = main([*line.split(), *map(str, more)])
        return Run(code, *capsys.readouterr())

    return run


@pytest.fixture
def command():
    """For what only a process of its own can show."""
    return [sys.executable, "-m", "spark_mining"]


@pytest.fixture
def outside_spark():
    """An environment in which a new process knows nothing of this one's sessions."""
    kept = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYSPARK", "SPARK_CON"))
    }
    return kept | {"SPARK_LOCAL_IP": "127.0.0.1"}


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def endless():
    """Arguments for a search that no machine finishes."""
    import random

    chance = random.Random(1)
    baskets = (" ".join(str(item) for item in range(120) if chance.random() < 0.7) for _ in range(400))
    Path("dense.dat").write_text("\n".join(baskets))
    return "dofia dense.dat --min-count 2 --bound none"
