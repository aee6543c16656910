"""SPMF's variety of FIMI: numbers between spaces, with comment lines and `@ITEM=number=name` lines."""

import re
from collections.abc import Callable, Iterable

import pyarrow as pa

from spark_mining.inputs import items
from spark_mining.inputs.columns import quote
from spark_mining.inputs.files.parsers import BasketParser
from spark_mining.inputs.options import InputOptions
from spark_mining.inputs.separators import SPACE
from spark_mining.model.errors import InputError

_COMMENT_MARKS = "#%@"
_NAME_LINE = "@ITEM="
_NUMBERS = re.compile(r"[-0-9 \t]*")
_SEQUENCE = re.compile(r".* -1 +-2\s*")
_UTILITIES = re.compile(r"[0-9 ]+:[0-9.]+:[0-9. ]+")


def is_spmf(sample: bytes) -> bool:
    """Among words, a line that starts with # or @ is a basket of tags, so marks count only among numbers."""
    lines = [line for line in sample.decode().split("\n") if line.strip()]
    data = [line for line in lines if line[0] not in _COMMENT_MARKS]
    if any(line.startswith((_NAME_LINE, "@CONVERTED_FROM_")) for line in lines):
        return True
    if data and (all(map(_SEQUENCE.fullmatch, data)) or all(map(_UTILITIES.fullmatch, data))):
        return True
    return 0 < len(data) < len(lines) and all(map(_NUMBERS.fullmatch, data))


def spmf_parser(
    sample: bytes, name: str, lines_starting: Callable[[str], Iterable[str]], options: InputOptions
) -> BasketParser:
    lines = sample.decode().split("\n")
    other = next((line for line in lines if _SEQUENCE.fullmatch(line) or _UTILITIES.fullmatch(line)), None)
    if other is not None and options.layout is None:
        raise InputError(
            f"{name} has the line {quote(other)}, which is SPMF's format for sequences or utilities and not "
            "for baskets. Write each basket's items alone on a line."
        )
    named = any(line.startswith("@") for line in lines)
    names = _item_names(lines_starting(_NAME_LINE), name) if named else {}
    return BasketParser(SPACE, None, comment_marks=_COMMENT_MARKS, item_names=names)


def _item_names(lines: Iterable[str], file_name: str) -> dict[str, str]:
    pairs = sorted({line.removeprefix(_NAME_LINE).partition("=")[::2] for line in lines})
    labels = items.tidy(pa.array([label for _, label in pairs], pa.string())).to_pylist()
    names: dict[str, str] = {}
    numbers: dict[str, str] = {}
    for (number, _), label in zip(pairs, labels, strict=True):
        number = number.strip()
        if label and (
            names.setdefault(number, label) != label or numbers.setdefault(label, number) != number
        ):
            raise InputError(
                f"The @ITEM lines of {file_name} do not give each number one name of its own, as with "
                f"{number} and {quote(label)}. Correct them, or mine each file alone."
            )
    return names
