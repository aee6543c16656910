"""Job files: a command and its options in TOML, with ${parameters} filled in by --set."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from string import Template
from typing import Any

import click

from spark_mining.cli.job import Job, commands
from spark_mining.cli.options import Option
from spark_mining.data import checks
from spark_mining.data.errors import OptionError

_INPUT = Option("input", "PATH...", "")
# Options that cannot stand together. Giving one on the command line sets the file's others aside.
_RIVALS = ({"min_support", "min_count"}, {"input", "input_table"}, {"output", "output_table"})
# The pieces of Spark SQL within which a character can mean something else. A word is taken whole, so that
# the r of a raw string is told from the end of `or`.
_SQL_PIECE = re.compile(
    r"""(?P<text>[rR]'[^']*'|[rR]"[^"]*"|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
    r"|(?P<name>`[^`]*`)"
    r"|(?P<comment>--(?:\\\n|[^\r\n])*|/\*)"
    r"""|(?P<unclosed>['"`])"""
    r"|(?P<code>\$?\$\{\w+\}|\w+|.)",
    re.DOTALL,
)


class _Template(Template):
    """Only ${name} is a parameter, so that an item such as $5 is itself. $${ stands for ${."""

    pattern = r"\$(?:(?P<escaped>\$)(?=\{)|\{(?P<braced>\w+)\}|(?P<named>(?!))|(?P<invalid>(?=\{)))"  # type: ignore[assignment]


def load(path: str, settings: Sequence[str], overrides: Mapping[str, Any]) -> Job:
    """`settings` are the KEY=VALUE of --set, and `overrides` the other options of the command line."""
    table = _read(path)
    try:
        name = checks.choice("command", table.pop("command", None), commands())
        defaults = table.pop("parameters", {})
        known = commands()[name].options | ({"input": _INPUT} if commands()[name].reads else {})
        keys = {key.replace("-", "_"): value for key, value in table.items()}
        if len(keys) < len(table):
            raise OptionError("An option is given twice, with dashes and with underscores.")
        checks.refuse_unknown(keys, [*known, "command", "parameters"])
        parameters = _parameters(keys, defaults, settings)
        given = {key: _value(known[key], value, parameters) for key, value in keys.items()}
    except OptionError as error:
        # Without backticks, so that the names stay as the file spells them.
        raise OptionError(f"{path}: {str(error).replace('`', chr(39))}") from None
    for rivals in _RIVALS:
        if rivals & overrides.keys():
            given = {key: value for key, value in given.items() if key not in rivals}
    return Job(name, given | dict(overrides), path)


