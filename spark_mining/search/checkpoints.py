"""Saving ranked searches between rounds, so that a job can go on after its driver dies.

The folder holds `checkpoint.json`, which names the data and options, and one `.npz` file for each search.
MINI runs several searches. Resuming replays its steps, and each search starts from its file if it has one.
"""

import hashlib
import json
import math
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from spark_mining.data.encoding import Vocabulary
from spark_mining.data.errors import OptionError
from spark_mining.data.patterns import Patterns
from spark_mining.data.query import Query
from spark_mining.kernels.arrays import Ragged
from spark_mining.search.objective import Search
from spark_mining.search.tasks import Branch

FORMAT_VERSION = 2
"""Format 1 had no checksums, no `null_model`, and no count that DOFIA chose."""

_BRANCH_LISTS = {"prefix": np.int32, "optional": np.int32, "path": np.int64}


@dataclass
class Standing:
    """Where a search stands between two rounds."""

    pending: list[Branch]
    found: list[Patterns]
    patterns: int = 0
    nodes: int = 0
    work: int = 0
    last_work: int = 0


class Checkpoints:
    def __init__(
        self, folder: str | os.PathLike[str], query: Query, vocabulary: Vocabulary, fingerprint: int
    ) -> None:
        self.folder = Path(folder)
        items = vocabulary.labels.to_pylist(), vocabulary.counts.tolist()
        identity = {
            "format_version": FORMAT_VERSION,
            "options": json.loads(json.dumps({"miner": query.goal.name} | query.options(), default=str)),
            "data": _digest(*items, vocabulary.baskets, vocabulary.distinct_items, fingerprint),
        }
        saved = self._manifest(identity)
        self._is_format_1 = saved.get("format_version") == 1
        if self._is_format_1:
            saved["format_version"] = FORMAT_VERSION
            saved["options"] |= query.goal.format_1_options
        self.fixes_count = self._is_format_1 and query.goal.default_support > 0
        """Whether the search that it holds was begun at the default support, which must then stay."""
        changed = [
            f"`{name}` {was!r}"
            for name, was in saved["options"].items()
            if identity["options"].get(name) != was
        ]
        other_options = f"other options ({', '.join(changed[:3])})"
        differences = {"format_version": "a later release", "options": other_options, "data": "other data"}
        for key, difference in differences.items():
            if saved.get(key) != identity[key]:
                raise self._refusal(f"was made with {difference}")

    def _manifest(self, identity: dict[str, Any]) -> dict[str, Any]:
        """What the folder says that it holds. A new folder is made to hold this job."""
        path = self.folder / "checkpoint.json"
        try:
            if not path.exists():
                self.folder.mkdir(parents=True, exist_ok=True)
                if any(self.folder.glob("search-*.npz")):
                    raise self._refusal("has lost its checkpoint.json")
                _replace(path, lambda file: file.write(json.dumps(identity, indent=1).encode()))
            text = path.read_bytes()
        except OSError as error:
            raise OptionError(
                f"`checkpoint` must be a folder that can be read and written: {error}"
            ) from None
        with suppress(ValueError, TypeError, KeyError):
            if isinstance((saved := json.loads(text))["options"], dict):
                return saved
        raise self._refusal("has a damaged checkpoint.json")

    def _refusal(self, fault: str) -> OptionError:
        return OptionError(
            f"The checkpoint in {self.folder} {fault}. Delete it, or give `checkpoint` another."
        )

    def _path(self, search: Search, allowance: float) -> Path:
        # A try at one count must repeat exactly when it is resumed, or the choice of a count could change.
        limit = [float(allowance)] * math.isfinite(allowance)
        name = _digest(search.min_count, search.keep, *search.objective.identity(), *limit)
        return self.folder / f"search-{name}.npz"

    def save(self, search: Search, allowance: float, standing: Standing) -> None:
        pending, found = standing.pending, Patterns.concat(standing.found)
        nodes = {branch.path: branch for branch in pending}  # The branches of one node share its long tail.
        node_index = {path: index for index, path in enumerate(nodes)}
        lists = {
            name: Ragged.of([getattr(each, name) for each in nodes.values()], kind)
            for name, kind in _BRANCH_LISTS.items()
        }
        lists["tail"] = Ragged.of([each.tail for each in nodes.values()])
        lists["costs"] = Ragged.of(
            [np.ones(len(each.tail)) if each.costs is None else each.costs for each in nodes.values()], float
        )
        lists["items"] = found.items
        if found.lengths is not None:
            lists["lengths"] = found.lengths
        arrays: dict[str, Any] = {
            "totals": np.array([standing.patterns, standing.nodes, standing.work, standing.last_work]),
            "branches": np.array(
                [(node_index[each.path], each.first, each.stop, each.min_count) for each in pending], np.int64
            ),
            "counts": found.counts,
        }
        arrays |= {f"score.{name}": values for name, values in found.scores.items()}
        for name, ragged in lists.items():
            arrays |= {f"{name}.offsets": ragged.offsets, f"{name}.values": ragged.values}
        arrays["checksum"] = _checksum(arrays)
        _replace(self._path(search, allowance), lambda file: np.savez(file, **arrays))

    def _read(self, path: Path) -> dict[str, np.ndarray]:
        # What a damaged archive raises depends on which byte changed, and NumPy passes it all on.
        with suppress(Exception), np.load(path) as file:
            arrays = dict(file)
            checksum = arrays.pop("checksum", None)
            if checksum == _checksum(arrays) or (
                self._is_format_1 and checksum is None and not file.zip.testzip()
            ):
                return arrays
        raise OptionError(f"The checkpoint file {path} is damaged. Delete it.")

    def load(self, search: Search, allowance: float) -> Standing | None:
        if not self._path(search, allowance).exists():
            return None
        arrays = self._read(self._path(search, allowance))
        names = (name.removesuffix(".offsets") for name in arrays if name.endswith(".offsets"))
        lists = {name: Ragged(arrays[f"{name}.offsets"], arrays[f"{name}.values"]) for name in names}
        scores = {
            name.removeprefix("score."): values
            for name, values in arrays.items()
            if name.removeprefix("score.") in search.objective.nothing().scores
        }
        pending = [
            Branch(
                first=first,
                stop=stop,
                min_count=min_count,
                path=tuple(lists["path"].row(node).tolist()),
                **{name: lists[name].row(node) for name in ("tail", "prefix", "optional", "costs")},
            )
            for node, first, stop, min_count in arrays["branches"].tolist()
        ]
        found = Patterns(lists["items"], arrays["counts"], scores, lists.get("lengths"))
        return Standing(pending, [found], *arrays["totals"].tolist())


def _checksum(arrays: dict[str, np.ndarray]) -> str:
    hashes = {name: hashlib.sha256(each.tobytes()).digest() for name, each in arrays.items()}
    return _digest(
        *((name, arrays[name].dtype.str, arrays[name].shape, hashes[name]) for name in sorted(arrays))
    )


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:20]


def _replace(path: Path, write: Callable[[IO[bytes]], object]) -> None:
    """A kill at any moment leaves the old file or the new one."""
    draft = path.with_suffix(".draft")
    with draft.open("wb") as file:
        write(file)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
