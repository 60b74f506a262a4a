"""What is particular to DuckDB."""

import itertools
import signal
import struct

import pytest
from project import col, key, lines

pytestmark = pytest.mark.stores("duckdb")


@pytest.fixture(autouse=True)
def contract(p):
    p.contract(key(), col("v"))


@pytest.mark.release_only
def test_a_leftover_copy_of_the_metadata_leaves_a_whole_store_alone(p):
    p.load("k,v\n1,a\n")
    night, copy = p.db.path.read_bytes(), p.db.path.with_suffix(".duckdb.metadata")
    p.sql("CREATE TABLE notes AS SELECT 'bad' AS x")
    for step in itertools.count(1, 3):
        assert p.fail_at(step, "kill", "run", exit=-signal.SIGKILL)
        if p.db.path.with_suffix(".duckdb.wal").exists():
            break
    p.db.path.write_bytes(night)
    p.db.path.with_suffix(".duckdb.wal").unlink()
    p.sql("CREATE TABLE mine AS SELECT 'good' AS x")
    before = p.db.path.read_bytes()
    p.status()
    assert copy.exists() and p.db.path.read_bytes() == before


def test_a_file_that_another_process_has_open_is_worth_another_try(p):
    p.pipeline(top={"lock_timeout": "100ms"})
    p.load(lines("k,v", "1,a"))
    p.write("in/b.csv", lines("k,v", "2,b"))
    with p.db.connect():
        assert "another process has the store open" in p.run(exit=3).stderr
        p.status(exit=3)
    assert p.run().counts == {"loaded": 1}


def test_a_query_reaches_no_file(p):
    p.pipeline(checks=[{"name": "c", "sql": "SELECT * FROM read_text('elek.yaml')"}])
    assert "disabled" in p.run(exit=2).stderr


def test_a_file_of_another_kind_is_left_alone(p):
    p.write(p.store, "notes\n" * 5000)
    assert "DuckDB file" in p.load(lines("k,v", "1,a"), exit=2).stderr
    assert p.db.contents() == b"notes\n" * 5000


def test_nothing_is_left_in_the_temporary_folder(p):
    scratch = p.folder / "scratch"
    scratch.mkdir()
    p.env["TMPDIR"] = str(scratch)
    p.load(lines("k,v", "1,a"))
    assert p.load(lines("k,v", "1,a"), "b.csv", "--dry-run").counts == {"duplicate": 1}
    assert not list(scratch.iterdir())


def test_a_new_store_ignores_the_log_of_a_deleted_one(p):
    p.contract(key())
    with p.db.connect() as store:
        store.execute("CREATE TABLE deleted AS SELECT 1")
        log = p.db.path.with_name("store.duckdb.wal").read_bytes()
    p.db.drop()
    p.write("store.duckdb.wal", log)
    assert p.load("k\n1\n").counts == {"loaded": 1} and not p.has_table("deleted")


def test_a_folder_that_is_not_there_is_named(p):
    p.contract(key())
    assert "its folder exists" in p.load("k\n1\n", "a.csv", "--store", "out/s.duckdb", exit=3).stderr


def test_the_next_run_removes_what_a_killed_one_left(p, validator):
    scratch = p.write("scratch/other", "").parent
    p.env["TMPDIR"] = str(scratch)
    p.pipeline(validator=validator.url)
    p.write("in/a.csv", lines("k,v", "1,a"))
    with p.start("run") as process:
        validator.answer = lambda _: process.kill()
        process.wait()
    assert len(list(scratch.iterdir())) == 2
    p.pipeline()
    p.run()
    assert [path.name for path in scratch.iterdir()] == ["other"]


@pytest.mark.release_only
def test_updates_all_over_a_large_table_get_the_memory_that_they_need(p):
    p.contract(key(), col("v", "integer"))
    p.pipeline(on_change="update")
    p.load("k,v\n-1,0\n")
    p.sql("INSERT INTO t SELECT range, 0, _elek_batch, 2 FROM t, range(20_000_000)")
    p.elek("verify", "--accept")
    rows = [f"{k},1" for k in range(0, 20_000_000, 1000)]
    assert p.load(lines("k,v", *rows), "b.csv").counts == {"updated": 20_000}
    p.elek("undo", "b.csv", "--why", "wrong")
    assert p.sql("SELECT max(v) FROM t") == [(0,)]


@pytest.mark.release_only
def test_a_failed_commit_leaves_no_text_on_later_rows(p):
    tables = {
        name: {"contract": "t.odcs.yaml", "source": {"files": f"{name}/*", "settle": "0s"}} for name in "abc"
    }
    p.write("elek.yaml", {"store": p.store, "tables": tables})
    for name in "abc":
        p.write(f"{name}/0.csv", lines("k,v", "0,zero"))
    p.run()
    for name, value in zip("abc", ["one", "unlucky", "three"], strict=True):
        p.write(f"{name}/1.csv", lines("k,v", f"1,{value}"))
    with p.failing(1, "once", FAULT_TEXT="unlucky") as fired, p.following() as follower:
        follower.until(fired.exists)
        follower.logs("b goes on")
    assert sorted(p.column("SELECT batch FROM elek_batches")) == [f"{t}/{n}.csv" for t in "abc" for n in "01"]
    assert p.column("SELECT v FROM b ORDER BY k") == ["zero", "unlucky"]


def test_a_file_of_a_newer_duckdb_is_refused_for_good(p):
    p.load("k,v\n1,a\n")
    file = bytearray(p.db.path.read_bytes())
    file[12:20] = (999).to_bytes(8, "little")
    checksum = 5381
    for (word,) in struct.iter_unpack("<Q", file[8:4096]):
        checksum ^= word * 0xBF58476D1CE4E5B9 % 2**64
    file[:8] = checksum.to_bytes(8, "little")
    p.write("newer.duckdb", bytes(file))
    refusals = [p.run("--store", "newer.duckdb", exit=2)]
    p.pipeline({"database": {"url": "newer.duckdb", "table": "t"}}, into="u")
    for refusal in *refusals, p.run(exit=2):
        assert "newer DuckDB" in refusal.stderr and "run again" not in refusal.stderr
