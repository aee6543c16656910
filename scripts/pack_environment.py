"""Pack spark-mining and its dependencies into an archive for `spark-submit --archives`.

    python scripts/pack_environment.py environment.tar.gz
    PYSPARK_DRIVER_PYTHON=python PYSPARK_PYTHON=./environment/bin/python \\
        spark-submit --archives environment.tar.gz#environment jobs/mine.py ...

The archive links to this Python, so run the script on the executors' operating system, with a Python
that they have at the same path. PySpark is left out, as executors use their cluster's own.
"""

import argparse
import os
import subprocess
import tarfile
import tempfile
import tomllib
import venv
from importlib import metadata
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
# The driver and the executors exchange these libraries' objects, so both must have the same versions.
PINNED = ("numba", "numpy", "pandas", "pyarrow", "scipy")


def requirements() -> list[str]:
    listed = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["dependencies"]
    installed = {each.name.lower(): each.version for each in metadata.distributions()}
    pins = [f"{name}=={installed[name]}" for name in PINNED if name in installed]
    return listed + pins


def build(folder: Path, extra: list[str]) -> None:
    venv.create(folder, with_pip=True, symlinks=True)
    module = [str(folder / "bin" / "python"), "-I", "-m"]
    install = [*module, "pip", "install", "--quiet", "--disable-pip-version-check"]
    # PySpark 3.5 imports distutils, which from Python 3.12 only setuptools provides.
    subprocess.run([*install, "setuptools", *requirements(), *extra], check=True)
    subprocess.run([*install, "--no-deps", str(PROJECT)], check=True)
    # Without this variable the compiled kernels go beside the package, and so into the archive.
    environment = {name: value for name, value in os.environ.items() if name != "SPARK_MINING_CACHE"}
    subprocess.run([*module, "spark_mining", "compile"], check=True, env=environment)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("archive", type=Path, help="the .tar.gz file to write")
    parser.add_argument(
        "--with", dest="extra", action="append", default=[], help="another package to include"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace the archive if it exists")
    arguments = parser.parse_args()
    archive = arguments.archive
    if not archive.name.endswith((".tar.gz", ".tgz")):
        parser.error("Spark unpacks an archive by its extension, so the name must end in .tar.gz.")
    if archive.exists() and not arguments.overwrite:
        parser.error(f"{archive} exists. Give --overwrite to replace it.")
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        build(Path(folder), arguments.extra)
        with tarfile.open(archive, "w:gz", compresslevel=1) as packed:
            for entry in sorted(Path(folder).iterdir()):
                packed.add(entry, entry.name)
    print(f"Wrote {archive} ({archive.stat().st_size / 1e6:.0f} MB).")


if __name__ == "__main__":
    main()
