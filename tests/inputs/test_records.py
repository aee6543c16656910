"""The array splitter against the csv module."""

import csv
import io

from hypothesis import given, settings
from hypothesis import strategies as st

from spark_mining.io.readers import lines
from spark_mining.io.readers.records import split_records

SEEDED = settings(max_examples=150, derandomize=True, deadline=None, database=None)
CELLS = st.text('ab é",;\n', max_size=5)
BARE = st.sampled_from(["a", '12" pie', 'x""y', 'say "no"', "", " b ", ' "c,d" ', '"e\nf"', '""', '"""g"""'])


def rows_of(text, separator=",", cut=0):
    """In two blocks, the first of which has `cut` lines."""
    rest = lines.without_lines(text.encode(), cut)
    rows, unfinished = [], b""
    for block in filter(None, (text.encode()[: len(text.encode()) - len(rest)], rest)):
        records, unfinished = split_records(unfinished + block, separator, "test")
        rows += records.lists().to_pylist()
    assert not unfinished
    return rows


def tidied(rows):
    return [[cell.strip() or None for cell in row or [""]] for row in rows]


@SEEDED
@given(
    st.lists(st.lists(CELLS, min_size=1, max_size=4), max_size=5),
    st.sampled_from(",;"),
    st.booleans(),
    st.integers(0, 4),
)
def test_what_the_csv_module_writes_reads_back(rows, separator, quote_all, cut):
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=separator,
        lineterminator="\n",
        quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL,
    ).writerows(rows)
    assert rows_of(text.getvalue(), separator, cut) == tidied(rows)


@SEEDED
@given(st.lists(st.lists(BARE, min_size=1, max_size=4), max_size=5), st.integers(0, 4))
def test_stray_quotes_and_spaces_are_read_as_the_csv_module_reads_them(rows, cut):
    text = "".join(",".join(row) + "\n" for row in rows)
    assert rows_of(text, cut=cut) == tidied(csv.reader(io.StringIO(text), skipinitialspace=True))


@SEEDED
@given(st.text("aé\r\n", max_size=20), st.integers(1, 5), st.sampled_from(["utf-8", "utf-16", "cp1252"]))
def test_blocks_do_not_depend_on_where_the_bytes_are_cut(text, size, encoding):
    data = text.encode(encoding)
    chunks = [data[start : start + size] for start in range(0, len(data), size)]
    assert b"".join(lines.blocks(chunks, encoding, "test")).decode() == "".join(
        f"{line}\n" for line in text.splitlines()
    )
