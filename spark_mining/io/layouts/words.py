"""A column of text as bags of words."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from spark_mining.data.errors import InputError, OptionError
from spark_mining.io import items
from spark_mining.io.columns import (
    as_mask,
    by_distinct,
    map_values,
    null_where,
    split_again,
    texts,
    without_nulls,
)
from spark_mining.io.feed import Facts

# Marks are part of a word, or Hindi and Thai would fall apart at their vowel signs.
_BETWEEN_WORDS = r"[^\p{L}\p{M}\p{N}]+"
# The lists come from bm25s. A test holds their checksum, as a change to one would change results.
LANGUAGES = (
    *("chinese", "danish", "dutch", "english", "french", "german", "italian", "korean", "norwegian"),
    *("portuguese", "russian", "spanish", "swedish", "turkish"),
)


def bags_of_words(documents: pa.Array, stop_words: pa.Array, facts: Facts) -> pa.ListArray:
    """Missing text is no basket, while text of stop words alone is an empty one."""
    words = _words(items.as_text(documents))
    stopped = pc.is_in(words.flatten(), stop_words)
    facts.dropped["stop_words"] += int(as_mask(stopped).sum())
    return without_nulls(map_values(words, lambda values: null_where(stopped, values)))


def _words(documents: pa.Array) -> pa.ListArray:
    # Splitting at spaces is cheap, and leaves few distinct pieces for the regular expression.
    pieces = pc.ascii_split_whitespace(documents)
    return split_again(pieces, by_distinct(pieces.flatten(), _words_of_pieces))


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
