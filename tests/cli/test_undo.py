"""Taking batches back, and files that are mended."""

import pytest
from project import col, key, lines

COUNT = {"m": {"from": "t", "steps": [{"summarize": {"n": "count()"}}]}}


@pytest.fixture(autouse=True)
def updating(p):
    p.contract(key(), col("v"))
    p.pipeline("in/{date}.csv", on_change="update", models=COUNT)


def test_changed_rows_return_and_new_ones_go(p):
    p.day(1, "k,v", "1,a", "2,b")
    p.day(2, "k,v", "1,wrong", "3,wrong", "x,bad")
    said = p.undo(2, "--dry-run").json
    assert said["changes"] == [{"table": "t", "added": 0, "changed": 1, "removed": 1, "new_fates": 0}]
    assert said["samples"][0] == {"table": "t", "before": {"k": 1, "v": "wrong"}, "after": {"k": 1, "v": "a"}}
    assert len(p.rows("k")) == 3
    p.undo(2)
    assert (p.rows("k, v"), p.column("SELECT n FROM m")) == ([(1, "a"), (2, "b")], [2])
    assert p.run().counts == {} and p.status().counts == {"loaded": 2, "halted": 3}
    assert p.sql("SELECT action, why FROM elek_decisions") == [("undo", "wrong")]
    assert p.column("SELECT state FROM elek_quarantine") == ["undone"]
    assert "already" in p.undo(2, text=True).stdout

    (p.folder / "in/2026-07-02.csv").unlink()
    p.elek("release", "2026-07-02.csv", "--why", "it was right")
    assert p.rows("k, v") == [(1, "wrong"), (2, "b"), (3, "wrong")]
    assert p.status().counts == {"loaded": 3, "updated": 1, "quarantined": 1}
    assert p.column("SELECT state FROM elek_quarantine") == ["open"]


def test_later_rows_get_the_fates_that_they_would_have_had(p):
    p.pipeline("in/{date}.csv")
    p.day(1, "k,v", "1,wrong")
    p.day(2, "k,v", "1,right")
    p.day(3, "k,v", "1,wrong")
    p.undo(1)
    assert p.rows("v") == [("right",)] and p.status().counts == {"loaded": 1, "conflict": 1, "halted": 1}
    assert p.column("SELECT batch FROM elek_quarantine WHERE state = 'open'") == ["in/2026-07-03.csv"]
    assert p.elek("replay", "--overwrite").counts == {"updated": 1}


def test_a_first_load_and_unchanged_snapshots_keep_next_to_nothing(p):
    p.pipeline("in/{date}.csv", on_change="update", replace="table")
    rows = [f"{k},value {k * 7919}" for k in range(20_000)]
    for day in 1, 2, 3:
        p.day(day, "k,v", *rows[day:])
    log = "_elek." * (p.db.kind == "postgres") + "_elek_key_log"
    assert p.column(f"SELECT sum(octet_length(entries)) FROM {log}")[0] < 3000
    p.undo(3)
    p.undo(1)
    assert len(p.rows("k")) == 19_998 and p.status().table["loaded"] == 19_998


def test_a_whole_run_is_undone_or_none_of_it(p):
    p.contract(key(), col("v", unique=True))
    p.day(1, "k,v", "1,a")
    p.write("in/2026-07-02.csv", lines("k,v", "1,b"))
    p.day(3, "k,v", "5,c")
    p.day(4, "k,v", "2,a")
    assert 'the v "a", which must be unique' in p.elek("undo", "--run", "2", "--why", "x", exit=1).stderr
    assert len(p.rows("k")) == 3
    p.undo(4)
    p.elek("undo", "--run", "2", "--why", "x")
    assert p.rows("k, v") == [(1, "a")]


def test_no_child_loses_its_parent(p):
    child = {"name": "t", "properties": [key(), col("owner", "integer", relationships=[{"to": "people.id"}])]}
    p.contract(top={"schema": [child, {"name": "people", "properties": [key("id")]}]})
    tables = {name: {"contract": "t.odcs.yaml", "source": {"files": f"{name}/*"}} for name in ("t", "people")}
    p.write("elek.yaml", {"store": p.store, "tables": tables})
    p.write("people/a.csv", lines("id", 7))
    p.write("t/a.csv", lines("k,owner", "1,7"))
    p.run()
    assert "several" in p.elek("undo", "a.csv", "--why", "x", exit=2).stderr
    assert "no parent" in p.elek("undo", "people/a.csv", "--why", "x", exit=1).stderr
    p.elek("undo", "--run", "1", "--why", "x")
    assert p.rows("k") == p.sql("SELECT id FROM people") == []


