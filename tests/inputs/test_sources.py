import bz2
import datetime
import gzip
import io
import json
import subprocess
import sys

import openpyxl
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

import spark_mining as sm
from spark_mining.io.inputs import columns_of
from spark_mining.io.options import InputOptions
from tests.inputs.reading import baskets, dataset

LONG = {"basket": "order", "item": "product"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.dat.gz", gzip.compress(b"1 2\n") + gzip.compress(b"3\n")),
        ("A.DAT.BZ2", bz2.compress(b"1 2\n3\n")),
        ("_a [1] é.tsv", "1\t2\n3\n"),
        ("a.jsonl", '{"items": [1, 2], "x": 1}\r\n\n{"x": "y", "items": [3]}'),
        ("a.ndjson", "\ufeff[1, 2]\n[3]\n"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_formats(save, name, content):
    assert baskets(sm.read(save(name, content))) == [[1, 2], [3]]


def test_json_keeps_its_types(save):
    path = save(
        "a.jsonl", '{"order": 1, "product": "2024-01-02"}\n{"order": 1, "product": "7"}\n{"product": "x"}\n'
    )
    assert baskets(path, **LONG) == [["2024-01-02", "7"]]


@pytest.mark.parametrize("write", [pq.write_table, pyarrow.orc.write_table])
def test_columnar_files(tmp_path, write):
    path = tmp_path / ("a.parquet" if write is pq.write_table else "a.orc")
    write(pa.table({"items": [["7", " a"], None, []], "other": [1, 2, 3]}), path)
    assert baskets(path) == [["7", " a"], None, []]


def test_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    for row in [
        ["Sales"],
        [],
        [None, "Order", "Product"],
        [None, 1, 7],
        [None, 1.0, "007"],
        [None, 2, "a,\nb"],
    ]:
        book.active.append(row)
    book.active.merge_cells("B4:B5")
    book.create_sheet("Notes")
    book.save(path)
    assert baskets(path, **LONG) == [["7", "007"], ["a,\nb"]]
    book["Notes"].append([4, 5])
    book.save(path)
    with pytest.raises(sm.InputError, match=r"'Sheet', 'Notes'. Name one with `sheet`"):
        dataset(path)
    assert len(baskets(path, **LONG)) == 2
    assert baskets(path, sheet="notes") == [[4, 5]]
    with pytest.raises(sm.InputError, match="no `sheet` 'x'"):
        dataset(path, sheet="x")


def test_folders_globs_and_lists(save, tmp_path):
    first = save("in/a.csv", "order,product\n1,a\n")
    second = save("in/more/b.csv.gz", gzip.compress(b"Title\nORDER,PRODUCT\n1,b\n2,c"))
    for name in ("_SUCCESS", ".a.csv.crc", "_staging/c.csv", "empty.csv"):
        save(f"in/{name}", "" if name == "empty.csv" else "x")
    for path in (
        tmp_path / "in",
        f"{tmp_path}/in/**/[ab].csv*",
        [first, second, first],
        f"file://{tmp_path}/in",
    ):
        assert baskets(sm.read(path, **LONG)) == [["a", "b"], ["c"]]


def test_partition_folders_are_columns(save, tmp_path):
    for day in ("2024-01-02", "__HIVE_DEFAULT_PARTITION__"):
        save(f"text/day={day}/a.dat", "1 2\n")
        pq.write_table(pa.table({"items": [[1]]}), save(f"parquet/day={day}/n=7/a.parquet", ""))
    assert dataset(tmp_path / "text", group_by="day").rows["day"].to_pylist() == ["2024-01-02", None]
    assert dataset(tmp_path / "parquet", group_by=["day", "n"]).rows.to_pylist() == [
        {"day": datetime.date(2024, 1, 2), "n": 7, "items": [1]},
        {"day": None, "n": 7, "items": [1]},
    ]


def test_standard_input_can_be_mined_twice(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a,b c\nb c\n")))
    source = sm.read("-")
    assert baskets(source) == baskets(source) == [["a", "b c"], ["b c"]]


def test_a_miner_adds_to_the_options_of_read(save):
    source = sm.read(save("a.csv", "shop,order,product\nn,1,a\ns,1,a\n"), **LONG)
    assert dataset(source, group_by="Shop").rows.to_pydict() == {"Shop": ["n", "s"], "items": [["a"], ["a"]]}
    assert columns_of(source, InputOptions()) == ["shop", "order", "product"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.dat.gz": gzip.compress(b"1 2\n" * 99)[:-9]}, "Cannot read .*a.dat.gz"),
        ({"a.parquet": "1 2\n"}, "Cannot read .*a.parquet"),
        ({"a.xlsx": "1 2\n"}, "workbook"),
        ({"a.zip": "PK"}, "archive"),
        ({"a.json": '[\n  ["a"]\n]\n'}, "not JSON Lines"),
        ({"a.jsonl": '["a"]\n[1]\n'}, "must keep one type"),
        ({"a.jsonl": "[1]\n" * 2000 + "[1.5]\n"}, "must keep one type"),
        ({"a.csv": "a,b\na\n", "README.md": "Hello"}, "different formats"),
        ({"a.parquet": "x", "_delta_log/0.json": "{}"}, "Delta"),
    ],
)
def test_unreadable_input(save, tmp_path, files, message):
    for name, content in files.items():
        save(name, content)
    with pytest.raises(sm.InputError, match=message):
        dataset(tmp_path)


def test_files_with_different_headers_are_refused(save, tmp_path):
    save("a.csv", "order,product\n1,a\n")
    save("b.csv", "product,order\nb,2\n")
    with pytest.raises(sm.InputError, match=r"b\.csv does not have the header"):
        dataset(tmp_path, **LONG)


def test_paths_are_checked_by_read(tmp_path):
    with pytest.raises(sm.InputError, match="no file or folder"):
        sm.read(tmp_path / "*.csv")
    with pytest.raises(sm.OptionError, match="Only Spark"):
        sm.read("hdfs:///baskets")
    with pytest.raises(sm.OptionError, match="Did you mean `separator`"):
        sm.read(tmp_path, seperator=";")


@pytest.mark.parametrize(
    "options", [{}, LONG, {"text": "t"}, {"item_list": "c"}, {"layout": "onehot"}, {"layout": "table"}]
)
@pytest.mark.parametrize("content", ["", "\n \n", "\ufeff", None])
def test_empty_input_is_an_error_unless_allowed(save, tmp_path, content, options):
    source = sm.read(tmp_path if content is None else save("a.csv", content), **options)
    with pytest.raises(sm.InputError, match="no baskets"):
        sm.closed(source)
    assert len(sm.closed(source, allow_empty=True)) == 0


def test_reading_a_file_does_not_import_pyspark(save):
    path = save("a.csv", 'order,product\n1,"Tea"\n1,tea\n\n')
    program = (
        f"import sys, spark_mining.io.inputs as i; o = i.InputOptions(); i.as_dataset([[1]], o);"
        f"i.as_dataset(i.read({str(path)!r}, **{LONG}), o); print({{'pyspark'}} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "set()\n"


def test_named_items_are_composed_only_where_the_data_is(save):
    decomposed = "cafe\u0301"
    path = save("a.csv", f"{decomposed},tea\ntea,{decomposed}\n")
    for data in (sm.read(path, layout="baskets"), [[decomposed, "tea"]] * 2):
        assert sm.describe(data, exclude=decomposed).top_items == [("tea", 2)]
        assert sm.frequent(data, min_count=1, exclude=decomposed).to_arrow()["items"].to_pylist() == [["tea"]]
        assert len(sm.rules(data, min_count=1, consequent_contains=decomposed)) == 1


@pytest.mark.parametrize("empty", [[], None], ids=str)
@pytest.mark.parametrize("line", ["%s", '{"id": 1, "items": %s}'])
def test_json_items_take_their_type_from_beyond_empty_baskets(save, line, empty):
    expected = [empty] * 2500 + [[1, 2]]
    assert baskets(save("a.jsonl", "".join(line % json.dumps(each) + "\n" for each in expected))) == expected


def test_accents_are_composed_whatever_else_a_file_holds(save, tmp_path):
    save("a.csv", "crème,tea\ncrème\n")
    save("b.csv", "crème,€\ncre\u0300me\n")
    assert baskets(tmp_path) == [["crème", "tea"], ["crème"], ["crème", "€"], ["crème"]]
