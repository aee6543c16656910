"""`save` and `load` in process."""

import datetime
import json
import shutil
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import spark_mining as sm
from tests.comparing import rows_of

SHOP = [["a", "b"], ["a", "b", "c"], ["a", "c"], ["b", "c"], ["a", "b", "c"], ["d"]]
GROUPED = pd.DataFrame({"shop": ["x"] * 6 + [None] * 6, "items": SHOP * 2})
FORMAT_1 = Path(__file__).parent / "saved_format_1"


def edit_manifest(folder, /, **changes):
    file = folder / "manifest" / "result.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.parametrize(
    "mine",
    [
        lambda: sm.closed(SHOP, exclude=["d"]),
        lambda: sm.closed(SHOP, min_count=99),
        lambda: sm.dofia(GROUPED, group_by="shop"),
        lambda: sm.mini(SHOP, significance=None),
        lambda: sm.rules(SHOP, 0, min_count=1, consequent_contains="a"),
        lambda: sm.frequent([[datetime.date(2020, 1, 2), datetime.date(2021, 3, 4)]] * 2),
        lambda: sm.frequent([[Decimal("1.5"), Decimal("2.5")]] * 2),
    ],
)
def test_a_loaded_result_equals_the_saved_one(mine, tmp_path):
    result = mine()
    result.save(tmp_path / "new folder" / "x=1")
    loaded = sm.load(tmp_path / "new folder" / "x=1")
    assert loaded.mined == result.mined
    assert repr(loaded) == repr(result)
    assert {file.suffix for file in tmp_path.rglob("*") if file.is_file()} == {".json", ".parquet"}


def test_a_loaded_result_is_used_as_a_new_one_is(tmp_path):
    result = sm.mini(GROUPED, group_by="shop", significance=None)
    result.save(tmp_path / "saved")
    loaded = sm.load(tmp_path / "saved")
    pd.testing.assert_frame_equal(loaded.transform(GROUPED), result.transform(GROUPED))
    pd.testing.assert_frame_equal(loaded.suggest(GROUPED), result.suggest(GROUPED))
    assert str(loaded.explain(2, "x")) == str(result.explain(2, "x"))
    assert loaded._repr_html_() == result._repr_html_()


def test_format_1_still_opens():
    """The folder was written by version 0.1.0. Never write it again: add another for a new format."""
    loaded = sm.load(FORMAT_1)
    assert (loaded.report.miner, loaded.report.version, loaded.report.baskets) == ("mini", "0.1.0", 80)
    assert [(row["shop"], row["rank"], row["items"], row["count"]) for row in rows_of(loaded)] == [
        ("north", 1, ["milk", "sugar", "tea"], 10),
        ("north", 2, ["bread", "jam"], 8),
        ("south", 1, ["lemon", "milk", "tea"], 10),
        ("south", 2, ["bread", "jam"], 8),
    ]
    assert loaded.report.options["null_model"] == "paper"
    assert "The null model with the larger p decides" in loaded.explain(1, "north")
    carts = pd.DataFrame({"shop": ["north", "south"], "items": [["tea", "milk"], ["tea", "milk"]]})
    assert list(loaded.suggest(carts, 1)["item"]) == ["sugar", "lemon"]


def test_format_2_still_opens():
    """Never write the folder again: its checksums must hold for every later release."""
    loaded = sm.load(FORMAT_1.with_name("saved_format_2"))
    assert [(row["items"], row["count"]) for row in rows_of(loaded)] == [(["jam", "thé"], 2), (["thé"], 3)]


def test_only_a_save_is_replaced_and_only_when_asked(tmp_path):
    sm.closed(SHOP).save(tmp_path / "saved")
    later = sm.maximal(SHOP)
    with pytest.raises(sm.OptionError, match="`overwrite`"):
        later.save(tmp_path / "saved")
    later.save(tmp_path / "saved", overwrite=True)
    assert sm.load(tmp_path / "saved").report.miner == "maximal"

    (tmp_path / "notes.txt").write_text("mine")
    for other in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(sm.OptionError, match="not a saved result"):
            later.save(other, overwrite=True)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["notes.txt", "saved"]


