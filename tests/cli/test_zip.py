import json
import zipfile

import pytest
from file_servers import Web
from packing import zipped
from project import col, key, lines

pytestmark = pytest.mark.any_store

A, B = lines("k,v", "1,10"), lines("k,v", "2,20")


def encrypted(archive):
    data = bytearray(archive)
    data[6] |= 1
    data[data.index(b"PK\1\2") + 8] |= 1
    return bytes(data)


@pytest.fixture(autouse=True)
def contract(p):
    p.contract(key(), col("v", "integer"))


def names(p):
    return p.column("SELECT batch FROM elek_batches ORDER BY id")


def test_each_member_is_a_batch(p):
    members = {"b.csv": B, "deep/": "", "a.csv": A, "__MACOSX/._a.csv": "\0", ".DS_Store": "\0"}
    assert p.load(zipped(members), "x.zip").counts == {"loaded": 2}
    assert names(p) == ["in/x.zip/a.csv", "in/x.zip/b.csv"]
    assert p.load(zipped({"a.csv": A, "b.csv": B + "3,30\n"}), "x.zip").batches == {
        "unchanged": 1,
        "committed": 1,
    }


def test_members_picks_some(p):
    p.pipeline(source={"members": "*.csv"})
    p.load(zipped({"deep/a.csv": A, "readme.txt": "Hello"}), "x.zip")
    assert names(p) == ["in/x.zip/deep/a.csv"]
    assert "no member that matches" in p.load(zipped({"b.txt": B}), "y.zip").json["warnings"][0]


def test_a_name_is_never_a_path(p):
    assert p.load(zipped({"../../a.csv": A, "/b.csv": B}), "x.zip").counts == {"loaded": 2}
    assert [*p.folder.rglob("*.csv"), *p.folder.parent.glob("*.csv")] == []


@pytest.mark.parametrize(
    ("archive", "cause"),
    [
        (zipped({"a.csv": A})[:-30], "cut short"),
        (zipped({"a.csv": A}, zipfile.ZIP_STORED).replace(b"1,10", b"1,99"), "crc"),
        (encrypted(zipped({"a.csv": A})), "encrypted"),
        (zipped({"a.csv": A, "b.csv": B}).replace(b"b.csv", b"a.csv"), "name"),
        (zipped({f"{n}.csv": "" for n in range(10_001)}, zipfile.ZIP_STORED), "10,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_archive_is_held_until_it_is_sent_again(p, archive, cause):
    assert cause in p.load(archive, "x.zip", exit=1).hold["message"]
    assert p.load(zipped({"a.csv": A}), "x.zip").counts == {"loaded": 1}
    p.status()


def test_an_archive_that_expands_too_far_is_held_unread(p):
    data = bytearray(zipped({"a.csv": A}))
    for size_at in 22, data.index(b"PK\1\2") + 24:
        data[size_at : size_at + 4] = (2**31).to_bytes(4, "little")
    assert "expand" in p.load(bytes(data), "x.zip", exit=1).hold["message"]


def test_a_manifest_lies_in_the_archive(p):
    p.pipeline(source={"manifest": "{file}.json"})
    archive = zipped({"a.csv": A, "a.csv.json": json.dumps({"rows": 2})})
    assert p.load(archive, "x.zip", exit=1).counts == {"halted": 1, "lost": 1}


def test_undo_and_replay(p):
    p.load(zipped({"a.csv": A, "b.csv": lines("k,v", "2,many")}), "x.zip")
    p.pipeline(source={"null_values": ["many"]})
    p.elek("replay")
    p.elek("undo", "in/x.zip/a.csv", "--why", "wrong")
    assert p.rows("k, v") == [(2, None)]


def test_check_and_init(p):
    assert p.check(zipped({"a.csv": A, "b.csv": B}), name="x.zip").counts == {"loaded": 2}
    p.elek("init", "x.zip", "-f", "new/elek.yaml")
    assert p.run("-f", "new/elek.yaml").counts == {"loaded": 2}


def test_a_loaded_archive_is_not_downloaded_again(p):
    p.write("out/x.zip", zipped({"a.csv": A, "b.csv": B}))
    web = Web(p.folder / "out")
    p.pipeline(f"{web.url}/x.zip")
    assert p.run().counts == {"loaded": 2}
    assert p.run().counts == {}
    web.stop()
    assert web.statuses == [200, 304]


def test_a_member_that_a_new_archive_lacks_is_announced(p):
    p.load(zipped({"a.csv": A, "b.csv": B}), "day.zip")
    assert "day.zip/b.csv is no longer in its archive" in p.load(zipped({"a.csv": A}), "day.zip").stderr