def _read(path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise OptionError(f"The job file {path} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise OptionError(f"The job file {path} is not valid TOML: {error}.") from None


def _parameters(keys: Mapping[str, Any], defaults: Any, settings: Sequence[str]) -> dict[str, str]:
    if not isinstance(defaults, dict) or any(isinstance(each, dict | list) for each in defaults.values()):
        raise OptionError("`parameters` must be a table of single values.")
    values = {name: str(value) for name, value in defaults.items()}
    for setting in settings:
        name, _, value = setting.partition("=")
        if not value:  # A scheduler's unset variable must not widen a path or a filter.
            raise OptionError(f"--set takes KEY=VALUE, with a value, not {setting!r}.")
        values[name] = value
    texts = [each for value in keys.values() for each in checks.several(value) if isinstance(each, str)]
    used = list(dict.fromkeys(name for text in texts for name in _Template(text).get_identifiers()))
    for name in values:
        if name not in used:
            others = f"It uses {', '.join(used)}." if used else "It has no parameters."
            hint = " Options go above [parameters]." if name in defaults else ""
            raise OptionError(f"The job does not use ${{{name}}}. {others}{hint}")
    if missing := [name for name in used if name not in values]:
        raise OptionError(f"The job needs {' '.join(f'--set {name}=VALUE' for name in missing)}.")
    return values


def _value(option: Option, value: Any, parameters: Mapping[str, str]) -> Any:
    if not option.repeats:
        return _single(option, value, parameters)
    if isinstance(value, dict) and option.name == "bins":
        value = [f"{column}={count}" for column, count in value.items()]
    if isinstance(value, dict) and "=" in option.metavar:
        raise OptionError(f'`{option.name}` takes a list such as ["{option.metavar[:-3]}"], not a table.')
    values = value if isinstance(value, list) else [value]
    return tuple(_single(option, each, parameters) for each in values)


def _single(option: Option, value: Any, parameters: Mapping[str, str]) -> Any:
    """Text is converted as on the command line. Other values go to the option's checks as they are."""
    if isinstance(value, list | dict):
        raise OptionError(f"`{option.name}` takes single values, not {value!r}.")
    if isinstance(value, str):
        try:
            return option.kind.convert(_filled(option, value, parameters), None, None)
        except click.BadParameter as error:
            raise OptionError(f"`{option.name}`: {error.message}") from None
    if option.kind is not click.STRING:
        return value
    if isinstance(value, bool) or not isinstance(value, int | float | date):
        raise OptionError(f"`{option.name}` takes text, not {value!r}.")
    return str(value)


def _filled(option: Option, text: str, parameters: Mapping[str, str]) -> str:
    template = _Template(text)
    if not template.is_valid():
        raise OptionError(
            f"`{option.name}` has a ${{ that is not a ${{name}}. Write $${{ for the text itself."
        )
    if option.name == "where" and template.get_identifiers():
        return "".join(_filled_sql(piece, parameters) for piece in _sql_pieces(text))
    return template.substitute(parameters)


def _sql_pieces(sql: str) -> Iterator[re.Match[str]]:
    place = 0
    while piece := _SQL_PIECE.match(sql, place):
        place = _end_of_comment(sql, piece.start()) if piece[0] == "/*" else piece.end()
        yield piece


def _end_of_comment(sql: str, start: int) -> int:
    """Spark's comments nest."""
    depth = 0
    for mark in re.compile(r"/\*|\*/").finditer(sql, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    raise OptionError("`where` has a /* that is never closed.")


def _filled_sql(piece: re.Match[str], parameters: Mapping[str, str]) -> str:
    """A parameter may never change the meaning of the SQL around it."""
    if (kind := piece.lastgroup) == "unclosed":
        raise OptionError(f"`where` has a quote that is never closed: {piece.string[piece.start() :]}")
    if kind == "comment":
        return " "  # Left out, as a value could end it.
    template = _Template(piece[0])
    filled = template.substitute(parameters)
    for name in template.get_identifiers():
        value, shown = parameters[name], f"${{{name}}}"
        if kind == "name":
            raise OptionError(f"{shown} is part of a column's name in `where`, but can only be a value.")
        if kind == "code":
            return _sql_number(value, shown, piece)
        # Spark itself expands a ${, even in quotes.
        if re.search(r"""['"`\\]""", value) or filled.count("${") > piece[0].count("$${"):
            raise OptionError(
                f"{shown} is used in `where`, so it cannot hold quotes, backslashes or ${{: {value}"
            )
        if piece[0][0] not in "rR" and f"\\{shown}" in piece[0].replace("\\\\", ""):
            raise OptionError(f"The backslash before {shown} in `where` would change its value. Double it.")
    return filled


def _sql_number(value: str, shown: str, piece: re.Match[str]) -> str:
    if not re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", value):
        raise OptionError(f"{value} is not a number, so {shown} needs single quotes around it in `where`.")
    before, after = piece.string[: piece.start()][-1:], piece.string[piece.end() :][:1]
    if re.search(r"[\w.$]", before + after):
        raise OptionError(f"{shown} runs into what is beside it in `where`. Make it a whole value.")
    return f" {value}" if before == "-" else value  # Two minus signs together would start a comment.
