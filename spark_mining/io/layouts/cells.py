"""Layouts in which one cell of text holds a whole basket, as a list or as a bag of words.

A list is `a,b`, or in brackets as JSON, Python, NumPy and PostgreSQL print it.
"""

import ast
import json
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.arrow import lists_of, sizes_of, whole
from spark_mining.data.errors import InputError, OptionError
from spark_mining.io import items
from spark_mining.io.columns import by_distinct, map_values, null_where, texts, without_nulls
from spark_mining.io.feed import Facts, quote
from spark_mining.io.items import SPACE, count_separators
from spark_mining.kernels.arrays import offsets_of

_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_BRACKETED = rf"(?s)^(?:\[(?:{_QUOTED}|[^\[\]])*\]|\{{(?:{_QUOTED}|[^{{}}])*\}})$"
_SPACED_QUOTED = rf"\s*(?:{_QUOTED})\s*"
_NULL_WORDS = ("null", "NULL", "None", "nan", "NaN")
# Tidying a cell replaces this character with its equivalent, so no item can hold it.
_ITEM_END = "\u2000"
# Marks are part of a word, or Hindi and Thai would fall apart at their vowel signs.
_BETWEEN_WORDS = r"[^\p{L}\p{M}\p{N}]+"
# The lists come from bm25s. A test holds their checksum, as a change to one would change results.
LANGUAGES = (
    *("chinese", "danish", "dutch", "english", "french", "german", "italian", "korean", "norwegian"),
    *("portuguese", "russian", "spanish", "swedish", "turkish"),
)


def count_item_separators(table: pa.Table, facts: Facts) -> None:
    """Quoted items are left out, with the spaces around them, as they need no separator."""
    inner, bracketed = _unwrapped(table)
    if bracketed.true_count:
        # Matching is several times faster than replacing, and the usual list leaves nothing but commas.
        usual = pc.match_substring_regex(inner, f"^{_SPACED_QUOTED}(?:,{_SPACED_QUOTED})+$")
        bare = pc.replace_substring_regex(pc.if_else(usual, ",", inner), _SPACED_QUOTED, "")
        inner = pc.if_else(bracketed, bare, inner)
    facts.seen.update(count_separators(inner))


def split_cells(separator: str, table: pa.Table, _: Facts) -> pa.ListArray:
    """An empty cell is no basket, while `[]` is an empty one."""
    inner, bracketed = _unwrapped(table)
    if not bracketed.true_count:
        return _split_plain(inner, separator)
    literal = _split_literal(null_where(pc.invert(bracketed), inner), separator)
    if not bracketed.false_count:
        return literal
    return pc.if_else(bracketed, literal, _split_plain(inner, separator))


def _unwrapped(table: pa.Table) -> tuple[pa.Array, pa.Array]:
    cells = items.tidy(whole(table[0]))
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


def bags_of_words(stop_words: pa.Array, table: pa.Table, facts: Facts) -> pa.ListArray:
    """Missing text is no basket, while text of stop words alone is an empty one."""
    words = _words(items.as_text(whole(table[0])))
    stopped = pc.is_in(words.flatten(), stop_words)
    facts.dropped["stop_words"] += stopped.true_count
    return without_nulls(map_values(words, lambda values: null_where(stopped, values)))


def _words(documents: pa.Array) -> pa.ListArray:
    # Splitting at spaces is cheap, and leaves few distinct pieces for the regular expression.
    pieces = pc.ascii_split_whitespace(documents)
    words = by_distinct(pieces.flatten(), _words_of_pieces)
    ends = offsets_of(sizes_of(words))[offsets_of(sizes_of(pieces))]
    return lists_of(np.diff(ends), words.flatten(), pieces.is_null())


def _words_of_pieces(pieces: pa.Array) -> pa.ListArray:
    words = pc.split_pattern_regex(items.lower_case(items.composed(pieces)), _BETWEEN_WORDS)
    return without_nulls(map_values(words, items.as_text))


def load_stop_words(choice: str | tuple[str, ...] | None) -> pa.Array:
    """They are split as the text is, so that "don't" stops both of its halves."""
    entries = choice if isinstance(choice, tuple) else _named_list(choice or "english")
    return _words(texts(entries)).flatten().unique()


def _named_list(name: str) -> tuple[str, ...]:
    if name.lower() == "none":
        return ()
    if name.lower() in LANGUAGES:
        from bm25s import stopwords

        return getattr(stopwords, f"STOPWORDS_{'EN_PLUS' if name.lower() == 'english' else name.upper()}")
    try:
        return (Path(name).expanduser().read_text(encoding="utf-8-sig"),)
    except OSError as error:
        raise OptionError(
            f"`stop_words` must be a file, none, or one of {', '.join(LANGUAGES)}, "
            f"and {name!r} cannot be read ({error.strerror})."
        ) from None
    except UnicodeError:
        raise InputError(f"The `stop_words` file {name} is not UTF-8. Save it as UTF-8.") from None
