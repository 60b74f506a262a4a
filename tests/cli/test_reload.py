"""After a reload, a table is what a fresh load under today's settings gives."""

import json
import signal
from itertools import count

import pytest
from lakes import Folder
from project import col, key, lines

HEADER = "k,t,n"
NEW_YORK = {"timezone": "America/New_York"}
MODELS = {"m": {"from": "t", "steps": [{"summarize": {"last": "max(t)"}}]}}


def configure(p, source=None, **settings):
    p.contract(key(), col("t", "timestamp"), col("n", "integer"))
    p.pipeline("in/{date}.csv", source, **settings)


def row(k, n=1, hour=9):
    return f"{k},2026-07-01 {hour:02}:00,{n}"


def hours(p):
    return {k: int(time[11:13]) for k, time in p.rows("k, t")}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"on_change": "update", "history": True},
        {"on_change": "update", "replace": "file", "history": True},
        {"replace": "table", "history": True, "breaker": {"max_deleted": "100%"}},
        {"key": [], "replace": "file"},
        {"key": ["k", "t"]},
        {"on_change": "update", "undo_for": "0s"},
    ],
    ids=json.dumps,
)
def test_it_equals_a_fresh_load(p, other, settings):
    def picture(project):
        history = project.sql("SELECT k, t, n, valid_from FROM t_history") if "history" in settings else []
        quarantine = project.sql("SELECT batch, line, fate FROM elek_quarantine WHERE state = 'open'")
        tables = project.rows("k, t, n"), sorted(history), project.sql("SELECT * FROM m")
        return tables, sorted(quarantine), project.status().counts, Folder(project).rows()

    settings = settings | {"models": MODELS, "top": {"exports": [Folder(p).entry]}}
    configure(p, **settings)
    configure(other, NEW_YORK, **settings)
    for project in p, other:
        project.day(1, HEADER, row(1), row(2), row(3, "bad"))
        project.day(2, HEADER, row(1, 2), row(2), row(4, hour=10))
    configure(p, NEW_YORK, **settings)
    assert "elek reload t" in p.run().json["warnings"][0] and "timezone" in p.status().json["warnings"][0]
    before = p.rows("k, t, n")
    p.reload("--dry-run")
    assert p.rows("k, t, n") == before
    assert p.reload().json["reloaded"] == [
        {"table": "t", "batches": 2, "rows": 6, "batches_left": 0, "rows_left": 0}
    ]
    assert picture(p) == picture(other)
    assert (p.run().counts, p.status().json["warnings"]) == ({}, [])


def test_what_people_have_decided_stands(p):
    configure(p)
    p.day(1, HEADER, row(1), row(2, "edit"), row(3, "junk"), row(4), row(5))
    p.day(2, HEADER, row(6))
    p.day(3, HEADER, row(5, 2))
    p.elek("quarantine", "discard", "--key", "3", "--why", "junk")
    p.elek("quarantine", "export", "rows.csv")
    p.write("rows.csv", (p.folder / "rows.csv").read_text().replace(",edit,", ",7,"))
    p.elek("replay", "--fixed", "rows.csv", "--overwrite")
    p.elek("forget", "t", "--where", "k=4", "--why", "asked")
    p.undo(2)
    configure(p, NEW_YORK)
    p.reload()
    assert (p.rows("k, n"), set(hours(p).values())) == ([(1, 1), (2, 7), (5, 2)], {13})
    assert p.column("SELECT line FROM elek_quarantine WHERE state = 'open'") == []


@pytest.mark.any_store
def test_a_discarded_row_that_now_passes_is_loaded_with_a_word(p):
    configure(p)
    p.day(1, HEADER, row(1), row(2, "n/a"))
    p.elek("quarantine", "discard", "--why", "junk")
    configure(p, {"null_values": ["n/a"]})
    assert "had been discarded" in p.reload().json["warnings"][0] and p.rows("k, n") == [(1, 1), (2, None)]


@pytest.mark.any_store
def test_a_conflict_that_an_undo_has_settled_overwrites_nothing(p):
    configure(p)
    for day, n in enumerate(["x", 2, 3], 1):
        p.day(day, HEADER, row(1), row(2, n))
    p.undo(2)
    configure(p, {"clean": {"n": "replace(n, 'x', '9')"}})
    p.reload()
    assert p.rows("k, n") == [(1, 1), (2, 9)]