def test_hidden_files_go_only_with_a_save_and_hidden_folders_never(tmp_path):
    result, folder = sm.closed(SHOP), tmp_path / "saved"
    folder.mkdir()
    (folder / ".env").touch()
    with pytest.raises(sm.OptionError, match="not a saved result"):
        result.save(folder, overwrite=True)
    (folder / ".env").unlink()
    result.save(folder, overwrite=True)
    (folder / ".DS_Store").touch()
    result.save(folder, overwrite=True)
    (folder / ".git").mkdir()
    with pytest.raises(sm.OptionError, match="not a saved result"):
        result.save(folder, overwrite=True)


def test_a_failed_save_leaves_the_earlier_one(tmp_path, monkeypatch):
    earlier = sm.closed(SHOP)
    earlier.save(tmp_path / "saved")

    def full_disk(table, file):
        file.write_bytes(b"PAR1")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(pq, "write_table", full_disk)
    with pytest.raises(sm.MiningError, match="No space"):
        sm.maximal(SHOP).save(tmp_path / "saved", overwrite=True)
    assert sm.load(tmp_path / "saved").mined == earlier.mined
    assert [file.name for file in tmp_path.iterdir()] == ["saved"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: edit_manifest(folder, format_version=3, schemas=7), "format 3.*Upgrade"),
        (lambda folder: edit_manifest(folder, folder="../elsewhere"), "outside"),
        (lambda folder: (folder / "manifest" / "result.json").write_text("{"), "cannot be read"),
        (lambda folder: next(folder.glob("*/patterns/*")).write_text("PAR1"), "cannot be read"),
        (lambda folder: next(folder.glob("*/patterns/*")).unlink(), "cannot be read"),
        (lambda folder: shutil.rmtree(folder / "manifest"), "not a saved result"),
        (shutil.rmtree, "nothing at"),
        (lambda folder: edit_manifest(folder, format_version=1), "manifest does not match"),
        (
            lambda folder: shutil.copy(file := next(folder.glob("*/top_items/*")), f"{file}2"),
            "not saved with",
        ),
    ],
)
def test_what_cannot_be_loaded_gets_a_reason(damage, message, tmp_path):
    sm.closed(SHOP).save(tmp_path / "saved")
    damage(tmp_path / "saved")
    with pytest.raises(sm.InputError, match=message):
        sm.load(tmp_path / "saved")


def test_missing_rows_are_noticed_without_checksums(tmp_path):
    shutil.copytree(FORMAT_1, tmp_path / "saved")
    part = next(tmp_path.glob("saved/*/patterns/*"))
    pq.write_table(pq.read_table(part).slice(1), part)
    with pytest.raises(sm.InputError, match="3 patterns where it should have 4"):
        sm.load(tmp_path / "saved")


def test_a_flipped_bit_in_any_file_is_noticed(tmp_path):
    sm.load(FORMAT_1).save(tmp_path / "saved")
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert len(files) == 5
    for file in files:
        whole = file.read_bytes()
        for bit in range(0, 8 * len(whole), 101):
            flipped = bytearray(whole)
            flipped[bit // 8] ^= 1 << bit % 8
            file.write_bytes(flipped)
            with pytest.raises(sm.InputError, match=r"is damaged|Upgrade"):
                sm.load(tmp_path / "saved")
        file.write_bytes(whole)


def test_a_save_in_many_parts_survives_what_copying_does_to_it(tmp_path, monkeypatch):
    monkeypatch.setattr("spark_mining.io.writers.saved.ROWS_A_FILE", 2)
    result = sm.closed(SHOP)
    result.save(tmp_path / "saved")
    parts = list(tmp_path.glob("saved/*/patterns/*"))
    parts[0].with_name(".DS_Store").write_text("a desktop's")
    manifest = tmp_path / "saved" / "manifest" / "result.json"
    manifest.write_bytes(manifest.read_bytes().replace(b"\n", b"\r\n"))
    assert (len(parts), sm.load(tmp_path / "saved").mined) == (4, result.mined)


def test_a_uri_needs_spark():
    with pytest.raises(sm.OptionError, match="`spark`"):
        sm.load("file:///saved")
    with pytest.raises(sm.OptionError, match="local folder"):
        sm.closed(SHOP).save("file:///saved")
