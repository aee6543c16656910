import signal
import subprocess
import sys
from pathlib import Path

import pytest

from spark_mining import MiningError
from spark_mining.outputs.staging import LocalStore, recover, staged

STORE = LocalStore()

# Replaces a folder, and is killed outright just before its n-th call on the file system.
KILLED_RUN = """
import os, pathlib, signal, sys
from spark_mining.outputs.staging import LocalStore, staged

class Doomed:
    calls = int(sys.argv[2])

    def __getattr__(self, name):
        if name in ("settle", "rename", "delete"):
            self.calls -= 1
            if not self.calls:
                os.kill(os.getpid(), signal.SIGKILL)
        return getattr(LocalStore(), name)

with staged(Doomed(), sys.argv[1]) as new:
    os.mkdir(new)
    pathlib.Path(new, "part-0").write_text("new")
"""


def fill(folder, text):
    Path(folder).mkdir()
    Path(folder, "part-0").write_text(text)


@pytest.fixture
def target(tmp_path):
    fill(tmp_path / "out", "old")
    return tmp_path / "out"


@pytest.mark.parametrize(
    ("calls", "missing", "survivor"),
    [(1, False, "old"), (2, False, "old"), (3, True, "old"), (4, False, "new")],
)
def test_a_kill_at_any_step_leaves_one_whole_output(target, calls, missing, survivor):
    run = subprocess.run([sys.executable, "-c", KILLED_RUN, target, str(calls)], check=False)
    assert run.returncode == -signal.SIGKILL
    assert target.exists() != missing

    assert recover(STORE, str(target)) == missing
    assert (target / "part-0").read_text() == survivor
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_failure_leaves_the_earlier_output_and_nothing_else(target, error):
    with pytest.raises(error), staged(STORE, str(target)) as new:
        fill(new, "half")
        raise error
    assert (target / "part-0").read_text() == "old"
    assert list(target.parent.iterdir()) == [target]


def test_an_interrupt_between_the_renames_is_undone_at_once(target):
    class Interrupted(LocalStore):
        def rename(self, source, destination):
            if source.endswith("/new"):
                raise KeyboardInterrupt
            super().rename(source, destination)

    with pytest.raises(KeyboardInterrupt), staged(Interrupted(), str(target)) as new:
        fill(new, "new")
    assert (target / "part-0").read_text() == "old"


def test_a_run_that_was_overtaken_publishes_nothing(target):
    with pytest.raises(MiningError, match="A later run"), staged(STORE, str(target)) as new:
        recover(STORE, str(target))
        Path(new).mkdir(parents=True)  # As Spark's remaining tasks would.
    assert (target / "part-0").read_text() == "old"


def test_half_of_an_object_store_rename_is_never_deleted(target):
    stage = target.with_name(".out.staged-1")
    stage.mkdir()
    fill(stage / "new", "new")
    fill(stage / "previous", "the rest of the old")
    with pytest.raises(MiningError, match="may be incomplete"):
        recover(STORE, str(target))
    assert len(list(target.parent.glob(".out.staged-*/*/part-0"))) == 2


def test_a_private_file_stays_private(tmp_path):
    file = tmp_path / "out.csv"
    file.touch(0o600)
    with staged(STORE, str(file)) as new:
        Path(new).write_text("new")
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("new", 0o600)