@pytest.mark.any_store
def test_an_edit_of_a_migrated_row_is_counted_as_left(p):
    configure(p)
    p.contract(key(), col("t", "timestamp"), col("n"))
    p.day(1, HEADER, row(1), row(2, "edit"))
    configure(p)
    p.elek("migrate", "--quarantine")
    p.elek("quarantine", "export", "rows.csv")
    p.write("rows.csv", (p.folder / "rows.csv").read_text().replace(",edit,", ",7,"))
    p.elek("replay", "--fixed", "rows.csv")
    configure(p, NEW_YORK)
    assert p.reload().json["reloaded"][0]["rows_left"] == 1 and p.rows("k, n") == [(1, 1), (2, 7)]


@pytest.mark.any_store
def test_lost_rows_stay_lost_without_the_manifest(p):
    configure(p, {"manifest": "{file}.json"})
    manifest = p.write("in/2026-07-01.csv.json", {"rows": 2})
    p.day(1, HEADER, row(1), exit=1)
    p.elek("release", "2026-07-01.csv", "--why", "gone for good")
    manifest.unlink()
    assert p.reload().counts == p.status().counts == {"loaded": 1, "lost": 1}


def test_a_child_keeps_the_rows_whose_parents_have_left_since(p):
    def family(**source):
        parent = {"contract": "p.odcs.yaml", "source": {"files": "p/{date}.csv"}, "replace": "table"}
        child = {"contract": "t.odcs.yaml", "source": {"files": "in/*", **source}, "on_error": "quarantine"}
        p.write("elek.yaml", {"store": p.store, "tables": {"p": parent | {"into": "p"}, "t": child}})

    p.contract(key(), file="p.odcs.yaml")
    p.contract(key(), col("t", "timestamp"), col("n", "integer", relationships=[{"to": "p.k"}]))
    family()
    p.write("p/2026-07-01.csv", lines("k", 1, 2, 3))
    p.day(1, HEADER, row(1, 1), row(2, 2), row(3, 9))
    p.write("p/2026-07-02.csv", lines("k", 1, 3))
    p.run()
    family(**NEW_YORK)
    p.reload()
    assert hours(p) == {1: 13, 2: 13}
    family(clean={"n": "replace(n, '1', '8')"})
    p.reload()
    assert hours(p) == {}


def test_it_stops_rather_than_empty_a_renamed_column(p):
    configure(p)
    p.day(1, HEADER, row(1))
    p.contract(key(), col("t", "timestamp"), col("amount", "integer"))
    p.elek("migrate", "--rename", "n=amount")
    p.day(2, "k,t,amount", row(2))
    assert "would lose 1 value" in p.reload(exit=1).stderr
    p.pipeline("in/{date}.csv", {"columns": {"amount": "n"}})
    p.reload()
    assert p.rows("k, amount") == [(1, 1), (2, 1)]


def test_it_stops_rather_than_lose_accepted_changes(p):
    configure(p)
    p.day(1, HEADER, row(1))
    p.sql("UPDATE t SET n = 7")
    p.elek("verify", "t", "--accept", "--why", "by finance")
    assert "changes by hand" in p.reload(exit=1).stderr and p.rows("n") == [(7,)]
    p.reload("--force")
    assert p.reload().counts == {"loaded": 1} and p.rows("n") == [(1,)]


@pytest.mark.any_store
def test_a_mended_snapshot_is_no_false_alarm(p):
    configure(p, replace="table")
    p.day(1, HEADER, row(1), row(2, 3))
    p.day(2, HEADER, row(1), row(4, 4))
    p.day(2, HEADER, row(1), row(2, "x"), row(5, "x"))
    configure(p, {"clean": {"n": "replace(replace(n, '3', 'y'), 'x', '1')"}}, replace="table")
    p.reload()
    assert p.rows("k, n") == [(1, 1), (2, 1), (5, 1)]


def test_rows_of_files_that_are_gone_stay_and_are_counted(p):
    configure(p, on_change="update")
    for day, keys in enumerate([(1, 2), (2, 3), (3, 4)], 1):
        p.day(day, HEADER, *(row(k, day) for k in keys))
    (p.folder / "in/2026-07-02.csv").unlink()
    configure(p, NEW_YORK, on_change="update")
    done = p.reload().json
    assert hours(p) == {1: 13, 2: 9, 3: 13, 4: 13}
    assert [(left["batch"], left["rows"]) for left in done["left"]] == [("in/2026-07-02.csv", 1)]
    assert "1 row of t stays" in done["warnings"][0]


