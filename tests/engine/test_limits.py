"""Limits, checkpoints and interrupts, in process."""

import itertools
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import spark_mining as sm
from scripts.planting import planted_baskets
from tests.comparing import rows_of

# Billions of itemsets are in 25 of these baskets, so a search that no bound cuts runs for minutes at least.
ENDLESS = [np.flatnonzero(row).tolist() for row in np.random.default_rng(0).random((2000, 120)) < 0.5]
ENDLESS_SEARCHES = {
    "dofia": {"bound": "none"},
    "mini": {"significance": None},
    "closed": {"min_size": 7},
    "maximal": {"min_size": 7},
    "frequent": {"min_size": 7},
}
RANKED = [("dofia", {"k": 30, "min_count": 2}), ("dofia", {"k": None}), ("mini", {"k": 8, "min_count": 4})]


class DriverDied(Exception):
    pass


@pytest.fixture(scope="module")
def baskets():
    """Asking for these also loads the kernels, so that no time limit is spent on that."""
    baskets = planted_baskets(seed=1, baskets=600)[0]
    for mine in (sm.closed, sm.frequent, sm.dofia, sm.mini):
        mine(baskets)
    return baskets


def dying_at_round(last):
    rounds = itertools.count()

    def progress(phase, fraction):
        if phase == "search" and next(rounds) == last:
            raise DriverDied

    return progress


@pytest.mark.parametrize("miner", ENDLESS_SEARCHES)
def test_a_time_limit_gives_partial_rows_and_says_so(baskets, miner):
    for seconds in (0.3, 1, 3, 9):  # A busy machine may find nothing at first.
        started = time.monotonic()
        with pytest.warns(sm.IncompleteResultWarning, match="time_limit"):
            result = getattr(sm, miner)(ENDLESS, min_count=25, time_limit=seconds, **ENDLESS_SEARCHES[miner])
        assert time.monotonic() - started < seconds + 20
        if len(result):
            break
    assert len(result) > 0
    assert (result.report.complete, result.report.stop_reason) == (False, "time_limit")
    sets = [set(basket) for basket in ENDLESS]
    for row in result.to_arrow()[:5].to_pylist():
        assert row["count"] == sum(basket.issuperset(row["items"]) for basket in sets)
        assert not row.get("exact")


def test_groups_share_one_time_limit(baskets):
    table = pa.table({"store": np.arange(2000) % 100, "items": ENDLESS})
    started = time.monotonic()
    with pytest.warns(sm.IncompleteResultWarning):
        result = sm.dofia(table, group_by="store", min_count=2, bound="none", time_limit=0.3)
    assert time.monotonic() - started < 20
    assert not result.report.complete


def test_a_time_limit_that_is_not_reached_changes_nothing(baskets):
    result = sm.dofia(baskets, time_limit=600)
    assert result.report.complete
    assert rows_of(result) == rows_of(sm.dofia(baskets))


@pytest.mark.parametrize(
    ("miner", "options"), [("closed", {}), ("maximal", {}), ("frequent", {}), ("dofia", {"k": None})]
)
def test_max_patterns_is_inclusive(baskets, miner, options):
    mine = getattr(sm, miner)
    size = len(mine(baskets, **options))
    assert len(mine(baskets, max_patterns=size, **options)) == size
    with pytest.raises(sm.LimitError, match="`max_patterns`"):
        mine(baskets, max_patterns=size - 1, **options)


def test_max_patterns_counts_all_groups_together():
    table = pa.table({"store": [1, 2, 3], "items": [[1, 2]] * 3})
    assert len(sm.frequent(table, group_by="store", min_count=1, max_patterns=9)) == 9
    with pytest.raises(sm.LimitError, match="`max_patterns`"):
        sm.frequent(table, group_by="store", min_count=1, max_patterns=8)


@pytest.mark.parametrize("size", [40, 400])
def test_all_subsets_of_a_long_basket_are_refused_early(size):
    with pytest.raises(sm.LimitError, match=r"closed or maximal.*top k"):
        sm.frequent([range(size)], min_count=1, time_limit=60)
    with pytest.raises(sm.LimitError, match="`k`"):
        sm.dofia([range(size)], None, min_count=1, time_limit=60)


