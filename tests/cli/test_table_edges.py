"""Headers, footers and wrappings of files as people send them. A row that is no data never loads."""

import bz2
import gzip
import json
import lzma

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from project import col, key

pytestmark = pytest.mark.stores("sqlite")

CLEAN = "item,n\nrope,1\nsail,2\n"


@pytest.fixture(autouse=True)
def contract(p):
    p.contract(col("item"), col("n", "integer"))


def with_long_window(content):
    options = zstandard.ZstdCompressionParameters.from_level(3, window_log=30, write_content_size=False)
    writer = zstandard.ZstdCompressor(compression_params=options).compressobj()
    return writer.compress(content) + writer.flush()


@pytest.mark.parametrize("chunk_size", ["1", "128KB"])
@pytest.mark.parametrize(
    ("content", "refused"),
    [
        (CLEAN + "Total,3\nBalance,7\n", 2),
        (CLEAN + "Total,3\n\nSource: the harbour office", 2),
        (CLEAN + "Generated on 2026-07-01,\n", 1),
        ("item,n\nrope,1\nSubtotal,1\nsail,2\n", 1),
        ("item,n\nrope,1,\nsail,2,\n", 0),
        ("item,n,\nrope,1\nsail,2\n", 0),
        ("\ufeffitem,n\nrope,1\n\ufeffITEM,N\n\ufeffsail,2\n", 1),
        ("Column1,Column2\n" + CLEAN, 0),
        (gzip.compress(CLEAN.encode()).ljust(512, b"\0"), 0),
        (bz2.compress(CLEAN.encode()), 0),
        (lzma.compress(CLEAN.encode()), 0),
        (with_long_window(CLEAN.encode()), 0),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_only_the_data_loads(p, content, refused, chunk_size):
    assert p.load(content, "a.csv", "--chunk-size", chunk_size).table["quarantined"] == refused
    p.elek("replay")
    assert p.rows("item, n") == [("rope", 1), ("sail", 2)]


def test_a_name_that_starts_with_total_is_data(p):
    assert p.load(CLEAN + "Total Recall,3\n").counts == {"loaded": 3}


def test_a_file_without_a_header(p):
    assert "header to none" in p.load("rope,1\nsail,x\n", exit=1).hold["message"]
    p.pipeline(source={"header": "none"})
    assert p.run().counts == {"loaded": 1, "quarantined": 1}
    p.contract(col("item"), col("n"))
    p.pipeline(source={"header": "none"}, into="u")
    assert p.run().counts == {"loaded": 2}


def test_joined_files_with_their_columns_in_another_order_are_held(p):
    assert "another order" in p.load(CLEAN + "n,item\n3,mast\n", exit=1).hold["message"]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.csv", b"PAR1" + bytes(40), "format to parquet"),
        ("a.csv", '{"item": "rope"}\n', "format to json"),
        ("a.parquet", CLEAN, "format to csv"),
        ("a.json", CLEAN, "format to csv"),
        ("a.csv", CLEAN.encode("utf-16"), "encoding to utf-16"),
        ("a.csv", "<!DOCTYPE html><p>Not found", "web page"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0" + bytes(40), ".xls"),
    ],
)
def test_a_file_is_told_what_it_is(p, name, content, said):
    assert said in p.load(content, name, exit=1).hold["message"]


def test_an_array_saved_as_lines(p):
    assert p.load(json.dumps([{"item": "rope"}, {"n": 1}], indent=1), "a.jsonl").counts == {"loaded": 2}


def test_a_link_that_points_nowhere_is_announced(p):
    p.write("in/a.csv", CLEAN).with_name("b.csv").symlink_to("gone.csv")
    assert "b.csv, a link that points nowhere" in p.load(CLEAN).stderr


def test_int96_is_an_instant_and_loses_no_digit(p):
    moments = pa.array([1719824400 * 10**9, 1719824400 * 10**9 + 1], pa.timestamp("ns"))
    table = pa.table({"k": [1, 2], "at": moments})
    pq.write_table(
        table, p.write("in/a.parquet", ""), use_deprecated_int96_timestamps=True, store_schema=False
    )
    p.contract(key(), col("at", "timestamp"))
    p.pipeline(source={"timezone": "Europe/Istanbul"})
    assert p.run().counts == {"loaded": 1, "quarantined": 1}
    assert p.rows("at") == [("2024-07-01 09:00:00",)]


def test_a_date_out_of_range_is_no_text(p):
    pq.write_table(pa.table({"item": pa.array([2**31 - 1], pa.date32())}), p.write("in/a.parquet", ""))
    p.pipeline()
    assert p.run().counts == p.elek("replay").counts == {"quarantined": 1}
