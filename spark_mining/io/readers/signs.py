"""Signs, in a file's first rows, that its lines are not simply baskets.

A sign leads to a refusal, which an option settles, except for a header that stands above ids. So a false
sign costs the user an option, while a missed one would mine a header or an id as if it were an item.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby, zip_longest

from spark_mining.io.items import CANDIDATES, MARKERS

Row = Sequence[str | None]

_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)*")
_HEADING = re.compile(
    r"(?i)((item|product|column|col|basket|transaction)(s|\(s\))?[\s_]*(\d*|id)|v\d+|tid|id)"
)
_DIGITS = re.compile(r"\d+")
_LIST = re.compile(rf"[{CANDIDATES}]|^\d+( +\d+)+$")
_ENOUGH_ROWS = 20
_MOST_TITLE_ROWS = 20


def cells_of(row: Row) -> list[str]:
    return [cell for cell in row if cell is not None]


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def rectangle(rows: Sequence[Row]) -> list[Row]:
    """The rows below any titles, if nearly all have one width of two or more. Otherwise none."""
    rows = [row for row in rows if any(row)]
    if not rows:
        return []
    # Of widths that are as common as each other the last wins, since titles come first.
    [(width, _)] = Counter(map(len, reversed(rows))).most_common(1)
    top = next(place for place, row in enumerate(rows) if len(row) == width)
    body = [row for row in rows[top:] if len(row) == width]
    if width < 2 or len(rows) - top - len(body) > len(body) // 10:
        return []
    narrower = top <= _MOST_TITLE_ROWS and len(body) > 2 and all(len(row) < width for row in rows[:top])
    if top and not (narrower and _apart(rows[:top], body)):
        return []
    header = header_place(body)
    return body[header:] if _apart(body[:header], body[header:]) else body


def _apart(above: Sequence[Row], below: Sequence[Row]) -> bool:
    """Titles hardly share a cell with the rows below them, as the first of a run of baskets would."""
    cells = [cell for row in above for cell in cells_of(row)]
    shared = {cell for row in below for cell in row}.intersection(cells)
    return 3 * len(shared) <= len(set(cells))


def header_place(rows: Sequence[Row]) -> int:
    """The first row that has every column, or all but an unnamed index. Those above it are titles."""
    top = rows[:_MOST_TITLE_ROWS]
    widths = [len(cells_of(row)) + _may_have_index(row) for row in top]
    return widths.index(max(widths)) if top else 0


def _may_have_index(row: Row) -> bool:
    return any(row) and (row[0] is None or (row[-1] is None and len(cells_of(row)) > 1))


def table_columns(rows: Sequence[Row], between_spaces: bool) -> list[str] | None:
    """The first row of what looks like a table, or None if the rows look like baskets."""
    body = rectangle(rows)
    if body and not _is_padded(rows):
        headed = _starts_with_names(body) and (
            not between_spaces or len(body) >= _ENOUGH_ROWS or _has_numbers(body[1:])
        )
        typed = _has_typed_columns(body) or _is_grid_of_numbers(body, between_spaces)
        if headed or typed or _repeats_values(body) or _is_led_by_keys(body):
            return [cell or "" for cell in body[0]]
    # A table whose rows stop at their last value.
    filled = [row for row in rows if any(row)]
    if between_spaces or len(filled) < _ENOUGH_ROWS or not 1 < len(filled[0]) == max(map(len, filled)):
        return None
    return [cell or "" for cell in filled[0]] if _starts_with_names(filled) else None


def _is_padded(rows: Sequence[Row]) -> bool:
    """A few rows, filled from the left to several lengths, of which the first is not the longest."""
    if len(rows) >= _ENOUGH_ROWS or not all(map(any, rows)) or len(set(map(len, rows))) != 1:
        return False
    lengths = [len(cells_of(row)) for row in rows]
    packed = all(all(row[:length]) for row, length in zip(rows, lengths, strict=True))
    return packed and len(set(lengths[1:])) > 1 and lengths[0] < max(lengths)


def could_be_header(rows: Sequence[Row], has_measurements: bool) -> bool:
    """Whether the first row of a table differs from data, whose values recur in their own columns."""
    first, *rest = rows
    named = [(place, name) for place, name in enumerate(first) if name is not None]
    below = [row for row in rest if row != first]
    columns = zip(first, zip_longest(*below), strict=False)
    recurring = sum(name is not None and name in column for name, column in columns)
    # Measurements seldom recur, while numbers that name columns are those of items.
    measured = any(is_number(name) and (has_measurements or not name.isdigit()) for _, name in named)
    return (2 * recurring <= len(named) and not measured) or all(name == str(place) for place, name in named)


def _starts_with_names(rows: Sequence[Row]) -> bool:
    """Names differ, are not numbers and hardly recur below, where the items of a basket would."""
    names = cells_of(rows[0])
    if len(set(names)) < len(names) or 2 * sum(map(is_number, names)) > len(names):
        return False
    others = [row for row in rows[1:] if row != rows[0]]
    numbered = _shapes(cell for row in others for cell in cells_of(row) if _DIGITS.search(cell))
    if _shapes(names) <= numbered:
        return False
    below = set().union(*(others if len(rows) - len(others) <= len(rows) // 10 else rows[1:]))
    return len(below.intersection(names)) <= (len(names) // 4 if len(rows) >= _ENOUGH_ROWS else 0)


def _has_numbers(rows: Sequence[Row]) -> bool:
    return any(all(cell and is_number(cell) for cell in column) for column in zip(*rows, strict=True))


def _has_typed_columns(rows: Sequence[Row]) -> bool:
    """A column of numbers beside one of words."""
    words = any(all(cell and not is_number(cell) for cell in column) for column in zip(*rows, strict=True))
    return len(rows) > 3 and words and _has_numbers(rows)


def _is_grid_of_numbers(rows: Sequence[Row], between_spaces: bool) -> bool:
    """Such as user, film and rating. FIMI's baskets, which may have one length, are distinct integers."""
    cells = [cell for row in rows for cell in cells_of(row)]
    width = max(len(cells_of(row)) for row in rows)
    full = sum(len(cells_of(row)) == width for row in rows)
    differ = any(row != rows[0] for row in rows)
    if not differ or width < 2 or 10 * full < 9 * len(rows) or not all(map(is_number, set(cells))):
        return False
    return not between_spaces or any("." in cell for cell in set(cells)) or _repeats_values(rows, least=2)


