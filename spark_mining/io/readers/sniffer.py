"""Working out, from the options and a file's first lines, how all of the input's lines are to be read."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import pyarrow.compute as pc

from spark_mining.data.dataset import ITEMS
from spark_mining.data.errors import InputError
from spark_mining.io.columns import texts
from spark_mining.io.feed import find_column, loose, quote, refuse_result, unnamed_layout
from spark_mining.io.items import CANDIDATES, SPACE, choose_separator, count_separators
from spark_mining.io.options import InputOptions
from spark_mining.io.readers import dialects, lines, parsers, signs
from spark_mining.io.readers.arff import STARTS_ARFF
from spark_mining.io.readers.json_lines import json_parser, refuse_bare_matrix
from spark_mining.io.readers.parsers import BasketParser, Parser, TableParser, TextFormat, names_in
from spark_mining.io.readers.records import WHOLE_LINE, split_records, values_of
from spark_mining.io.readers.signs import Row

LINE_COLUMN = "line"
_USUAL_SEPARATORS = {"csv": ",", "tsv": "\t", "text": SPACE}
_CODE_FENCE = re.compile(rb"^```\w*\n", re.MULTILINE)
_LIST_LINES = re.compile(rb"(?:\s*+(?:\[[^\n]*\]|\{[^\n]*\}),? *\n)++\s*")
_WHICH_ROW = (
    " If that row names the columns, add `header=True`. If it is data, add `header=False`, which numbers the "
    "columns from 1."
)
_EXCEL_HINT = re.compile(rb'"?sep=([^"\n])"?[,;\t]*\n', re.IGNORECASE)


@dataclass(frozen=True)
class Sample:
    """The first lines of the input's first file that has any, after `skip_lines`."""

    text: bytes
    name: str
    file_format: str
    lines_starting: Callable[[str], Iterable[str]]
    """Finds lines in all of the files."""
    all_lines: Iterator[bytes]
    """The lines of every file after `skip_lines`, read only as they are asked for."""


def sniff(
    sample: Sample, options: InputOptions, keep: Sequence[str], partitions: Sequence[str]
) -> TextFormat | None:
    """None if the sample has no rows."""
    if sample.text.count(b"\0") > len(sample.text) // 8:
        raise InputError(
            f"{sample.name} is full of zero bytes, so it is not UTF-8 text. Name its encoding with "
            "`encoding`, such as utf-16-le, or its format with `input_format`."
        )
    if STARTS_ARFF.search(sample.text):
        raise InputError(f"{sample.name} is in Weka's format. Read it with `input_format=arff`.")
    skip, separator = options.skip_lines or 0, options.separator
    text = _CODE_FENCE.sub(b"\n", sample.text)
    if hint := _EXCEL_HINT.match(text):
        skip, separator, text = skip + 1, separator or hint[1].decode(), text[hint.end() :]
    if lines.is_blank(text):
        return None
    from_folders = set(map(loose, partitions))
    named = [name for name in options.named_columns(keep) if loose(name) not in from_folders]
    parser: Parser
    if sample.file_format == "jsonl":
        parser = json_parser(text, sample.name, options.item or options.item_list or ITEMS, sample.all_lines)
        if not options.names_layout:
            refuse_bare_matrix(text, parser, sample.name)
    else:
        parser = _Sniffer(sample, text, separator, skip, options, named).parser()
    own = {name for name, _ in parser.fields}
    partitions = [name for name in partitions if name not in own]
    read_as: dict[str, Any] = {"format": sample.file_format}
    if isinstance(parser, parsers.Delimited):
        read_as |= {"separator": parser.separator, "header": parser.header is not None}
    if isinstance(parser, dialects.OrangeParser) and not options.names_layout:
        read_as["layout"] = "table"
    return TextFormat(parser, options.encoding, skip, partitions, sample.file_format != "jsonl", read_as)


