"""Comparing a result with the oracle's rows."""

import math


def rows_of(result):
    return result.to_arrow().to_pylist()


def assert_same(result, expected):
    """Ranked rows must come in the oracle's order, and unranked ones may come in any."""
    rows = rows_of(result)
    if "rank" not in result.to_arrow().column_names:
        rows, expected = (sorted(each, key=lambda row: row["items"]) for each in (rows, expected))
    assert [row["items"] for row in rows] == [row["items"] for row in expected]
    for row, wanted in zip(rows, expected, strict=True):
        assert list(row) == list(wanted)
        assert_close(row, wanted)


def assert_close(row, wanted):
    for name, value in wanted.items():
        if isinstance(row[name], float):
            # Logarithms near 0 are ranked, and may be reported, to nine decimals.
            slack = 1e-9 if name.startswith("log") else 0
            assert math.isclose(row[name], value, rel_tol=1e-11, abs_tol=slack), (name, row, wanted)
        else:
            assert row[name] == value, (name, row, wanted)