def _repeats_values(rows: Sequence[Row], least: int = _ENOUGH_ROWS // 2) -> bool:
    """Flags and categories repeat along a row, as items seldom do."""
    suspects = (row for row in rows if len(set(row)) < len(row))
    filled = [[cell for cell in cells_of(row) if cell not in MARKERS] for row in suspects]
    repeating = sum(len(set(cells)) < len(cells) for cells in filled)
    return len(rows) >= least and 2 * repeating > len(rows)


def _is_led_by_keys(rows: Sequence[Row]) -> bool:
    """Short, full rows that differ, in runs with one first cell each, as a long table has them."""
    if len(rows) < _ENOUGH_ROWS or len(rows[0]) > 3 or not all(map(all, rows)):
        return False
    keys = [key for key, _ in groupby(row[0] for row in rows)]
    return 5 <= len(keys) == len(set(keys)) <= 0.75 * len(set(map(tuple, rows)))


def starts_with_ids(rows: Sequence[Row], between_spaces: bool, below_header: bool) -> bool:
    """Whether the first cells all differ while the others recur, and count up or are no item elsewhere."""
    rows = [row for row in rows if any(row)]
    firsts = [row[0] or "" for row in rows]
    others = [cell for row in rows for cell in cells_of(row[1:])]
    if len(rows) < 2 or len(set(firsts)) < len(rows) or not others:
        return False
    numbers = [int(match[1]) for first in firsts if (match := re.fullmatch(r"\D*(\d{1,18})", first))]
    counting = len(numbers) == len(rows) and numbers == list(range(numbers[0], numbers[0] + len(rows)))
    apart = set(firsts).isdisjoint(others)
    numbered = len(numbers) == len(rows) and (below_header or (counting and all(map(is_number, firsts))))
    if numbered and _shapes(firsts).isdisjoint(_shapes(others)):
        return True
    if len(rows) < 4 or 2 * len(set(others)) >= len(others):
        return False
    if between_spaces:  # Nothing but numbers is FIMI, which has no ids.
        return counting and apart and not all(map(is_number, [*firsts, *others]))
    return (counting and apart) or (len(rows) >= _ENOUGH_ROWS and (counting or apart))


def _shapes(cells: Iterable[str]) -> set[str]:
    """The same for sku1 and sku22."""
    return {_DIGITS.sub("0", cell) for cell in set(cells)}


def without(rows: Sequence[Row], places: Collection[int]) -> Sequence[Row]:
    if not places:
        return rows
    return [[None if place in places else cell for place, cell in enumerate(row)] for row in rows]


def heads_ids(rows: Sequence[Row], set_apart: Collection[int]) -> bool:
    """Whether the first row is surely a header: it has a name, or a gap, where all the others have an id."""
    first, *rest = [row for row in rows if any(row)] or [[]]

    def is_above_ids(place: int) -> bool:
        ids = [row[place] if place < len(row) else None for row in (first, *rest)]
        on_top, *below = (_DIGITS.search(each or "") for each in ids)
        return len(rest) > 1 and not on_top and all(below)

    names = cells_of(first)
    if rest and first[0] is None and is_above_ids(0):  # The row numbers of R and pandas.
        return not any(map(is_number, names)) or names == [str(place) for place in range(len(names))]
    is_new = {cell for row in rest for cell in row}.isdisjoint(names)
    return is_new and any(map(is_above_ids, set_apart or [0] * starts_with_heading(rows)))


def column_of_lists(rows: Sequence[Row]) -> int | None:
    """If no row has two cells, the place of one that holds several items."""
    filled = [[(place, cell) for place, cell in enumerate(row) if cell] for row in rows]
    if any(len(cells) > 1 for cells in filled):
        return None
    return next((place for cells in filled for place, cell in cells if _LIST.search(cell)), None)


def details_above(rows: Sequence[Row]) -> int:
    """How many rows, down to a blank one, may be details of the export that are as wide as its table."""
    top = header_place(rows)
    gap = next((place for place in range(top, min(len(rows), _MOST_TITLE_ROWS)) if not any(rows[place])), 0)
    below = [row for row in rows[gap:] if any(row)]
    if not gap or len(below) < 2 or not _apart(rows[:gap], below):
        return 0
    return gap + 1 if _starts_with_names(below) else 0


def starts_with_heading(rows: Sequence[Row]) -> bool:
    """Whether the first row is like `item1,item2` or `0,1,2`, and unlike the rows below it."""
    first, *rest = [cells_of(row) for row in rows if any(row)] or [[]]
    below = {cell for row in rest for cell in row}
    if not first or not below.isdisjoint(first):
        return False
    if (shape := _numbered_series(first)) is not None and shape not in _shapes(below):
        return True
    numbered = first in ([str(start + place) for place in range(len(first))] for start in (0, 1))
    return bool(below) and (
        (numbered and not any(map(is_number, below)))
        or (all(map(_HEADING.fullmatch, first)) and not any(map(_HEADING.fullmatch, below)))
    )


def _numbered_series(names: Sequence[str]) -> str | None:
    """The shape of names such as Pick 1 and Pick 2, if at most two others stand beside them."""
    [(shape, count)] = Counter(_DIGITS.sub("0", name) for name in names).most_common(1)
    series = ({shape.replace("0", str(start + place)) for place in range(count)} for start in (0, 1))
    if shape == "0" or count < max(2, len(names) - 2):
        return None
    return shape if any(len(each) == count and each <= set(names) for each in series) else None


def lines_above_heading(rows: Sequence[Row]) -> int:
    place = header_place(rows)
    return place if any(map(any, rows[:place])) and starts_with_heading(rows[place:]) else 0


def may_name_baskets(rows: Sequence[Row]) -> bool:
    """Whether the first row is the widest, and its cells are new where the items below it recur."""
    filled = [row for row in rows if any(row)]
    widths = [len(cells_of(row)) for row in filled]
    below = [cell for row in filled[1:] for cell in cells_of(row)]
    if not below or (2 * len(set(below)) > len(below) and len(filled) < _ENOUGH_ROWS):
        return False
    return 1 < widths[0] == max(widths) and set(below).isdisjoint(filled[0]) and _starts_with_names(filled)


def title_lines(rows: Sequence[Row]) -> int:
    """How many rows at the top look like a title or a comment, and not like the baskets below."""
    cells = [cells_of(row) for row in rows]
    first = next((place for place, row in enumerate(cells) if row), None)
    if first is None:
        return 0
    if cells[first][0].startswith("# ") or cells[first][0] == "#":
        return first + 1
    top = cells[:_MOST_TITLE_ROWS]
    wordy = next((place for place, row in enumerate(top) if row and all(map(is_number, row))), 0)
    rest = [row for row in cells[wordy:] if row]
    if wordy > first and len(rest) > 2 * wordy and all(map(is_number, set().union(*rest))):
        return wordy
    gap = next((place for place, row in enumerate(top) if place > first and not row), 0)
    above, below = ({cell for row in part for cell in row} for part in (cells[:gap], cells[gap:]))
    recurring = sum(map(len, cells[gap:])) > len(below)
    return gap + 1 if gap and recurring and above.isdisjoint(below) and not all(map(is_number, above)) else 0
