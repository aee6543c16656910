"""Compiled kernels are reused where that is safe, and a stale or unwritable cache does no harm.

Each test runs a copy of the package with two small kernels added, which compile in a moment.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import spark_mining as sm

CALLEE = """
from spark_mining.kernels.compiler import helper

@helper
def answer():
    return {}
"""
CALLER = """
from spark_mining.kernels.callee import answer
from spark_mining.kernels.compiler import kernel

@kernel
def ask():
    return answer()
"""
ASK = "from spark_mining.kernels.caller import ask; print(ask(), sum(ask.stats.cache_hits.values()))"


@pytest.fixture
def package(tmp_path):
    copy = tmp_path / "site" / "spark_mining"
    shutil.copytree(Path(sm.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "kernels" / "callee.py").write_text(CALLEE.format(1))
    (copy / "kernels" / "caller.py").write_text(CALLER)
    return copy


def run(code, import_from, scratch):
    """What `code` prints, in a process whose home and temporary folder are under `scratch`."""
    (scratch / "tmp").mkdir(exist_ok=True)
    settings = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    settings |= {
        "PYTHONPATH": str(import_from),
        "HOME": str(scratch / "home"),
        "TMPDIR": str(scratch / "tmp"),
    }
    done = subprocess.run(
        [sys.executable, "-B", "-c", code], env=settings, cwd=scratch, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def block(*folders):
    """A file in a folder's place stops even root from writing there."""
    for folder in folders:
        folder.parent.mkdir(exist_ok=True)
        folder.touch()


def test_the_cache_is_reused_until_any_kernel_source_changes(package, tmp_path):
    assert run(ASK, package.parent, tmp_path) == "1 0"
    assert run(ASK, package.parent, tmp_path) == "1 1"
    (package / "kernels" / "callee.py").write_text(CALLEE.format(2))
    assert run(ASK, package.parent, tmp_path) == "2 0"


def test_with_package_and_home_unwritable_a_private_folder_serves(package, tmp_path):
    block(package / "kernels" / "__pycache__", tmp_path / "home")
    assert run(ASK, package.parent, tmp_path) == "1 0"
    assert run(ASK, package.parent, tmp_path) == "1 1"


def test_a_temporary_folder_that_others_can_write_is_not_trusted(package, tmp_path):
    block(package / "kernels" / "__pycache__", tmp_path / "home")
    shared = tmp_path / "tmp" / f"spark-mining-{os.getuid()}"
    shared.mkdir(parents=True)
    shared.chmod(0o777)
    assert run(ASK, package.parent, tmp_path) == "1 0"
    assert list(shared.iterdir()) == []


def test_kernels_run_from_an_archive(package, tmp_path):
    archive = shutil.make_archive(str(tmp_path / "package"), "zip", package.parent)
    assert run(ASK, archive, tmp_path) == "1 0"


@pytest.mark.slow
def test_mining_works_with_nowhere_to_cache(package, tmp_path):
    private = tmp_path / "tmp" / f"spark-mining-{os.getuid()}"
    block(package / "kernels" / "__pycache__", tmp_path / "home", private)
    code = "import spark_mining as sm; print(sm.closed([[1, 2]] * 2).to_arrow()['items'].to_pylist())"
    assert run(code, package.parent, tmp_path) == "[[1, 2]]"


def test_a_damaged_cache_is_rebuilt(package, tmp_path):
    assert run(ASK, package.parent, tmp_path) == "1 0"
    for file in (package / "kernels" / "__pycache__").glob("kernels-*/*"):
        file.write_bytes(file.read_bytes()[:40])
    assert run(ASK, package.parent, tmp_path) == "1 0"
    assert run(ASK, package.parent, tmp_path) == "1 1"


def test_the_cache_moves_with_the_package(package, tmp_path):
    assert run(ASK, package.parent, tmp_path) == "1 0"
    moved = shutil.copytree(package.parent, tmp_path / "elsewhere", copy_function=shutil.copyfile)
    assert run(ASK, moved, tmp_path) == "1 1"
