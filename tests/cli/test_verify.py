"""`elek verify` finds what something else has changed, and `--repair` or `--accept` settles it."""

import datetime

import pyarrow.parquet
import pytest
from lakes import Folder
from project import col, key
from sources import SqliteSource

MODELS = {
    "m": {"from": "t", "steps": [{"group": ["v"]}, {"summarize": {"total": "sum(x)"}}]},
    "q": {"sql": "SELECT count(*) AS n FROM t"},
}


@pytest.fixture
def p(p):
    p.contract(key(), col("v"), col("x", "number"))
    top = {"exports": [Folder(p).entry]}
    p.pipeline("in/{date}.csv", on_change="update", history=True, models=MODELS, top=top)
    p.day(1, "k,v,x", "1,a,0.1", "2,b,0.2")
    p.day(2, "k,v,x", "2,a,0.7", "3,c,0.3")
    return p


def found(p, *words, exit):
    parts = p.elek("verify", *words, exit=exit).json["audit"]
    return {(part["table"], part["part"]): part["state"] for part in parts if part["state"] != "agrees"}


def ledger(p, table):
    return "_elek." * (p.db.kind == "postgres") + table


@pytest.mark.parametrize(
    ("statement", "part"),
    [
        ("UPDATE t_history SET v = 'z' WHERE valid_to IS NOT NULL", ("t", "history")),
        ("UPDATE m SET total = total + 0.001", ("m", "model")),
        ("INSERT INTO m SELECT * FROM m", ("m", "model")),
        ("DROP TABLE m", ("m", "model")),
        ("UPDATE q SET n = 0", ("q", "model")),
    ],
)
def test_what_is_made_of_a_table_is_mended(p, statement, part):
    def picture():
        return [sorted(p.sql(f"SELECT * FROM {name}"), key=str) for name in ("t_history", "m", "q")]

    before = picture()
    p.sql(statement)
    assert found(p, exit=1)[part] == "differs"
    assert found(p, "--repair", "--dry-run", exit=0)[part] == "mended"
    assert found(p, "--repair", exit=0) == {part: "mended"}
    assert picture() == before


def test_the_last_digit_of_a_sum_is_no_difference(p):
    p.sql("UPDATE m SET total = total * (1 + 1e-15)")
    assert found(p, exit=1) == {("m", "export"): "differs"}
    p.elek("verify", "--repair")


@pytest.mark.any_store
@pytest.mark.parametrize("name", ["t", "q"])
@pytest.mark.parametrize("damage", ["gone", "garbled", "other rows"])
def test_an_export_is_mended(p, name, damage):
    before, path = Folder(p).rows(name=name), min(Folder(p).files(name))
    size = path.stat().st_size
    if damage == "other rows":
        pyarrow.parquet.write_table(pyarrow.parquet.read_table(path).slice(1), path)
    else:
        path.unlink() if damage == "gone" else path.write_bytes(b"x" * size)
    assert found(p, exit=1) == {(name, "export"): "differs"}
    assert found(p, "--repair", exit=0) == {(name, "export"): "mended"}
    assert Folder(p).rows(name=name) == before


def test_a_change_by_hand_stands_once_it_is_accepted(p):
    p.sql("UPDATE t SET v = 'z' WHERE k = 1")
    assert found(p, "--repair", exit=1)["t", "rows"] == "differs"
    assert "elek verify t --accept" in p.elek("verify", exit=1, text=True).stdout
    assert found(p, "--accept", "--why", "a typo", exit=0) == {("t", "rows"): "accepted"}
    assert p.sql("SELECT action, why FROM elek_decisions") == [("accept", "a typo")]
    assert p.column("SELECT v FROM t_history WHERE k = 1 ORDER BY valid_from") == ["a", "z"]
    assert ("z", 0.1) in p.sql("SELECT * FROM m") and Folder(p).rows() == p.rows("k, v, x")
    p.undo(2, exit=1)
    p.day(3, "k,v,x", "1,y,1")
    p.undo(3)
    assert p.rows("v") == [("a",), ("c",), ("z",)]


def test_a_table_that_was_emptied_is_not_up_to_date(p):
    p.sql("DELETE FROM t")
    assert p.status(exit=1).table["lacks_rows"]
    assert p.day(3, "k,v,x", "4,d,1", exit=1).counts == {}
    assert len(p.sql("SELECT * FROM m")) == len(Folder(p).rows(name="m")) == 2
    p.sql("DROP TABLE t")
    assert "is gone" in p.elek("verify", exit=1).stderr and "is gone" in p.status(exit=1).stderr
    assert len(p.sql("SELECT * FROM t_history")) == 4
    assert p.run().counts == {"loaded": 4, "updated": 1}


@pytest.mark.any_store
def test_totals_are_counted_anew(p):
    for number in range(1200):
        p.write(f"in/{datetime.date(2020, 1, 1) + datetime.timedelta(number)}.csv", f"k,v,x\n1,a,{number}\n")
    p.run()
    before = p.status().counts
    p.sql(f"UPDATE {ledger(p, '_elek_tables')} SET totals_through = totals_through - 1")
    assert p.status().counts != before and found(p, exit=1) == {("t", "totals"): "differs"}
    p.elek("verify", "--repair")
    assert p.status().counts == before


