"""Files that are unfinished, moved or misnamed."""

import gzip
import io
import os
import shutil
import time

import pytest
from project import col, key, lines


@pytest.fixture(autouse=True)
def table(p):
    p.contract(key(), col("v", "integer"))


def release(p, result):
    return p.elek("release", result.hold["batch"], "--why", "it is right")


def aged(path, hours):
    os.utime(path, (time.time() - 3600 * hours,) * 2)


@pytest.mark.any_store
def test_a_file_waits_while_its_writer_has_it_open(p):
    p.pipeline()
    with open(p.write("in/a.csv", ""), "w") as writer:
        writer.write("k,v\n1,12")
        writer.flush()
        assert p.run().batches == {"waiting": 1}
        writer.write("50\n")
    p.run()
    assert p.rows("v") == [(1250,)]


@pytest.mark.any_store
def test_an_upload_under_a_temporary_name_is_left_out(p):
    p.pipeline("in/**")
    for name in "a.csv.part", "b.csv.CRDOWNLOAD", "_temporary/c.csv":
        p.write(f"in/{name}", "k,v\n1,1\n")
    aged(p.folder / "in/a.csv.part", 2)
    done = p.run()
    assert done.counts == {} and "a.csv.part, an upload" in done.stderr and "b.csv" not in done.stderr
    p.pipeline("in/*.part")
    assert p.run().counts == {"loaded": 1}


@pytest.mark.parametrize(
    "settings", [{}, {"on_change": "update"}, {"key": [], "replace": "none"}, {"key": []}]
)
@pytest.mark.parametrize("header", ["k,v", "v,k"])
def test_a_version_that_goes_on_in_mid_line_mends_that_row(p, settings, header):
    p.pipeline(**settings)
    whole = lines(header, "1,1", "2,1250", "3,3")
    for size in 12, 13, len(whole):
        assert "conflict" not in p.load(whole[:size]).counts
    assert p.rows(header) == [(1, 1), (2, 1250), (3, 3)]
    p.elek("undo", "a.csv", "--why", "wrong")
    assert p.rows(header) == [(1, 1), (2, 125)]


@pytest.mark.any_store
def test_a_cut_key_that_has_overwritten_a_row_is_undone_first(p):
    p.pipeline(on_change="update")
    p.load("v,k\n1,12\n")
    p.load("v,k\n2,12", "b.csv")
    assert "elek undo in/b.csv" in p.load("v,k\n2,125\n", "b.csv", exit=1).hold["message"]
    p.elek("undo", "in/b.csv", "--why", "cut off", exit=(0, 1))
    p.run()
    assert p.rows("k, v") == [(12, 1), (125, 2)]


@pytest.mark.any_store
def test_a_cut_row_in_quarantine_is_closed(p):
    p.load("k,v\n1,1\n2,-")
    p.load("k,v\n1,1\n2,-5\n")
    assert p.column("SELECT state FROM elek_quarantine") == ["superseded"]


@pytest.mark.parametrize("files", [3, 60])
@pytest.mark.parametrize("settings", [{"on_change": "update"}, {"key": []}])
def test_a_moved_folder_keeps_all_that_was_decided(p, files, settings):
    p.pipeline("in/*.csv", **settings)
    for number in range(files):
        p.write(f"in/{number}.csv", lines("k,v", f"0,{number}", f"{number + 1},1", f"{number},x"))
    p.run()
    p.elek("undo", "in/2.csv", "--why", "a test")
    p.elek("quarantine", "discard", "--why", "junk")
    before = p.rows("k, v"), p.status().counts
    shutil.copytree(p.folder / "in", p.folder / "archive", copy_function=shutil.copy)
    shutil.rmtree(p.folder / "in")
    p.pipeline("archive/*.csv", **settings)
    assert p.run().batches == {"unchanged": files}
    assert (p.rows("k, v"), p.status().counts) == before and set(p.run().batches) <= {"unchanged"}
    p.write("archive/99.csv", "k,v\n0,99\n")
    assert "stale" not in p.run().counts
    p.elek("release", "archive/2.csv", "--why", "it was real")
    assert (3, 1) in p.rows("k, v")


@pytest.mark.any_store
def test_a_renamed_file_keeps_its_place(p):
    p.pipeline(on_change="update")
    p.load("k,v\n1,1\n", "1.csv")
    p.load("k,v\n1,2\n", "2.csv")
    (p.folder / "in/1.csv").rename(p.folder / "in/3.csv")
    p.run()
    assert p.load("k,v\n1,1\n5,5\n", "3.csv").counts == {"loaded": 1, "stale": 1}


