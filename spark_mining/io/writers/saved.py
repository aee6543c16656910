"""A result as a folder of JSON and Parquet, and that folder on this machine's disk.

    manifest/*                  JSON: the format version, the report, the data folder's name, and checksums
    data-ID/patterns/           Parquet, with each row's place in `_row`
    data-ID/top_items/          and the report's and the miner's small tables
    data-ID/details.NAME/

Spark Connect can add files but not rename them, so it replaces a save by adding a data folder and then a
manifest. The manifest of the highest `generation` is the one that counts.

Format 2 added the checksums: a SHA-256 of each data file, and one of the rest of the manifest.
"""

import base64
import dataclasses
import hashlib
import json
import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spark_mining.data import __version__
from spark_mining.data.checks import is_uri
from spark_mining.data.dataset import Rows
from spark_mining.data.errors import InputError, OptionError
from spark_mining.data.launch import require_pyspark
from spark_mining.data.results import Mined, Report
from spark_mining.io.writers.stages import LocalStore, Store, recover, staged

FORMAT = "spark-mining"
FORMAT_VERSION = 2
MANIFEST = "manifest"
ML_METADATA = "metadata"
PATTERNS = "patterns"
ROW = "_row"
# Spark holds a whole file in memory to hash it.
ROWS_A_FILE = 1 << 20
DATA_FOLDER = re.compile(r"data-[0-9a-f]{12}")
_TABLE_NAME = re.compile(r"\w[\w.]*")
_DETAILS = "details."


class Contents(NamedTuple):
    """What a save holds: values for the manifest, and tables by name."""

    facts: dict[str, Any]
    tables: dict[str, Rows]


def as_path(path: str | os.PathLike[str]) -> str:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise OptionError(f"`path` must name a folder, not {path!r}.")
    return os.fspath(path)


def pack(mined: Mined) -> Contents:
    report = dataclasses.asdict(mined.report)
    tables = {PATTERNS: mined.rows} | {_DETAILS + name: table for name, table in mined.details.items()}
    if top_items := report.pop("top_items"):  # As Parquet, so that any type of item comes back as itself.
        items, counts = zip(*top_items, strict=True)
        tables["top_items"] = pa.table({"item": items, "count": counts})
    return Contents({"group_by": mined.group_by, "report": report}, tables)


def unpack(contents: Contents, path: str) -> Mined:
    if "report" not in contents.facts:
        raise InputError(f"{path} holds an estimator that was never fitted, so it has no patterns.")
    with damage_reported(path):
        # A later release may add to the report without changing the format.
        known = {field.name for field in dataclasses.fields(Report)}
        report = Report(**{name: value for name, value in contents.facts["report"].items() if name in known})
        report.basket_lengths = {int(length): count for length, count in report.basket_lengths.items()}
        report.options |= {name: tuple(one) for name, one in report.options.items() if isinstance(one, list)}
        if report.miner == "mini":  # Format 1 knew one null model, and so names none.
            report.options.setdefault("null_model", "paper")
        tables: dict[str, pa.Table] = contents.tables
        if "top_items" in tables:
            report.top_items = [(row["item"], row["count"]) for row in tables["top_items"].to_pylist()]
        details = {name.removeprefix(_DETAILS): tables[name] for name in tables if name.startswith(_DETAILS)}
        return Mined(tables[PATTERNS], report, tuple(contents.facts["group_by"]), details)


@dataclasses.dataclass(frozen=True)
class Manifest:
    facts: dict[str, Any]
    schemas: Mapping[str, pa.Schema]
    """Each table's Arrow types, which Parquet alone does not keep."""
    generation: int = 1
    files: Mapping[str, str] | None = None
    """Each data file's checksum, by its path in the data folder. Format 1 has none."""
    # Never used twice, or Spark would answer a new load from its cache of an earlier one.
    folder: str = dataclasses.field(default_factory=lambda: f"data-{uuid.uuid4().hex[:12]}")

    def text(self) -> str:
        head = {"format": FORMAT, "format_version": FORMAT_VERSION, "written_by": __version__}
        schemas = {name: base64.b64encode(each.serialize()).decode() for name, each in self.schemas.items()}
        body = {"generation": self.generation, "folder": self.folder, **self.facts, "schemas": schemas}
        # As it will be read, so that the checksum is of the same values.
        stored = json.loads(json.dumps(head | body | {"files": self.files}, default=_plain))
        return json.dumps(stored | {"checksum": _checksum(stored)}, indent=2)

    @classmethod
    def latest(cls, texts: Iterable[str | bytes], path: str) -> "Manifest":
        with damage_reported(path):
            manifests = [cls._parse(text, path) for text in texts]
        if not manifests:
            raise InputError(f"{path} is not a saved result. Give the folder that `save` wrote.")
        return max(manifests, key=lambda manifest: (manifest.generation, manifest.folder))

    @classmethod
    def _parse(cls, text: str | bytes, path: str) -> "Manifest":
        facts = json.loads(text)
        if facts["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path} was saved in format {facts['format_version']} by spark-mining "
                f"{facts.get('written_by')}, and {__version__} reads up to format {FORMAT_VERSION}. "
                "Upgrade spark-mining."
            )
        if not (DATA_FOLDER.fullmatch(facts["folder"]) and all(map(_TABLE_NAME.fullmatch, facts["schemas"]))):
            raise ValueError("its manifest names files outside it")
        stated = facts.pop("checksum", None)
        if (stated is not None or facts["format_version"] != 1) and stated != _checksum(facts):
            raise damaged(path, "its manifest does not match its checksum")
        schemas = {
            name: pa.ipc.read_schema(pa.py_buffer(base64.b64decode(encoded)))
            for name, encoded in facts.pop("schemas").items()
        }
        generation = int(facts.pop("generation"))
        return cls(facts, schemas, generation, facts.pop("files", None), facts.pop("folder"))

    def check_files(self, checksums: Callable[[], Mapping[str, str]], path: str) -> None:
        if self.files is None:
            return
        found = checksums()
        for name in sorted({*self.files, *found}):
            if name not in found:
                raise damaged(path, f"{self.folder}/{name} is missing or empty")
            if name not in self.files:
                raise damaged(path, f"{self.folder}/{name} was not saved with it")
            if found[name] != self.files[name]:
                raise damaged(path, f"{self.folder}/{name} does not match its checksum")

    def check_rows(self, found: int, path: str) -> None:
        if found != (saved := self.facts["report"]["patterns"]):
            raise InputError(
                f"{path} has {found:,} patterns where it should have {saved:,}. Some of its files are "
                "missing, or are on a disk that only one machine of the cluster can see."
            )


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else str(value)


