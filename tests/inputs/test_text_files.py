"""A file as people save it gives what the clean one gives, or a refusal that names the option."""

import pytest

import spark_mining as sm
from spark_mining.io.readers import lines
from tests.inputs.reading import baskets, dataset

LONG = {"basket": "order", "item": "product"}
ORDERS = "order,product,price\n1,tea,2\n1,crème,3\n2,tea,2\n2,oat milk,1\n"
RAGGED = "tea,crème\ntea,oat milk\ntea\ncrème,oat milk,tea\n"
BASKETS = [["tea", "crème"], ["tea", "oat milk"], ["tea"], ["crème", "oat milk", "tea"]]
FLAGS = "tea,crème,oat milk\n1,1,0\n1,0,1\n"
CATEGORIES = "drink,size\ntea,big\ncrème,big\n"


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


HARMLESS = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no final line end": str.rstrip,
    "blank rows": lambda text: "\n" + text.replace("\n", "\n \n", 2) + ",,\n\n",
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "pipes": lambda text: text.replace(",", "|"),
    "spaces around cells": lambda text: text.replace(",", " , ").replace("\n", "\xa0\n"),
    "trailing separator": each_line(lambda line: line + ","),
    "all quoted": each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "code fence": lambda text: f"```csv\n{text}```\n",
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "decomposed accents": lambda text: text.replace("è", "e\u0300"),
}
TITLED = {
    "title": lambda text: "Sales report\n\n" + text,
    "padded title": lambda text: "Sales report,,\n,,\n" + text,
    "details": lambda text: "Exported by Ann\nDate: 2024-01-02\n\n" + text,
    "joined files": lambda text: text.replace("\n", "\n" + text.partition("\n")[0] + "\n", 1),
}
TABLES = [
    (ORDERS, LONG, BASKETS[:2]),
    (FLAGS, {"layout": "onehot"}, BASKETS[:2]),
    (CATEGORIES, {"layout": "table"}, [["drink=tea", "size=big"], ["drink=crème", "size=big"]]),
    ("id,title\n1,The Crème\n", {"text": "title"}, [["crème"]]),
]


@pytest.mark.parametrize("change", HARMLESS)
@pytest.mark.parametrize(("text", "options", "expected"), [(RAGGED, {}, BASKETS), *TABLES])
def test_ways_of_saving(save, change, text, options, expected):
    assert baskets(save("data.csv", HARMLESS[change](text)), **options) == expected


@pytest.mark.parametrize("change", TITLED)
@pytest.mark.parametrize(("text", "options", "expected"), TABLES)
def test_what_stands_around_a_header(save, change, text, options, expected):
    assert baskets(save("data.csv", TITLED[change](text)), **options) == expected


def test_what_is_left_out_is_counted(save):
    read = dataset(
        save("a.csv", "Sales\n\nORDER , Product,price\n1,a,1\n\n,b,1\n2\nORDER,Product,price\n"), **LONG
    )
    assert read.rows["items"].to_pylist() == [["a"]]
    assert read.dropped == {
        "blank_lines": 1,
        "lines_above_header": 2,
        "repeated_headers": 1,
        "rows_without_basket": 1,
        "rows_without_item": 1,
    }
    assert "fewer cells than the header: 1" in read.notes[0]


