"""The options that say where a result goes."""

import posixpath
import re
from dataclasses import dataclass, field

from spark_mining.data import checks
from spark_mining.data.checks import is_uri
from spark_mining.data.errors import OptionError

EXTENSIONS = {
    ".parquet": "parquet",
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".html": "html",
    ".dat": "baskets",
}
_TABLE_NAME = re.compile(r"[\w-]+(\.[\w-]+)*")
_PARTITION = re.compile(r"([^\W_]\w*)=(.+)", re.DOTALL)
# What Hive and Spark percent-encode in a partition's folder name.
_ESCAPED = re.compile(r"""[\x00-\x1f\x7f"#%'*/:=?\\\[\]^{]""")


@dataclass(kw_only=True)
class Destination:
    """Standard output, unless `output` or `output_table` is given."""

    output: str | None = None
    output_table: str | None = None
    partition: tuple[str, ...] = ()
    overwrite: bool = False
    unsafe_overwrite: bool = False
    format: str | None = None
    max_rows: int = 30
    run_report: str | None = None
    partition_values: dict[str, str] = field(init=False)

    def __post_init__(self) -> None:
        self.unsafe_overwrite = checks.flag("unsafe_overwrite", self.unsafe_overwrite)
        self.overwrite = checks.flag("overwrite", self.overwrite) or self.unsafe_overwrite
        self.max_rows = checks.whole_number("max_rows", self.max_rows)
        if self.output is not None and self.output_table is not None:
            raise OptionError("Give `output` or `output_table`, not both.")
        if self.output_table is not None and not _TABLE_NAME.fullmatch(self.output_table):
            raise OptionError(f"`output_table` must be like shop.bundles, not {self.output_table!r}.")
        if self.run_report is not None and (not self.run_report or is_uri(self.run_report)):
            raise OptionError(f"`run_report` must be a local file, not {self.run_report!r}.")
        self._choose_format()
        self._check_partition()

    def _choose_format(self) -> None:
        if self.output is None:
            if self.output_table is not None and self.format is not None:
                raise OptionError("`format` is for standard output. Leave it out with `output_table`.")
            return
        named = EXTENSIONS.get(posixpath.splitext(self.output.rstrip("/"))[1].lower())
        if named is None:
            raise OptionError(
                "`output` must end in .parquet, .csv, .jsonl or .html (for generate, .dat), "
                f"unlike {self.output!r}."
            )
        if self.format not in (None, named):
            raise OptionError(f"The extension of `output` says {named}, so leave out `format`.")
        if named == "html" and (self.partition or is_uri(self.output)):
            raise OptionError("An HTML page is one local file. Give `output` a path, and no `partition`.")
        self.format = named

    def _check_partition(self) -> None:
        self.partition = checks.several(self.partition)
        self.partition_values = {}
        for text in self.partition:
            match = _PARTITION.fullmatch(text)
            if match is None or match[1] in self.partition_values:
                raise OptionError(f"`partition` takes COLUMN=VALUE, once for a column, not {text!r}.")
            self.partition_values[match[1]] = match[2]
        if self.partition and self.is_printed:
            raise OptionError("`partition` names a part of `output` or `output_table`. Give one of them.")

    @property
    def is_printed(self) -> bool:
        return self.output is None and self.output_table is None

    @property
    def needs_spark(self) -> bool:
        return self.output_table is not None or is_uri(self.output or "")

    def folder_in(self, root: str) -> str:
        """The part of the table at `root` that a run replaces."""
        parts = (
            f"{column}={_ESCAPED.sub(lambda match: f'%{ord(match[0]):02X}', value)}"
            for column, value in self.partition_values.items()
        )
        return posixpath.join(root, *parts)

    def require_overwrite(self, what: str) -> None:
        if not self.overwrite:
            raise OptionError(f"{what} exists. Add `overwrite` to replace it.")

    def require_unsafe_overwrite(self, what: str, reason: str) -> None:
        if not self.unsafe_overwrite:
            raise OptionError(
                f"{what} exists, and {reason}, so a failed run could cost its rows. "
                "Write somewhere new, or accept that with `unsafe_overwrite`."
            )
