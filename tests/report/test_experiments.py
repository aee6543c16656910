import shutil
from pathlib import Path

import pytest

from scripts.experiments import efficiency, recommending
from scripts.experiments.__main__ import main
from scripts.manual import Manual
from spark_mining.io.readers.sources import read

DOCS = Path(__file__).parents[2] / "docs"


def test_a_table_replaces_its_own_block_alone(tmp_path):
    (tmp_path / "experiments.md").write_text("before\n<!-- a -->\nold\n<!-- /a -->\nafter")
    Manual(tmp_path / "experiments.md").table("a", ["x", "y"], [(r"\1", 2)])
    lines = (tmp_path / "experiments.md").read_text().splitlines()
    assert lines == [
        "before",
        "<!-- a -->",
        "",
        "| x | y |",
        "| --- | --: |",
        r"| \1 | 2 |",
        "",
        "<!-- /a -->",
        "after",
    ]
    with pytest.raises(LookupError):
        Manual(tmp_path / "experiments.md").replace("b", "text")


def test_the_synthetic_log_prints_only_what_is_on_the_page():
    log, areas = recommending.print_log(sites=5)
    assert len(log) == 100
    assert all(
        set() < set(items) <= set(page) <= set(areas)
        for items, page in zip(log["items"], log["on_page"], strict=True)
    )


def test_dofia_opens_under_0_7_percent_as_many_nodes_as_there_are_closed_sets(data_folder):
    published_closed_sets = 1_297_258
    assert efficiency.dofia_cost(read(data_folder / "quest-L20.dat.gz")).nodes < 0.007 * published_closed_sets


@pytest.mark.slow
def test_the_whole_script_writes_every_figure(data_folder, tmp_path):
    shutil.copy(DOCS / "experiments.md", tmp_path)
    main(["--data", str(data_folder), "--docs", str(tmp_path)])
    written = {f"images/{image.name}" for image in (tmp_path / "images").iterdir()}
    assert len(written) == 4
    assert all(name in (tmp_path / "experiments.md").read_text("utf-8") for name in written)
