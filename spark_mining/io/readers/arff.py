"""Weka's ARFF files, dense or sparse, as a table of text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from spark_mining.data.errors import InputError
from spark_mining.io import items
from spark_mining.io.columns import texts
from spark_mining.io.feed import Facts, LocalFeed, loose, quote
from spark_mining.io.layouts.wide import FALSE_WORDS, TRUE_WORDS
from spark_mining.io.options import InputOptions
from spark_mining.io.readers import lines
from spark_mining.io.readers.locations import File, partition_columns
from spark_mining.io.readers.parsers import with_partition

STARTS_ARFF = re.compile(rb"(?im)^[ \t]*@relation\b.*\n(?:\s*%.*\n)*\s*@attribute\b")
_ATTRIBUTE = re.compile(r"""(?i)@attribute\s+('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s{]+)\s*(.*)""")
_NUMERIC, _TEXT = "numeric", "string"
_KINDS = {"numeric": _NUMERIC, "real": _NUMERIC, "integer": _NUMERIC, "string": _TEXT, "date": _TEXT}
_CELLS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class _Relation:
    kinds: dict[str, Any]
    """By attribute: numeric, string, or the list of its values."""
    rows: list[Any]
    """Lists of cells or, in a sparse file, dictionaries by the attribute's number."""
    omitted: list[str | None] | None = None
    """In a sparse file, what each attribute is where a row leaves it out."""

    def cells(self, name: str, rows: list[Any]) -> pa.Array:
        place = list(self.kinds).index(name)
        if self.omitted is None:
            return items.tidy(texts([row[place] for row in rows]))
        omitted = self.omitted[place]
        return items.tidy(texts([row.get(place, omitted) for row in rows]))

    def values(self) -> dict[str, set[str]]:
        """Those that each attribute declares, or else those that it takes."""
        taken: list[set[Any]] = [set() for _ in self.kinds]
        for row in self.rows:
            for place, value in enumerate(row) if self.omitted is None else row.items():
                taken[place].add(value)
        return {
            name: {value.lower() for value in (kind if isinstance(kind, list) else values) if value}
            for (name, kind), values in zip(self.kinds.items(), taken, strict=True)
        }


def arff_feed(files: Sequence[File], options: InputOptions, keep: Sequence[str]) -> LocalFeed:
    relations = [_relation(file, options) for file in files]
    names = list(relations[0].kinds)
    for file, relation in zip(files, relations, strict=True):
        if list(relation.kinds) != names:
            raise InputError(f"{file.name} does not have the attributes of {files[0].name}. Mine them apart.")
    folders = [name for name in partition_columns(files) if name not in names]

    def schema(columns: Sequence[str]) -> pa.Schema:
        return pa.schema(dict.fromkeys(columns, pa.string()))

    def pieces(columns: Sequence[str], _: Facts) -> Iterator[pa.Table]:
        own = [name for name in columns if name not in folders] or names[:1]
        step = max(1024, _CELLS_AT_ONCE // len(own))
        for file, relation in zip(files, relations, strict=True):
            for start in range(0, len(relation.rows), step):
                rows = relation.rows[start : start + step]
                table = pa.table({name: relation.cells(name, rows) for name in own})
                yield with_partition(table, file, schema(folders)).select(columns)

    read_as = {"format": "arff"}
    if not options.names_layout and (layout := _declared_layout(relations, options.named_columns(keep))):
        read_as["layout"] = layout
    return LocalFeed([*names, *folders], schema, pieces, True, read_as)


def _declared_layout(relations: Sequence[_Relation], set_apart: Sequence[str]) -> str | None:
    """None for text and for bare or sparse numbers, which may be documents or quantities."""
    apart, flags = set(map(loose, set_apart)), {*TRUE_WORDS, *FALSE_WORDS}
    kinds, others = [], []
    for relation in relations:
        for name, values in relation.values().items():
            if loose(name) not in apart:
                kinds.append(relation.kinds[name])
                others += [relation.kinds[name]] * (not values <= flags)
    if not others:
        return "onehot"
    sparse_numbers = _NUMERIC in kinds and any(relation.omitted is not None for relation in relations)
    return None if _TEXT in kinds or sparse_numbers or all(kind == _NUMERIC for kind in kinds) else "table"


def _relation(file: File, options: InputOptions) -> _Relation:
    import arff

    text = b"".join(lines.blocks(file.chunks(), options.encoding, file.name))
    rows, declared = _simplified(lines.without_lines(text, options.skip_lines or 0).decode(), file.name)
    data = [row for row in rows if row and row[0] not in "%@"]
    is_sparse = bool(data) and all(row[0] == "{" for row in data)
    try:
        loaded = arff.load(rows, return_type=arff.LOD if is_sparse else arff.DENSE)
    except (arff.ArffException, ValueError) as error:
        # The library's own sentence fails on data that holds a per cent sign.
        cause = str(getattr(error, "message", error)).replace("%d", str(getattr(error, "line", "")), 1)
        raise InputError(f"{file.name} cannot be read as ARFF: {quote(cause)}. Correct that line.") from None
    kinds = {
        name: kind or values
        for (name, kind), (_, values) in zip(declared.items(), loaded["attributes"], strict=True)
    }
    if not is_sparse:
        return _Relation(kinds, loaded["data"])
    # Weka leaves out an attribute's first value. A file that writes out the only one means absence instead.
    sole = {place for place, kind in enumerate(kinds.values()) if isinstance(kind, list) and len(kind) == 1}
    written = any(row[place] is not None for row in loaded["data"] for place in sole.intersection(row))
    omitted = [
        None if kind == _TEXT or (written and place in sole) else "0" if kind == _NUMERIC else kind[0]
        for place, kind in enumerate(kinds.values())
    ]
    return _Relation(kinds, loaded["data"], omitted)


def _simplified(text: str, file_name: str) -> tuple[list[str], dict[str, str | None]]:
    """The lines as the library can take them, and each attribute's kind, which is None if it is nominal.

    The library knows no dates, rounds numbers, and trips on tabs and on quotes in names. So it is given
    attributes that are numbered, and are either nominal or text.
    """
    rows = [row.strip() for row in text.split("\n")]
    declared: dict[str, str | None] = {}
    for number, row in enumerate(rows):
        if row.lower().startswith("@data"):
            break
        if row.lower().startswith("@relation"):
            rows[number] = "@relation data"
        elif match := _ATTRIBUTE.fullmatch(row):
            name = re.sub(r"\\(.)", r"\1", match[1][1:-1]) if match[1][0] in "'\"" else match[1]
            name = items.composed(pa.array([name]))[0].as_py()
            if name in declared:
                raise InputError(f"{file_name} has two attributes called {quote(name)}. Rename one.")
            declared[name] = _KINDS.get(re.split(r"\W", match[2].lower())[0])
            rows[number] = f"@attribute a{number} {_TEXT if declared[name] else match[2]}"
    return rows, declared
