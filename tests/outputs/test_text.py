import csv
import datetime
import io
import json

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_mining import OptionError
from spark_mining.io.writers.text import chunks

AWKWARD = st.text(alphabet="=+-@'\",;[]\\ \t\r\n\x1b1aé😀", max_size=5)


def written(table, file_format, rows_a_batch=2):
    return b"".join(chunks(table.to_batches(rows_a_batch), table.schema, file_format)).decode()


def csv_rows(table):
    return list(csv.reader(io.StringIO(written(table, "csv"), newline="")))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(AWKWARD, st.lists(AWKWARD, max_size=3)), min_size=1, max_size=5))
def test_any_text_reads_back_and_none_is_a_formula(rows):
    groups, items = zip(*rows, strict=True)
    table = pa.table({"store": groups, "items": pa.array(items, pa.large_list(pa.string()))})

    _, *cells = csv_rows(table)
    assert [(group.removeprefix("'"), json.loads(listed)) for group, listed in cells] == rows
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in cells for cell in row)
    assert [json.loads(line) for line in written(table, "jsonl").split("\n")[:-1]] == table.to_pylist()


def test_every_character_is_escaped_as_the_json_module_does():
    rows = [{"item": f"a{chr(code)}"} for code in range(0x100)]
    expected = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    assert written(pa.Table.from_pylist(rows), "jsonl", 50) == expected


def test_headers_and_coded_groups_stay_text_but_numbers_stay_numbers():
    table = pa.table({"=A1": pa.array(["@x"]).dictionary_encode(), "items": [[-1, 7]], "log10_p": [-2.5]})
    assert csv_rows(table) == [["'=A1", "items", "log10_p"], ["'@x", "[-1, 7]", "-2.5"]]


def test_a_null_group_differs_from_an_empty_one():
    assert written(pa.table({"store": [None, ""], "count": [1, 2]}), "csv").splitlines()[1:] == [",1", '"",2']


@pytest.mark.parametrize("file_format", ["csv", "jsonl"])
def test_bytes_that_are_not_text_are_refused(file_format):
    with pytest.raises(OptionError, match="parquet"):
        written(pa.table({"items": [[b"\xff"]]}), file_format)


def test_json_keeps_types_and_is_strict():
    table = pa.table(
        {
            "day": [datetime.date(2025, 3, 3), None, None],
            "items": [[1, 2], None, []],
            "score": [1.0, float("inf"), 1e-300],
            "exact": [True, False, None],
        }
    )
    assert written(table, "jsonl").splitlines() == [
        '{"day": "2025-03-03", "items": [1, 2], "score": 1.0, "exact": true}',
        '{"day": null, "items": null, "score": null, "exact": false}',
        '{"day": null, "items": [], "score": 1e-300, "exact": null}',
    ]


@pytest.mark.parametrize(("file_format", "text"), [("csv", '"items","count"\n'), ("jsonl", "")])
def test_no_rows(file_format, text):
    assert written(pa.table({"items": [["a"]], "count": [1]}).slice(0, 0), file_format) == text