@dataclass
class _Sniffer:
    sample: Sample
    text: bytes
    separator: str | None
    skipped: int
    options: InputOptions
    named: list[str]

    def __post_init__(self) -> None:
        self.name, self.usual = self.sample.name, _USUAL_SEPARATORS[self.sample.file_format]
        self.rows = cache(self._rows)

    def parser(self) -> Parser:
        options = self.options
        top = self.text.lstrip(b"\n").decode().split("\n", 3)[:3]
        for separator in "" if options.header is False else self.separator or CANDIDATES:
            # Without regard to quotes, which may be out of place under a separator that is only tried.
            rows = [values_of(texts(line.split(separator))).to_pylist() for line in top]
            if orange := dialects.orange_parser(rows, separator, self.name, self.named):
                return orange
        if options.names_layout and options.layout != "baskets":
            return self._table()
        return self._baskets()

    def _rows(self, separator: str) -> list[Row]:
        return split_records(self.text, separator, self.name)[0].lists().to_pylist()

    def _candidates(self) -> list[str]:
        """The separators under which the sample can be read at all, with the likeliest first."""
        if self.separator is not None:
            return [self.separator]
        present = [each for each in CANDIDATES + SPACE if each.encode() in self.text]
        readable = []
        for separator in sorted(present, key=lambda each: (each == SPACE, each != self.usual)):
            try:
                rows = self.rows(separator)
            except InputError:
                # Under the wrong separator, quotes that are in order look out of place.
                if all(each == SPACE for each in present if each != separator) and separator != SPACE:
                    raise
                continue
            if separator != SPACE or signs.rectangle(rows):
                readable.append(separator)
        return readable

    def _table(self) -> Parser:
        if self.options.header is not False and self.named and (found := self._under_named_header()):
            return found
        if loose(self.options.text or self.options.item_list or "") == LINE_COLUMN and len(self.named) == 1:
            return parsers.LineParser(LINE_COLUMN)
        separator = self._table_separator()
        rows = self.rows(separator)
        if not any(map(any, rows)):
            parsers.refuse_unfinished(self.text.strip(), self.name)
        if self.options.header is False:
            return TableParser(separator, None, _numbered(max(len(names_in(row)) for row in rows)))
        if self.options.skip_lines is None and not self.named and (count := signs.details_above(rows)):
            raise InputError(
                f"The header of {self.name} could be above or below its first blank line. "
                f"Say which with `skip_lines=0` or `skip_lines={self.skipped + count}`."
            )
        rows = signs.rectangle(rows) or rows[signs.header_place(rows) :]
        header = names_in(rows[0])
        by_number = bool(self.named) and set(self.named) <= set(_numbered(len(header)))
        if self.options.header is None and (
            by_number or (not self.named and not signs.could_be_header(rows, self.options.layout == "table"))
        ):
            raise InputError(
                f"The first row of {self.name} looks like data, not like the names of its columns. "
                "Say which it is with `header=True` or `header=False`."
            )
        has_last_index = len(rows) > 1 and all(len(names_in(row)) == len(header) + 1 for row in rows[1:])
        names = [*header, ""] if has_last_index and rows[0][-1] is None else header
        return TableParser(separator, header, names)

    def _under_named_header(self) -> TableParser | None:
        wanted = set(map(loose, self.named))
        separators = self._candidates()
        lone = len(wanted) == 1 and not self.separator
        for separator in [*separators, WHOLE_LINE] if lone else separators:
            rows = self._lone_names() if separator == WHOLE_LINE else self.rows(separator)
            for row in rows[: parsers.HEADER_SEARCH_ROWS]:
                names = names_in(row)
                # A lone name shows no separator, so the cells below it may hold any.
                may_be_header = len(row) > 1 or self.separator or separator == WHOLE_LINE
                if may_be_header and wanted <= set(map(loose, names)) and not self._is_data_with_numbers(row):
                    return TableParser(separator, names, names)
        return None

    def _is_data_with_numbers(self, row: Row) -> bool:
        """The columns 1 and 2 are not named by any row that happens to hold those numbers."""
        names = [name for name in names_in(row) if name]
        numbered = names in (_numbered(len(names)), ["0", *_numbered(len(names) - 1)])
        return not self.options.header and set(self.named) <= set(_numbered(len(row))) and not numbered

    def _lone_names(self) -> list[Row]:
        return [[cell] for cell in values_of(lines.lines_of(self.text)).to_pylist()]

    def _table_separator(self) -> str:
        separators = self._candidates()
        shapes = {each: signs.rectangle(self.rows(each)) for each in separators}
        # The rows count first, as decimal commas make a wide table of all but the header.
        sizes = {each: (len(body), len(body[0])) for each, body in shapes.items() if body}
        if len(sizes) > 1:
            sizes.pop(SPACE, None)
        return max(sizes, key=sizes.__getitem__) if sizes else next(iter(separators), WHOLE_LINE)

    def _baskets(self) -> Parser:
        options = self.options
        may_be_spmf = self.separator in (None, SPACE) and not options.header and not self.named
        if may_be_spmf and dialects.is_spmf(self.text):
            return dialects.spmf_parser(self.text, self.name, self.sample.lines_starting, options)
        if options.layout is None and _LIST_LINES.fullmatch(self.text):
            advice = "`input_format=jsonl`" if self.text.lstrip().startswith(b'{"') else "`item_list=line`"
            raise InputError(
                f"Each line of {self.name} is in brackets, which are no part of an item. Use {advice}."
            )
        if options.layout is None and not options.ignore_columns:
            self._refuse_table(self._candidates())
        separator = self.separator or self._basket_separator()
        rows = self.rows(separator)
        by_number = {int(name) - 1 for name in self.named if name.isdecimal()}
        if len(by_number) == len(self.named) and (line_count := signs.lines_above_heading(rows)):
            self._refuse_title(next(cell for row in rows for cell in row if cell), line_count)
        header = self._basket_header(rows, by_number)
        if header is None and options.header is None:
            self._refuse_doubtful_top(rows, by_number, separator)
        elif header is not None:
            names = list(map(names_in, rows))
            rows = [row for row in rows[names.index(header) :] if names_in(row) != header]
        width = max([len(header or ()), *map(len, rows)])
        places = dict(self._find(name, header, width) for name in self.named)
        if header and not header[0]:
            places[""] = 0
        self._refuse_doubtful_columns(signs.without(rows, places.values()), header, separator)
        return BasketParser(separator, header, places)

    def _find(self, name: str, header: list[str] | None, width: int) -> tuple[str, int]:
        if name in _numbered(width) and (name not in (header or ()) or not (header or [name])[0]):
            return name, int(name) - 1
        if header is None:
            raise InputError(
                f"{self.name} is read as one basket a line with no header, so it has no column {name!r}. "
                "Its cells are numbered from 1."
            )
        found = find_column(name, header, "group_by" if name in self.options.group_by else "ignore_columns")
        if found == ITEMS:
            raise InputError(f"With `layout=baskets`, no column that is set apart may be called {ITEMS!r}.")
        return found, header.index(found)

    def _basket_separator(self) -> str:
        bare = pc.replace_substring_regex(lines.lines_of(self.text), r'(^|[,;|\t ])"(?:[^"]|"")*"', r"\1x")
        counts = count_separators(pc.utf8_trim(bare, " \t" if self.usual == SPACE else " "))
        return choose_separator(counts, self.usual, self.name, "separator")

    def _basket_header(self, rows: list[Row], by_number: set[int]) -> list[str] | None:
        wanted = {loose(name) for name in self.named if not name.isdigit()}
        is_headed = self.options.header or signs.heads_ids(rows, by_number)
        if self.options.header is False or not (wanted or is_headed):
            return None
        headers = [names_in(row) for row in rows[: parsers.HEADER_SEARCH_ROWS] if any(row)]
        found = next((names for names in headers if wanted <= set(map(loose, names))), None)
        return found or (headers[0] if is_headed and headers else None)

    def _refuse_table(self, separators: list[str]) -> None:
        for separator in separators:
            if separator == SPACE and len(separators) > 1:
                continue
            rows = self.rows(separator)
            is_headed = signs.starts_with_heading(rows) or signs.heads_ids(rows, ())
            if is_headed and signs.rectangle(rows)[:1] != [next(filter(any, rows))]:
                continue  # A header that is not as wide as the rows below names no table's columns.
            if (columns := signs.table_columns(rows, separator == SPACE)) is not None:
                if len(columns) > 2 and len(names_in(columns)) == 1:  # A title, padded like the baskets.
                    if self.options.header is None:
                        self._refuse_title(columns[0], max(1, signs.title_lines(rows)))
                    continue
                refuse_result(self.name, columns)
                names, has_header = names_in(columns), self.options.header
                names = _numbered(len(names)) if has_header is False else names
                advice = _WHICH_ROW if has_header is None else ""
                raise InputError(unnamed_layout(f"{self.name} looks like a table. It", names) + advice)

    def _refuse_title(self, title: str, line_count: int) -> None:
        if self.options.skip_lines is None:
            raise InputError(
                f"{self.name} starts with {quote(title)}, which looks like a title and not like a basket. "
                f"Leave it out with `skip_lines={self.skipped + line_count}`, or keep it with `skip_lines=0`."
            )

    def _refuse_doubtful_top(self, rows: list[Row], set_apart: set[int], separator: str) -> None:
        first = separator.join(signs.cells_of(next((row for row in rows if any(row)), [])))
        cells = signs.without(rows, set_apart)
        has_heading = signs.starts_with_heading(rows) or (set_apart and signs.starts_with_heading(cells))
        if has_heading or signs.may_name_baskets(cells):
            raise InputError(
                f"The first row of {self.name}, {quote(first)}, could be a header or a basket. "
                "Say which with `header=True` or `header=False`."
            )
        if line_count := signs.title_lines(rows):
            self._refuse_title(first, line_count)

    def _refuse_doubtful_columns(self, rows: Sequence[Row], header: list[str] | None, separator: str) -> None:
        """`rows` have only the cells that would be items."""
        first = quote(separator.join(signs.cells_of(next((row for row in rows if any(row)), []))))
        has_ids = signs.starts_with_ids(rows, separator == SPACE, header is not None)
        place = signs.column_of_lists(signs.without(rows, [0]) if has_ids else rows)
        if place is not None and not (self.options.layout and self.options.separator):
            advice = (
                f"`item_list={place + 1}` and `header=False`, if it has no header, or else the column's name"
            )
            if header is not None and place < len(header):
                advice = f"`item_list={header[place]}`"
            raise InputError(
                f"Each line of {self.name} has all its items in one cell, as in {first}. "
                f"Read it with {advice}" + (", in place of `layout`." if self.options.layout else ".")
            )
        if has_ids and self.options.layout is None and not self.named:
            raise InputError(
                f"Each line of {self.name} seems to start with an id, as in {first}. Leave it out "
                "with `ignore_columns=1`, or keep it as an item with `layout=baskets`."
            )


def _numbered(width: int) -> list[str]:
    return [str(place + 1) for place in range(width)]