@pytest.mark.parametrize(("miner", "options"), RANKED)
def test_a_search_resumes_from_its_checkpoint(baskets, miner, options, tmp_path):
    def mine(**more):
        return getattr(sm, miner)(baskets, task_budget=20_000, tasks=2, **options, **more)

    whole = mine()
    rounds = whole.report.counters["rounds"]
    assert rounds >= 4
    with pytest.raises(DriverDied):
        mine(checkpoint=tmp_path, progress=dying_at_round(rounds // 2 + 1))
    resumed = mine(checkpoint=tmp_path)
    assert rows_of(resumed) == rows_of(whole)
    assert 0 < resumed.report.counters["rounds"] < rounds


@pytest.mark.parametrize(
    ("miner", "options"),
    [("dofia", {"k": 30}), ("mini", {"k": 8, "significance": None, "null_model": "paper"})],
)
def test_a_checkpoint_of_format_1_resumes(miner, options, tmp_path):
    """Release 0.1.0 wrote it, and was stopped after three rounds."""
    baskets = [
        [item for item in range(16) if (row * row + 3) * (item + 5) % 17 < 9 or row % 7 == item % 7]
        for row in range(119)
    ]
    folder = shutil.copytree(Path(__file__).parent / "checkpoint_format_1" / miner, tmp_path / miner)
    (saved,) = folder.glob("*.npz")
    unfinished = saved.read_bytes()
    resumed = getattr(sm, miner)(baskets, min_count=2, checkpoint=folder, **options)
    assert rows_of(resumed) == rows_of(getattr(sm, miner)(baskets, min_count=2, **options))
    assert saved.read_bytes() != unfinished
    if miner == "mini":
        with pytest.raises(sm.OptionError, match="`null_model` 'paper'"):
            sm.mini(baskets, 8, min_count=2, significance=None, checkpoint=folder)


def test_resuming_may_change_the_order_of_rows_and_the_threads(baskets, tmp_path):
    with pytest.raises(DriverDied):
        sm.dofia(
            baskets,
            min_count=3,
            checkpoint=tmp_path,
            task_budget=20_000,
            threads=1,
            progress=dying_at_round(3),
        )
    resumed = sm.dofia(
        [basket[::-1] for basket in baskets[::-1]], min_count=3, checkpoint=tmp_path, threads=2
    )
    assert rows_of(resumed) == rows_of(sm.dofia(baskets))


def test_a_checkpoint_of_other_data_or_options_is_refused(tmp_path):
    baskets, swapped = [[1, 2], [3, 4]] * 2, [[1, 3], [2, 4]] * 2  # The same counts and lengths.
    first = sm.dofia(baskets, checkpoint=tmp_path)
    with pytest.raises(sm.OptionError, match="other data"):
        sm.dofia(swapped, checkpoint=tmp_path)
    with pytest.raises(sm.OptionError, match="other options"):
        sm.dofia(baskets, checkpoint=tmp_path, occupancy_weight=1)
    with pytest.raises(sm.OptionError, match="other options"):
        sm.mini(baskets, checkpoint=tmp_path)
    assert rows_of(sm.dofia(baskets, checkpoint=tmp_path)) == rows_of(first)


def test_a_checkpoint_is_never_put_in_a_folder_named_after_a_scheme_or_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    with pytest.raises(sm.OptionError, match="URI"):
        sm.dofia([[1, 2]], checkpoint="hdfs://namenode/saved")
    sm.dofia([[1, 2]], checkpoint="~/saved")
    assert [path.relative_to(tmp_path).parts[:2] for path in tmp_path.rglob("*.json")] == [("home", "saved")]


def test_a_damaged_checkpoint_is_refused(baskets, tmp_path):
    sm.dofia(baskets, checkpoint=tmp_path)
    (saved,) = tmp_path.glob("*.npz")
    saved.write_bytes(saved.read_bytes()[:100])
    with pytest.raises(sm.MiningError, match="checkpoint"):
        sm.dofia(baskets, checkpoint=tmp_path)


@pytest.mark.parametrize("name", ["*.npz", "checkpoint.json"])
def test_a_flipped_bit_in_a_checkpoint_is_refused_or_harmless(tmp_path, name):
    baskets = [[1, 2, 3], [1, 2], [2, 3], [1, 2, 4]] * 2
    whole, refused = rows_of(sm.dofia(baskets, checkpoint=tmp_path)), 0
    (saved,) = tmp_path.glob(name)
    clean, generator = saved.read_bytes(), np.random.default_rng(0)
    for bit in generator.integers(8 * len(clean), size=200):
        damaged = bytearray(clean)
        damaged[bit >> 3] ^= 1 << (bit & 7)
        saved.write_bytes(damaged)
        try:
            assert rows_of(sm.dofia(baskets, checkpoint=tmp_path)) == whole
        except sm.OptionError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("group_by", [(), "store"])
def test_ctrl_c_stops_every_thread(baskets, threads, group_by):
    table = pa.table({"store": np.arange(2000) % 10, "items": ENDLESS})
    before = set(threading.enumerate())
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    pressing = threading.Timer(0.4, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT])
    started = time.monotonic()
    try:
        with pytest.raises(KeyboardInterrupt):
            pressing.start()
            # One task has budget enough to run to the time limit, unless it is told to stop.
            limits = {"task_budget": 10**12, "time_limit": 60}
            sm.dofia(table, min_count=2, bound="none", threads=threads, group_by=group_by, **limits)
    finally:
        pressing.cancel()
        pressing.join()
        signal.signal(signal.SIGINT, handler)
    assert time.monotonic() - started < 10
    assert set(threading.enumerate()) <= before


def test_mining_in_process_never_imports_pyspark():
    code = """
import sys, pandas, spark_mining as sm
data = pandas.DataFrame({"store": [1, 1, 2], "items": [["a", "b"], ["a", "b"], ["a"]]})
for mine in (sm.closed, sm.maximal, sm.frequent, sm.dofia, sm.mini, sm.evaluate):
    mine(data, group_by="store").patterns
answers = sm.recommend(data, data).patterns
print(len(answers), [name for name in sys.modules if "pyspark" in name or "py4j" in name])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.strip() == "3 []", done.stderr
