"""The public data sets, against their published figures and against the standard library's readers."""

import csv
import gzip
from collections import defaultdict

import pytest

import spark_mining as sm
from tests.inputs.reading import baskets, dataset, table_of

MARKET = "Market_Basket_Optimisation"
FILES = {
    "chess.dat": ({}, 3_196, 75),
    "connect.dat": ({}, 67_557, 129),
    "mushroom.dat": ({}, 8_124, 119),
    "retail.dat": ({}, 88_162, 16_470),
    "BMS-WebView-2.dat": ({}, 77_512, 3_340),
    "T10I4D100K.dat": ({}, 100_000, 870),
    "quest-L10.dat": ({}, 50_000, 269),
    "quest-L20.dat": ({}, 50_000, 269),
    "quest-L30.dat": ({}, 50_000, 269),
    "groceries.csv": ({}, 9_835, 169),
    f"{MARKET}.csv": ({}, 7_501, 119),
    f"{MARKET}-padded.csv": ({}, 7_501, 119),
    f"{MARKET}-listcolumn.csv": ({"item_list": "items"}, 7_501, 118),
    "online_retail.csv": ({"basket": "InvoiceNo", "item": "StockCode"}, 25_900, 4_070),
    "nber_papers.csv": ({"text": "title"}, 30_083, 13_012),
    "mushrooms.csv": ({"layout": "table"}, 8_124, 119),
    "basket_analysis-onehot.csv": ({"layout": "onehot"}, 999, 16),
    "spmf-contextPasquierWithNames.txt": ({}, 5, 5),
}


def by_plain_python(path, options):
    with gzip.open(path, "rt", encoding="utf-8", newline="") as lines:
        if ".dat" in path.name:
            return [list(map(int, line.split())) for line in lines]
        if "spmf" in path.name:
            text = lines.read().splitlines()
            names = dict(line.split("=")[1:] for line in text if line.startswith("@ITEM"))
            return [[names[number] for number in line.split()] for line in text if line[0] != "@"]
        rows = csv.DictReader(lines) if options else csv.reader(lines)
        if "item" in options:
            invoices = defaultdict(list)
            for row in rows:
                invoices[row["InvoiceNo"]].append(row["StockCode"].strip())
            return list(invoices.values())
        if "text" in options:
            return ["".join(c if c.isalnum() else " " for c in row["title"].lower()).split() for row in rows]
        if options.get("layout") == "table":
            return [[f"{name}={value}" for name, value in row.items()] for row in rows]
        if options.get("layout") == "onehot":
            return [[name for name, value in row.items() if value == "TRUE"] for row in rows]
        cells = (row["items"].split(",") for row in rows) if options else rows
        return [[cell.strip() for cell in row if cell.strip()] for row in cells]


@pytest.mark.parametrize("name", FILES)
def test_in_process(data_folder, name):
    path, (options, basket_count, item_count) = data_folder / f"{name}.gz", FILES[name]
    described = sm.describe(sm.read(path, **options))
    assert (described.baskets, described.items) == (basket_count, item_count)
    every_word = {"stop_words": "none"} if "text" in options else {}
    assert baskets(path, **options, **every_word) == by_plain_python(path, options)
    if options:
        with pytest.raises(sm.InputError, match="looks like a table"):
            dataset(path)


@pytest.mark.parametrize(
    "name", ["foodmart-utility", "ecommerce-utility", "kosarak25k-sequences", "sign-sequences"]
)
def test_utilities_and_sequences_are_not_taken_for_baskets(data_folder, name):
    with pytest.raises(sm.InputError, match="sequences or utilities"):
        dataset(data_folder / f"{name}.txt.gz")


def test_descriptions_with_quotes_and_gaps(data_folder):
    read = dataset(data_folder / "online_retail.csv.gz", basket="invoiceno", item="description")
    assert read.dropped == {"rows_without_item": 1_454}
    assert 'RECORD FRAME 7" SINGLE SIZE' in read.rows["items"].combine_chunks().flatten().unique().to_pylist()


@pytest.mark.spark
@pytest.mark.parametrize("name", FILES)
def test_on_executors(spark, on_executors, data_folder, name):
    path, options = data_folder / f"{name}.gz", FILES[name][0]
    here, there = dataset(sm.read(path, **options)), dataset(sm.read(path, spark=spark, **options))
    assert (there.dropped, there.notes) == (here.dropped, here.notes)
    if "item" in options:
        assert sorted(map(sorted, table_of(there)["items"].to_pylist())) == sorted(
            map(sorted, here.rows["items"].to_pylist())
        )
    else:
        assert table_of(there).equals(here.rows)