@pytest.mark.any_store
@pytest.mark.parametrize("name", ["2026-07-0{}.csv", "export_{}.csv"])
def test_old_bytes_in_a_new_delivery_are_no_move(p, name):
    p.pipeline("in/{date}.csv" if name[0] == "2" else "in/*", on_change="update")
    for number, v in enumerate([1, 2, 1], 1):
        p.load(f"k,v\n1,{v}\n", name.format(number))
        (p.folder / "in" / name.format(number)).unlink()
    assert p.rows("v") == [(1,)]


def gzipped(text, name, second):
    packed = io.BytesIO()
    with gzip.GzipFile(name, "wb", fileobj=packed, mtime=second) as file:
        file.write(text.encode())
    return packed.getvalue()


@pytest.mark.any_store
def test_an_undone_file_stays_out_when_it_is_compressed_anew(p):
    p.pipeline("in/*.csv.gz")
    p.load(gzipped("k,v\n1,1\n", "a.csv", 1), "a.csv.gz")
    p.elek("undo", "in/a.csv.gz", "--why", "wrong")
    for second, name in enumerate(["a.csv", "export-17.tmp", ""], 2):
        p.load(gzipped("k,v\n1,1\n", name, second), "a.csv.gz")
        assert p.column("SELECT k FROM t") == []
    p.elek("release", "in/a.csv.gz", "--why", "wanted")
    assert p.column("SELECT k FROM t") == [1]
    p.load(gzipped("k,v\n1,1\n2,1\n", "a.csv", 1), "a.csv.gz")
    assert p.column("SELECT k FROM t ORDER BY k") == [1, 2]


@pytest.mark.parametrize("has_key", [True, False])
def test_a_compressed_file_is_still_known_by_its_digest_of_format_3(p, has_key):
    packed = bytes.fromhex("1f8b08000100000000ff010800f7ff6b2c760a312c310afd083d2808000000")
    p.contract(key() if has_key else col("k", "integer"), col("v", "integer"))
    p.pipeline("in/**/*.csv.gz")
    p.load(packed, "old/a.csv.gz")
    p.elek("undo", "in/old/a.csv.gz", "--why", "wrong")
    schema = "_elek." * (p.db.kind == "postgres")
    p.sql(f"UPDATE {schema}_elek_batches SET digest = 'a063c234868a226aa6ae2078caceba86'")
    assert p.load(packed, "old/a.csv.gz").batches == {"unchanged": 1}
    (p.folder / "in/old").rename(p.folder / "in/new")
    assert p.run().batches == {"unchanged": 1}
    p.write("in/copy/a.csv.gz", packed)
    for _ in range(2):
        assert "which was undone" in p.run(exit=1).hold["message"]
    assert p.column("SELECT k FROM t") == []


@pytest.mark.any_store
def test_an_undone_file_stays_out_when_it_is_compressed_or_copied(p):
    p.pipeline("in/**/*.csv*")
    for name, k in ("a.csv", 1), ("b.csv", 2):
        p.load(f"k,v\n{k},1\n", name)
        p.elek("undo", f"in/{name}", "--why", "wrong")
    (p.folder / "in/a.csv").unlink()
    p.load(gzip.compress(b"k,v\n1,1\n"), "a.csv.gz")
    os.utime(p.folder / "in/a.csv.gz", (1e9, 1e9))
    held = p.load("k,v\n2,1\n", "copy/b.csv", exit=1)
    assert "in/b.csv, which was undone" in held.hold["message"] and p.column("SELECT k FROM t") == []
    assert p.elek("release", "in/copy/b.csv", "--why", "wanted").counts == {"loaded": 1}


@pytest.mark.any_store
def test_a_stray_date_with_two_readings_is_taken_near_the_others(p):
    p.pipeline("in/t_{date}.csv")
    p.load("k,v\n1,1\n", "t_2026-07-01.csv")
    assert "as of 2026-07-02" in p.load("k,v\n2,1\n", "t_07-02-2026.csv", exit=1).hold["message"]


def test_a_folder_that_is_gone_is_an_outage(p, validator):
    p.pipeline(top={"notify": {"heartbeat": validator.url}})
    p.run()
    p.load("k,v\n1,1\n")
    shutil.rmtree(p.folder / "in")
    assert "is now gone" in p.run(exit=3).stderr
    p.status(exit=1)
    (p.folder / "in").mkdir()
    p.run()


