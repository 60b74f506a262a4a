"""JSON, Parquet, xlsx and compression: each gives the rows that a clean CSV file gives."""

import datetime as dt
import gzip
import io
import json
import tarfile
import zipfile
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from project import col, key, lines

pytestmark = pytest.mark.stores("sqlite")

NAMES = ["k", "name", "amount", "day"]
ROWS = [(1, "Ayşe", Decimal("1234.50"), dt.date(2024, 10, 21)), (2, 'a "b"', Decimal("7.25"), None)]
STORED = [(1, "Ayşe", 1234.5, "2024-10-21"), (2, 'a "b"', 7.25, None)]
OBJECTS = [dict(zip(NAMES, row, strict=True)) for row in STORED]
CSV = 'k,name,amount,day\n1,Ayşe,1234.50,2024-10-21\n2,"a ""b""",7.25,\n'.encode()


def parquet(table, **options):
    out = io.BytesIO()
    pq.write_table(pa.table(table), out, **options)
    return out.getvalue()


def workbook(sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def inline_workbook():
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"constant_memory": True, "default_date_format": "dd.mm.yyyy"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([NAMES, *ROWS]):
            sheet.write_row(number, 0, row)
    return out.getvalue()


PARQUET = parquet(dict(zip(NAMES, zip(*ROWS, strict=True), strict=True)))
FILES = {
    "a.tsv": CSV.replace(b",", b"\t"),
    "a.csv.gz": gzip.compress(CSV),
    "a.csv.zst": pa.compress(CSV, "zstd", asbytes=True),
    "a.jsonl": lines(*map(json.dumps, OBJECTS)).encode(),
    "windows.ndjson": ("\ufeff" + "\r\n\r\n".join(map(json.dumps, OBJECTS))).encode(),
    "array.json": json.dumps(OBJECTS, indent=2).encode(),
    "lines.json": lines(*map(json.dumps, OBJECTS)).encode(),
    "a.parquet": PARQUET,
    "a.xlsx": workbook({"Data": [NAMES, *ROWS]}),
    "titled.xlsx": workbook(
        {"Data": [["Sales"], [], [name.upper() for name in NAMES], ROWS[0], [], ROWS[1]]}
    ),
    "inline.xlsx": inline_workbook(),
}


@pytest.fixture(autouse=True)
def contract(p):
    (p.folder / "in").mkdir()
    p.contract(key(), col("name"), col("amount", "decimal(12,2)"), col("day", "date"))


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_rows(p, name):
    assert p.load(FILES[name], name).table["loaded"] == 2
    assert p.rows("k, name, amount, day") == STORED
    assert p.elek("check", "t.odcs.yaml", "-", stdin=FILES[name]).table["loaded"] == 2


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.zst", "a.jsonl", "array.json", "a.parquet", "a.xlsx"])
@pytest.mark.parametrize("kept", [0, -9])
def test_a_file_that_is_cut_short_is_held(p, name, kept):
    assert p.load(FILES[name][:kept], name, exit=1).hold["cause"] == "file"
    assert p.rows("k") == []


def test_rows_under_a_root(p):
    document = json.dumps({"meta": {"items": [{"k": 9}]}, "data": {"items": OBJECTS}})
    assert "root" in p.check(document, name="a.json").hold["message"]
    assert p.check(document, "--root", "data.items", name="a.json").counts == {"loaded": 2}


def test_a_broken_json_line_spoils_no_other(p):
    p.load(
        lines('{"k":1}', '{"k":2,"name":"open}', "[3]", '{"k":4,"k":5}', '{"k":6,"x":tru}', '{"k":7}'),
        "a.jsonl",
    )
    assert p.rows("k") == [(1,), (7,)]
    assert list(p.messages()) == [2, 3, 4, 5]


def test_json_numbers_in_strings_are_repairs(p):
    assert p.load(lines('{"k":"1"}', '{"k":2.0}', '{"k":true}'), "a.jsonl").counts == {
        "loaded": 2,
        "quarantined": 1,
        "repaired": 2,
    }


def test_parquet_values_are_never_rounded(p):
    p.load(parquet({"k": [1.0, 2.5, 3.0], "amount": [0.1, 1.0, 0.125]}), "a.parquet")
    assert p.rows("k, amount") == [(1, 0.1)]
    assert p.sql("SELECT line, CAST(raw AS TEXT) FROM elek_quarantine") == [
        (2, '{"k":2.5,"amount":1}'),
        (3, '{"k":3,"amount":0.125}'),
    ]


def test_parquet_timestamps_without_a_zone_are_in_the_sources(p):
    p.contract(key(), col("local", "timestamp"), col("fixed", "timestamp"))
    p.pipeline(source={"timezone": "Europe/Istanbul"})
    noon = [dt.datetime(2026, 7, 1, 12)]
    p.load(
        parquet(
            {
                "k": [1],
                "local": pa.array(noon, pa.timestamp("ns")),
                "fixed": pa.array(noon, pa.timestamp("ms", "UTC")),
            }
        ),
        "a.parquet",
    )
    assert p.rows("local, fixed") == [("2026-07-01 09:00:00", "2026-07-01 12:00:00")]


def test_parquet_rows_are_numbered_across_row_groups(p):
    p.load(
        parquet(
            {"k": [*range(99), None], "name": pa.array(["x"] * 100).dictionary_encode()}, row_group_size=7
        ),
        "a.parquet",
    )
    assert list(p.messages()) == [100]
    assert p.column("SELECT DISTINCT name FROM t") == ["x"]


def test_a_named_sheet_and_its_totals(p):
    book = workbook({"Notes": [["nothing here"]], "Sales": [NAMES, *ROWS, [None, "Total", 1241.75]]})
    assert p.check(book, name="a.xlsx").hold["cause"] == "schema"
    assert "Sales" in p.check(book, "--sheet", "Sale", name="a.xlsx").hold["message"]
    assert p.check(book, "--sheet", "Sales", name="a.xlsx").reasons == {(None, "totals"): 1}


def test_a_formula_without_a_saved_result_is_not_null(p):
    assert p.check(workbook({"S": [NAMES, [1, "a", "=1+1"]]}), name="a.xlsx").counts == {"quarantined": 1}


def test_nested_values_are_judged_and_compared_by_content(p):
    member = col("n", "integer", required=True, options={"minimum": 0})
    p.contract(
        key(),
        col("o", "object", properties=[member]),
        col("a", "array", items=col("x"), options={"maxItems": 2}),
    )
    result = p.load(
        lines(
            '{"k":1,"o":{"n":1,"z":1.50},"a":["x"]}',
            '{"a":["x"],"o":{"z":1.5,"n":1},"k":1}',
            '{"k":2,"o":{"n":-1}}',
            '{"k":3,"o":{}}',
            '{"k":4,"a":["x","y","z"]}',
            '{"k":5,"o":[]}',
        ),
        "a.jsonl",
    )
    assert result.counts == {"loaded": 1, "duplicate": 1, "quarantined": 4}
    assert "o.n" in p.messages()[3]
    assert p.load(parquet({"k": [1], "o": [{"z": 1.5, "n": 1}], "a": [["x"]]}), "b.parquet").counts == {
        "duplicate": 1
    }
    assert p.load('k,o,a\n1,"{""n"":1,""z"":1.5}","[""x""]"\n', "c.csv").counts == {"duplicate": 1}


def test_nesting_past_the_limit(p):
    p.contract(key(), col("a", "array"))
    p.load(lines('{"k":1,"a":' + "[" * 100_000 + "]" * 100_000 + "}", '{"k":2,"a":[[]]}'), "a.jsonl")
    assert "64" in p.messages()[1] and p.rows("k") == [(2,)]


@pytest.mark.release_only
@pytest.mark.parametrize(
    ("name", "start"),
    [("a.csv.gz", b"k,name\n1,"), ("a.jsonl.gz", b'{"name":"'), ("a.json.gz", b'[{"name":"')],
)
def test_an_endless_record_is_refused(p, name, start):
    bomb = gzip.compress(start) + gzip.compress(b"x" * 2**24) * 500
    assert "16 MB" in p.check(bomb, name=name).hold["message"]


@pytest.mark.release_only
def test_an_endless_cell_is_refused(p):
    out = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(FILES["inline.xlsx"])) as book,
        zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as bomb,
    ):
        for name in book.namelist():
            bomb.writestr(name, book.read(name).replace("Ayşe".encode(), b"x" * 2**25))
    assert "16 MB" in p.check(out.getvalue(), name="a.xlsx").hold["message"]


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_accepted_rows_read_back_the_same(p, ending):
    result = p.check(
        CSV + b"1,Other,1,\n=3,,,\n" + CSV.splitlines(True)[2],
        "--accepted",
        f"in/ok.{ending}",
        "--rejects",
        "bad.csv",
    )
    assert result.counts == {"loaded": 2, "duplicate": 1, "conflict": 1, "quarantined": 1}
    p.pipeline()
    assert p.run().counts == {"loaded": 2}
    assert p.rows("k, name, amount, day") == STORED
    conflict, formula = (p.folder / "bad.csv").read_text().splitlines()[1:]
    assert conflict.startswith("a.csv,4,conflict,") and formula.endswith('"\'=3,,,"')


def test_an_input_is_never_overwritten(p):
    p.check(CSV, "--accepted", "./a.csv", exit=2)
    assert (p.folder / "a.csv").read_bytes() == CSV


@pytest.mark.any_store
def test_a_tar_archive_is_named_as_one(p):
    packed, rows = io.BytesIO(), b"v,k\na,1\n"
    with tarfile.open(fileobj=packed, mode="w:gz", format=tarfile.GNU_FORMAT) as archive:
        member = tarfile.TarInfo("a.csv")
        member.size = len(rows)
        archive.addfile(member, io.BytesIO(rows))
    p.contract(key(), col("v"))
    assert "tar archive" in p.load(packed.getvalue(), "a.tgz", exit=1).hold["message"]
