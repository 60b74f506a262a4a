"""Heavy libraries are loaded only when a pipeline needs them."""

import gzip
import re
import shutil

import avro.datafile
import avro.io
import avro.schema
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from project import ELEK, key

pytestmark = [pytest.mark.release_only, pytest.mark.stores("sqlite")]
HEAVY = "arrow|parquet|duckdb|rdkafka|pq|curl"


def heavy_libraries(p):
    p.env["LD_DEBUG"] = "files"
    done = p.run()
    assert done.counts == {"loaded": 1}
    return set(re.findall(rf"calling init: \S*/lib({HEAVY})\.so", done.stderr))


@pytest.fixture
def p(p):
    p.contract(key())
    p.pipeline()
    (p.folder / "in").mkdir()
    return p


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstandard.compress])
def test_csv_needs_none(p, pack):
    p.write("in/a.csv", pack(b"k\n1\n"))
    assert heavy_libraries(p) == set()


@pytest.mark.parametrize("codec", ["deflate", "snappy", "zstandard", "bzip2"])
def test_avro_needs_none(p, codec):
    schema = avro.schema.parse('{"type": "record", "name": "R", "fields": [{"name": "k", "type": "long"}]}')
    with (
        open(p.folder / "in/a.avro", "wb") as file,
        avro.datafile.DataFileWriter(file, avro.io.DatumWriter(), schema, codec) as writer,
    ):
        writer.append({"k": 1})
    assert heavy_libraries(p) == set()


def test_parquet_needs_no_database_or_broker(p):
    pq.write_table(pa.table({"k": [1]}), p.folder / "in/a.parquet")
    assert heavy_libraries(p) - {"curl"} == {"arrow", "parquet"}


def test_a_missing_module_is_named_and_holds_no_file(p):
    pq.write_table(pa.table({"k": [1]}), p.folder / "in/a.parquet")
    library = ELEK.parent.parent / "release/lib/libelek.so"
    p.env["LD_PRELOAD"] = shutil.copy(library, p.folder)
    assert "Parquet or a data frame needs elek's module arrow" in p.run(exit=2).stderr
    assert "install elek again" in p.run("--store", "a.duckdb", exit=2).stderr
    del p.env["LD_PRELOAD"]
    assert p.status(exit=1).batches == {"waiting": 1}