@pytest.mark.any_store
def test_what_cannot_be_undone_says_so(p):
    p.day(1, "k,v", "1,a")
    assert "no batch" in p.undo(9, exit=2).stderr
    p.contract(key())
    assert "the column v" in p.undo(1, exit=1).stderr
    for time, said in ("1ms", "too old"), (0, "undo_for: 0"):
        p.pipeline("in/{date}.csv", undo_for=time)
        assert said in p.undo(1, exit=1).stderr
    assert p.rows("k") == [(1,)]


def test_it_reaches_back_across_a_wider_or_renamed_column(p):
    p.contract(key(), col("n", "integer", id="amount"))
    p.day(1, "k,n", "1,5")
    p.day(2, "k,n", "1,6")
    p.contract(key(), col("v"), col("total", "decimal(12,2)", id="amount"))
    p.day(3, "k,v,total", "2,b,0.5")
    p.undo(2)
    assert p.rows("k, total") == [(1, 5), (2, 0.5)]


@pytest.mark.any_store
@pytest.mark.parametrize(("bad_day", "offered"), [(1, []), (2, ["in/2026-07-02.csv"])])
def test_the_file_of_another_window_is_not_offered(p, bad_day, offered):
    p.contract(key("day", "date"), col("v"))
    p.pipeline("in/{date}.csv", window={"column": "day"}, checks=[{"name": "good", "assert": "v = 'good'"}])
    for day in 1, 2:
        p.write(f"in/2026-07-0{day}.csv", f"day,v\n2026-07-0{day},{'bad' if day == bad_day else 'good'}\n")
    commands = [advice["command"].split() for advice in p.run(exit=1).json["next"]]
    assert [words[2] for words in commands if words[1] == "undo"] == offered


@pytest.mark.any_store
def test_it_is_offered_when_a_check_fails(p):
    p.pipeline("in/{date}.csv", checks=[{"name": "short", "assert": "length(v) < 3"}])
    for result in p.day(1, "k,v", "1,wrong", exit=1), p.status(exit=1):
        assert result.json["next"][-1]["command"] == "elek undo in/2026-07-01.csv --why REASON"
    p.undo(1)


def test_a_range_of_a_topic(p, topic):
    p.pipeline(topic.create().settings(), on_change="update")
    topic.send_keyed({"k": 1, "v": "a"}, {"k": 2, "v": "b"})
    p.run()
    topic.send({"k": 1, "v": "wrong"})
    topic.send(None, key="2")
    p.run()
    p.elek("undo", f"{topic.name}/0/2", "--why", "wrong")
    assert p.run().counts == {} and p.rows("k, v") == [(1, "a"), (2, "b")]
    p.elek("release", f"{topic.name}/0/2", "--why", "right")
    assert p.rows("k, v") == [(1, "wrong")]


def test_a_key_that_a_mended_file_lacks_goes_back_to_the_other_files(p):
    p.pipeline("in/{date}.csv", on_change="update", replace="file")
    p.day(1, "k,v", "1,a")
    p.day(2, "k,v", "1,wrong", "3,wrong")
    assert p.day(2, "k,v", "2,b").counts == {"loaded": 1, "deleted": 1}
    assert p.rows("k, v") == [(1, "a"), (2, "b")]


@pytest.mark.any_store
def test_such_a_key_goes_back_even_if_nothing_can_be_undone(p):
    p.pipeline("in/{date}.csv", on_change="update", replace="file", undo_for=0)
    p.day(1, "k,v", "1,a")
    p.day(2, "k,v", "1,wrong")
    p.day(2, "k,v", "2,b")
    assert p.rows("k, v") == [(1, "a"), (2, "b")]


def test_a_discarded_conflict_stays_out(p):
    p.contract(key(), col("v"))
    p.pipeline("in/{date}.csv")
    p.day(1, "k,v", "1,a")
    p.day(2, "k,v", "1,junk", "3,b")
    p.elek("quarantine", "discard", "--table", "t", "--why", "junk")
    p.undo(1)
    assert p.rows("k, v") == [(3, "b")]


def test_the_batch_that_is_offered_is_the_one_that_a_check_first_objected_to(p):
    p.contract(key(), col("n", "integer"))
    p.pipeline("in/{date}.csv", checks=[{"name": "c", "assert": "n < 10"}])
    for day, n in enumerate([1, 99, 2], 1):
        p.day(day, "k,n", f"{day},{n}", exit=int(day > 1))
    for words in ("status",), ("incident", "show"):
        assert "elek undo in/2026-07-02.csv" in p.elek(*words, exit=(0, 1), text=True).stdout


@pytest.mark.any_store
def test_a_mended_file_gives_a_key_back_to_one_that_has_halted(p):
    p.pipeline("in/{date}.csv", replace="file", on_error="halt")
    p.day(2, "k,v", "1,a", "1,conflict", exit=1)
    p.day(1, "k,v", "1,a", exit=1)
    p.day(1, "k,v", "2,b", exit=1)
    assert p.rows("k, v") == [(1, "a"), (2, "b")]
