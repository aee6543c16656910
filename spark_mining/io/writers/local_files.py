"""Outputs on this machine's disk. Spark's rows stream to them through the driver."""

import csv
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from spark_mining.data.errors import OptionError
from spark_mining.io.writers import guards
from spark_mining.io.writers.destination import Destination
from spark_mining.io.writers.stages import LocalStore, staged
from spark_mining.io.writers.text import chunks
from spark_mining.io.writers.writer import ROWS_A_BATCH, RowStream, Writer, arrow_stream

STORE = LocalStore()
# The password in a URI, and the token in a Spark Connect URL.
_SECRETS = re.compile(r"(?<=://)[^/@:\s]+:[^/@\s]+@|;token=[^;\s]*")


def check_writable(option: str, path: str) -> None:
    """Found out now, and not after an hour's mining."""
    nearest = next(place for place in Path(path).parents if os.path.lexists(place))
    try:
        if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
            raise OptionError(f"{path} is not an ordinary file. Give `{option}` another path.")
        tempfile.TemporaryFile(dir=nearest, prefix=".").close()
    except OSError as error:
        message = f"Nothing can be written in {nearest} ({error.strerror}). Give `{option}` another path."
        raise OptionError(message) from None


class LocalFiles(Writer):
    """One file or, with a partition, a folder that holds one."""

    def __init__(self, destination: Destination, stream: Callable[[Any], RowStream] = arrow_stream) -> None:
        super().__init__(destination, stream)
        self.table = str(destination.output)
        self.name = destination.folder_in(self.table)
        self.root = STORE.resolve(self.table)
        self.target = destination.folder_in(self.root)

    def prepare(self, inputs: Sequence[str]) -> None:
        check_writable("output", self.target)
        guards.make_way(STORE, self.target, "output", inputs)
        guards.check_replaceable(STORE, self.root, self.destination, self.name)
        if STORE.exists(self.target):
            self.destination.require_overwrite(self.name)
        files = guards.data_files(STORE, self.root)
        if self.destination.format == "parquet":
            stored = next(filter(None, map(_parquet_schema, files)), None)
            self.item_kind = stored and guards.item_kind(stored)
            self.schema = stored if self.destination.partition else None
        elif self.destination.partition:
            records = (_first_record(file, self.destination.format) for file in files)
            self.item_kind = next(filter(None, map(guards.record_item_kind, records)), None)

    def write_page(self, result: Any) -> None:
        with staged(STORE, self.target) as new:
            result.to_html(new)

    def _store(self, rows: Any, count: int | None) -> None:
        with staged(STORE, self.target) as new:
            file = Path(new)
            if self.destination.partition:
                file.mkdir()
                file /= f"part-00000{Path(self.table).suffix}"
            if self.destination.format == "parquet":
                _write_parquet(file, *self.stream(rows))
            else:
                with file.open("wb") as opened:
                    opened.writelines(chunks(*self.stream(rows), str(self.destination.format)))


def _write_parquet(file: Path, batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> None:
    import pyarrow.parquet as pq

    with pq.ParquetWriter(file, schema) as writer:
        # Each write is a row group, and Spark's batches are too small to be good ones.
        waiting: list[pa.RecordBatch] = []
        rows = 0
        for batch in batches:
            waiting.append(batch)
            rows += batch.num_rows
            if rows >= 4 * ROWS_A_BATCH:
                writer.write_table(pa.Table.from_batches(waiting))
                waiting, rows = [], 0
        writer.write_table(pa.Table.from_batches(waiting, schema))


def _parquet_schema(file: str) -> pa.Schema | None:
    """None for a file that is not Parquet, such as the empty one that mktemp leaves."""
    import pyarrow.parquet as pq

    try:
        return pq.read_schema(file)
    except pa.ArrowInvalid:
        return None


def _first_record(file: str, file_format: str | None) -> dict[str, Any]:
    with open(file, encoding="utf-8", newline="") as lines:
        try:
            return next(csv.DictReader(lines) if file_format == "csv" else map(json.loads, lines), {})
        except (ValueError, csv.Error):
            raise OptionError(f"{file} is not {file_format}. Choose another `output`.") from None


class RunReport:
    def __init__(self, destination: Destination, inputs: Sequence[str]) -> None:
        """Each run replaces the last one's report. Any other file is kept unless `overwrite` says."""
        shown = str(destination.run_report)
        self.path = STORE.resolve(shown)
        check_writable("run_report", self.path)
        if os.path.isdir(self.path):
            raise OptionError(f"{shown} is a folder. Give `run_report` the name of a file.")
        if destination.output and Path(self.path).is_relative_to(STORE.resolve(destination.output)):
            raise OptionError(f"{shown} overlaps `output`. Give `run_report` another place.")
        guards.make_way(STORE, self.path, "run_report", inputs)
        if os.path.exists(self.path) and os.path.getsize(self.path) and not self._is_report():
            destination.require_overwrite(shown)

    def _is_report(self) -> bool:
        try:
            return {"version", "exit_code"} <= json.loads(Path(self.path).read_bytes()).keys()
        except (ValueError, AttributeError):
            return False

    def write(self, facts: Mapping[str, Any]) -> None:
        text = json.dumps(_without_secrets(facts), indent=2, default=str)
        with staged(STORE, self.path) as new:
            Path(new).write_text(text + "\n", encoding="utf-8")


def _without_secrets(value: Any) -> Any:
    """Others may read the report, and an error can quote any option."""
    if isinstance(value, Mapping):
        return {key: _without_secrets(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_without_secrets, value))
    return _SECRETS.sub("", value) if isinstance(value, str) else value