def test_quoted_commas_and_line_ends(save, monkeypatch):
    monkeypatch.setattr(lines, "CHUNK_BYTES", 32)
    text = "order,product\n" + '1,"a,b"\n1,"two\r\nlines"\n1,12" pie\n1,"say ""no"""\n' * 9
    assert baskets(save("a.csv", text), **LONG) == [["a,b", "two\nlines", '12" pie', 'say "no"'] * 9]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.dat", "1 2 \n\n0\t-3  4\n", [[1, 2], [0, -3, 4]]),
        ("a.csv", "1 2\n3\n", [[1, 2], [3]]),
        ("a.dat", "7 007\n", [["7", "007"]]),
        ("a.dat", "7 +7 7.0 -0\n", [["7", "+7", "7.0", "-0"]]),
        ("a.dat", f"1 {2**63 - 1}\n", [[1, 2**63 - 1]]),
        ("a.dat", f"1 {2**63}\n", [["1", str(2**63)]]),
        ("a.dat", "1 2\n" * 2000 + "3 x\n", [["1", "2"]] * 2000 + [["3", "x"]]),
        ("a.csv", "NA,null\nNA,None,nan\n", [["NA", "null"], ["NA", "None", "nan"]]),
        ("a.csv", "a,b\na,b\na,c\n", [["a", "b"], ["a", "b"], ["a", "c"]]),
        ("a.csv", "a,b,\nb,,\na,b,c\n", [["a", "b"], ["b"], ["a", "b", "c"]]),
        ("a.csv", "a,,\nb,c,d\ne,f,\n", [["a"], ["b", "c", "d"], ["e", "f"]]),
        ("a.csv", "sep=;\n", []),
        ("a.csv", "s1,s2\ns3,s4\n", [["s1", "s2"], ["s3", "s4"]]),
        ("a.dat", "".join(f"{n} {99 + n % 2}\n" for n in range(30)), [[n, 99 + n % 2] for n in range(30)]),
        ("a.csv", "a\nb\n", [["a"], ["b"]]),
        ("a.csv", '"a,b";c\nc;d;"e,f"\n', [["a,b", "c"], ["c", "d", "e,f"]]),
        ("a.txt", 'a b\nc "d e"\n', [["a", "b"], ["c", "d e"]]),
        ("a.txt", "#a #b\n@c #a\n", [["#a", "#b"], ["@c", "#a"]]),
        ("a.txt", "# made by hand, today\n1 2\n% note\n3\n", [[1, 2], [3]]),
        ("a.txt", "@ITEM=1=oat milk\n@ITEM=2=a=b\n1 2\n2 3\n", [["oat milk", "a=b"], ["a=b", "3"]]),
        ("a.txt", "".join(f"@ITEM={n}=i{n}\n" for n in range(3000)) + "1 2999\n", [["i1", "i2999"]]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_basket_a_line(save, name, text, expected):
    assert baskets(save(name, text)) == expected


PAIRS = "".join(f"{row // 3} {row % 7}\n" for row in range(30))


@pytest.mark.parametrize(
    ("name", "text", "message", "remedy", "first"),
    [
        ("a.csv", ORDERS, "'order', 'product', 'price'.*`basket` with `item`", LONG, BASKETS[0]),
        ("a.csv", "Sales\n\n" + ORDERS, "'order', 'product', 'price'", LONG, BASKETS[0]),
        (
            "a.csv",
            ORDERS.partition("\n")[2],
            "`header=False`",
            {"basket": 1, "item": 2, "header": False},
            BASKETS[0],
        ),
        ("a.dat", PAIRS, "looks like a table", {"basket": 1, "item": 2, "header": False}, [0, 1, 2]),
        ("a.csv", FLAGS, "onehot", {"layout": "onehot"}, BASKETS[0]),
        (
            "a.csv",
            "n,n,w\n" * 12,
            "looks like a table",
            {"layout": "table", "header": False},
            ["1=n", "2=n", "3=w"],
        ),
        ("a.csv", 'tid,items\n1,"a,b"\n', "`item_list`", {"item_list": "items"}, ["a", "b"]),
        ("a.csv", "items\na,b\na\nb,c,a\n", "`header=False`", {"item_list": "items"}, ["a", "b"]),
        ("a.csv", "Item 1,Item 2\n" + RAGGED, "`header=False`", {"header": True}, BASKETS[0]),
        ("a.csv", "0,1,2\n" + RAGGED, "`header=False`", {"header": True}, BASKETS[0]),
        ("a.csv", "My shop\n\n" + RAGGED, "`skip_lines=2`", {"skip_lines": 2}, BASKETS[0]),
        ("a.csv", "My shop,,\n,,\n" + "a,b,\nb,,\n" * 3, "`skip_lines=2`", {"skip_lines": 2}, ["a", "b"]),
        ("a.dat", "My shop\n1 2 3\n2\n3 4\n", "`skip_lines=1`", {"skip_lines": 1}, [1, 2, 3]),
        ("a.csv", "1,a,b\n2,a\n3,b\n4,a,b,c\n", "`ignore_columns=1`", {"ignore_columns": 1}, ["a", "b"]),
        ("a.csv", "oat milk\ntea\n", "`separator`", {"separator": ","}, ["oat milk"]),
        ("a.txt", "a;b,c\nc;a\na,c,d\n", "`separator`", {"separator": "semicolon"}, ["a", "b,c"]),
        ("a.csv", RAGGED.encode("cp1252"), "`encoding`", {"encoding": "cp1252"}, BASKETS[0]),
        ("a.csv", RAGGED.encode("utf-16"), "`encoding`", {"encoding": "utf-16"}, BASKETS[0]),
        ("a.dat", "1 2\n".encode("utf-16-le"), "`encoding`", {"encoding": "utf-16-le"}, [1, 2]),
        ("a.txt", "1 -1 2 -1 -2\n", "sequences", {"layout": "baskets"}, [1, -1, 2, -1, -2]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_doubt_is_refused_and_the_option_settles_it(save, name, text, message, remedy, first):
    path = save(name, text)
    with pytest.raises(sm.InputError, match=message):
        dataset(path)
    assert baskets(path, **remedy)[0] == first


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (ORDERS + "3,salt, fine,1\n", LONG, "more cells than its 3 columns: '3,salt, fine,1'"),
        (ORDERS + '3,"salt,1\n4,tea,1\n', LONG, "quote that is not closed"),
        (ORDERS + '3,salt,"1\n4,"tea",1\n', LONG, "quote that is not closed"),
        ('"order,product\n1,a\n', LONG, "quote that is not closed"),
        (
            ORDERS.replace(",", ";"),
            {"basket": "order", "item": "sku"},
            "no column 'sku'.*'order', 'product', 'price'",
        ),
        ("a,b\nx,y\nx,b\na,y\n", {"layout": "table"}, "`header=False`"),
        ("Exported by,Ann\nDate,today\n\n" + CATEGORIES, {"layout": "table"}, "`skip_lines=3`"),
        ("a,a\n1,0\n", {"layout": "onehot"}, "2 columns are called 'a'"),
        (RAGGED, {"group_by": "shop"}, "no column 'shop'"),
        ("@ITEM=1=a\n@ITEM=2=a\n1 2\n", {}, "one name of its own"),
        ("1 007\n", {"item_type": "integer"}, "'007' is not a plain integer"),
        (("1 2\n" * 2000).encode() + b"caf\xe9\n", {}, r"not UTF-8.*caf\\xe9"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_broken_files_are_refused(save, text, options, message):
    with pytest.raises(sm.InputError, match=message):
        dataset(save("a.csv", text), **options)


def test_item_type_text_keeps_numbers_as_text(save):
    assert baskets(save("a.dat", "1 2\n"), item_type="text") == [["1", "2"]]


def test_columns_beside_the_items_of_a_line(save):
    path = save("a.csv", "id,Shop,first,second\n1,north,a,b\n2,,c\n3,south,,\n")
    assert dataset(path, layout="baskets", group_by="shop", ignore_columns="id").rows.to_pydict() == {
        "shop": ["north", None, "south"],
        "items": [["a", "b"], ["c"], []],
    }


@pytest.mark.parametrize("text", [",a,b\n0,TRUE,FALSE\n1,FALSE,TRUE\n", "a,b,\nTRUE,FALSE,0\nFALSE,TRUE,1\n"])
def test_an_unnamed_index_is_no_item(save, text):
    assert baskets(save("a.csv", text), layout="onehot") == [["a"], ["b"]]


def test_a_document_a_line(save):
    path = save("a.txt", '"Cats, dogs\n\nthe line; birds\n')
    assert baskets(path, text="line") == [["cats", "dogs"], ["line", "birds"]]


@pytest.mark.parametrize("text", ["1 2\n" + "3 " * 600 + "\n", "order,product\n" + '1,"a\n' + "1,b\n" * 600])
def test_the_limit_on_a_line(save, monkeypatch, text):
    monkeypatch.setattr(lines, "CHUNK_BYTES", 100)
    monkeypatch.setattr(lines, "LONGEST_LINE", 1000)
    with pytest.raises(sm.InputError, match="line longer than"):
        dataset(save("a.csv", text), **(LONG if "order" in text else {}))


def test_an_endless_line_is_refused_without_reading_it_all():
    def endless():
        for _ in range(1 + lines.LONGEST_LINE // lines.CHUNK_BYTES):
            yield b"x" * lines.CHUNK_BYTES
        pytest.fail("read on past the limit")

    with pytest.raises(sm.InputError, match="16 MiB"):
        list(lines.blocks(endless(), None, "test"))
