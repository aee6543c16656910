"""A list in one cell: `a,b`, or in brackets as JSON, Python, NumPy and PostgreSQL print it."""

import ast
import json
import re

import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.errors import InputError
from spark_mining.io import items
from spark_mining.io.columns import by_distinct, map_values, null_where, texts, without_nulls
from spark_mining.io.feed import quote
from spark_mining.io.separators import SPACE, count_separators

_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_BRACKETED = rf"(?s)^(?:\[(?:{_QUOTED}|[^\[\]])*\]|\{{(?:{_QUOTED}|[^{{}}])*\}})$"
_SPACED_QUOTED = rf"\s*(?:{_QUOTED})\s*"
_NULL_WORDS = ("null", "NULL", "None", "nan", "NaN")
# Tidying a cell replaces this character with its equivalent, so no item can hold it.
_ITEM_END = "\u2000"


def separators_in(cells: pa.Array) -> dict[str, int]:
    """Quoted items are left out, with the spaces around them, as they need no separator."""
    inner, bracketed = _unwrapped(cells)
    if bracketed.true_count:
        # Matching is several times faster than replacing, and the usual list leaves nothing but commas.
        usual = pc.match_substring_regex(inner, f"^{_SPACED_QUOTED}(?:,{_SPACED_QUOTED})+$")
        bare = pc.replace_substring_regex(pc.if_else(usual, ",", inner), _SPACED_QUOTED, "")
        inner = pc.if_else(bracketed, bare, inner)
    return count_separators(inner)


def split_cells(cells: pa.Array, separator: str) -> pa.ListArray:
    """An empty cell is no basket, while `[]` is an empty one."""
    inner, bracketed = _unwrapped(cells)
    if not bracketed.true_count:
        return _split_plain(inner, separator)
    literal = _split_literal(null_where(pc.invert(bracketed), inner), separator)
    if not bracketed.false_count:
        return literal
    return pc.if_else(bracketed, literal, _split_plain(inner, separator))


def _unwrapped(cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    cells = items.tidy(cells)
    bracketed = pc.match_substring_regex(cells, _BRACKETED)
    if bracketed.true_count:
        cells = pc.if_else(bracketed, pc.utf8_slice_codeunits(cells, 1, -1), cells)
    return cells, bracketed


def _split_plain(cells: pa.Array, separator: str) -> pa.ListArray:
    pieces = pc.ascii_split_whitespace(cells) if separator == SPACE else pc.split_pattern(cells, separator)
    return without_nulls(map_values(pieces, items.tidy))


def _split_literal(cells: pa.Array, separator: str) -> pa.ListArray:
    simple = _splits_anywhere(cells, separator)
    if simple.false_count:
        between = r"\s+" if separator == SPACE else re.escape(separator)
        pattern = rf"(?s)\s*(?:({_QUOTED})\s*(?:{between})?|(.*?)(?:{between}|$))"
        ended = pc.replace_substring_regex(null_where(simple, cells), pattern, rf"\1\2{_ITEM_END}")
        cells, separator = pc.coalesce(ended, pc.replace_substring(cells, separator, _ITEM_END)), _ITEM_END
    pieces = pc.split_pattern(cells, separator)
    return without_nulls(map_values(pieces, lambda values: by_distinct(values, _unquoted)))


def _splits_anywhere(cells: pa.Array, separator: str) -> pa.Array:
    """Whether a list's items end at every separator and nowhere else, which spares it the slow parse."""
    if separator not in (",", ";", "|"):
        return cells.is_null()
    item = rf""" *(?:'[^'\\{separator}]*'|"[^"\\{separator}]*"|[^'"{separator}]*) *"""
    return pc.match_substring_regex(cells, f"^{item}(?:[{separator}]{item})*$")


def _unquoted(pieces: pa.Array) -> pa.Array:
    pieces = pc.utf8_trim_whitespace(pieces)
    quoted = pc.match_substring_regex(pieces, f"(?s)^(?:{_QUOTED})$")
    bare = null_where(pc.is_in(pieces, texts(_NULL_WORDS)), pieces)
    values = pc.if_else(quoted, pc.utf8_slice_codeunits(pieces, 1, -1), bare)
    escaped = pc.and_(quoted, pc.match_substring(pieces, "\\"))
    unescaped = texts([_unescaped(piece) for piece in pieces.filter(escaped).to_pylist()])
    return items.tidy(pc.replace_with_mask(values, escaped, unescaped))


def _unescaped(piece: str) -> bytes:
    try:
        return (json.loads(piece, strict=False) if piece[0] == '"' else ast.literal_eval(piece)).encode()
    except (ValueError, SyntaxError):
        raise InputError(
            f"The list item {quote(piece)} has a backslash that is no valid escape. Correct it."
        ) from None
