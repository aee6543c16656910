import signal
import subprocess
import sys
from contextlib import suppress
from itertools import product
from pathlib import Path

import pytest

from spark_mining import MiningError
from spark_mining.io.writers.stages import LocalStore, recover, staged

STORE = LocalStore()

# Replaces a folder, and is killed outright just before its n-th call on the file system.
KILLED_RUN = """
import os, pathlib, signal, sys
from spark_mining.io.writers.stages import LocalStore, staged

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


class Killed(BaseException):
    pass


class ObjectStore(LocalStore):
    """Copies and deletes one file at a time, has no empty folders, and is dead after `steps` of that."""

    def __init__(self, steps, backwards):
        self.steps, self.backwards = steps, backwards

    def files(self, path):
        return sorted(filter(Path.is_file, Path(path).rglob("*")), reverse=self.backwards)

    def exists(self, path):
        return Path(path).is_file() or bool(self.files(path))

    def names(self, folder):
        return [name for name in super().names(folder) if self.exists(f"{folder}/{name}")]

    def step(self):
        self.steps -= 1
        if self.steps < 0:
            raise Killed

    def settle(self, new, target):
        pass

    def rename(self, source, target):
        for file in self.files(source):
            self.step()
            self.touch(copy := Path(target, file.relative_to(source)))
            copy.write_bytes(file.read_bytes())
            self.step()
            file.unlink()

    def delete(self, folder):
        for file in self.files(folder):
            self.step()
            file.unlink()


@pytest.mark.parametrize("backwards", [False, True])
def test_two_kills_on_an_object_store_never_cost_the_last_good_output(tmp_path, backwards):
    def version(name):
        return {f"{name} {part}" for part in "01"}

    def write(folder, name):
        Path(folder).mkdir(parents=True)
        for text in version(name):
            Path(folder, f"part-{text[-1]}").write_text(text)

    for first, second in product(range(12), range(16)):
        target = tmp_path / f"{first}-{second}" / "out"
        write(target, "old")
        with suppress(Killed), staged(ObjectStore(first, backwards), str(target)) as new:
            write(new, "new")
        with suppress(Killed, MiningError):
            recover(ObjectStore(second, backwards), str(target))
        try:
            recover(ObjectStore(999, backwards), str(target))
        except MiningError:
            assert {file.read_text() for file in target.parent.rglob("part-*")} >= version("old")
        else:
            assert {file.read_text() for file in target.glob("part-*")} in (version("old"), version("new"))


def test_a_stage_that_was_parted_gives_back_the_earlier_output(tmp_path):
    for stage, name in [("1", "new"), ("2", "previous")]:
        (tmp_path / f".out.staged-{stage}").mkdir()
        fill(tmp_path / f".out.staged-{stage}" / name, name)
    assert recover(STORE, str(tmp_path / "out"))
    assert [file.read_text() for file in tmp_path.rglob("part-0")] == ["previous"]
    assert (tmp_path / "out" / "part-0").exists()
