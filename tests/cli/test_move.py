"""A store moves whole, and exactly one is live."""

import random
import signal
import time
from itertools import count

import pytest
from lakes import Folder
from project import col, key, lines, thorough

HEADER = "k,v,n"
KINDS = ["sqlite", "duckdb", "postgres"]
MODELS = {"m": {"from": "t", "steps": [{"summarize": {"total": "sum(n)"}}]}}


def settled_day(p, number, *records):
    """A file that is loaded within a tick of the clock after its writing would be read once more."""
    p.write(f"in/2026-07-{number:02}.csv", lines(HEADER, *records))
    time.sleep(0.02)
    return p.run()


def live_a_little(p):
    """With all that a new store would not know. The files are then archived."""
    p.contract(key(), col("v"), col("n", "decimal(20,2)"))
    exports = {"exports": [Folder(p).entry]}
    p.pipeline("in/{date}.csv", on_change="update", history=True, models=MODELS, top=exports)
    settled_day(p, 1, "1,a,1.50", "2,gone,1", "3,ü,bad")
    settled_day(p, 2, "1,b,2", "4,a,1")
    settled_day(p, 3, "1,wrong,3")
    p.undo(3)
    p.elek("forget", "t", "--where", "v=gone", "--why", "asked")
    (p.folder / "in/2026-07-01.csv").unlink()


def picture(p):
    tables = "SELECT k, v, valid_from FROM t_history", "SELECT batch, line, state FROM elek_quarantine"
    rows = p.shown(), p.shown("--as-of", "2026-07-01.csv"), float(p.column("SELECT total FROM m")[0])
    story = [event["text"] for event in p.why(1)["events"]]
    return rows, [sorted(p.sql(query)) for query in tables], story, p.status().counts, Folder(p).rows()


@pytest.mark.parametrize("new_kind", KINDS)
def test_every_later_command_gives_what_it_would_have_given(p, other, new_store, new_kind):
    for project in p, other:
        live_a_little(project)
    old, new = p.db, new_store(new_kind)
    p.elek("move", new.location, "--dry-run")
    assert (new.tables(), p.run().counts) == (set(), {})
    moved = p.elek("move", new.location).json["moved"]
    assert {each["table"]: each["rows"] for each in moved} == {"t": 2, "t_history": 3, "m": 1}
    for command in ["run"], ["status"], ["forget", "t", "--where", "k=1", "--why", "asked"]:
        assert "has moved to" in p.elek(*command, exit=2).stderr
    p.use(new)
    for step in [
        lambda project: project.run(),
        lambda project: settled_day(project, 4, "5,gone,1", "6,a,1", "7,a,bad"),
        lambda project: project.elek("release", "2026-07-03.csv", "--why", "right"),
        lambda project: project.undo(2),
        lambda project: project.reload(),
    ]:
        assert step(p).json["tables"] == step(other).json["tables"]
        assert picture(p) == picture(other)
    assert old.sql("SELECT count(*) FROM t") == [(2,)]


@pytest.mark.release_only
@pytest.mark.parametrize("new_kind", KINDS)
@pytest.mark.parametrize("stride", [None, *thorough(1)])
def test_killed_anywhere_it_leaves_one_live_store(p, new_store, new_kind, stride):
    live_a_little(p)
    kinds, rows, step = [p.db.kind, new_kind], p.shown(), 1
    for turn in count(1):
        new = new_store(kinds[turn % 2])
        was_killed = p.fail_at(step, "kill", "move", new.location, exit=(0, -signal.SIGKILL))
        is_live = [p.elek("show", "t", "--store", db.location, exit=(0, 2)).exit == 0 for db in (p.db, new)]
        assert is_live in ([True, False], [False, True])
        if is_live[0] and new.tables():
            assert "is not finished" in p.run("--store", new.location, exit=2).stderr
        p.elek("move", new.location)
        p.use(new)
        assert p.shown() == rows
        if not was_killed:
            break
        step += stride or 1 + step * 2 // 3
    assert step > 1


