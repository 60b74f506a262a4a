"""Which files a run reads."""

import os
import time

import pytest
from project import col, key, lines

pytestmark = pytest.mark.any_store


@pytest.fixture(autouse=True)
def three_days(p):
    p.contract(key(), col("v", "integer"))
    p.pipeline("in/{date}.csv")
    for day in (1, 2, 3):
        p.write(f"in/2026-07-0{day}.csv", lines("k,v", f"{day},1", f"{day}0,bad"))
    time.sleep(0.02)  # a file this new is read again in any case


def test_a_second_run_reads_nothing(p):
    assert p.run().batches == {"committed": 3}
    assert p.run().batches == {}


def test_a_touched_file_is_read_once_and_counts_no_rows(p):
    p.run()
    os.utime(p.folder / "in/2026-07-01.csv")
    time.sleep(0.02)
    result = p.run()
    assert (result.batches, result.counts) == ({"unchanged": 1}, {})
    assert p.run().batches == {}


def test_a_change_that_keeps_size_and_time_is_seen(p):
    p.run()
    before = os.stat(p.folder / "in/2026-07-01.csv")
    os.utime(
        p.write("in/2026-07-01.csv", lines("k,v", "1,1", "10,123")),
        ns=(before.st_atime_ns, before.st_mtime_ns),
    )
    assert p.run().counts == {"duplicate": 1, "loaded": 1}
    assert p.column("SELECT state FROM elek_quarantine ORDER BY id") == ["superseded", "open", "open"]


def test_an_undated_file_keeps_its_earlier_quarantine_open(p):
    p.pipeline("in/latest.csv")
    p.load(lines("k,v", "1,bad"), "latest.csv")
    p.load(lines("k,v", "2,bad"), "latest.csv")
    assert p.column("SELECT state FROM elek_quarantine") == ["open", "open"]


def test_lookback_rereads_the_newest_files(p):
    p.pipeline("in/{date}.csv", {"lookback": "2d"})
    p.run()
    assert p.run().batches == {"unchanged": 2}


@pytest.mark.parametrize("end", ["2026-07-03", "20260703", "2026-07-03T02:00:00+02:00"])
def test_an_interval_excludes_its_end(p, end):
    assert p.run("--from", "2026-07-02", "--to", end).batches == {"committed": 1}
    assert p.run("--to", end).batches == {"committed": 1, "unchanged": 1}
    assert p.status().batches == {"committed": 2, "waiting": 1}


def test_an_empty_interval_is_refused(p):
    assert "before" in p.run("--from", "2026-07-02", "--to", "2026-07-02", exit=2).stderr


def test_a_file_waits_until_it_has_settled(p):
    p.pipeline("in/{date}.csv", {"settle": "1h"})
    os.utime(p.folder / "in/2026-07-01.csv", (0, time.time() - 4000))
    assert p.run().batches == {"committed": 1, "waiting": 2}


def test_a_file_that_changes_while_it_is_read_is_rolled_back(p):
    p.pipeline("in/{date}.csv", {"settle": 0})
    rows = lines("k,v", *(f"{k},1" for k in range(100, 100_000)))
    with open(p.write("in/2026-07-04.csv", rows), "a") as growing, p.start("run") as process:
        while process.poll() is None:
            growing.write("\n")
            growing.flush()
            time.sleep(0.001)
        assert b"changed while it was read" in process.stderr.read()
    assert p.status().batches == {"committed": 3, "waiting": 1}
    assert p.run().counts == {"loaded": 99_900}


def test_a_name_with_no_valid_date_is_announced(p):
    assert "2026-07-04_v2.csv" in p.load("k\n1\n", "2026-07-04_v2.csv").stderr


def test_a_dry_run_counts_across_files_and_writes_nothing(p):
    p.write("in/2026-07-04.csv", lines("k,v", "3,1"))
    assert p.run("--dry-run").counts == {"loaded": 3, "duplicate": 1, "quarantined": 3}
    assert not p.db.tables() and not list(p.folder.glob("store*"))
    p.run("--to", "2026-07-02")
    before = p.db.contents()
    assert p.run("--dry-run").counts == {"loaded": 2, "duplicate": 1, "quarantined": 2}
    assert p.db.contents() == before


def test_paths_are_relative_to_the_pipeline_and_batches_keep_their_names(p):
    p.run()
    (p.folder / "elsewhere").mkdir()
    p.folder, home = p.folder / "elsewhere", p.folder
    assert p.run("-f", home / "elek.yaml").batches == {}
    assert p.run("-f", "../elek.yaml", "--store", "store.db").batches == {"committed": 3}
    assert p.column("SELECT batch FROM elek_batches")[0] == "in/2026-07-01.csv"


def test_a_name_that_is_not_utf8_goes_by_its_escapes(p):
    p.pipeline("odd/**/*.csv")
    p.write(os.fsdecode(b"odd/M\xe4rz/caf\xe9.csv"), lines("k,v", "1,1"))
    p.write(r"odd/plain\xe9.csv", lines("k,v", "2,1"))
    assert p.run().counts == {"loaded": 2}
    assert set(p.column("SELECT batch FROM elek_batches")) == {
        r"odd/M\xe4rz/caf\xe9.csv",
        r"odd/plain\xe9.csv",
    }
    assert p.run().counts == {}