def test_some_dates_and_the_rest_accepted(p):
    configure(p)
    for day in 1, 2, 3:
        p.day(day, HEADER, row(day))
    configure(p, NEW_YORK)
    p.reload("--from", "2026-07-02", "--to", "2026-07-03")
    assert hours(p) == {1: 9, 2: 13, 3: 9} and p.status().json["warnings"]
    p.reload("--accept")
    assert hours(p) == {1: 9, 2: 13, 3: 9} and not p.status().json["warnings"]


def test_one_sender(p):
    def senders(**more):
        sources = {name: {"files": name + "/{date}.csv", **more} for name in ("a", "b")}
        table = {"contract": "t.odcs.yaml", "sources": sources, "on_change": "update"}
        p.write("elek.yaml", {"store": p.store, "tables": {"t": table}})

    configure(p)
    senders()
    p.write("a/2026-07-01.csv", lines(HEADER, row(1), row(2)))
    p.write("b/2026-07-02.csv", lines(HEADER, row(2, 2), row(3)))
    p.run()
    senders(**NEW_YORK)
    p.reload("--source", "a")
    assert hours(p) == {1: 13, 2: 9, 3: 9}
    assert "no sender" in p.reload("--source", "c", exit=2).stderr


def test_it_stops_rather_than_reject_many_rows(p):
    configure(p)
    p.day(1, HEADER, *(row(k, k) for k in range(10)))
    p.contract(key(), col("t", "timestamp"), col("n", "integer", options={"maximum": 1}))
    p.pipeline("in/{date}.csv", on_error="breaker")
    assert "would be held" in p.reload(exit=1).stderr and len(p.rows("k")) == 10
    assert p.reload("--force").counts == {"loaded": 2, "quarantined": 8}


def test_it_stops_rather_than_count_rows_twice(p):
    configure(p, key=["k", "t"])
    p.day(1, HEADER, row(1))
    p.day(2, HEADER, row(1))
    (p.folder / "in/2026-07-01.csv").unlink()
    configure(p, NEW_YORK, key=["k", "t"])
    assert "could count twice" in p.reload(exit=1).stderr and hours(p) == {1: 9}


def test_it_brings_back_rows_that_were_changed_by_hand(p):
    configure(p, on_change="update", history=True)
    p.day(1, HEADER, row(1), row(2))
    p.sql("DELETE FROM t")
    p.run(exit=1)
    p.reload()
    assert (hours(p), p.run().counts) == ({1: 9, 2: 9}, {})


def test_a_topic(p, topic):
    configure(p)
    topic.create()
    for k in 1, 2:
        p.pipeline(topic.settings())
        topic.send({"k": k, "t": "2026-07-01 09:00", "n": 1})
        p.run()
    topic.expire(1)
    p.pipeline(topic.settings(), NEW_YORK)
    assert p.reload().json["reloaded"][0]["rows_left"] == 1
    assert (hours(p), p.run().counts) == ({1: 9, 2: 13}, {})


@pytest.mark.parametrize("reading", [{}, {"cursor": "rev"}], ids=["snapshot", "cursor"])
def test_a_database(p, app, reading):
    app.items((1, 1), (2, 2))
    p.contract(key(), col("v", "integer"), col("rev", "integer"), col("w", "integer"))
    for factor, command in (2, p.run), (3, p.reload):
        p.pipeline(app.settings(**reading), derive={"w": f"v * {factor}"})
        command()
        assert p.rows("k, w") == [(1, factor), (2, 2 * factor)]
    assert p.status().json["warnings"] == []


@pytest.mark.release_only
@pytest.mark.stores("sqlite")
def test_a_kill_leaves_the_old_rows_or_the_new(p):
    configure(p, on_change="update", history=True)
    p.day(1, HEADER, row(1), row(2))
    p.day(2, HEADER, row(2, 2), row(3))
    for step in count(1, 7):
        configure(p, NEW_YORK if hours(p)[1] == 9 else {}, on_change="update", history=True)
        if not p.fail_at(step, "kill", "reload", "t", "--why", "zone", exit=(0, -signal.SIGKILL)):
            break
        assert len(set(hours(p).values())) == 1 and p.rows("k, n") == [(1, 1), (2, 2), (3, 1)]
    assert step > 10