@pytest.mark.any_store
@pytest.mark.parametrize(
    ("pattern", "first", "stray"),
    [
        ("t_{date}.csv", "t_2026-07-01.csv", "t_2026-7-4.csv"),
        ("t_{date}.csv", "t_2026-07-01.csv", "T-2026-07-04_part2.txt"),
        ("t_{date}.csv", "t_2026-07-01.csv", "new_t_2026-07-04.csv"),
        ("{date}/t.csv", "2026-07-01/t.csv", "24.07.2026/t.csv"),
        ("t_*.csv", "t_1.csv", "T_4.csv"),
        ("t.csv", "t.csv", "t (4).csv"),
    ],
)
def test_a_name_that_just_misses_the_pattern(p, pattern, first, stray):
    p.pipeline("in/" + pattern)
    p.load("k,v\n1,1\n", first)
    time.sleep(0.02)
    held = p.load("k,v\n4,1\n", stray, exit=1)
    assert "just misses" in held.hold["message"]
    release(p, held)
    p.load("k,v\n5,1\n", stray.replace("4", "5"))
    assert p.rows("k") == [(1,), (4,), (5,)] and p.run().counts == {}


@pytest.mark.any_store
def test_other_files_beside_the_pattern_are_left_alone(p):
    p.pipeline("in/t_{date}.csv")
    for name in "t_eu_2026-07-01.csv", "old_t_2026-07-01.csv", "t_template.csv", "t_2026-07-01.txt":
        p.write(f"in/{name}", "k,v\n7,1\n")
    time.sleep(0.02)
    p.load("k,v\n1,1\n", "t_2026-07-01.csv")
    p.load("other,columns\n1,1\n", "t_2026-07-02_errors.csv")
    p.load("k,v\n8,1\n", "old_t_2026-07-02.csv")
    (p.folder / "in/t_2026-07-01.csv").rename(p.folder / "in/t_2026-07-01.csv.gz")
    assert p.run().counts == {} and p.rows("k") == [(1,)]


@pytest.mark.parametrize("wrong", ["2062-07-02.csv", "2026-7-2.csv"])
def test_a_held_file_loads_once_it_has_the_right_name(p, wrong):
    p.pipeline("in/{date}.csv", replace="table")
    p.day(1, "k,v", "1,1")
    assert p.load("k,v\n1,2\n", wrong, exit=1).hold["cause"] == "file"
    (p.folder / "in" / wrong).rename(p.folder / "in/2026-07-02.csv")
    assert p.run().counts == {"updated": 1}
    assert p.day(3, "k,v", "1,3").counts == {"updated": 1}


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize("settings", [{"on_change": "update", "history": True}, {"replace": "table"}])
@pytest.mark.parametrize(
    "names",
    [
        ["t_31-01-2026.csv", "t_01-02-2026.csv", "t_15-02-2026.csv", "t_01-03-2026.csv"],
        ["t_2025_Dec.csv", "t_2026_Jan.csv", "t_2026_Feb.csv", "t_2026_April.csv"],
        ["export.csv", "export (1).csv", "export (2).csv"],
        ["jan.csv", "feb.csv", "mar.csv", "apr.csv"],
    ],
    ids=lambda names: names[1],
)
def test_names_that_do_not_sort_are_asked_about_once(p, names, settings, at_once):
    p.pipeline(**settings)
    questions = 0
    for number, name in enumerate(names):
        aged(p.write(f"in/{name}", f"k,v\n1,{number}\n"), 9 - number)
        while (not at_once or name == names[-1]) and (done := p.run(exit=(0, 1))).exit:
            questions += 1
            release(p, done)
    assert (questions, p.rows("v")) == (1, [(len(names) - 1,)])


@pytest.mark.any_store
@pytest.mark.parametrize("names", [["part-10.csv", "part-9.csv"], ["t_2026-02-01.csv", "t_2026-01-31.csv"]])
def test_a_late_file_of_a_series_is_stale(p, names):
    p.pipeline(on_change="update")
    p.load("k,v\n1,2\n", names[0])
    assert p.load("k,v\n1,1\n", names[1]).counts == {"stale": 1}


@pytest.mark.parametrize("at_once", [True, False])
def test_a_month_beside_its_days(p, at_once):
    p.pipeline("in/{date}.csv", on_change="update", history=True)
    for day in 1, 2, 3:
        aged(p.write(f"in/2026-07-0{day}.csv", f"k,v\n{day},0\n"), 1)
    if not at_once:
        p.run()
    release(p, p.load(lines("k,v", "1,1", "2,1", "3,1"), "2026-07.csv", exit=1))
    assert p.rows("v") == [(1,)] * 3
    assert p.day(4, "k,v", "3,2").counts == {"updated": 1}
