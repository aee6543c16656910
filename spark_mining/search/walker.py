"""The Python side of the search: it owns the buffers, and starts, resumes and divides a walk."""

from dataclasses import replace
from typing import Any

import numpy as np

from spark_mining.data.patterns import Patterns
from spark_mining.kernels import state as layout
from spark_mining.kernels.arrays import IndexedBaskets, Ragged
from spark_mining.kernels.index import rows_holding
from spark_mining.kernels.state import Output, State, Weightings
from spark_mining.kernels.walk import walk
from spark_mining.search.tasks import Branch, Position

_OUTPUT_PATTERNS = 1 << 17
_OUTPUT_ITEMS = 1 << 21
_STALE = 1.03
_NO_NUMBERS = np.empty(0)
_NO_WEIGHTINGS = Weightings(_NO_NUMBERS, np.empty(0, np.int64), _NO_NUMBERS)


class Walker:
    """Searches one branch at a time. It is not thread-safe, but many walkers can share the baskets."""

    def __init__(
        self,
        data: IndexedBaskets,
        settings: dict[str, Any],
        required: np.ndarray,
        weights: Weightings = _NO_WEIGHTINGS,
        surprisal: np.ndarray = _NO_NUMBERS,
        cutoffs: np.ndarray = _NO_NUMBERS,
    ) -> None:
        items, rows = len(data.holder_offsets) - 1, len(data.lengths)
        longest = min(items, int(data.lengths[-1])) if rows else 0
        scale = min(_OUTPUT_PATTERNS, max(256, len(data.items) * 4))
        item_room = min(_OUTPUT_ITEMS, 16 * scale)
        self._state = State(
            data=data,
            output=Output(
                offsets=np.zeros(scale + 1, np.int64),
                items=np.empty(item_room + longest, np.int32),
                counts=np.empty(scale, np.int64),
                scores=np.empty(scale),
                length_offsets=np.zeros(scale + 1, np.int64),
                # No node has more distinct lengths than there are rows.
                lengths=np.empty(
                    item_room + 2 * rows if settings["objective"] == layout.DOFIA else 0, np.int64
                ),
            ),
            settings=np.zeros(1, layout.SETTINGS),
            progress=np.zeros(1, layout.PROGRESS),
            frames=np.zeros(longest + 2, layout.FRAME),
            stack=np.empty(items + 8 * scale + 4096, np.int64),
            column_items=np.empty(4 * items + 1024, np.int64),
            column_bits=np.empty(4 * items + 1024, np.int64),
            column_counts=np.empty(4 * items + 1024, np.int64),
            required=np.zeros(items, np.uint8),
            surprisal=np.array(surprisal, float),
            root_place=np.empty(items, np.int64),
            place=np.zeros(items, np.int64),
            tally=np.zeros(items, np.int64),
            touched=np.empty(items + 1, np.int64),
            in_branch=np.empty(rows, np.uint8),
            gathered=np.empty(rows + 1, np.int32),
            cutoff_items=np.empty(items, np.int64),
            weights=weights,
            sums=np.empty(len(weights.bases)),
            cutoffs=cutoffs,
            counts_by_weight=np.zeros(layout.WEIGHT_LEVELS if len(cutoffs) else 0, np.int64),
            counts_by_size=np.zeros(len(cutoffs), np.int64),
        )
        self._state.required[required] = 1
        self._settings, self._progress = self._state.settings[0], self._state.progress[0]
        self._progress["items_capacity"] = self._progress["lengths_capacity"] = item_room
        self._branch: Branch | None = None
        self._solved_for = 0.0
        self.configure(settings | {"weightings": len(weights.bases)})

    @property
    def nodes(self) -> int:
        return int(self._progress["nodes"])

    @property
    def work(self) -> int:
        return int(self._progress["work"])

    def configure(self, settings: dict[str, Any]) -> None:
        """Set fields of `state.SETTINGS`, and the cutoff's items. MINI's threshold may only rise."""
        for name, value in settings.items():
            if name == "cutoff_items":
                self._state.cutoff_items[: len(value)] = value
            else:
                self._settings[name] = value
        # Counts that were solved for a lower threshold stay sound, and nearly as good.
        if self._settings["threshold"] > self._solved_for * _STALE:
            self._solved_for = self._settings["threshold"]
            self._state.counts_by_weight.fill(0)
            self._state.counts_by_size.fill(0)

    def start(self, branch: Branch, min_count: int) -> None:
        state, previous = self._state, self._branch
        itemset = np.sort(np.concatenate([2 * branch.prefix, 2 * branch.optional + 1]))
        if previous is None or previous.tail is not branch.tail or previous.path != branch.path:
            state.root_place.fill(-1)
            state.root_place[branch.tail] = np.arange(len(branch.tail))
            state.column_items[: len(branch.tail)] = branch.tail
            state.in_branch.fill(len(itemset) == 0)
            if len(itemset):
                state.in_branch[rows_holding(state.data, itemset >> 1)] = 1
        state.stack[: len(itemset)] = itemset
        root = state.frames[0]
        root["size"], root["optional"], root["top"] = len(itemset), len(branch.optional), len(itemset)
        root["end"], root["next"], root["stop"] = len(branch.tail), branch.first, branch.stop
        root["min_count"] = max(min_count, branch.min_count)
        self._progress["depth"] = 0
        self._branch = branch

    def advance(self, work: int, patterns: int | None = None) -> bool:
        """Walk for this much work, or until this many patterns wait. Returns whether the branch is done."""
        room = len(self._state.output.counts)
        self._progress["emit_limit"] = room if patterns is None else min(room, patterns)
        self._progress["budget"] = self.work + work
        while True:
            state = self._state
            self._progress["stack_capacity"] = len(state.stack)
            self._progress["column_capacity"] = len(state.column_items)
            status = walk(state)
            if status != layout.NEEDS_ROOM:
                return status == layout.DONE
            self._grow()

    def _grow(self) -> None:
        top = self._state.frames[self._progress["depth"]]
        used = {"stack": top["top"]} | dict.fromkeys(
            ("column_items", "column_bits", "column_counts"), top["end"]
        )
        for name, size in used.items():
            old = getattr(self._state, name)
            new: Any = np.empty(2 * len(old), np.int64)  # Pages that are never written cost no memory.
            new[:size] = old[:size]
            self._state = self._state._replace(**{name: new})

    def take_patterns(self) -> Patterns | None:
        """What the walk has reported since the last call."""
        output, found = self._state.output, int(self._progress["emitted"])
        if not found:
            return None
        self._progress["emitted"] = 0
        items = Ragged(output.offsets[: found + 1].copy(), output.items[: output.offsets[found]].copy())
        patterns = Patterns(items, output.counts[:found].copy())
        if self._settings["objective"] == layout.MINI_PAPER:
            return patterns.scored(score=output.scores[:found].copy())
        if self._settings["objective"] == layout.DOFIA:
            offsets = output.length_offsets[: found + 1].copy()
            return replace(patterns, lengths=Ragged(offsets, output.lengths[: offsets[-1]].copy()))
        return patterns

    def hand_back(self) -> tuple[Branch, np.ndarray | None] | None:
        """Give up the unopened children of the shallowest node that has any, with its tail's counts."""
        assert self._branch is not None
        state = self._state
        path: Position = self._branch.path
        for depth, frame in enumerate(state.frames[: self._progress["depth"] + 1]):
            first, stop = int(frame["next"]), int(frame["stop"])
            if first < stop:
                frame["stop"] = first
                if depth == 0:
                    return replace(self._branch, first=first), None
                itemset = state.stack[frame["itemset"] : frame["itemset"] + frame["size"]].astype(np.int32)
                tail = slice(frame["tail"], frame["end"])
                branch = Branch(
                    tail=state.column_items[tail].astype(np.int32),
                    first=first,
                    stop=stop,
                    prefix=itemset[itemset & 1 == 0] >> 1,
                    optional=itemset[itemset & 1 == 1] >> 1,
                    path=path,
                    min_count=int(frame["min_count"]),
                )
                return branch, state.column_counts[tail].copy()
            path = (*path, first - 1)
        return None