def test_a_forgotten_value_that_is_back(p):
    p.elek("forget", "t", "--where", "v=c", "--why", "asked")
    p.sql("UPDATE t SET v = 'c' WHERE k = 1")
    assert found(p, "--accept", exit=1)["t", "forgotten"] == "differs"
    p.elek("forget", "t", "--where", "v=c", "--why", "again")


def test_an_emptied_table_that_is_accepted_is_published_and_keeps_its_past(p):
    p.sql("DELETE FROM t")
    p.run(exit=1)
    p.elek("verify", "--accept")
    assert p.sql("SELECT * FROM m") == []
    assert p.column("SELECT count(*) FROM t_history WHERE valid_from < valid_to") == [4]


def test_a_history_is_not_made_anew_from_rows_that_were_changed(p):
    p.sql("DELETE FROM t WHERE k = 1")
    p.contract(key(), col("v"), col("x", "number"), col("new"))
    assert "something else has changed" in p.run(exit=1).stderr
    p.contract(key(), col("v"), col("x", "number"))
    p.elek("verify", "--accept")
    before = sorted(p.sql("SELECT v, valid_from, valid_to FROM t_history"), key=str)
    p.contract(key("k", "string"), col("v"), col("x", "number"), col("new"))
    p.elek("migrate")
    assert (
        len(before) == 4 and sorted(p.sql("SELECT v, valid_from, valid_to FROM t_history"), key=str) == before
    )


@pytest.mark.stores("duckdb")
def test_a_key_that_is_there_twice_is_not_accepted(p):
    p.sql("INSERT INTO t SELECT k, 'twin', x, 1, 1 FROM t WHERE k = 1")
    assert "a key twice" in p.elek("verify", "--accept", exit=1).stderr
    p.sql("DELETE FROM t WHERE v = 'twin'")


def test_forget_reaches_what_is_left_of_a_row_that_was_deleted_by_hand(p):
    p.sql("DELETE FROM t WHERE k = 1")
    p.elek("forget", "t", "--where", "k=1", "--why", "asked")
    for name in "t", "t_history":
        assert p.sql(f"SELECT * FROM {name} WHERE k = 1") == [] and (1,) not in Folder(p).rows("k", name)
    p.elek("verify", "--accept")


@pytest.mark.any_store
def test_what_awaits_a_run_is_behind_and_no_fault(p):
    p.pipeline("in/{date}.csv", on_change="update", history=True, models={"m": {"from": "t"}})
    assert found(p, exit=0) == {("m", "model"): "behind"}


@pytest.mark.any_store
def test_forget_reaches_the_past_of_a_dropped_table_that_into_named(other):
    other.contract(key(), col("v"), col("n", "integer"))
    other.pipeline(on_change="update", into="old")
    other.load("k,v,n\n1,a,1\n2,marker,bad\n")
    other.load("k,v,n\n1,b,1\n", "b.csv")
    (other.folder / "in/a.csv").unlink()
    other.pipeline(on_change="update")
    other.run()
    other.sql("DROP TABLE old")
    other.elek("forget", "t", "--where", "v=marker", "--why", "asked")
    assert other.sql(f"SELECT * FROM {ledger(other, '_elek_key_log')}") == []
    assert other.column(f"SELECT raw FROM {ledger(other, '_elek_quarantine')}") == [None]


@pytest.mark.parametrize("app", ["postgres"], indirect=True)
@pytest.mark.any_store
def test_status_objects_until_a_skipped_change_of_a_log_is_mended(other, app):
    app.items((1, 1))
    other.contract(key(), col("v", "integer"))
    other.pipeline(app.settings(changes="log"))
    other.run()
    app.sql("UPDATE items SET v = 2")
    other.run()
    other.elek("undo", "items@2", "--why", "wrong")
    other.elek("verify", exit=1)
    other.status(exit=1)
    other.elek("verify", "--repair")
    assert other.status().exit == 0 and other.rows("v") == [(2,)]


def test_a_table_that_is_read_from_a_database_is_mended_from_it(other):
    app = SqliteSource(other.folder)
    app.items((1, 1), (2, 2))
    other.contract(key(), col("v", "integer"), col("rev", "integer"))
    other.pipeline(app.settings(cursor="rev"), history=True)
    other.run()
    other.sql("DELETE FROM t")
    assert other.run(exit=1).table["lacks_rows"]
    assert found(other, "--repair", exit=0) == {("t", "rows"): "mended"}
    assert other.rows("k, v") == [(1, 1), (2, 2)]
    other.sql("UPDATE t SET v = 9 WHERE k = 1")
    other.elek("verify", "--repair")
    assert other.column("SELECT v FROM t_history WHERE k = 1 ORDER BY valid_from") == [1]
