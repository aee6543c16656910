"""The JSON record of one run, for a scheduler or a monitor to read."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from spark_mining.model.errors import OptionError
from spark_mining.outputs import folders
from spark_mining.outputs.destination import Destination
from spark_mining.outputs.local import STORE, check_writable
from spark_mining.outputs.staging import staged

# The password in a URI, and the token in a Spark Connect URL.
_SECRETS = re.compile(r"(?<=://)[^/@:\s]+:[^/@\s]+@|;token=[^;\s]*")


class RunReport:
    def __init__(self, destination: Destination, inputs: Sequence[str]) -> None:
        """Each run replaces the last one's report. Any other file is kept unless `overwrite` says."""
        shown = str(destination.run_report)
        self.path = STORE.resolve(shown)
        check_writable("run_report", self.path)
        if os.path.isdir(self.path):
            raise OptionError(f"{shown} is a folder. Give `run_report` the name of a file.")
        if destination.output is not None and Path(self.path).is_relative_to(
            STORE.resolve(destination.output)
        ):
            raise OptionError(f"{shown} overlaps `output`. Give `run_report` another place.")
        folders.make_way(STORE, self.path, "run_report", inputs)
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
