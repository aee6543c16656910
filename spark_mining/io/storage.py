"""The part of a backend that reads and writes, and that part for this process."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from spark_mining.data.dataset import Rows
from spark_mining.data.errors import OptionError
from spark_mining.data.launch import require_pyspark
from spark_mining.io.feed import Feed
from spark_mining.io.options import InputOptions, refuse_file_options
from spark_mining.io.readers.memory import memory_feed
from spark_mining.io.readers.sources import Source, file_feed
from spark_mining.io.writers import saved
from spark_mining.io.writers.destination import Destination
from spark_mining.io.writers.local_files import LocalFiles
from spark_mining.io.writers.writer import RowStream, Writer, arrow_stream


class Storage(ABC):
    @abstractmethod
    def open_feed(
        self, data: Any, options: InputOptions, keep: Sequence[str]
    ) -> AbstractContextManager[Feed]:
        """The columns of a `Source` or of the user's own object, to be read within the block."""

    @abstractmethod
    def open_table(self, name: str) -> Rows:
        """A table or view of the catalog."""

    @abstractmethod
    def adopt(self, rows: Rows) -> Rows:
        """The rows as this backend holds them, even if they were read in this process."""

    @abstractmethod
    def stream(self, rows: Any) -> RowStream:
        """This backend's rows, brought to this process a batch at a time."""

    @abstractmethod
    def writer_for(self, destination: Destination, paths: Sequence[str], table: str | None) -> Writer:
        """A prepared writer, which touches neither the `paths` nor the catalog `table` that the run reads."""

    @abstractmethod
    def save(self, contents: saved.Contents, path: str, overwrite: bool) -> None:
        """Write the folder of a saved result, whole or not at all."""

    @abstractmethod
    def load(self, path: str) -> tuple[saved.Contents, Callable[[], None] | None]:
        """What `save` wrote, and the function that releases whatever is held for it."""


class LocalStorage(Storage):
    def open_feed(
        self, data: Any, options: InputOptions, keep: Sequence[str]
    ) -> AbstractContextManager[Feed]:
        if isinstance(data, Source):
            return nullcontext(file_feed(data, options, keep))
        refuse_file_options(options)
        if options.where is not None:
            raise OptionError("`where` is Spark SQL, so it needs Spark. Filter the data before mining it.")
        return nullcontext(memory_feed(data, options, keep))

    def open_table(self, name: str) -> Rows:
        require_pyspark(f"Reading the table {name}")
        raise OptionError(f"Only Spark can read the table {name}. Give a session as `spark`.")

    def adopt(self, rows: Rows) -> Rows:
        return rows

    def stream(self, rows: Any) -> RowStream:
        return arrow_stream(rows)

    def writer_for(self, destination: Destination, paths: Sequence[str], table: str | None) -> Writer:
        writer = LocalFiles(destination)
        writer.prepare(paths)
        return writer

    def save(self, contents: saved.Contents, path: str, overwrite: bool) -> None:
        saved.write_locally(contents, path, overwrite)

    def load(self, path: str) -> tuple[saved.Contents, None]:
        return saved.read_locally(path), None