def _checksum(values: Mapping[str, Any]) -> str:
    """Of the values and not the bytes, so that a copy with other line ends still opens."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def _checksums_in(folder: Path) -> dict[str, str]:
    """Of the files that readers take in, so not of markers or a desktop's own files."""
    checksums = {}
    for file in filter(Path.is_file, folder.rglob("[!._]*")):
        with file.open("rb") as opened:
            checksums[file.relative_to(folder).as_posix()] = hashlib.file_digest(opened, "sha256").hexdigest()
    return checksums


def damaged(path: str, cause: str) -> InputError:
    return InputError(
        f"The saved result at {path} is damaged and cannot be read ({cause}). Restore it, or save it again."
    )


@contextmanager
def damage_reported(path: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, OSError, pa.ArrowException) as error:
        raise damaged(path, f"{type(error).__name__}: {error}") from error


def check_replaceable(path: str, names: Iterable[str] | None, overwrite: bool, of_ml: bool) -> None:
    """Only a save may be replaced, so a slip in the path costs nothing. `names` is None for a file."""
    if not overwrite:
        raise OptionError(f"{path} exists. Replace it with `overwrite`, or save somewhere new.")
    if names is not None:
        others = {name for name in names if not DATA_FOLDER.fullmatch(name)}
        ours: list[set[str]] = [set(), {MANIFEST}, {MANIFEST, ML_METADATA}]
        of_mllib = [{ML_METADATA}, {ML_METADATA, "data"}, {MANIFEST, ML_METADATA, "data"}]
        if others in ours or (of_ml and others in of_mllib):
            return
    raise OptionError(f"{path} is not a saved result, so `overwrite` leaves it alone. Save somewhere new.")


@contextmanager
def replacing(store: Store, path: str, overwrite: bool, of_ml: bool = False) -> Iterator[str]:
    """A folder to fill, which takes the place of `path` only if all goes well."""
    target = store.resolve(path)
    recover(store, target)
    if store.exists(target):
        names = store.names(target)
        # Without hidden files such as .DS_Store, unless they are all that the folder holds.
        telling = [name for name in names if name[0] != "." or store.is_folder(f"{target}/{name}")] or names
        check_replaceable(path, telling if store.is_folder(target) else None, overwrite, of_ml)
    with staged(store, target) as new:
        yield new


def write_locally(contents: Contents, path: str, overwrite: bool) -> None:
    import pyarrow.parquet as pq

    if is_uri(path):
        raise OptionError(f"A result mined in this process is saved to a local folder, which {path} is not.")
    tables: dict[str, pa.Table] = contents.tables
    manifest = Manifest(contents.facts, {name: table.schema for name, table in tables.items()})
    try:
        with replacing(LocalStore(), path, overwrite) as new:
            for name, table in tables.items():
                folder = Path(new, manifest.folder, name)
                folder.mkdir(parents=True)
                numbered = table.append_column(ROW, pa.array(np.arange(table.num_rows)))
                for part, start in enumerate(range(0, max(1, table.num_rows), ROWS_A_FILE)):
                    pq.write_table(numbered.slice(start, ROWS_A_FILE), folder / f"part-{part:05}.parquet")
            manifest = dataclasses.replace(manifest, files=_checksums_in(Path(new, manifest.folder)))
            Path(new, MANIFEST).mkdir()
            Path(new, MANIFEST, "result.json").write_text(manifest.text() + "\n", encoding="utf-8")
    except OSError as error:
        raise OptionError(f"{path} cannot be written ({error}). Save somewhere else.") from error


def read_locally(path: str) -> Contents:
    if is_uri(path):
        require_pyspark(f"Reading {path}")
        raise OptionError(f"Only Spark can read {path}. Give a session as `spark`.")
    root = Path(path).expanduser()
    if not root.exists():
        raise InputError(f"There is nothing at {path}.")
    manifest = Manifest.latest((file.read_bytes() for file in root.glob(f"{MANIFEST}/[!._]*")), path)
    with damage_reported(path):
        data = root / manifest.folder
        manifest.check_files(lambda: _checksums_in(data), path)
        tables = {name: _read_table(data / name, schema) for name, schema in manifest.schemas.items()}
        if PATTERNS in tables:
            manifest.check_rows(tables[PATTERNS].num_rows, path)
    return Contents(manifest.facts, tables)


def _read_table(folder: Path, schema: pa.Schema) -> pa.Table:
    import pyarrow.parquet as pq

    table = pq.read_table(folder, partitioning=None, coerce_int96_timestamp_unit="us")
    if np.any(np.diff(table[ROW].to_numpy()) < 0):
        table = table.sort_by(ROW)
    return table.select(schema.names).cast(schema)