def test_a_copy_that_never_took_over_stays_dead(p, new_store):
    p.contract(key(), col("v"), col("n"))
    p.day(1, HEADER, "1,a,1")
    new = new_store("sqlite")
    p.elek("move", new.location)
    # As after a kill between the two commits.
    old = p.store if "://" in p.store else p.db.path
    new.sql("UPDATE _elek_ledger SET moving_from = ?", [str(old)])
    p.sql(f"UPDATE {'_elek.' * (p.db.kind == 'postgres')}_elek_ledger SET moved_to = NULL, move_id = NULL")
    p.day(4, HEADER, "9,a,1")
    assert "elek move" in p.run("--store", new.location, exit=2).stderr
    p.elek("move", new.location)
    p.use(new)
    assert (9,) in p.rows("k")


@pytest.mark.parametrize("new_kind", KINDS)
def test_an_export_follows_the_new_stores_spelling_of_objects(p, new_store, new_kind):
    p.contract(key(), col("o", "object"))
    p.pipeline(top={"exports": [Folder(p).entry]})
    p.load('{"k": 1, "o": {"bb": 1, "a": 2}}\n', "a.jsonl")
    new = new_store(new_kind)
    p.elek("move", new.location)
    p.use(new)
    assert {part["state"] for part in p.elek("verify").json["audit"]} == {"agrees"}


def test_it_overwrites_nothing(p, other, new_store):
    for project in p, other:
        live_a_little(project)
    used = other.store if "://" in other.store else str(other.db.path)
    assert "already" in p.elek("move", used, exit=2).stderr
    assert "already" in p.elek("move", p.store, exit=2).stderr
    new = new_store(p.db.kind)
    new.sql("CREATE TABLE t (mine integer)")
    assert "has a table t already" in p.elek("move", new.location, exit=2).stderr
    assert (new.sql("SELECT mine FROM t"), p.run().counts) == ([], {})


@pytest.mark.stores("sqlite")
@pytest.mark.parametrize("new_kind", ["postgres"])
def test_a_row_that_the_new_store_cannot_hold_stops_it(p, new_store, new_kind):
    p.contract(key("k", "string"))
    p.load(lines("k", random.Random(1).randbytes(5000).hex()))
    new = new_store(new_kind)
    p.elek("move", new.location, exit=(1, 2))
    assert (new.tables(), p.status().counts) == (set(), {"loaded": 1})


@pytest.mark.stores("sqlite", "postgres")
@pytest.mark.parametrize("app", ["postgres"], indirect=True)
def test_a_slot_goes_along(p, app, new_store):
    app.items((1, 1))
    p.contract(key(), col("v", "integer"), col("rev", "integer"))
    p.pipeline(app.settings(changes="log"))
    p.run()
    slots, new = app.slots(), new_store("duckdb")
    app.add((2, 2))
    p.elek("move", new.location)
    p.use(new)
    assert (p.run().counts, app.slots()) == ({"loaded": 1}, slots)
    p.elek("drop", "t", "--why", "retired")
    assert not app.slots()
    p.run()


@pytest.mark.stores("sqlite")
def test_a_topics_offsets_and_hold_go_along(p, topic, new_store):
    p.contract(key(), col("n", "integer"))
    p.pipeline(topic.create().settings(), on_error="breaker")
    topic.send({"k": 1, "n": 1})
    p.run()
    topic.send(*[b"junk"] * 6)
    held, new = p.run(exit=1).hold["batch"], new_store("duckdb")
    p.elek("move", new.location, exit=(0, 1))
    p.use(new)
    p.elek("discard", held, "--why", "junk")
    topic.send({"k": 2, "n": 1})
    assert p.run().counts == {"loaded": 1}


@pytest.mark.any_store
def test_a_new_empty_store_names_move(p, new_store):
    p.contract(key())
    p.load(lines("k", 1))
    p.use(new_store("sqlite"))
    assert "elek move" in p.status().json["warnings"][0]
    assert "elek move" in p.run().json["warnings"][0]
    assert p.run().json["warnings"] == []


@pytest.mark.any_store
def test_forget_names_the_store_that_was_left(p, new_store):
    live_a_little(p)
    new = new_store("sqlite")
    p.elek("move", new.location)
    old = p.store
    p.use(new)
    said = p.elek("forget", "t", "--where", "k=1", "--why", "asked", exit=(0, 1)).stderr
    assert old.rsplit("/", 1)[-1] in said
