"""Small files that would grow without bound, each under a cap on the disk, the memory and the processor."""

import gzip
import io
import json
import lzma
import resource
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from project import col, key

pytestmark = [pytest.mark.release_only, pytest.mark.stores("sqlite")]
MB = 2**20


def run_capped(p, *words, megabytes=1000):
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400 * MB,) * 2)
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes * MB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    with p.start("run", "--json", "--threads", "2", *words, preexec_fn=cap, text=True) as process:
        stdout, stderr = process.communicate(timeout=120)
    assert process.returncode in (0, 1), stderr
    return json.loads(stdout)["tables"]["t"]


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def workbook(text, rows):
    """Each row's v is the one shared text."""
    header = "".join(f'<c t="inlineStr"><is><t>{name}</t></is></c>' for name in "kv")
    body = "".join(f'<row><c><v>{k}</v></c><c t="s"><v>0</v></c></row>' for k in range(rows))
    links = '<R Id="a" Type="x/worksheet" Target="s.xml"/><R Id="b" Type="x/sharedStrings" Target="t.xml"/>'
    return zipped(
        {
            "xl/workbook.xml": '<workbook xmlns:r="r"><sheet name="a" r:id="a"/></workbook>',
            "xl/_rels/workbook.xml.rels": f"<Relationships>{links}</Relationships>",
            "xl/s.xml": f"<worksheet><row>{header}</row>{body}</worksheet>",
            "xl/t.xml": f"<sst><si><t>{text}</t></si></sst>",
        }
    )


def bomb():
    return gzip.compress(b"k,v,unused\n") + gzip.compress(b"1,a," + b"z" * MB + b"\n") * 600


def shared_value():
    values = pa.DictionaryArray.from_arrays([0] * 5000, ["x" * MB])
    out = io.BytesIO()
    pq.write_table(
        pa.table({"k": range(5000), "v": values}), out, store_schema=False, dictionary_pagesize_limit=4 * MB
    )
    return out.getvalue()


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.csv.gz", bomb),
        ("a.zip", lambda: zipped({"a.csv.gz": bomb()})),
        ("a.xlsx", lambda: workbook("x" * MB, 2000)),
    ],
)
def test_what_expands_past_the_limit_is_held(p, name, make):
    p.contract(key(), col("v"))
    p.pipeline()
    p.write(f"in/{name}", make())
    (hold,) = run_capped(p)["holds"]
    assert "expand past the limit" in hold["message"]


def test_max_size_lets_a_sound_file_through(p):
    p.contract(key(), col("v"))
    p.load(bomb(), "a.csv.gz", exit=1)
    p.pipeline(source={"max_size": "1GB"})
    assert p.run().table["received"] == 600


def test_parquet_rows_that_share_more_than_the_limit_are_refused(p):
    p.contract(key(), col("v"))
    assert "expand past the limit" in p.check(shared_value(), name="a.parquet").stdout


def test_a_cell_of_escapes(p):
    p.contract(key(), col("v"))
    p.pipeline()
    p.write("in/a.xlsx", workbook("a" + "_x000D_" * 2_000_000 + "_x005F_x000D_", 1))
    assert run_capped(p)["loaded"] == 1
    assert p.column("SELECT v FROM t") == ["a" + "\r" * 2_000_000 + "_x000D_"]


@pytest.mark.parametrize(
    "packer",
    [
        lambda: lzma.LZMACompressor(filters=[{"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": 48 * MB}]),
        lambda: zstandard.ZstdCompressor(
            compression_params=zstandard.ZstdCompressionParameters(window_log=26)
        ).compressobj(),
    ],
)
def test_a_window_larger_than_the_memory_is_held_until_there_is_more(p, packer):
    stream = packer()
    rows = b"".join(
        stream.compress(b"%d," % k + b"z" * MB + b"\n" if k else b"k,unused\n") for k in range(41)
    )
    p.contract(key())
    p.pipeline()
    p.write("in/a.csv", rows + stream.flush())
    assert "--memory" in p.run("--memory", "64MB", exit=1).hold["message"]
    assert p.run().counts == {"loaded": 40}


def test_unnest_repeats_no_more_of_a_record_than_it_must(p):
    scans = [{"what": "scanned at the depot", "by": by} for by in range(6000)]
    record = {"shipment": 1, "order": {"scans": scans, "items": [{"k": k} for k in [*range(3000), "x"]]}}
    p.write("in/a.jsonl", json.dumps(record))
    p.contract(key(), col("shipment", "integer"))
    p.pipeline(source={"unnest": "order.items"})
    assert run_capped(p, megabytes=400)["loaded"] == 3000
    (raw,) = p.column("SELECT raw FROM elek_quarantine")
    assert json.loads(raw) == {"shipment": 1, "order": {"items": [{"k": "x"}]}}


def test_a_record_whose_rows_would_repeat_too_much_is_quarantined(p):
    p.write("in/a.jsonl", json.dumps({"v": "x" * MB, "items": [{"k": k} for k in range(3000)]}))
    p.contract(key(), col("v"))
    p.pipeline(source={"unnest": "items"})
    assert run_capped(p)["quarantined"] == 1
    assert "128 MB" in str(p.messages())


def test_a_deeply_nested_catalog_is_refused(p):
    p.write(
        "catalog", '{"streams": [{"stream": "t", "schema": ' + '{"a":' * 200_000 + "1" + "}" * 200_000 + "}]}"
    )
    p.contract(key())
    p.pipeline({"tap": {"command": ["sh", "-c", "cat catalog"]}})
    assert "nested" in p.run(exit=2).stderr
