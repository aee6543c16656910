"""Times the reading of text files at two sizes, ten times apart, in seconds of processor time."""

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from spark_mining.inputs import as_dataset, read
from spark_mining.inputs.options import InputOptions

SIZES = (100_000, 1_000_000)
DISTINCT_BASKETS = 20_000
KEY = "@"


class Case(NamedTuple):
    file: str
    header: str
    line: Callable[[list[int]], str]
    options: dict[str, Any]


def named(basket: list[int]) -> list[str]:
    return [f"Item {item}" for item in basket]


CASES = {
    "Numbers between spaces": Case("a.dat", "", lambda basket: " ".join(map(str, basket)), {}),
    "Ragged CSV": Case("a.csv", "", lambda basket: ",".join(named(basket)), {}),
    "Ragged CSV, all quoted": Case(
        "a.csv", "", lambda basket: ",".join(f'"Item, {item}"' for item in basket), {}
    ),
    "Long CSV": Case(
        "a.csv",
        "order,product,price\n",
        lambda basket: "\n".join(f"{KEY},{item},1.5" for item in named(basket)),
        {"basket": "order", "item": "product"},
    ),
    "`a,b` in a cell": Case(
        "a.csv", "id,cart\n", lambda basket: f'{KEY},"{",".join(named(basket))}"', {"item_list": "cart"}
    ),
    "`['a', 'b']` in a cell": Case(
        "a.csv", "id,cart\n", lambda basket: f'{KEY},"{named(basket)}"', {"item_list": "cart"}
    ),
    "Text": Case(
        "a.csv",
        "id,title\n",
        lambda basket: f"{KEY}," + " ".join(f"Wörd{item}." for item in basket),
        {"text": "title"},
    ),
    "JSON Lines": Case("a.jsonl", "", lambda basket: json.dumps({"items": basket}), {}),
}


def seconds(case: Case, baskets: list[list[int]], size: int, folder: Path) -> float:
    lines, path = [case.line(basket) + "\n" for basket in baskets], folder / case.file
    with path.open("w", encoding="utf-8") as file:
        file.write(case.header)
        file.writelines(lines[row % len(lines)].replace(KEY, str(row)) for row in range(size))
    started = time.process_time()
    rows = as_dataset(read(path, **case.options), InputOptions()).rows
    spent = time.process_time() - started
    assert len(rows) == size
    return spent


def main() -> None:
    random = np.random.default_rng(1)
    baskets = [(random.zipf(1.2, random.integers(1, 20)) % 50_000).tolist() for _ in range(DISTINCT_BASKETS)]
    print("| File |", *(f"{size:,} baskets |" for size in SIZES), "\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, case in CASES.items():
            seconds(case, baskets, 1000, Path(folder))  # So that imports are not timed.
            print(
                f"| {name} |",
                *(f"{seconds(case, baskets, size, Path(folder)):.2f} |" for size in SIZES),
                flush=True,
            )


if __name__ == "__main__":
    main()
